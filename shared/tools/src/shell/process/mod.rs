//! A running command: its output, its end, and the end of all that it started.

mod exchange;
mod piped;
mod server;
mod shell;
mod stages;
#[cfg(unix)]
#[path = "unix.rs"]
mod system;
#[cfg(windows)]
#[path = "windows.rs"]
mod system;
#[cfg(unix)]
mod watchdog;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{fmt, io};

use coddy_config::Config;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStdout;
use tokio::time::timeout;

use crate::sandbox::Confinement;
pub use exchange::{Exchange, Response};
pub(crate) use piped::Piped;
pub use server::ServerProcess;
pub(crate) use shell::program;
pub use stages::FailedStage;
use stages::Stages;
use system::Group;
pub use system::raise_descriptor_limit;

/// What a pipe holds on Linux, so that one read empties it.
const BUFFER_BYTES: usize = 64 * 1024;

/// A killed shell ends at once, unless it is stuck in the kernel.
const KILL_WAIT: Duration = Duration::from_secs(1);

/// A command in a process group of its own. Dropping it kills the whole group at once.
pub struct Process {
    group: Group,
    output: ChildStdout,
    buffer: Box<[u8]>,
    /// How much more output to read. It is unlimited until the pipe closes or the shell ends.
    unread: usize,
    exit: Option<Exit>,
    stages: Option<Stages>,
    has_leftovers: bool,
}

#[derive(Debug, PartialEq)]
pub enum Progress<'a> {
    /// Bytes of stdout and stderr, in the order written. They may end inside a character.
    Output(&'a [u8]),
    Exited(Exit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
}

impl Process {
    /// Needs a tokio runtime.
    pub fn start(
        command: &str,
        cwd: &Path,
        within: Option<&Confinement>,
        config: &Config,
    ) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let output = ChildStdout::from_std(system::Descriptor::from(reader).into())?;
        let temporary = match within {
            Some(within) => within.sandbox.temporary().to_owned(),
            None => config.env.get("TMPDIR").map_or_else(std::env::temp_dir, PathBuf::from),
        };
        let seen_at = within.map_or_else(|| temporary.clone(), |it| it.sandbox.seen(&temporary));
        let watching = Stages::watch(command, &temporary, &seen_at, shell::is_bash(config));
        let (stages, watched) = watching.unzip();
        let mut shell = shell::command(watched.as_deref().unwrap_or(command), config);
        shell.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        Confinement::place(within, &mut shell, cwd)?;
        let group = Group::spawn(shell).map_err(|error| {
            let cwd = within.map_or_else(|| cwd.to_owned(), |it| it.sandbox.seen(cwd));
            let message = format!("cannot start a shell in {}: {error}", cwd.display());
            io::Error::new(error.kind(), message)
        })?;
        let buffer = vec![0; BUFFER_BYTES].into();
        // What `setsid` starts is no longer in the group, where it could be seen.
        let mut starts = command.split([';', '&', '|', '(', '\n']).map(str::trim_start);
        let has_leftovers =
            starts.any(|start| start.trim_start_matches("nohup ").starts_with("setsid "));
        Ok(Self { group, output, buffer, unread: usize::MAX, exit: None, stages, has_leftovers })
    }

    /// The commands of the line that failed, but for its last. Given once, after the end.
    pub fn failed_stages(&mut self) -> Vec<FailedStage> {
        self.stages.take().map(Stages::failed).unwrap_or_default()
    }

    /// Whether the shell ended before something that it had started.
    pub fn has_leftovers(&self) -> bool {
        self.has_leftovers
    }

    /// The id of the shell and of its group, until the shell is known to have ended.
    pub fn pid(&self) -> Option<u32> {
        self.group.leader_id()
    }

    /// More output, or the exit once the shell has ended and its output is drained. Cancel-safe.
    pub async fn next(&mut self) -> io::Result<Progress<'_>> {
        loop {
            if let (Some(exit), 0) = (self.exit, self.unread) {
                return Ok(Progress::Exited(exit));
            }
            let room = self.unread.min(self.buffer.len());
            tokio::select! {
                // The end comes first, or a leftover that floods the pipe would hide it.
                biased;
                exit = self.group.wait(), if self.exit.is_none() => self.finish(exit?),
                read = self.output.read(&mut self.buffer[..room]), if room > 0 => match read? {
                    0 => self.unread = 0,
                    length => {
                        if self.exit.is_some() {
                            self.unread -= length;
                        }
                        return Ok(Progress::Output(&self.buffer[..length]));
                    }
                },
            }
        }
    }

    /// Sends SIGTERM to the group, then SIGKILL as soon as the shell has ended or `grace` has
    /// passed. [`Self::next`] still gives the last output and the exit.
    pub async fn stop(&mut self, grace: Duration) {
        self.group.terminate();
        _ = timeout(grace, self.group.wait()).await;
        self.group.kill();
        _ = timeout(KILL_WAIT, self.group.wait()).await;
    }

    /// Only what is in the pipe now is still read: a process that left the group may hold the
    /// pipe open for ever.
    fn finish(&mut self, exit: Exit) {
        self.has_leftovers |= self.group.has_members();
        self.group.kill();
        self.unread = self.unread.min(system::bytes_waiting(&self.output));
        self.exit = Some(exit);
    }
}

impl Exit {
    pub fn success(&self) -> bool {
        self.code == Some(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.code, self.signal) {
            (Some(code), _) => write!(f, "exit code {code}"),
            (None, Some(signal)) => write!(f, "killed by signal {signal}"),
            (None, None) => f.write_str("ended without an exit code"),
        }
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
