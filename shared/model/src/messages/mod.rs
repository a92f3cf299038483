//! Anthropic's Messages API.

mod decode;
mod encode;
mod options;
#[cfg(test)]
mod tests;

use crate::api::Api;

pub(crate) const BREAKPOINT: &str = r#","cache_control":{"type":"ephemeral"}"#;

pub(crate) const MESSAGES: Api = Api {
    vendor_base: "https://api.anthropic.com",
    path: |base| {
        format!("{}/v1/messages", base.trim_end_matches("/messages").trim_end_matches("/v1"))
    },
    headers: |key| {
        let key = key.map(|key| ("x-api-key", key.to_owned()));
        key.into_iter().chain([("anthropic-version", "2023-06-01".to_owned())]).collect()
    },
    beta: |row| options::binds_thinking(row).then_some("thinking-binding-controls-2026-08-01"),
    open: |opening, out| Box::new(encode::MessagesEncoder::open(opening, out)),
    decoder: || Box::<decode::MessagesDecoder>::default(),
};
