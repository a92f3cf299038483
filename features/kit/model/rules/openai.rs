//! OpenAI's Chat Completions and Responses, after the SDK's comments, the guides to reasoning and
//! function calling, and reported errors.

use std::collections::HashSet;

use serde_json::Value;

use super::Verdict;
use super::shared::{call_ids, is_array_without_items, is_combined, is_word, subschemas};
use crate::kit::matching::{items, text_of};
use crate::kit::model::request::{Request, texts};
use crate::kit::model::script::{Beat, Reply};
use crate::kit::model::vendor::Vendor;

pub struct PhasedText {
    model: String,
    text: String,
    phase: &'static str,
}

/// How models from GPT-5.3 on label the text of a reply.
pub fn phase(reply: &Reply, request: &Request) -> Option<&'static str> {
    let goes_on = reply.iter().any(|beat| matches!(beat, Beat::Call { .. }));
    (request.version() >= (5, 3)).then_some(if goes_on { "commentary" } else { "final_answer" })
}

/// A reply that breaks off has none.
pub fn phased_texts_in(reply: &Reply, request: &Request) -> Vec<PhasedText> {
    if matches!(reply.last(), Some(Beat::Stall | Beat::KeepAlive | Beat::HangUp | Beat::Reset)) {
        return Vec::new();
    }
    let phased = |beat: &Beat| match (beat, phase(reply, request)) {
        (Beat::Say(text), Some(phase)) => {
            Some(PhasedText { model: request.model().into(), text: text.clone(), phase })
        }
        _ => None,
    };
    reply.iter().filter_map(phased).collect()
}

pub fn judge_chat(request: &Request) -> Verdict {
    let (body, model, version) = (&request.body, request.model(), request.version());
    let effort = body["reasoning_effort"].as_str();
    either_api(request, effort, 40)?;
    let count = request.tools().count();
    require!(
        count <= 128,
        "Invalid 'tools': array too long. Expected at most 128, but got {count}."
    );
    require!(count > 0 || body["tools"].is_null(), "Invalid 'tools': empty array.");
    require!(
        version < (5, 0) || body["max_tokens"].is_null(),
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    );
    let reasons = effort.map_or(version >= (5, 6), |effort| effort != "none");
    require!(
        count == 0 || !reasons || version < (5, 4),
        "Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. \
         To use function tools, use /v1/responses or set reasoning_effort to 'none'."
    );
    Ok(())
}

pub fn judge_responses(request: &Request, said: &[PhasedText]) -> Verdict {
    either_api(request, request.body["reasoning"]["effort"].as_str(), 64)?;
    require!(
        request.body["max_output_tokens"].as_u64().is_none_or(|count| count >= 16),
        "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16."
    );
    let mut ids = HashSet::new();
    for (index, item) in request.messages().iter().enumerate() {
        let kind = item["type"].as_str().unwrap_or("message");
        if let Some(id) = item["id"].as_str() {
            let prefix = match kind {
                "reasoning" => "rs",
                "message" => "msg",
                _ => "fc",
            };
            require!(
                id.starts_with(prefix),
                "Invalid 'input[{index}].id'. Expected an ID that begins with '{prefix}'."
            );
            require!(ids.insert(id), "Duplicate item found with id {id}.");
        }
        match kind {
            "reasoning" => reasoning(item, &request.messages()[index + 1..])?,
            "message" => message(item, request.model(), said)?,
            _ => {}
        }
    }
    Ok(())
}

fn reasoning(item: &Value, later: &[Value]) -> Verdict {
    let (id, sealed) = (&item["id"], &item["encrypted_content"]);
    require!(
        sealed.is_string(),
        "Item with id {id} not found. Items are not persisted when `store` is set to false."
    );
    require!(
        *sealed == Vendor::OpenAi.seal(),
        "The encrypted content for item {id} could not be verified."
    );
    let next = later.iter().find(|item| item["type"] != "reasoning");
    require!(
        next.is_some_and(|next| next["type"] == "function_call" || next["role"] == "assistant"),
        "Item {id} of type 'reasoning' was provided without its required following item."
    );
    Ok(())
}

fn message(item: &Value, model: &str, said: &[PhasedText]) -> Verdict {
    let is_assistant = item["role"] == "assistant";
    for part in items(&item["content"]) {
        let kind = text_of(&part["type"]);
        require!(
            kind.starts_with("input_") != is_assistant,
            "Invalid value: '{kind}' for the role {}.",
            item["role"]
        );
    }
    require!(is_assistant || item["phase"].is_null(), "Unknown parameter: 'phase'.");
    // The real server takes this and answers worse, which no scenario could see.
    let text = texts(&item["content"]).concat();
    let alike = said.iter().filter(|it| is_assistant && it.model == model && it.text == text);
    let phases: Vec<_> = alike.map(|it| it.phase).collect();
    require!(
        phases.is_empty() || phases.iter().any(|phase| item["phase"] == *phase),
        "The message {text:?} came back without its phase."
    );
    Ok(())
}

fn either_api(request: &Request, effort: Option<&str>, longest_id: usize) -> Verdict {
    let (body, model, version) = (&request.body, request.model(), request.version());
    for id in request.messages().iter().flat_map(call_ids) {
        require!(
            (1..=longest_id).contains(&id.len()),
            "Invalid call id {id}: expected a length of 1 to {longest_id}."
        );
    }
    for (name, schema) in request.tools() {
        require!(
            is_word(name, "_-", 64),
            "Invalid name '{name}': expected the pattern '^[a-zA-Z0-9_-]{{1,64}}$'."
        );
        require!(
            !is_combined(schema),
            "Invalid schema for function '{name}': schema must not have 'oneOf'/'anyOf'/'allOf' at the top level."
        );
        require!(
            !subschemas(schema).into_iter().any(is_array_without_items),
            "Invalid schema for function '{name}': array schema missing items."
        );
    }
    require!(
        body["prompt_cache_key"].as_str().is_none_or(|key| key.len() <= 64),
        "Invalid 'prompt_cache_key': string too long. Expected a string with maximum length 64."
    );
    if !model.starts_with("gpt-") {
        return Ok(());
    }
    let marks = body["prompt_cache_options"].is_object()
        || request.raw.contains(r#""prompt_cache_breakpoint":"#);
    require!(!marks || version >= (5, 6), "prompt_cache_breakpoint is not supported on this model");
    let always_reasons = model.contains("-astra")
        || model.contains("-pro")
        || (model.contains("-sol") && version >= (6, 1));
    let is_supported = match effort {
        None => true,
        Some("none") => version >= (5, 1) && !always_reasons,
        Some("minimal") => version == (5, 0),
        Some("xhigh") => version >= (5, 2),
        Some("max") => version >= (5, 6),
        Some(_) => version >= (5, 0),
    };
    require!(
        is_supported,
        "Unsupported value: {effort:?} is not supported with the '{model}' model."
    );
    let reasons = effort.map_or(version == (5, 0) || version >= (5, 5), |effort| effort != "none");
    require!(
        !reasons || body["temperature"].as_f64().is_none_or(|value| value == 1.0),
        "Unsupported parameter: 'temperature' is not supported with this model."
    );
    let limit = body["max_output_tokens"].as_u64().or(body["max_completion_tokens"].as_u64());
    require!(
        limit <= Some(128_000),
        "max_tokens is too large: this model supports at most 128000."
    );
    Ok(())
}
