//! Mounts as values: made first, and put in their place later.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags};
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags, fsconfig_create,
    fsconfig_set_flag, fsconfig_set_string, fsmount, fsopen, move_mount, open_tree,
};

use super::entry::check;

/// A new file system. An option without a value is a flag.
pub fn fresh(kind: &str, options: &[(&str, &str)]) -> io::Result<OwnedFd> {
    let system = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    for &(name, value) in options {
        match value {
            "" => fsconfig_set_flag(&system, name)?,
            _ => fsconfig_set_string(&system, name, value)?,
        }
    }
    fsconfig_create(&system)?;
    Ok(fsmount(&system, FsMountFlags::FSMOUNT_CLOEXEC, MountAttrFlags::MOUNT_ATTR_NOSUID)?)
}

/// `changes` are the upper and the work folder. Without them it is read-only, and needs two `lowers`.
pub fn overlay(lowers: &[&Path], changes: Option<[&Path; 2]>) -> io::Result<OwnedFd> {
    // Named by descriptor, a path may have any length and hold commas and colons.
    let folders =
        lowers.iter().chain(changes.iter().flatten()).map(|it| handle(it, OFlags::empty()));
    let folders = folders.collect::<io::Result<Vec<_>>>()?;
    let names =
        Vec::from_iter(folders.iter().map(|it| format!("/proc/self/fd/{}", it.as_raw_fd())));
    let (lowers, changes) = names.split_at(lowers.len());
    let lowers = lowers.join(":");
    let mut options = vec![("lowerdir", &*lowers), ("userxattr", "")];
    if let [upper, work] = changes {
        // Without `volatile`, the end of a sandbox would wait for the whole disk to be synced.
        options.extend([("upperdir", &**upper), ("workdir", &**work), ("volatile", "")]);
    }
    let overlay = fresh("overlay", &options)?;
    // The kernel leaves these without any permission, and then their owner's `rm -r` fails.
    if let [_, work] = changes {
        for name in ["work", "work/incompat", "work/incompat/volatile"] {
            _ = rustix::fs::chmod(format!("{work}/{name}"), Mode::RWXU);
        }
    }
    Ok(overlay)
}

/// What is at `path`, with all that is mounted below it.
pub fn copy_of(path: &Path) -> io::Result<OwnedFd> {
    clone(path, OpenTreeFlags::AT_RECURSIVE)
}

pub fn clone(path: &Path, flags: OpenTreeFlags) -> io::Result<OwnedFd> {
    let always = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
    Ok(open_tree(CWD, path, always | flags)?)
}

pub fn read_only(mount: OwnedFd) -> io::Result<OwnedFd> {
    forbid_writes(&mount, libc::AT_RECURSIVE).map(|()| mount)
}

#[expect(unsafe_code, reason = "no library wraps mount_setattr")]
pub fn forbid_writes(mount: &OwnedFd, flags: libc::c_int) -> io::Result<()> {
    // To set, to clear, propagation, and a user namespace.
    let change = [u64::from(MountAttrFlags::MOUNT_ATTR_RDONLY.bits()), 0, 0, 0];
    let (mount, flags) = (mount.as_raw_fd(), flags | libc::AT_EMPTY_PATH);
    // SAFETY: both pointers outlive the call, and the size is that of `change`.
    check(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount,
            c"".as_ptr(),
            flags,
            &change,
            size_of_val(&change),
        )
    })
}

pub fn attach(mount: impl AsFd, place: impl AsFd) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(mount, "", place, "", flags)?)
}

/// Names a place without opening it.
pub fn handle(path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC | flags, Mode::empty())?)
}
