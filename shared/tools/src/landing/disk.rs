//! What a folder holds now. No link is followed, and a name counts only in its own letter case.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use coddy_store::{Content, StoredPath, Version};

use crate::snapshot::Stat;

/// A real folder under a root. On Linux it is held open, so a command that swaps it for a link
/// meanwhile leads nobody elsewhere.
pub struct Folder {
    path: PathBuf,
    _held: Option<File>,
}

impl Folder {
    /// `None` unless real folders lead to `path`.
    pub fn open(root: &Path, path: &Path) -> io::Result<Option<Self>> {
        let mut folder = Self { path: root.to_owned(), _held: None };
        for name in path {
            match folder.enter(name)? {
                Some(next) => folder = next,
                None => return Ok(None),
            }
        }
        Ok(Some(folder))
    }

    pub fn create(root: &Path, path: &Path) -> io::Result<Self> {
        let mut folder = Self { path: root.to_owned(), _held: None };
        for name in path {
            match fs::create_dir(folder.join(name)) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => folder = folder.enter(name)?.ok_or(io::ErrorKind::NotADirectory)?,
            }
        }
        Ok(folder)
    }

    /// Good while this lives.
    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    fn enter(&self, name: &OsStr) -> io::Result<Option<Self>> {
        let path = self.join(name);
        if !existing(&path)?.is_some_and(|metadata| metadata.is_dir()) {
            return Ok(None);
        }
        #[cfg(target_os = "linux")]
        if Path::new("/proc/self/fd").is_dir() {
            let held = crate::target::open(&path)?;
            let path = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&held)).into();
            return Ok(Some(Self { path, _held: Some(held) }));
        }
        Ok(Some(Self { path, _held: None }))
    }
}

/// The folder of a relative path, which is empty at the top, and its name.
pub fn split(path: &Path) -> (&Path, &OsStr) {
    (path.parent().unwrap_or(Path::new("")), path.file_name().unwrap_or_default())
}

/// The file or link at `path`. A folder is none, and neither is what lies behind a link.
pub fn version(root: &Path, path: &Path) -> io::Result<Option<Version>> {
    let Some((folder, metadata)) = find(root, path)? else { return Ok(None) };
    let place = folder.join(split(path).1);
    if metadata.is_dir() {
        return Ok(None);
    }
    let stat = Stat::of(&metadata);
    let mode = stat.ok_or_else(|| io::Error::other("it is a pipe, socket or device"))?.mode;
    let content = match mode.is_link() {
        true => Content::new(fs::read_link(place)?.as_os_str().as_encoded_bytes()),
        false => Content::of_open_file(crate::target::open(&place)?, &root.join(path))?,
    };
    Ok(Some(mode.version(content)))
}

/// `None` unless real folders lead to `path`.
pub fn metadata(root: &Path, path: &Path) -> Option<Metadata> {
    Some(find(root, path).ok()??.1)
}

fn find(root: &Path, path: &Path) -> io::Result<Option<(Folder, Metadata)>> {
    let (folder, name) = split(path);
    let Some(folder) = Folder::open(root, folder)? else { return Ok(None) };
    let metadata = existing(&folder.join(name))?.filter(|_| other_spelling(root, path).is_none());
    Ok(metadata.map(|metadata| (folder, metadata)))
}

fn existing(path: &Path) -> io::Result<Option<Metadata>> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        metadata => metadata.map(Some),
    }
}

/// Where a link leads.
pub fn link_target(link: &Version) -> io::Result<PathBuf> {
    Ok(StoredPath::Bytes(link.content.read()?).to_path())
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
