//! The order of a reply's thinking, text and calls, which servers want back as they sent it.
//!
//! A `Reply` holds its text and its calls apart. So `sealed` holds, among the blocks of thinking,
//! a [`Mark`] for each text and call. Without marks the order is thinking, text, calls.

use coddy_store::{Reply, ToolCall};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::content::is_blank;

/// It has no `type`, which tells it from a server's block.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mark {
    /// The reply's text from this byte up to the next such mark.
    Text {
        from: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        phase: Option<String>,
    },
    /// The next call.
    Call,
}

/// Collects `Reply::sealed` while a reply arrives.
#[derive(Default)]
pub(crate) struct Order(Vec<Value>);

impl Order {
    pub fn thought(&mut self, block: Value) {
        self.0.push(block);
    }

    pub fn open_thought(&mut self) -> Option<&mut Value> {
        self.0.iter_mut().rfind(|entry| is_thought(entry))
    }

    pub fn text(&mut self, from: usize, phase: Option<&str>) {
        self.0.push(json!(Mark::Text { from, phase: phase.map(str::to_owned) }));
    }

    pub fn call(&mut self) {
        self.0.push(json!(Mark::Call));
    }

    /// Leaves the marks out if they say nothing new.
    pub fn seal(&mut self) -> Vec<Value> {
        let mut entries = std::mem::take(&mut self.0);
        let thoughts = entries.iter().take_while(|entry| is_thought(entry)).count();
        let mut rest = entries[thoughts..].iter().map(|entry| Mark::deserialize(entry).ok());
        let is_usual =
            matches!(rest.next(), None | Some(Some(Mark::Call | Mark::Text { phase: None, .. })))
                && rest.all(|mark| matches!(mark, Some(Mark::Call)));
        if is_usual {
            entries.truncate(thoughts);
        }
        entries
    }
}

pub(crate) enum Block<'a> {
    Thought(&'a Value),
    /// Never blank.
    Text {
        text: &'a str,
        phase: Option<String>,
    },
    Call(&'a ToolCall),
}

/// All the text and every call, whatever the marks say, and the thinking that `keeps` accepts.
pub(crate) fn blocks<'a>(
    reply: &'a Reply,
    sealed: &'a [Value],
    keeps: impl Fn(&Value) -> bool,
) -> Vec<Block<'a>> {
    let (mut blocks, mut calls) = (Vec::new(), reply.calls.iter());
    // Where in `blocks` the latest text is, and where in the reply it starts.
    let mut latest: Option<(usize, usize)> = None;
    for entry in sealed {
        match Mark::deserialize(entry) {
            Ok(Mark::Call) => blocks.extend(calls.next().map(Block::Call)),
            Ok(Mark::Text { from, phase }) => {
                let mut start = 0;
                if let Some((place, before)) = latest
                    && let Block::Text { text, .. } = &mut blocks[place]
                {
                    start = reply.text.floor_char_boundary(from).max(before);
                    *text = &reply.text[before..start];
                }
                latest = Some((blocks.len(), start));
                blocks.push(Block::Text { text: &reply.text[start..], phase });
            }
            Err(_) if keeps(entry) => blocks.push(Block::Thought(entry)),
            Err(_) => {}
        }
    }
    if latest.is_none() {
        let thoughts = blocks.iter().take_while(|block| matches!(block, Block::Thought(_))).count();
        blocks.insert(thoughts, Block::Text { text: &reply.text, phase: None });
    }
    blocks.extend(calls.map(Block::Call));
    blocks.retain(|block| !matches!(block, Block::Text { text, .. } if is_blank(text)));
    // Servers refuse thinking that led to nothing.
    while matches!(blocks.last(), Some(Block::Thought(_))) {
        blocks.pop();
    }
    blocks
}

fn is_thought(entry: &Value) -> bool {
    entry["type"].is_string()
}
