//! A workflow's run: what was asked, and how far it has come.

mod journal;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

pub use self::journal::{
    AgentEnd, Earlier, ResultPlace, StepKey, StepKeys, StepResult, WorkflowJournal,
};
use crate::Usage;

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
}

/// What a person is asked to allow. A yes covers no command and no landing.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkflowProposal {
    pub name: String,
    pub description: String,
    pub phases: Vec<PlannedPhase>,
    pub source: String,
    /// As JSON, and cut if they are long.
    pub args: Option<String>,
    /// In output tokens.
    pub budget: Option<u64>,
    pub max_agents: usize,
    /// It goes on from an earlier run, with another script, other arguments or another budget.
    pub is_resumed: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlannedPhase {
    pub title: String,
    pub detail: Option<String>,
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
