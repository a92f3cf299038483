//! `session.json`. Fields that another program wrote are kept as they are.

use std::path::PathBuf;

use coddy_config::{Mode, PermissionMode};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{SessionId, TaskId};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionMeta {
    #[serde(default)]
    pub version: u32,
    pub id: SessionId,
    pub cwd: PathBuf,
    #[serde(default, deserialize_with = "or_default")]
    pub mode: Mode,
    pub selected_model_id: Option<String>,
    pub selected_reasoning: Option<String>,
    pub title: Option<String>,
    pub title_pinned: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub created_at: Option<Timestamp>,
    #[serde(default, deserialize_with = "or_default")]
    pub updated_at: Option<Timestamp>,
    /// The mode that was chosen in this chat.
    #[serde(default, deserialize_with = "or_default")]
    pub session_permission_mode: Option<PermissionMode>,
    /// The mode that a child ran under.
    #[serde(default, deserialize_with = "or_default")]
    pub permission_mode: Option<PermissionMode>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub subagent_run: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub parent_session_id: Option<SessionId>,
    pub subagent_name: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub subagent_task_id: Option<TaskId>,
    pub subagent_depth: Option<u32>,
    #[serde(default, deserialize_with = "or_default")]
    pub worktree_place: Option<WorktreePlace>,
    pub subagent_limits: Option<CallLimits>,
    #[serde(default, deserialize_with = "or_default")]
    pub subagent_runner: Option<OnRunner>,
    /// Of a fork: the stretch of its parent's log that its conversation starts with.
    pub forked_from: Option<std::ops::Range<crate::Cursor>>,
    /// Of a chat whose prompts all go to this definition, and none to a model of its own.
    pub answered_by: Option<String>,
    /// Of a scheduled job's session, and of its runs.
    pub scheduler_job_id: Option<String>,
    /// `cron` or `manual`.
    pub scheduler_trigger: Option<String>,
    #[serde(flatten)]
    pub unknown: serde_json::Map<String, serde_json::Value>,
}

/// The git worktree or the copy that a session works in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorktreePlace {
    pub path: PathBuf,
    pub branch: String,
    /// coddy made the branch, and so may delete it.
    pub owns_branch: bool,
    /// The commit that it started from.
    pub base: String,
    /// The session's folder inside it.
    pub subfolder: PathBuf,
    /// The folder that the session, or its parent, came from.
    pub from: PathBuf,
    /// The git folder of its repository.
    pub repository: PathBuf,
    /// For an isolated child's copy, the checkout that it stands for. Without it, this is a linked
    /// worktree: a chat's, or one that an earlier version made for a child.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<PathBuf>,
}

impl WorktreePlace {
    pub fn folder(&self) -> PathBuf {
        self.path.iter().chain(&self.subfolder).collect()
    }
}

/// The runner that a child works on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OnRunner {
    pub name: String,
    /// It has no copy here: its work is only what was saved with its runs.
    pub is_remote: bool,
    /// The model that it was asked to use there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Another maker's own name for the conversation, if its agent can load that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
}

/// What the calls that started and resumed a child have asked for. It holds for later runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CallLimits {
    pub write_scopes: Vec<Vec<String>>,
    /// What its shell was limited to, so that a changed definition does not widen it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub command_scopes: Vec<Vec<String>>,
    pub token_budget: Option<u64>,
    pub cost_budget: Option<f64>,
}

impl SessionMeta {
    pub fn new(id: SessionId, cwd: PathBuf) -> Self {
        let now = Some(crate::now());
        Self { version: 1, id, cwd, created_at: now, updated_at: now, ..Self::default() }
    }

    pub fn is_remote(&self) -> bool {
        self.subagent_runner.as_ref().is_some_and(|runner| runner.is_remote)
    }

    pub fn shown_title(&self) -> Option<&str> {
        [&self.title_pinned, &self.title]
            .into_iter()
            .flatten()
            .map(String::as_str)
            .find(|t| !t.is_empty())
    }
}

/// A blank or unfamiliar setting must not lock a person out of their conversation.
pub(crate) fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + serde::de::DeserializeOwned,
{
    Ok(T::deserialize(serde_json::Value::deserialize(deserializer)?).unwrap_or_default())
}
