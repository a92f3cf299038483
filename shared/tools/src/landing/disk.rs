//! What a folder holds now. No link is followed, and a name counts only in its own letter case.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use coddy_store::{Content, FileKind, Version};

/// The file or link at `path`. A folder is none, and neither is what lies behind a link.
pub fn version(root: &Path, path: &Path) -> io::Result<Option<Version>> {
    let Some(metadata) = metadata(root, path)? else { return Ok(None) };
    let place = root.join(path);
    if metadata.is_symlink() {
        let content = Content::new(fs::read_link(place)?.as_os_str().as_encoded_bytes());
        return Ok(Some(Version { kind: FileKind::Link, content }));
    }
    if metadata.is_dir() {
        return Ok(None);
    }
    if !metadata.is_file() {
        return Err(io::Error::other("it is a pipe, socket or device"));
    }
    let kind = if is_executable(&metadata) { FileKind::Executable } else { FileKind::File };
    let content = Content::of_open_file(crate::target::open(&place)?, &place)?;
    Ok(Some(Version { kind, content }))
}

/// `None` unless real folders lead to `path`.
pub fn metadata(root: &Path, path: &Path) -> io::Result<Option<Metadata>> {
    let (mut place, mut found) = (root.to_owned(), None::<Metadata>);
    for name in path {
        if found.is_some_and(|parent| !parent.is_dir()) {
            return Ok(None);
        }
        place.push(name);
        found = match place.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            metadata => Some(metadata?),
        };
    }
    Ok(found.filter(|_| other_spelling(root, path).is_none()))
}

/// The file that a file system which ignores letter case takes `path` for.
pub fn other_spelling(root: &Path, path: &Path) -> Option<PathBuf> {
    let (folder, name) = (path.parent()?, path.file_name()?.to_str()?);
    let flip = |letter: char| match letter.is_ascii_lowercase() {
        true => letter.to_ascii_uppercase(),
        false => letter.to_ascii_lowercase(),
    };
    // Only where that answers too is the folder worth listing.
    let flipped = String::from_iter(name.chars().map(flip));
    root.join(folder).join(&flipped).symlink_metadata().ok().filter(|_| flipped != name)?;
    root.join(path).symlink_metadata().ok()?;
    let names = fs::read_dir(root.join(folder)).ok()?.flatten().map(|entry| entry.file_name());
    let alike = Vec::from_iter(names.filter(|other| other.eq_ignore_ascii_case(name)));
    if alike.iter().any(|other| other == name) {
        return None;
    }
    alike.first().map(|other| folder.join(other))
}

/// Something under the folder `path` that is no folder and of which `stays` holds.
pub fn find_below(root: &Path, path: &Path, stays: &dyn Fn(&Path) -> bool) -> Option<PathBuf> {
    let Ok(entries) = fs::read_dir(root.join(path)) else { return Some(path.to_owned()) };
    entries.flatten().find_map(|entry| {
        let below = path.join(entry.file_name());
        match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            true => find_below(root, &below, stays),
            false => stays(&below).then_some(below),
        }
    })
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}
