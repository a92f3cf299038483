//! A turn as a stream of frames, and how they look as server-sent events.

use std::sync::Arc;

use agent_client_protocol_schema::v1::{SessionNotification, SessionUpdate};
use axum::response::sse;
use coddy_engine::{DirectReply, Numbered, Session, Subscription, TurnEnd, TurnHandle};
use coddy_store::{Cursor, Event, Stop};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::prompts;
use super::streams::to_event;
use crate::acp::{Sink, Updates, stop_reason};
use crate::client::text_of;

pub enum Frame {
    Delta(Delta),
    Named(TurnEvent),
    End(Stop),
}

/// A server-sent event of a turn. A `message` is sent without its name, and the calls, requests,
/// usage, plans and user's messages are ACP's payloads. After `coddy_meta` comes `data: [DONE]`.
#[derive(Serialize, ToSchema)]
#[serde(tag = "event", content = "data", rename_all = "snake_case")]
pub enum TurnEvent {
    Message { id: String, object: &'static str, created: i64, model: String, choices: [Chunk; 1] },
    UserMessage(Value),
    ToolCall(Value),
    ToolCallUpdate(Value),
    UsageUpdate(Value),
    Plan(Value),
    Permission(Value),
    Error { error: TurnError },
    CoddyMeta { metadata: TurnMetadata },
}

#[derive(Serialize, ToSchema)]
pub struct Chunk {
    index: u8,
    delta: Delta,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delta {
    Content(String),
    ReasoningContent(String),
}

#[derive(Serialize, ToSchema)]
pub struct TurnError {
    message: String,
    /// `turn_failed` or `no_active_stream`.
    code: &'static str,
}

/// Each with the cursor from which a client that has it can resume. The last is an `End`.
pub type Frames = BoxStream<'static, (Frame, Option<Cursor>)>;

/// Whose reply a stream carries.
pub struct Author {
    pub id: String,
    pub model: String,
}

#[derive(Serialize, ToSchema)]
pub struct TurnMetadata {
    model: String,
    /// One of ACP's, or `error`.
    #[schema(value_type = String)]
    stop_reason: Value,
}

pub struct Follower {
    session: Arc<Session>,
    events: Subscription,
    updates: Updates,
    unsent: Arc<Unsent>,
    /// Without one, the stream ends where the transcript ended when it began.
    turn: Option<TurnHandle>,
    end: TurnEnd,
    /// No turn ran when it began, so the stop reason is the transcript's last.
    is_catching_up: bool,
    cursor: Cursor,
    /// The client has what lies before this. The translator must still see it, to know the calls.
    seen: Cursor,
}

/// The frames that `Updates` has made of the latest event.
#[derive(Default)]
struct Unsent(Mutex<Vec<Frame>>);

impl Sink for Unsent {
    fn take(&self, notification: SessionNotification) {
        use SessionUpdate::*;
        let update = notification.update;
        self.0.lock().push(match &update {
            AgentMessageChunk(it) => Frame::Delta(Delta::Content(text_of(it).into())),
            AgentThoughtChunk(it) => Frame::Delta(Delta::ReasoningContent(text_of(it).into())),
            UserMessageChunk(_) => Frame::Named(TurnEvent::UserMessage(json!(update))),
            ToolCall(_) => Frame::Named(TurnEvent::ToolCall(json!(update))),
            ToolCallUpdate(_) => Frame::Named(TurnEvent::ToolCallUpdate(json!(update))),
            UsageUpdate(_) => Frame::Named(TurnEvent::UsageUpdate(json!(update))),
            Plan(_) => Frame::Named(TurnEvent::Plan(json!(update))),
            _ => return,
        });
    }
}

impl Follower {
    /// For the client whose prompt started `turn`, or joined it, at `from`.
    pub fn of_own(session: Arc<Session>, turn: TurnHandle, from: Cursor) -> Self {
        let mut follower = Self::new(session, Some(turn), from, from);
        follower.updates.is_prompting = true;
        follower
    }

    /// The running turn, or what came after `seen`. `None` if there is nothing to send.
    pub fn resume(session: Arc<Session>, seen: Option<Cursor>) -> Option<Self> {
        let turn = session.turns.running();
        let start = turn.as_ref().map(|turn| turn.from);
        let seen = seen.or(start).filter(|&seen| turn.is_some() || seen < session.cursor())?;
        // A client's number is only compared, and never used as a place in the transcript.
        let from = start.filter(|&start| start <= seen).unwrap_or(0);
        Some(Self::new(session, turn, from, seen))
    }

    fn new(session: Arc<Session>, turn: Option<TurnHandle>, from: Cursor, seen: Cursor) -> Self {
        let unsent = Arc::new(Unsent::default());
        Self {
            events: session.subscribe(from),
            updates: Updates::new(unsent.clone(), session.id().to_string().into(), false),
            end: TurnEnd { stop: Stop::Interrupted, cursor: session.cursor() },
            is_catching_up: turn.is_none(),
            cursor: from,
            session,
            unsent,
            turn,
            seen,
        }
    }

    pub fn frames(self) -> Frames {
        let batches = stream::unfold(Some(self), |follower| async {
            let mut follower = follower?;
            let batch = follower.next().await;
            let is_over = matches!(batch.last(), Some((Frame::End(_), _)));
            Some((stream::iter(batch), (!is_over).then_some(follower)))
        });
        batches.flatten().boxed()
    }

    async fn next(&mut self) -> Vec<(Frame, Option<Cursor>)> {
        // Reading a long transcript must not keep the thread to itself.
        tokio::task::coop::consume_budget().await;
        let events = match self.turn.clone() {
            Some(turn) => tokio::select! {
                biased;
                end = turn.ended() => {
                    (self.turn, self.end) = (None, end);
                    return Vec::new();
                }
                events = self.events.next() => Some(events),
            },
            // All that the turn left is there by now.
            None => self.events.next().now_or_never(),
        };
        let mut frames = Vec::new();
        match events {
            Some(Ok(events)) => events.iter().for_each(|each| self.translate(each, &mut frames)),
            Some(Err(error)) => return vec![(Frame::End(error.into()), None)],
            None => self.end.cursor = self.cursor,
        }
        if self.turn.is_none() && self.cursor >= self.end.cursor {
            frames.push((Frame::End(self.end.stop.clone()), None));
        }
        frames
    }

    fn translate(&mut self, numbered: &Numbered, frames: &mut Vec<(Frame, Option<Cursor>)>) {
        let Numbered { event, cursor } = numbered;
        self.cursor = *cursor;
        if self.turn.is_none() && *cursor > self.end.cursor {
            return;
        }
        self.updates.translate(event);
        let mut made = std::mem::take(&mut *self.unsent.0.lock());
        match &**event {
            Event::Asked(prompt) if self.session.desk.is_waiting(&prompt.id) => {
                let request = prompts::request(self.session.id(), prompt);
                made.push(Frame::Named(TurnEvent::Permission(request)));
            }
            Event::TurnEnded { stop, .. } if self.is_catching_up => self.end.stop = stop.clone(),
            _ => {}
        }
        // Only an event's last frame has the id, so that a cut between its frames loses none.
        let count = if *cursor > self.seen { made.len() } else { 0 };
        let numbered = made.into_iter().zip(1..=count);
        frames.extend(numbered.map(|(frame, nth)| (frame, (nth == count).then_some(*cursor))));
    }
}

pub fn of_direct(reply: DirectReply) -> Frames {
    let frames = stream::unfold(Some(reply), |reply| async {
        let mut reply = reply?;
        Some(match reply.next().await {
            Event::Text(text) => (Frame::Delta(Delta::Content(text)), Some(reply)),
            Event::Thought(text) => (Frame::Delta(Delta::ReasoningContent(text)), Some(reply)),
            Event::TurnEnded { stop, .. } => (Frame::End(stop), None),
            _ => return None,
        })
    });
    frames.map(|frame| (frame, None)).boxed()
}

impl Author {
    pub fn events(self, frames: Frames) -> BoxStream<'static, sse::Event> {
        let created = coddy_store::now().as_second();
        let events = frames.flat_map(move |(frame, cursor)| {
            let event = to_event(match frame {
                Frame::Delta(delta) => TurnEvent::Message {
                    id: self.id.clone(),
                    object: "chat.completion.chunk",
                    created,
                    model: self.model.clone(),
                    choices: [Chunk { index: 0, delta }],
                },
                Frame::Named(event) => event,
                Frame::End(stop) => return stream::iter(self.closing(&stop)),
            });
            stream::iter(vec![if let Some(id) = cursor { event.id(id.to_string()) } else { event }])
        });
        events.boxed()
    }

    pub fn metadata(&self, stop: &Stop) -> TurnMetadata {
        let stop_reason = stop_reason(stop.clone()).map_or(json!("error"), |reason| json!(reason));
        TurnMetadata { model: self.model.clone(), stop_reason }
    }

    fn closing(&self, stop: &Stop) -> Vec<sse::Event> {
        let failure = stop.error().map(|message| error("turn_failed", message));
        let meta = to_event(TurnEvent::CoddyMeta { metadata: self.metadata(stop) });
        failure.into_iter().chain([meta, sse::Event::default().data("[DONE]")]).collect()
    }
}

pub fn error(code: &'static str, message: &str) -> sse::Event {
    to_event(TurnEvent::Error { error: TurnError { message: message.into(), code } })
}
