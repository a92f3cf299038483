//! MCP tools whose schemas a request does not hold: which those are, and what the model is told
//! when it comes to use one.

use std::path::PathBuf;
use std::sync::Arc;

use coddy_catalog::Tool;
use coddy_store::{Outcome, ToolSpec};
use coddy_tools::invalid_arguments;
use serde_json::{Map, Value, json};

use crate::mcp::McpTool;
use crate::turn::Turn;

/// For tools that nobody asked for, with the instructions of their servers.
const MAX_LISTED: usize = 24;
const MAX_LISTED_BYTES: usize = 4_096;
/// OpenAI and DeepSeek refuse a request with more than 128 tools. One is the finder.
const MAX_ASKED_FOR: usize = 128 - Tool::ALL.len() - 1;

/// How a definition or toolset asks for a tool. Those that come first are listed first.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Asked {
    ByName,
    ByPrefix,
    Not,
}

/// Puts the tools to list in front, and says how many they are. Those that are asked for alike are
/// listed all or none, since a model takes a part of a server's tools for the whole.
pub(crate) fn arrange(tools: &mut Vec<Arc<McpTool>>, asked: impl Fn(&str) -> Asked) -> usize {
    let ways: Vec<_> = tools.iter().map(|tool| asked(&tool.spec.name)).collect();
    let (mut listed_ways, mut count) = (Vec::new(), 0);
    for way in [Asked::ByName, Asked::ByPrefix, Asked::Not] {
        let these = tools.iter().zip(&ways).filter(|(_, its)| **its == way);
        let these: Vec<_> = these.map(|(tool, _)| tool.clone()).collect();
        let is_small =
            || these.len() <= MAX_LISTED && McpTool::bytes_of(&these) <= MAX_LISTED_BYTES;
        if count + these.len() <= MAX_ASKED_FOR && (way != Asked::Not || is_small()) {
            listed_ways.push(way);
            count += these.len();
        }
    }
    let mut all: Vec<_> = tools.drain(..).zip(ways).collect();
    all.sort_by_key(|(_, way)| !listed_ways.contains(way));
    tools.extend(all.into_iter().map(|(tool, _)| tool));
    count
}

/// The tools that the turn's requests list, which for a fork are its parent's.
fn listed(turn: &Turn) -> impl Iterator<Item = &str> {
    turn.framing.iter().flat_map(|framing| &framing.tools).map(|spec| spec.name.as_str())
}

pub(crate) fn is_unlisted(turn: &Turn, tool: &str) -> bool {
    !listed(turn).any(|name| name == tool)
}

pub(super) fn schema(ToolSpec { name, description, parameters }: &ToolSpec) -> String {
    json!({"name": name, "description": description, "parameters": parameters}).to_string()
}

/// Adds the instructions of the tool's server, unless the model has them.
pub(crate) fn add_instructions(turn: &Turn, tool: &McpTool, outcome: &mut Outcome) {
    let prefix = format!("{}__", tool.server.prefix());
    if let Some(instructions) = tool.instructions()
        && !listed(turn).any(|name| name.starts_with(&prefix))
        && is_news(turn, &prefix, outcome)
    {
        append(turn, &instructions, outcome);
    }
}

/// After a failure, which may have been for want of the schema.
pub(crate) fn add_schema(turn: &Turn, tool: &McpTool, outcome: &mut Outcome) {
    if is_unlisted(turn, &tool.spec.name) && is_news(turn, &tool.spec.name, outcome) {
        append(turn, &schema(&tool.spec), outcome);
    }
}

fn append(turn: &Turn, text: &str, outcome: &mut Outcome) {
    outcome.text = format!("{}\n{}", outcome.text.trim_end(), turn.config.secrets.redact(text));
}

/// Notes that the outcome tells of `subject`. After a compaction it is news again.
pub(super) fn is_news(turn: &Turn, subject: &str, outcome: &mut Outcome) -> bool {
    let key = PathBuf::from(format!("mcp:{subject}"));
    let is_news = turn.session.notes.tell(&key);
    if is_news {
        outcome.guidance.push(key);
    }
    is_news
}

/// A model may have guessed the arguments, and many servers pass over one that they do not know,
/// though it be `dry_run`.
pub(crate) fn check_names(spec: &ToolSpec, arguments: &Map<String, Value>) -> Result<(), String> {
    let schema = &spec.parameters;
    let mut required = schema["required"].as_array().into_iter().flatten().flat_map(Value::as_str);
    if let Some(missing) = required.find(|name| !arguments.contains_key(*name)) {
        return Err(invalid_arguments(&spec.name, &format!("{missing:?} is missing")));
    }
    let others = ["patternProperties", "$ref", "allOf", "anyOf", "oneOf", "if"];
    let is_open = others.iter().any(|key| schema.get(key).is_some())
        || schema.get("additionalProperties").is_some_and(|more| more != false);
    let Some(known) = schema["properties"].as_object().filter(|it| !is_open && !it.is_empty())
    else {
        return Ok(());
    };
    match arguments.keys().find(|name| !known.contains_key(*name)) {
        Some(name) => {
            let name = coddy_config::text::clip(name, 80);
            Err(invalid_arguments(&spec.name, &format!("it takes no {name:?}")))
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use coddy_catalog::McpServer;

    use super::*;

    #[test]
    fn what_is_asked_for_is_listed_as_far_as_every_provider_takes_it() {
        let server = McpServer::parse("a", json!({"url": "u"}), Default::default()).unwrap();
        // How many are asked for by name, by prefix and not at all, and each one's description.
        for (counts, chars, expected) in [
            ([0, 0, MAX_LISTED], 10, MAX_LISTED),
            ([0, 0, MAX_LISTED + 1], 10, 0),
            ([0, 0, 2], 2_100, 0),
            ([2, 30, 200], 2_100, 32),
            ([2, 200, 1], 10, 3),
            ([MAX_ASKED_FOR, 1, 1], 10, MAX_ASKED_FOR),
            ([200, 0, 0], 10, 0),
        ] {
            let names = ["n", "p", "x"].into_iter().zip(counts);
            let names = names.flat_map(|(way, count)| (0..count).map(move |n| format!("{n}{way}")));
            let text = "x".repeat(chars);
            let all = names.map(|it| json!({"name": it, "description": text, "inputSchema": {}}));
            let all = serde_json::from_value(all.collect()).unwrap();
            let mut tools = McpTool::all_of(&server, None, all, false).unwrap();
            let listed = arrange(&mut tools, |name| match name.chars().last() {
                Some('n') => Asked::ByName,
                Some('p') => Asked::ByPrefix,
                _ => Asked::Not,
            });
            assert_eq!((listed, tools.len()), (expected, counts.iter().sum()), "{counts:?}");
        }
    }

    #[test]
    fn guessed_names_are_refused_unless_the_schema_is_open() {
        let one = json!({"a": {}});
        for (parameters, arguments, is_taken) in [
            (json!({"properties": one, "required": ["a"]}), json!({"a": 1}), true),
            (json!({"properties": one, "required": ["a"]}), json!({}), false),
            (json!({"properties": one}), json!({"b": 1}), false),
            (json!({"properties": one, "additionalProperties": {}}), json!({"b": 1}), true),
            (json!({"properties": one, "anyOf": []}), json!({"b": 1}), true),
            (json!({"properties": {}}), json!({"b": 1}), true),
        ] {
            let spec = ToolSpec { name: "t".into(), description: String::new(), parameters };
            let checked = check_names(&spec, arguments.as_object().unwrap());
            assert_eq!(checked.is_ok(), is_taken, "{}", spec.parameters);
        }
    }
}
