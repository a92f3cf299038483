//! What a model replies, and the draft that decoders build it in.

use std::collections::VecDeque;

use coddy_config::{Price, Tariff};
use coddy_store::{ToolCall, Usage};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::Finish;
use crate::content::is_blank;
use crate::error::{Failure, Result};

pub(crate) const MAX_REPLY_BYTES: usize = 32 << 20;
/// What a block counts for against the size of a reply, even when it is empty.
pub(crate) const BLOCK_BYTES: usize = 256;
const MAX_CALLS: usize = 1024;
const MAX_PIECE_BYTES: usize = 32 << 10;

#[derive(Debug, Clone, PartialEq)]
pub enum Piece {
    Text(String),
    Thought(String),
    Done(Completion),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Completion {
    /// With the provider's ids, which may be empty or repeat.
    pub calls: Vec<ToolCall>,
    /// The indexes of the calls whose arguments are incomplete. They must not run.
    pub cut_short: Vec<usize>,
    /// For `Reply::sealed`.
    pub sealed: Vec<Value>,
    pub usage: Option<Usage>,
    pub finish: Finish,
}

#[derive(Default)]
pub(crate) struct Draft {
    /// Text and thoughts that nobody has taken yet. Only the last one can still grow.
    pub pieces: VecDeque<Piece>,
    pub calls: Vec<ToolCall>,
    pub usage: Option<Usage>,
    pub finish: Option<Finish>,
    size: usize,
    text_bytes: usize,
}

impl Draft {
    /// How much the model has written. It is making progress as long as this grows.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Where in the reply's text the next of it will stand.
    pub fn text_bytes(&self) -> usize {
        self.text_bytes
    }

    pub fn count(&mut self, bytes: usize) -> Result<()> {
        self.size += bytes;
        if self.size > MAX_REPLY_BYTES {
            return Err(Failure::too_large("the reply", MAX_REPLY_BYTES));
        }
        Ok(())
    }

    pub fn text(&mut self, text: &str) -> Result<()> {
        self.text_bytes += text.len();
        self.append(text, false)
    }

    pub fn thought(&mut self, text: &str) -> Result<()> {
        self.append(text, true)
    }

    fn append(&mut self, mut rest: &str, is_thought: bool) -> Result<()> {
        self.count(rest.len())?;
        while !rest.is_empty() {
            let (part, after) = rest.split_at(rest.floor_char_boundary(MAX_PIECE_BYTES));
            match (self.pieces.back_mut(), is_thought) {
                (Some(Piece::Text(last)), false) | (Some(Piece::Thought(last)), true)
                    if last.len() + part.len() <= MAX_PIECE_BYTES =>
                {
                    last.push_str(part);
                }
                (_, false) => self.pieces.push_back(Piece::Text(part.into())),
                (_, true) => self.pieces.push_back(Piece::Thought(part.into())),
            }
            rest = after;
        }
        Ok(())
    }

    /// Returns the new call's place in `calls`.
    pub fn open_call(&mut self, id: &str, name: &str) -> Result<usize> {
        if self.calls.len() == MAX_CALLS {
            let cause = format!("the reply has more than {MAX_CALLS} tool calls");
            return Err(Failure::fatal(cause, "set max_tokens for this model"));
        }
        self.count(id.len() + name.len())?;
        self.calls.push(ToolCall { id: id.into(), name: name.into(), ..ToolCall::default() });
        Ok(self.calls.len() - 1)
    }

    pub fn arguments(&mut self, call: usize, more: &str) -> Result<()> {
        self.count(more.len())?;
        self.calls[call].arguments.push_str(more);
        Ok(())
    }

    /// Ends the reply: its last piece is now `Done`.
    pub fn complete(&mut self, sealed: Vec<Value>, tariff: Option<Tariff>) {
        let finish = self.finish.unwrap_or_default();
        let was_stopped = finish != Finish::Stop;
        let (mut calls, mut cut_short) = (std::mem::take(&mut self.calls), Vec::new());
        for (index, call) in calls.iter_mut().enumerate() {
            if is_blank(&call.arguments) && !was_stopped {
                call.arguments = "{}".into();
            }
            let parsed = serde_json::from_str::<IgnoredAny>(&call.arguments);
            if parsed.is_err_and(|error| was_stopped || error.is_eof()) {
                cut_short.push(index);
            }
        }
        let priced = |usage: Usage| {
            let price = tariff.and_then(|it| it.price(usage.input_tokens, usage.cost.is_some()));
            Usage { cost: price.map(|price| cost(usage, price)).or(usage.cost), ..usage }
        };
        let usage = self.usage.map(priced);
        self.pieces.push_back(Piece::Done(Completion { calls, cut_short, sealed, usage, finish }));
    }
}

/// What OpenRouter charged, and with the user's own key what the vendor did.
pub(crate) fn reported_cost(usage: &Value) -> Option<f64> {
    let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64();
    Some(usage["cost"].as_f64()? + upstream.filter(|_| usage["is_byok"] == true).unwrap_or(0.0))
}

fn cost(usage: Usage, price: Price) -> f64 {
    let (read, written) = (usage.cache_read_tokens, usage.cache_write_tokens);
    let fresh = usage.input_tokens.saturating_sub(read).saturating_sub(written);
    let millionths = fresh as f64 * price.input
        + read as f64 * price.cache_read.unwrap_or(price.input)
        + written as f64 * price.cache_write.unwrap_or(price.input)
        + usage.output_tokens as f64 * price.output;
    millionths / 1e6
}
