//! The moments of a turn at which hooks run, and what their rulings do to it.

use std::time::Instant;

use coddy_catalog::{HookEvent, Pace, Tool};
use coddy_store::{
    Event, Input, Message, Outcome, PermissionRequest, Sender, Stop, ToolCall, ToolSpec,
};
use coddy_tools::trail::Watched;
use serde_json::json;

use super::{Turn, watch_files};
use crate::hooks::{Ruling, Subject};
use crate::session::Conversation;
use crate::session::tasks::news::FROM_STOP_HOOK;

/// How often `Stop` hooks can send the model back to work in one turn.
const MAX_SEND_BACKS: u32 = 8;

/// The context that goes before the prompt. Nothing of a rejected prompt is stored.
pub(super) async fn screen_prompt(turn: &Turn, input: &Input) -> Result<Option<Input>, Stop> {
    let opening = &turn.session.notes.opening_context;
    if turn.profile.hooks.has(HookEvent::SessionStart) && opening.lock().is_none() {
        let source = if turn.session.bundle.has_messages() { "resume" } else { "startup" };
        let fields = || json!({"source": source});
        let ruling = turn.fire(HookEvent::SessionStart, Subject::Name(source), fields).await;
        *opening.lock() = Some(ruling.context);
    }
    let fields = || json!({"prompt": input.texts().collect::<Vec<_>>().join("\n")});
    let ruling = turn.fire(HookEvent::UserPromptSubmit, Subject::Any, fields).await;
    match ruling.veto() {
        Some(_) if turn.cancel.is_cancelled() => return Err(Stop::Cancelled),
        Some(reason) => {
            return Err(Stop::Rejected(format!("prompt blocked by hook: {reason}")));
        }
        None => {}
    }
    let mut context = std::mem::take(opening.lock().get_or_insert_default());
    context.extend(ruling.context);
    Ok((!context.is_empty()).then(|| Input::text(Sender::Runtime, context.join("\n\n"))))
}

pub(super) async fn before_call(turn: &Turn, asked: &ToolCall, spec: &ToolSpec) -> Ruling {
    let subject =
        Subject::Call { tool: &asked.name, arguments: &asked.arguments, spec: Some(spec) };
    turn.fire(HookEvent::PreToolUse, subject, || json!({"tool_use_id": asked.id})).await
}

/// `began` is when the call started to run, if it did.
pub(super) async fn after_call(
    turn: &Turn,
    asked: &ToolCall,
    before: &Ruling,
    began: Option<Instant>,
    outcome: &mut Outcome,
) {
    let mut after = Ruling::default();
    if let Some(began) = began.filter(|_| !turn.cancel.is_cancelled()) {
        let (event, field) = match outcome.ok {
            true => (HookEvent::PostToolUse, "tool_response"),
            false => (HookEvent::PostToolUseFailure, "error"),
        };
        let arguments = before.arguments.as_ref().unwrap_or(&asked.arguments);
        let fields = || {
            let duration = began.elapsed().as_millis() as u64;
            json!({"tool_use_id": asked.id, "duration_ms": duration, field: outcome.text})
        };
        // A formatter's changes belong to the turn too.
        let may_format = Tool::named(&asked.name).is_some_and(|tool| tool.pace() == Pace::Change);
        let _watched = if may_format { watch(turn, event).await } else { None };
        after = turn
            .fire(event, Subject::Call { tool: &asked.name, arguments, spec: None }, fields)
            .await;
    }
    if let Some(output) = after.output {
        if let Some(printed) = outcome.value.as_mut().and_then(|value| value.get_mut("output")) {
            *printed = output.as_str().into();
        }
        (outcome.text, outcome.image) = (output, None);
    }
    let feedback = after.blocked.filter(|_| outcome.ok && !turn.cancel.is_cancelled());
    let feedback = feedback.map(|reason| format!("Hook feedback: {reason}"));
    for note in before.context.iter().chain(&feedback).chain(&after.context) {
        outcome.text.push_str("\n\n");
        outcome.text.push_str(note);
    }
}

async fn watch(turn: &Turn, event: HookEvent) -> Option<Watched> {
    if turn.profile.hooks.has(event) { watch_files(None, turn).await } else { None }
}

pub(crate) async fn announce_permission_request(
    call: &super::Call<'_>,
    prompt: &PermissionRequest,
) {
    let announcing = call.turn.site();
    call.turn.heed(&announcing.announce_request(&prompt.card, (call.id, call.arguments)).await);
}

/// Whether a `Stop` hook has given the model more to do. `times` counts how often one has.
pub(super) async fn is_sent_back(
    turn: &Turn,
    conversation: &mut Conversation,
    times: &mut u32,
) -> Result<bool, Stop> {
    if !turn.profile.hooks.has(HookEvent::Stop) {
        return Ok(false);
    }
    conversation.catch_up(&turn.session.feed)?;
    let last = match conversation.messages(&turn.session.feed)?.last().map(|it| &it.message) {
        Some(Message::Assistant(reply)) => reply.text.clone(),
        _ => String::new(),
    };
    let fields = || json!({"stop_hook_active": *times > 0, "last_assistant_message": last});
    let _watched = watch(turn, HookEvent::Stop).await;
    let ruling = turn.site().fire(HookEvent::Stop, Subject::Any, fields).await;
    let goes_on = ruling.halt.is_none() && !turn.cancel.is_cancelled();
    let Some(reason) = ruling.blocked.filter(|_| goes_on) else { return Ok(false) };
    if *times == MAX_SEND_BACKS {
        turn.site().tell(&format!("A Stop hook still objects after {times} tries: {reason}"));
        return Ok(false);
    }
    *times += 1;
    let input = Input::text(Sender::Runtime, format!("{FROM_STOP_HOOK} {reason}"));
    turn.session.record(Event::Input(input))?;
    Ok(true)
}
