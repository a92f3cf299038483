//! Builds the file system that commands see, in the holder.
//!
//! Every mount is made while the host's files are there, and placed only once they are gone. So
//! no link in a project can lead a step to anything of the host's.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{MountPropagationFlags, UnmountFlags, mount_change, unmount};

use super::failed_to;
use super::mounts::{self, attach, copy_of, fresh, handle, overlay, read_only};
use super::plan::{Content, Plan, Step};
use crate::sandbox::unlinked::open_folder;

/// The holder's own files. Without capabilities, nobody may enter.
const OWN: &str = "/.sandbox";
pub const EMPTY_FILE: &str = "/.sandbox/file";
pub const EMPTY_FOLDER: &str = "/.sandbox/folder";
pub const PINS: &str = "/.sandbox/pins";

pub fn build(plan: &Plan) -> io::Result<()> {
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    mount_change("/", private).map_err(failed_to("mount in a user namespace"))?;
    let root = stage(&plan.stage).map_err(failed_to("mount a new root"))?;
    let staged = |path: &str| plan.stage.join(&path[1..]);
    let processes = fresh("proc", &[]).map_err(failed_to("mount /proc"))?;
    let mut made = Vec::new();
    for step in &plan.steps {
        made.push(make(&step.content, &staged(EMPTY_FOLDER)).map_err(failed_at(step))?);
    }
    enter(&plan.stage).map_err(failed_to("change the root"))?;

    place(&processes, Path::new("/proc"))?;
    place(&fresh("devpts", &[("ptmxmode", "666")])?, Path::new("/dev/pts"))?;
    for folder in ["/dev/shm", PINS] {
        place(&fresh("tmpfs", &[])?, Path::new(folder))?;
    }
    // In a namespace of its own, a command would have capabilities again.
    fs::write("/proc/sys/user/max_user_namespaces", "0")?;
    _ = fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
    for (number, (step, mount)) in plan.steps.iter().zip(made).enumerate() {
        put(step, mount, number).map_err(failed_at(step))?;
    }
    // Root owns the kernel's settings in `/proc`, and needs no capability to change them.
    mounts::forbid_writes(&processes, 0).map_err(failed_to("make mounts read-only"))?;
    mounts::forbid_writes(&root, 0)
}

fn failed_at(step: &Step) -> impl FnOnce(io::Error) -> io::Error {
    |error| failed_to(&format!("mount {}", step.at.display()))(error)
}

fn stage(folder: &Path) -> io::Result<OwnedFd> {
    let root = fresh("tmpfs", &[("mode", "755")])?;
    attach(&root, handle(folder, OFlags::empty())?)?;
    let staged = |path: &str| folder.join(&path[1..]);
    [OWN, EMPTY_FOLDER].into_iter().try_for_each(|it| fs::create_dir(staged(it)))?;
    fs::write(staged(EMPTY_FILE), "")?;
    fs::set_permissions(staged(OWN), Permissions::from_mode(0o000))?;
    Ok(root)
}

fn enter(stage: &Path) -> io::Result<()> {
    rustix::process::chdir(stage)?;
    rustix::process::pivot_root(".", ".")?;
    unmount(".", UnmountFlags::DETACH)?;
    Ok(rustix::process::chdir("/")?)
}

fn make(content: &Content, empty: &Path) -> io::Result<Option<OwnedFd>> {
    let made = match content {
        Content::Shown(source) => copy_of(source).and_then(read_only),
        // A folder with mounts below it cannot be overlaid. Its known sockets are masked.
        Content::Screened(source) => {
            let made = overlay(&[source, empty], None).or_else(|_| copy_of(source));
            return Ok(made.and_then(read_only).ok());
        }
        Content::Writable(source) => copy_of(source),
        Content::Overlay { lower, upper, work, is_cache } => {
            let made = overlay(&[lower], Some([upper, work]));
            return if *is_cache { Ok(made.ok()) } else { made.map(Some) };
        }
        Content::Link(_) | Content::Text(_) => return Ok(None),
    };
    made.map(Some)
}

fn put(step: &Step, mount: Option<OwnedFd>, number: usize) -> io::Result<()> {
    match (&step.content, mount) {
        (Content::Link(target), _) => {
            // It only spells a path in a second way, so the sandbox can do without it.
            if let Ok((folder, name)) = parent_of(&step.at) {
                _ = rustix::fs::symlinkat(target, folder, name);
            }
            Ok(())
        }
        (Content::Text(text), _) => write(&step.at, text, number),
        (Content::Overlay { .. }, Some(mount)) => match place(&mount, &step.at) {
            // An earlier run has put a file or a link in the layer's place.
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => Ok(()),
            placed => placed,
        },
        (_, mount) => mount.map_or(Ok(()), |mount| place(&mount, &step.at)),
    }
}

/// Creates the place if it is missing.
fn place(mount: &OwnedFd, at: &Path) -> io::Result<()> {
    if FileType::from_raw_mode(rustix::fs::fstat(mount)?.st_mode).is_dir() {
        return attach(mount, open_folder(at, true)?);
    }
    create(at)?;
    attach(mount, handle(at, OFlags::NOFOLLOW)?)
}

/// A file that is there is the host's, so it is covered and not changed.
fn write(at: &Path, text: &str, number: usize) -> io::Result<()> {
    if let Some(mut file) = create(at)? {
        return file.write_all(text.as_bytes());
    }
    let own = Path::new(OWN).join(number.to_string());
    fs::write(&own, text)?;
    place(&read_only(copy_of(&own)?)?, at)
}

/// `None` if something is there already.
fn create(file: &Path) -> io::Result<Option<fs::File>> {
    let (folder, name) = parent_of(file)?;
    let flags = OFlags::CREATE | OFlags::EXCL | OFlags::WRONLY | OFlags::CLOEXEC;
    match rustix::fs::openat(folder, name, flags, Mode::from_raw_mode(0o644)) {
        Err(Errno::EXIST) => Ok(None),
        created => Ok(Some(created?.into())),
    }
}

fn parent_of(path: &Path) -> io::Result<(OwnedFd, &std::ffi::OsStr)> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    Ok((open_folder(folder, true)?, name))
}
