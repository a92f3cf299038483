//! A program that coddy talks to over its stdin and stdout.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use coddy_config::{AGENT_COMMAND_VARIABLE, Config};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::system::Group;
use super::{KILL_WAIT, Piped};
use crate::sandbox::Confinement;

const STDERR_TAIL_BYTES: usize = 4096;

/// It has a process group of its own. Dropping it kills the whole group at once.
pub struct ServerProcess {
    group: Group,
    stderr: AbortOnDropHandle<Vec<u8>>,
}

impl ServerProcess {
    /// Runs no shell. Beside `variables`, the program inherits what a command does: no keys.
    pub fn start(
        program: &str,
        args: &[String],
        variables: &BTreeMap<String, String>,
        cwd: &Path,
        within: Option<&Confinement>,
        config: &Config,
    ) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let passed =
            config.env.inherited().filter(|(name, value)| !config.secrets.withholds(name, value));
        let mut command = Command::new(program);
        command.env_clear().envs(passed).args(args);
        Confinement::place(within, &mut command, cwd)?;
        command.envs(variables).env(AGENT_COMMAND_VARIABLE, "1");
        let Piped { group, stdin, stdout, stderr } = Piped::spawn(command)?;
        let stderr = AbortOnDropHandle::new(tokio::spawn(tail(stderr)));
        Ok((Self { group, stderr }, stdout, stdin))
    }

    /// The file that `program` names. A relative path is none, since a project could bring it.
    pub fn locate(program: &str, config: &Config) -> Option<PathBuf> {
        if Path::new(program).components().count() == 1 {
            return super::shell::on_path(program, config);
        }
        Some(config.home.locate(program, Path::new("")))
            .filter(|it| it.is_absolute() && it.is_file())
    }

    /// Whether it exits within `limit`.
    pub async fn exits_within(&mut self, limit: Duration) -> bool {
        timeout(limit, self.group.wait()).await.is_ok()
    }

    /// Asks its group to end. A scheduler's client then takes its job back, as a killed one cannot.
    pub fn terminate(&mut self) {
        self.group.terminate();
    }

    /// Has it [terminated](Self::terminate) before it is killed, even if coddy dies.
    pub fn spare(&self) {
        self.group.spare();
    }

    /// Gives it `grace` to exit, kills its group, and returns the end of its stderr.
    pub async fn end(mut self, grace: Duration) -> String {
        _ = timeout(grace, self.group.wait()).await;
        self.group.kill();
        _ = timeout(KILL_WAIT, self.group.wait()).await;
        let tail = timeout(KILL_WAIT, self.stderr).await.ok().and_then(Result::ok);
        String::from_utf8_lossy(&tail.unwrap_or_default()).into_owned()
    }
}

async fn tail(mut stderr: ChildStderr) -> Vec<u8> {
    let mut tail = Vec::with_capacity(2 * STDERR_TAIL_BYTES);
    while stderr.read_buf(&mut tail).await.is_ok_and(|length| length > 0) {
        tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
    }
    tail
}
