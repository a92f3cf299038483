//! The vendors that offer Chat Completions with rules of their own.

use serde_json::Value;

use super::shared::{call_ids, is_array_without_items, is_word, subschemas};
use super::{Verdict, anthropic, images};
use crate::kit::matching::{items, text_of};
use crate::kit::model::request::{Request, texts};
use crate::kit::model::vendor::Vendor;

/// The fields of `Schema` in the google-genai SDK.
const GEMINI_KEYWORDS: &str = "additionalProperties anyOf default description enum example format items \
    maxItems maxLength maxProperties maximum minItems minLength minProperties minimum nullable pattern \
    properties propertyOrdering required title type";
/// OpenAI's, which Gemini refuses where it ignores most others.
const UNKNOWN_TO_GEMINI: [&str; 4] = ["store", "prompt_cache_key", "reasoning", "thinking"];
const GEMINI_PLACEHOLDERS: [&str; 2] =
    ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"];

/// Its guide to reasoning tokens. The rules of the model's maker hold too.
pub fn judge_openrouter(request: &Request) -> Verdict {
    let details =
        request.messages().iter().flat_map(|message| items(&message["reasoning_details"]));
    for detail in details {
        require!(
            detail["signature"] == Vendor::OpenRouter.seal(),
            "Invalid `signature` in `thinking` block"
        );
    }
    if request.model().contains("claude") { anthropic::judge_for_claude(request) } else { Ok(()) }
}

/// "Thought signatures" and "OpenAI compatibility" in the Gemini API docs, and reported errors.
pub fn judge_gemini(request: &Request) -> Verdict {
    let body = &request.body;
    for key in UNKNOWN_TO_GEMINI {
        require!(
            body.get(key).is_none(),
            "Invalid JSON payload received. Unknown name \"{key}\": Cannot find field."
        );
    }
    let is_strict = request.version() >= (3, 0);
    let effort = body["reasoning_effort"].as_str();
    require!(
        matches!(effort, None | Some("minimal" | "low" | "medium" | "high"))
            || (effort == Some("none") && !is_strict),
        "Invalid reasoning_effort: {effort:?}"
    );
    let thinking = &body["extra_body"]["google"]["thinking_config"];
    require!(
        effort.is_none() || thinking.is_null(),
        "Expected one of either `reasoning_effort` or custom `thinking_config`; found both."
    );
    for (name, schema) in request.tools() {
        subschemas(schema).into_iter().try_for_each(|schema| gemini_schema(name, schema))?;
    }
    let mut is_in_this_turn = true;
    for message in request.messages().iter().rev() {
        is_in_this_turn &= message["role"] != "user";
        let Some(call) = items(&message["tool_calls"]).first() else { continue };
        let signature = call["extra_content"]["google"]["thought_signature"].as_str();
        let is_known = |it: &str| it == Vendor::Gemini.seal() || GEMINI_PLACEHOLDERS.contains(&it);
        require!(signature.is_none_or(is_known), "Corrupted thought signature.");
        require!(
            signature.is_some() || !is_in_this_turn || !is_strict,
            "Function call is missing a thought_signature in functionCall parts."
        );
    }
    Ok(())
}

fn gemini_schema(tool: &str, schema: &Value) -> Verdict {
    for key in schema.as_object().into_iter().flat_map(|map| map.keys()) {
        require!(
            GEMINI_KEYWORDS.split(' ').any(|known| known == key),
            "Invalid JSON payload received. Unknown name \"{key}\" at '{tool}.parameters': Cannot find field."
        );
    }
    require!(
        !schema["type"].is_array(),
        "{tool}.parameters: Proto field is not repeating, cannot start list."
    );
    require!(!is_array_without_items(schema), "{tool}.parameters.items: missing field.");
    require!(
        items(&schema["enum"]).iter().all(Value::is_string),
        "{tool}.parameters.enum: only allowed for STRING type"
    );
    for name in items(&schema["required"]).iter().map(text_of) {
        require!(
            schema["properties"].get(&name).is_some(),
            "{tool}.parameters.required: property {name} is not defined"
        );
    }
    Ok(())
}

/// "Thinking Mode" in its docs. Thinking is on unless the request turns it off.
pub fn judge_deepseek(request: &Request) -> Verdict {
    let thinks = request.body["thinking"]["type"] != "disabled";
    for message in request.messages() {
        require!(message["role"] != "developer", "unknown variant `developer`");
        require!(
            !thinks || message["tool_calls"].is_null() || message["reasoning_content"].is_string(),
            "The `reasoning_content` in the thinking mode must be passed back to the API."
        );
    }
    require!(
        request.model().contains("flash") || images::all(request).is_empty(),
        "unknown variant `image_url`, expected `text`"
    );
    for (name, _) in request.tools() {
        require!(
            is_word(name, "_-", 64),
            "Invalid name '{name}': expected the pattern '^[a-zA-Z0-9_-]+$'."
        );
    }
    Ok(())
}

/// The errors of its API, and the chat template of its open models.
pub fn judge_mistral(request: &Request) -> Verdict {
    let mut expected = "user";
    for message in request.messages() {
        let (role, ids) = (text_of(&message["role"]), call_ids(message));
        for id in &ids {
            require!(
                id.len() == 9 && is_word(id, "", 9),
                "Tool call id was {id} but must be a-z, A-Z, 0-9, with a length of 9."
            );
        }
        require!(
            message.get("reasoning_content").is_none(),
            "reasoning_content: Extra inputs are not permitted"
        );
        if role == "user" || (role == "assistant" && ids.is_empty()) {
            require!(
                role == expected,
                "After the optional system message, conversation roles must alternate user and \
                 assistant roles except for tool calls and results."
            );
            require!(
                role == "user" || !texts(&message["content"]).concat().is_empty(),
                "Assistant message must have either content or tool_calls, but not none."
            );
            expected = if role == "user" { "assistant" } else { "user" };
        }
    }
    require!(
        request.messages().last().is_some_and(|last| last["role"] != "assistant"),
        "Expected last role User or Tool but got assistant"
    );
    Ok(())
}
