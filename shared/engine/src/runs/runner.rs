//! Who does the work of a run. Its checks, slot, time, budget and copy are not a runner's affair.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use coddy_store::{Input, Sender, Stop};
use serde_json::Value;

use super::plan::Plan;
use super::profile;
use crate::session::{Cause, run_turn};
use crate::turn::Turn;
use crate::turn::leftover::Leftover;
use crate::turn::verify::Verify;
use crate::{EngineError, Session, TurnHandle};

pub(crate) enum Ending {
    Stopped(Stop),
    Asked(String),
    /// A script has come to its end.
    Returned(Value),
    TimedOut,
    /// Its runner could not be reached, or went away. Another try may fare better.
    Lost(String),
}

#[async_trait::async_trait]
pub(crate) trait Runner: Send + Sync {
    /// Does what `plan.spec` asks in the workspace of `child`, and says how that ended. It
    /// records its steps in `child`, from which the log, the usage and the report are made.
    /// Whatever it has started must end when `child` closes.
    async fn run(&self, plan: &Plan, child: &Arc<Session>) -> Ending;
}

/// One turn of coddy's own loop.
pub(crate) struct InProcess;

#[async_trait::async_trait]
impl Runner for InProcess {
    async fn run(&self, plan: &Plan, child: &Arc<Session>) -> Ending {
        let cause = match cause(plan, child) {
            Ok(cause) => cause,
            Err(stop) => return Ending::Stopped(stop),
        };
        // Not the plan's settings: a rule or a secret may have been added while the run was queued.
        let turn = child.config().and_then(|config| {
            let profile = profile::of_child(child, plan, &config);
            run_turn(child, Turn::admit(child.clone(), config, profile)?, cause)
        });
        let stop = stop_of(turn).await;
        let question = child.notes.question.lock().take();
        match (stop, question) {
            (Stop::EndTurn, Some(question)) => Ending::Asked(question),
            // A failure of the provider ends a whole workflow, and this one is the task's.
            (Stop::ProviderFailed(why), _)
                if plan.spec.is_scripted() && child.notes.is_refused_for_content.load(Relaxed) =>
            {
                Ending::Stopped(Stop::Failed(why))
            }
            (stop, _) => Ending::Stopped(stop),
        }
    }
}

/// The error is how the run ends, with no turn.
fn cause(plan: &Plan, child: &Session) -> Result<Cause, Stop> {
    let spec = &plan.spec;
    if plan.goes_on() {
        let mut leftover = Leftover::of(&child.bundle)?;
        return leftover.verdict.take().map_or_else(|| Ok(leftover.cause(&spec.context)), Err);
    }
    Ok(Cause::Input(task(plan, None)))
}

/// A child's prompt, with what coddy puts around it.
pub(super) fn task(plan: &Plan, opening: Option<String>) -> Input {
    let spec = &plan.spec;
    let mut parts = Vec::from_iter(opening.into_iter().chain(spec.context.clone()));
    parts.push(spec.prompt.clone());
    parts.extend(plan.verify.as_ref().map(Verify::announcement));
    parts.extend(plan.output.as_ref().map(|output| output.announcement()));
    let mut input = Input::text(spec.sender.clone().unwrap_or(Sender::User), parts.join("\n\n"));
    input.parts.extend(spec.attachments.iter().cloned());
    input
}

/// Waits for a turn, if it could be started.
pub(crate) async fn stop_of(turn: Result<TurnHandle, EngineError>) -> Stop {
    match turn {
        Ok(turn) => turn.ended().await.stop,
        Err(EngineError::Draining) => Stop::Cancelled,
        Err(error) => Stop::Failed(error.to_string()),
    }
}
