//! `/coddy/events`: the turns and prompts of all chats, as they come and go.

use std::collections::{HashMap, HashSet};
use std::future::ready;

use axum::response::Response;
use coddy_engine::{Activity, ops};
use coddy_store::{Event, PermissionRequest, SessionId, TaskId};
use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::broadcast;
use utoipa::ToSchema;

use super::streams::{Seat, to_event};
use super::{Result, Shared, prompts};

/// A server-sent event of `/coddy/events`.
#[derive(Serialize, ToSchema)]
#[serde(tag = "event", content = "data", rename_all = "snake_case")]
enum HostEvent {
    Ready { object: &'static str },
    TurnStarted(TurnChange),
    TurnEnded(TurnChange),
    Permission(PromptChange),
    SubagentPermission(PromptChange),
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct TurnChange {
    object: &'static str,
    session_id: SessionId,
    /// `started` or `ended`.
    phase: &'static str,
    at: Timestamp,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct PromptChange {
    #[serde(flatten)]
    owner: PromptOwner,
    tool_call_id: String,
    #[serde(flatten)]
    phase: PromptPhase,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "object")]
enum PromptOwner {
    #[serde(rename = "coddy.permission", rename_all = "camelCase")]
    Chat { session_id: SessionId },
    #[serde(rename = "coddy.subagent_permission", rename_all = "camelCase")]
    Child { parent_session_id: SessionId, child_session_id: SessionId, task_id: Option<TaskId> },
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "phase", rename_all = "snake_case")]
enum PromptPhase {
    #[serde(rename_all = "camelCase")]
    Asked {
        asked_at: Timestamp,
        /// ACP's permission request.
        request: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        agent_name: Option<String>,
    },
    Settled,
}

/// What one follower was told and has not seen end. The replay and the live events may overlap.
#[derive(Default)]
struct Told {
    turns: HashSet<SessionId>,
    /// The event that will say that a prompt is settled.
    prompts: HashMap<(SessionId, String), HostEvent>,
}

/// Replays the running turns and the waiting prompts, says `ready`, and goes on live.
#[utoipa::path(get, path = "/coddy/events",
    responses((status = 200, content_type = "text/event-stream", body = HostEvent)))]
pub async fn events(rest: Shared) -> Result<Response> {
    let seat = Seat::take(&rest)?;
    // Before the replay is made, so that nothing falls between the two.
    let activity = rest.engine().activities.follow();
    let (mut told, mut replay) = (Told::default(), Vec::new());
    for chat in rest.engine().open_sessions() {
        replay.extend(chat.turns.at_work_since().and_then(|at| told.started(chat.id(), at)));
    }
    for waiting in ops::waiting(rest.engine()) {
        replay.extend(told.asked(waiting.chat.id(), &waiting.prompt, waiting.since));
    }
    replay.push(HostEvent::Ready { object: "coddy.events_ready" });
    let live = until_lagged(activity).filter_map(move |activity| ready(told.tell(activity)));
    Ok(seat.stream(stream::iter(replay).chain(live).map(to_event)))
}

/// The replay brings a follower that was dropped up to date when it comes back.
fn until_lagged<T: Clone>(follower: broadcast::Receiver<T>) -> impl Stream<Item = T> {
    stream::unfold(follower, |mut follower| async { Some((follower.recv().await.ok()?, follower)) })
}

impl Told {
    fn tell(&mut self, Activity { session, is_chat, event }: Activity) -> Option<HostEvent> {
        match &*event {
            _ if !is_chat => None,
            Event::TurnStarted { at } => self.started(&session, *at),
            Event::TurnEnded { at, .. } => {
                let ended = HostEvent::TurnEnded(turn_change(&session, "ended", *at));
                self.turns.remove(&session).then_some(ended)
            }
            Event::Asked(prompt) => self.asked(&session, prompt, coddy_store::now()),
            Event::Settled { id, .. } => self.prompts.remove(&(session, id.clone())),
            _ => None,
        }
    }

    fn started(&mut self, chat: &SessionId, at: Timestamp) -> Option<HostEvent> {
        self.turns
            .insert(chat.clone())
            .then(|| HostEvent::TurnStarted(turn_change(chat, "started", at)))
    }

    fn asked(
        &mut self,
        chat: &SessionId,
        prompt: &PermissionRequest,
        at: Timestamp,
    ) -> Option<HostEvent> {
        let settled = prompt_event(chat, prompt, PromptPhase::Settled);
        if self.prompts.insert((chat.clone(), prompt.id.clone()), settled).is_some() {
            return None;
        }
        let child = prompt.asker.as_ref();
        let request = prompts::request(child.map_or(chat, |child| &child.session), prompt);
        let agent_name = child.map(|child| child.name.clone());
        Some(prompt_event(chat, prompt, PromptPhase::Asked { asked_at: at, request, agent_name }))
    }
}

fn prompt_event(chat: &SessionId, prompt: &PermissionRequest, phase: PromptPhase) -> HostEvent {
    let change = |owner| PromptChange { owner, tool_call_id: prompt.id.clone(), phase };
    match &prompt.asker {
        None => HostEvent::Permission(change(PromptOwner::Chat { session_id: chat.clone() })),
        Some(child) => HostEvent::SubagentPermission(change(PromptOwner::Child {
            parent_session_id: chat.clone(),
            child_session_id: child.session.clone(),
            task_id: child.task,
        })),
    }
}

fn turn_change(chat: &SessionId, phase: &'static str, at: Timestamp) -> TurnChange {
    TurnChange { object: "coddy.turn_event", session_id: chat.clone(), phase, at }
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
