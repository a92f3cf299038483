//! The tool that stands for all that a request does not list. Here it looks things up.
//! A call that it carries is the real tool's from the start: see [`coddy_store::ToolCall::meant`].

use std::sync::LazyLock;

use coddy_catalog::{Tool, any_matches};
use coddy_config::text::clip;
use coddy_store::{Card, FINDER, Outcome, ToolSpec};
use coddy_tools::{invalid_arguments, parse_arguments};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::findings::{Findings, workflow_list};
use super::unlisted::{self, schema};
use crate::permission::Need;
use crate::turn::{Action, Call, Turn};

const MAX_SUBJECT_CHARS: usize = 200;
const MAX_PATTERNS: usize = 64;

const CALLS: &str =
    "Call a tool, or without arguments get schemas (name may be a list or prefix*).";
const SEARCHES: &str = " Or give only search, to find tools, skills and subagents.";
const NO_MATCH: &str = "Nothing matches. Try other words. The search \"skills\" or \"subagents\" \
                        gives all their names, and the name SERVER__* a server's tools.";

/// What a call's arguments are settled by.
pub(crate) static ACCEPTED: LazyLock<ToolSpec> = LazyLock::new(|| spec(&[], true));

/// `arguments` is text, since Gemini takes no object whose properties are not declared.
pub(crate) fn spec(names: &[&str], offers_search: bool) -> ToolSpec {
    let mut description = CALLS.to_owned();
    let mut parameters = json!({
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "arguments": {"type": "string", "description": "A JSON object; {} for none"},
        },
    });
    if offers_search {
        description += SEARCHES;
        let about = "A few words; \"skills\" or \"subagents\" for all their names";
        parameters["properties"]["search"] = json!({"type": "string", "description": about});
    } else {
        parameters["required"] = json!(["name"]);
    }
    if !names.is_empty() {
        description += &format!(" Tools: {}", names.join(" "));
    }
    ToolSpec { name: FINDER.into(), description, parameters }
}

/// How a tool is named to the model. A message should not wait a round for a schema.
pub(crate) fn entry(tool: Tool, is_child: bool) -> &'static str {
    match tool {
        Tool::SendMessage if is_child => {
            r#"send_message{id:"parent",message,wait:true to get an answer}"#
        }
        Tool::SendMessage => "send_message{id,message}",
        Tool::RunWorkflow => "run_workflow{name|script,args}",
        _ => tool.name(),
    }
}

#[derive(Deserialize)]
struct Wanted {
    #[serde(default)]
    name: Value,
    #[serde(default)]
    search: Value,
    #[serde(flatten)]
    others: Map<String, Value>,
}

struct Lookup {
    subject: String,
    findings: Findings,
}

pub(crate) fn prepare(call: &Call<'_>) -> Result<Box<dyn Action>, String> {
    let Wanted { name, search, mut others } = parse_arguments(FINDER, call.arguments)?;
    let (names, mut query) = (text_of(&name), text_of(&search));
    let words = names.split(|c: char| c.is_whitespace() || ",[]\"".contains(c));
    let words = words.filter(|word| !word.is_empty()).take(MAX_PATTERNS);
    let patterns: Vec<_> = words.map(str::to_owned).collect();
    if patterns.is_empty() && query.is_empty() {
        query = text_of(&others.remove("query").unwrap_or_default());
    }
    let has_prefix = patterns.iter().any(|pattern| pattern.ends_with('*'));
    let findings = match (patterns.is_empty(), query.is_empty()) {
        (true, true) => return Err(invalid_arguments(FINDER, "give `name` or `search`")),
        (true, false) => Findings::of_search(call.turn, &query),
        (false, false) if has_prefix => {
            let tools = call.turn.toolbox.specs_where(|name| any_matches(&patterns, name));
            Findings::among(&query, &tools, [&[]; 3])
        }
        (false, _) => by_name(call.turn, &patterns, has_prefix)?,
    };
    // It was meant as a call, and a mere schema would pass for its result.
    let is_given = |value: &Value| !value.is_null() && value != "";
    let is_idle = |value: &Value| !query.is_empty() && (value == "{}" || *value == json!({}));
    if others.values().any(|value| is_given(value) && !is_idle(value)) {
        let problem = "give one `name`, and put all that the tool takes into `arguments`";
        return Err(format!(
            "{}\n{}",
            invalid_arguments(FINDER, problem),
            findings.text.trim_end()
        ));
    }
    let subject = format!("{} {query}", patterns.join(", "));
    Ok(Box::new(Lookup { subject: clip(subject.trim(), MAX_SUBJECT_CHARS).into(), findings }))
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    }
}

fn by_name(turn: &Turn, patterns: &[String], has_prefix: bool) -> Result<Findings, String> {
    let toolbox = &turn.toolbox;
    let found = toolbox.specs_where(|name| any_matches(patterns, name));
    let is_missing = |pattern: &&String| {
        !found.iter().any(|spec| any_matches(std::slice::from_ref(*pattern), &spec.name))
    };
    let Some(missing) = patterns.iter().find(is_missing) else {
        return Ok(Findings::of_named(&found, has_prefix));
    };
    let refusal = toolbox.find(missing).err().unwrap_or_default();
    if !found.is_empty() {
        let findings = Findings::of_named(&found, has_prefix);
        return Ok(Findings { text: findings.text + &refusal, ..findings });
    }
    // It may be a near miss, the name of a skill or subagent, or words to search for.
    if toolbox.lists.is_abridged && Tool::named(missing).is_none() {
        let findings = Findings::of_search(turn, &patterns.join(" "));
        if !findings.text.is_empty() {
            let text = format!("No tool has that name. The nearest:\n{}", findings.text);
            return Ok(Findings { text, ..findings });
        }
    }
    Err(refusal)
}

/// For the end of a refusal of a call's arguments, if the model may never have seen their schema.
pub(crate) fn reminder(turn: &Turn, name: &str) -> Option<String> {
    if !unlisted::is_unlisted(turn, name) {
        return None;
    }
    let spec = turn.toolbox.specs_where(|each| each == name).pop()?;
    Some(format!("\n{}", schema(&spec)))
}

#[async_trait::async_trait]
impl Action for Lookup {
    fn card(&self) -> Card {
        Card { tool: FINDER.into(), subject: self.subject.clone(), location: None }
    }

    fn need(&self) -> Need<'_> {
        Need::Nothing
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let (Findings { mut text, tools }, turn) = (self.findings, call.turn);
        if tools.iter().any(|spec| spec.name == Tool::RunWorkflow.name()) {
            text = format!("{}\n{}", text.trim_end(), workflow_list(turn));
        }
        let text = turn.config.secrets.redact(&text);
        let mut outcome = Outcome::success(match text.trim_end() {
            "" => NO_MATCH.to_owned(),
            text if tools.is_empty() => text.to_owned(),
            text => format!("Nothing was called. To call, add arguments.\n{text}"),
        });
        for tool in tools.iter().filter_map(|spec| turn.toolbox.find_mcp(&spec.name)) {
            unlisted::is_news(turn, &tool.spec.name, &mut outcome);
            unlisted::add_instructions(turn, &tool, &mut outcome);
        }
        Ok(outcome)
    }
}
