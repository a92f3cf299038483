//! History as a Chat Completions request.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use coddy_store::{Message, Reply, ToolResult, ToolSpec};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Seal;
use super::options::options;
use super::roles::{Role, Roles};
use crate::api::{Encoder, OPENAI_BREAKPOINT, Opening, append, begin_item, write_open};
use crate::content::{Content, Reader, arguments, is_blank, says_nothing, tool_name};
use crate::family::Family;
use crate::messages::BREAKPOINT;
use crate::splice::splice;
use crate::{ids, schema};

/// What Gemini takes in place of a signature, for a call that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

/// How a server is told where to cache.
#[derive(Clone, Copy, PartialEq)]
enum Marks {
    Claude,
    /// The server itself marks the end of each request, and only text can bear a mark.
    OpenAi,
}

impl Marks {
    /// An unknown gateway may refuse OpenAI's key, and OpenAI itself is spoken to on Responses.
    fn of(opening: &Opening<'_>) -> Option<Self> {
        let facts = opening.row.facts();
        if opening.family == Family::Claude || facts.is_some_and(|it| it.cache_control) {
            return Some(Self::Claude);
        }
        let is_taken =
            opening.is_at("openrouter.ai") && facts.is_some_and(|it| it.cache_breakpoints);
        is_taken.then_some(Self::OpenAi)
    }

    fn key(self) -> &'static str {
        match self {
            Self::Claude => BREAKPOINT,
            Self::OpenAi => OPENAI_BREAKPOINT,
        }
    }
}

pub(super) struct ChatEncoder {
    reader: Reader,
    roles: Roles,
    signs_calls: bool,
    marks: Option<Marks>,
    always_has_reasoning_content: bool,
    /// The ends of the messages that have calls and no `reasoning_content`.
    thoughtless: Vec<usize>,
    needs_reasoning_content: AtomicBool,
    /// With `marks`, where the request before the latest reply ended, where this one ends,
    /// and where the part ends that siblings share.
    breakpoints: [Option<usize>; 3],
}

impl ChatEncoder {
    pub fn open(opening: &Opening<'_>, out: &mut Vec<u8>) -> Self {
        let (mut request, family) = (options(opening), opening.family);
        let (tools, system) = (opening.tools, opening.system);
        if !tools.is_empty() {
            request["tools"] = tools.iter().map(|spec| tool(spec, family)).collect();
        }
        let (facts, marks) = (opening.row.facts(), Marks::of(opening));
        write_open(&request, out);
        out.extend_from_slice(br#","messages":["#);
        if !is_blank(system) {
            if let Some(marks) = marks {
                out.extend_from_slice(br#"{"role":"system","content":["#);
                write_open(&part(&Content::Text(system.into())), out);
                out.extend_from_slice([marks.key(), "}]}"].concat().as_bytes());
            } else {
                append(&json!({"role": "system", "content": system}), out);
            }
        }
        Self {
            reader: Reader::new(opening),
            roles: Roles::new(family),
            // OpenRouter sees to the signatures itself.
            signs_calls: family == Family::Gemini && !opening.is_at("openrouter.ai"),
            marks,
            always_has_reasoning_content: facts
                .map_or(family == Family::DeepSeek, |it| it.wants_reasoning_content),
            thoughtless: Vec::new(),
            needs_reasoning_content: AtomicBool::new(false),
            breakpoints: [None; 3],
        }
    }

    /// A server gets its own ids back, even those that it repeats.
    fn call_id(&self, id: &str, provider_id: Option<&str>) -> String {
        if self.reader.family == Family::Mistral {
            ids::for_mistral(id)
        } else if self.reader.made_latest_reply {
            provider_id.unwrap_or(id).to_owned()
        } else {
            ids::portable(id)
        }
    }

    fn assistant(&mut self, reply: &Reply, out: &mut Vec<u8>) {
        let sealed = self.reader.take_reply(reply);
        let content = (!is_blank(&reply.text)).then_some(&reply.text);
        let mut message = json!({"role": "assistant", "content": content});
        let calls = reply.calls.iter().map(|call| {
            let function = json!({"name": tool_name(call), "arguments": arguments(call)});
            let id = self.call_id(&call.id, call.provider_id.as_deref());
            json!({"id": id, "type": "function", "function": function})
        });
        let mut calls: Vec<_> = calls.collect();
        if self.always_has_reasoning_content {
            message["reasoning_content"] = "".into();
        }
        if let Some(first) = calls.first_mut().filter(|_| self.signs_calls) {
            first["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}});
        }
        for seal in sealed.iter().filter_map(|seal| Seal::deserialize(seal).ok()) {
            match seal {
                Seal::ReasoningContent => {
                    message["reasoning_content"] = json!(reply.reasoning);
                    *self.needs_reasoning_content.get_mut() = true;
                }
                Seal::ReasoningDetails(details) => message["reasoning_details"] = details.into(),
                Seal::ExtraContent { call, value } => {
                    if let Some(call) = calls.get_mut(call) {
                        call["extra_content"] = value;
                    }
                }
            }
        }
        if !calls.is_empty() {
            message["tool_calls"] = calls.into();
        }
        self.roles.next(Role::Assistant, out.len());
        append(&message, out);
        if !reply.calls.is_empty() && message.get("reasoning_content").is_none() {
            self.thoughtless.push(out.len() - 1);
        }
        self.breakpoints[0] = self.breakpoints[1].take();
    }

    /// A tool message holds only text, so images follow in a message of the user's.
    fn results(&mut self, results: &[ToolResult], out: &mut Vec<u8>) {
        let mut images = Vec::new();
        for result in results {
            let id = self.call_id(&result.id, result.provider_id.as_deref());
            let (text, image) = self.reader.result(result);
            self.roles.next(Role::Tool, out.len());
            self.message(json!({"role": "tool", "tool_call_id": id}), &[Content::Text(text)], out);
            if let Some(image) = image {
                let caption = format!("The image from tool call {id}:");
                images.extend([Content::Text(caption.into()), Content::Image(image)]);
            }
        }
        if !images.is_empty() {
            self.user(&images, out);
        }
    }

    fn user(&mut self, content: &[Content<'_>], out: &mut Vec<u8>) {
        self.roles.next(Role::User, out.len());
        self.message(json!({"role": "user"}), content, out);
    }

    /// One string wherever that is enough, because not every server takes a list. Only a part of
    /// a list can bear a breakpoint.
    fn message(&mut self, mut head: Value, content: &[Content<'_>], out: &mut Vec<u8>) {
        let texts = content.iter().map(|each| match each {
            Content::Text(text) => Some(&**text),
            Content::Image(_) => None,
        });
        if let Some(texts) = texts.collect::<Option<Vec<_>>>().filter(|_| self.marks.is_none()) {
            head["content"] = texts.join("\n\n").into();
            return append(&head, out);
        }
        begin_item(out);
        write_open(&head, out);
        self.reader.write_list("content", content, part, out);
        let ends_in_text = matches!(content.last(), Some(Content::Text(_)));
        let can_bear_mark = self.marks.is_some_and(|it| it == Marks::Claude || ends_in_text);
        self.breakpoints[1] = can_bear_mark.then_some(out.len() - "}]".len());
        out.push(b'}');
    }
}

impl Encoder for ChatEncoder {
    fn push(&mut self, message: &Message, out: &mut Vec<u8>) {
        match message {
            Message::User(parts) => self.user(&self.reader.user(parts), out),
            Message::Assistant(reply) if says_nothing(reply) => {}
            Message::Assistant(reply) => self.assistant(reply, out),
            Message::Results(results) => self.results(results, out),
        }
    }

    fn mark_shared(&mut self, _: &[u8]) {
        self.breakpoints[2] = self.breakpoints[1].take();
    }

    fn close(&self, written: Bytes) -> Vec<Bytes> {
        let mut inserts = self.reader.gallery.inserts();
        if let Some(marks) = self.marks {
            let [before_reply, end, shared] = self.breakpoints;
            let places = match marks {
                Marks::Claude => [before_reply, end, shared],
                Marks::OpenAi => [None, None, shared],
            };
            inserts.extend(places.into_iter().flatten().map(|at| (at, marks.key().into())));
        }
        if self.needs_reasoning_content.load(Relaxed) {
            let field = r#","reasoning_content":"""#;
            inserts.extend(self.thoughtless.iter().map(|at| (*at, field.into())));
        }
        inserts.extend(self.roles.fillers(&written));
        splice(written, inserts, "]}")
    }

    fn image_bytes(&self) -> usize {
        self.reader.gallery.bytes()
    }

    fn refit(&self, refusal: &str) -> bool {
        let lacks_field = refusal.contains("reasoning_content") && !self.thoughtless.is_empty();
        (lacks_field && !self.needs_reasoning_content.swap(true, Relaxed))
            || self.roles.refit(refusal)
    }
}

fn tool(ToolSpec { name, description, parameters }: &ToolSpec, family: Family) -> Value {
    let parameters = schema::fit(parameters, family);
    let function = json!({"name": name, "description": description, "parameters": parameters});
    json!({"type": "function", "function": function})
}

fn part(content: &Content<'_>) -> Value {
    match content {
        Content::Text(text) => json!({"type": "text", "text": text}),
        Content::Image(image) => {
            let url = format!("data:{};base64,{}", image.media_type, image.base64);
            json!({"type": "image_url", "image_url": {"url": url}})
        }
    }
}
