//! OpenAI's Responses API, used without state on the server: each request holds the whole history.

mod decode;
mod encode;
#[cfg(test)]
mod tests;

use crate::api::{Api, Decoder, Encoder, Opening};
use crate::chat::Chat;

/// A reply has one text, in which this keeps its messages apart.
const BETWEEN_MESSAGES: &str = "\n\n";

pub(crate) struct Responses;

impl Api for Responses {
    fn vendor_base(&self) -> &'static str {
        Chat.vendor_base()
    }

    fn path(&self, base: &str) -> String {
        format!("{}/responses", base.trim_end_matches("/responses"))
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        Chat.headers(key)
    }

    fn open(&self, opening: &Opening<'_>, out: &mut Vec<u8>) -> Box<dyn Encoder> {
        Box::new(encode::ResponsesEncoder::open(opening, out))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::ResponsesDecoder>::default()
    }
}
