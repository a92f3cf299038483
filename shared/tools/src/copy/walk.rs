//! Walking a copy, whose child may have put anything there. No link is followed.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use tokio_util::sync::CancellationToken;

use crate::snapshot::{Stat, Tree, naming, threads};

const FOLDERS_PER_TURN: usize = 4;

#[derive(Default)]
pub(super) struct Found {
    /// With the links.
    pub files: Vec<(PathBuf, Stat)>,
    /// Those that were entered.
    pub folders: Vec<PathBuf>,
    /// Those that were not, and pipes, sockets and devices.
    pub passed_over: Vec<PathBuf>,
}

pub(super) fn walk(
    tree: &Tree,
    start: &Path,
    enters: impl Fn(&Path) -> bool + Sync,
    cancel: &CancellationToken,
) -> io::Result<Found> {
    let read = |folder: &PathBuf| {
        let (path, mut found) = (tree.root.join(folder), Found::default());
        for entry in fs::read_dir(&path).map_err(naming(&path))? {
            let entry = entry?;
            let name = folder.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                if enters(&name) { &mut found.folders } else { &mut found.passed_over }.push(name);
                continue;
            }
            match Stat::of(&entry.metadata().map_err(naming(&name))?) {
                Some(stat) => found.files.push((name, stat)),
                None => found.passed_over.push(name),
            }
        }
        Ok(found)
    };
    let (mut all, mut level) = (Found::default(), vec![start.to_owned()]);
    while !level.is_empty() {
        for found in threads::map(&std::mem::take(&mut level), FOLDERS_PER_TURN, cancel, read)? {
            all.files.extend(found.files);
            all.passed_over.extend(found.passed_over);
            level.extend(found.folders);
        }
        all.folders.extend(level.iter().cloned());
    }
    Ok(all)
}

/// Every folder that holds one of these relative paths, at any depth.
pub(super) fn folders_of<'a>(names: impl Iterator<Item = &'a Path>) -> HashSet<&'a OsStr> {
    let mut folders = HashSet::default();
    for name in names {
        for folder in name.ancestors().skip(1) {
            if !folders.insert(folder.as_os_str()) {
                break;
            }
        }
    }
    folders
}
