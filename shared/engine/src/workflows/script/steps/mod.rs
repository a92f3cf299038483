//! The steps of a script that are neither agents nor other workflows.

use coddy_script::{Step, StepId};
use coddy_store::{StepKey, TaskId};
use serde_json::Value;

use crate::turn::Call;

/// The driver performs one such step at a time, and stores what it gives.
#[expect(dead_code)]
pub(super) struct Context<'a> {
    /// The workflow's. Its id is new, and no card has been shown for it yet.
    pub call: &'a Call<'a>,
    /// The same in every run of the workflow.
    pub key: &'a StepKey,
    /// Those that had ended when the step was asked for, in the order of their `agent()` calls.
    /// For `land` that is all of them, and for `diff` those with its label.
    pub agents: &'a [FinishedAgent],
    /// An earlier run began this step and did not end it.
    pub was_cut_off: bool,
}

#[derive(Clone)]
pub(super) struct FinishedAgent {
    pub step: StepId,
    /// The script's, or else the start of its prompt.
    pub label: String,
    /// Its last run, among the tasks of the workflow's session.
    pub task: TaskId,
    pub is_isolated: bool,
    #[expect(dead_code)]
    pub has_succeeded: bool,
}

pub(super) enum StepError {
    /// The script gets an exception. Nothing is stored.
    #[expect(dead_code)]
    Throw(String),
    /// It ends the run, which can be resumed.
    Halt(String),
}

/// Returns soon after the turn is cancelled.
pub(super) async fn perform(_step: Step, _context: Context<'_>) -> Result<Value, StepError> {
    Err(StepError::Halt("this step is not built yet".into()))
}
