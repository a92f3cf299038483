//! Puts what has come for the model into its history: reports of tasks, and messages.

use coddy_store::{Event, Input, Sender, StoreError};

use super::Turn;
use crate::session::Conversation;
use crate::session::tasks::news;

impl Turn {
    /// Follow-ups wait until the model has nothing else to do.
    pub(super) fn deliver_mail(
        &self,
        conversation: &mut Conversation,
        is_idle: bool,
    ) -> Result<(), StoreError> {
        self.session.open_mail();
        conversation.catch_up(&self.session.feed)?;
        let mail = &conversation.history().mail;
        if !mail.reports.is_empty() {
            let text = news::write(mail.reports.values(), &self.session);
            let reports = mail.reports.keys().copied().collect();
            self.session
                .record(Event::Input(Input { reports, ..Input::text(Sender::Runtime, text) }))?;
        }
        let mut due = mail.messages.iter().filter(|message| is_idle || !message.is_follow_up);
        self.session.note_delivered(due.clone().count());
        due.try_for_each(|message| self.session.record(Event::Input(message.input.clone())))
    }

    /// From here on a prompt starts a new turn, unless this one finds mail and goes on.
    pub(super) fn finds_mail(&self, conversation: &mut Conversation) -> Result<bool, StoreError> {
        loop {
            conversation.catch_up(&self.session.feed)?;
            if !conversation.history().mail.is_empty() {
                return Ok(true);
            }
            if self.session.close_mail(&self.cancel, Some(conversation.cursor())) {
                return Ok(false);
            }
        }
    }
}
