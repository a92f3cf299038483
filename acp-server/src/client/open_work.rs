//! What a client has open on a host, read from the lines that pass between the two.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use agent_client_protocol_schema::v1::*;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::acp::wire::{Incoming, Peer, decode, params};
use crate::acp::{Extras, Sink, abandoned};

/// Marks the bridge's own requests, whose responses the client must not see.
const OWN_REQUEST: &str = "coddy-bridge";

#[derive(Default)]
pub struct OpenWork {
    /// The parameters of `initialize`.
    greeting: Option<Box<RawValue>>,
    sessions: BTreeSet<String>,
    requests: HashSet<RequestId>,
    /// The `_meta.coddy` of each call, by session and id.
    calls: BTreeMap<(String, String), Extras>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct About {
    session_id: String,
    #[serde(default)]
    update: Update,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Update {
    session_update: String,
    tool_call_id: Option<String>,
    status: Option<ToolCallStatus>,
    #[serde(rename = "_meta")]
    meta: Option<Meta>,
}

impl OpenWork {
    pub fn has_greeted(&self) -> bool {
        self.greeting.is_some()
    }

    pub fn awaits_responses(&self) -> bool {
        !self.requests.is_empty()
    }

    pub fn note_client(&mut self, line: &str) {
        let Incoming::Request { id, method, params: raw } = decode(line) else { return };
        self.requests.insert(id);
        match method.as_str() {
            "initialize" => self.greeting = raw,
            "session/close" | "session/delete" => {
                if let Ok(About { session_id, .. }) = params(raw.as_deref()) {
                    self.calls.retain(|(session, _), _| *session != session_id);
                    self.sessions.remove(&session_id);
                }
            }
            _ => {}
        }
    }

    /// False for a line that is not meant for the client.
    pub fn note_host(&mut self, line: &str) -> bool {
        match decode(line) {
            Incoming::Response { id: RequestId::Str(id), .. } if id == OWN_REQUEST => return false,
            Incoming::Response { id, .. } => drop(self.requests.remove(&id)),
            Incoming::Notification { params: raw, .. } => {
                params(raw.as_deref()).into_iter().for_each(|about| self.note_update(about));
            }
            _ => {}
        }
        true
    }

    fn note_update(&mut self, About { session_id, update }: About) {
        match (update.tool_call_id, update.status) {
            (Some(id), Some(ToolCallStatus::Completed | ToolCallStatus::Failed)) => {
                self.calls.remove(&(session_id, id));
            }
            (Some(id), _) => drop(self.calls.insert((session_id, id), Extras::of(&update.meta))),
            // The list of commands follows every opening of a session.
            _ if update.session_update == "available_commands_update" => {
                self.sessions.insert(session_id);
            }
            _ => {}
        }
    }

    /// Tells a new connection what the one before it knew.
    pub fn reintroduce(&self, host: &Peer) {
        let greeting = self.greeting.iter().map(|params| ("initialize", json!(params)));
        let sessions =
            self.sessions.iter().map(|id| ("session/resume", json!({"sessionId": id, "cwd": "/"})));
        for (method, params) in greeting.chain(sessions) {
            let request =
                json!({"jsonrpc": "2.0", "id": OWN_REQUEST, "method": method, "params": params});
            host.pass(&request.to_string());
        }
    }

    /// Ends what the host never will. A failed call also takes its prompt off the screen.
    pub fn fail(&mut self, client: &Peer, why: &str) {
        for ((session, id), extras) in std::mem::take(&mut self.calls) {
            client.take(SessionNotification::new(session, abandoned(id, extras)));
        }
        for id in self.requests.drain() {
            client.refuse(&id, Error::new(ErrorCode::InternalError.into(), why));
        }
    }
}
