//! A workflow's run: what was asked, and how far it has come.

mod journal;
mod proposal;

use coddy_config::text::one_line;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

pub use self::journal::{
    AgentEnd, Earlier, ResultPlace, StepKey, StepKeys, StepResult, WorkflowJournal,
};
pub use self::proposal::{PlannedPhase, WorkflowProposal};
use crate::{Bundle, TaskId, TaskRecord, Usage};

/// The script of a run, as it was approved.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkflowSpec {
    pub name: String,
    pub source: String,
    #[serde(default, deserialize_with = "crate::run::present")]
    pub args: Option<Value>,
    /// In output tokens, for all of its agents.
    pub budget: Option<u64>,
    /// The path that `coddy run` read it from, on that client's machine.
    pub file: Option<String>,
    /// It is the saved workflow of that name.
    #[serde(default)]
    pub is_saved: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkflowProgress {
    pub name: String,
    /// Those that the script declares, and then the others as it reaches them. Agents outside
    /// any phase are counted under an empty title.
    #[serde(default)]
    pub phases: Vec<PhaseProgress>,
    /// The latest lines that the script logged.
    #[serde(default)]
    pub log: Vec<String>,
    /// How many lines it has logged in all.
    #[serde(default)]
    pub logged: u64,
    /// Tasks of its session that a short list should have: running ones, and the first that failed.
    #[serde(default)]
    pub notable: Vec<TaskId>,
}

impl WorkflowProgress {
    /// As it was last stored. `None` for a session that is no workflow's.
    pub fn of(session: &Bundle) -> Option<Self> {
        let tasks = session.parent_tasks()?;
        tasks.record(session.meta().ok()?.subagent_task_id?).ok()??.agent?.workflow
    }

    /// The index of the phase that counts this agent. Those past the limit share the last.
    pub fn place_of(&self, agent: &TaskRecord) -> usize {
        let title = agent.agent.as_ref().and_then(|run| run.phase.as_deref()).unwrap_or_default();
        let found = self.phases.iter().position(|phase| phase.title == title);
        found.unwrap_or(self.phases.len().saturating_sub(1))
    }

    /// A line for each phase.
    pub fn tallies(&self) -> String {
        Vec::from_iter(self.phases.iter().map(ToString::to_string)).join("\n")
    }
}

impl PhaseProgress {
    pub fn agents(&self) -> u32 {
        self.waiting + self.running + self.succeeded + self.failed
    }

    pub fn is_at_work(&self) -> bool {
        self.waiting + self.running > 0
    }

    /// `Review: 3 of 8 done, 4 running, 1 failed`
    pub fn counts(&self) -> String {
        let title = if self.title.is_empty() { "Agents".into() } else { one_line(&self.title) };
        if self.agents() == 0 {
            return format!("{title}: no agents");
        }
        let mut line = format!("{title}: {} of {} done", self.succeeded, self.agents());
        for (count, state) in [(self.running, "running"), (self.failed, "failed")] {
            if count > 0 {
                line += &format!(", {count} {state}");
            }
        }
        line
    }
}

/// Its counts, and what the agents that have ended have used.
impl std::fmt::Display for PhaseProgress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.counts())?;
        if self.succeeded + self.failed > 0 { write!(f, " ({})", self.usage) } else { Ok(()) }
    }
}

/// The agents of one phase. Those that ended before the run was resumed count too.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PhaseProgress {
    pub title: String,
    pub waiting: u32,
    pub running: u32,
    pub succeeded: u32,
    pub failed: u32,
    /// Of the agents that have ended.
    pub usage: Usage,
}
