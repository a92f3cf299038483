//! Which shell runs a command, and in what environment.

use std::path::PathBuf;

use coddy_config::{AGENT_COMMAND_VARIABLE, Config};
use tokio::process::Command;

/// Nobody is there to turn a page, close an editor or type a password.
const UNATTENDED: &[(&str, &str)] = &[
    (AGENT_COMMAND_VARIABLE, "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    // Git goes on with the message that it proposed, and gives up if that is empty.
    ("GIT_EDITOR", "echo There is no editor, so nothing was changed in"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    // On a pipe Python holds its output back, so a server would never be seen to start.
    ("PYTHONUNBUFFERED", "1"),
];

pub(super) fn command(line: &str, config: &Config) -> Command {
    unattended(shell(line, config), config)
}

pub(super) fn is_bash(config: &Config) -> bool {
    on_path("bash", config).is_some()
}

pub(super) fn unattended(mut command: Command, config: &Config) -> Command {
    let passed =
        config.env.inherited().filter(|(name, value)| !config.secrets.withholds(name, value));
    command.env_clear().envs(passed).envs(UNATTENDED.iter().copied());
    command.env_remove("GIT_SEQUENCE_EDITOR");
    command
}

/// One of the system's programs. `None` if it is not installed.
pub(crate) fn program(name: &str, config: &Config) -> Option<Command> {
    on_path(name, config).map(|file| unattended(Command::new(file), config))
}

/// A relative folder on PATH is passed over, since a project could bring its own program there.
pub(super) fn on_path(name: &str, config: &Config) -> Option<PathBuf> {
    let path = config.env.inherited().find(|(name, _)| *name == "PATH").unwrap_or_default().1;
    let mut files = std::env::split_paths(path)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(format!("{name}{}", std::env::consts::EXE_SUFFIX)));
    files.find(|file| {
        #[cfg(unix)]
        if rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_err() {
            return false;
        }
        file.is_file()
    })
}

#[cfg(unix)]
fn shell(line: &str, config: &Config) -> Command {
    let bash = on_path("bash", config);
    let mut command = Command::new(bash.as_deref().unwrap_or("/bin/sh".as_ref()));
    if bash.is_some() {
        // `-p` ignores BASH_ENV, CDPATH and exported functions and options, any of which could
        // make a line mean something else than it was judged to.
        command.args(["--noprofile", "--norc", "-p"]);
    }
    command.args(["-c", "--", line]);
    command
}

#[cfg(windows)]
fn shell(line: &str, _: &Config) -> Command {
    let mut command = Command::new("cmd");
    command.args(["/d", "/s", "/c"]).raw_arg(format!("\"{line}\""));
    command
}
