//! The tools as the turn loop runs them. To add one: a row in the catalog's table, its
//! description in `specs`, and an arm of `prepare`. An argument that is neither in `specs` nor in
//! `arguments::names` refuses the call.

pub(crate) mod arguments;
mod command;
pub(crate) mod config;
mod docs;
mod file;
mod live_output;
mod question;
mod specs;
mod steering;
pub(crate) mod todo;
mod ungated;
mod web;
mod worktree;

use coddy_catalog::Tool;
use coddy_store::{Card, Diff, Outcome};
use coddy_tools::{Context, FileAction};

use self::command::Command;
pub use self::question::{Interviewer, Question, QuestionOption};
pub(crate) use self::specs::spec;
use self::ungated::Ungated;
use crate::permission::Need;
use crate::subagents::{Batch, Spawn};
use crate::turn::Turn;

/// The surroundings of one call.
pub(crate) struct Call<'a> {
    pub id: &'a str,
    /// As they are after the hooks.
    pub arguments: &'a str,
    pub hook_permission: Option<&'a crate::hooks::Permission>,
    pub turn: &'a Turn,
    pub batch: &'a Batch,
    pub context: Context,
}

/// A call whose arguments have been read, and which has not touched anything yet. An error is
/// what the model is told in place of a result.
#[async_trait::async_trait]
pub(crate) trait Action: Send + Sync {
    fn card(&self) -> Card;

    fn need(&self) -> Need<'_>;

    /// The change to show in a prompt. After an error nobody is asked.
    async fn preview(&self, _: &Call<'_>) -> Result<Option<Diff>, String> {
        Ok(None)
    }

    /// Returns soon after the turn is cancelled.
    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String>;
}

pub(crate) fn prepare(
    tool: Tool,
    arguments: &str,
    call: &Call<'_>,
) -> Result<Box<dyn Action>, String> {
    use Tool::*;
    Ok(match tool {
        Read | Glob | Grep | PrintTree | Write | Edit => {
            Box::new(FileAction::prepare(tool, arguments, &call.context)?)
        }
        WebFetch => Box::new(web::Fetch::prepare(arguments, call.turn)?),
        WebSearch => Box::new(web::Search::prepare(arguments)?),
        ConfigCommit | ConfigRollback => Box::new(config::Save::prepare(tool, &call.turn.session)?),
        RunCommand => Box::new(Command::prepare(arguments, call.turn)?),
        SpawnAgent => {
            Box::new(Spawn::prepare(&call.turn.config.secrets.redact(arguments), call.turn)?)
        }
        WorktreeOpen => Box::new(worktree::Open::prepare(arguments)?),
        WorktreeExit => Box::new(worktree::Exit::prepare(arguments, call.turn)?),
        PlanExit => Box::new(steering::PlanExit),
        _ => Box::new(Ungated::new(tool, arguments)),
    })
}
