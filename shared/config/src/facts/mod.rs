//! What is known about a model without asking anyone.
//!
//! The facts come from an embedded table, which `facts/generate.py` writes.

mod lookup;
pub(crate) mod table;
#[cfg(test)]
mod tests;

pub use lookup::Lookup;
pub(crate) use lookup::undated;

use crate::Tariff;

/// Every reasoning level, weakest first.
const LEVELS: [&str; 6] = ["minimal", "low", "medium", "high", "xhigh", "max"];

#[derive(Debug, Clone, PartialEq)]
pub struct Facts {
    /// Whose list has the model: `anthropic`, `openai`, `openrouter`, `gemini`, `deepseek`…
    pub vendor: &'static str,
    /// Its name in that list, which may differ from the name that was looked up.
    pub id: &'static str,
    pub context_tokens: u64,
    /// The most that one reply may hold, reasoning included. At some hosts, the whole context.
    pub output_tokens: u64,
    pub tariff: Option<Tariff>,
    /// Weakest first, without `off`. Empty for a model that does not reason.
    pub levels: Vec<&'static str>,
    /// By the effort `none`, `thinking: disabled`, or the switch of its `thinking_format`.
    pub can_stop_reasoning: bool,
    pub sees_images: bool,
    /// In one request.
    pub max_images: Option<usize>,
    pub temperature: Temperature,
    /// Messages: takes `thinking: adaptive` with an effort, not a budget.
    pub adaptive_thinking: bool,
    /// Messages: a thinking block holds only while all before it is unchanged, and the model takes
    /// `thinking.block_binding`.
    pub binds_thinking: bool,
    /// Chat Completions: how a level is spelled.
    pub thinking_format: ThinkingFormat,
    /// Chat Completions: every assistant message must have `reasoning_content`.
    pub wants_reasoning_content: bool,
    /// Chat Completions: caches only up to a `cache_control` mark.
    pub cache_control: bool,
    /// Chat Completions: `max_tokens` or `max_completion_tokens`.
    pub max_tokens_field: &'static str,
    /// Takes OpenAI's `prompt_cache_breakpoint`.
    pub cache_breakpoints: bool,
    /// Its maker's list lacks it, so it is recognised but not offered.
    pub is_old: bool,
}

/// When a model takes a temperature.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Temperature {
    Always,
    WithoutReasoning,
    Never,
}

#[derive(Debug, Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum ThinkingFormat {
    /// `reasoning_effort`.
    Effort,
    /// `reasoning: {effort}`.
    OpenRouter,
    /// `thinking: {type: enabled | disabled}`, beside `reasoning_effort`.
    DeepSeek,
    /// `reasoning: {enabled}`, beside `reasoning_effort`.
    Together,
}

impl Facts {
    /// The effort to send for a level: `none` for `off` where the model can stop reasoning, else
    /// the nearest level that it has. A word that is no known level is kept.
    pub fn effort<'a>(&self, level: &'a str) -> &'a str {
        let rank = |level: &str| LEVELS.iter().position(|each| *each == level);
        let wanted = match level {
            "off" if self.can_stop_reasoning => return "none",
            "off" => Some(0),
            _ => rank(level),
        };
        if wanted.is_none() {
            return level;
        }
        let at_least = self.levels.iter().find(|each| rank(each) >= wanted);
        at_least.or(self.levels.last()).copied().unwrap_or(level)
    }
}
