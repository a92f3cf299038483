//! Work that `git status` does not count: ignored files, and files in a submodule's folder.

use std::path::Path;

use super::{Worktree, include};
use crate::workspace::is_cache;

/// Those of the `ignored` paths, and of the submodules in `index`, that hold work.
pub(super) fn work(worktree: &Worktree, ignored: &[String], index: &[String]) -> Vec<String> {
    let entries = || index.iter().filter_map(|entry| entry.split_once('\t'));
    let submodules = entries().filter(|(facts, _)| facts.contains(" 160000 ")).map(|it| it.1);
    // A folder of sources may be called `build` too. A `.gitkeep` does not make it one.
    let is_output = |folder: &Path| {
        is_cache(&worktree.path.join(folder))
            && !entries()
                .any(|(_, name)| Path::new(name).starts_with(folder) && !name.contains("/.git"))
    };
    let is_in_output =
        |name: &&str| Path::new(name).ancestors().filter(|it| *it != Path::new("")).any(is_output);
    let names = ignored.iter().map(String::as_str).filter(|name| !is_in_output(name));
    names
        .chain(submodules.filter(|name| worktree.path.join(name).exists()))
        .filter(|name| holds_work(worktree, Path::new(name)))
        .map(str::to_owned)
        .collect()
}

/// Anything but caches, empty folders and copies of what the main checkout has.
fn holds_work(worktree: &Worktree, name: &Path) -> bool {
    let mut left = vec![name.components().as_path().to_owned()];
    while let Some(name) = left.pop() {
        let path = worktree.path.join(&name);
        let Ok(metadata) = path.symlink_metadata() else { return true };
        if metadata.is_dir() {
            let Ok(entries) = path.read_dir() else { return true };
            let entries = entries.flatten().filter(|entry| !is_cache(&entry.path()));
            left.extend(entries.map(|entry| name.join(entry.file_name())));
        } else if metadata.is_symlink()
            || include::differ([path, worktree.repository.main.join(name)]).unwrap_or(true)
        {
            return true;
        }
    }
    false
}
