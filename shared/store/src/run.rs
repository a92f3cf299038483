//! A run as a value: what was asked of a child, and what came of it.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::{Sender, Stop, TaskStatus, WorkflowSpec};

/// What a run is asked to do. Whatever is left out is up to the definition and the settings.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSpec {
    pub purpose: Purpose,
    /// The name of a definition. A resumed child keeps the one that it had.
    pub agent: Option<String>,
    pub prompt: String,
    /// What the user attached to the prompt. The transcripts hold it.
    #[serde(skip)]
    pub attachments: Vec<crate::Part>,
    /// What `SubagentStart` hooks put before the prompt.
    pub context: Vec<String>,
    /// Set when the prompt is another agent's message.
    pub sender: Option<Sender>,
    pub description: Option<String>,
    /// The child to go on with: its session, or a task of it.
    pub resume: Option<String>,
    pub model: Option<String>,
    pub reasoning: Option<String>,
    pub isolated: bool,
    /// An entry of the config's `runners`, which does the work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner: Option<String>,
    /// The child starts from its parent's conversation.
    pub fork: bool,
    /// What is read for the child before its prompt: `path`, or `path:first-last`.
    pub files: Vec<String>,
    pub background: bool,
    pub notify_on_finish: Option<bool>,
    pub expected_seconds: Option<u64>,
    pub timeout_seconds: Option<u64>,
    pub write_scope: Vec<String>,
    pub token_budget: Option<u64>,
    pub cost_budget: Option<f64>,
    /// A command line that has to pass when the child says that it is done. Storing it allows
    /// nothing: it is permitted anew for each run.
    pub verify: Option<String>,
    /// The JSON Schema that the child's last message has to fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    /// The script, if the run is a workflow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<WorkflowSpec>,
    /// Set for a workflow's agent. It is empty outside any phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
}

impl RunSpec {
    /// A script asked for it, and gets its last message.
    pub fn is_scripted(&self) -> bool {
        self.phase.is_some()
    }

    pub fn title(&self) -> &str {
        self.description.as_deref().or(self.prompt.trim().lines().next()).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// A model asked for it.
    #[default]
    Delegated,
    Memory,
    /// The user asked for it, in a chat that has no model of its own.
    Direct,
    /// A run of the job whose session is the parent.
    Scheduled(Trigger),
    /// A script, whose agents are the tasks of the run's session.
    Workflow,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Cron,
    Manual,
}

impl std::fmt::Display for Trigger {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// How a run ended. Its usage and evidence are in its task's record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    pub status: TaskStatus,
    /// Why the child stopped. One whose time ran out was cancelled, and one whose runner was
    /// lost was interrupted.
    pub stop: Stop,
    pub error: Option<String>,
    /// The child's last message, or its question.
    pub report: String,
    /// The report as data, if the run succeeded and had an `output_schema` or a script.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// How much of the log tells of the steps that led to the report.
    pub steps_bytes: u64,
}

/// `null` is a value too.
pub(crate) fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}
