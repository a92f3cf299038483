//! The messages that a chat is sent. Each is noted on disk, so a restart sends no copy.

use std::sync::Arc;

use coddy_config::text::printable;
use coddy_engine::Session;
use coddy_store::{Choice, Cursor, Grant, PermissionRequest};

use super::bot::Bot;
use super::service::MessageId;
use super::state::{Letter, Offer, Record, State};
use super::wording;

const PIECE_REFUSED: &str = "(The service refused a part of this answer. The web page has it.)";
const PROMPT_REFUSED: &str = "A prompt could not be shown. Answer it on the web page, or /cancel.";

pub struct Outbox {
    bot: Arc<Bot>,
    pub key: String,
    pub record: Record,
    /// What the messages of the draft read, as far as this process knows.
    shown: Vec<String>,
}

impl Outbox {
    pub fn new(bot: Arc<Bot>, key: String, record: Record) -> Self {
        Self { bot, key, record, shown: Vec::new() }
    }

    /// Makes this the chat's session, and returns the cursor to deliver from.
    pub async fn bind(&mut self, session: &Session) -> Cursor {
        let is_same = self.record.session.as_deref() == Some(session.id().as_str());
        let cursor = self.record.cursor.filter(|_| is_same).unwrap_or_else(|| {
            self.record.session = Some(session.id().to_string());
            let end = session.cursor();
            self.advance(end);
            end
        });
        for offer in self.record.offers.clone() {
            if !is_same || !session.desk.is_waiting(&offer.prompt) {
                self.retire(&offer.prompt, wording::WITHDRAWN).await;
            }
        }
        cursor
    }

    /// Takes a message out of the inbox.
    pub fn strike_off(&mut self, letter: &Letter) {
        self.record.used_at = coddy_store::now();
        self.save_with(|state| {
            if let Some(index) = state.inbox.iter().position(|each| each == letter) {
                state.inbox.remove(index);
            }
        });
    }

    /// For words that are not in the transcript.
    pub async fn say(&self, text: &str) {
        for piece in self.pieces(text) {
            self.send(&piece, &[]).await;
        }
    }

    /// Makes the draft read `text`, with as few edits and new messages as that takes.
    pub async fn show(&mut self, text: &str) {
        let pieces = self.pieces(text);
        self.shown.resize(pieces.len(), String::new());
        for (index, piece) in pieces.into_iter().enumerate() {
            match self.record.draft.get(index) {
                Some(_) if self.shown[index] == piece => {}
                Some(&message) if self.edit(message, &piece).await => {}
                // There is none yet, or someone has deleted it.
                _ => {
                    // A stand-in takes its place, so that the rest of the answer still goes out.
                    let sent = match self.send(&piece, &[]).await {
                        None => self.send(PIECE_REFUSED, &[]).await,
                        sent => sent,
                    };
                    let Some(message) = sent else { return };
                    match self.record.draft.get_mut(index) {
                        Some(deleted) => *deleted = message,
                        None => self.record.draft.push(message),
                    }
                    self.save();
                }
            }
            self.shown[index] = piece;
        }
    }

    /// Closes the draft: everything before `cursor` has been delivered.
    pub fn advance(&mut self, cursor: Cursor) {
        self.record.cursor = Some(cursor);
        self.record.draft.clear();
        self.shown.clear();
        self.save();
    }

    /// The buttons go under the last piece, and only if all before it have arrived.
    pub async fn offer(&mut self, permission: &PermissionRequest, cursor: Cursor) {
        if self.record.offers.iter().any(|offer| offer.prompt == permission.id) {
            return self.advance(cursor);
        }
        let mut buttons = permission.choices.clone();
        // Any other grant reaches beyond a sandbox, which is too much for a stray tap.
        buttons
            .retain(|it| !matches!(it, Choice::Always(grant) if *grant != Grant::SandboxedCopies));
        let mut pieces = self.pieces(&wording::question(permission)).into_iter().peekable();
        while let Some(text) = pieces.next() {
            let is_last = pieces.peek().is_none();
            let below = if is_last { &buttons[..] } else { &[] };
            let Some(message) = self.send(&text, below).await else {
                self.say(PROMPT_REFUSED).await;
                break;
            };
            if is_last {
                self.record.offers.push(Offer { prompt: permission.id.clone(), message, text });
            }
        }
        self.advance(cursor);
    }

    /// Replaces the buttons of a prompt with `verdict`.
    pub async fn retire(&mut self, permission: &str, verdict: &str) {
        if let Some(index) = self.record.offers.iter().position(|offer| offer.prompt == permission)
        {
            let Offer { message, text, .. } = self.record.offers.remove(index);
            self.edit(message, &format!("{text}\n\n{verdict}")).await;
            self.save();
        }
    }

    fn pieces(&self, text: &str) -> Vec<String> {
        wording::split(&printable(&self.bot.engine.config_source().secrets().redact(text)))
    }

    async fn send(&self, text: &str, buttons: &[Choice]) -> Option<MessageId> {
        let sent = self.bot.service.send(self.record.place, text, buttons).await;
        sent.inspect_err(|error| tracing::warn!("{}: a message was refused: {error}", self.key))
            .ok()
    }

    async fn edit(&self, message: MessageId, text: &str) -> bool {
        let edited = self.bot.service.edit(self.record.place, message, text).await;
        edited
            .inspect_err(|error| tracing::warn!("{}: an edit was refused: {error}", self.key))
            .is_ok()
    }

    fn save(&self) {
        self.save_with(|_| {});
    }

    fn save_with(&self, change: impl FnOnce(&mut State)) {
        self.bot.store.update(|state| {
            change(state);
            if let Some(kept) = state.chats.get_mut(&self.key) {
                kept.clone_from(&self.record);
            }
        });
    }
}
