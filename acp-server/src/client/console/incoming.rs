//! What the console does with the agent's messages.

use agent_client_protocol_schema::v1::*;
use coddy_store::TaskRecord;

use super::transcript::Voice;
use super::{Console, chat, views};
use crate::acp::{Extras, agents_message};
use crate::client::{FromAgent, text_of};

pub fn take(console: &mut Console, message: Option<FromAgent>) {
    match message {
        Some(FromAgent::Update(Ok(news))) => take_update(console, &news.session_id, news.update),
        Some(FromAgent::Asks(id, request)) => console.asks.add_permission(id, request),
        Some(FromAgent::Form(id, form)) => console.asks.add_form(id, &form),
        Some(FromAgent::Update(Err(_))) | None => {}
    }
}

fn take_update(console: &mut Console, session: &SessionId, update: SessionUpdate) {
    match &update {
        SessionUpdate::SubagentUpdate(child) => {
            note_task(console, Extras::of(&child.meta.value().cloned()).task);
            views::follow(console, &child.session_id, &update);
        }
        SessionUpdate::ToolCallUpdate(call) => {
            note_task(console, Extras::of(&call.meta).task);
            console.asks.withdraw(session, call, &console.tasks);
        }
        _ => {}
    }
    let chat = &mut console.chat;
    if chat.id.as_ref() != Some(session) {
        return views::follow(console, session, &update);
    }
    // A slash command, too, may have asked the model or started a child.
    chat.is_stored |=
        matches!(update, SessionUpdate::UsageUpdate(_) | SessionUpdate::SubagentUpdate(_));
    match update {
        SessionUpdate::ConfigOptionUpdate(now) => chat.settings = now.config_options,
        SessionUpdate::AvailableCommandsUpdate(now) => chat.commands = now.available_commands,
        SessionUpdate::UsageUpdate(usage) => {
            chat.context_percent = usage.used.saturating_mul(100).checked_div(usage.size);
            chat.usage = Extras::of(&usage.meta).usage;
        }
        SessionUpdate::SessionMessage(message) => take_message(console, message),
        SessionUpdate::UserMessageChunk(ref chunk) => {
            console.draft.history.add(text_of(chunk));
            chat.transcript.apply(update);
        }
        update => chat.transcript.apply(update),
    }
}

/// A child that no call waited for gets its row when it ends.
fn note_task(console: &mut Console, task: Option<Box<TaskRecord>>) {
    let Some(task) = task else { return };
    let has_just_ended = console.tasks.note((*task).clone());
    if has_just_ended && task.session_id.as_str() == console.chat.name() {
        let report = std::mem::take(&mut console.chat.report);
        if task.is_workflow() {
            views::recount_landings(console);
        }
        if task.background {
            chat::pause_text(console);
            console.chat.transcript.add_ended(task, report);
        }
    }
}

fn take_message(console: &mut Console, message: SessionMessage) {
    let texts = message.content.value().into_iter().flatten().filter_map(|block| match block {
        ContentBlock::Text(content) => Some(content.text.as_str()),
        _ => None,
    });
    let text = Vec::from_iter(texts).join("\n");
    if message.message_id.0.starts_with("report-") {
        console.chat.report = text;
    } else {
        chat::pause_text(console);
        console.chat.transcript.say(Voice::Note, &agents_message(&text));
    }
}
