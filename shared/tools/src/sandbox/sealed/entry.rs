//! How a command gets into a sandbox. All of it runs between fork and exec, so nothing here
//! allocates or takes a lock.

use std::ffi::CString;
use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fs::{FileType, Mode, OFlags};
use rustix::process::DumpableBehavior;
use rustix::thread::{CapabilitySet, CapabilitySets, ThreadNameSpaceType as Space};
use tokio::process::Command;

use super::filter;
use crate::sandbox::Network;

/// Only ever set in a forked child.
static HAS_ENTERED: AtomicBool = AtomicBool::new(false);

#[expect(unsafe_code, reason = "there is no safe way to act between fork and exec")]
pub fn arrange(command: &mut Command, holder: Arc<OwnedFd>, cwd: CString, network: Network) {
    let mut spaces =
        Space::USER | Space::MOUNT | Space::PROCESS_ID | Space::INTER_PROCESS_COMMUNICATION;
    spaces.set(Space::NETWORK, network == Network::Loopback);
    let enter = move || {
        rustix::thread::move_into_thread_name_spaces(holder.as_fd(), spaces)?;
        reopen_devices()?;
        close_from(3, libc::CLOSE_RANGE_CLOEXEC)?;
        give_up_powers()?;
        rustix::process::chdir(&*cwd)?;
        HAS_ENTERED.store(true, Ordering::Relaxed);
        Ok(())
    };
    // SAFETY: the closure makes only system calls.
    unsafe { command.pre_exec(enter) };
}

/// The last step before exec. In a process that has entered a sandbox, this gives true, in a child
/// that leads a new session: only a child is among the sandbox's processes. Its id is written to
/// `leaders`, and its parent stays outside to end as it does.
#[expect(unsafe_code, reason = "there is no safe fork")]
pub fn finish_entering(mut leaders: &PipeWriter) -> io::Result<bool> {
    if !HAS_ENTERED.load(Ordering::Relaxed) {
        return Ok(false);
    }
    // SAFETY: a forked process has one thread.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(rustix::process::setsid().map(|_| true)?),
        child => {
            _ = leaders.write_all(&child.to_ne_bytes());
            end_with(child)
        }
    }
}

/// Waits for `child`, and ends with its exit code or by its signal.
#[expect(unsafe_code, reason = "a forked process may not end in the usual way")]
pub fn end_with(child: libc::pid_t) -> ! {
    // Others wait for these to close: the child's reader, and whoever started this process.
    _ = close_from(0, 0);
    let mut status = 0;
    // SAFETY: these are plain system calls, and `status` outlives the first.
    unsafe {
        while libc::waitpid(child, &mut status, 0) == -1 {
            if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                libc::_exit(1);
            }
        }
        if libc::WIFSIGNALED(status) {
            libc::signal(libc::WTERMSIG(status), libc::SIG_DFL);
            libc::kill(libc::getpid(), libc::WTERMSIG(status));
            libc::_exit(128 + libc::WTERMSIG(status));
        }
        libc::_exit(libc::WEXITSTATUS(status))
    }
}

/// Also the descriptors that coddy itself inherited.
#[expect(unsafe_code, reason = "no library wraps close_range")]
pub fn close_from(first: libc::c_uint, flags: libc::c_uint) -> io::Result<()> {
    // SAFETY: the callers use none of these descriptors again.
    check(unsafe { libc::syscall(libc::SYS_close_range, first, libc::c_uint::MAX, flags) })
}

/// Through the host's own `/dev/null`, root could change that device's mode for everyone.
#[expect(unsafe_code, reason = "the standard streams have no owner")]
fn reopen_devices() -> io::Result<()> {
    for stream in 0..3 {
        // SAFETY: the three streams are open until exec.
        let status = rustix::fs::fstat(unsafe { std::os::fd::BorrowedFd::borrow_raw(stream) })?;
        if FileType::from_raw_mode(status.st_mode).is_char_device() {
            let null =
                rustix::fs::open(c"/dev/null", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty())?;
            // SAFETY: it replaces a stream, which nothing else refers to.
            check(unsafe { libc::dup2(null.as_raw_fd(), stream) }.into())?;
        }
    }
    Ok(())
}

#[expect(unsafe_code, reason = "no library wraps keyctl")]
fn give_up_powers() -> io::Result<()> {
    // With an empty bounding set, not even root gets a capability back at exec.
    for number in 0..u64::BITS {
        let capability = CapabilitySet::from_bits_retain(1 << number);
        match rustix::thread::remove_capability_from_bounding_set(capability) {
            Err(rustix::io::Errno::INVAL) if number > 0 => break,
            removed => removed?,
        }
    }
    // This empties the ambient set too.
    let none = CapabilitySet::empty();
    let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
    rustix::thread::set_capabilities(None, sets)?;
    rustix::thread::set_no_new_privs(true)?;
    // SAFETY: a null name asks for a new keyring. If none can be had, the filter still holds.
    unsafe { libc::syscall(libc::SYS_keyctl, libc::KEYCTL_JOIN_SESSION_KEYRING, 0usize) };
    // Until exec this process holds a copy of coddy's memory, with its keys.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    filter::install()
}

pub fn check(result: libc::c_long) -> io::Result<()> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
