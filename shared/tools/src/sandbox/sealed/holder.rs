//! The process that keeps a sandbox's namespaces alive, as the first of its processes.
//!
//! It is coddy started anew, since only a process with one thread may make a user namespace. It
//! ends when coddy's end of its input closes, and the kernel then kills all that runs inside. It
//! keeps its capabilities, so no command can trace it or look through its entry in `/proc`.

use std::fs::{self, File};
use std::io::{self, BufRead, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::net::{AddressFamily, SocketType};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::guards::Guards;
use super::plan::{Plan, Reply};
use super::{entry, failed_to, root};

/// The name under which this program is a holder.
pub const NAME: &str = "coddy-sandbox";

static IS_HOLDER_PROGRAM: AtomicBool = AtomicBool::new(false);

/// Becomes the holder of a sandbox, and never returns, if this process was started as one.
pub fn hold_if_asked() {
    if std::env::args_os().next().is_some_and(|name| name == NAME) {
        if let Err(error) = hold() {
            _ = reply(&Err(error.to_string()));
        }
        std::process::exit(0);
    }
    IS_HOLDER_PROGRAM.store(true, Ordering::Relaxed);
}

/// False in a program that would do something else when started anew, such as a test.
pub fn can_be_started() -> bool {
    IS_HOLDER_PROGRAM.load(Ordering::Relaxed)
}

fn hold() -> io::Result<()> {
    _ = rustix::thread::set_name(c"coddy-sandbox");
    entry::close_from(3, 0)?;
    let mut lines = io::stdin().lock().lines();
    let plan: Plan = serde_json::from_str(&lines.next().unwrap_or(Ok(String::new()))?)?;
    make_namespaces().map_err(failed_to("make a user namespace"))?;
    become_first_process()?;
    // The host's `/proc` is still there, and knows this process by the id that coddy needs.
    let id = fs::read_link("/proc/self")?.to_string_lossy().parse().map_err(io::Error::other)?;
    raise_loopback().map_err(failed_to("start a loopback"))?;
    root::build(&plan)?;
    let mut guards = Guards::new()?;
    guards.add(plan.guards)?;
    reply(&Ok(id))?;
    for line in lines {
        let added = guards.add(serde_json::from_str(&line?)?);
        reply(&added.map(|()| id).map_err(|error| error.to_string()))?;
    }
    Ok(())
}

fn reply(reply: &Reply) -> io::Result<()> {
    let line = serde_json::to_string(reply)? + "\n";
    File::from(io::stdin().as_fd().try_clone_to_owned()?).write_all(line.as_bytes())
}

#[expect(unsafe_code, reason = "unsharing is unsafe only for descriptors, which stay shared")]
fn make_namespaces() -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let others = UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC;
    // SAFETY: `FILES` is not among the flags.
    unsafe {
        rustix::thread::unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNET | others)?
    };
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// Only a child is in the new namespace of processes. Its parent waits here to the end.
#[expect(unsafe_code, reason = "there is no safe fork")]
fn become_first_process() -> io::Result<()> {
    // SAFETY: this process has one thread. Ignoring a signal installs no handler.
    unsafe {
        match libc::fork() {
            -1 => return Err(io::Error::last_os_error()),
            // Orphans come to this process, and now need no waiting for.
            0 => _ = libc::signal(libc::SIGCHLD, libc::SIG_IGN),
            child => entry::end_with(child),
        }
    }
    Ok(())
}

#[expect(unsafe_code, reason = "no library wraps this request")]
fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: zeroes are a valid request, and the kernel reads no more than one.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    entry::check(result.into())
}
