//! Reaching a resolved path without following any link. A sandboxed command that runs meanwhile
//! may put one anywhere on the way, to lead a file tool to what it cannot reach itself.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, mkdirat, open, openat, openat2};
use rustix::io::Errno;

const DESCRIPTORS: &str = "/proc/self/fd";

/// Opens a file for reading. If it has become a pipe, this does not wait for a writer.
pub fn open_unlinked(file: &Path) -> io::Result<File> {
    let (folder, name) = file.parent().zip(file.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    // One call in place of two for each folder, which a search makes for every file.
    if !file.components().any(|part| part == Component::ParentDir)
        && let Ok(opened) = openat2(CWD, file, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
    {
        return Ok(opened.into());
    }
    Ok(openat(open_folder(folder, false)?, name, flags, Mode::empty())?.into())
}

/// Makes the folder of `file`, and gives `write` a path that stays in it whatever is renamed.
pub fn write_unlinked(file: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let (folder, name) = file.parent().zip(file.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
    let opened = open_folder(folder, true)?;
    // Without `/proc` there is no sandbox either.
    if !Path::new(DESCRIPTORS).exists() {
        return write(file);
    }
    let held = format!("{DESCRIPTORS}/{}/", opened.as_raw_fd());
    write(&Path::new(&held).join(name))
        .map_err(|error| io::Error::new(error.kind(), error.to_string().replace(&held, "")))
}

/// The only link that is followed is the one with which [`path_through`] begins.
pub fn open_folder(path: &Path, creates: bool) -> io::Result<OwnedFd> {
    let depth =
        if path.starts_with(DESCRIPTORS) { Path::new(DESCRIPTORS).iter().count() + 1 } else { 1 };
    let (top, flags) = (
        PathBuf::from_iter(path.iter().take(depth)),
        OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC,
    );
    let mut folder = open(top, flags, Mode::empty())?;
    for part in path.components().skip(depth) {
        let Component::Normal(name) = part else { return Err(io::ErrorKind::InvalidInput.into()) };
        let enter = || openat(&folder, name, flags | OFlags::NOFOLLOW, Mode::empty());
        folder = match enter() {
            Err(Errno::NOENT) if creates => {
                match mkdirat(&folder, name, Mode::from_raw_mode(0o777)) {
                    Ok(()) | Err(Errno::EXIST) => enter()?,
                    Err(error) => return Err(error.into()),
                }
            }
            entered => entered?,
        };
    }
    Ok(folder)
}

/// The absolute `path` as it would be if `root` were the top of the file system.
pub fn path_through(root: &OwnedFd, path: &Path) -> PathBuf {
    let root = Path::new(DESCRIPTORS).join(root.as_raw_fd().to_string());
    root.iter().chain(path.iter().skip(1)).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_folder_that_has_become_a_link_leads_nowhere() {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path().canonicalize().unwrap();
        write_unlinked(&top.join("real/deep/file"), |path| fs::write(path, "kept")).unwrap();
        std::os::unix::fs::symlink("real", top.join("link")).unwrap();
        let root = open_folder(&top, false).unwrap();
        for file in [top.join("link/deep/file"), path_through(&root, "/link/deep/file".as_ref())] {
            assert_eq!(open_unlinked(&file).unwrap_err().kind(), io::ErrorKind::NotADirectory);
            assert!(write_unlinked(&file, |path| fs::write(path, "lost")).is_err());
        }
        let file = open_unlinked(&path_through(&root, "/real/deep/file".as_ref())).unwrap();
        assert_eq!(io::read_to_string(file).unwrap(), "kept");
    }
}
