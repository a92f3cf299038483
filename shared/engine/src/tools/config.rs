//! The `config_*` tools: a chat stages changes to `config.yaml`, and then asks to save them.

use std::path::PathBuf;

use coddy_catalog::Tool;
use coddy_config::{Change, ConfigSource, Difference, Draft, EditError};
use coddy_store::{Card, Diff, Outcome};
use coddy_tools::{Access, lenient};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Named, Prepared, Unasked};
use crate::Session;
use crate::permission::Need;
use crate::session::Staging;
use crate::turn::{Action, Call};

const MAX_STAGED: usize = 100;
const MAX_COMMAND_BYTES: usize = 16 << 10;

/// Read the settings in force, without secrets.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ConfigGet {
    /// A dotted key. Omit for all
    #[serde(default, deserialize_with = "lenient::text")]
    path: Option<String>,
}

impl Unasked for ConfigGet {
    const SUBJECT: &str = "path";

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        let source = call.turn.session.engine.config_source();
        let explain = |error| explain(error, source);
        let config = source.current().map_err(EditError::File).map_err(explain)?;
        Ok(Outcome::success(config.shown(self.path.as_deref()).map_err(explain)?.to_string()))
    }
}

/// Show the staged changes.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ConfigChanges {}

impl Unasked for ConfigChanges {
    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        restage(&call.turn.session, |_| ())
    }
}

/// Stage changes to the settings.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ConfigSet {
    /// Each is set KEY=VALUE or delete KEY
    commands: Vec<String>,
}

impl Unasked for ConfigSet {
    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        let session = &call.turn.session;
        check_size(&self.commands, session.notes.staging.lock().changes.len())?;
        let proposed: Result<Vec<_>, _> =
            self.commands.iter().map(|it| Change::proposed(it)).collect();
        let proposed = proposed.map_err(|error| explain(error, session.engine.config_source()))?;
        restage(session, |changes| changes.extend(proposed))
    }
}

/// Drop staged changes.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ConfigRevert {
    /// A dotted key. Omit for all
    #[serde(default, deserialize_with = "lenient::text")]
    path: Option<String>,
}

impl Unasked for ConfigRevert {
    const SUBJECT: &str = "path";

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        let session = &call.turn.session;
        let stays = |change: &Change| self.path.as_ref().is_some_and(|key| !change.is_under(key));
        session.notes.staging.lock().changes.retain(stays);
        restage(session, |_| ())
    }
}

/// Save the staged changes.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ConfigCommit {}

impl BuiltIn for ConfigCommit {
    fn prepare(self, call: &Call<'_>) -> Prepared {
        let session = &call.turn.session;
        let (source, changes) =
            (session.engine.config_source(), session.notes.staging.lock().changes.clone());
        let draft = source.draft(&changes).map_err(|error| explain(error, source))?;
        Save::prepare(Self::TOOL, draft, source)
    }
}

/// Undo this session's last config_commit.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ConfigRollback {}

impl BuiltIn for ConfigRollback {
    fn prepare(self, call: &Call<'_>) -> Prepared {
        let session = &call.turn.session;
        let commit = session.notes.staging.lock().last_commit.clone();
        let draft = commit.ok_or("this session has no commit to undo")?.reversed();
        Save::prepare(Self::TOOL, draft, session.engine.config_source())
    }
}

/// Says what is staged after `edit`, which is dropped if that would be no valid configuration.
fn restage(session: &Session, edit: impl FnOnce(&mut Vec<Change>)) -> Result<Outcome, String> {
    let source = session.engine.config_source();
    let mut changes = session.notes.staging.lock().changes.clone();
    edit(&mut changes);
    let staged = describe(&changes, source).map_err(|error| explain(error, source))?;
    session.notes.staging.lock().changes = changes;
    Ok(Outcome::success(staged))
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

/// A commit or a rollback. It saves the very text that the user was shown.
struct Save {
    tool: Tool,
    file: PathBuf,
    draft: Draft,
    difference: Difference,
}

impl Save {
    fn prepare(tool: Tool, draft: Draft, source: &ConfigSource) -> Prepared {
        if draft.is_empty() {
            return Err("no change is staged; stage one with config_set".into());
        }
        let difference = source.difference(&draft).map_err(|error| explain(error, source))?;
        Ok(Box::new(Self { tool, file: source.file().into(), draft, difference }))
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
        if self.tool == Tool::ConfigRollback {
            staging.last_commit = None;
        } else {
            *staging = Staging { changes: Vec::new(), last_commit: Some(self.draft) };
        }
        Ok(Outcome { diff, ..Outcome::success("Saved. It applies from the next turn or spawn.") })
    }
}
