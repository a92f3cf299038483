//! Replies that have no calls and are no answer either.

use coddy_model::Finish;
use serde_json::Value;

/// How models open a call in the formats that a server's template should have parsed.
const CALL_MARKERS: &[&str] = &[
    "<tool_call>",
    "<tool_use>",
    "<tools>",
    "<function=",
    "<function_call",
    "invoke name=",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<|tool_call",
    "<｜tool▁call",
    "to=functions.",
];
const ARGUMENT_TAGS: &[&str] = &["<parameter", "<arg_key>", "[ARGS]"];
/// How soon after a marker the tool's name comes.
const NAME_WITHIN_BYTES: usize = 120;
const FENCE: &str = "```";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Shortfall {
    /// At the output limit, or at the end of the context.
    Cut,
    /// Nothing at all, or only thought.
    Empty,
    CallAsText,
}

impl Shortfall {
    pub fn of(finish: Finish, text: &str, is_tool: impl Fn(&str) -> bool) -> Option<Self> {
        match finish {
            Finish::Refusal => None,
            Finish::Length | Finish::ContextFull => Some(Self::Cut),
            Finish::Stop if is_only_thought(text) => Some(Self::Empty),
            Finish::Stop => holds_call(text.trim(), &is_tool).then_some(Self::CallAsText),
        }
    }

    /// What the model is told.
    pub fn request(self) -> &'static str {
        match self {
            Self::Cut => {
                "Your reply was cut at a length limit. Go on exactly where you stopped, without \
                 repeating yourself, and think briefly."
            }
            Self::Empty => "Your reply was empty. Make your next tool call, or give your answer.",
            Self::CallAsText => {
                "You wrote a tool call as text, so it did not run. Make it as a real tool call. \
                 If it was only an example, give your whole answer again, with the example in a \
                 code block and a sentence after it."
            }
        }
    }

    /// What the person is told when asking again has not helped.
    pub fn failure(self) -> &'static str {
        match self {
            Self::Cut => "The reply was cut at the model's output limit (models[].max_tokens).",
            Self::Empty => {
                "the model ended with no final message, also when it was asked again; try again, \
                 or choose another model"
            }
            Self::CallAsText => {
                "the model keeps writing its tool calls as text, and those are never run; check \
                 that its server has a chat template and a parser for tool calls, or choose \
                 another model"
            }
        }
    }
}

/// Some servers leave a model's thought in its text.
fn is_only_thought(text: &str) -> bool {
    let text = text.trim();
    match text.strip_prefix("<think>") {
        Some(rest) => rest.split_once("</think>").is_none_or(|(_, answer)| answer.is_empty()),
        None => text.is_empty(),
    }
}

/// In code, a call is an example, unless nothing follows it.
fn holds_call(text: &str, is_tool: &impl Fn(&str) -> bool) -> bool {
    let last_block = text.strip_suffix(FENCE).and_then(|rest| rest.rsplit_once(FENCE));
    if let Some((_, block)) = last_block
        && (has_marked_call(block, is_tool) || ends_in_json_call(block.trim_end(), is_tool))
    {
        return true;
    }
    let mut prose = text.split(FENCE).step_by(2).flat_map(|part| part.split('`').step_by(2));
    prose.any(|part| has_marked_call(part, is_tool)) || ends_in_json_call(text, is_tool)
}

fn has_marked_call(text: &str, is_tool: &impl Fn(&str) -> bool) -> bool {
    let names_tool = |after: &str| {
        let near = &after[..after.floor_char_boundary(NAME_WITHIN_BYTES)];
        near.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).any(is_tool)
    };
    let is_call = |after: &str| names_tool(after) || opens_arguments(after);
    CALL_MARKERS
        .iter()
        .any(|marker| text.contains(marker) && text.split(marker).skip(1).any(is_call))
}

/// The tool's name may come last, or be another agent's.
fn opens_arguments(after_marker: &str) -> bool {
    let near = &after_marker[..after_marker.floor_char_boundary(NAME_WITHIN_BYTES)];
    let mut lines = near.trim_start().lines();
    let (first, second) = (lines.next().unwrap_or(""), lines.next().unwrap_or(""));
    let is_json = first.trim_start_matches('[').starts_with('{');
    is_json || [first, second].iter().any(|line| ARGUMENT_TAGS.iter().any(|it| line.contains(it)))
}

/// Such as `{"name": "read", "arguments": {…}}`, from the start of a line to the end.
fn ends_in_json_call(text: &str, is_tool: &impl Fn(&str) -> bool) -> bool {
    if !text.ends_with(['}', ']']) {
        return false;
    }
    let start = text.rfind("\n{").max(text.rfind("\n[")).unwrap_or(0);
    let Ok(json) = serde_json::from_str::<Value>(&text[start..]) else { return false };
    let call = json.get(0).unwrap_or(&json);
    let call = call.get("function").unwrap_or(call);
    let name = call.get("name").or(call.get("tool")).and_then(Value::as_str);
    let has_arguments = ["arguments", "parameters", "input"].iter().any(|key| !call[key].is_null());
    has_arguments && name.is_some_and(is_tool)
}

#[cfg(test)]
mod tests {
    use super::Shortfall::{CallAsText, Empty};
    use super::*;

    #[test]
    fn an_answer_is_told_from_what_only_looks_like_one() {
        let json = r#"{"name": "read", "arguments": {"path": "a"}}"#;
        for (text, expected) in [
            (" \n", Some(Empty)),
            ("<think>Next I read it.</think>\n", Some(Empty)),
            ("<think>Hm.</think> Four.", None),
            (&format!("<tool_call>\n{json}\n</tool_call>"), Some(CallAsText)),
            ("Looking.\n<function=read>\n<parameter=path>a</parameter>\nDone.", Some(CallAsText)),
            (r#"[TOOL_CALLS]read[ARGS]{"path": "a"}"#, Some(CallAsText)),
            ("<tool_call>\n{\"name\": \"bash\", \"arguments\": {}}", Some(CallAsText)),
            ("<function=Bash>\n<parameter=command>ls</parameter>", Some(CallAsText)),
            (&format!("<tools>\n{json}\n</tools>\nIt holds kumquat."), Some(CallAsText)),
            (json, Some(CallAsText)),
            (&format!("[{json}]"), Some(CallAsText)),
            (&format!("I will read it.\n```json\n{json}\n```"), Some(CallAsText)),
            (&format!("Like this:\n```\n<tool_call>{json}\n```\nThat is all."), None),
            ("The parser looks for `<tool_call>` and then calls read.", None),
            ("A <tool_call> tag opens it.", None),
            (r#"{"name": "left-pad", "arguments": 2}"#, None),
            (r#"{"name": "read"}"#, None),
        ] {
            assert_eq!(
                Shortfall::of(Finish::Stop, text, |name| name == "read"),
                expected,
                "{text}"
            );
        }
    }
}
