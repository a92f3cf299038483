//! Tools that never ask, and so read their arguments only when they run.

use coddy_catalog::Tool;
use coddy_store::{Card, Outcome};

use super::{Action, Call, config, docs, question, steering, todo, worktree};
use super::{agents, tasks};
use crate::permission::Need;

/// The first of these arguments that a call has is the subject of its card.
const SUBJECTS: &[&str] = &["task_id", "id", "name", "model", "path", "query", "page"];

pub(super) struct Ungated {
    tool: Tool,
    arguments: String,
}

impl Ungated {
    pub fn new(tool: Tool, arguments: &str) -> Self {
        Self { tool, arguments: arguments.to_owned() }
    }
}

#[async_trait::async_trait]
impl Action for Ungated {
    fn card(&self) -> Card {
        let arguments: serde_json::Value = self.arguments.parse().unwrap_or_default();
        let subject = SUBJECTS.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default();
        Card { tool: self.tool.name().into(), subject: subject.into(), location: None }
    }

    fn need(&self) -> Need<'_> {
        Need::Nothing
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let Self { tool, arguments } = &*self;
        match *tool {
            Tool::LoadSkill => steering::load_skill(arguments, call),
            Tool::KeepResult => steering::keep_result(arguments),
            Tool::SwitchModel => steering::switch_model(arguments, call.turn),
            Tool::WorktreeList => worktree::list(call.turn).await,
            Tool::Question => question::run(arguments, call).await,
            Tool::TodoReplace | Tool::TodoAdd | Tool::TodoUpdate | Tool::TodoRead => {
                todo::run(*tool, arguments, &call.turn.session)
            }
            Tool::DocsSearch | Tool::DocsRead => docs::run(*tool, arguments),
            tool if tool.is_about_memory() => {
                coddy_tools::notes::run(tool, arguments, call.turn.settings.mode, &call.context)
                    .await
            }
            tool if tool.is_about_config() => config::run(tool, arguments, &call.turn.session),
            tool if tool.is_about_tasks() => tasks::run(tool, arguments, call.turn).await,
            tool => agents::run(tool, arguments, call).await,
        }
    }
}
