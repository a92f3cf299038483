//! History as a Messages request.
//!
//! What is written always stops inside its last block, before the closing brace. The moving cache
//! breakpoint is then a part of the tail, and no byte has to change when it moves.

use bytes::Bytes;
use coddy_store::{Message, Reply, ToolResult, ToolSpec};
use serde_json::{Value, json};

use super::BREAKPOINT;
use super::options::{binds_thinking, options};
use crate::api::{Encoder, Opening, write_open};
use crate::content::{
    Content, GO_ON, Reader, identifier, is_blank, object_arguments, says_nothing, tool_name,
};
use crate::family::Family;
use crate::order::{Block, blocks};
use crate::splice::splice;
use crate::{ids, schema};

/// How many blocks before a breakpoint Anthropic looks for an earlier request's cache entry.
const LOOKBACK_BLOCKS: usize = 20;

pub(super) struct MessagesEncoder {
    reader: Reader,
    returns_thinking: bool,
    /// From Claude 4.6 on, a request cannot end with the start of a reply.
    ends_with_user: bool,
    /// The role of the open message. Blocks of the same role join it.
    role: Option<&'static str>,
    /// Where the request before the latest reply ended, and how many blocks have come since.
    previous: Option<(usize, usize)>,
    /// Where the latest input began, if it has too many blocks to look back over.
    before_wide_input: Option<usize>,
}

impl MessagesEncoder {
    /// Tools and system prompt get a breakpoint each, which siblings of one definition share.
    pub fn open(opening: &Opening<'_>, out: &mut Vec<u8>) -> Self {
        let mut request = options(opening);
        // A bound block can only go back where the request says what to do if it no longer fits.
        let returns_thinking =
            !binds_thinking(opening.row) || request["thinking"]["block_binding"].is_object();
        let tools = opening.tools.iter().map(|spec| tool(spec, opening.family)).collect();
        let system = Vec::from_iter((!is_blank(opening.system)).then(|| text(opening.system)));
        for (key, mut blocks) in [("tools", tools), ("system", system)] {
            if let Some(last) = blocks.last_mut() {
                last["cache_control"] = json!({"type": "ephemeral"});
                request[key] = blocks.into();
            }
        }
        let ends_with_user = opening.row.facts().is_some_and(|facts| facts.adaptive_thinking);
        write_open(&request, out);
        out.extend_from_slice(br#","messages":["#);
        Self {
            reader: Reader::new(opening),
            returns_thinking,
            ends_with_user,
            role: None,
            previous: None,
            before_wide_input: None,
        }
    }

    fn call_id(&self, id: &str) -> String {
        if self.reader.made_latest_reply { identifier(id) } else { ids::portable(id) }
    }

    fn user(&mut self, content: &[Content<'_>], out: &mut Vec<u8>) {
        let is_wide = self.role == Some("user") && content.len() >= LOOKBACK_BLOCKS;
        self.before_wide_input = is_wide.then_some(out.len());
        for each in content {
            self.begin_block("user", out);
            self.reader.write_open_part(each, block, out);
        }
    }

    fn assistant(&mut self, reply: &Reply, out: &mut Vec<u8>) {
        if self.role.is_none() {
            self.user(&[Content::Text(GO_ON.into())], out);
        }
        let sealed = self.reader.take_reply(reply);
        let keeps = |block: &Value| match block["type"].as_str() {
            // A block that was cut has no signature. Other makers' models never sign.
            Some("thinking") if block["signature"] == "" => self.reader.family != Family::Claude,
            Some("thinking" | "redacted_thinking") => self.returns_thinking,
            _ => false,
        };
        for block in blocks(reply, sealed, keeps) {
            self.begin_block("assistant", out);
            match block {
                Block::Thought(thought) => write_open(thought, out),
                Block::Text { text: words, .. } => write_open(&text(words), out),
                Block::Call(call) => {
                    let (id, name) = (self.call_id(&call.id), tool_name(call));
                    let input = object_arguments(call).unwrap_or_default();
                    let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
                    write_open(&call, out);
                }
            }
        }
    }

    fn result(&mut self, result: &ToolResult, out: &mut Vec<u8>) {
        self.begin_block("user", out);
        let mut head = json!({"type": "tool_result", "tool_use_id": self.call_id(&result.id)});
        match self.reader.result(result) {
            (words, None) => {
                head["content"] = words.into();
                if !result.ok {
                    head["is_error"] = true.into();
                }
                write_open(&head, out);
            }
            (words, Some(image)) => {
                // A result that is marked as an error may hold only text.
                let words = if result.ok { words } else { format!("Error: {words}").into() };
                let content = [Content::Text(words), Content::Image(image)];
                write_open(&head, out);
                self.reader.write_list("content", &content, block, out);
            }
        }
    }

    fn begin_block(&mut self, role: &'static str, out: &mut Vec<u8>) {
        if self.role == Some(role) {
            out.extend_from_slice(b"},");
        } else {
            if self.role == Some("user") {
                self.previous = Some((out.len(), 0));
            }
            let close = if self.role.replace(role).is_some() { "}]}," } else { "" };
            out.extend_from_slice(format!(r#"{close}{{"role":"{role}","content":["#).as_bytes());
        }
        if let Some((_, blocks)) = &mut self.previous {
            *blocks += 1;
        }
    }
}

impl Encoder for MessagesEncoder {
    fn push(&mut self, message: &Message, out: &mut Vec<u8>) {
        match message {
            Message::User(parts) => self.user(&self.reader.user(parts), out),
            Message::Assistant(reply) if says_nothing(reply) => {}
            Message::Assistant(reply) => self.assistant(reply, out),
            Message::Results(results) => results.iter().for_each(|each| self.result(each, out)),
        }
    }

    /// This takes the last of four breakpoints. It must be near enough to the end of what a fork
    /// inherits to find that in the cache.
    fn mark_shared(&mut self, written: &[u8]) {
        self.previous = Some((self.before_wide_input.unwrap_or(written.len()), LOOKBACK_BLOCKS));
    }

    fn close(&self, written: Bytes) -> Vec<Bytes> {
        if self.role.is_none() {
            return splice(written, Vec::new(), "]}");
        }
        let mut inserts = self.reader.gallery.inserts();
        // After a wide fan-out the last breakpoint is too far on to find what is cached.
        if let Some((end, LOOKBACK_BLOCKS..)) = self.previous
            && end < written.len()
        {
            inserts.push((end, BREAKPOINT.into()));
        }
        inserts.push((written.len(), BREAKPOINT.into()));
        if self.ends_with_user && self.role == Some("assistant") {
            let go_on = r#"}]},{"role":"user","content":[{"type":"text","text":"#;
            inserts.push((written.len(), format!(r#"{go_on}"{GO_ON}""#).into()));
        }
        splice(written, inserts, "}]}]}")
    }

    fn image_bytes(&self) -> usize {
        self.reader.gallery.bytes()
    }
}

fn tool(ToolSpec { name, description, parameters }: &ToolSpec, family: Family) -> Value {
    let schema = schema::fit(parameters, family);
    json!({"name": name, "description": description, "input_schema": schema})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn block(content: &Content<'_>) -> Value {
    match content {
        Content::Text(words) => text(words),
        Content::Image(image) => json!({
            "type": "image",
            "source": {"type": "base64", "media_type": image.media_type, "data": image.base64},
        }),
    }
}
