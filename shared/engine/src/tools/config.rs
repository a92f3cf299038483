//! The `config_*` tools: a chat stages changes to `config.yaml`, and then asks to save them.

use std::path::PathBuf;

use coddy_catalog::Tool;
use coddy_config::{Change, ConfigSource, Difference, Draft, EditError};
use coddy_store::{Card, Diff, Outcome};
use coddy_tools::{Access, lenient, parse_arguments};
use serde::Deserialize;

use super::{Action, Call};
use crate::Session;
use crate::permission::Need;
use crate::session::Staging;

const MAX_STAGED: usize = 100;
const MAX_COMMAND_BYTES: usize = 16 << 10;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    #[serde(deserialize_with = "lenient::text")]
    path: Option<String>,
    commands: Vec<String>,
}

/// The tools that leave the file as it is.
pub(super) fn run(tool: Tool, arguments: &str, session: &Session) -> Result<Outcome, String> {
    let Arguments { path, commands } = parse_arguments(tool.name(), arguments)?;
    let source = session.engine.config_source();
    let explain = |error| explain(error, source);
    if tool == Tool::ConfigGet {
        let config = source.current().map_err(EditError::Unreadable).map_err(explain)?;
        return Ok(Outcome::success(config.shown(path.as_deref()).map_err(explain)?.to_string()));
    }
    let mut staging = session.notes.staging.lock();
    match tool {
        Tool::ConfigSet => {
            check_size(&commands, staging.changes.len())?;
            let mut changes = staging.changes.clone();
            for command in &commands {
                changes.push(Change::proposed(command).map_err(explain)?);
            }
            let staged = describe(&changes, source).map_err(explain)?;
            staging.changes = changes;
            return Ok(Outcome::success(staged));
        }
        Tool::ConfigRevert => {
            staging.changes.retain(|change| path.as_ref().is_some_and(|key| !change.is_under(key)));
        }
        _ => {}
    }
    describe(&staging.changes, source).map(Outcome::success).map_err(explain)
}

fn check_size(commands: &[String], staged: usize) -> Result<(), String> {
    if commands.is_empty() {
        Err("commands is empty; give one such as \"set subagents.max_depth=2\"".into())
    } else if staged + commands.len() > MAX_STAGED {
        Err(format!("at most {MAX_STAGED} commands can be staged; commit or revert first"))
    } else if commands.iter().any(|command| command.len() > MAX_COMMAND_BYTES) {
        Err(format!("a command may have at most {MAX_COMMAND_BYTES} bytes; split it"))
    } else {
        Ok(())
    }
}

fn describe(changes: &[Change], source: &ConfigSource) -> Result<String, EditError> {
    let draft = source.draft(changes)?;
    if draft.is_empty() {
        return Ok("No change is staged.".into());
    }
    let Difference { removed, added } = source.difference(&draft)?;
    let removed = removed.lines().map(|line| format!("\n- {line}"));
    let lines: String = removed.chain(added.lines().map(|line| format!("\n+ {line}"))).collect();
    Ok(format!("Staged, and not saved until config_commit:{lines}"))
}

/// An error may quote a value of the file.
fn explain(error: EditError, source: &ConfigSource) -> String {
    source.secrets().redact(&error.to_string()).into_owned()
}

/// A commit or a rollback. It saves the very text that its prompt was made from.
pub(super) struct Save {
    tool: Tool,
    file: PathBuf,
    draft: Draft,
    difference: Difference,
}

impl Save {
    pub fn prepare(tool: Tool, session: &Session) -> Result<Self, String> {
        let (source, staging) = (session.engine.config_source(), session.notes.staging.lock());
        let draft = if tool == Tool::ConfigRollback {
            staging.last_commit.clone().ok_or("this session has no commit to undo")?.reversed()
        } else {
            source.draft(&staging.changes).map_err(|error| explain(error, source))?
        };
        if draft.is_empty() {
            return Err("no change is staged; stage one with config_set".into());
        }
        let difference = source.difference(&draft).map_err(|error| explain(error, source))?;
        Ok(Self { tool, file: source.file().into(), draft, difference })
    }

    fn diff(&self) -> Diff {
        let Difference { removed, added } = &self.difference;
        Diff { path: self.file.clone(), old: Some(removed.clone()), new: added.clone() }
    }
}

#[async_trait::async_trait]
impl Action for Save {
    fn card(&self) -> Card {
        let subject = self.file.display().to_string();
        Card { tool: self.tool.name().into(), subject, location: None }
    }

    fn need(&self) -> Need<'_> {
        Need::Write(&self.file, Access::Guarded("coddy's own configuration"))
    }

    async fn preview(&self, _: &Call<'_>) -> Result<Option<Diff>, String> {
        Ok(Some(self.diff()))
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let (session, diff) = (&call.turn.session, Some(self.diff()));
        let (source, draft) = (session.engine.config_source().clone(), self.draft.clone());
        let save = move || source.commit(&draft).map_err(|error| explain(error, &source));
        tokio::task::spawn_blocking(save).await.map_err(|error| error.to_string())??;
        let mut staging = session.notes.staging.lock();
        match self.tool {
            Tool::ConfigRollback => staging.last_commit = None,
            _ => *staging = Staging { changes: Vec::new(), last_commit: Some(self.draft) },
        }
        Ok(Outcome { diff, ..Outcome::success("Saved. It applies from the next turn or spawn.") })
    }
}
