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
use crate::api::{Api, Decoder, Encoder, Opening};

pub(crate) struct Chat;

impl Api for Chat {
    fn vendor_base(&self) -> &'static str {
        "https://api.openai.com/v1"
    }

    fn path(&self, base: &str) -> String {
        format!("{}/chat/completions", base.trim_end_matches("/chat/completions"))
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    fn open(&self, opening: &Opening<'_>, out: &mut Vec<u8>) -> Box<dyn Encoder> {
        Box::new(encode::ChatEncoder::open(opening, out))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::ChatDecoder>::default()
    }
}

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
