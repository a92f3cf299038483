//! The calls of one reply: each is checked, shown, permitted, run and answered.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use coddy_catalog::{Pace, Tool};
use coddy_config::PermissionMode;
use coddy_config::text::clip;
use coddy_model::Completion;
use coddy_store::{Card, Cursor, Event, FINDER, Outcome, Stop, StoreError, ToolCall};
use coddy_tools::Context;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::demand::finder;
use super::permit::{permit, permit_step};
use super::repetition::Exchange;
use super::scripted::Deed;
use super::step::Step;
use super::{Action, Batch, Call, Turn, guidance, hooks};
use crate::arguments::settle;
use crate::mcp::McpTool;
use crate::permission::{HookPermission, rules};

const CUT_SHORT: &str = "This call was not run: its arguments were cut short, most likely at your \
                         output limit. Make it again, in smaller pieces if it was large.";

enum Offered {
    Own(Tool),
    Mcp(Arc<McpTool>),
    /// Asked for schemas. A call through it has become the real tool's by now.
    Finder,
}

pub(super) async fn run(turn: &Turn, reply: &Completion) -> Result<Vec<Exchange>, Stop> {
    let calls: Vec<_> = reply.calls.iter().map(ToolCall::meant).collect();
    // Once for the reply, which was written before the results of its own reads had come.
    if calls.iter().any(|call| matches!(Tool::named(&call.name), Some(Tool::Write | Tool::Remove)))
    {
        let (feed, ledger) = (&turn.session.feed, &turn.session.ledger);
        feed.for_each(ledger.cursor()..Cursor::MAX, &mut |event, end| ledger.follow(event, end))?;
    }
    let batch = Batch::default();
    for spawn in calls.iter().filter(|call| call.name == Tool::SpawnAgent.name()) {
        batch.attachments.expect_those_of(&spawn.arguments);
    }
    let mut waiting = calls.iter().enumerate().peekable();
    let mut running = FuturesUnordered::new();
    let (mut reads, mut changes) = (0, 0);
    let (mut exchanges, mut failure) = (Vec::new(), None);
    loop {
        while let Some((index, call)) = waiting.next_if(|(_, call)| {
            let is_clear = changes == 0 && (reads == 0 || pace(call) != Pace::Change);
            is_clear && failure.is_none() && !turn.cancel.is_cancelled()
        }) {
            let (pace, is_cut, batch) = (pace(call), reply.cut_short.contains(&index), &batch);
            reads += usize::from(pace == Pace::Read);
            changes += usize::from(pace == Pace::Change);
            running.push(async move { (pace, run_one(turn, call, is_cut, batch).await) });
        }
        let Some((pace, result)) = running.next().await else { break };
        reads -= usize::from(pace == Pace::Read);
        if pace == Pace::Change {
            changes -= 1;
            batch.attachments.forget_contents();
        }
        match result {
            Ok(exchange) => exchanges.extend(exchange),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    failure.map_or(Ok(exchanges), |error| Err(error.into()))
}

async fn run_one(
    turn: &Turn,
    asked: &ToolCall,
    is_cut: bool,
    batch: &Batch,
) -> Result<Option<Exchange>, StoreError> {
    let (asked, outcome) = answer(turn, asked, is_cut, batch, None).await?;
    let exchange = Exchange::of(&asked, &outcome);
    turn.session.record(Event::CallEnded { id: asked.id, outcome })?;
    Ok(exchange)
}

/// All of a call but the record of its end. Returns it with its arguments settled. With a `deed`,
/// it is a script's.
pub(super) async fn answer(
    turn: &Turn,
    asked: &ToolCall,
    is_cut: bool,
    batch: &Batch,
    deed: Option<&dyn Deed>,
) -> Result<(ToolCall, Outcome), StoreError> {
    let offered = if is_cut { Err(CUT_SHORT.into()) } else { offered(turn, &asked.name) };
    let is_barred = offered.is_err() && !is_cut;
    let mut step = Step::new(asked.clone());
    let admitted = screen(turn, offered, &mut step).await;
    let Step { asked, hooked } = step;
    let remark = admitted.as_ref().ok().and_then(|(_, remark)| remark.clone());
    let is_barred = is_barred || hooked.veto().is_some();
    let insistence = deed.and_then(|deed| deed.reason_to_ask()).map(HookPermission::Insist);
    let mut call = Call {
        id: &asked.id,
        arguments: hooked.arguments.as_ref().unwrap_or(&asked.arguments),
        hook_permission: insistence.as_ref().or(hooked.permission.as_ref()),
        turn,
        batch,
        context: tool_context(turn),
    };
    let action = admitted.and_then(|(offered, _)| match offered {
        Offered::Own(tool) => turn.profile.tools.prepare(tool, &call),
        Offered::Mcp(tool) => turn.profile.tools.prepare_mcp(tool, &call),
        Offered::Finder => finder::prepare(&call),
    });
    let (mut outcome, began) = match action {
        Ok(action) => {
            call.context.hidden = rules::hidden_from(&turn.rules, &asked.name, action.need());
            perform(&call, action, deed).await?
        }
        Err(mut problem) => {
            if !is_barred && !is_cut && deed.is_none() {
                problem.extend(finder::reminder(turn, &asked.name));
            }
            let card = Card { tool: clip(&asked.name, 80).into(), ..Card::default() };
            turn.session.record(Event::CallStarted { id: asked.id.clone(), card, asks: false })?;
            (Outcome { refused: is_barred, ..Outcome::failure(problem) }, None)
        }
    };
    hooks::after_call(turn, &asked, &hooked, began, &mut outcome).await;
    if let Some(remark) = remark.filter(|_| began.is_some()) {
        outcome.text = format!("{}\n\n{remark}", outcome.text.trim_end());
    }
    Ok((asked, outcome))
}

/// A `read` that the running `call` makes for another session. It meets the hooks, rules and gate
/// as if the model had made it. Returns the file too.
pub(super) async fn read_within(
    call: &Call<'_>,
    arguments: String,
) -> Result<(Option<PathBuf>, Outcome), String> {
    let (turn, name) = (call.turn, Tool::Read.name());
    let mut step = Step::within(call, Tool::Read, arguments);
    screen(turn, offered(turn, name), &mut step).await?;
    let mut read = Call { context: tool_context(turn), ..step.as_call(call) };
    let action = turn.profile.tools.prepare(Tool::Read, &read)?;
    read.context.hidden = rules::hidden_from(&turn.rules, name, action.need());
    permit_step(&read, &action.card(), action.need()).await?;
    let (file, began) = (action.need().path().map(Path::to_owned), Instant::now());
    let mut outcome = action.run(&read).await.unwrap_or_else(Outcome::failure);
    hooks::after_call(turn, &step.asked, &step.hooked, Some(began), &mut outcome).await;
    if outcome.ok { Ok((file, outcome)) } else { Err(outcome.text) }
}

/// Settles the arguments, so that hooks judge what would run, and then asks the hooks. Beside the
/// tool, it returns a remark on the arguments.
async fn screen(
    turn: &Turn,
    offered: Result<Offered, String>,
    step: &mut Step,
) -> Result<(Offered, Option<String>), String> {
    let offered = offered?;
    let spec = match &offered {
        Offered::Own(tool) => turn.profile.tools.accepted(*tool),
        Offered::Mcp(tool) => &tool.spec,
        Offered::Finder => &*finder::ACCEPTED,
    };
    let settled = settle(spec, &step.asked.arguments)?;
    step.asked.arguments = settled.arguments;
    step.meet_hooks(turn, spec).await?;
    if let Some(rewritten) = &mut step.hooked.arguments {
        let blame = |problem| format!("A hook's updatedInput is at fault. {problem}");
        *rewritten = settle(spec, rewritten).map_err(blame)?.arguments;
    }
    Ok((offered, settled.remark))
}

/// Runs the action if it is permitted, and says when that began.
async fn perform(
    call: &Call<'_>,
    mut action: Box<dyn Action>,
    deed: Option<&dyn Deed>,
) -> Result<(Outcome, Option<Instant>), StoreError> {
    action.arrange(call).await;
    let mut permit = permit(call, &mut *action).await?;
    let file = action.card().location.and(action.need().path().map(Path::to_owned));
    let written = Vec::from_iter(action.need().written().into_iter().map(Path::to_owned));
    let began = permit.refusal.is_none().then(Instant::now);
    let sandboxes = &call.turn.session.root().sandboxes;
    for file in &written {
        sandboxes.look_at(file, false).await;
    }
    let trail = (!written.is_empty()).then(|| call.turn.session.trail()).flatten();
    if let Some(trail) = trail {
        Box::pin(trail.look()).await;
    }
    let mut outcome = match (permit.refusal.take(), deed) {
        (Some(refusal), _) => Outcome::refusal(refusal),
        (None, Some(deed)) => deed.run(action, call).await.unwrap_or_else(Outcome::failure),
        (None, None) => action.run(call).await.unwrap_or_else(Outcome::failure),
    };
    // Before anything else is waited for, so that a kill finds the edits in the journal.
    if let Some(watcher) = &call.turn.profile.watcher {
        outcome.changes.iter().for_each(|change| watcher.edited(change));
    }
    if let Some(trail) = trail.filter(|_| !outcome.changes.is_empty()) {
        Box::pin(trail.add(&outcome.changes, call.context.workspace.root())).await;
    }
    for change in std::mem::take(&mut outcome.changes) {
        sandboxes.look_at(&change.path, true).await;
        sandboxes.note_write(&change.path).await;
    }
    if let Some(file) = file.filter(|_| outcome.ok) {
        guidance::add_to_result(call.turn, &file, &mut outcome)?;
    }
    permit.close(&outcome)?;
    Ok((outcome, began))
}

fn offered(turn: &Turn, name: &str) -> Result<Offered, String> {
    match turn.toolbox.find_mcp(name) {
        Some(tool) => Ok(Offered::Mcp(tool)),
        // Listed or not, since a fork's request has its parent's tools.
        None if name == FINDER && !turn.toolbox.is_empty() => Ok(Offered::Finder),
        None => turn.toolbox.find(name).map(Offered::Own),
    }
}

pub(super) fn tool_context(turn: &Turn) -> Context {
    Context {
        workspace: turn.session.workspace(),
        config: turn.config.clone(),
        ledger: turn.session.ledger.clone(),
        sandbox: turn.session.sandbox(),
        spill_dir: turn.session.bundle.spill_dir().into(),
        inherited_spill_dirs: turn.session.feed.inherited_spill_dirs(),
        editor: turn.session.clients.editor(),
        unguarded: turn.session.permission_mode() == PermissionMode::Bypass,
        hidden: None,
        context_tokens: turn.context_tokens(),
        cancel: turn.cancel.clone(),
    }
}

fn pace(call: &ToolCall) -> Pace {
    match Tool::named(&call.name) {
        Some(tool) => tool.pace(),
        None if call.name == FINDER => Pace::Read,
        None => Pace::Change,
    }
}
