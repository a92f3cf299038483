//! An empty folder that keeps commands from creating a guarded one, since only what exists can be
//! mounted read-only. The sandboxes of several chats share it, and the last one removes it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// The sticky bit, which tells a placeholder from the user's folder, also after a crash.
#[cfg(unix)]
const MARK: u32 = 0o1000;

pub(super) struct Placeholder {
    pub path: PathBuf,
    lock: File,
}

impl Placeholder {
    /// For the first folder on the way to `place` that is not the user's, if there is one.
    pub fn for_place(place: &Path) -> io::Result<Option<Self>> {
        let missing = place.ancestors().take_while(|it| it.symlink_metadata().is_err());
        let existing = place.ancestors().nth(missing.clone().count());
        let Some(path) = existing.filter(|it| is_placeholder(it)).or(missing.last()) else {
            return Ok(None);
        };
        match create(path).map_err(|error| (error.kind(), error)) {
            Ok(()) | Err((ErrorKind::AlreadyExists, _)) => {}
            // Then no command can create it either.
            Err((ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied, _)) => {
                return Ok(None);
            }
            Err((ErrorKind::NotADirectory, _)) => return Ok(None),
            Err((_, error)) => return Err(error),
        }
        let lock = File::open(path)?;
        lock.lock_shared()?;
        if !path.exists() {
            // Its last holder was just removing it.
            return Self::for_place(place);
        }
        Ok(Some(Self { path: path.to_owned(), lock }))
    }

    /// Says whether the folder is gone.
    pub fn release(self) -> bool {
        if self.lock.try_lock().is_err() {
            return false;
        }
        let is_gone = fs::remove_dir(&self.path).is_ok();
        #[cfg(unix)]
        if let Some(found) = self.lock.metadata().ok().filter(|_| !is_gone) {
            use std::os::unix::fs::PermissionsExt;
            // Something was put into it, so it is the user's now.
            let mode = found.permissions().mode() & !MARK;
            _ = self.lock.set_permissions(PermissionsExt::from_mode(mode));
        }
        is_gone
    }
}

fn create(path: &Path) -> io::Result<()> {
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o777 | MARK);
    builder.create(path)
}

fn is_placeholder(path: &Path) -> bool {
    #[cfg(unix)]
    let is_marked = |it: fs::Metadata| std::os::unix::fs::MetadataExt::mode(&it) & MARK != 0;
    #[cfg(not(unix))]
    let is_marked = |_| false;
    path.symlink_metadata().is_ok_and(is_marked)
        && fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn the_last_holder_removes_it_and_the_users_own_folder_stays() {
        let root = tempfile::tempdir().unwrap();
        let (folder, place) = (root.path().join("tools"), root.path().join("tools/hooks"));
        drop(Placeholder::for_place(&place).unwrap());
        let [first, second] = [(); 2].map(|()| Placeholder::for_place(&place).unwrap().unwrap());
        assert_eq!((&first.path, &second.path), (&folder, &folder));
        assert_eq!((first.release(), folder.exists()), (false, true));
        assert_eq!((second.release(), folder.exists()), (true, false));

        fs::create_dir(&folder).unwrap();
        assert!(Placeholder::for_place(&folder).unwrap().is_none());
    }
}
