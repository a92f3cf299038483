//! Anthropic's Messages API.

mod decode;
mod encode;
mod options;
#[cfg(test)]
mod tests;

use coddy_config::ModelConfig;

use crate::api::{Api, Decoder, Encoder, Opening};

pub(crate) const BREAKPOINT: &str = r#","cache_control":{"type":"ephemeral"}"#;

pub(crate) struct Messages;

impl Api for Messages {
    fn vendor_base(&self) -> &'static str {
        "https://api.anthropic.com"
    }

    fn path(&self, base: &str) -> String {
        format!("{}/v1/messages", base.trim_end_matches("/messages").trim_end_matches("/v1"))
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let key = key.map(|key| ("x-api-key", key.to_owned()));
        key.into_iter().chain([("anthropic-version", "2023-06-01".to_owned())]).collect()
    }

    fn model_headers(&self, row: &ModelConfig) -> &'static [(&'static str, &'static str)] {
        if options::binds_thinking(row) {
            &[("anthropic-beta", "thinking-binding-controls-2026-08-01")]
        } else {
            &[]
        }
    }

    fn open(&self, opening: &Opening<'_>, out: &mut Vec<u8>) -> Box<dyn Encoder> {
        Box::new(encode::MessagesEncoder::open(opening, out))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::MessagesDecoder>::default()
    }
}
