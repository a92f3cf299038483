//! The one session type. A chat and a child differ only in the [`Delegation`] that a child has.

mod absence;
mod commands;
mod conversation;
mod family;
mod feed;
mod mail;
mod model_command;
mod notes;
mod omissions;
mod place;
mod recovery;
mod review_commands;
mod settings;
mod task_commands;
mod turns;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use coddy_store::{Bundle, Cursor, Event, SessionId, StoreError, WorktreePlace};
use coddy_tools::{Editor, Ledger, Workspace};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::absence::Absence;

pub(crate) use self::conversation::{Conversation, Framing, Placed};
pub(crate) use self::feed::Feed;
pub use self::feed::{Numbered, Subscription};
pub(crate) use self::omissions::leave_out;
pub(crate) use self::settings::Choices;
pub use self::settings::{Setting, Settings};
pub use self::turns::{TurnEnd, TurnHandle};
use crate::permission::Desk;
use crate::subagents::{Delegation, Roster};
use crate::tasks::Tasks;
use crate::{Engine, Interviewer};

pub struct Session {
    pub(crate) engine: Arc<Engine>,
    pub(crate) bundle: Bundle,
    /// The folder that it was opened in, or that its parent was in.
    pub(crate) origin: Arc<Workspace>,
    /// The worktree that it works in instead.
    moved: Mutex<Option<(WorktreePlace, Arc<Workspace>)>>,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) feed: Arc<Feed>,
    pub(crate) tasks: Tasks,
    pub(crate) roster: Roster,
    pub(crate) mcp: crate::mcp::Servers,
    pub(crate) notes: notes::Notes,
    pub(crate) delegation: Option<Delegation>,
    /// The scheduled job whose runs are its tasks. Such a session never runs a turn.
    pub(crate) job: Option<String>,
    /// Rung for a message that should cut a wait short.
    pub(crate) mail_came: Notify,
    /// The turn holds this, which also keeps turns apart.
    pub(crate) conversation: tokio::sync::Mutex<Conversation>,
    /// Ends the session's turn and all its tasks.
    pub(crate) closing: CancellationToken,
    work: TaskTracker,
    interviewer: Mutex<Option<Weak<dyn Interviewer>>>,
    choices: Mutex<Choices>,
    saving: Mutex<()>,
    turns: Mutex<turns::Turns>,
    absences: absence::Absences,
    /// The chat that started this one, if it is detached.
    sponsor: OnceLock<Arc<Session>>,
    /// These three are the root's, for its whole tree.
    desk: Desk,
    shows_output: AtomicBool,
    editor: Mutex<Option<Arc<dyn Editor>>>,
}

impl Session {
    pub(crate) fn new(
        engine: Arc<Engine>,
        bundle: Bundle,
        choices: Choices,
        workspace: Arc<Workspace>,
        delegation: Option<Delegation>,
    ) -> Arc<Self> {
        let above = delegation.as_ref().map_or(&engine.draining, |run| &run.task.stop);
        let name = match &delegation {
            Some(run) => format!("subagent {} (session {})", run.definition.name, bundle.id()),
            None => format!("the chat {}", bundle.id()),
        };
        Arc::new(Self {
            ledger: Arc::new(Ledger::new(&name)),
            job: choices.meta.scheduler_job_id.clone().filter(|_| bundle.parent().is_none()),
            closing: above.child_token(),
            feed: Arc::new(Feed::new(bundle.clone())),
            tasks: Tasks::new(bundle.tasks()),
            engine,
            bundle,
            origin: workspace,
            moved: Mutex::default(),
            delegation,
            conversation: tokio::sync::Mutex::default(),
            work: TaskTracker::new(),
            choices: Mutex::new(choices),
            saving: Mutex::default(),
            turns: Mutex::default(),
            absences: absence::Absences::default(),
            sponsor: OnceLock::new(),
            roster: Roster::default(),
            mcp: crate::mcp::Servers::default(),
            notes: notes::Notes::default(),
            interviewer: Mutex::default(),
            mail_came: Notify::new(),
            desk: Desk::default(),
            shows_output: AtomicBool::new(false),
            editor: Mutex::default(),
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

    /// From now on, foreground commands of this chat and its children emit [`Event::Printed`].
    pub fn show_output(&self) {
        self.root().shows_output.store(true, Ordering::Relaxed);
    }

    pub(crate) fn shows_output(&self) -> bool {
        self.root().shows_output.load(Ordering::Relaxed)
    }

    /// Where the next event will go.
    pub fn cursor(&self) -> Cursor {
        self.feed.end()
    }

    /// The events after `from`, and those still to come. 0 is the beginning.
    pub fn subscribe(&self, from: Cursor) -> Subscription {
        Subscription::new(self.feed.clone(), from)
    }

    /// Lets the file tools of this session and its children see an editor's unsaved buffers.
    pub fn set_editor(&self, editor: Option<Arc<dyn Editor>>) {
        *self.editor.lock() = editor;
    }

    /// Lets the model ask questions with a form, for as long as `interviewer` lives.
    pub fn set_interviewer(&self, interviewer: &Arc<dyn Interviewer>) {
        *self.interviewer.lock() = Some(Arc::downgrade(interviewer));
    }

    pub(crate) fn interviewer(&self) -> Option<Arc<dyn Interviewer>> {
        self.interviewer.lock().as_ref()?.upgrade()
    }

    pub(crate) fn editor(&self) -> Option<Arc<dyn Editor>> {
        self.root().editor.lock().clone()
    }

    /// Stores an event, and only then lets anyone see it.
    pub(crate) fn record(&self, event: Event) -> Result<(), StoreError> {
        // No model reads a job's session, and its transcript would outgrow the runs that are kept.
        if self.job.is_some() {
            self.feed.pass_over(&event);
            return Ok(());
        }
        if let Event::Input(input) = &event {
            self.notes.links.hear(input);
        }
        let event = Arc::new(event);
        self.feed.append(&event)?;
        self.engine.activities.tell(self, &event);
        if let Some(run) = &self.delegation {
            run.observer.see(&event);
            self.runs().for_each(|run| run.budget.see(&event));
        }
        Ok(())
    }

    /// For events on a way out, where a failure to store them must not stop the clean-up.
    pub(crate) fn record_or_log(&self, event: Event) {
        if let Err(error) = self.record(event) {
            tracing::warn!("{error}");
        }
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
