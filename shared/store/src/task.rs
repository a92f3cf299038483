//! The record of a task: `meta.json`, and the row that every surface shows.

use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use coddy_config::text::duration;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::meta::or_default;
use crate::{Evidence, LandingState, SessionId, TaskId, Usage};

const MAX_WAITS: usize = 100;
const QUIET_AFTER: Duration = Duration::from_secs(60);

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskRecord {
    pub id: TaskId,
    /// The session that started it.
    pub session_id: SessionId,
    #[serde(default, deserialize_with = "or_default")]
    pub kind: TaskKind,
    pub label: String,
    pub status: TaskStatus,
    pub started_at: Timestamp,
    // 0 is no limit.
    #[serde(default)]
    pub timeout_seconds: u64,
    #[serde(default)]
    pub output_bytes: u64,
    #[serde(default)]
    pub output_truncated: bool,
    pub tool_call_id: Option<String>,
    pub exit_code: Option<i32>,
    pub error: Option<String>,
    pub finished_at: Option<Timestamp>,
    pub expected_seconds: Option<u64>,
    pub last_output_at: Option<Timestamp>,
    /// No call waits for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub notify_on_finish: bool,
    pub command: Option<String>,
    pub cwd: Option<PathBuf>,
    pub pid: Option<u32>,
    pub agent: Option<AgentRun>,
    #[serde(flatten)]
    #[schema(ignore)]
    pub unknown: serde_json::Map<String, serde_json::Value>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    #[default]
    Command,
    Agent,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Queued,
    #[default]
    Running,
    Succeeded,
    Failed,
    TimedOut,
    Stopped,
    /// It ended on a question for its parent. The answer starts the child's next run.
    NeedsInput,
    /// Unfinished, and its process is gone. Derived on reading and never written.
    Orphaned,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AgentRun {
    pub name: String,
    /// The child's session.
    pub session_id: SessionId,
    #[serde(default)]
    pub model: String,
    pub reasoning: Option<String>,
    /// The other agent or machine that does the work.
    pub runner: Option<String>,
    /// coddy started it for itself, and no model is told of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub system: bool,
    /// The replies that this run wrote.
    #[serde(default)]
    pub turns: u32,
    /// Of this run and its descendants.
    #[serde(flatten)]
    pub usage: Usage,
    /// The tool that it called last, while it runs.
    pub activity: Option<String>,
    /// That tool waits for a person's answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub asking: bool,
    /// When it waited for a slot or for an answer: the first hundred times.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Wait>,
    /// The paths of the evidence, up to a hundred.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_files: Vec<PathBuf>,
    /// Of this run and its descendants, once it has ended.
    pub evidence: Option<Evidence>,
    pub worktree: Option<PathBuf>,
    pub branch: Option<String>,
    /// Of an isolated child. Only paths that are inside them all can land.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub write_scopes: Vec<Vec<String>>,
    /// What became of an isolated child's work. Derived on reading and never written.
    pub landing: Option<crate::Landing>,
    /// Its edits were taken back. Derived on reading and never written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
    /// The provider ended the run, and its task did not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub provider_failed: bool,
    /// What was changed so that it could go on, such as its model.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Messages that came too late for this run. A resumed one reads them.
    #[schema(value_type = Option<u32>)]
    pub unread_messages: Option<NonZeroU32>,
    /// The run that went on after this one's question.
    pub answered_in: Option<TaskId>,
    /// Set for a workflow's agent. It is empty outside any phase.
    pub phase: Option<String>,
    /// Set if the run is a workflow.
    pub workflow: Option<crate::WorkflowProgress>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Wait {
    pub from: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<Timestamp>,
}

impl AgentRun {
    /// Begins or ends a wait, for a slot or for an answer.
    pub fn set_waiting(&mut self, is_waiting: bool) {
        let has_room = self.waits.len() < MAX_WAITS;
        match self.waits.last_mut().filter(|wait| wait.to.is_none()) {
            Some(open) if !is_waiting => open.to = Some(crate::now()),
            None if is_waiting && has_room => {
                self.waits.push(Wait { from: crate::now(), to: None })
            }
            _ => {}
        }
    }

    /// Its model, and its runner if that is not named there.
    pub fn worker(&self) -> String {
        match self.runner.as_ref().filter(|runner| !self.model.starts_with(*runner)) {
            Some(runner) => format!("{} on {runner}", self.model),
            None => self.model.clone(),
        }
    }

    pub fn new(name: String, session_id: SessionId, model: String) -> Self {
        Self { name, session_id, model, ..Self::default() }
    }
}

impl TaskRecord {
    pub fn is_run_of(&self, child: &SessionId) -> bool {
        self.agent.as_ref().is_some_and(|run| run.session_id == *child)
    }

    /// A running task whose id is still to be given.
    pub fn new(session_id: SessionId, kind: TaskKind, label: String) -> Self {
        Self { session_id, kind, label, started_at: crate::now(), ..Self::default() }
    }

    pub fn is_workflow(&self) -> bool {
        self.agent.as_ref().is_some_and(|run| run.workflow.is_some())
    }

    pub fn is_isolated(&self) -> bool {
        self.agent.as_ref().is_some_and(|run| run.worktree.is_some())
    }

    pub fn is_system(&self) -> bool {
        self.agent.as_ref().is_some_and(|run| run.system)
    }

    pub fn awaits_answer(&self) -> bool {
        let is_answered = self.agent.as_ref().is_some_and(|run| run.answered_in.is_some());
        self.status == TaskStatus::NeedsInput && !is_answered
    }

    pub fn usage(&self) -> Usage {
        self.agent.as_ref().map(|run| run.usage).unwrap_or_default()
    }

    /// Where it stands, in a person's words.
    pub fn state(&self) -> String {
        let run = self.agent.as_ref();
        let landing = run.and_then(|run| run.landing.as_ref()).map(|landing| landing.state);
        match (self.status, landing) {
            (TaskStatus::Running, _) if run.is_some_and(|run| run.asking) => {
                "waiting for permission".into()
            }
            _ if run.is_some_and(|run| run.undone) => "undone".into(),
            (_, Some(LandingState::Undone)) => "undone".into(),
            (_, Some(LandingState::Landed)) => "landed".into(),
            (_, Some(LandingState::Discarded)) => "discarded".into(),
            (_, Some(LandingState::NotLanded)) => "not landed".into(),
            (TaskStatus::NeedsInput, _) if self.awaits_answer() => "needs an answer".into(),
            (TaskStatus::NeedsInput, _) => "answered".into(),
            (TaskStatus::TimedOut, _) => "timed out".into(),
            (status, _) => self.doubt().map_or(status.to_string(), |why| format!("ended, {why}")),
        }
    }

    fn doubt(&self) -> Option<&'static str> {
        self.evidence().filter(|_| self.status == TaskStatus::Succeeded)?.doubt()
    }

    /// It succeeded, and its evidence speaks against that.
    pub fn has_doubt(&self) -> bool {
        self.doubt().is_some()
    }

    pub fn evidence(&self) -> Option<&Evidence> {
        self.agent.as_ref()?.evidence.as_ref()
    }

    pub fn evidence_brief(&self) -> Option<String> {
        self.evidence()?.brief()
    }

    /// `bg_3 [running] make test (elapsed 2m5s, estimated 5m)`
    pub fn line(&self) -> String {
        let runner = self.agent.as_ref().and_then(|run| run.runner.as_ref());
        let mut facts = Vec::from_iter(runner.map(|name| format!("on {name}")));
        if !matches!(self.status, TaskStatus::Queued | TaskStatus::Orphaned) {
            facts.push(format!("elapsed {}", duration(self.elapsed())));
        }
        if self.status == TaskStatus::Running {
            let estimate = self.expected_seconds.map(Duration::from_secs);
            facts.extend(estimate.map(|estimate| format!("estimated {}", duration(estimate))));
            let is_asking = self.agent.as_ref().is_some_and(|run| run.asking);
            let silence =
                Some(self.silence()).filter(|silence| *silence >= QUIET_AFTER && !is_asking);
            facts.extend(silence.map(|silence| format!("no output for {}", duration(silence))));
            facts.extend(is_asking.then(|| "waiting for the user's permission".into()));
        }
        match &self.agent {
            Some(run) => facts.push(run.usage.to_string()),
            None => facts.extend(self.exit_code.map(|code| format!("exit code {code}"))),
        }
        facts.extend(self.doubt().map(Into::into));
        facts.extend(self.agent.iter().filter(|run| run.undone).map(|_| "undone".into()));
        let answered_in = self.agent.as_ref().and_then(|run| run.answered_in);
        facts.extend(answered_in.map(|next| format!("answered in {next}")));
        let landing = self.agent.as_ref().and_then(|run| run.landing.as_ref());
        facts.extend(landing.map(ToString::to_string));
        let facts =
            if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) };
        format!("{} [{}] {}{facts}", self.id, self.status, self.label)
    }

    /// The time since it last wrote to its log.
    pub fn silence(&self) -> Duration {
        let last = self.last_output_at.unwrap_or(self.started_at);
        crate::now().duration_since(last).try_into().unwrap_or_default()
    }

    pub fn elapsed(&self) -> Duration {
        let end = self.finished_at.unwrap_or_else(crate::now);
        end.duration_since(self.started_at).try_into().unwrap_or_default()
    }
}

impl TaskStatus {
    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

impl fmt::Display for TaskStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_waits_are_kept() {
        let mut run = AgentRun::default();
        for is_waiting in [true, false].repeat(101) {
            run.set_waiting(is_waiting);
        }
        assert_eq!(run.waits.len(), 100);
    }
}
