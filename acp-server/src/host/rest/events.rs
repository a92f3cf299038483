//! `/coddy/events`: the turns and prompts of all chats, as they come and go.

use std::collections::{HashMap, HashSet};
use std::future::ready;

use axum::extract::State;
use axum::response::{Response, sse};
use coddy_engine::{Activity, ops};
use coddy_store::{Event, PermissionRequest, SessionId};
use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::broadcast;

use super::streams::{Seat, named};
use super::{Result, Shared, prompts};

/// What one follower was told and has not seen end. The replay and the live events may overlap.
#[derive(Default)]
struct Told {
    turns: HashSet<SessionId>,
    /// The event that will say that a prompt is settled.
    prompts: HashMap<(SessionId, String), sse::Event>,
}

/// Replays the running turns and the waiting prompts, says `ready`, and goes on live.
#[utoipa::path(get, path = "/coddy/events",
    responses((status = 200, content_type = "text/event-stream", body = String)))]
pub async fn events(State(rest): Shared) -> Result<Response> {
    let seat = Seat::take(&rest)?;
    // Before the replay is made, so that nothing falls between the two.
    let activity = rest.engine().follow_activity();
    let (mut told, mut replay) = (Told::default(), Vec::new());
    for chat in rest.engine().open_sessions() {
        replay.extend(chat.at_work_since().and_then(|at| told.started(chat.id(), at)));
    }
    for waiting in ops::waiting(rest.engine()) {
        replay.extend(told.asked(waiting.chat.id(), &waiting.prompt, waiting.since));
    }
    replay.push(named("ready", &json!({"object": "coddy.events_ready"})));
    let live = until_lagged(activity).filter_map(move |activity| ready(told.tell(activity)));
    Ok(seat.stream(stream::iter(replay).chain(live)))
}

/// The replay brings a follower that was dropped up to date when it comes back.
fn until_lagged<T: Clone>(follower: broadcast::Receiver<T>) -> impl Stream<Item = T> {
    stream::unfold(follower, |mut follower| async { Some((follower.recv().await.ok()?, follower)) })
}

impl Told {
    fn tell(&mut self, Activity { session, is_chat, event }: Activity) -> Option<sse::Event> {
        match &*event {
            _ if !is_chat => None,
            Event::TurnStarted { at } => self.started(&session, *at),
            Event::TurnEnded { at, .. } => {
                self.turns.remove(&session).then(|| turn_event(&session, "ended", *at))
            }
            Event::Asked(prompt) => self.asked(&session, prompt, coddy_store::now()),
            Event::Settled { id, .. } => self.prompts.remove(&(session, id.clone())),
            _ => None,
        }
    }

    fn started(&mut self, chat: &SessionId, at: Timestamp) -> Option<sse::Event> {
        self.turns.insert(chat.clone()).then(|| turn_event(chat, "started", at))
    }

    fn asked(
        &mut self,
        chat: &SessionId,
        prompt: &PermissionRequest,
        at: Timestamp,
    ) -> Option<sse::Event> {
        let (name, mut data) = about(chat, prompt);
        data["phase"] = "settled".into();
        if self.prompts.insert((chat.clone(), prompt.id.clone()), named(name, &data)).is_some() {
            return None;
        }
        let child = prompt.asker.as_ref();
        data["phase"] = "asked".into();
        data["askedAt"] = json!(at);
        data["request"] = prompts::request(child.map_or(chat, |child| &child.session), prompt);
        if let Some(child) = child {
            data["agentName"] = json!(child.name);
        }
        Some(named(name, &data))
    }
}

fn about(chat: &SessionId, prompt: &PermissionRequest) -> (&'static str, Value) {
    let Some(child) = &prompt.asker else {
        let own = json!({"object": "coddy.permission", "sessionId": chat, "toolCallId": prompt.id});
        return ("permission", own);
    };
    let relayed = json!({
        "object": "coddy.subagent_permission",
        "parentSessionId": chat,
        "childSessionId": child.session,
        "taskId": child.task,
        "toolCallId": prompt.id,
    });
    ("subagent_permission", relayed)
}

fn turn_event(chat: &SessionId, phase: &str, at: Timestamp) -> sse::Event {
    let data = json!({"object": "coddy.turn_event", "sessionId": chat, "phase": phase, "at": at});
    named(&format!("turn_{phase}"), &data)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_follower_that_missed_an_event_gets_no_more() {
        for (sent, received) in [(2, 2), (3, 0)] {
            let (sender, follower) = broadcast::channel(2);
            (0..sent).for_each(|event| _ = sender.send(event));
            drop(sender);
            assert_eq!(until_lagged(follower).count().await, received);
        }
    }
}
