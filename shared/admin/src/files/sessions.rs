//! Stored sessions and their tasks.

use std::path::PathBuf;
use std::sync::Arc;

use coddy_config::text::clip;
use coddy_config::{Config, Mode};
use coddy_store::{Bundle, Event, History, Query, ReviewError, Sender, SessionId};
use coddy_store::{SessionMeta, Sessions, StoreError, TaskId, TaskRecord, Usage};
use coddy_store::{TaskTree, WorkflowProgress};
use coddy_tools::landing;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::clean;
use crate::{AdminError, Failure, FileAdmin, Result};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "object", rename = "coddy.session_list", rename_all = "camelCase")]
pub struct SessionList {
    pub sessions: Vec<SessionRow>,
    /// The offset of the next page.
    pub next_cursor: Option<String>,
    pub has_more: bool,
    /// Why sessions that were looked at could not be read.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionRow {
    pub id: SessionId,
    pub title: String,
    pub updated_at: Option<Timestamp>,
    pub cwd: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<Parentage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Parentage {
    pub parent_session_id: SessionId,
    pub name: String,
    pub task_id: Option<TaskId>,
}

impl From<SessionMeta> for SessionRow {
    fn from(meta: SessionMeta) -> Self {
        let title = meta.shown_title().unwrap_or_default().to_owned();
        let subagent = meta.parent_session_id.map(|parent_session_id| Parentage {
            parent_session_id,
            name: meta.subagent_name.unwrap_or_default(),
            task_id: meta.subagent_task_id,
        });
        Self { id: meta.id, title, updated_at: meta.updated_at, cwd: meta.cwd, subagent }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionDetails {
    #[serde(flatten)]
    pub row: SessionRow,
    pub path: PathBuf,
    pub created_at: Option<Timestamp>,
    pub mode: Mode,
    /// The one that wrote the last reply, else the one that was chosen.
    pub model: Option<String>,
    pub prompts: usize,
    pub replies: usize,
    pub tool_calls: usize,
    /// Of this session and its descendants, running ones included.
    pub usage: Usage,
    /// The last turn is damaged, and is counted only up to there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_damaged: bool,
}

/// A task, and how far below the session that was asked about it runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskRow {
    pub depth: usize,
    #[serde(flatten)]
    pub task: TaskRecord,
}

/// Each task is followed by the tasks of its child.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskList {
    pub tasks: Vec<TaskRow>,
    /// Agents of workflows that are not listed.
    #[serde(default)]
    pub omitted: usize,
    /// Of the session itself, if it is a workflow's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workflow: Option<WorkflowProgress>,
}

impl From<TaskTree> for TaskList {
    fn from(TaskTree { rows, omitted, workflow }: TaskTree) -> Self {
        let tasks = rows.into_iter().map(|(depth, task)| TaskRow { depth, task }).collect();
        Self { tasks, omitted, workflow }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LogPiece {
    pub task: TaskRecord,
    pub output: String,
    /// The offset to ask for next. Absent once the task and its log have ended.
    pub next: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskOutput {
    pub task: TaskRecord,
    pub output: String,
    /// A child's last words, once it has ended. They are Markdown, or JSON for a typed result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
}

impl TaskOutput {
    pub fn of(owner: &Bundle, task: TaskRecord, output: String) -> Self {
        let report = owner.tasks().run(task.id).result().map(|result| result.report);
        Self { task, output, report }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskDiff {
    /// Empty when it changed nothing.
    pub patch: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "object", rename = "coddy.session_deleted")]
pub struct SessionDeleted {
    pub id: SessionId,
    /// Its worktrees that stay, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

pub fn list(admin: &FileAdmin, query: Query) -> Result<SessionList> {
    if let Some(cwd) = query.cwd.as_ref().filter(|cwd| !cwd.is_absolute()) {
        return Err(AdminError::BadWorkspace(cwd.clone()));
    }
    let page = store(admin)?.list(&query);
    Ok(SessionList {
        sessions: page.sessions.into_iter().map(Into::into).collect(),
        next_cursor: page.next.map(|offset| offset.to_string()),
        has_more: page.next.is_some(),
        warnings: page.unreadable.iter().map(StoreError::to_string).collect(),
    })
}

pub fn show(admin: &FileAdmin, id: &str) -> Result<SessionDetails> {
    let bundle = find(admin, id)?;
    let meta = meta_of(&bundle)?;
    let (mut history, mut model) = (History::default(), meta.selected_model_id.clone());
    let (mut prompts, mut replies, mut tool_calls) = (0, 0, 0);
    bundle.for_each_event(|event| {
        history.apply(&event, drop);
        match event {
            Event::Input(input) if input.from == Sender::User => prompts += 1,
            Event::Replied(reply) => {
                replies += 1;
                tool_calls += reply.calls.len();
                model = Some(reply.model).filter(|model| !model.is_empty()).or(model.take());
            }
            _ => {}
        }
    })?;
    Ok(SessionDetails {
        path: bundle.dir().to_owned(),
        created_at: meta.created_at,
        mode: meta.mode,
        row: meta.into(),
        model,
        prompts,
        replies,
        tool_calls,
        usage: history.usage(|id| bundle.tasks().usage(id)),
        is_damaged: bundle.is_damaged_after(0),
    })
}

/// The last step of every deletion. Stopping the session first is up to the process that runs it.
pub async fn delete_if_idle(bundle: Bundle, config: Arc<Config>) -> Result<SessionDeleted> {
    let id = bundle.id().clone();
    let deletion = landing::blocking(move || {
        require_no_copy(&bundle)?;
        let worktrees = clean::worktrees_of(&bundle);
        bundle.delete_if_idle()?.then_some(worktrees).ok_or(AdminError::AtWork(bundle.id().clone()))
    });
    Ok(SessionDeleted { id, warnings: clean::remove_if_empty(deletion.await??, config).await? })
}

/// A session that is at work is refused for that.
pub(super) fn require_no_copy(bundle: &Bundle) -> Result<()> {
    let kept = coddy_tools::copy::kept_below(bundle).into_iter().next();
    match kept.filter(|_| !bundle.has_running_tasks()).and_then(|it| how_to_settle(bundle, &it)) {
        Some(remedy) => Err(Failure::Conflict.because(format!(
            "nothing was deleted, because the copy of a subagent is still there; {remedy} first"
        ))),
        None => Ok(()),
    }
}

/// The commands for the work of `child`, which is `above` or one of its descendants.
pub(super) fn how_to_settle(above: &Bundle, child: &SessionMeta) -> Option<String> {
    let own = child.parent_session_id.clone().zip(child.subagent_task_id)?;
    // One command sees to all the agents of a workflow.
    let (session, task) = above.find(&own.0).and_then(|it| workflow_behind(&it)).unwrap_or(own);
    Some(format!(
        "run `coddy tasks land {session} {task}` or `coddy tasks discard {session} {task}`"
    ))
}

/// The chat and the task of the workflow whose session this is.
pub(super) fn workflow_behind(session: &Bundle) -> Option<(SessionId, TaskId)> {
    let (chat, task) = (session.parent()?, session.meta().ok()?.subagent_task_id?);
    let record = session.parent_tasks()?.record(task).ok()??;
    record.is_workflow().then(|| (chat.clone(), task))
}

/// The task, after the session that started it.
pub fn find_task(admin: &FileAdmin, session: &str, id: TaskId) -> Result<(Bundle, TaskRecord)> {
    let owner = find(admin, session)?;
    let task = owner.tasks().record(id)?.ok_or(AdminError::UnknownTask(id))?;
    Ok((owner, task))
}

pub fn store(admin: &FileAdmin) -> Result<Sessions> {
    Ok(Sessions::at(admin.config.current()?.sessions_dir()))
}

pub fn find(admin: &FileAdmin, id: &str) -> Result<Bundle> {
    // Whatever is done with a session, it should not meet half a landing.
    if let Some(outcome) = landing::recover(&admin.config.current()?.sessions_dir()) {
        tracing::warn!("{outcome}");
    }
    let found = store(admin)?.find(&id.parse().map_err(|why| Failure::Usage.because(why))?);
    found.ok_or_else(|| AdminError::UnknownSession(clip(id, 60).into()))
}

/// A copied folder goes by its own name.
pub fn meta_of(bundle: &Bundle) -> Result<SessionMeta, StoreError> {
    Ok(SessionMeta { id: bundle.id().clone(), ..bundle.meta()? })
}

impl From<StoreError> for AdminError {
    fn from(error: StoreError) -> Self {
        Failure::Failed.because(error)
    }
}

impl From<ReviewError> for AdminError {
    fn from(error: ReviewError) -> Self {
        use ReviewError::*;
        match error {
            Unknown(id) => Self::UnknownTask(id),
            NoSuchAgent(_) => Failure::NotFound.because(error),
            NotASubagent(_) | Isolated(_) | NotIsolated(_) => Failure::Usage.because(error),
            Running(_) | Conflicts(_) | Uncovered(_) | MayBeTheUsers(_) | Busy(_) => {
                Failure::Conflict.because(error)
            }
            Refused(_) => Failure::Refused.because(error),
            Cancelled | Failed(_) => Failure::Failed.because(error),
            Store(error) => error.into(),
        }
    }
}
