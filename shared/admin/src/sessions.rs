//! What the `sessions` and `tasks` calls answer.

use std::path::PathBuf;

use coddy_config::Mode;
use coddy_store::{SessionId, SessionMeta, TaskId, TaskRecord, Undone, Usage};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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
    #[schema(value_type = String)]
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
    #[schema(value_type = String)]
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
}

impl From<Vec<(usize, TaskRecord)>> for TaskList {
    fn from(tree: Vec<(usize, TaskRecord)>) -> Self {
        Self { tasks: tree.into_iter().map(|(depth, task)| TaskRow { depth, task }).collect() }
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
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskDiff {
    /// Empty when it changed nothing.
    pub patch: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskUndone {
    /// Restored or removed, relative to the subagent's folder.
    #[schema(value_type = Vec<String>)]
    pub files: Vec<PathBuf>,
    /// Left alone, since each may be the last copy of a file that a command moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub kept: Vec<PathBuf>,
}

impl From<Undone> for TaskUndone {
    fn from(Undone { files, kept }: Undone) -> Self {
        Self { files, kept }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "object", rename = "coddy.session_deleted")]
pub struct SessionDeleted {
    pub id: SessionId,
}
