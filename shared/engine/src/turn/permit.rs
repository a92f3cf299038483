//! Takes one call through the gate and, where it must ask, to the desk of the root session.

use coddy_store::{Card, Event, PermissionRequest, StoreError};
use coddy_tools::wait_in_line;

use super::{Action, Call, Turn, hooks};
use crate::Session;
use crate::permission::{Gate, Need, Verdict, rules};
use crate::session::asking::Asking;

pub(super) struct Permit<'a> {
    /// What the model is told in place of a result.
    pub refusal: Option<String>,
    /// Where, and under which id, a child's request was shown.
    relay: Option<(&'a Session, String)>,
}

impl Permit<'_> {
    /// A relayed call has a card in the root session, which ends with the call.
    pub fn close(self, ok: bool) -> Result<(), StoreError> {
        self.relay.map_or(Ok(()), |(root, id)| root.record(Event::RelayEnded { id, ok }))
    }
}

/// Announces the call, and settles whether it runs.
pub(super) async fn permit<'a>(
    call: &Call<'a>,
    action: &dyn Action,
) -> Result<Permit<'a>, StoreError> {
    let (turn, verdict) = (call.turn, judge(call, action));
    let asks = matches!(verdict, Verdict::Ask { .. });
    let (id, card) = (call.id.to_owned(), card(turn, action));
    turn.session.record(Event::CallStarted { id, card, asks })?;
    match verdict {
        Verdict::Allow => Ok(unrelayed(None)),
        Verdict::Refuse(reason) => Ok(unrelayed(Some(not_granted(reason)))),
        Verdict::Ask { .. } => Box::pin(ask(call, action)).await,
    }
}

async fn ask<'a>(call: &Call<'a>, action: &dyn Action) -> Result<Permit<'a>, StoreError> {
    let turn = call.turn;
    let cancelled = || Ok(unrelayed(Some(not_granted("the run was cancelled".into()))));
    let line = Asking::line_up(&turn.session, &turn.cancel, &turn.lineage.chat_turn_over);
    let Some(mut asking) = line.await else { return cancelled() };
    let preview = match wait_in_line(&turn.cancel, action.preview(call)).await {
        Some(Ok(preview)) => preview,
        Some(Err(hopeless)) => return Ok(unrelayed(Some(hopeless))),
        None => return cancelled(),
    };
    // An answer to an earlier request, or a change of mode, may have settled this one.
    let (reason, offers) = match judge(call, action) {
        Verdict::Ask { reason, offers } => (reason, offers),
        Verdict::Refuse(reason) => return Ok(unrelayed(Some(not_granted(reason)))),
        Verdict::Allow => {
            turn.session.record(Event::Settled {
                id: call.id.to_owned(),
                allowed: true,
                grant: None,
            })?;
            return Ok(unrelayed(None));
        }
    };
    let permission = PermissionRequest {
        reason,
        preview,
        ..asking.request(call.id, card(turn, action), offers)
    };
    hooks::announce_permission_request(call, &permission).await;
    let relay = permission.asker.is_some().then(|| (asking.stage, permission.id.clone()));
    let refusal = asking.ask(permission).await?.err().map(not_granted);
    Ok(Permit { refusal, relay })
}

fn card(turn: &Turn, action: &dyn Action) -> Card {
    let mut card = action.card();
    turn.config.secrets.redact_in_place(&mut card.subject);
    card
}

fn judge(call: &Call<'_>, action: &dyn Action) -> Verdict {
    let turn = call.turn;
    let (need, workspace) = (action.need(), turn.session.workspace());
    if let Need::Write(path, _) = need
        && let Err(why) = turn.toolbox.capabilities.check_write(path, workspace.root())
    {
        return Verdict::Refuse(why);
    }
    let chat = turn.session.root().workspace();
    let gate = Gate {
        mode: turn.session.permission_mode(),
        grants: &turn.session.grants(),
        config: &turn.config,
        workspace: &workspace,
        chat_root: chat.root(),
    };
    let verdict = gate.judge_after_hooks(&need, call.hook_permission);
    if turn.rules.is_empty() {
        return verdict;
    }
    match (verdict, rules::judge(&turn.rules, &action.card(), need, call.arguments, &call.context))
    {
        (refusal @ Verdict::Refuse(_), _) => refusal,
        (verdict, ruled) => ruled.unwrap_or(verdict),
    }
}

fn unrelayed<'a>(refusal: Option<String>) -> Permit<'a> {
    Permit { refusal, relay: None }
}

fn not_granted(reason: String) -> String {
    format!("permission not granted: {reason}")
}
