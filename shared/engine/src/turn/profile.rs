//! What a turn is given. The loop acts on this, and never asks what kind of session it is in.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use coddy_catalog::{Guidance, Hooks};
use coddy_store::{Stop, StoreError, TaskRecord};
use tokio_util::sync::CancellationToken;

use super::output::Output;
use super::verify::Verify;
use super::{Tools, Turn};
use crate::mcp::McpTool;
use crate::session::Watcher;
use crate::session::tasks::Task;

pub(crate) struct Profile {
    pub role: Role,
    pub fork: Option<super::Fork>,
    /// Files that the model is shown before its prompt.
    pub attached: Vec<super::attachments::Attached>,
    pub audience: Audience,
    /// 0 is no cap.
    pub max_rounds: u32,
    pub tools: &'static dyn Tools,
    /// With `None`, the turn starts servers of its own.
    pub mcp_tools: Option<Vec<Arc<McpTool>>>,
    pub guidance: Arc<Guidance>,
    pub hooks: Arc<Hooks>,
    /// They come before those of the model.
    pub fallback_models: Vec<FallbackModel>,
    /// With `None`, the turn begins a lineage of its own.
    pub lineage: Option<Lineage>,
    pub memory: Option<&'static dyn Memory>,
    pub watcher: Option<Arc<dyn Watcher>>,
    pub verify: Option<Verify>,
    /// What its last message has to fit.
    pub output: Option<Arc<Output>>,
}

impl Profile {
    /// No model is asked, so nothing is recalled for one.
    pub fn cede_to(&mut self, stand_in: impl StandIn + 'static) {
        self.role = Role::Ceded(Box::new(stand_in));
        self.memory = None;
    }
}

/// Answers a chat's prompt in place of its model.
#[async_trait::async_trait]
pub(crate) trait StandIn: Send + Sync {
    async fn answer(&self, turn: &Turn) -> Result<Stop, Stop>;
}

pub(crate) enum Role {
    /// The usual system prompt.
    Assistant,
    /// These words, and then the usual system prompt.
    Preamble(String),
    /// These words alone.
    Only(String),
    /// No model is asked.
    Ceded(Box<dyn StandIn>),
    /// Another maker's agent is asked, and its answers are checked as a model's are.
    Lent(Box<dyn super::Respondent>),
}

/// Who waits for the turn.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    /// It is a chat's, and its prompts are a person's.
    Person,
    /// A person's turn cannot go on without it.
    HeldUpTurn,
    Nobody,
}

pub(crate) struct FallbackModel {
    pub name: String,
    /// One of the user's own files names it, and not only a project's.
    pub is_users: bool,
}

/// What a chat's turn shares with all the runs that descend from it.
#[derive(Clone, Default)]
pub(crate) struct Lineage {
    /// Cancelled when that turn has ended.
    pub chat_turn_over: CancellationToken,
    /// Counted against `subagents.max_spawns_per_turn`.
    pub spawns: Arc<AtomicUsize>,
}

/// Recalls what bears on a person's prompt.
#[async_trait::async_trait]
pub(crate) trait Memory: Sync {
    /// Starts a run for the prompt, and waits for it a while.
    async fn consult(&self, prompt: &str, turn: &Turn) -> Option<Arc<Task>>;
    /// Hands on what a run that has ended found.
    fn deliver(&self, run: &TaskRecord, turn: &Turn) -> Result<(), StoreError>;
}
