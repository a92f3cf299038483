//! Files that are replaced whole or not at all, and that only their owner can read.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use crate::RealPath;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Durability {
    /// On the disk before the call returns: receipts and configuration.
    Synced,
    /// Survives the process, and is left to the kernel to write out.
    Lazy,
}

/// Replaces `path`. An existing file keeps its mode, a new one is private, and a link is
/// written through rather than replaced.
pub fn replace(path: &Path, content: &[u8], durability: Durability) -> io::Result<()> {
    let existing = fs::symlink_metadata(path).ok();
    if existing.as_ref().is_some_and(fs::Metadata::is_symlink) {
        return replace(&path.real_path()?, content, durability);
    }
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.as_file_mut().write_all(content)?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    if durability == Durability::Synced {
        temporary.as_file().sync_all()?;
    }
    temporary.persist(path)?;
    if cfg!(unix) && durability == Durability::Synced {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// Creates a folder and its missing parents, closed to other users.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Opens a file for reading and appending. A new one is closed to other users.
pub fn open_private_log(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).read(true).append(true).open(path)
}

/// A file that is locked until this is dropped.
#[derive(Debug)]
pub struct Locked(pub File);

impl Locked {
    /// Waits for the lock of a file that gets replaced, and so cannot carry it itself.
    pub fn beside(path: &Path) -> io::Result<Self> {
        path.parent().map_or(Ok(()), create_private_dir)?;
        let file = open_private_log(&path.with_added_extension("lock"))?;
        file.lock().map(|()| Self(file))
    }

    /// To hold while its folder is removed. Windows moves no folder with an open file in it, so there
    /// the lock is given up, and whoever takes it meanwhile makes the removal fail.
    pub fn for_removal(self) -> Option<Self> {
        cfg!(unix).then_some(self)
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing is not enough while a command that is just starting still shares the descriptor.
        let _ = self.0.unlock();
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_new_file_is_private_and_an_old_one_keeps_its_mode_and_links() {
        let dir = tempfile::tempdir().unwrap();
        let (file, link) = (dir.path().join("file"), dir.path().join("link"));
        let mode = || fs::metadata(&file).unwrap().permissions().mode() & 0o777;
        replace(&file, b"one", Durability::Lazy).unwrap();
        assert_eq!(mode(), 0o600);

        fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
        symlink(&file, &link).unwrap();
        replace(&link, b"two", Durability::Synced).unwrap();
        assert_eq!((mode(), fs::read(&file).unwrap()), (0o644, b"two".to_vec()));
        assert!(link.is_symlink());
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 2);
    }
}
