//! Takes one call through the gate and, where it must ask, to the desk of the root session.

use std::future::ready;

use coddy_catalog::Tool;
use coddy_config::text::tail;
use coddy_config::{Mode, PermissionMode};
use coddy_store::{Card, Diff, Event, Outcome, PermissionRequest, StoreError};
use coddy_tools::{sandbox, wait_in_line};
use serde_json::{Value, json};

use super::seat::Judged;
use super::step::Step;
use super::{Action, Call, Seat, Turn, hooks, sandboxing};
use crate::Session;
use crate::permission::{Gate, Need, Reach, Verdict, command_scope, rules};

/// Of a child's command, in the chat that showed its request.
const MAX_RELAYED_OUTPUT_BYTES: usize = 4 << 10;

pub(super) struct Permit<'a> {
    /// What the model is told in place of a result.
    pub refusal: Option<String>,
    /// It holds only in the sandbox that the chat has got while the command waited.
    is_for_new_seat: bool,
    /// Where, and under which id, a child's request was shown.
    relay: Option<(&'a Session, String)>,
}

impl Permit<'_> {
    /// A relayed call has a card in the root session, which ends with the call.
    pub fn close(self, outcome: &Outcome) -> Result<(), StoreError> {
        let Some((root, id)) = self.relay else { return Ok(()) };
        root.record(relay_ended(root, id, outcome))
    }
}

/// Ends the card of a child's call in the chat that showed its request.
pub(crate) fn relay_ended(stage: &Session, id: String, outcome: &Outcome) -> Event {
    let Outcome { ok, text, exit, .. } = outcome;
    let ran = exit.is_some().then(|| {
        let text = stage.engine.config_source().secrets().redact(text);
        let text = tail(&text, None, MAX_RELAYED_OUTPUT_BYTES).to_owned();
        Box::new(Outcome { ok: *ok, text, exit: exit.clone(), ..Outcome::default() })
    });
    Event::RelayEnded { id, ok: *ok, ran }
}

/// Announces the call, and settles whether it runs.
pub(super) async fn permit<'a>(
    call: &Call<'a>,
    action: &mut dyn Action,
) -> Result<Permit<'a>, StoreError> {
    let (card, need) = (action.card(), action.need());
    let (turn, verdict) = (call.turn, judge(call, &card, need));
    let asks = matches!(verdict, Verdict::Ask { .. });
    let id = call.id.to_owned();
    turn.session.record(Event::CallStarted { id, card: redacted(turn, &card), asks })?;
    match verdict {
        Verdict::Allow => Ok(unrelayed(None)),
        Verdict::Refuse(reason) => Ok(unrelayed(Some(not_granted(reason)))),
        Verdict::Ask { .. } => Box::pin(ask_about(call, &card, action)).await,
    }
}

async fn ask_about<'a>(
    call: &Call<'a>,
    card: &Card,
    action: &mut dyn Action,
) -> Result<Permit<'a>, StoreError> {
    let mut permit = ask(call, card, action.need(), action.preview(call), true).await?;
    if permit.is_for_new_seat {
        action.arrange(call).await;
        permit.refusal = permit_step(call, card, action.need()).await.err();
    }
    Ok(permit)
}

/// Gates a line that a running call will have run in a copy, just as the caller's `run_command`
/// would be. Returns the line that was permitted, which a hook may have rewritten.
pub(crate) async fn permit_command(call: &Call<'_>, line: &str) -> Result<String, String> {
    let is_sealed = sandbox::probe(&call.turn.config).await.is_ok();
    permit_line(call, line, if is_sealed { Reach::Copy } else { Reach::Unsealed }).await
}

/// The same for a line that will run on the caller's own files, and so with the reach of the
/// caller's own commands. Also returns where it must run.
pub(crate) async fn permit_own_command(
    call: &Call<'_>,
    line: &str,
) -> Result<(String, Judged), String> {
    let seat = Seat::take(None, call.turn).await;
    Ok((permit_line(call, line, seat.reach()).await?, seat.judged()))
}

async fn permit_line(call: &Call<'_>, line: &str, reach: Reach<'_>) -> Result<String, String> {
    let (turn, name) = (call.turn, Tool::RunCommand.name());
    let spec = turn.profile.tools.accepted(turn.toolbox.find(name)?);
    let mut step = Step::within(call, Tool::RunCommand, json!({"command": line}).to_string());
    step.meet_hooks(turn, spec).await?;
    let settled: Value = step.arguments().parse().unwrap_or_default();
    let line = settled["command"].as_str().ok_or("A hook's updatedInput has no command.")?;
    let need = Need::Command { line, cwd: call.context.workspace.root(), reach };
    let card = Card { tool: name.into(), subject: line.into(), location: None };
    permit_step(&step.as_call(call), &card, need).await.map(|()| line.to_owned())
}

/// Gates one step of a call that is already running. A prompt takes the call's id.
pub(crate) async fn permit_step(
    call: &Call<'_>,
    card: &Card,
    need: Need<'_>,
) -> Result<(), String> {
    let asked = match judge(call, card, need) {
        Verdict::Allow => return Ok(()),
        Verdict::Refuse(reason) => return Err(not_granted(reason)),
        Verdict::Ask { .. } => Box::pin(ask(call, card, need, ready(Ok(None)), false)).await,
    };
    let mut permit = asked.map_err(|error| error.to_string())?;
    let refusal = permit.refusal.take();
    let outcome = Outcome { ok: refusal.is_none(), ..Outcome::default() };
    permit.close(&outcome).map_err(|error| error.to_string())?;
    refusal.map_or(Ok(()), Err)
}

async fn ask<'a>(
    call: &Call<'a>,
    card: &Card,
    need: Need<'_>,
    preview: impl Future<Output = Result<Option<Diff>, String>>,
    can_move: bool,
) -> Result<Permit<'a>, StoreError> {
    let turn = call.turn;
    let cancelled = || Ok(unrelayed(Some(not_granted("the run was cancelled".into()))));
    let Some(mut asking) = turn.line_up_to_ask().await else { return cancelled() };
    let preview = match wait_in_line(&turn.cancel, preview).await {
        Some(Ok(preview)) => preview,
        Some(Err(hopeless)) => return Ok(unrelayed(Some(hopeless))),
        None => return cancelled(),
    };
    // An answer to an earlier request, or a change of mode, may have settled this one.
    let mut reviews = turn.session.desk.reviews();
    let mut is_for_new_seat = can_move && would_run_sandboxed(call, card, need).await;
    let verdict = if is_for_new_seat { Verdict::Allow } else { judge(call, card, need) };
    let (reason, offers) = match verdict {
        Verdict::Ask { reason, offers } => (reason, offers),
        Verdict::Refuse(reason) => return Ok(unrelayed(Some(not_granted(reason)))),
        Verdict::Allow => {
            turn.session.record(Event::Settled {
                id: call.id.to_owned(),
                allowed: true,
                grant: None,
            })?;
            return Ok(Permit { is_for_new_seat, ..unrelayed(None) });
        }
    };
    let reach = call.batch.reach_of_yes.filter(|_| !matches!(need, Need::Nothing));
    let reasons = reason.into_iter().chain(reach.map(str::to_owned));
    let permission = PermissionRequest {
        reason: reasons.reduce(|first, next| format!("{first}; {next}")),
        preview,
        workflow: if let Need::Workflow(proposal) = need { Some(proposal.clone()) } else { None },
        ..asking.request(call.id, redacted(turn, card), offers)
    };
    hooks::announce_permission_request(call, &permission).await;
    let relay = permission.asker.is_some().then(|| (asking.stage, permission.id.clone()));
    let is_needless = async {
        while !is_for_new_seat && judge(call, card, need) != Verdict::Allow {
            _ = reviews.changed().await;
            is_for_new_seat = can_move && would_run_sandboxed(call, card, need).await;
        }
    };
    let refusal = asking.ask_until(permission, is_needless).await?.err().map(not_granted);
    Ok(Permit { is_for_new_seat: is_for_new_seat && refusal.is_none(), refusal, relay })
}

/// Whether the mode has become `sandbox` for a command that had none, and would let it run there.
async fn would_run_sandboxed(call: &Call<'_>, card: &Card, need: Need<'_>) -> bool {
    let Need::Command { line, cwd, reach: Reach::Unsealed } = need else { return false };
    let sealed = Need::Command { line, cwd, reach: Reach::Workspace };
    call.turn.session.permission_mode() == PermissionMode::Sandbox
        && judge(call, card, sealed) == Verdict::Allow
        && sandboxing::of(call.turn).await.is_on_users_files()
}

fn redacted(turn: &Turn, card: &Card) -> Card {
    let mut card = card.clone();
    turn.config.secrets.redact_in_place(&mut card.subject);
    card
}

pub(crate) fn judge(call: &Call<'_>, card: &Card, need: Need<'_>) -> Verdict {
    let turn = call.turn;
    let workspace = turn.session.workspace();
    for path in need.written().into_iter().filter(|path| !workspace.is_temporary(path)) {
        if let Err(why) = turn.toolbox.capabilities.check_write(path, workspace.root()) {
            return Verdict::Refuse(why);
        }
    }
    if let Need::Command { line, cwd, .. } = need
        && let Some(why) =
            command_scope::refusal(&turn.toolbox.capabilities, line, cwd, &turn.config.home)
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
        plans: turn.toolbox.capabilities.mode() != Mode::Agent,
        is_in_sealed_copy: turn.session.sandbox().is_some_and(|it| it.is_sealed()),
        takes_standing_choice: turn.session.takes_standing_choice(),
    };
    let verdict = gate.judge_after_hooks(&need, call.hook_permission);
    if turn.rules.is_empty() {
        return verdict;
    }
    match (verdict, rules::judge(&turn.rules, card, need, call.arguments, &call.context)) {
        (refusal @ Verdict::Refuse(_), _) => refusal,
        (verdict, ruled) => ruled.unwrap_or(verdict),
    }
}

fn unrelayed<'a>(refusal: Option<String>) -> Permit<'a> {
    Permit { refusal, is_for_new_seat: false, relay: None }
}

pub(crate) fn not_granted(reason: String) -> String {
    format!("permission not granted: {reason}")
}
