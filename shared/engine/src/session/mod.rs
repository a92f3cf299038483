//! The one session type, and what it owns: its log, its conversation, its mail and its tasks.

mod activity;
pub(crate) mod asking;
mod clients;
mod conversation;
mod disk_queue;
mod engine;
mod family;
mod feed;
mod kind;
mod mail;
mod notes;
mod omissions;
mod place;
mod provider_state;
mod recovery;
mod roster;
pub(crate) mod servers;
mod settings;
pub(crate) mod tasks;
mod turns;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use coddy_store::{Bundle, Cursor, Event, SessionId, StoreError};
use coddy_tools::{Ledger, Workspace};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::activity::Activity;
pub use self::clients::{Absence, Clients};
pub(crate) use self::conversation::{Conversation, Framing, Placed};
pub use self::engine::Engine;
pub(crate) use self::feed::Feed;
pub use self::feed::{Numbered, Subscription};
pub(crate) use self::kind::{Child, Kind, Watcher};
pub(crate) use self::notes::{Staging, numbered_todos};
pub(crate) use self::omissions::leave_out;
pub(crate) use self::roster::{Idle, Terms};
pub(crate) use self::settings::Choices;
pub use self::settings::{Setting, Settings};
use self::tasks::Tasks;
pub(crate) use self::turns::{AdmittedTurn, Cause, unless_panicked};
pub use self::turns::{TurnEnd, TurnHandle};
use crate::permission::Desk;

pub struct Session {
    pub(crate) engine: Arc<Engine>,
    pub(crate) kind: Kind,
    pub(crate) bundle: Bundle,
    pub(crate) place: place::Place,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) feed: Arc<Feed>,
    pub(crate) tasks: Tasks,
    pub(crate) roster: roster::Roster,
    pub(crate) mcp: servers::Servers,
    pub(crate) notes: notes::Notes,
    /// Rung for a message that should cut a wait short.
    pub(crate) mail_came: Notify,
    /// Held by the running turn.
    pub(crate) conversation: tokio::sync::Mutex<Conversation>,
    /// Ends the session's turn and all its tasks.
    pub(crate) closing: CancellationToken,
    work: TaskTracker,
    choices: Mutex<Choices>,
    /// Keeps the changes of `session.json` in order.
    saving: Mutex<()>,
    turns: Mutex<turns::Turns>,
    /// The chat that started this one, if it is detached.
    sponsor: OnceLock<Arc<Session>>,
    /// These two are shared by a whole tree of sessions.
    desk: Arc<Desk>,
    clients: Arc<Clients>,
}

impl Session {
    pub(crate) fn new(
        engine: Arc<Engine>,
        kind: Kind,
        bundle: Bundle,
        choices: Choices,
        workspace: Arc<Workspace>,
    ) -> Arc<Self> {
        let (name, above, (desk, clients)) = match &kind {
            Kind::Child(run) => (
                format!("subagent {} (session {})", run.definition.name, bundle.id()),
                &run.task.stop,
                (run.parent.desk.clone(), run.parent.clients.clone()),
            ),
            _ => (format!("the chat {}", bundle.id()), &engine.draining, Default::default()),
        };
        Arc::new(Self {
            ledger: Arc::new(Ledger::new(&name)),
            closing: above.child_token(),
            feed: Arc::new(Feed::new(bundle.clone())),
            tasks: Tasks::new(bundle.tasks()),
            place: place::Place::new(workspace),
            conversation: tokio::sync::Mutex::default(),
            work: TaskTracker::new(),
            choices: Mutex::new(choices),
            saving: Mutex::default(),
            turns: Mutex::default(),
            sponsor: OnceLock::new(),
            roster: roster::Roster::default(),
            mcp: servers::Servers::default(),
            notes: notes::Notes::default(),
            mail_came: Notify::new(),
            engine,
            kind,
            bundle,
            desk,
            clients,
        })
    }

    pub fn id(&self) -> &SessionId {
        self.bundle.id()
    }

    pub fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    pub fn desk(&self) -> &Arc<Desk> {
        &self.desk
    }

    pub fn clients(&self) -> &Clients {
        &self.clients
    }

    /// The folder that it was opened in, or that its parent was in.
    pub fn opened_in(&self) -> &Path {
        self.place.origin.root()
    }

    pub(crate) fn workspace(&self) -> Arc<Workspace> {
        self.place.workspace()
    }

    /// Where the next event will go.
    pub fn cursor(&self) -> Cursor {
        self.feed.end()
    }

    /// The events after `from`, and those still to come. 0 is the beginning.
    pub fn subscribe(&self, from: Cursor) -> Subscription {
        Subscription::new(self.feed.clone(), from)
    }

    /// Stores an event, and only then lets anyone see it.
    pub(crate) fn record(&self, event: Event) -> Result<(), StoreError> {
        // No model reads a job's session, and its transcript would outgrow the runs that are kept.
        if matches!(self.kind, Kind::Job(_)) {
            self.feed.pass_over(&event);
            return Ok(());
        }
        if let Event::Input(input) = &event {
            self.notes.links.hear(input);
        }
        let event = Arc::new(event);
        self.feed.append(&event)?;
        self.engine.activities.tell(self, &event);
        if let Some(run) = self.run() {
            run.watcher.see(&event);
        }
        for run in self.runs() {
            run.watcher.see_spending(&event);
        }
        tasks::bill::count(self, &event);
        Ok(())
    }

    /// For events on a way out, where a failure to store them must not stop the clean-up.
    pub(crate) fn record_or_log(&self, event: Event) {
        if let Err(error) = self.record(event) {
            tracing::warn!("{error}");
        }
    }

    /// Tells the person of a problem with their files, once while the session is open. Past a
    /// screenful, the rest are only logged.
    pub(crate) fn tell_once(&self, problem: &str) -> Result<(), StoreError> {
        let root = self.root();
        let Some(is_new) = root.notes.note_notice(problem) else {
            self.engine.warn_once(problem.to_owned());
            return Ok(());
        };
        if is_new {
            if self.engine.is_new_warning(problem) {
                tracing::warn!(target: crate::NOTICE_TARGET, "{problem}");
            }
            let problem = self.engine.config_source().secrets().redact(problem);
            root.record(Event::Notice(coddy_config::text::printable(&problem).into()))?;
        }
        Ok(())
    }

    /// Starts work that closing the session, and shutting down, wait for.
    pub(crate) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.engine.work.spawn(self.work.track_future(work));
    }

    pub(crate) async fn close(&self) {
        self.closing.cancel();
        self.work.close();
        self.work.wait().await;
    }
}
