//! `--output-format stream-json`: a line for each message, in the shapes that Claude Code has.

use std::collections::{HashMap, HashSet};
use std::io;

use agent_client_protocol_schema::v1::*;
use coddy_store::{AGENT_CARD, TaskRecord, TaskStatus};
use serde_json::{Value, json};

use super::report::print_line;
use crate::acp::Extras;
use crate::client::{content_text, text_of};

#[derive(Default)]
pub struct Stream {
    /// Nothing is printed before it is known.
    chat: Option<SessionId>,
    /// The chat's card for the run of its own agent, whose messages are then the main ones.
    agent_card: Option<String>,
    /// The chat, and the children that are running.
    speakers: HashMap<SessionId, Speaker>,
}

#[derive(Default)]
struct Speaker {
    /// The call that started a child. One that a script started has its task's id here.
    parent_call: Option<String>,
    /// Of a message that is not whole yet.
    words: String,
    open_calls: HashSet<ToolCallId>,
}

impl Stream {
    pub fn begin(&mut self, chat: &SessionId) -> io::Result<()> {
        self.chat = Some(chat.clone());
        self.speakers.insert(chat.clone(), Speaker::default());
        self.print_system("init", json!({"coddy_version": env!("CARGO_PKG_VERSION")}))
    }

    pub fn end(&mut self) -> io::Result<()> {
        let sessions = Vec::from_iter(self.speakers.keys().cloned());
        sessions.iter().try_for_each(|session| self.end_words(session))
    }

    pub fn is_chat(&self, session: &SessionId) -> bool {
        self.chat.as_ref() == Some(session)
    }

    pub fn take(&mut self, session: &SessionId, update: &SessionUpdate) -> io::Result<()> {
        let repeats_agent = self.agent_card.is_some() && self.is_chat(session);
        let Some(speaker) = self.speakers.get_mut(session) else { return Ok(()) };
        match update {
            SessionUpdate::AgentMessageChunk(chunk) | SessionUpdate::AgentThoughtChunk(chunk)
                if Extras::of(&chunk.meta).notice.is_some() =>
            {
                self.print_system("notice", json!({"text": text_of(chunk).trim()}))
            }
            SessionUpdate::AgentMessageChunk(chunk) if !repeats_agent => {
                speaker.words += text_of(chunk);
                Ok(())
            }
            SessionUpdate::ToolCall(call) => self.call(session, call),
            SessionUpdate::ToolCallUpdate(update) => {
                let is_error = update.fields.status == Some(ToolCallStatus::Failed);
                let has_ended = is_error || update.fields.status == Some(ToolCallStatus::Completed);
                if !has_ended || !speaker.open_calls.remove(&update.tool_call_id) {
                    return Ok(());
                }
                let raw = update.fields.raw_output.as_ref().and_then(Value::as_str).map(Into::into);
                let text =
                    raw.or_else(|| update.fields.content.iter().flatten().find_map(result_text));
                let result = json!({
                    "type": "tool_result",
                    "tool_use_id": update.tool_call_id,
                    "content": text.unwrap_or_default(),
                    "is_error": is_error,
                });
                self.print_message(session, "user", result)
            }
            SessionUpdate::SubagentUpdate(child) => {
                let task = Extras::of(&child.meta.value().cloned()).task;
                task.map_or(Ok(()), |task| self.follow(&task))
            }
            _ => Ok(()),
        }
    }

    fn call(&mut self, session: &SessionId, call: &ToolCall) -> io::Result<()> {
        self.end_words(session)?;
        let name = Extras::of(&call.meta).tool.unwrap_or_default();
        if name == AGENT_CARD && self.is_chat(session) && call.raw_input.is_none() {
            self.agent_card = Some(call.tool_call_id.to_string());
            return Ok(());
        }
        if let Some(speaker) = self.speakers.get_mut(session) {
            speaker.open_calls.insert(call.tool_call_id.clone());
        }
        let input = call.raw_input.clone().unwrap_or_else(|| json!({}));
        let block =
            json!({"type": "tool_use", "id": call.tool_call_id, "name": name, "input": input});
        self.print_message(session, "assistant", block)
    }

    fn follow(&mut self, task: &TaskRecord) -> io::Result<()> {
        let Some(run) = &task.agent else { return Ok(()) };
        let child = SessionId::new(run.session_id.as_str());
        let is_main = self.agent_card.is_some() && task.tool_call_id == self.agent_card;
        let mut fields =
            json!({"task_id": task.id, "agent_id": child, "tool_use_id": task.tool_call_id});
        let subtype = match (task.status.is_unfinished(), self.speakers.contains_key(&child)) {
            (true, false) => {
                let call = task.tool_call_id.clone().unwrap_or_else(|| task.id.to_string());
                let parent_call = Some(call).filter(|_| !is_main);
                self.speakers.insert(child, Speaker { parent_call, ..Speaker::default() });
                (fields["description"], fields["subagent_type"]) =
                    (json!(task.label), json!(run.name));
                "task_started"
            }
            (false, true) => {
                self.end_words(&child)?;
                self.speakers.remove(&child);
                fields["status"] = json!(match task.status {
                    TaskStatus::Succeeded | TaskStatus::NeedsInput => "completed",
                    TaskStatus::Stopped => "stopped",
                    _ => "failed",
                });
                fields["summary"] = json!(task.line());
                "task_notification"
            }
            _ => return Ok(()),
        };
        if is_main { Ok(()) } else { self.print_system(subtype, fields) }
    }

    fn end_words(&mut self, session: &SessionId) -> io::Result<()> {
        let words = self.speakers.get_mut(session).map(|it| std::mem::take(&mut it.words));
        match words.as_deref().map(str::trim).filter(|words| !words.is_empty()) {
            Some(text) => {
                self.print_message(session, "assistant", json!({"type": "text", "text": text}))
            }
            None => Ok(()),
        }
    }

    fn print_message(&self, session: &SessionId, role: &str, block: Value) -> io::Result<()> {
        let parent_call = self.speakers.get(session).and_then(|it| it.parent_call.as_ref());
        print_line(&json!({
            "type": role,
            "message": {"role": role, "content": [block]},
            "parent_tool_use_id": parent_call,
            "agent_id": parent_call.and(Some(session)),
            "session_id": self.chat,
        }))
    }

    fn print_system(&self, subtype: &str, mut fields: Value) -> io::Result<()> {
        (fields["type"], fields["subtype"]) = (json!("system"), json!(subtype));
        fields["session_id"] = json!(self.chat);
        print_line(&fields)
    }
}

/// A card has a result inside a fence, or as a diff.
fn result_text(content: &ToolCallContent) -> Option<String> {
    if let ToolCallContent::Diff(diff) = content {
        return Some(format!("Changed {}", diff.path.display()));
    }
    let (_fence, inside) = content_text(content)?.split_once('\n')?;
    Some(inside.rsplit_once('\n')?.0.to_owned())
}
