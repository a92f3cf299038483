//! Holds a child's shell to the commands that its definition, and each ancestor's, lists.

use std::path::Path;

use coddy_catalog::{Capabilities, CommandScope, Tool};
use coddy_config::Home;
use coddy_tools::shell::CommandLine;

/// Why `line` is refused, in every mode. `None` leaves it to the gate.
pub(crate) fn refusal(of: &Capabilities, line: &str, cwd: &Path, home: &Home) -> Option<String> {
    let scopes = Some(of.command_scopes()).filter(|scopes| !scopes.is_empty())?;
    let line = CommandLine::parse(line);
    let admits = |scope: &CommandScope| {
        line.stays_within(|command| scope.spelled_words(command), cwd, home.user.as_deref())
    };
    (!scopes.iter().all(admits)).then(|| format!("this subagent's {}", limit(scopes)))
}

/// What a child is told before its first command.
pub(crate) fn announcement(of: &Capabilities) -> Option<String> {
    let is_limited = !of.command_scopes().is_empty() && of.allows(Tool::RunCommand.name());
    is_limited.then(|| format!("\n\nYour {}.", limit(of.command_scopes())))
}

fn limit(scopes: &[CommandScope]) -> String {
    let lists = Vec::from_iter(scopes.iter().map(ToString::to_string)).join(", and also one of ");
    format!(
        "shell is limited: each command of a line, in a pipe too, must match one of {lists}. \
         Variables, substitutions, redirection to files, and flags that write, force or run \
         another program are refused"
    )
}
