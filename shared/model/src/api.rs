//! What a wire protocol has to supply. A new one is a module and a line in [`of_type`].

use std::borrow::Cow;
use std::ops::Deref;

use bytes::Bytes;
use coddy_config::ModelConfig;
use coddy_store::{Message, ToolSpec};
use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;

use crate::error::Failure;
use crate::family::Family;
use crate::reply::Draft;
use crate::{chat, ids, messages, responses};

/// One more key of an open content part, on both of OpenAI's APIs.
pub(crate) const OPENAI_BREAKPOINT: &str = r#","prompt_cache_breakpoint":{"mode":"explicit"}"#;

pub(crate) fn of_type(provider_type: &str) -> Option<&'static Api> {
    match provider_type {
        "openai" => Some(&chat::CHAT),
        "openai_responses" => Some(&responses::RESPONSES),
        "anthropic" => Some(&messages::MESSAGES),
        _ => None,
    }
}

pub(crate) struct Api {
    /// The vendor's own address, and the default for `api_base`.
    pub vendor_base: &'static str,
    /// The endpoint's path, given that of `api_base` without a closing slash.
    pub path: fn(base: &str) -> String,
    pub headers: fn(key: Option<&str>) -> Vec<(&'static str, String)>,
    /// The `anthropic-beta` header that a model needs.
    pub beta: fn(&ModelConfig) -> Option<&'static str>,
    /// Writes all that comes before the first message.
    pub open: fn(&Opening<'_>, &mut Vec<u8>) -> Box<dyn Encoder>,
    pub decoder: fn() -> Box<dyn Decoder>,
}

/// What stays the same in every request of a prompt.
pub(crate) struct Opening<'a> {
    pub row: &'a ModelConfig,
    pub family: Family,
    pub url: &'a Url,
    pub is_vendor: bool,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub reasoning: Option<&'a str>,
}

impl Opening<'_> {
    pub fn is_at(&self, domain: &str) -> bool {
        self.url.host_str().is_some_and(|host| host.ends_with(domain))
    }

    /// Alike for all requests that start alike, so that siblings reach the same cache.
    pub fn cache_key(&self) -> String {
        let names = self.tools.iter().map(|tool| tool.name.as_str());
        ids::digest(&Vec::from_iter(names.chain([self.system])), 32)
    }
}

pub(crate) trait Encoder: Send + Sync {
    /// Appends to what was written, and never changes it.
    fn push(&mut self, message: &Message, out: &mut Vec<u8>);
    /// Other requests start with what has been written, which ends in a message of the user's.
    fn mark_shared(&mut self, written: &[u8]);
    /// The parts of a whole request body: `written`, and what closes it.
    fn close(&self, written: Bytes) -> Vec<Bytes>;
    /// Images are kept beside what was written.
    fn image_bytes(&self) -> usize;
    /// Whether the body now differs in what the server, in lower case, has said that it minds.
    /// That happens once for each thing.
    fn refit(&self, _refusal: &str) -> bool {
        false
    }
}

pub(crate) trait Decoder: Send + Sync {
    /// Takes the data of one server-sent event.
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, Undecoded>;
    /// Takes a reply that came as one JSON document.
    fn document(&mut self, json: &str, draft: &mut Draft) -> Result<(), Undecoded>;
    /// The reasoning that has to go back with this reply.
    fn sealed(&mut self) -> Vec<Value>;
}

#[derive(PartialEq)]
pub(crate) enum Flow {
    More,
    Last,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Undecoded {
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    #[error(transparent)]
    Failed(#[from] Failure),
}

/// A JSON string that borrows from its event unless it has escapes, even inside an `Option`.
#[derive(Deserialize)]
pub(crate) struct Str<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Deref for Str<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Servers use absent, `null` and `""` alike.
pub(crate) fn or_empty<'a>(field: &'a Option<Str<'_>>) -> &'a str {
    field.as_deref().unwrap_or_default()
}

pub(crate) fn write(value: &Value, out: &mut Vec<u8>) {
    // Neither a `Value` nor a `Vec` can make this fail.
    let _ = serde_json::to_writer(out, value);
}

/// Writes the comma before an item of a list, unless it is the first.
pub(crate) fn begin_item(out: &mut Vec<u8>) {
    if !out.ends_with(b"[") {
        out.push(b',');
    }
}

pub(crate) fn append(item: &Value, out: &mut Vec<u8>) {
    begin_item(out);
    write(item, out);
}

/// Writes an object without its closing brace, so that more keys can follow.
pub(crate) fn write_open(object: &Value, out: &mut Vec<u8>) {
    write(object, out);
    out.pop();
}
