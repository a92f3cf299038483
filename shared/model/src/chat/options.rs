//! The settings of a Chat Completions request, in the spelling that each model accepts.

use coddy_config::{Temperature, ThinkingFormat};
use serde_json::{Value, json};

use crate::api::Opening;
use crate::family::Family;

/// One that the table does not know is taken for a new one.
pub(crate) fn is_openai_reasoner(&Opening { row, family, .. }: &Opening<'_>) -> bool {
    let is_old = || ["gpt-3", "gpt-4"].iter().any(|name| row.api_id().contains(name));
    family == Family::OpenAi && row.facts().map_or_else(|| !is_old(), |it| !it.levels.is_empty())
}

/// A model that cannot stop reasoning gets its lowest level for `off`.
pub(crate) fn effort<'a>(opening: &Opening<'a>) -> Option<&'a str> {
    let (row, level) = (opening.row, opening.reasoning?);
    let is_configured = level != "off" && row.reasoning_levels.is_some();
    Some(match row.facts().filter(|facts| !facts.levels.is_empty() && !is_configured) {
        Some(facts) => facts.effort(level),
        None if level != "off" => level,
        None if is_openai_reasoner(opening) || row.api_id().contains("gpt-oss") => "low",
        None => "none",
    })
}

pub(crate) fn temperature(opening: &Opening<'_>, effort: Option<&str>) -> Option<f64> {
    let rule = match opening.row.facts() {
        Some(facts) => facts.temperature,
        None if is_openai_reasoner(opening) => Temperature::WithoutReasoning,
        None => Temperature::Always,
    };
    let reasons = effort.map_or_else(|| is_openai_reasoner(opening), |effort| effort != "none");
    let is_taken = rule == Temperature::Always || rule == Temperature::WithoutReasoning && !reasons;
    opening.row.temperature.filter(|_| is_taken)
}

pub(super) fn options(opening: &Opening<'_>) -> Value {
    let (row, streams) = (opening.row, opening.row.stream.unwrap_or(true));
    let effort = effort(opening);

    let mut request = json!({"model": row.api_id(), "stream": streams});
    if streams {
        request["stream_options"] = json!({"include_usage": true});
    }
    if row.max_tokens > 0 {
        let key = match row.facts() {
            Some(facts) => facts.max_tokens_field,
            None if is_openai_reasoner(opening) => "max_completion_tokens",
            None => "max_tokens",
        };
        request[key] = row.max_tokens.into();
    }
    if let Some(temperature) = temperature(opening, effort) {
        request["temperature"] = temperature.into();
    }
    if let Some(effort) = effort {
        set_effort(opening, effort, &mut request);
    }
    request
}

fn set_effort(opening: &Opening<'_>, effort: &str, request: &mut Value) {
    let (facts, reasons) = (opening.row.facts(), effort != "none");
    let format = facts.map_or(ThinkingFormat::Effort, |facts| facts.thinking_format);
    match format {
        ThinkingFormat::Effort => {}
        ThinkingFormat::OpenRouter => request["reasoning"] = json!({"effort": effort}),
        ThinkingFormat::Together => request["reasoning"] = json!({"enabled": reasons}),
        ThinkingFormat::DeepSeek => {
            request["thinking"] = json!({"type": if reasons { "enabled" } else { "disabled" }});
        }
    }
    if format == ThinkingFormat::Effort || reasons && format != ThinkingFormat::OpenRouter {
        request["reasoning_effort"] = effort.into();
    }
    // llama.cpp and vLLM switch thinking in the template. Hosted APIs reject the key.
    if facts.is_none() && opening.family != Family::OpenAi && opening.url.scheme() == "http" {
        request["chat_template_kwargs"] = json!({"enable_thinking": reasons});
    }
}
