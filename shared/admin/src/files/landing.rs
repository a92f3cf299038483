//! Landing and discarding the work of isolated children, from outside their chat.

use std::sync::Arc;

use coddy_catalog::{ProjectSettings, Rules, SeenRules};
use coddy_config::text::some_of;
use coddy_store::{Bundle, Landing, TaskPath};
use coddy_tools::Workspace;
use coddy_tools::copy::{Source, denied_files};
use coddy_tools::git::Repository;
use coddy_tools::landing::{self, Destination, Discarded, Lander, LandingReport, Operator};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::review::as_the_chat_sees;
use crate::{Failure, FileAdmin, Result};

/// The children that a note for the model names.
const MAX_TOLD: usize = 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct LandRequest {
    /// None is every isolated child that has succeeded, with work that has not landed.
    pub tasks: Vec<TaskPath>,
    /// A command that has to pass on the merged files.
    pub check: Option<String>,
    /// Also land the children that changed guarded paths, such as agent configuration.
    pub allow_guarded: bool,
}

pub async fn land_tasks(
    admin: &FileAdmin,
    session: &str,
    request: LandRequest,
) -> Result<LandingReport> {
    admin.require_operator()?;
    let (owner, tasks) = as_the_chat_sees(admin, session, &request.tasks)?;
    let config = admin.config.current()?;
    if owner.parent().is_some() {
        let refusal = "that session is a subagent's, which lands its own children; name a chat";
        return Err(Failure::Usage.because(refusal));
    }
    let meta = owner.meta()?;
    let moved = meta.worktree_place.map(|place| place.folder()).filter(|folder| folder.is_dir());
    let folder = moved.as_ref().unwrap_or(&meta.cwd);
    let unusable =
        |why| Failure::Conflict.because(format!("cannot land in {}: {why}", folder.display()));
    let workspace = Workspace::new(folder, &config).map_err(|error| unusable(error.to_string()))?;
    let repository = Repository::around(workspace.root(), &config).await.map_err(unusable)?;
    let folders = [workspace.root(), &coddy_config::canonical(&meta.cwd)];
    let rules = Arc::new(Rules::load(&config, &folders, &mut SeenRules::default()));
    let usual = ProjectSettings::load(&config, folders[1]).config.subagents.land_check.clone();
    let source = Source::checkout(repository, denied_files(rules.clone()));
    let lander = Lander {
        owner: &owner,
        destination: Destination::new(source, Arc::new(workspace), config),
        approver: &Operator { rules, allows_guarded: request.allow_guarded },
        editor: None,
        cancel: &CancellationToken::new(),
        rider: None,
    };
    let check = request.check.as_deref().map(str::trim).filter(|check| !check.is_empty());
    let report = lander.land(&tasks, check.or(usual.as_deref())).await?;
    tell_of_landing(&owner, &report)?;
    Ok(report)
}

/// No `tasks` is every isolated child that has ended.
pub async fn discard_tasks(
    admin: &FileAdmin,
    session: &str,
    tasks: &[TaskPath],
) -> Result<Discarded> {
    admin.require_operator()?;
    let (owner, tasks) = as_the_chat_sees(admin, session, tasks)?;
    let discarded = landing::discard(&owner, &tasks, &admin.config.current()?).await?;
    if !discarded.tasks.is_empty() {
        owner.leave_note(&format!("The user discarded the work of {}.", discarded.names()))?;
    }
    Ok(discarded)
}

/// Leaves a note for the session's model.
pub fn tell_of_landing(owner: &Bundle, report: &LandingReport) -> Result<()> {
    let left_out = report.left_out.iter().filter(|child| child.can_mend);
    let tasks = report.landed.iter().map(|child| child.task).chain(left_out.map(|it| it.task));
    let outcome = |task: TaskPath| {
        Some(format!("{task} {}", Landing::of(&task.owner(owner).ok()?.tasks(), task.own_id())?))
    };
    let mut outcomes = Vec::from_iter(tasks.filter_map(outcome));
    if outcomes.len() > MAX_TOLD {
        let (landed, all) = (report.landed.len(), outcomes.len());
        let left = some_of(outcomes.drain(..).skip(landed), MAX_TOLD);
        outcomes.push(format!("{landed} of {all} subagents landed"));
        outcomes.extend(Some(left).filter(|left| !left.is_empty()));
    }
    if !outcomes.is_empty() {
        owner.leave_note(&format!("The user ran land: {}.", outcomes.join("; ")))?;
    }
    Ok(())
}
