//! History as a Responses request.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use coddy_store::{Message, Reply, ToolResult, ToolSpec};
use serde_json::{Value, json};

use crate::api::{Encoder, OPENAI_BREAKPOINT, Opening, append, begin_item, write_open};
use crate::chat::{effort, is_openai_reasoner, temperature};
use crate::content::{Content, Reader, arguments, is_blank, says_nothing, tool_name};
use crate::family::Family;
use crate::order::{Block, blocks};
use crate::splice::{Insert, splice};
use crate::{ids, schema};

pub(super) struct ResponsesEncoder {
    reader: Reader,
    /// Asks for the reasoning to be shown, which not every account may.
    summary: Option<Insert>,
    is_summary_refused: AtomicBool,
    takes_breakpoints: bool,
    /// The breakpoint after what siblings share.
    shared: Option<Insert>,
}

impl ResponsesEncoder {
    pub fn open(opening: &Opening<'_>, out: &mut Vec<u8>) -> Self {
        let (mut request, effort) = (options(opening), effort(opening));
        if !opening.tools.is_empty() {
            let tools = opening.tools.iter().map(|spec| tool(spec, opening.family));
            request["tools"] = tools.collect();
        }
        // `instructions` cannot bear a breakpoint, and without one siblings would share nothing.
        let has_system = !is_blank(opening.system);
        let is_marked = opening.row.facts().is_some_and(|facts| facts.cache_breakpoints);
        if has_system && !is_marked {
            request["instructions"] = opening.system.into();
        }
        write_open(&request, out);
        let mut summary = None;
        // A model that does not reason rejects these.
        if is_openai_reasoner(opening) || effort.is_some() {
            out.extend_from_slice(br#","include":["reasoning.encrypted_content"],"reasoning":"#);
            write_open(&effort.map_or(json!({}), |effort| json!({"effort": effort})), out);
            summary = match effort {
                Some("none") => None,
                Some(_) => Some((out.len(), r#","summary":"auto""#.into())),
                None => Some((out.len(), r#""summary":"auto""#.into())),
            };
            out.push(b'}');
        }
        out.extend_from_slice(br#","input":["#);
        if has_system && is_marked {
            out.extend_from_slice(br#"{"role":"developer","content":["#);
            write_open(&part(&Content::Text(opening.system.into())), out);
            out.extend_from_slice([OPENAI_BREAKPOINT, "}]}"].concat().as_bytes());
        }
        Self {
            reader: Reader::new(opening),
            summary,
            is_summary_refused: AtomicBool::new(false),
            takes_breakpoints: is_marked,
            shared: None,
        }
    }

    fn call_id(&self, id: &str) -> String {
        if self.reader.made_latest_reply { id.to_owned() } else { ids::portable(id) }
    }

    fn assistant(&mut self, reply: &Reply, out: &mut Vec<u8>) {
        let sealed = self.reader.take_reply(reply);
        // The same model id may have been served through another API before.
        let blocks = blocks(reply, sealed, |item| item["type"] == "reasoning");
        let last_text = blocks.iter().rposition(|block| matches!(block, Block::Text { .. }));
        for (place, block) in blocks.into_iter().enumerate() {
            match block {
                Block::Thought(item) => append(item, out),
                Block::Text { text, phase } => {
                    let parted = text.strip_suffix(super::BETWEEN_MESSAGES);
                    let text = parted.filter(|_| Some(place) != last_text).unwrap_or(text);
                    // With blocks of `output_text`, the SDK's type also wants an id and a status.
                    let mut item = json!({"type": "message", "role": "assistant", "content": text});
                    if let Some(phase) = phase {
                        item["phase"] = phase.into();
                    }
                    append(&item, out);
                }
                Block::Call(call) => {
                    let item = json!({
                        "type": "function_call",
                        "call_id": self.call_id(&call.id),
                        "name": tool_name(call),
                        "arguments": arguments(call),
                    });
                    append(&item, out);
                }
            }
        }
    }

    fn result(&mut self, result: &ToolResult, out: &mut Vec<u8>) {
        let mut head = json!({"type": "function_call_output", "call_id": self.call_id(&result.id)});
        match self.reader.result(result) {
            (text, None) => {
                head["output"] = text.into();
                append(&head, out);
            }
            (text, Some(image)) => {
                self.item(&head, "output", &[Content::Text(text), Content::Image(image)], out);
            }
        }
    }

    fn item(&mut self, head: &Value, key: &str, content: &[Content<'_>], out: &mut Vec<u8>) {
        begin_item(out);
        write_open(head, out);
        self.reader.write_list(key, content, part, out);
        out.push(b'}');
    }
}

impl Encoder for ResponsesEncoder {
    fn push(&mut self, message: &Message, out: &mut Vec<u8>) {
        match message {
            Message::User(said) => {
                self.item(&json!({"role": "user"}), "content", &self.reader.user(said), out);
            }
            Message::Assistant(reply) if says_nothing(reply) => {}
            Message::Assistant(reply) => self.assistant(reply, out),
            Message::Results(results) => results.iter().for_each(|each| self.result(each, out)),
        }
    }

    fn mark_shared(&mut self, written: &[u8]) {
        let in_last_part = written.len() - "}]}".len();
        self.shared = self.takes_breakpoints.then(|| (in_last_part, OPENAI_BREAKPOINT.into()));
    }

    fn close(&self, written: Bytes) -> Vec<Bytes> {
        let mut inserts = self.reader.gallery.inserts();
        inserts.extend(self.shared.clone());
        inserts.extend(self.summary.clone().filter(|_| !self.is_summary_refused.load(Relaxed)));
        splice(written, inserts, "]}")
    }

    fn image_bytes(&self) -> usize {
        self.reader.gallery.bytes()
    }

    fn refit(&self, refusal: &str) -> bool {
        let is_about_summary =
            refusal.contains("reasoning summar") || refusal.contains("reasoning.summary");
        is_about_summary && self.summary.is_some() && !self.is_summary_refused.swap(true, Relaxed)
    }
}

fn options(opening: &Opening<'_>) -> Value {
    let row = opening.row;
    let streams = row.stream.unwrap_or(true);
    let mut request = json!({"model": row.api_id(), "stream": streams, "store": false});
    if row.max_tokens > 0 {
        request["max_output_tokens"] = row.max_tokens.into();
    }
    if let Some(temperature) = temperature(opening, effort(opening)) {
        request["temperature"] = temperature.into();
    }
    if opening.is_vendor || opening.family == Family::OpenAi {
        request["prompt_cache_key"] = opening.cache_key().into();
    }
    request
}

/// This API is strict unless told otherwise, which would make every parameter required.
fn tool(ToolSpec { name, description, parameters }: &ToolSpec, family: Family) -> Value {
    json!({
        "type": "function",
        "name": name,
        "description": description,
        "parameters": schema::fit(parameters, family),
        "strict": false,
    })
}

fn part(content: &Content<'_>) -> Value {
    match content {
        Content::Text(text) => json!({"type": "input_text", "text": text}),
        Content::Image(image) => {
            let url = format!("data:{};base64,{}", image.media_type, image.base64);
            json!({"type": "input_image", "image_url": url, "detail": "auto"})
        }
    }
}
