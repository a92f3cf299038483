//! One call of an MCP tool.

use std::sync::Arc;
use std::time::Duration;

use coddy_catalog::any_matches;
use coddy_config::Config;
use coddy_store::{Card, Outcome};
use coddy_tools::{Capture, image_from_base64, parse_arguments};
use rmcp::model::CallToolRequestParams;
use rmcp::{Peer, RoleClient};
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use super::McpTool;
use super::dial::describe;
use crate::actions::{Action, Call};
use crate::permission::Need;
use crate::turn::Turn;

const CALL_LIMIT: Duration = Duration::from_secs(600);

struct McpCall {
    tool: Arc<McpTool>,
    arguments: Map<String, Value>,
    asks: bool,
}

impl McpTool {
    pub fn prepare(
        self: Arc<Self>,
        arguments: &str,
        config: &Config,
    ) -> Result<Box<dyn Action>, String> {
        let arguments = parse_arguments(&self.spec.name, arguments)?;
        let asks = !self.is_harmless && !any_matches(&config.tools.allow, &self.spec.name);
        Ok(Box::new(McpCall { tool: self, arguments, asks }))
    }
}

impl McpCall {
    async fn ask(&self, turn: &Turn) -> Result<Value, String> {
        let (link, _) = turn.session.link(&self.tool.server);
        let peer = link.peer(&turn.session, &turn.config).await?;
        let params = CallToolRequestParams::new(self.tool.own_name.clone())
            .with_arguments(self.arguments.clone());
        call_tool(&peer, params).await
    }
}

pub(super) async fn call_tool(
    peer: &Peer<RoleClient>,
    params: CallToolRequestParams,
) -> Result<Value, String> {
    let late = |_| format!("no result came in {} s", CALL_LIMIT.as_secs());
    let result = timeout(CALL_LIMIT, peer.call_tool(params)).await.map_err(late)?;
    Ok(json!(result.map_err(|error| describe(&error))?))
}

#[async_trait::async_trait]
impl Action for McpCall {
    fn card(&self) -> Card {
        let subject = json!(self.arguments).to_string();
        Card { tool: self.tool.spec.name.clone(), subject, location: None }
    }

    fn need(&self) -> Need<'_> {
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
        let mut output = Capture::new(call.turn.config.tools.output_limits.default, &call.context);
        output.push(whole.text.as_bytes());
        Ok(Outcome { text: output.finish(), ..whole })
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
    let blocks: Vec<_> = result["content"].as_array().into_iter().flatten().map(block).collect();
    let text = match &result["structuredContent"] {
        _ if !blocks.is_empty() => blocks.join("\n"),
        Value::Null => "[no output]".into(),
        structured => structured.to_string(),
    };
    Outcome { ok, text, image, ..Outcome::default() }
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
        for (result, expected) in [
            (json!({"content": mixed}), "a\n[image content is left out]\nb"),
            (json!({"content": [], "structuredContent": {"n": 1}}), r#"{"n":1}"#),
            (json!({}), "[no output]"),
        ] {
            assert_eq!(outcome_of(&result).text, expected);
        }
    }
}
