//! Masks, read-only places and pins, as the holder mounts them.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{OFlags, StatVfsMountFlags};
use rustix::mount::OpenTreeFlags;

use super::failed_to;
use super::mounts::{attach, clone, copy_of, handle, read_only};
use super::plan::Guard;
use super::root::{EMPTY_FILE, EMPTY_FOLDER, PINS};
use crate::sandbox::Ward;

pub struct Guards {
    masks: [Metadata; 2],
    pins: usize,
}

impl Guards {
    pub fn new() -> io::Result<Self> {
        Ok(Self { masks: [fs::metadata(EMPTY_FILE)?, fs::metadata(EMPTY_FOLDER)?], pins: 0 })
    }

    pub fn add(&mut self, guards: Vec<Guard>) -> io::Result<()> {
        for Guard { ward, path } in guards {
            let path = Path::new(&path);
            let added = match ward {
                Ward::Masked => self.mask(path),
                Ward::ReadOnly => protect(path),
                Ward::Pinned => self.pin(path),
            };
            if let Some(error) = added.err().filter(|error| !is_absence(error)) {
                return Err(failed_to(&format!("guard {}", path.display()))(error));
            }
        }
        Ok(())
    }

    fn mask(&self, path: &Path) -> io::Result<()> {
        let now = fs::metadata(path)?;
        if self.masks.iter().any(|mask| (mask.dev(), mask.ino()) == (now.dev(), now.ino())) {
            return Ok(());
        }
        let mask = if now.is_dir() { EMPTY_FOLDER } else { EMPTY_FILE };
        attach(read_only(copy_of(mask.as_ref())?)?, handle(path, OFlags::empty())?)
    }

    /// The kernel renames nothing that has a mount on it. A folder gets that in a second view,
    /// which no command sees, so that files can still be moved into and out of it.
    fn pin(&mut self, path: &Path) -> io::Result<()> {
        if !path.symlink_metadata()?.is_dir() {
            let itself = clone(path, OpenTreeFlags::AT_SYMLINK_NOFOLLOW)?;
            return attach(itself, handle(path, OFlags::NOFOLLOW)?);
        }
        let view = clone(path, OpenTreeFlags::empty()).or_else(|_| copy_of(path))?;
        self.pins += 1;
        let place = Path::new(PINS).join(self.pins.to_string());
        fs::create_dir(&place)?;
        attach(&view, handle(&place, OFlags::empty())?)?;
        attach(copy_of(EMPTY_FOLDER.as_ref())?, view)
    }
}

/// A link is held in its place, and what it leads to is protected.
fn protect(path: &Path) -> io::Result<()> {
    let link = (OFlags::NOFOLLOW, OpenTreeFlags::AT_SYMLINK_NOFOLLOW);
    for (opening, cloning) in [link, (OFlags::empty(), OpenTreeFlags::empty())] {
        let place = handle(path, opening)?;
        if !rustix::fs::fstatvfs(&place)?.f_flag.contains(StatVfsMountFlags::RDONLY) {
            attach(read_only(clone(path, cloning | OpenTreeFlags::AT_RECURSIVE)?)?, place)?;
        }
    }
    Ok(())
}

/// What the holder cannot reach, no command can.
fn is_absence(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENOTDIR | libc::ELOOP | libc::EACCES))
}
