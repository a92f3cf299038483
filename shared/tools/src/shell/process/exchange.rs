//! A short-lived program that reads a question and prints an answer.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use coddy_config::Config;
use coddy_config::text::duration;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::{Exit, KILL_WAIT, Piped, shell};
use crate::sandbox::Confinement;

/// For each of stdout and stderr.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

pub struct Exchange {
    pub command: String,
    /// With these, `command` is a program and no shell is used.
    pub args: Option<Vec<String>>,
    /// A host path, also in a sandbox.
    pub cwd: PathBuf,
    pub within: Option<Confinement>,
    pub variables: Vec<(&'static str, OsString)>,
    pub input: String,
    pub time_limit: Duration,
}

pub struct Response {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

impl Exchange {
    /// Past a limit, or when the future is dropped, the program's whole group is killed.
    pub async fn run(self, config: &Config) -> io::Result<Response> {
        let mut command = match &self.args {
            Some(args) => {
                let mut program = Command::new(&self.command);
                program.args(args);
                shell::unattended(program, config)
            }
            None => shell::command(&self.command, config),
        };
        Confinement::place(self.within.as_ref(), &mut command, &self.cwd)?;
        command.envs(self.variables);
        let Piped { mut group, mut stdin, stdout: output, stderr: errors } = Piped::spawn(command)?;
        let feeding = async move {
            // It need not read what it is given.
            _ = stdin.write_all(self.input.as_bytes()).await;
            drop(stdin);
            std::future::pending().await
        };
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let reading =
            async { tokio::try_join!(read(output, &mut stdout), read(errors, &mut stderr)) };
        let lingering = async {
            group.wait().await?;
            group.kill();
            // A process that left the group may hold a pipe open for ever.
            tokio::time::sleep(KILL_WAIT).await;
            io::Result::Ok(())
        };
        let deadline = tokio::time::Instant::now() + self.time_limit;
        let late = || io::Error::other(format!("it ran for over {}", duration(self.time_limit)));
        tokio::pin!(feeding);
        tokio::select! {
            read = reading => drop(read?),
            ended = lingering => ended?,
            () = tokio::time::sleep_until(deadline) => return Err(late()),
            () = &mut feeding => {}
        }
        let exit = tokio::select! {
            biased;
            exit = group.wait() => exit?,
            () = tokio::time::sleep_until(deadline) => return Err(late()),
            () = feeding => return Err(late()),
        };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        Ok(Response { exit, stdout: text(&stdout), stderr: text(&stderr) })
    }
}

async fn read(pipe: impl AsyncRead + Unpin, bytes: &mut Vec<u8>) -> io::Result<()> {
    match pipe.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(bytes).await? {
        ..=MAX_OUTPUT_BYTES => Ok(()),
        _ => Err(io::Error::other("it printed more than 1 MiB")),
    }
}
