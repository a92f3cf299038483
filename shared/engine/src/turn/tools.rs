//! What the turn loop needs of tools. They are handed in, since they stand above it.

use std::sync::{Arc, OnceLock};

use coddy_catalog::{Catalog, Tool};
use coddy_store::{Card, Diff, Outcome, RunSpec, TaskRecord, ToolSpec};
use coddy_tools::{Capture, Context, Room};

use super::{Toolbox, Turn};
use crate::mcp::McpTool;
use crate::permission::{HookPermission, Need};
use crate::session::tasks::BatchId;

pub(crate) trait Tools: Sync {
    fn offer(&self, tool: Tool, toolbox: &Toolbox) -> Offer;
    /// What a model is told of the tool.
    fn advertised(&self, tool: Tool) -> Arc<ToolSpec>;
    /// What a call's arguments are settled by.
    fn accepted(&self, tool: Tool) -> &'static ToolSpec;
    /// Reads the call's arguments. An error is what the model is told in place of a result.
    fn prepare(&self, tool: Tool, call: &Call<'_>) -> Result<Box<dyn Action>, String>;
    /// The task that the calls behind these runs gave, for runs that were stored without it.
    fn spec_of_calls(&self, runs: &[TaskRecord], turn: &Turn) -> Option<RunSpec>;
    fn prepare_mcp(&self, tool: Arc<McpTool>, call: &Call<'_>) -> Result<Box<dyn Action>, String>;
}

/// Whether a tool is worth its tokens in a turn that may use it.
#[derive(PartialEq)]
pub(crate) enum Offer {
    Yes,
    NothingToWorkOn,
    /// Until the user changes this setting.
    Off(&'static str),
}

pub(crate) type Condition = fn(&Toolbox) -> Offer;

impl Offer {
    pub fn when(has_use: bool) -> Self {
        if has_use { Self::Yes } else { Self::NothingToWorkOn }
    }
}

/// What the spawns of one message share: their place in line, and one reading of the catalog and
/// of each attached file.
#[derive(Default)]
pub(crate) struct Batch {
    pub id: BatchId,
    pub catalog: OnceLock<Catalog>,
    /// Spawns pass it one by one, so that their tasks are numbered in the order of the calls.
    pub turnstile: tokio::sync::Mutex<()>,
    /// What the first that went to the background said would happen next.
    pub outlook: OnceLock<String>,
    pub attachments: super::attachments::Attachments,
    /// Told with each prompt, if a yes holds for more than the one call.
    pub reach_of_yes: Option<&'static str>,
}

/// The surroundings of one call.
pub(crate) struct Call<'a> {
    pub id: &'a str,
    /// As they are after the hooks.
    pub arguments: &'a str,
    pub hook_permission: Option<&'a HookPermission>,
    pub turn: &'a Turn,
    pub batch: &'a Batch,
    pub context: Context,
}

impl Call<'_> {
    /// Whether the model has `read`, and no rule stands against all of its calls.
    pub fn may_read(&self) -> bool {
        self.turn.toolbox.offers(Tool::Read)
            && self.turn.rules.on_call(Tool::Read.name(), None).is_none()
    }

    /// `text`, cut to what a result may hold.
    pub fn capped(&self, text: &str, max_lines: usize) -> String {
        self.cut(text, Room::for_text(max_lines, &self.context))
    }

    pub fn cut(&self, text: &str, room: Room) -> String {
        Capture::in_room(room, &self.context).cut(text)
    }
}

/// A call whose arguments have been read, and which has not touched anything yet. An error is
/// what the model is told in place of a result.
#[async_trait::async_trait]
pub(crate) trait Action: Send + Sync {
    fn card(&self) -> Card;

    /// Gets ready what its need depends on. It changes nothing that the user would mind.
    async fn arrange(&mut self, _: &Call<'_>) {}

    fn need(&self) -> Need<'_>;

    /// The change to show in a permission request. After an error nobody is asked.
    async fn preview(&self, _: &Call<'_>) -> Result<Option<Diff>, String> {
        Ok(None)
    }

    /// Returns soon after the turn is cancelled.
    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String>;

    /// The same, with the `value` that a workflow's script gets.
    async fn run_for_script(self: Box<Self>, _: &Call<'_>) -> Result<Outcome, String> {
        Err("a script cannot call this tool".into())
    }
}
