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
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::spawn_by(Group::spawn, command)
    }

    /// Quicker, for a program outside any sandbox that starts no other and asks nobody anything.
    pub fn spawn_brief(command: Command) -> io::Result<Self> {
        Self::spawn_by(Group::spawn_brief, command)
    }

    fn spawn_by(spawn: fn(Command) -> io::Result<Group>, mut command: Command) -> io::Result<Self> {
        let ((input, stdin), (stdout, output)) = (io::pipe()?, io::pipe()?);
        let (stderr, errors) = io::pipe()?;
        command.stdin(input).stdout(output).stderr(errors);
        Ok(Self {
            group: spawn(command)?,
            stdin: ChildStdin::from_std(Descriptor::from(stdin).into())?,
            stdout: ChildStdout::from_std(Descriptor::from(stdout).into())?,
            stderr: ChildStderr::from_std(Descriptor::from(stderr).into())?,
        })
    }
}
