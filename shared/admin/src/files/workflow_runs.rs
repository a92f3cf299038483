//! The runs of workflows, in whichever chat they were started.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

use coddy_config::Config;
use coddy_config::text::clip;
use coddy_store::{Bundle, Query, Sessions, TaskRecord};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Failure, Result};

const MAX_LISTED_RUNS: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkflowRuns {
    /// The latest first.
    pub items: Vec<WorkflowRun>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkflowRun {
    /// It stays the same when the run is resumed.
    pub id: String,
    pub name: String,
    /// The folder of its chat.
    pub cwd: String,
    /// The file that `coddy run` read it from.
    pub file: Option<String>,
    /// Of its latest start. The task's session is the chat.
    pub task: TaskRecord,
}

/// What a person asks for: a saved workflow or a file, a run to go on with, or both.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct WorkflowOrder {
    pub name: Option<String>,
    pub file: Option<ScriptFile>,
    /// The id of a run of this chat, or of its task.
    pub resume: Option<String>,
    /// JSON. Any other text is passed as a string.
    pub args: Option<String>,
    /// In output tokens.
    pub budget: Option<u64>,
}

/// A script as the client has read it. The agent never opens the path.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ScriptFile {
    pub path: String,
    pub source: String,
}

/// Those of a workspace, or the one with this id wherever it ran.
pub fn list(config: &Config, cwd: &Path, id: Option<&str>) -> Result<WorkflowRuns> {
    let sessions = Sessions::at(config.sessions_dir());
    if let Some(id) = id {
        let own = id.parse().ok().and_then(|id| sessions.find(&id));
        let chat = own.and_then(|own| sessions.find(own.parent()?));
        let run = chat.iter().flat_map(workflow_runs_in).find(|run| run.id == id);
        let unknown = || {
            let id = clip(id, 60);
            format!("there is no workflow run {id}; `coddy workflows runs` lists them")
        };
        let run = run.ok_or_else(|| Failure::NotFound.because(unknown()))?;
        return Ok(WorkflowRuns { items: vec![run] });
    }
    let chats = sessions.list(&Query { cwd: Some(cwd.into()), ..Query::default() }).sessions;
    let runs = chats.into_iter().flat_map(|chat| workflow_runs_in(&sessions.chat(chat.id)));
    let mut items: Vec<_> = runs.collect();
    items.sort_by_key(|run| Reverse(run.task.started_at));
    items.truncate(MAX_LISTED_RUNS);
    Ok(WorkflowRuns { items })
}

/// The latest first.
pub fn workflow_runs_in(chat: &Bundle) -> Vec<WorkflowRun> {
    let (tasks, mut seen) = (chat.tasks(), HashSet::new());
    let row = |task: TaskRecord| {
        let run = task.agent.as_ref()?;
        let (id, name) = (run.session_id.to_string(), run.workflow.as_ref()?.name.clone());
        if !seen.insert(id.clone()) {
            return None;
        }
        let file = tasks.run(task.id).spec().and_then(|spec| spec.workflow?.file);
        let cwd = chat.meta().ok()?.cwd.to_string_lossy().into_owned();
        Some(WorkflowRun { id, name, cwd, file, task })
    };
    tasks.records().into_iter().rev().filter_map(row).collect()
}
