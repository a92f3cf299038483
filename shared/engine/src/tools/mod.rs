//! The tools as the turn loop runs them. To add one: a row in the catalog's table, its
//! description in `specs`, and an arm of `prepare`. An argument that is neither in `specs` nor in
//! `arguments::names` refuses the call.

mod agents;
mod command;
mod config;
mod docs;
mod file;
mod live_output;
mod mcp;
mod question;
mod specs;
mod steering;
mod tasks;
mod todo;
mod ungated;
mod web;
mod worktree;

use std::sync::Arc;

use coddy_catalog::Tool;
use coddy_store::ToolSpec;
use coddy_tools::FileAction;

use self::command::Command;
pub(crate) use self::specs::spec;
use self::ungated::Ungated;
use crate::mcp::McpTool;
use crate::turn::{Action, Call, Tools};

pub(crate) struct AllTools;

impl Tools for AllTools {
    fn spec(&self, tool: Tool) -> Option<Arc<ToolSpec>> {
        spec(tool)
    }

    fn prepare(&self, tool: Tool, call: &Call<'_>) -> Result<Box<dyn Action>, String> {
        prepare(tool, call.arguments, call)
    }

    fn prepare_mcp(&self, tool: Arc<McpTool>, call: &Call<'_>) -> Result<Box<dyn Action>, String> {
        mcp::prepare(tool, call.arguments, call.turn)
    }
}

fn prepare(tool: Tool, arguments: &str, call: &Call<'_>) -> Result<Box<dyn Action>, String> {
    use Tool::*;
    Ok(match tool {
        Read | Glob | Grep | PrintTree | Write | Edit => {
            Box::new(FileAction::prepare(tool, arguments, &call.context)?)
        }
        WebFetch => Box::new(web::Fetch::prepare(arguments, call.turn)?),
        WebSearch => Box::new(web::Search::prepare(arguments)?),
        ConfigCommit | ConfigRollback => Box::new(config::Save::prepare(tool, &call.turn.session)?),
        RunCommand => Box::new(Command::prepare(arguments, call.turn)?),
        SpawnAgent => Box::new(agents::spawn::prepare(
            &call.turn.config.secrets.redact(arguments),
            call.turn,
        )?),
        WorktreeOpen => Box::new(worktree::Open::prepare(arguments)?),
        WorktreeExit => Box::new(worktree::Exit::prepare(arguments, call.turn)?),
        PlanExit => Box::new(steering::PlanExit),
        _ => Box::new(Ungated::new(tool, arguments)),
    })
}
