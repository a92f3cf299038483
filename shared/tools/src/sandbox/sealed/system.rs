//! The system's own part of what commands see.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::plan::{Content, Guard, Step};

/// Only packages write here, so no server keeps its socket in them.
const PACKAGED: &str = "/usr /etc /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store /snap \
                        /sys/devices/system /sys/fs/cgroup /sys/kernel/mm";
const INSTALLED: &str = "/usr/local /opt";
const DEVICES: &str = "null zero full random urandom tty";
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];
/// What `/proc` tells about the whole machine's keys and memory.
const KERNEL_SECRETS: &str =
    "keys kcore kmsg kpagecount kpageflags kpagecgroup timer_list slabinfo vmallocinfo";

/// Root owns these, and so could read them without any capability.
static PRIVATE_SETTINGS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| private_below("/etc".as_ref()));

pub fn steps() -> Vec<Step> {
    let mut steps = Vec::new();
    let kinds: [(_, fn(_) -> _); 2] = [(PACKAGED, Content::Shown), (INSTALLED, Content::Screened)];
    for (folders, content) in kinds {
        for folder in folders.split_whitespace() {
            match fs::read_link(folder) {
                Ok(target) => {
                    steps.push(Step { at: folder.into(), content: Content::Link(target) })
                }
                Err(_) if Path::new(folder).is_dir() => steps.push(Step::in_place(folder, content)),
                Err(_) => {}
            }
        }
    }
    let devices = DEVICES.split(' ').map(|name| Path::new("/dev").join(name));
    steps.extend(devices.filter(|it| it.exists()).map(|it| Step::in_place(it, Content::Shown)));
    let link =
        |(at, target): (&str, &str)| Step { at: at.into(), content: Content::Link(target.into()) };
    steps.extend(DEVICE_LINKS.map(link));
    steps
}

/// Whether the resolved `path` is shown as a part of the system.
pub fn holds(path: &Path) -> bool {
    let mut folders = PACKAGED.split_whitespace().chain(INSTALLED.split(' '));
    folders.any(|folder| path.starts_with(folder))
}

/// Whether `path` is one of the system's folders itself, as the home of some services is.
pub fn is_top(path: &Path) -> bool {
    let others = "/tmp /var /dev /proc /sys /run /usr/bin /usr/sbin".split(' ');
    PACKAGED.split_whitespace().chain(others).any(|folder| path == Path::new(folder))
}

pub fn masks() -> impl Iterator<Item = Guard> {
    let of_kernel = KERNEL_SECRETS.split(' ').map(|name| Path::new("/proc").join(name));
    of_kernel.chain(PRIVATE_SETTINGS.iter().cloned()).map(Guard::mask)
}

/// The sockets on which something listens now, after links.
pub fn sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let paths = table.lines().filter_map(|row| row.find(" /").map(|at| &row[at + 1..]));
    let paths = std::collections::BTreeSet::from_iter(paths).into_iter();
    let real = paths.filter_map(|path| fs::canonicalize(path).ok());
    real.filter(|path| path.metadata().is_ok_and(|it| it.file_type().is_socket())).collect()
}

/// What not every user may read.
fn private_below(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
            continue;
        }
        match entry.metadata() {
            Ok(it) if it.permissions().mode() & 0o004 == 0 => found.push(entry.path()),
            Ok(it) if it.is_dir() => found.extend(private_below(&entry.path())),
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_others_may_not_read_is_private() {
        let dir = tempfile::tempdir().unwrap();
        for (name, mode) in
            [("ssl/", 0o755), ("ssl/private/", 0o710), ("ssl/a", 0o644), ("shadow", 0o640)]
        {
            let path = dir.path().join(name);
            if name.ends_with('/') { fs::create_dir(&path) } else { fs::write(&path, "") }.unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        }
        let mut found = private_below(dir.path());
        found.sort();
        assert_eq!(found, ["shadow", "ssl/private"].map(|name| dir.path().join(name)));
    }
}
