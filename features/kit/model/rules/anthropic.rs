//! Anthropic's Messages. Each function names its page of the Claude docs.

use std::collections::HashSet;

use serde_json::Value;

use super::shared::{call_ids, is_combined, is_word, subschemas};
use super::{Verdict, images};
use crate::kit::matching::items;
use crate::kit::model::prefix::pieces;
use crate::kit::model::request::{Request, blocks, texts};

const JSON_TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

pub fn judge(request: &Request) -> Verdict {
    require!(
        request.headers.contains_key("anthropic-version"),
        "anthropic-version: header is required"
    );
    parameters(request)?;
    messages(request)?;
    judge_for_claude(request)
}

/// What Claude asks through any API.
pub fn judge_for_claude(request: &Request) -> Verdict {
    // "Prompt caching"
    let marked = pieces(request).iter().filter(|piece| piece.is_breakpoint).count();
    let marked = marked + usize::from(request.body.get("cache_control").is_some());
    require!(
        marked <= 4,
        "A maximum of 4 blocks with cache_control may be provided. Found {marked}."
    );
    let mut ids = HashSet::new();
    for id in request.messages().iter().flat_map(call_ids) {
        require!(
            is_word(&id, "_-", usize::MAX),
            "tool_use.id: {id} should match pattern '^[a-zA-Z0-9_-]+$'"
        );
        require!(ids.insert(id.clone()), "`tool_use` ids must be unique: {id}");
    }
    schemas(request)?;
    vision(request)
}

/// "Troubleshooting thinking" and "Models overview"
fn parameters(request: &Request) -> Verdict {
    let (body, model, version) = (&request.body, request.model(), request.version());
    let Some(max_tokens) = body["max_tokens"].as_u64().filter(|count| *count > 0) else {
        return Err("max_tokens: Field required".into());
    };
    let thinking = body["thinking"]["type"].as_str().unwrap_or_default();
    if thinking == "enabled" {
        let budget = body["thinking"]["budget_tokens"].as_u64().unwrap_or_default();
        require!(
            budget >= 1_024,
            "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024"
        );
        require!(budget < max_tokens, "`max_tokens` must be greater than `thinking.budget_tokens`");
    }
    let sets_temperature = body["temperature"].as_f64().is_some_and(|value| value != 1.0);
    require!(
        !(sets_temperature && matches!(thinking, "enabled" | "adaptive")),
        "`temperature` may only be set to 1 when thinking is enabled"
    );
    if !model.contains("claude") {
        return Ok(());
    }
    let most = if version >= (4, 6) { 128_000 } else { 64_000 };
    require!(
        max_tokens <= most,
        "max_tokens: {max_tokens} > {most}, which is the maximum for {model}"
    );
    require!(!sets_temperature || version < (4, 7), "`temperature` is deprecated for this model.");
    let always_thinks = model.contains("fable") || (version >= (5, 5) && !model.contains("haiku"));
    let is_supported = match thinking {
        "enabled" => version < (4, 7),
        "adaptive" => version >= (4, 6),
        "disabled" => !always_thinks,
        _ => true,
    };
    require!(is_supported, "\"thinking.type.{thinking}\" is not supported for this model.");
    let effort = body["output_config"]["effort"].as_str();
    let is_supported = match effort {
        None => true,
        Some("xhigh") => version >= (4, 7),
        Some("low" | "medium" | "high") if model.contains("opus") => version >= (4, 5),
        Some(_) => version >= (4, 6),
    };
    require!(is_supported, "This model does not support the effort {effort:?}.");
    let ends_with_user = request.messages().last().is_some_and(|last| last["role"] != "assistant");
    require!(
        ends_with_user || version < (4, 6),
        "This model does not support assistant message prefill."
    );
    Ok(())
}

/// "Messages" and "Handle tool calls"
fn messages(request: &Request) -> Verdict {
    let is_blank = |content: &Value| texts(content).iter().any(|text| text.trim().is_empty());
    require!(
        !is_blank(&request.body["system"]),
        "system: text content blocks must contain non-whitespace text"
    );
    for (index, message) in request.messages().iter().enumerate() {
        let content = &message["content"];
        require!(
            content.is_string() || !items(content).is_empty(),
            "messages.{index}: all messages must have non-empty content"
        );
        require!(
            !is_blank(content),
            "messages.{index}: text content blocks must contain non-whitespace text"
        );
        let is_result = |block: &&Value| block["type"] == "tool_result";
        require!(
            !items(content).iter().skip_while(is_result).any(|block| is_result(&block)),
            "messages.{index}: `tool_result` blocks must come first"
        );
        for result in blocks(message, "tool_result") {
            let content = &result["content"];
            require!(
                content.is_string() || !is_blank(content),
                "messages.{index}: text content blocks must be non-empty"
            );
            require!(
                result["is_error"] != true || !texts(content).concat().is_empty(),
                "messages.{index}: content cannot be empty if `is_error` is true"
            );
        }
        require!(
            blocks(message, "tool_use").all(|call| call["input"].is_object()),
            "messages.{index}: tool_use.input: Input should be a valid dictionary"
        );
        require!(
            items(content).last().is_none_or(|last| last["type"] != "thinking"),
            "messages.{index}: The final block in an assistant message cannot be `thinking`."
        );
    }
    Ok(())
}

/// "Define tools", and the errors that users of MCP servers report
fn schemas(request: &Request) -> Verdict {
    for (name, schema) in request.tools() {
        require!(
            is_word(name, "_-", 128),
            "tools: {name} should match pattern '^[a-zA-Z0-9_-]{{1,128}}$'"
        );
        require!(
            !is_combined(schema),
            "tools.{name}: input_schema does not support oneOf, allOf, or anyOf at the top level"
        );
        let mut keys = schema["properties"].as_object().into_iter().flat_map(|map| map.keys());
        require!(
            keys.all(|key| is_word(key, "_.-", 64)),
            "tools.{name}: Property keys should match pattern '^[a-zA-Z0-9_.-]{{1,64}}$'"
        );
        let is_valid = |schema: &Value| {
            schema["type"].as_str().is_none_or(|kind| JSON_TYPES.contains(&kind))
                && schema.get("required").is_none_or(Value::is_array)
                && !schema["items"].is_array()
        };
        require!(
            subschemas(schema).into_iter().all(is_valid),
            "tools.{name}: JSON schema is invalid. It must match JSON Schema draft 2020-12"
        );
    }
    Ok(())
}

/// "Vision"
fn vision(request: &Request) -> Verdict {
    require!(request.raw.len() <= 32_000_000, "Request exceeds the maximum size");
    let images = images::all(request);
    let most = if request.version() >= (4, 6) { 600 } else { 100 };
    require!(images.len() <= most, "too much media: {} images > {most}", images.len());
    let longest = if images.len() > 20 { 2_000 } else { 8_000 };
    for image in &images {
        let ((width, height), bytes) = (image.sides()?, image.base64.len());
        require!(bytes <= 5 << 20, "image exceeds 5 MB maximum: {bytes} bytes > 5242880 bytes");
        require!(
            width.max(height) <= longest,
            "At least one of the image dimensions exceed max allowed size: {longest} pixels"
        );
    }
    Ok(())
}
