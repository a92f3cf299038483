//! `land`: bringing the work of isolated children into the caller's files, or dropping it.

use std::path::Path;

use coddy_catalog::Tool;
use coddy_store::{Card, Outcome, ReviewError, TaskId};
use coddy_tools::landing::{self, Approver, Proposal, Ruling};
use coddy_tools::{Access, lenient};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Named, Prepared};
use crate::permission::{Need, Verdict};
use crate::turn::{self, Action, Call, Condition, Offer};
use crate::workflows::landing::Setting;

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
    tasks: Vec<TaskId>,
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
        let named = Vec::from_iter(self.tasks.iter().map(TaskId::to_string)).join(", ");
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
        let check = match &self.check {
            Some(line) => match turn::permit_command(call, line).await {
                Ok(line) => Some(line),
                Err(why) => return Ok(Outcome::refusal(format!("The check was not run: {why}"))),
            },
            None => None,
        };
        let setting = Setting {
            session: &turn.session,
            config: &turn.config,
            cancel: &turn.cancel,
            chat_turn_over: &turn.lineage.chat_turn_over,
        };
        let approver = AsWrites { call, setting: &setting };
        match setting.land(&self.tasks, check.as_deref(), &approver).await {
            Ok(report) => {
                let text =
                    call.capped(&report.text_for_model(), turn.config.tools.output_limits.default);
                Ok(Outcome { ok: !report.has_failed(), ..Outcome::success(text) })
            }
            Err(refused @ ReviewError::Refused(_)) => Ok(Outcome::refusal(refused.to_string())),
            Err(error) => Err(error.to_string()),
        }
    }
}

/// Judges each path as the caller's `write` would be.
struct AsWrites<'a> {
    call: &'a Call<'a>,
    setting: &'a Setting<'a>,
}

#[async_trait::async_trait]
impl Approver for AsWrites<'_> {
    fn judge(&self, path: &Path, access: Access) -> Ruling {
        let card = Card { tool: Tool::Write.name().into(), ..Card::default() };
        match turn::judge(self.call, &card, Need::Write(path, access)) {
            Verdict::Allow => Ruling::Allow,
            Verdict::Ask { reason, .. } => Ruling::Ask(reason),
            Verdict::Refuse(why) => Ruling::Refuse(why),
        }
    }

    async fn ask(&self, proposal: Proposal) -> Result<(), String> {
        self.setting.ask(proposal, Some(self.call)).await
    }
}
