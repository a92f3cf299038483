//! Taking back what commands did to permission bits, around the changes to contents.

use std::path::{Path, PathBuf};

use coddy_store::{RightsChange, Way};

use super::disk::{self, Folder};
use crate::snapshot::rights_of;

/// Runs `write` with what is closed open, and then gives each path its rights: those that `way`
/// leads to, or after a failure those that it had. A path whose rights have changed since is left
/// alone. Also returns the paths that stay and got other rights.
pub(super) fn around<T, E>(
    root: &Path,
    changes: &[RightsChange],
    way: Way,
    write: impl FnOnce() -> Result<T, E>,
) -> Result<(T, Vec<PathBuf>), E> {
    let mut due = Vec::new();
    for RightsChange { path, before, after } in changes {
        let (from, to) = if way == Way::Undo { (*after, *before) } else { (*before, *after) };
        let path = path.to_path();
        let found = disk::metadata(root, &path);
        if found.as_ref().map(rights_of) != from {
            continue;
        }
        if let Some(found) = found {
            set_rights(root, &path, rights_of(&found) | if found.is_dir() { 0o700 } else { 0o400 });
        }
        due.push((path, from, to));
    }
    let written = write();
    for (path, from, to) in due.iter().rev() {
        if let Some(rights) = if written.is_ok() { to } else { from } {
            set_rights(root, path, *rights);
        }
    }
    let changed = due.into_iter().filter(|(_, from, to)| from.is_some() && to.is_some());
    written.map(|value| (value, changed.map(|it| it.0).collect()))
}

/// It follows no link. If it fails, the path is another user's, and no command has changed it.
#[cfg_attr(not(unix), allow(unused_variables))]
pub(crate) fn set_rights(root: &Path, path: &Path, rights: u32) {
    let (folder, name) = disk::split(path);
    if let Ok(Some(folder)) = Folder::open(root, folder)
        && !folder.join(name).is_symlink()
    {
        #[cfg(unix)]
        let _ = std::fs::set_permissions(
            folder.join(name),
            std::os::unix::fs::PermissionsExt::from_mode(rights),
        );
    }
}
