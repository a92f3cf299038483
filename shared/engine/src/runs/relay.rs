//! A prompt of a child whose calls do not meet our gate, shown as any child's is.

use std::sync::Arc;

use coddy_store::{Card, Diff, Event, Grant, Outcome, PermissionRequest};

use super::plan::Plan;
use crate::Session;
use crate::hooks::Site;
use crate::session::asking::Asking;
use crate::turn::{not_granted, relay_ended};

#[derive(Default)]
pub(crate) struct Wish {
    /// The child's own name for it.
    pub id: String,
    pub card: Card,
    pub reason: String,
    pub preview: Option<Diff>,
    /// The grants that would cover it.
    pub offers: Vec<Grant>,
    /// What any yes grants.
    pub implied: Option<Grant>,
}

/// The card of a prompt in the chat that showed it. Dropping it ends the card as failed.
pub(crate) struct Relay<'a> {
    shown: Option<(&'a Session, String)>,
    /// What the child is told in place of a result.
    pub refusal: Option<String>,
}

/// What asking needs of a run's plan, for work that outlives that.
#[derive(Clone)]
pub(crate) struct Asker {
    child: Arc<Session>,
    config: Arc<coddy_config::Config>,
    hooks: Arc<coddy_catalog::Hooks>,
    lineage: crate::turn::Lineage,
}

impl Asker {
    pub fn new(plan: &Plan, child: &Arc<Session>) -> Self {
        let Plan { config, hooks, lineage, .. } = plan;
        Self {
            child: child.clone(),
            config: config.clone(),
            hooks: hooks.clone(),
            lineage: lineage.clone(),
        }
    }

    /// It is allowed once `is_needless` resolves, unless an answer came first.
    pub async fn ask(&self, mut wish: Wish, is_needless: impl Future<Output = ()>) -> Relay<'_> {
        let Self { child, config, hooks, lineage } = self;
        let (cancel, mut is_needless) = (&child.closing, std::pin::pin!(is_needless));
        let mut relay = Relay { shown: None, refusal: None };
        let asking = tokio::select! {
            biased;
            () = &mut is_needless => return relay,
            asking = Asking::line_up(child, cancel, &lineage.chat_turn_over) => asking,
        };
        let Some(mut asking) = asking else {
            relay.refusal = Some("the run was cancelled".into());
            return relay;
        };
        // The answer to an earlier request may have settled this one.
        if wish.offers.contains(&Grant::SandboxedCopies)
            && child.grants().contains(&Grant::SandboxedCopies)
        {
            return relay;
        }
        config.secrets.redact_in_place(&mut wish.card.subject);
        let site = Site { session: child, config, hooks, cancel };
        site.announce_request(&wish.card, (&wish.id, "{}")).await;
        asking.implied = wish.implied;
        let request = PermissionRequest {
            reason: Some(wish.reason),
            preview: wish.preview,
            ..asking.request(&wish.id, wish.card, wish.offers)
        };
        relay.shown = Some((asking.stage, request.id.clone()));
        let answer = asking.ask_until(request, is_needless).await;
        relay.refusal = answer.unwrap_or_else(|error| Err(error.to_string())).err();
        relay
    }
}

impl Relay<'_> {
    pub fn close(mut self, outcome: &Outcome) {
        if let Some((stage, id)) = self.shown.take() {
            stage.record_or_log(relay_ended(stage, id, outcome));
        }
    }

    /// For a prompt that no call follows.
    pub fn into_answer(mut self) -> Result<(), String> {
        let refusal = self.refusal.take();
        self.close(&Outcome { ok: refusal.is_none(), ..Outcome::default() });
        refusal.map_or(Ok(()), |why| Err(not_granted(why)))
    }
}

impl Drop for Relay<'_> {
    fn drop(&mut self) {
        if let Some((stage, id)) = self.shown.take() {
            if stage.desk.withdraw(&id).is_some() {
                stage.record_or_log(Event::Settled { id: id.clone(), allowed: false, grant: None });
            }
            stage.record_or_log(Event::RelayEnded { id, ok: false, ran: None });
        }
    }
}

/// Resolves once the user has put the child into bypass.
pub(super) async fn bypassed(child: &Session) {
    let mut reviews = child.desk.reviews();
    while child.permission_mode() != coddy_config::PermissionMode::Bypass {
        _ = reviews.changed().await;
    }
}
