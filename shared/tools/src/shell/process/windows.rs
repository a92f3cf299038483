//! On Windows a job object is both the process group and the watchdog: it ends with its handle.

use std::io;
pub(super) use std::os::windows::io::OwnedHandle as Descriptor;

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use tokio::process::{ChildStdout, Command};

use super::Exit;

pub(crate) struct Group(Box<dyn ChildWrapper>);

impl Group {
    pub fn spawn(command: Command) -> io::Result<Self> {
        CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn().map(Self)
    }

    pub fn spawn_brief(command: Command) -> io::Result<Self> {
        Self::spawn(command)
    }

    pub fn leader_id(&self) -> Option<u32> {
        self.0.id()
    }

    /// Waits for the leader alone. Cancel-safe.
    pub async fn wait(&mut self) -> io::Result<Exit> {
        Ok(Exit { code: self.0.inner_mut().wait().await?.code(), signal: None })
    }

    /// A job does not tell.
    pub fn has_members(&self) -> bool {
        false
    }

    /// A job ends with coddy, at once.
    pub fn spare(&self) {}

    /// There is no gentler way to end a job.
    pub fn terminate(&mut self) {
        self.kill();
    }

    pub fn kill(&mut self) {
        _ = self.0.start_kill();
    }
}

/// Nothing outlives the job, so the pipe can be read to its end.
pub(super) fn bytes_waiting(_: &ChildStdout) -> usize {
    usize::MAX
}

/// Windows has no such limit.
pub fn raise_descriptor_limit() {}
