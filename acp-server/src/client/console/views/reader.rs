//! A whole transcript with nothing folded: the chat's, or a child's as it is written.
//!
//! A child's is read from its stored events, by cursor. Its live updates only say that there are
//! more. So it is whole however late it is opened, and nothing in it comes twice.

use std::sync::Arc;

use agent_client_protocol_schema::v1::*;
use coddy_store::Event;
use crossterm::event::KeyEvent;
use parking_lot::Mutex;
use ratatui::text::Line;
use serde_json::json;

use super::{Content, SCROLL_KEYS, View};
use crate::acp::extensions::TranscriptPage;
use crate::acp::{Sink, Updates};
use crate::client::console::page::Scroll;
use crate::client::console::tasks::Tasks;
use crate::client::console::transcript::Transcript;
use crate::client::console::{Console, keys, rows, task_rows};

/// Earlier ones leave the view.
const MAX_ROWS: usize = 100_000;

#[derive(Default)]
pub struct Reader {
    child: Option<Child>,
    /// Those of the first `seen` entries, at this width.
    rows: Vec<Line<'static>>,
    seen: usize,
    width: u16,
    scroll: Scroll,
}

struct Child {
    transcript: Transcript,
    /// Turns events into the updates that the agent would have sent, and puts them in `made`.
    updates: Updates,
    made: Arc<Made>,
    cursor: u64,
    is_fetching: bool,
    /// An update has come since the page that is on its way was asked for.
    has_more: bool,
}

#[derive(Default)]
struct Made(Mutex<Vec<SessionUpdate>>);

impl Sink for Made {
    fn take(&self, notification: SessionNotification) {
        self.0.lock().push(notification.update);
    }
}

pub fn read_chat(console: &mut Console) {
    console.views.push(View::Reader(Box::default()));
}

pub fn read_child(console: &mut Console, session: &coddy_store::SessionId) {
    let (made, session) = (Arc::<Made>::default(), SessionId::new(session.as_str()));
    let updates = Updates::new(made.clone(), session.clone(), false);
    let transcript = Transcript::default();
    let child = Child { transcript, updates, made, cursor: 0, is_fetching: false, has_more: false };
    console.views.push(View::Reader(Box::new(Reader { child: Some(child), ..Reader::default() })));
    fetch(console, &session);
}

/// Sees an update about a session that may be on the screen.
pub fn follow(console: &mut Console, session: &SessionId, update: &SessionUpdate) {
    let Some(child) = shown(console, session) else { return };
    // What a command prints is not stored until its end.
    if let SessionUpdate::ToolCallUpdate(update) = update
        && let Some(call) = child.transcript.open_call(&update.tool_call_id)
    {
        call.print(&update.meta);
    }
    fetch(console, session);
}

fn shown<'a>(console: &'a mut Console, session: &SessionId) -> Option<&'a mut Child> {
    let View::Reader(reader) = console.views.last_mut()? else { return None };
    reader.child.as_mut().filter(|child| child.updates.session == *session)
}

fn fetch(console: &mut Console, session: &SessionId) {
    let Some(child) = shown(console, session) else { return };
    child.has_more = child.is_fetching;
    if std::mem::replace(&mut child.is_fetching, true) {
        return;
    }
    let (session, cursor) = (session.clone(), child.cursor);
    let request = json!({"sessionId": session, "cursor": cursor});
    console.agent.call(
        "_coddy/transcript",
        request,
        move |console, page: Result<TranscriptPage>| {
            // The view may have been closed and opened again meanwhile.
            let Some(child) = shown(console, &session).filter(|it| it.cursor == cursor) else {
                return;
            };
            child.is_fetching = false;
            let page = match page {
                Ok(page) => page,
                // A queued child has no session yet.
                Err(error) if error.code == ErrorCode::ResourceNotFound => return,
                Err(error) => return console.remark = Some(error.message),
            };
            let may_go_on = child.has_more || !page.events.is_empty();
            child.cursor = page.cursor;
            page.events.into_iter().for_each(|event| child.updates.translate(&for_a_person(event)));
            child.made.0.lock().drain(..).for_each(|update| child.transcript.apply(update));
            if may_go_on {
                fetch(console, &session);
            }
        },
    );
}

fn for_a_person(mut event: Event) -> Event {
    match &mut event {
        // The answer is stored in the chat. The title says if the child still waits for it.
        Event::CallStarted { asks, .. } => *asks = false,
        // What a model is told of its own children is wrapped in markup.
        Event::CallEnded { outcome, .. } if !outcome.reports.is_empty() => {
            let tasks = Vec::from_iter(outcome.reports.iter().map(ToString::to_string)).join(", ");
            outcome.text = format!("Open {tasks} below this task for the report.");
        }
        _ => {}
    }
    event
}

pub fn press(console: &mut Console, key: KeyEvent) {
    let Some(View::Reader(reader)) = console.views.last_mut() else { return };
    match &reader.child {
        Some(child) if keys::typed(key) == Some('t') => {
            let command = format!("/tell {} {}", child.updates.session, console.draft.text());
            console.draft.set(&command);
            console.views.clear();
        }
        _ => reader.scroll.press(key.code),
    }
}

impl Reader {
    pub(super) fn keys(&self) -> &'static str {
        if self.child.is_some() { "↑ ↓ PgUp PgDn · t tell it something" } else { SCROLL_KEYS }
    }

    pub(super) fn content(
        &mut self,
        chat: &mut Transcript,
        tasks: &Tasks,
        (width, height): (u16, usize),
    ) -> Content {
        let (transcript, title) = match &mut self.child {
            Some(child) => {
                let title = tasks.run_of(&child.updates.session.0).map(task_rows::row);
                (&mut child.transcript, title.unwrap_or_default())
            }
            None => (chat, "This chat, unfolded".into()),
        };
        if std::mem::replace(&mut self.width, width) != width {
            (self.rows, self.seen) = (Vec::new(), 0);
        }
        self.rows.extend(rows::wrap(&transcript.read_on(&mut self.seen), width));
        self.rows.drain(..self.rows.len().saturating_sub(MAX_ROWS));
        let open = transcript.open_rows(width, MAX_ROWS, true);
        let top = self.scroll.fit(self.rows.len() + open.len(), height);
        let rows = self.rows.iter().chain(&open).skip(top).take(height).cloned().collect();
        Content { title, rows, rows_below: self.scroll.rows_below() }
    }
}
