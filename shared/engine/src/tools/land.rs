//! `land`: bringing the work of isolated children into the caller's files, or dropping it.

use coddy_catalog::Tool;
use coddy_config::text::some_of;
use coddy_store::{Card, Outcome, TaskPath};
use coddy_tools::{landing, lenient};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Named, Prepared};
use crate::permission::Need;
use crate::turn::{Action, Call, Condition, Offer};
use crate::workflows::landing::land_for_call;

/// On its card.
const MAX_NAMED: usize = 20;

/// Merge isolated subagents' work into your files, uncommitted. One that conflicts or breaks check is left out.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Land {
    /// Default: all that succeeded
    #[serde(default)]
    #[schemars(extend("aliases" = ["task", "task_id", "task_ids"]))]
    tasks: Vec<String>,
    /// A command that must pass on the merged files
    #[serde(default, deserialize_with = "lenient::text")]
    check: Option<String>,
    /// Delete their work instead
    #[serde(default)]
    discard: bool,
}

struct Landing {
    tasks: Vec<TaskPath>,
    check: Option<String>,
    discards: bool,
}

impl BuiltIn for Land {
    const OFFER: Condition = |toolbox| {
        let writes = toolbox.offers(Tool::Write) || toolbox.offers(Tool::Edit);
        Offer::when(toolbox.is_in_repository && writes && toolbox.offers(Tool::SpawnAgent))
    };

    fn prepare(self, _: &Call<'_>) -> Prepared {
        let tasks = landing::tasks_named(&self.tasks.join(" "))?;
        if self.discard && (tasks.is_empty() || self.check.is_some()) {
            return Err(
                "discard takes the ids of the tasks, such as [\"bg_1\"], and no check".into()
            );
        }
        Ok(Box::new(Landing { tasks, check: self.check, discards: self.discard }))
    }
}

#[async_trait::async_trait]
impl Action for Landing {
    fn card(&self) -> Card {
        // A person is asked about a discard by this card.
        let most = if self.discards { usize::MAX } else { MAX_NAMED };
        let named = some_of(self.tasks.iter().map(TaskPath::to_string), most);
        let named = if named.is_empty() { "all".into() } else { named };
        Land::card_about(if self.discards { format!("discard {named}") } else { named })
    }

    /// Its paths are known only once it has merged, and are judged then.
    fn need(&self) -> Need<'_> {
        match self.discards {
            true => Need::Approval("it deletes work that has not landed"),
            false => Need::Nothing,
        }
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let turn = call.turn;
        if self.discards {
            let discarded =
                landing::discard(&turn.session.bundle, &self.tasks, &turn.config).await?;
            return Ok(Outcome::success(discarded.text()));
        }
        let landed = land_for_call(call, &self.tasks, self.check.as_deref(), None).await;
        Ok(landed.map_or_else(
            |outcome| *outcome,
            |report| {
                let max_lines = turn.config.tools.output_limits.default;
                let text = call.capped(&report.text_for_model(), max_lines);
                Outcome { ok: !report.has_failed(), ..Outcome::success(text) }
            },
        ))
    }
}
