//! One call of an MCP tool.

use std::sync::Arc;

use coddy_catalog::any_matches;
use coddy_store::{Card, Outcome};
use coddy_tools::{image_from_base64, parse_arguments};
use rmcp::model::CallToolRequestParams;
use serde_json::{Map, Value, json};

use super::Prepared;
use crate::mcp::{Effect, McpTool, call_tool};
use crate::permission::Need;
use crate::session::servers::{is_beyond_copy, venue};
use crate::turn::{Action, Call, Turn, unlisted};

struct McpCall {
    tool: Arc<McpTool>,
    arguments: Map<String, Value>,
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
    Ok(Box::new(McpCall { tool, arguments, asks, oversteps }))
}

impl McpCall {
    async fn ask(&self, turn: &Turn) -> Result<Value, String> {
        let peer = turn.session.mcp.peer(&self.tool.server, &turn.session, &turn.config).await?;
        let params = CallToolRequestParams::new(self.tool.own_name.clone())
            .with_arguments(self.arguments.clone());
        let roots = venue(&self.tool.server, &turn.session).roots(&self.tool.server);
        call_tool(&peer, params, &roots).await
    }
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
        let answer = call.turn.cancel.run_until_cancelled(self.ask(call.turn)).await;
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

/// An outcome has room for one image, and some providers refuse one in an error.
fn outcome_of(result: &Value) -> Outcome {
    let (ok, mut image) = (result["isError"] != true, None);
    let block = |block: &Value| {
        if ok && image.is_none() && block["type"] == "image" {
            image = block["data"].as_str().and_then(image_from_base64);
            if image.is_some() {
                return "[an image]".to_owned();
            }
        }
        let text = [&block["text"], &block["resource"]["text"], &block["uri"]];
        let kind = block["type"].as_str().unwrap_or_default();
        let text = text.into_iter().find_map(Value::as_str);
        text.map_or_else(|| format!("[{kind} content is left out]"), str::to_owned)
    };
    let mut blocks: Vec<_> =
        result["content"].as_array().into_iter().flatten().map(block).collect();
    let structured = &result["structuredContent"];
    if !structured.is_null() && !is_repeated(structured, &blocks) {
        blocks.push(structured.to_string());
    }
    let text = if blocks.is_empty() { "[no output]".into() } else { blocks.join("\n") };
    Outcome { ok, text, image, ..Outcome::default() }
}

/// Servers are told to repeat structured content as text. The Python SDK also wraps what is no
/// object as `{"result": …}`, and gives each item of a list a block.
fn is_repeated(structured: &Value, blocks: &[String]) -> bool {
    let says = |text: &String, value: &Value| {
        value == text || text.parse::<Value>().is_ok_and(|parsed| parsed == *value)
    };
    let is_said = |value: &Value| {
        blocks.iter().any(|text| says(text, value))
            || value.as_array().is_some_and(|items| {
                !items.is_empty()
                    && items.len() == blocks.len()
                    && blocks.iter().zip(items).all(|(text, item)| says(text, item))
            })
    };
    let alone = structured.as_object().filter(|fields| fields.len() == 1);
    is_said(structured) || alone.and_then(|fields| fields.get("result")).is_some_and(is_said)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_result_becomes_text() {
        let mixed = json!([
            {"type": "text", "text": "a"},
            {"type": "image", "data": "AAAA"},
            {"type": "resource", "resource": {"text": "b"}},
        ]);
        let both = |texts: &[&str], structured: Value| {
            let blocks = texts.iter().map(|text| json!({"type": "text", "text": text}));
            json!({"content": Vec::from_iter(blocks), "structuredContent": structured})
        };
        for (result, expected) in [
            (both(&["One"], json!({"n": 1})), "One\n{\"n\":1}"),
            (both(&[r#"{"b": 2, "a": 1}"#], json!({"a": 1, "b": 2})), r#"{"b": 2, "a": 1}"#),
            (both(&["a"], json!({"result": "a"})), "a"),
            (both(&["a", "2"], json!({"result": ["a", 2]})), "a\n2"),
            (both(&["a"], json!({"result": "a", "n": 1})), "a\n{\"result\":\"a\",\"n\":1}"),
            (both(&[], json!({"result": []})), r#"{"result":[]}"#),
            (json!({"content": mixed}), "a\n[image content is left out]\nb"),
            (json!({"content": [], "structuredContent": {"n": 1}}), r#"{"n":1}"#),
            (json!({}), "[no output]"),
        ] {
            assert_eq!(outcome_of(&result).text, expected);
        }
    }
}
