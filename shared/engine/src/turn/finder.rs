//! The tool that stands for those which a request does not list. Here it gives their schemas.
//! A call that it carries is the real tool's from the start: see [`coddy_store::ToolCall::meant`].

use std::sync::LazyLock;

use coddy_catalog::{Tool, any_matches};
use coddy_config::text::clip;
use coddy_store::{Card, FINDER, Outcome, ToolSpec};
use coddy_tools::{invalid_arguments, parse_arguments};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Action, Call, Toolbox};
use crate::permission::Need;

const MAX_SUBJECT_CHARS: usize = 200;

/// What a call's arguments are settled by.
pub(super) static ACCEPTED: LazyLock<ToolSpec> = LazyLock::new(|| spec(&[]));

/// `arguments` is text, since Gemini takes no object whose properties are not declared.
pub(super) fn spec(names: &[&str]) -> ToolSpec {
    ToolSpec {
        name: FINDER.into(),
        description: format!(
            "Call a tool, or without arguments get schemas (name may be a list or prefix*). \
             Tools: {}",
            names.join(" ")
        ),
        parameters: json!({
            "type": "object",
            "properties": {
                "name": {"type": "string"},
                "arguments": {"type": "string", "description": "A JSON object; {} for none"},
            },
            "required": ["name"],
        }),
    }
}

/// How a tool is named to the model. A message should not wait a round for a schema.
pub(super) fn entry(tool: Tool, is_child: bool) -> &'static str {
    match tool {
        Tool::SendMessage if is_child => {
            r#"send_message{id:"parent",message,wait:true to get an answer}"#
        }
        Tool::SendMessage => "send_message{id,message}",
        _ => tool.name(),
    }
}

#[derive(Deserialize)]
struct Wanted {
    name: Value,
    #[serde(flatten)]
    others: Map<String, Value>,
}

struct Lookup {
    names: String,
    schemas: String,
}

pub(super) fn prepare(call: &Call<'_>) -> Result<Box<dyn Action>, String> {
    let toolbox = &call.turn.toolbox;
    let Wanted { name, others } = parse_arguments(FINDER, call.arguments)?;
    let written = name.as_str().map_or_else(|| name.to_string(), str::to_owned);
    let words = written.split(|c: char| c.is_whitespace() || ",[]\"".contains(c));
    let patterns: Vec<_> = words.filter(|word| !word.is_empty()).map(str::to_owned).collect();
    let found = toolbox.specs_where(|name| any_matches(&patterns, name));
    let mut lines: Vec<_> = found.iter().map(|spec| schema(spec)).collect();
    let is_missing = |pattern: &&String| {
        !found.iter().any(|spec| any_matches(std::slice::from_ref(*pattern), &spec.name))
    };
    lines.extend(patterns.iter().find(is_missing).and_then(|name| toolbox.find(name).err()));
    if found.is_empty() {
        return Err(lines.pop().unwrap_or_else(|| invalid_arguments(FINDER, "`name` is empty")));
    }
    let schemas = lines.join("\n");
    // It was meant as a call, and a mere schema would pass for its result.
    if others.values().any(|value| !value.is_null() && value != "") {
        let problem = "give one `name`, and put all that the tool takes into `arguments`";
        return Err(format!("{}\n{schemas}", invalid_arguments(FINDER, problem)));
    }
    Ok(Box::new(Lookup { names: clip(&patterns.join(", "), MAX_SUBJECT_CHARS).into(), schemas }))
}

/// For the end of a refusal of a call's arguments, if the model may never have seen their schema.
pub(super) fn reminder(toolbox: &Toolbox, name: &str) -> Option<String> {
    Tool::named(name).filter(|tool| toolbox.on_demand().contains(tool))?;
    let spec = toolbox.specs_where(|each| each == name).pop()?;
    Some(format!("\n{}", schema(&spec)))
}

fn schema(ToolSpec { name, description, parameters }: &ToolSpec) -> String {
    json!({"name": name, "description": description, "parameters": parameters}).to_string()
}

#[async_trait::async_trait]
impl Action for Lookup {
    fn card(&self) -> Card {
        Card { tool: FINDER.into(), subject: self.names.clone(), location: None }
    }

    fn need(&self) -> Need<'_> {
        Need::Nothing
    }

    async fn run(self: Box<Self>, _: &Call<'_>) -> Result<Outcome, String> {
        Ok(Outcome::success(format!(
            "Nothing was called. To call, add arguments.\n{}",
            self.schemas
        )))
    }
}
