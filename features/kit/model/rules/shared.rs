//! The rules that all servers share, and the means to state the others.

use std::collections::HashSet;

use serde_json::Value;

use super::{Verdict, images};
use crate::kit::matching::{items, text_of};
use crate::kit::model::request::{Api, Request, blocks, results};

pub fn judge(request: &Request) -> Verdict {
    require!(!request.messages().is_empty(), "at least one message is required");
    calls_have_results(request)?;
    let mut names = HashSet::new();
    for (name, schema) in request.tools() {
        require!(names.insert(name), "tools: Tool names must be unique: {name}");
        require!(is_word(name, "_-.:", 128), "tools: '{name}' is no valid name");
        require!(schema["type"] == "object", "tool '{name}': the schema must have type 'object'");
    }
    if request.api == Api::Chat {
        for (index, message) in request.messages().iter().enumerate() {
            let calls = message["tool_calls"].as_array();
            require!(
                calls.is_none_or(|calls| !calls.is_empty()),
                "messages[{index}].tool_calls: empty array"
            );
            require!(
                calls.is_some() || !message["content"].is_null(),
                "messages[{index}]: content or tool_calls must be set"
            );
            // Chat templates parse them.
            for call in items(&message["tool_calls"]) {
                let arguments = serde_json::from_str(&text_of(&call["function"]["arguments"]));
                require!(
                    arguments.is_ok_and(|arguments: Value| arguments.is_object()),
                    "messages[{index}]: the arguments of a call must be a JSON object"
                );
            }
            require!(
                message["role"] == "user" || blocks(message, "image_url").next().is_none(),
                "Invalid 'messages[{index}]'. Image URLs are only allowed for messages with role 'user'."
            );
        }
    }
    images::all(request).iter().try_for_each(|image| image.sides().map(drop))
}

fn calls_have_results(request: &Request) -> Verdict {
    let mut unanswered = Vec::new();
    for message in request.messages() {
        let answers = results(message);
        for (id, _) in &answers {
            let Some(index) = unanswered.iter().position(|call| call == id) else {
                return Err(format!("the result {id} answers no call"));
            };
            unanswered.remove(index);
        }
        // On Responses, the rest of the reply may stand between a call and its result.
        let may_wait = match request.api {
            Api::Responses => message["role"] != "user",
            Api::Chat => !answers.is_empty(),
            Api::Messages => false,
        };
        if !may_wait && !unanswered.is_empty() {
            break;
        }
        unanswered.extend(call_ids(message));
    }
    unanswered.first().map_or(Ok(()), |id| Err(format!("the call {id} has no result")))
}

pub fn call_ids(message: &Value) -> Vec<String> {
    if message["type"] == "function_call" {
        return vec![text_of(&message["call_id"])];
    }
    let calls = items(&message["tool_calls"]).iter().chain(blocks(message, "tool_use"));
    calls.map(|call| text_of(&call["id"])).collect()
}

/// A schema and all those within it.
pub fn subschemas(schema: &Value) -> Vec<&Value> {
    let named = ["properties", "$defs", "definitions"].map(|key| schema[key].as_object());
    let listed = ["anyOf", "oneOf", "allOf", "prefixItems"].map(|key| items(&schema[key]));
    let single = ["items", "additionalProperties"].map(|key| &schema[key]);
    let inner = named.into_iter().flatten().flat_map(|map| map.values());
    let inner = inner.chain(listed.into_iter().flatten()).chain(single);
    let inner = inner.filter(|schema| schema.is_object()).flat_map(subschemas);
    [schema].into_iter().chain(inner).collect()
}

pub fn is_array_without_items(schema: &Value) -> bool {
    let is_array = schema["type"] == "array" || items(&schema["type"]).contains(&"array".into());
    is_array && schema["items"].is_null()
}

pub fn is_combined(schema: &Value) -> bool {
    ["oneOf", "anyOf", "allOf"].iter().any(|key| schema.get(key).is_some())
}

/// One to `longest` letters, digits and these marks.
pub fn is_word(text: &str, marks: &str, longest: usize) -> bool {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || marks.contains(it);
    (1..=longest).contains(&text.len()) && text.chars().all(is_allowed)
}
