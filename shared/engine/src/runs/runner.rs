//! Who does the work of a run. Its checks, slot, time, budget and worktree are not a runner's affair.

use std::sync::Arc;

use coddy_store::{Input, Sender, Stop};

use super::plan::Plan;
use super::profile;
use crate::session::{Cause, run_turn};
use crate::turn::Turn;
use crate::turn::verify::Verify;
use crate::{EngineError, Session};

#[async_trait::async_trait]
pub(super) trait Runner: Sync {
    /// Does what `plan.spec` asks in the workspace of `child`, and says why it stopped. It
    /// records its steps in `child`, from which the log, the usage and the report are made.
    /// Whatever it has started must end when `child` closes.
    async fn run(&self, plan: &Plan, child: &Arc<Session>) -> Stop;
}

/// One turn of coddy's own loop.
pub(super) struct InProcess;

#[async_trait::async_trait]
impl Runner for InProcess {
    async fn run(&self, plan: &Plan, child: &Arc<Session>) -> Stop {
        let spec = &plan.spec;
        let mut parts = [&spec.context[..], std::slice::from_ref(&spec.prompt)].concat();
        parts.extend(plan.verify.as_ref().map(Verify::announcement));
        parts.extend(plan.output.as_ref().map(|output| output.announcement()));
        let text = parts.join("\n\n");
        let mut input = Input::text(spec.sender.clone().unwrap_or(Sender::User), text);
        input.parts.extend(spec.attachments.iter().cloned());
        // Not the plan's settings: a rule or a secret may have been added while the run was queued.
        let turn = child.engine.config().and_then(|config| {
            let profile = profile::of_child(child, plan, &config);
            run_turn(child, Turn::admit(child.clone(), config, profile)?, Cause::Input(input))
        });
        match turn {
            Ok(turn) => turn.ended().await.stop,
            Err(EngineError::Draining) => Stop::Cancelled,
            Err(error) => Stop::Failed(error.to_string()),
        }
    }
}
