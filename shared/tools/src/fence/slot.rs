//! Numbered folders, each of which one user holds at a time, across processes.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use coddy_config::atomic::{self, Locked};

use crate::snapshot::naming;

pub(crate) struct Slot {
    pub dir: PathBuf,
    _lock: Locked,
}

impl Slot {
    /// Takes, one by one, those of the first `count` in `parent` that nobody holds.
    pub fn free(parent: &Path, count: usize) -> impl Iterator<Item = io::Result<Self>> {
        (0..count).filter_map(|number| Self::take(parent.join(number.to_string())).transpose())
    }

    /// `None` if it is held.
    pub fn take(dir: PathBuf) -> io::Result<Option<Self>> {
        atomic::create_private_dir(&dir).map_err(naming(&dir))?;
        let lock = File::create(dir.join("lock")).map_err(naming(&dir))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { dir, _lock: Locked(lock) })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(naming(&dir)(error)),
        }
    }
}
