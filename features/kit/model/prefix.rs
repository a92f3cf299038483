//! A request as the sequence of pieces that a model reads. Caches and signatures depend on its prefixes.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::request::{Request, without_cache_marks};
use crate::kit::matching::items;

const BYTES_PER_TOKEN: usize = 4;
const TOKENS_PER_IMAGE: usize = 1_000;

pub struct Piece {
    /// Without its breakpoint.
    pub value: Value,
    /// The index of its message. Tools and the system prompt have none.
    pub message: Option<usize>,
    pub is_breakpoint: bool,
}

impl Piece {
    pub fn tokens(&self) -> u64 {
        let text = self.value.to_string();
        let is_image = text.contains(r#""data:image/"#) || text.contains(r#""media_type":"image/"#);
        (if is_image { TOKENS_PER_IMAGE } else { text.len() / BYTES_PER_TOKEN }) as u64
    }
}

/// The tools, the system prompt, then each message's head and blocks.
pub fn pieces(request: &Request) -> Vec<Piece> {
    let body = &request.body;
    let preamble = [&body["tools"], &body["system"], &body["instructions"]];
    let mut pieces: Vec<_> = preamble.iter().flat_map(|part| blocks(part, None)).collect();
    for (index, message) in request.messages().iter().enumerate() {
        let mut head = message.as_object().cloned().unwrap_or_default();
        let content = head.shift_remove("content").or_else(|| head.shift_remove("output"));
        pieces.push(piece(&head.into(), Some(index)));
        pieces.extend(blocks(&content.unwrap_or_default(), Some(index)));
    }
    pieces
}

/// A string is short for one block of text.
fn blocks(content: &Value, message: Option<usize>) -> Vec<Piece> {
    if content.is_string() {
        return vec![piece(&json!({"text": content}), message)];
    }
    items(content).iter().map(|block| piece(block, message)).collect()
}

fn piece(block: &Value, message: Option<usize>) -> Piece {
    let mut value = without_cache_marks(block);
    let is_breakpoint = value != *block;
    if value["text"].is_string() {
        value = value["text"].take();
    }
    Piece { value, message, is_breakpoint }
}

/// The digest of a prefix that has grown by one piece.
pub fn extend(digest: u64, piece: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    (digest, piece.to_string()).hash(&mut hasher);
    hasher.finish()
}
