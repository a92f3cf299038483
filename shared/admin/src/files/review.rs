//! Showing what a child or a workflow has done to files, and taking it back.

use coddy_config::Config;
use coddy_store::{Bundle, Edits, LandingState, ReviewError, TaskPath, TaskRecord, Undone, Way};
use coddy_tools::landing::{self, Transaction};

use super::sessions::{TaskDiff, find, workflow_behind};
use crate::{AdminError, Failure, FileAdmin, Result};

/// A session and some of its tasks. Those of a workflow's session become its chat's names for
/// them, and none the workflow itself, since the chat keeps what has landed.
pub(super) fn as_the_chat_sees(
    admin: &FileAdmin,
    session: &str,
    tasks: &[TaskPath],
) -> Result<(Bundle, Vec<TaskPath>)> {
    let session = find(admin, session)?;
    let Some((chat, workflow)) = workflow_behind(&session) else {
        return Ok((session, tasks.to_vec()));
    };
    if let Some(nested) = tasks.iter().find(|path| path.agent.is_some()) {
        return Err(nested.unknown().into());
    }
    let agent = |path: &TaskPath| TaskPath { task: workflow, agent: Some(path.task) };
    let mut tasks = Vec::from_iter(tasks.iter().map(agent));
    if tasks.is_empty() {
        tasks.push(workflow.into());
    }
    Ok((find(admin, chat.as_str())?, tasks))
}

pub async fn diff(admin: &FileAdmin, session: &str, path: TaskPath) -> Result<TaskDiff> {
    let ((owner, task), config) = (path.find(&find(admin, session)?)?, admin.config.current()?);
    let (mut changes, mut of_agents) = (None, String::new());
    if task.is_isolated() && !task.status.is_unfinished() {
        changes = landing::changes_of(&owner, &task, &config).await.ok();
    } else if task.is_workflow() {
        of_agents = landing::patch_of_agents(&owner, &task, &config).await?;
    }
    // The journal still has the patch of a worktree that an earlier version made, once it is gone.
    let show = move || match changes.filter(|changes| !changes.is_empty()) {
        Some(changes) => Ok(changes.patch()),
        None => Ok::<_, AdminError>(Edits::of(&owner, &task)?.patch()? + &of_agents),
    };
    let patch =
        tokio::task::spawn_blocking(show).await.map_err(|it| Failure::Failed.because(it))?;
    Ok(TaskDiff { patch: config.secrets.redact(&patch?).into_owned() })
}

/// Takes a child's edits back or makes them again, and tells its parent's model. Without a `path`
/// it is about the session's latest landing or sandboxed commands. It blocks.
pub fn undo_edits(
    admin: &FileAdmin,
    session: &str,
    path: Option<TaskPath>,
    way: Way,
) -> Result<Undone> {
    admin.require_operator()?;
    let (session, paths) = as_the_chat_sees(admin, session, path.as_slice())?;
    let (path, config) = (paths.first().copied(), admin.config.current()?);
    let mut undone = match path {
        Some(path) => undo_task(&session, path, way, &config)?,
        None => landing::undo(&session, None, way, &config)?.unwrap_or_default(),
    };
    undone.already_undone = way == Way::Undo
        && undone.files.is_empty()
        && (undone.already_undone || path.is_some_and(|path| landing::is_undone(&session, path)));
    if !undone.files.is_empty() {
        let did = if way == Way::Undo { "took back" } else { "restored" };
        session.leave_note(&format!("The user {did} the {}.", undone.subject(path)))?;
    }
    Ok(undone)
}

type Review = std::result::Result<Undone, ReviewError>;

fn undo_task(session: &Bundle, path: TaskPath, way: Way, config: &Config) -> Review {
    let (owner, task) = path.find(session)?;
    let edits = |way: Way| {
        let _lock = Transaction::begin(&config.sessions_dir()).map_err(ReviewError::Busy)?;
        way.apply_to(Edits::of(&owner, &task)?)
    };
    let landings =
        |way: Way| Ok(landing::undo(session, Some(path), way, config)?.unwrap_or_default());
    if let Some(run) = task.agent.as_ref().filter(|_| task.is_workflow()) {
        let mut runs = session.tasks().records().into_iter();
        if let Some(run) =
            runs.find(|it| it.is_run_of(&run.session_id) && it.status.is_unfinished())
        {
            return Err(ReviewError::Running(run.id.into()));
        }
        // Where both have changed the same lines, only one order works.
        return match both(&edits, &landings, way) {
            Err(ReviewError::Conflicts(_)) => both(&landings, &edits, way),
            undone => undone,
        };
    }
    if !task.is_isolated() {
        return edits(way);
    }
    match landing::undo(session, Some(path), way, config)? {
        None if !has_landed(&task) => Err(ReviewError::Isolated(path)),
        undone => Ok(undone.unwrap_or_default()),
    }
}

/// One after the other, or neither.
fn both(first: &dyn Fn(Way) -> Review, second: &dyn Fn(Way) -> Review, way: Way) -> Review {
    let mut undone = first(way)?;
    let more = match second(way) {
        Ok(more) => more,
        Err(error) if undone.files.is_empty() => return Err(error),
        Err(error) => {
            let partly = |why| {
                let files = &undone.files;
                ReviewError::Failed(format!("it stopped halfway, having changed {files:?}: {why}"))
            };
            return Err(first(way.opposite()).map_or_else(partly, |_| error));
        }
    };
    undone.files.extend(more.files);
    undone.files.sort();
    undone.files.dedup();
    undone.kept.extend(more.kept);
    undone.landings.extend(more.landings);
    undone.already_undone |= more.already_undone;
    Ok(undone)
}

fn has_landed(task: &TaskRecord) -> bool {
    let landing = task.agent.as_ref().and_then(|run| run.landing.as_ref());
    landing.is_some_and(|it| matches!(it.state, LandingState::Landed | LandingState::Undone))
}
