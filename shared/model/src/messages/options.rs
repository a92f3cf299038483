//! The settings of a Messages request, in the spelling that each model accepts.

use coddy_config::{ModelConfig, Temperature};
use serde_json::{Value, json};

use crate::api::Opening;
use crate::family::Family;

const MIN_BUDGET_TOKENS: u64 = 1_024;
/// The output limits of models that the table does not know.
const CLAUDE_OUTPUT_TOKENS: u64 = 32_000;
const OTHER_OUTPUT_TOKENS: u64 = 8_192;

/// A Claude that the table does not know is taken for a new one, unless its name says otherwise.
fn is_claude_5_or_later(row: &ModelConfig) -> bool {
    let is_numbered_lower = || ["-2.", "-3", "-4"].iter().any(|old| row.api_id().contains(old));
    let is_new = match row.facts() {
        Some(facts) => facts.adaptive_thinking && !facts.id.contains("-4"),
        None => !is_numbered_lower(),
    };
    is_new && Family::of(row.api_id()) == Family::Claude
}

/// Whether a block of thinking is refused once anything before it has changed.
pub(super) fn binds_thinking(row: &ModelConfig) -> bool {
    row.facts().map_or_else(|| is_claude_5_or_later(row), |facts| facts.binds_thinking)
}

pub(super) fn options(opening: &Opening<'_>) -> Value {
    let (row, facts) = (opening.row, opening.row.facts());
    let thinks_unasked = is_claude_5_or_later(row);
    let is_adaptive = facts.map_or(thinks_unasked, |facts| facts.adaptive_thinking);
    let max_tokens = max_tokens(opening);

    let streams = row.stream.unwrap_or(true);
    let mut request = json!({"model": row.api_id(), "max_tokens": max_tokens, "stream": streams});
    match opening.reasoning {
        None if thinks_unasked => request["thinking"] = adaptive(row),
        None => {}
        // Some reject `disabled`, and others then write their calls as text.
        Some("off") if thinks_unasked => request["output_config"] = json!({"effort": "low"}),
        Some("off") => request["thinking"] = json!({"type": "disabled"}),
        Some(level) if is_adaptive => {
            request["thinking"] = adaptive(row);
            request["output_config"] = json!({"effort": level});
        }
        Some(level) => {
            let budget = budget(level).min(max_tokens / 4 * 3).max(MIN_BUDGET_TOKENS);
            request["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
        }
    }
    let reasons = thinks_unasked || !matches!(opening.reasoning, None | Some("off"));
    let takes_temperature = !reasons && facts.is_none_or(|it| it.temperature != Temperature::Never);
    if let Some(temperature) = row.temperature.filter(|_| takes_temperature) {
        request["temperature"] = temperature.into();
    }
    request
}

fn adaptive(row: &ModelConfig) -> Value {
    // Without `display`, newer models show nothing for as long as they think.
    let mut thinking = json!({"type": "adaptive", "display": "summarized"});
    if binds_thinking(row) {
        thinking["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
    }
    thinking
}

/// The API has no default, and rejects more than a model can write.
fn max_tokens(&Opening { row, family, .. }: &Opening<'_>) -> u64 {
    let most = match row.facts() {
        Some(facts) => facts.output_tokens,
        None if family == Family::Claude && !row.api_id().contains("claude-3") => {
            CLAUDE_OUTPUT_TOKENS
        }
        None => OTHER_OUTPUT_TOKENS,
    };
    if row.max_tokens > 0 { row.max_tokens } else { most.min(row.context_tokens() / 4) }
}

fn budget(level: &str) -> u64 {
    match level {
        "minimal" => MIN_BUDGET_TOKENS,
        "low" => 4_000,
        "medium" => 10_000,
        _ => 24_000,
    }
}
