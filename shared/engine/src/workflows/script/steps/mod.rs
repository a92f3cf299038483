//! The steps of a script that are neither agents nor other workflows.

mod ask;
mod land;
mod sh;

use coddy_catalog::Tool;
use coddy_script::{Step, StepId};
use coddy_store::{Outcome, StepKey, StoreError, TaskId, WorkflowJournal};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::turn::{Call, scripted};

/// The driver performs one such step at a time, and stores what it gives.
pub(super) struct Context<'a> {
    /// The workflow's. Its id is new, and no card has been shown for it yet.
    pub call: &'a Call<'a>,
    /// The same in every run of the workflow.
    pub key: &'a StepKey,
    /// Those that had ended when the step was asked for, in the order of their `agent()` calls.
    /// For `land` that is all of them, and for `diff` those with its label.
    pub agents: &'a [FinishedAgent],
    /// A command notes there that it begins.
    pub journal: &'a Mutex<WorkflowJournal>,
    /// An earlier run began this command and did not end it.
    pub was_cut_off: bool,
}

#[derive(Clone)]
pub(super) struct FinishedAgent {
    pub step: StepId,
    /// The script's, or else the start of its prompt.
    pub label: String,
    /// The call of `workflow()` that it belongs to, or 0.
    pub caller: u64,
    /// Its last run, among the tasks of the workflow's session.
    pub task: TaskId,
    pub is_isolated: bool,
    pub has_succeeded: bool,
}

pub(super) enum StepError {
    /// The script gets an exception. Nothing is stored.
    Throw(String),
    /// It ends the run, which can be resumed.
    Halt(String),
}

impl From<StoreError> for StepError {
    fn from(error: StoreError) -> Self {
        Self::Halt(error.to_string())
    }
}

/// Returns soon after the turn is cancelled.
pub(super) async fn perform(step: Step, context: Context<'_>) -> Result<Value, StepError> {
    let call = context.call;
    match step {
        Step::Sh { command, timeout_seconds } => sh::run(command, timeout_seconds, &context).await,
        Step::Glob { pattern } => {
            let arguments = json!({"pattern": pattern});
            value_of(scripted::perform(call, Tool::Glob, arguments, &scripted::AsItIs).await?)
        }
        Step::Land { labels, check, discard_others } => {
            land::land(labels, check, discard_others, &context).await
        }
        Step::Diff { label } => land::diff(&label, &context).await,
        Step::Ask { question, options } => ask::run(&question, &options, call).await,
        Step::Agent(_) | Step::Load(_) => Err(StepError::Halt("the driver does that step".into())),
    }
}

/// A call that was refused, cancelled or could not be made has none.
fn value_of(outcome: Outcome) -> Result<Value, StepError> {
    outcome.value.map(|value| *value).ok_or(StepError::Throw(outcome.text))
}
