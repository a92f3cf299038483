//! How Claude's thinking has to come back ("Preserved thinking" and "Prefix checks" in its docs).

use serde_json::Value;

use super::Verdict;
use crate::kit::matching::{items, text_of};
use crate::kit::model::prefix::{Piece, extend, pieces};
use crate::kit::model::request::Request;
use crate::kit::model::script::{Beat, Reply};
use crate::kit::model::vendor::Vendor;

const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";

/// What a real signature would hold.
pub struct Thought {
    text: String,
    place: Place,
    /// Of the system prompt, the tools and the earlier messages, thinking aside.
    prefix: u64,
    /// The thought before it.
    previous: Option<String>,
}

/// What stands before a thought in its own message.
#[derive(Default, Clone, Copy, PartialEq)]
struct Place {
    calls: usize,
    has_text: bool,
}

pub fn thoughts_in(reply: &Reply, request: &Request) -> Vec<Thought> {
    let pieces = pieces(request);
    let prefix = digests(&pieces).pop().unwrap_or_default();
    let earlier = pieces.iter().rfind(|piece| piece.value["type"] == "thinking");
    let mut previous = earlier.map(|piece| text_of(&piece.value["thinking"]));
    let (mut thoughts, mut place) = (Vec::new(), Place::default());
    for beat in reply {
        match beat {
            Beat::Think(text) => {
                let previous = previous.replace(text.clone());
                thoughts.push(Thought { text: text.clone(), place, prefix, previous });
            }
            Beat::Say(text) => place.has_text |= !text.trim().is_empty(),
            Beat::Call { .. } => place.calls += 1,
            _ => {}
        }
    }
    thoughts
}

pub fn judge(request: &Request, said: &[Thought]) -> Verdict {
    let binding = &request.body["thinking"]["block_binding"];
    let betas = request.headers.get("anthropic-beta").map(text_of).unwrap_or_default();
    require!(
        binding.is_null() || betas.contains(BINDING_BETA),
        "thinking.block_binding: Extra inputs are not permitted"
    );
    let first_bound = if request.model().contains("fable") { (5, 1) } else { (5, 5) };
    let is_bound =
        request.version() >= first_bound && binding["prefix_mismatch_behavior"] != "drop_block";
    let prefixes = if is_bound { digests(&pieces(request)) } else { Vec::new() };
    let latest = request.messages().iter().rposition(|message| message["role"] == "assistant");
    let mut previous = None;
    for (index, message) in request.messages().iter().enumerate() {
        for (block, place) in thinking_blocks(message) {
            let text = text_of(&block["thinking"]);
            let mut alike: Vec<_> = said.iter().filter(|thought| thought.text == text).collect();
            require!(
                block["signature"] == Vendor::Anthropic.seal() && !alike.is_empty(),
                "messages.{index}: Invalid `signature` in `thinking` block"
            );
            alike.retain(|thought| thought.place == place);
            require!(
                Some(index) != latest || !alike.is_empty(),
                "messages.{index}: `thinking` blocks in the latest assistant message cannot be modified."
            );
            // The oldest thoughts may be left out, but none between two others.
            let follows = |thought: &&Thought| previous.is_none() || thought.previous == previous;
            require!(
                !is_bound
                    || alike.into_iter().filter(follows).any(|it| it.prefix == prefixes[index]),
                "messages.{index}: Invalid `signature` in `thinking` block. The block is bound to a different conversation."
            );
            previous = Some(text);
        }
    }
    Ok(())
}

fn thinking_blocks(message: &Value) -> Vec<(&Value, Place)> {
    let (mut found, mut place) = (Vec::new(), Place::default());
    for block in items(&message["content"]) {
        match block["type"].as_str() {
            Some("thinking") => found.push((block, place)),
            Some("tool_use") => place.calls += 1,
            _ => place.has_text = true,
        }
    }
    found
}

/// The digest of all that stands before each message, and last that of the whole.
fn digests(pieces: &[Piece]) -> Vec<u64> {
    let (mut digests, mut digest) = (Vec::new(), 0);
    for piece in pieces.iter().filter(|piece| piece.value["type"] != "thinking") {
        if piece.message == Some(digests.len()) {
            digests.push(digest);
        }
        digest = extend(digest, &piece.value);
    }
    digests.push(digest);
    digests
}
