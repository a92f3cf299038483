//! OpenAI's Chat Completions API, as OpenAI and the many compatible servers speak it.

mod calls;
mod decode;
mod encode;
mod options;
mod roles;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::options::{effort, is_openai_reasoner, temperature};
use crate::api::Api;

pub(crate) const CHAT: Api = Api {
    vendor_base: "https://api.openai.com/v1",
    path: |base| format!("{}/chat/completions", base.trim_end_matches("/chat/completions")),
    headers: |key| Vec::from_iter(key.map(|key| ("authorization", format!("Bearer {key}")))),
    beta: |_| None,
    open: |opening, out| Box::new(encode::ChatEncoder::open(opening, out)),
    decoder: || Box::<decode::ChatDecoder>::default(),
};

/// An entry of `Reply::sealed`: a field that the server produced and wants back. Others reject it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Seal {
    /// DeepSeek, Kimi and llama.cpp. The text is `Reply::reasoning`.
    ReasoningContent,
    /// OpenRouter.
    ReasoningDetails(Vec<Value>),
    /// Gemini's signature, on the call at this place.
    ExtraContent { call: usize, value: Value },
}
