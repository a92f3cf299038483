//! What a session remembers of the agents that it started and that are no longer its tasks.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use coddy_catalog::Capabilities;
use coddy_store::{SessionId, TaskStatus};
use parking_lot::Mutex;

use crate::Session;
use crate::runs::Plan;

/// Older children count as stopped, and only their ancestors can look into them.
const MAX_REMEMBERED: usize = 256;

#[derive(Default)]
pub(crate) struct Roster {
    /// Held while a run becomes a task.
    pub(crate) starting: Mutex<()>,
    retired: Mutex<VecDeque<Retired>>,
    detached: Mutex<Vec<Weak<Session>>>,
}

struct Retired {
    session: SessionId,
    capabilities: Capabilities,
    /// With `subagents.auto_stop_when_done` off, what its next turn runs under.
    idle: Option<Box<Plan>>,
}

impl Roster {
    pub(crate) fn retire(&self, session: &SessionId, plan: Plan, status: TaskStatus) {
        let stays = status == TaskStatus::Succeeded && !plan.config.subagents.auto_stop_when_done;
        let mut retired = self.retired.lock();
        retired.retain(|earlier| earlier.session != *session);
        if retired.len() == MAX_REMEMBERED {
            retired.pop_front();
        }
        let capabilities = plan.capabilities.clone();
        retired.push_back(Retired {
            session: session.clone(),
            capabilities,
            idle: stays.then(|| Box::new(plan)),
        });
    }

    pub(crate) fn capabilities_of(&self, session: &SessionId) -> Option<Capabilities> {
        self.with(session, |retired| Some(retired.capabilities.clone()))
    }

    pub(crate) fn idle_plan(&self, session: &SessionId) -> Option<Plan> {
        self.with(session, |retired| retired.idle.as_deref().cloned())
    }

    /// Makes an idle child a stopped one, and says whether it was idle.
    pub(crate) fn stop_idle(&self, session: &SessionId) -> bool {
        self.with(session, |retired| retired.idle.take()).is_some()
    }

    pub(crate) fn add_detached(&self, session: &Arc<Session>) {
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
