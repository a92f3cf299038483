//! Puts what has come for the model into its history: notes, reports of tasks, and messages.

use coddy_store::{Event, Input, Sender, Stop, StoreError};

use super::Turn;
use crate::session::tasks::news;
use crate::session::{Conversation, wake};

/// Follow-ups wait until the model has nothing else to do.
pub(super) fn deliver(
    turn: &Turn,
    conversation: &mut Conversation,
    is_idle: bool,
) -> Result<(), StoreError> {
    let session = &turn.session;
    session.turns.open_mail();
    session.bundle.take_notes(|note| turn.tell_model(&note))?;
    conversation.catch_up(&session.feed)?;
    let mail = &conversation.history().mail;
    if !mail.reports.is_empty() {
        let text = news::write(mail.reports.values(), session);
        let reports = mail.reports.keys().copied().collect();
        session.record(Event::Input(Input { reports, ..Input::text(Sender::Runtime, text) }))?;
    }
    let mut due = mail.messages.iter().filter(|message| is_idle || !message.is_follow_up);
    session.turns.note_delivered(due.clone().count());
    due.try_for_each(|message| session.record(Event::Input(message.input.clone())))
}

/// A message that came during the last allowed round was promised a reading.
pub(super) fn pass_on(turn: &Turn, conversation: &Conversation, stop: &Stop) {
    let ran_out = matches!(stop, Stop::EndTurn | Stop::MaxTurns | Stop::MaxTokens);
    if ran_out && !conversation.history().mail.messages.is_empty() {
        wake(&turn.session);
    }
}

/// From here on a prompt starts a new turn, unless this one finds mail and goes on.
pub(super) fn finds_any(turn: &Turn, conversation: &mut Conversation) -> Result<bool, StoreError> {
    loop {
        conversation.catch_up(&turn.session.feed)?;
        if !conversation.history().mail.is_empty() {
            return Ok(true);
        }
        if turn
            .session
            .turns
            .close_mail(&turn.cancel, || conversation.cursor() >= turn.session.cursor())
        {
            return Ok(false);
        }
    }
}
