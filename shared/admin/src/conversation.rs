//! A session's conversation as a person reads it, for export.

use std::collections::HashMap;

use coddy_config::Secrets;
use coddy_store::{Bundle, Event, Input, Part, Sender, StoreError, ToolCall};
use serde::{Deserialize, Serialize};

use crate::SessionRow;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Omissions {
    pub tools: bool,
    pub thinking: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub session: SessionRow,
    pub entries: Vec<Passage>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    pub kind: PassageKind,
    /// The tool, or the agent that sent a message.
    pub name: Option<String>,
    /// Pairs a result with its call.
    pub call_id: Option<String>,
    pub text: String,
}

/// Displayed as a heading.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum PassageKind {
    User,
    Assistant,
    Thinking,
    #[strum(to_string = "Tool call")]
    ToolCall,
    #[strum(to_string = "Tool result")]
    ToolResult,
    #[strum(to_string = "Tool error")]
    ToolError,
    /// A message from another agent.
    Agent,
    /// Words of coddy, for the person or for the model.
    Notice,
}

impl Conversation {
    pub(crate) fn read(
        bundle: &Bundle,
        mut session: SessionRow,
        omit: Omissions,
        secrets: &Secrets,
    ) -> Result<Self, StoreError> {
        let mut reader = Reader::default();
        bundle.for_each_event(|event| reader.take(event))?;
        let mut entries = reader.passages;
        entries.retain(|passage| {
            let is_thinking = passage.kind == PassageKind::Thinking;
            !(omit.tools && passage.call_id.is_some() || omit.thinking && is_thinking)
        });
        // The Go program stored whatever a tool printed.
        let texts = entries.iter_mut().map(|passage| &mut passage.text);
        texts.chain([&mut session.title]).for_each(|text| secrets.redact_in_place(text));
        Ok(Self { session, entries })
    }
}

#[derive(Default)]
struct Reader {
    passages: Vec<Passage>,
    /// The last passage is part of a reply that is not complete.
    is_streaming: bool,
    tools_by_call: HashMap<String, String>,
}

impl Reader {
    fn take(&mut self, event: Event) {
        match event {
            Event::Input(input) => self.input(input),
            Event::Text(text) => self.stream(PassageKind::Assistant, text),
            Event::Thought(text) => self.stream(PassageKind::Thinking, text),
            Event::Replied(reply) => {
                self.is_streaming = false;
                for call in &reply.calls {
                    let ToolCall { id, name, arguments, .. } = call.meant().into_owned();
                    self.tools_by_call.insert(id.clone(), name);
                    self.tool(PassageKind::ToolCall, id, arguments);
                }
            }
            Event::CallEnded { id, outcome } if outcome.ok => {
                self.tool(PassageKind::ToolResult, id, outcome.text)
            }
            Event::CallEnded { id, outcome } => self.tool(PassageKind::ToolError, id, outcome.text),
            Event::Retrying(retry) => self.notice(retry.to_string()),
            Event::Notice(text) => self.notice(text),
            Event::TurnEnded { stop, .. } => {
                self.is_streaming = false;
                stop.error().into_iter().for_each(|error| self.notice(error.to_owned()));
            }
            _ => {}
        }
    }

    fn input(&mut self, input: Input) {
        let parts = input.parts.into_iter().map(|part| match part {
            Part::Text(text) => text,
            Part::Image(image) => format!("[an image: {}]", image.media_type),
            Part::Attachment { uri, text } => format!("[attached: {uri}]\n{text}"),
        });
        let text = Vec::from_iter(parts).join("\n");
        match input.from {
            Sender::User => self.push(PassageKind::User, None, text),
            Sender::Agent { name, .. } => self.push(PassageKind::Agent, Some(name), text),
            Sender::Runtime => self.notice(text),
        }
    }

    fn stream(&mut self, kind: PassageKind, text: String) {
        match self.passages.last_mut() {
            Some(last) if self.is_streaming && last.kind == kind => last.text += &text,
            _ => self.push(kind, None, text),
        }
        self.is_streaming = true;
    }

    fn tool(&mut self, kind: PassageKind, id: String, text: String) {
        let name = self.tools_by_call.get(&id).cloned();
        self.passages.push(Passage { kind, name, call_id: Some(id), text });
    }

    /// What was said to both the person and the model is kept once.
    fn notice(&mut self, text: String) {
        let is_same = |last: &Passage| last.kind == PassageKind::Notice && last.text == text;
        if !self.passages.last().is_some_and(is_same) {
            self.push(PassageKind::Notice, None, text);
        }
    }

    fn push(&mut self, kind: PassageKind, name: Option<String>, text: String) {
        self.passages.push(Passage { kind, name, call_id: None, text });
    }
}
