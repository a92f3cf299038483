//! What kind of session this is, and what a running child has that others lack.

use std::sync::{Arc, OnceLock};

use coddy_catalog::{Approved, Capabilities};
use coddy_config::Config;
use coddy_store::{
    Bundle, Event, FileChange, Purpose, Queued, SessionId, SessionMeta, Verification,
};
use coddy_tools::copy::Copy;
use coddy_tools::git::Listing;
use coddy_tools::sandbox::KeptCaches;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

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
    /// It stands for a parent on another machine, whose child is its one task. It never runs a turn.
    Deputy(Box<Deputy>),
}

pub(crate) struct Deputy {
    pub leeway: Leeway,
    pub caches: KeptCaches,
    /// Of the received project. The child's copy takes it.
    pub listing: Mutex<Option<Listing>>,
}

/// The settings that decide what may run, and what unasked. Those of the parent count, and not this machine's.
#[derive(Serialize, Deserialize)]
pub(crate) struct Leeway {
    command_allowlist: Vec<String>,
    exact_commands: Vec<String>,
    allow: Vec<String>,
    every_command_asks: bool,
    has_background: bool,
}

impl Leeway {
    pub fn of(Config { tools, decisions, .. }: &Config) -> Self {
        Self {
            command_allowlist: tools.command_allowlist.clone(),
            exact_commands: tools.exact_commands.clone(),
            allow: tools.allow.clone(),
            every_command_asks: decisions.enable,
            has_background: tools.background.enable,
        }
    }

    pub fn imposed_on(&self, own: &Config) -> Config {
        let mut config = own.clone();
        config.tools.command_allowlist.clone_from(&self.command_allowlist);
        config.tools.exact_commands.clone_from(&self.exact_commands);
        config.tools.allow.clone_from(&self.allow);
        config.decisions.enable |= self.every_command_asks;
        config.tools.background.enable &= self.has_background;
        config
    }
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
    /// Takes its messages, while its turn runs on another machine.
    pub forward: OnceLock<mpsc::Sender<Queued>>,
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
    fn has_budget(&self) -> bool;
    fn requested(&self, input_tokens: u64);
    fn has_requested(&self) -> bool;
    fn set_asking(&self, is_asking: bool);
    fn edited(&self, change: &FileChange);
    /// Something that the report is to say, and the model that the run has from now on.
    fn note(&self, note: &str, model: &str);
    /// A fact for the evidence.
    fn attest(&self, fact: String);
    fn verified_elsewhere(&self, verification: Verification);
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
