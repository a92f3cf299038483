//! Starting a program in a process group of its own, with a pipe for each of its three streams.

use std::io;

use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use super::system::{Descriptor, Group};

pub(crate) struct Piped {
    /// Dropping it kills the program and all that it started.
    pub group: Group,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Piped {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let ((input, stdin), (stdout, output)) = (io::pipe()?, io::pipe()?);
        let (stderr, errors) = io::pipe()?;
        command.stdin(input).stdout(output).stderr(errors);
        Ok(Self {
            group: Group::spawn(command)?,
            stdin: ChildStdin::from_std(Descriptor::from(stdin).into())?,
            stdout: ChildStdout::from_std(Descriptor::from(stdout).into())?,
            stderr: ChildStderr::from_std(Descriptor::from(stderr).into())?,
        })
    }
}
