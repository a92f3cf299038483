//! What a host's dashboards follow across all sessions: turns and prompts, as they come and go.

use std::sync::Arc;

use coddy_store::{Event, SessionId};
use tokio::sync::broadcast;

use crate::Session;

/// A follower that falls this far behind is told so, and must look at the sessions again.
const BACKLOG: usize = 1024;

#[derive(Debug, Clone)]
pub struct Activity {
    pub session: SessionId,
    /// False for a child.
    pub is_chat: bool,
    /// `TurnStarted`, `TurnEnded`, `Asked` or `Settled`.
    pub event: Arc<Event>,
}

#[derive(Default)]
pub struct Activities(std::sync::OnceLock<broadcast::Sender<Activity>>);

impl Activities {
    pub fn follow(&self) -> broadcast::Receiver<Activity> {
        self.0.get_or_init(|| broadcast::Sender::new(BACKLOG)).subscribe()
    }

    pub(crate) fn tell(&self, session: &Session, event: &Arc<Event>) {
        use Event::{Asked, Settled, TurnEnded, TurnStarted};
        if let (Some(followers), TurnStarted { .. } | TurnEnded { .. } | Asked(_) | Settled { .. }) =
            (self.0.get(), &**event)
            && session.root().deputy().is_none()
        {
            let (session, is_chat) = (session.id().clone(), session.run().is_none());
            let _ = followers.send(Activity { session, is_chat, event: event.clone() });
        }
    }
}
