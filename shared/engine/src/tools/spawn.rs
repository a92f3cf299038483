//! The `spawn_agent` tool.

use coddy_store::{Card, Outcome};
use coddy_tools::wait_in_line;

use super::agents::detached;
use super::{BuiltIn, Named, Prepared};
use crate::permission::Need;
pub(super) use crate::runs::Spawn as SpawnAgent;
use crate::runs::spawn::start_in_background;
use crate::runs::{Origin, Plan, run};
use crate::session::tasks::{Claimed, report};
use crate::turn::{Action, Call};

impl BuiltIn for SpawnAgent {
    const REDACTS: bool = true;

    fn prepare(self, call: &Call<'_>) -> Prepared {
        let spawn = self.in_our_spelling()?;
        if spawn.detached == Some(true) {
            detached::check(&spawn, call.turn)?;
        }
        Ok(Box::new(spawn))
    }
}

#[async_trait::async_trait]
impl Action for SpawnAgent {
    fn card(&self) -> Card {
        let subject = match self.detached {
            Some(true) => format!("a detached session: {}", self.prompt),
            _ => self.label(self.agent.as_deref().unwrap_or("?")),
        };
        Self::card_about(subject)
    }

    /// Starting a child changes nothing, and each of its calls meets the gate itself.
    fn need(&self) -> Need<'_> {
        match self.detached {
            Some(true) => Need::Consent(
                "a detached session outlives this chat and can spawn subagents of its own",
            ),
            _ => Need::Nothing,
        }
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let Call { turn, id: call_id, batch, .. } = call;
        if self.detached == Some(true) {
            return detached::start(*self, turn).await.map(Outcome::success);
        }
        let plan = Plan::check(*self, turn, batch)?.clear(&turn.session, turn).await?;
        let origin = Origin::of(turn, call_id);
        if plan.is_background {
            return start_in_background(plan, origin).map(Outcome::success);
        }
        let claimed = turn.session.engine.slots.claim(plan.claim(&turn.session, Some(batch.id)));
        let slot = wait_in_line(&turn.cancel, claimed.slot()).await;
        let slot = slot.ok_or("cancelled before the subagent started")??;
        let task = run::start(plan, Claimed::Decided(Ok(slot)), origin)?;
        task.finished().await;
        Ok(report::envelope(&task.record(), &turn.session.bundle))
    }
}
