//! A tiny process that kills every running command when coddy dies, even by `kill -9`.
//!
//! Each line sent to it lists all the live process groups. When its pipe closes, which the kernel
//! does for a dead process, it kills the groups of the last whole line. One that is marked with
//! `+` first gets a second to end by itself, and two more after SIGTERM.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{Pid, setsid};
use tokio::process::{Child, Command};

use crate::sandbox;

/// It needs no PATH, and far less memory than a second coddy would.
const SCRIPT: &str = "trap '' HUP INT TERM
while read -r line; do groups=$line; done
for group in $groups; do case $group in
  +*) spared=\"$spared -${group#+}\" ;;
  *) kill -s KILL -- -$group ;;
esac; done
[ -n \"$spared\" ] || exit
command -p sleep 1
kill -s TERM -- $spared
command -p sleep 2
kill -s KILL -- $spared";

/// Held across each spawn, so that lines never interleave.
static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { groups: Vec::new(), spared: Vec::new(), watchdog: None });

struct Registry {
    groups: Vec<Pid>,
    /// The groups that get time to end.
    spared: Vec<Pid>,
    watchdog: Option<Watchdog>,
}

struct Watchdog {
    process: std::process::Child,
    pipe: Arc<ChildStdin>,
    /// A sandboxed command is the child of the process that is spawned, which sends its id here.
    leaders: (PipeReader, Arc<PipeWriter>),
}

/// Starts `command` as the leader of a new session and process group, whose id is returned.
///
/// The child announces itself before it executes anything, and holds the pipe open until then, so
/// there is no moment at which coddy can die and leave it unwatched.
pub(super) fn spawn_watched(mut command: Command) -> io::Result<(Child, Pid)> {
    let mut registry = REGISTRY.lock();
    let (others, watchdog) = (registry.list(), registry.watchdog()?);
    let (pipe, leaders) = (watchdog.pipe.clone(), watchdog.leaders.1.clone());
    let announce = move || {
        let group = setsid()?;
        // What runs in a sandbox ends with its holder.
        if sandbox::finish_entering(&leaders)? {
            return Ok(());
        }
        writeln!(&*pipe, "{others} {}", group.as_raw_pid())
    };
    // SAFETY: between fork and exec the closure calls only async-signal-safe functions.
    // It takes no lock, and formats straight into the pipe without allocating.
    #[expect(unsafe_code, reason = "there is no safe way to act between fork and exec")]
    unsafe {
        command.pre_exec(announce);
    }
    let (child, sandboxed) = (command.spawn(), watchdog.take_leader());
    // A child whose exec failed has already announced itself.
    let child = child.inspect_err(|_| registry.publish())?;
    let group = group_of(sandboxed.or(child.id().map(u32::cast_signed)))?;
    registry.groups.push(group);
    Ok((child, group))
}

/// For a program that ends by itself in a moment, and so can be watched a moment late. That spares
/// it the `fork`, which takes the longer the larger this process is. It keeps our terminal.
pub(super) fn spawn_brief(mut command: Command) -> io::Result<(Child, Pid)> {
    let child = command.process_group(0).spawn()?;
    let group = group_of(child.id().map(u32::cast_signed))?;
    let mut registry = REGISTRY.lock();
    registry.groups.push(group);
    registry.publish();
    Ok((child, group))
}

fn group_of(leader: Option<i32>) -> io::Result<Pid> {
    leader.and_then(Pid::from_raw).ok_or_else(|| io::Error::other("it has no process id"))
}

pub(super) fn spare(group: Pid) {
    let mut registry = REGISTRY.lock();
    registry.groups.retain(|&each| each != group);
    registry.spared.push(group);
    registry.publish();
}

/// Takes a killed group off the list, since its id may soon be another's.
pub(super) fn forget(group: Pid) {
    let mut registry = REGISTRY.lock();
    registry.groups.retain(|&each| each != group);
    registry.spared.retain(|&each| each != group);
    registry.publish();
}

impl Registry {
    fn list(&self) -> String {
        let plain = self.groups.iter().map(|group| format!(" {}", group.as_raw_pid()));
        plain.chain(self.spared.iter().map(|group| format!(" +{}", group.as_raw_pid()))).collect()
    }

    fn publish(&mut self) {
        let line = self.list() + "\n";
        if let Err(error) = self.watchdog().and_then(|it| (&*it.pipe).write_all(line.as_bytes())) {
            tracing::warn!("cannot reach the watchdog of commands: {error}");
        }
    }

    /// Starts the watchdog if there is none yet, or if someone has killed it.
    fn watchdog(&mut self) -> io::Result<&Watchdog> {
        self.watchdog.take_if(|it| !matches!(it.process.try_wait(), Ok(None)));
        let watchdog = self.watchdog.take().map_or_else(Watchdog::start, Ok)?;
        Ok(self.watchdog.insert(watchdog))
    }
}

impl Watchdog {
    fn start() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let mut process = std::process::Command::new("/bin/sh")
            .args(["-c", SCRIPT, "coddy-watchdog"])
            .env_clear()
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let pipe = process.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { process, pipe: Arc::new(pipe), leaders: (reader, Arc::new(writer)) })
    }

    /// It has been sent by the time that a spawn returns, or never will be.
    fn take_leader(&self) -> Option<i32> {
        let mut id = [0; 4];
        (&self.leaders.0).read_exact(&mut id).ok().map(|()| i32::from_ne_bytes(id))
    }
}
