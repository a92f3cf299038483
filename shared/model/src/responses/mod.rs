//! OpenAI's Responses API, used without state on the server: each request holds the whole history.

mod decode;
mod encode;
#[cfg(test)]
mod tests;

use crate::api::Api;
use crate::chat::CHAT;

/// A reply has one text, in which this keeps its messages apart.
const BETWEEN_MESSAGES: &str = "\n\n";

pub(crate) const RESPONSES: Api = Api {
    path: |base| format!("{}/responses", base.trim_end_matches("/responses")),
    open: |opening, out| Box::new(encode::ResponsesEncoder::open(opening, out)),
    decoder: || Box::<decode::ResponsesDecoder>::default(),
    ..CHAT
};
