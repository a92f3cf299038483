//! What a session remembers of the agents that it started and that are no longer its tasks.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Weak};
use std::time::Duration;

use coddy_catalog::{Approved, Capabilities, Guidance};
use coddy_store::{RunSpec, SessionId};
use parking_lot::Mutex;

use crate::Session;

/// Older children count as stopped, and only their ancestors can look into them.
const MAX_REMEMBERED: usize = 256;

#[derive(Default)]
pub(crate) struct Roster {
    /// The children whose runs are just becoming tasks.
    starting: Mutex<HashSet<SessionId>>,
    retired: Mutex<VecDeque<Retired>>,
    detached: Mutex<Vec<Weak<Session>>>,
}

struct Retired {
    session: SessionId,
    capabilities: Capabilities,
    idle: Option<Box<Idle>>,
}

/// With `subagents.auto_stop_when_done` off, what a child's next run starts from.
#[derive(Clone)]
pub(crate) struct Idle {
    pub terms: Terms,
    pub next: RunSpec,
}

/// Who a child is, and what it may do. Nothing in a spec changes these once they are settled.
#[derive(Clone)]
pub(crate) struct Terms {
    pub definition: Approved,
    pub capabilities: Capabilities,
    /// Whether the chat's standing grants can hold for it.
    pub uses_grants: bool,
    pub guidance: Arc<Guidance>,
    pub timeout: Duration,
}

/// Keeps any other run of its child from starting.
pub(crate) struct Starting<'a>(&'a Roster, SessionId);

impl Drop for Starting<'_> {
    fn drop(&mut self) {
        self.0.starting.lock().remove(&self.1);
    }
}

impl Roster {
    pub fn begin_start(&self, child: &SessionId) -> Option<Starting<'_>> {
        let is_first = self.starting.lock().insert(child.clone());
        is_first.then(|| Starting(self, child.clone()))
    }

    pub fn retire(&self, session: &SessionId, capabilities: Capabilities, idle: Option<Idle>) {
        let mut retired = self.retired.lock();
        retired.retain(|earlier| earlier.session != *session);
        if retired.len() == MAX_REMEMBERED {
            retired.pop_front();
        }
        retired.push_back(Retired {
            session: session.clone(),
            capabilities,
            idle: idle.map(Box::new),
        });
    }

    pub fn capabilities_of(&self, session: &SessionId) -> Option<Capabilities> {
        self.with(session, |retired| Some(retired.capabilities.clone()))
    }

    pub fn idle(&self, session: &SessionId) -> Option<Idle> {
        self.with(session, |retired| retired.idle.as_deref().cloned())
    }

    /// Makes an idle child a stopped one, and says whether it was idle.
    pub fn stop_idle(&self, session: &SessionId) -> bool {
        self.with(session, |retired| retired.idle.take()).is_some()
    }

    pub fn add_detached(&self, session: &Arc<Session>) {
        let mut detached = self.detached.lock();
        detached.retain(|earlier| earlier.strong_count() > 0);
        detached.push(Arc::downgrade(session));
    }

    /// The detached sessions that are at work.
    pub fn busy_detached(&self) -> Vec<Arc<Session>> {
        let sessions: Vec<_> = self.detached.lock().iter().filter_map(Weak::upgrade).collect();
        sessions.into_iter().filter(|session| session.is_busy_chat()).collect()
    }

    fn with<T>(
        &self,
        session: &SessionId,
        look: impl FnOnce(&mut Retired) -> Option<T>,
    ) -> Option<T> {
        self.retired.lock().iter_mut().find(|retired| retired.session == *session).and_then(look)
    }
}
