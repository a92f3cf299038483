//! Caches and build output: what a tool made, and would make again.

use std::path::Path;

const NAMES: &str = "target build dist node_modules bower_components __pycache__ .venv venv .tox \
                     .nox .eggs .pytest_cache .mypy_cache .ruff_cache .hypothesis .cache .gradle \
                     .next .nuxt .turbo .parcel-cache .svelte-kit .angular .dart_tool .zig-cache \
                     zig-out _build .build .stack-work dist-newstyle CMakeFiles htmlcov .coverage \
                     .nyc_output .eslintcache .DS_Store Cargo.lock package-lock.json uv.lock";
const EXTENSIONS: &str = "pyc pyo o a so dylib dll exe class rlib egg-info tsbuildinfo gcda gcno";

/// Goes by the name, or by the tag with which a tool marks its folder.
pub fn is_cache(path: &Path) -> bool {
    let is_in = |list: &str, word| list.split(' ').any(|each| word == Some(each.as_ref()));
    is_in(NAMES, path.file_name())
        || is_in(EXTENSIONS, path.extension())
        || ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"]
            .iter()
            .any(|tag| path.join(tag).is_file())
}
