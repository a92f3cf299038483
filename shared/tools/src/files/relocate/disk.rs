//! Renaming and removing, through no link that may have been put in the way meanwhile.

use std::path::Path;
use std::{fs, io};

use coddy_store::Form;

use super::survey::Item;
use crate::sandbox::write_unlinked;
use crate::target::Target;

/// Whether something other than the source is at the destination.
pub fn is_taken(source: &Target, destination: &Target) -> bool {
    destination.on_disk.symlink_metadata().is_ok() && !is_respelling(source, destination)
}

/// Where letter case is ignored, `A` seems to exist when `a` is to get that name.
fn is_respelling(source: &Target, destination: &Target) -> bool {
    let (from, to) = (&source.on_disk, &destination.on_disk);
    let is_listed = |mut entries: fs::ReadDir| {
        entries.any(|entry| entry.is_ok_and(|it| Some(&*it.file_name()) == to.file_name()))
    };
    from.as_os_str().eq_ignore_ascii_case(to)
        && from.parent() == to.parent()
        && to.parent().and_then(|folder| fs::read_dir(folder).ok()).is_some_and(|it| !is_listed(it))
}

pub fn rename(source: &Target, destination: &Target) -> Result<(), String> {
    let respells = is_respelling(source, destination);
    let rename = |from: &Path, to: &Path| match respells {
        true => fs::rename(from, to),
        false => rename_to_new(from, to),
    };
    let renamed = write_unlinked(&source.on_disk, |from| {
        write_unlinked(&destination.on_disk, |to| rename(from, to))
    });
    renamed.map_err(|error| match error.kind() {
        io::ErrorKind::CrossesDevices => {
            format!("{} is on another file system. Use a command.", destination.shown)
        }
        _ => source.cannot("move", &error),
    })
}

fn rename_to_new(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            // Not every file system can promise that.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            renamed => return Ok(renamed?),
        }
    }
    if to.symlink_metadata().is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    fs::rename(from, to)
}

/// Removes just these items, the last first, and says how many are left.
pub fn remove(top: &Target, items: &[Item]) -> (usize, io::Result<()>) {
    for (at, item) in items.iter().enumerate().rev() {
        let remove = |path: &Path| match item.form {
            Form::Folder => fs::remove_dir(path),
            Form::File | Form::Link => fs::remove_file(path),
        };
        if let Err(error) = write_unlinked(&item.under(&top.on_disk), remove) {
            return (at + 1, Err(error));
        }
    }
    (0, Ok(()))
}
