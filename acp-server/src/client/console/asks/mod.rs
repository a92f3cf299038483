//! What waits for the person's answer: permission requests, and the model's questions.
//!
//! One can appear under the fingers of someone who is typing. So it takes no key until the keyboard
//! has rested, and typing goes to the draft until then.

mod form;
mod permission;

use std::collections::VecDeque;
use std::time::Duration;

use agent_client_protocol_schema::v1::*;
use coddy_store::{Choice, TaskRecord};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::style::Stylize;
use ratatui::text::Line;
use serde_json::{Value, json};
use tokio::time::Instant;

use self::form::Form;
use self::permission::Permission;
use super::rows;
use super::tasks::Tasks;
use crate::acp::Extras;
use crate::acp::wire::Peer;
use crate::client::selected;

/// How long the keyboard must rest before a key is taken to be meant for the request.
const REST: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Asks {
    /// The first is on the screen.
    waiting: VecDeque<Ask>,
    has_news: bool,
}

struct Ask {
    id: RequestId,
    session: SessionId,
    call: ToolCallId,
    /// Who waits.
    asker: String,
    body: Body,
    state: State,
}

enum Body {
    Permission(Box<Permission>),
    Form(Form),
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    RestingUntil(Instant),
    Armed,
}

/// What came of a key.
enum Pressed {
    NotMine,
    Taken,
    Answer(Value),
}

impl Asks {
    pub fn add_permission(&mut self, id: RequestId, request: RequestPermissionRequest) {
        let asker = match Extras::of(&request.tool_call.meta).subagent {
            Some(child) => match child.task.zip(child.description) {
                Some((task, description)) => format!("{task} ({description})"),
                None => child.name,
            },
            None => "coddy".into(),
        };
        let body = Body::Permission(Box::new(Permission::new(&request)));
        let (session, call) = (request.session_id, request.tool_call.tool_call_id);
        self.add(Ask { id, session, call, asker, body, state: State::Unseen });
    }

    pub fn add_form(&mut self, id: RequestId, form: &Value) {
        let text = |key: &str| form[key].as_str().unwrap_or_default().to_owned();
        let (session, call) = (text("sessionId").into(), text("toolCallId").into());
        let body = Body::Form(Form::new(form));
        self.add(Ask { id, session, call, asker: "A question".into(), body, state: State::Unseen });
    }

    /// A session that is loaded again asks again.
    fn add(&mut self, ask: Ask) {
        self.waiting.retain(|known| known.session != ask.session || known.call != ask.call);
        self.waiting.push_back(ask);
        self.has_news = true;
    }

    /// Drops what was answered elsewhere, or is no longer asked.
    pub fn withdraw(&mut self, session: &SessionId, update: &ToolCallUpdate, tasks: &Tasks) {
        let Some(status) = update.fields.status else { return };
        let is_over = |ask: &Ask| match ask.body {
            Body::Permission(_) => ask.session == *session && status != ToolCallStatus::Pending,
            // A script's question is put to the chat, and is a step of the workflow.
            Body::Form(_) => {
                let is_of_script = tasks.run_of(&session.0).is_some_and(TaskRecord::is_workflow);
                (ask.session == *session || is_of_script)
                    && matches!(status, ToolCallStatus::Completed | ToolCallStatus::Failed)
            }
        };
        self.waiting.retain(|ask| ask.call != update.tool_call_id || !is_over(ask));
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    fn shows_form(&self) -> bool {
        matches!(self.waiting.front(), Some(Ask { body: Body::Form(_), .. }))
    }

    pub fn asker(&self) -> Option<&str> {
        self.waiting.front().map(|ask| ask.asker.as_str())
    }

    /// Whether one has come since this was last asked.
    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news) && !self.is_empty()
    }

    pub fn arms_at(&self) -> Option<Instant> {
        if let State::RestingUntil(time) = self.waiting.front()?.state { Some(time) } else { None }
    }

    pub fn arm(&mut self) {
        self.waiting.iter_mut().take(1).for_each(|ask| ask.state = State::Armed);
    }

    /// Something else has the screen. The rest begins anew when the request is back on it.
    pub fn hide(&mut self) {
        self.waiting.iter_mut().take(1).for_each(|ask| ask.disarm(State::Unseen));
    }

    /// False for a key that belongs to the draft.
    pub fn press(&mut self, key: KeyEvent, agent: &Peer) -> bool {
        let Some(ask) = self.waiting.front_mut() else { return false };
        let is_armed = ask.state == State::Armed;
        let pressed = match &mut ask.body {
            _ if ask.state == State::Unseen => return false,
            Body::Permission(permission) => permission.press(key.code, is_armed),
            Body::Form(form) if is_armed => form.press(key),
            Body::Form(_) => Pressed::NotMine,
        };
        match pressed {
            Pressed::Taken => {}
            Pressed::Answer(answer) => self.answer(answer, agent),
            Pressed::NotMine => {
                ask.rest();
                // Too early to choose, and recalling a prompt for Enter to send would be a surprise.
                return matches!(key.code, KeyCode::Up | KeyCode::Down);
            }
        }
        true
    }

    /// False for text that belongs to the draft.
    pub fn paste(&mut self, text: &str) -> bool {
        match self.waiting.front_mut() {
            Some(Ask { body: Body::Form(form), state: State::Armed, .. }) => form.write(text),
            Some(ask) => {
                ask.rest();
                false
            }
            None => false,
        }
    }

    /// Rejects the request on the screen, which need not be the oldest, or this chat's.
    pub fn deny(&mut self, reason: &str, agent: &Peer) -> bool {
        if self.is_empty() || self.shows_form() {
            return false;
        }
        let extras = Extras { reason: Some(reason.into()), ..Extras::default() };
        self.answer(json!(selected(Choice::Reject.id()).meta(extras.meta())), agent);
        true
    }

    fn answer(&mut self, answer: Value, agent: &Peer) {
        if let Some(ask) = self.waiting.pop_front() {
            agent.respond(&ask.id, Ok(answer));
        }
    }

    /// A box of at most `room` rows. It is open on the right, so that its text copies cleanly.
    pub fn rows(
        &mut self,
        width: u16,
        room: usize,
        chat: &str,
        tasks: &Tasks,
    ) -> Vec<Line<'static>> {
        let behind = self.waiting.len().saturating_sub(1);
        let Some(ask) = self.waiting.front_mut() else { return Vec::new() };
        if ask.state == State::Unseen {
            ask.rest();
        }
        let (width, room) = (width.saturating_sub(1), room.saturating_sub(2));
        let (title, inside, hint) = match &mut ask.body {
            Body::Permission(it) => (it.title.clone(), it.rows(width, room), permission::HINT),
            Body::Form(form) => (form.title(), form.rows(width, room), form.hint()),
        };
        let hint = if ask.state == State::Armed { hint } else { "Waiting for a pause in typing" };
        let is_foreign = tasks.chat_of(&ask.session.0) != chat;
        let remarks = [
            is_foreign.then(|| "from another chat".yellow().bold()),
            (behind > 0).then(|| format!("{behind} more waiting").yellow()),
            Some(hint.dim()),
        ];
        let mut rows = vec![rows::led_by("╭ ".yellow(), title.bold().into())];
        rows.extend(inside.into_iter().map(|row| rows::led_by("│".yellow(), row)));
        rows.push(rows::led_by("╰ ".yellow(), rows::dotted(remarks.into_iter().flatten())));
        rows
    }
}

impl Ask {
    fn rest(&mut self) {
        self.disarm(State::RestingUntil(Instant::now() + REST));
    }

    fn disarm(&mut self, state: State) {
        self.state = state;
        if let Body::Permission(permission) = &mut self.body {
            permission.choice = None;
        }
    }
}
