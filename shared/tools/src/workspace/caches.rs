//! Caches and build output: what a tool made, and would make again.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

const NAMES: &str = "target build dist node_modules bower_components __pycache__ .venv venv .tox \
                     .nox .eggs .pytest_cache .mypy_cache .ruff_cache .hypothesis .cache .gradle \
                     .next .nuxt .turbo .parcel-cache .svelte-kit .angular .dart_tool .zig-cache \
                     zig-out _build .build .stack-work dist-newstyle CMakeFiles htmlcov .coverage \
                     .nyc_output .eslintcache .DS_Store Cargo.lock package-lock.json uv.lock";
const EXTENSIONS: &str = "pyc pyo o a so dylib dll exe class rlib egg-info tsbuildinfo gcda gcno";
/// Nobody gives these names to work, so they count even where git is not told to ignore them.
const NEVER_WORK: &str = "__pycache__ node_modules .pytest_cache .mypy_cache .ruff_cache .coverage \
                          .nyc_output htmlcov coverage.xml coverage.out lcov.info";
/// Files by which a tool's folder is known.
const TAGS: &str = "CACHEDIR.TAG pyvenv.cfg CMakeCache.txt coverage-final.json .resultset.json \
                    lcov-report/index.html";

/// Goes by the name, or by the tag with which a tool marks its folder.
pub fn is_cache(path: &Path) -> bool {
    is_in(NAMES, path.file_name()) || is_in(EXTENSIONS, path.extension()) || is_surely_cache(path)
}

/// Leaves out names such as `build` and `Cargo.lock`, which may be meant for a commit.
pub fn is_surely_cache(path: &Path) -> bool {
    is_in(NEVER_WORK, path.file_name()) || TAGS.split(' ').any(|tag| path.join(tag).is_file())
}

/// A walk that leaves out git's own files too. Links are not followed.
pub fn walk_without_caches(start: &Path) -> WalkBuilder {
    let mut walk = WalkBuilder::new(start);
    walk.filter_entry(|it| {
        it.file_name() != ".git" && !(it.path().is_dir() && is_cache(it.path()))
    });
    walk
}

/// What a command reaches when it takes `folder` whole.
pub fn paths_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = walk_without_caches(folder);
    walk.standard_filters(false).max_depth(is_cache(folder).then_some(0));
    walk.build().flatten().map(DirEntry::into_path)
}

fn is_in(list: &str, word: Option<&OsStr>) -> bool {
    list.split(' ').any(|each| word == Some(each.as_ref()))
}
