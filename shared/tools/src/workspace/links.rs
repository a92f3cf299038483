//! Where a path really leads.

use std::path::{Component, Path, PathBuf, is_separator};
use std::{fs, io};

use coddy_config::RealPath;

const MAX_LINKS: u32 = 40;
const MAX_PATH_BYTES: usize = 4096;

/// Like `canonicalize`, but the end of the absolute `path` need not exist.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    check_length(path)?;
    path.real_path().or_else(|_| resolve_stepwise(path, &mut 0))
}

pub fn check_length(path: &Path) -> io::Result<()> {
    if path.as_os_str().len() > MAX_PATH_BYTES {
        return Err(io::Error::other("the path is too long"));
    }
    Ok(())
}

pub fn count_link(links_followed: &mut u32) -> io::Result<()> {
    *links_followed += 1;
    if *links_followed > MAX_LINKS {
        return Err(io::Error::other("its symbolic links form a loop"));
    }
    Ok(())
}

fn resolve_stepwise(path: &Path, links_followed: &mut u32) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        match resolved.real_path() {
            Ok(real) => resolved = real,
            // The system can follow links through a place that is too deep for us to look at.
            Err(error) if error.kind() == io::ErrorKind::InvalidFilename => return Err(error),
            // Other errors wait until the path is opened: they would tell what exists there.
            Err(_) => {
                let Ok(target) = fs::read_link(&resolved) else { continue };
                count_link(links_followed)?;
                resolved.pop();
                resolved = resolve_stepwise(&resolved.join(target), links_followed)?;
            }
        }
    }
    Ok(resolved)
}

/// Whether the resolved `path` is `place` or lies under it, in any letter case, since many file
/// systems ignore case. Fit for guarding a place, never for allowing one.
pub fn is_within(path: &Path, place: &Path) -> bool {
    let [path, place] = [path, place].map(|each| each.as_os_str().as_encoded_bytes());
    let separates = |byte: &u8| is_separator(char::from(*byte));
    path.split_at_checked(place.len()).is_some_and(|(start, rest)| {
        start.eq_ignore_ascii_case(place)
            && (rest.first().is_none_or(separates) || place.last().is_some_and(separates))
    })
}

/// Whether `entry`, or something up to `depth` levels under it, is a link to the resolved `path`
/// or to a folder above it.
pub fn links_to(entry: &Path, depth: u32, path: &Path) -> bool {
    if entry.is_symlink() && resolve(entry).is_ok_and(|target| is_within(path, &target)) {
        return true;
    }
    depth > 0
        && entries(entry)
            .filter(|child| child.file_type().is_ok_and(|kind| !kind.is_file()))
            .any(|child| links_to(&child.path(), depth - 1, path))
}

pub fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
