//! Putting a user's file on disk, whole or not at all. Unlike coddy's own files, a new one is not
//! private: it gets the mode that any other program would give it.

use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::path::Path;

/// Replacing a file only takes the right to write to its folder, so this has to be asked.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn is_writable(path: &Path, metadata: &Metadata) -> bool {
    #[cfg(unix)]
    if rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_err() {
        return false;
    }
    !metadata.permissions().readonly()
}

const TEMPORARY: &str = ".coddy-write-";

/// Whether this is what a kill has left of a [`save`].
pub fn is_leftover(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(TEMPORARY.as_bytes()))
}

/// `path` is resolved, so a link that led to it stays a link.
pub fn save(path: &Path, content: &[u8], existing: Option<&Metadata>) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let mut builder = tempfile::Builder::new();
    if existing.is_none() {
        fs::create_dir_all(folder)?;
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut temporary = builder.prefix(TEMPORARY).tempfile_in(folder)?;
    temporary.as_file_mut().write_all(content)?;
    if let Some(existing) = existing {
        #[cfg(unix)]
        keep_owner(temporary.as_file(), existing);
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    temporary.persist(path)?;
    Ok(())
}

/// As far as this user may: only root can give a file away, but a member can keep its group.
#[cfg(unix)]
pub fn keep_owner(file: &fs::File, existing: &Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    _ = fchown(file, Some(existing.uid()), Some(existing.gid()))
        .or_else(|_| fchown(file, None, Some(existing.gid())));
}
