//! The steps by which one file changes: its new version is written nearby, and then renamed.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use coddy_store::{Change, ChangeSet, FileKind, Version};

use super::disk::{self, Folder};

/// Where the new version of `path` waits: the nearest folder that is there and stays, which is on
/// the same disk and hands down the same rights.
pub fn folder_for(root: &Path, path: &Path, changes: &ChangeSet) -> PathBuf {
    let is_replaced = |folder: &Path| changes.get(folder).is_some();
    let suits = |folder: &&Path| {
        !folder.ancestors().any(is_replaced)
            && Folder::open(root, folder).is_ok_and(|found| found.is_some())
    };
    path.ancestors().skip(1).find(suits).unwrap_or(Path::new("")).to_owned()
}

/// Writes what `change` leads to at `staged`. For a deletion that is an empty file.
pub fn stage(root: &Path, change: &Change, staged: &Path) -> io::Result<()> {
    let (folder, name) = disk::split(staged);
    let folder = Folder::open(root, folder)?.ok_or(io::ErrorKind::NotFound)?;
    let place = folder.join(name);
    let Some(version) = &change.after else { return File::create_new(place).map(drop) };
    if version.kind == FileKind::Link {
        return link(&disk::link_target(version)?, &place);
    }
    let replaced = disk::metadata(root, &change.path).filter(Metadata::is_file);
    let mut file = create(&place, version, replaced.as_ref())?;
    version.content.write_to(&mut file)?;
    file.sync_all()
}

/// Makes the change. Afterwards `staged` is gone.
pub fn put_in_place(root: &Path, change: &Change, staged: &Path) -> io::Result<()> {
    let (folder, name) = disk::split(&change.path);
    if change.after.is_none() {
        if disk::metadata(root, &change.path).is_some_and(|it| !it.is_dir()) {
            remove(root, &change.path)?;
        }
        return remove(root, staged);
    }
    let (source, staged_name) = disk::split(staged);
    let source = Folder::open(root, source)?.ok_or(io::ErrorKind::NotFound)?;
    let folder = Folder::create(root, folder)?;
    if disk::metadata(root, &change.path).is_some_and(|it| it.is_dir()) {
        remove_empty_tree(root, &change.path)?;
    }
    fs::rename(source.join(staged_name), folder.join(name))
}

/// A file that is not there is no error.
pub fn remove(root: &Path, path: &Path) -> io::Result<()> {
    let (folder, name) = disk::split(path);
    let Some(folder) = Folder::open(root, folder)? else { return Ok(()) };
    match fs::remove_file(folder.join(name)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// Removes the folders that the deletion of `path` has emptied, except `kept`, which is absolute.
/// One that is more private than its parent stays too, since an undo would make it anew, and open.
pub fn remove_emptied_folders(root: &Path, path: &Path, kept: &Path) {
    for folder in path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty()) {
        let whole = root.join(folder);
        if whole == kept || is_more_private(&whole) || remove_folder(root, folder).is_err() {
            return;
        }
    }
}

fn is_more_private(folder: &Path) -> bool {
    #[cfg(unix)]
    let readers = |it: fs::Metadata| std::os::unix::fs::MetadataExt::mode(&it) & 0o055;
    #[cfg(not(unix))]
    let readers = |_| 0_u32;
    let of = |path: &Path| path.symlink_metadata().map_or(0, readers);
    folder.parent().is_some_and(|parent| of(parent) & !of(folder) != 0)
}

fn remove_empty_tree(root: &Path, path: &Path) -> io::Result<()> {
    for entry in fs::read_dir(root.join(path))? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty_tree(root, &path.join(entry.file_name()))?;
        }
    }
    remove_folder(root, path)
}

fn remove_folder(root: &Path, path: &Path) -> io::Result<()> {
    let (parent, name) = disk::split(path);
    fs::remove_dir(Folder::open(root, parent)?.ok_or(io::ErrorKind::NotFound)?.join(name))
}

/// With the owner and the rights of the file that it replaces, or else its own, less the umask.
#[cfg(unix)]
fn create(place: &Path, version: &Version, replaced: Option<&Metadata>) -> io::Result<File> {
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};

    use crate::snapshot::{Mode, Stat};
    let Mode(mode) = Mode::of(version, replaced.and_then(Stat::of).map(|it| it.mode));
    let at_first = if replaced.is_some() { 0o600 } else { mode };
    let file = File::options().write(true).create_new(true).mode(at_first).open(place)?;
    if let Some(replaced) = replaced {
        crate::files::save::keep_owner(&file, replaced);
        file.set_permissions(fs::Permissions::from_mode(mode))?;
    }
    Ok(file)
}

#[cfg(not(unix))]
fn create(place: &Path, _: &Version, _: Option<&Metadata>) -> io::Result<File> {
    File::create_new(place)
}

fn link(target: &Path, place: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, place);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(target, place);
}
