//! A turn as a stream of frames, and how they look as server-sent events.

use std::sync::Arc;

use agent_client_protocol_schema::v1::{ContentBlock, SessionNotification, SessionUpdate};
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
use super::streams::named;
use crate::acp::{Sink, Updates, stop_reason};

pub enum Frame {
    Text(String),
    Thought(String),
    /// An ACP payload.
    Named(&'static str, Value),
    End(Stop),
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
        let text = |block| if let ContentBlock::Text(it) = block { it.text } else { String::new() };
        let update = notification.update;
        self.0.lock().push(match update {
            SessionUpdate::AgentMessageChunk(chunk) => Frame::Text(text(chunk.content)),
            SessionUpdate::AgentThoughtChunk(chunk) => Frame::Thought(text(chunk.content)),
            SessionUpdate::UserMessageChunk(_) => Frame::Named("user_message", json!(update)),
            SessionUpdate::ToolCall(_) => Frame::Named("tool_call", json!(update)),
            SessionUpdate::ToolCallUpdate(_) => Frame::Named("tool_call_update", json!(update)),
            SessionUpdate::UsageUpdate(_) => Frame::Named("usage_update", json!(update)),
            SessionUpdate::Plan(_) => Frame::Named("plan", json!(update)),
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
        let turn = session.running_turn();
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
            updates: Updates::new(unsent.clone(), session.id().to_string().into()),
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
            Event::Asked(prompt) if self.session.desk().is_waiting(&prompt.id) => {
                made.push(Frame::Named("permission", prompts::request(self.session.id(), prompt)));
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
            Event::Text(text) => (Frame::Text(text), Some(reply)),
            Event::Thought(text) => (Frame::Thought(text), Some(reply)),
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
            let chunk = |delta: Value| {
                let chunk = json!({
                    "id": self.id,
                    "object": "chat.completion.chunk",
                    "created": created,
                    "model": self.model,
                    "choices": [{"index": 0, "delta": delta}],
                });
                sse::Event::default().data(chunk.to_string())
            };
            let event = match frame {
                Frame::Text(text) => chunk(json!({"content": text})),
                Frame::Thought(text) => chunk(json!({"reasoning_content": text})),
                Frame::Named(name, payload) => named(name, &payload),
                Frame::End(stop) => return stream::iter(self.closing(&stop)),
            };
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
        let meta = named("coddy_meta", &json!({"metadata": self.metadata(stop)}));
        failure.into_iter().chain([meta, sse::Event::default().data("[DONE]")]).collect()
    }
}

pub fn error(code: &str, message: &str) -> sse::Event {
    named("error", &json!({"error": {"message": message, "code": code}}))
}
