//! What a command reaches when it takes a folder whole.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::is_cache;

/// All that is in `folder`, but for caches and git's own files. Links are not followed.
pub fn paths_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).max_depth(is_cache(folder).then_some(0)).filter_entry(|it| {
        it.file_name() != ".git" && !(it.path().is_dir() && is_cache(it.path()))
    });
    walk.build().flatten().map(ignore::DirEntry::into_path)
}
