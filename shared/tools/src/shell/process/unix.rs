//! Process groups, pipes and limits on Unix.

use std::io;
pub(super) use std::os::fd::OwnedFd as Descriptor;
use std::os::unix::process::ExitStatusExt;

use rustix::process::{self, Pid, Resource, Rlimit, Signal};
use tokio::process::{Child, ChildStdout, Command};

use super::{Exit, watchdog};

/// The most that macOS accepts. Commands inherit the limit, and some loop over every descriptor.
const MAX_DESCRIPTORS: u64 = 10_240;

/// A shell that leads a session of its own, with all that it starts.
pub(crate) struct Group {
    /// In a sandbox, the parent of the leader. It ends as the leader does.
    leader: Child,
    /// `None` once the group is killed, after which its id may go to another.
    id: Option<Pid>,
}

impl Group {
    pub fn spawn(command: Command) -> io::Result<Self> {
        let (leader, id) = watchdog::spawn_watched(command)?;
        Ok(Self { leader, id: Some(id) })
    }

    pub fn spawn_brief(command: Command) -> io::Result<Self> {
        let (leader, id) = watchdog::spawn_brief(command)?;
        Ok(Self { leader, id: Some(id) })
    }

    pub fn leader_id(&self) -> Option<u32> {
        self.leader.id().map(|own| self.id.map_or(own, |id| id.as_raw_pid().cast_unsigned()))
    }

    /// Waits for the leader alone. Cancel-safe.
    pub async fn wait(&mut self) -> io::Result<Exit> {
        let status = self.leader.wait().await?;
        Ok(Exit { code: status.code(), signal: status.signal() })
    }

    /// Once the leader has been waited for, whether it left others behind.
    pub fn has_members(&self) -> bool {
        self.id.is_some_and(|id| process::test_kill_process_group(id).is_ok())
    }

    /// If coddy dies, it is asked to end before it is killed.
    pub fn spare(&self) {
        self.id.into_iter().for_each(watchdog::spare);
    }

    pub fn terminate(&mut self) {
        if let Some(id) = self.id {
            _ = process::kill_process_group(id, Signal::TERM);
        }
    }

    pub fn kill(&mut self) {
        if let Some(id) = self.id.take() {
            _ = process::kill_process_group(id, Signal::KILL);
            watchdog::forget(id);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(super) fn bytes_waiting(pipe: &ChildStdout) -> usize {
    rustix::io::ioctl_fionread(pipe).map_or(0, |bytes| bytes as usize)
}

/// Raises the soft limit on open files towards the hard one: a fan-out soon passes the usual 256
/// or 1024.
pub fn raise_descriptor_limit() {
    let limit = process::getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(MAX_DESCRIPTORS);
    if limit.current.is_some_and(|current| current < wanted) {
        _ = process::setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}
