//! Subagents: `spawn_agent` from its checks to its report, and the tools that follow a child.

mod budget;
mod choices;
mod detached;
mod evidence;
mod hooks;
mod inspect;
mod isolation;
pub(crate) mod memory;
mod messages;
mod observer;
mod plan;
pub(crate) mod report;
mod resume;
mod roster;
mod run;
mod scheduled;
mod spawn;
pub(crate) mod tools;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use coddy_catalog::{Approved, Capabilities, Guidance, Hooks};
use coddy_tools::git::Worktree;
use tokio_util::sync::CancellationToken;

pub(crate) use self::observer::Observer;
pub(crate) use self::roster::Roster;
pub use self::scheduled::JobRefusal;
pub(crate) use self::spawn::{Batch, Spawn};
use crate::Session;
use crate::tasks::Task;

/// Of a child's task, and of a message between agents.
const MAX_PROMPT_BYTES: usize = 32 << 10;

/// Why a run was started.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Purpose {
    /// A model asked for it.
    Delegated,
    Memory,
    /// A run of the job whose session is the parent.
    Scheduled(scheduled::Trigger),
}

/// What makes a session a child. It is decided once, when the run starts.
pub(crate) struct Delegation {
    pub parent: Arc<Session>,
    pub purpose: Purpose,
    pub definition: Approved,
    pub capabilities: Capabilities,
    /// Whether the chat's standing grants hold here: not below a step to a stricter mode.
    pub uses_grants: bool,
    /// The parent's, so that siblings share their prefix and nothing is read again.
    pub guidance: Arc<Guidance>,
    pub hooks: Arc<Hooks>,
    pub max_turns: u32,
    pub budget: budget::Budget,
    /// Its own, once that has been checked out.
    pub worktree: OnceLock<Worktree>,
    pub task: Arc<Task>,
    pub observer: Observer,
    /// Cancelled when the chat's turn that led to this run has ended.
    pub chat_turn_over: CancellationToken,
    /// How many children that turn has started, at any depth.
    pub spawns: Arc<AtomicUsize>,
}

fn check_size(what: &str, text: &str) -> Result<(), String> {
    match text.len() {
        _ if text.trim().is_empty() => Err(format!("{what} is empty: say what is to be done")),
        ..=MAX_PROMPT_BYTES => Ok(()),
        bytes => Err(format!(
            "{what} is {bytes} bytes and the limit is 32 KiB: name files instead of quoting them"
        )),
    }
}
