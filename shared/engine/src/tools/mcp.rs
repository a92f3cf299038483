//! One call of an MCP tool.

use std::sync::Arc;

use coddy_catalog::any_matches;
use coddy_store::{Card, Outcome};
use coddy_tools::parse_arguments;
use serde_json::{Map, Value, json};

use super::Prepared;
use crate::mcp::{Effect, McpTool, Request, outcome_of};
use crate::permission::Need;
use crate::session::servers::is_beyond_copy;
use crate::turn::{Action, Call, Turn, unlisted, watch_files};

struct McpCall {
    tool: Arc<McpTool>,
    arguments: Map<String, Value>,
    request: Request,
    asks: bool,
    /// It says that it writes, and the session is to change nothing.
    oversteps: bool,
}

pub(super) fn prepare(tool: Arc<McpTool>, arguments: &str, turn: &Turn) -> Prepared {
    let arguments = parse_arguments(&tool.spec.name, arguments)?;
    if unlisted::is_unlisted(turn, &tool.spec.name) {
        unlisted::check_names(&tool.spec, &arguments)?;
    }
    let capabilities = turn.session.capabilities_in(turn.settings.mode, &turn.config);
    // A list such as `read, docs__*` may well have been meant for reading only.
    let may_add = capabilities.has_writing_tool() && !is_beyond_copy(&tool.server, &turn.session);
    let is_harmless = tool.effect == Effect::Reads || (tool.effect == Effect::Adds && may_add);
    let asks = !is_harmless && !any_matches(&turn.config.tools.allow, &tool.spec.name);
    let oversteps =
        matches!(tool.effect, Effect::Adds | Effect::Changes) && capabilities.is_read_only();
    let request = tool.request(&arguments)?;
    Ok(Box::new(McpCall { tool, arguments, request, asks, oversteps }))
}

#[async_trait::async_trait]
impl Action for McpCall {
    fn card(&self) -> Card {
        let subject = json!(self.arguments).to_string();
        Card { tool: self.tool.spec.name.clone(), subject, location: None }
    }

    fn need(&self) -> Need<'_> {
        if self.oversteps {
            return Need::Consent("this MCP tool says that it writes, and the agent is read-only");
        }
        if self.asks { Need::Approval("this MCP tool may be destructive") } else { Need::Nothing }
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let Turn { session, config, cancel, .. } = call.turn;
        let may_write = self.tool.effect != Effect::Reads;
        let _watched = if may_write { watch_files(None, call.turn).await } else { None };
        let asking = session.mcp.ask(&self.tool.server, self.request, session, config);
        let answer = cancel.run_until_cancelled(asking).await;
        let whole = match answer.ok_or("The call was cancelled.")? {
            Ok(result) => outcome_of(&result),
            Err(why) => {
                Outcome::failure(format!("MCP server {} failed: {why}", self.tool.server.name))
            }
        };
        let limits = &call.turn.config.tools.output_limits;
        let room = coddy_tools::Room::for_text(limits.default, &call.context);
        let text = call.cut(&whole.text, room.within(limits.mcp_bytes));
        let mut outcome = Outcome { text, ..whole };
        if !outcome.ok {
            unlisted::add_schema(call.turn, &self.tool, &mut outcome);
        }
        unlisted::add_instructions(call.turn, &self.tool, &mut outcome);
        Ok(outcome)
    }
}
