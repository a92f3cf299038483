//! What the console asks of the agent, and what it does with the agent's messages.

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::*;
use anyhow::bail;
use futures_util::FutureExt;
use ratatui::widgets::ListState;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Chat, Console, Modal, Picker, Start};
use crate::client::{FromAgent, flags_as_requests, text_of};

pub enum Reply {
    Greeted(Result<IgnoredAny>, Start),
    Listed { sessions: Result<ListSessionsResponse>, takes_latest: bool },
    Opened { session: Result<Opened>, left: Box<Chat> },
    Answered { id: SessionId, text: String, end: Result<PromptResponse> },
}

/// What the responses to `session/new`, `session/load` and a change of settings have in common.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Opened {
    session_id: Option<SessionId>,
    config_options: Vec<SessionConfigOption>,
}

impl Console {
    fn await_reply(&mut self, reply: impl Future<Output = Reply> + 'static) {
        self.replies.push(reply.boxed_local());
    }

    pub(super) fn greet(&mut self, start: Start) {
        let offer = json!({"subagents": {}, "_meta": {"terminal_output": true, "coddy": {"every_child": true}}});
        let request = json!({"protocolVersion": ProtocolVersion::V1, "clientCapabilities": offer});
        let response = self.peer.request("initialize", request);
        self.await_reply(response.map(|greeting| Reply::Greeted(greeting, start)));
    }

    /// The session that is left stays open, so its work goes on and its prompts still arrive.
    pub(super) fn open(&mut self, start: Start) {
        self.is_opening = true;
        let id = match start {
            Start::New => None,
            Start::Session(id) => Some(id),
            Start::Latest | Start::Pick => {
                let takes_latest = matches!(start, Start::Latest);
                let request = ListSessionsRequest::new().cwd(self.cwd.clone());
                let listed = self.peer.request("session/list", request);
                return self.await_reply(
                    listed.map(move |sessions| Reply::Listed { sessions, takes_latest }),
                );
            }
        };
        let method = if id.is_some() { "session/load" } else { "session/new" };
        let request = json!({"sessionId": id, "cwd": self.cwd.to_string_lossy(), "mcpServers": []});
        let flags = self.flags.take().zip(id.as_ref());
        let changes = flags.map(|(flags, id)| flags_as_requests(&flags, id));
        let left = Box::new(std::mem::replace(&mut self.chat, Chat { id, ..Chat::default() }));
        let peer = self.peer.clone();
        let opening = async move {
            let mut opened = peer.request(method, request).await?;
            for change in changes.into_iter().flatten() {
                opened = peer.request("session/set_config_option", change).await?;
            }
            Ok(opened)
        };
        self.await_reply(opening.map(|session| Reply::Opened { session, left }));
    }

    /// Sends what was typed, once a session is open. During a turn, the agent has it join that.
    pub(super) fn send_queue(&mut self) {
        while !self.is_opening
            && let Some(id) = self.chat.id.clone()
            && let Some(text) = self.queue.pop_front()
        {
            self.chat.transcript.add_prompt(&text);
            self.chat.ending.clear();
            self.turns.push(id.clone());
            let request = PromptRequest::new(id.clone(), vec![text.clone().into()]);
            let response = self.peer.request("session/prompt", request);
            self.await_reply(response.map(|end| Reply::Answered { id, text, end }));
        }
    }

    pub(super) fn cancel(&mut self) {
        self.take_back_queue();
        if let Some(id) = self.chat.id.clone() {
            self.peer.notify("session/cancel", CancelNotification::new(id));
        }
    }

    pub(super) fn take_reply(&mut self, reply: Reply) -> anyhow::Result<()> {
        match reply {
            Reply::Greeted(Ok(_), start) => self.open(start),
            Reply::Listed { sessions: Ok(listed), takes_latest } => match listed.sessions.first() {
                Some(latest) if takes_latest => {
                    self.open(Start::Session(latest.session_id.clone()))
                }
                Some(_) => {
                    let list = ListState::default().with_selected(Some(0));
                    self.picker = Some(Picker { sessions: listed.sessions, list });
                }
                None => self.fail_to_open("this folder has no earlier session to go on with")?,
            },
            Reply::Opened { session: Ok(opened), .. } => {
                self.chat.id = opened.session_id.or(self.chat.id.take());
                (self.chat.settings, self.is_opening) = (opened.config_options, false);
            }
            Reply::Opened { session: Err(error), left } => {
                self.chat = *left;
                self.fail_to_open(&error.message)?;
            }
            Reply::Greeted(Err(error), _) | Reply::Listed { sessions: Err(error), .. } => {
                self.fail_to_open(&error.message)?;
            }
            Reply::Answered { id, text, end } => {
                if let Some(at) = self.turns.iter().position(|open| *open == id) {
                    self.turns.remove(at);
                }
                if self.chat.id == Some(id) {
                    self.show_end(text, end.map(|end| end.stop_reason));
                }
            }
        }
        self.send_queue();
        Ok(())
    }

    /// With no session to fall back on, the console ends.
    fn fail_to_open(&mut self, why: &str) -> anyhow::Result<()> {
        if self.chat.id.is_none() {
            bail!("{why}");
        }
        self.is_opening = false;
        self.chat.transcript.add_problem(why);
        self.take_back_queue();
        Ok(())
    }

    fn show_end(&mut self, prompt: String, end: Result<StopReason>) {
        let problem = match end {
            Ok(StopReason::Cancelled) => "Stopped.".into(),
            Ok(StopReason::Refusal) => "The model refused.".into(),
            // The agent has said if it was a limit.
            Ok(_) => return,
            Err(error) => {
                // Such as a command that needs a turn of its own.
                if error.code == ErrorCode::InvalidRequest && self.is_in_turn() {
                    self.queue.push_back(prompt);
                    self.take_back_queue();
                }
                error.message
            }
        };
        if problem != self.chat.ending {
            self.chat.transcript.add_problem(&problem);
            self.chat.ending = problem;
        }
    }

    pub(super) fn take_message(&mut self, message: Option<FromAgent>) {
        match message {
            Some(FromAgent::Update(Ok(notification))) => self.take_update(notification),
            Some(FromAgent::Asks(id, request)) => {
                // A session that is loaded again asks again.
                self.withdraw(&request.session_id, &request.tool_call.tool_call_id);
                self.modals.push_back(Modal::new(id, request));
            }
            Some(FromAgent::Update(Err(_)) | FromAgent::Form(..)) | None => {}
        }
    }

    fn take_update(&mut self, SessionNotification { session_id, update, .. }: SessionNotification) {
        match &update {
            SessionUpdate::SubagentUpdate(child) => {
                self.children.note(&child.meta.value().cloned())
            }
            SessionUpdate::ToolCallUpdate(call) => {
                self.children.note(&call.meta);
                if call.fields.status.is_some_and(|status| status != ToolCallStatus::Pending) {
                    self.withdraw(&session_id, &call.tool_call_id);
                }
            }
            _ => {}
        }
        if self.chat.id != Some(session_id) {
            return;
        }
        match update {
            SessionUpdate::ConfigOptionUpdate(now) => self.chat.settings = now.config_options,
            SessionUpdate::UsageUpdate(usage) => {
                self.chat.context_percent = usage.used.saturating_mul(100).checked_div(usage.size);
            }
            SessionUpdate::UserMessageChunk(chunk) if !text_of(&chunk).is_empty() => {
                self.input.remember(text_of(&chunk));
                self.chat.transcript.add_prompt(text_of(&chunk));
            }
            update => self.chat.transcript.apply(update),
        }
    }

    fn withdraw(&mut self, session: &SessionId, call: &ToolCallId) {
        self.modals.retain(|modal| {
            modal.request.session_id != *session || modal.request.tool_call.tool_call_id != *call
        });
    }
}
