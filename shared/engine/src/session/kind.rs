//! What kind of session this is, and what a running child has that others lack.

use std::sync::{Arc, OnceLock};

use coddy_catalog::{Approved, Capabilities};
use coddy_store::{Bundle, Event, FileChange, Purpose, SessionId, SessionMeta};
use coddy_tools::copy::Copy;

use super::Session;
use super::tasks::Task;

pub(crate) enum Kind {
    /// It takes prompts.
    Chat,
    /// Its tasks are the runs of the scheduled job with this id. It never runs a turn.
    Job(String),
    /// A child at work.
    Child(Box<Child>),
    /// A child that was opened from the disk, to be read.
    StoredChild { parent: SessionId },
}

impl Kind {
    pub fn of_stored(bundle: &Bundle, meta: &SessionMeta) -> Self {
        match (bundle.parent().or(meta.parent_session_id.as_ref()), &meta.scheduler_job_id) {
            (Some(parent), _) => Self::StoredChild { parent: parent.clone() },
            (None, Some(job)) => Self::Job(job.clone()),
            (None, None) => Self::Chat,
        }
    }
}

/// Decided once, when the run starts.
pub(crate) struct Child {
    pub parent: Arc<Session>,
    pub purpose: Purpose,
    pub definition: Approved,
    pub capabilities: Capabilities,
    /// Whether the chat's standing grants can hold here. See [`Session::uses_grants`].
    pub uses_grants: bool,
    /// Its own, once that has been made.
    pub copy: OnceLock<Arc<Copy>>,
    pub task: Arc<Task>,
    pub watcher: Arc<dyn Watcher>,
}

/// Follows a child for the run that started it.
pub(crate) trait Watcher: Send + Sync {
    /// An event of the child itself.
    fn see(&self, event: &Event);
    /// An event of the child or of a descendant, which may have cost something.
    fn see_spending(&self, event: &Event);
    /// Fails with the reason when no further request may be made.
    fn check_budget(&self) -> Result<(), String>;
    fn requested(&self, input_tokens: u64);
    fn has_requested(&self) -> bool;
    fn set_asking(&self, is_asking: bool);
    fn edited(&self, change: &FileChange);
    /// Something that the report is to say, and the model that the run has from now on.
    fn note(&self, note: &str, model: &str);
    /// A fact for the evidence.
    fn attest(&self, fact: String);
    fn verifying(&self);
    fn verified(&self, attempt: &Attempt);
}

/// One run of a child's `verify`.
pub(crate) struct Attempt {
    pub has_passed: bool,
    /// How it ended, in words.
    pub exit: String,
    /// Bounded, and without secrets.
    pub output: String,
}
