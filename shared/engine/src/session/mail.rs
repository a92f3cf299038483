//! Mail on its way in: messages from agents, and the waking of an idle chat.
//!
//! Mail is recorded in the transcript first. A running turn finds it there at its next step.

use std::sync::Arc;
use std::time::Duration;

use coddy_store::{Cursor, Event, Queued};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{EngineError, Session};

const MAX_WAITING_MESSAGES: usize = 256;
/// Bounds a model that starts a task in every woken turn. A person's prompt resets the count.
const MAX_WAKES_IN_A_ROW: u32 = 50;
/// While other tasks are running, endings this close together share a turn.
const BATCHING_WINDOW: Duration = Duration::from_millis(25);
/// For a session that is in a turn in another process, or that needs a slot.
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(15);
const GIVE_UP_AFTER: Duration = Duration::from_secs(30 * 60);

impl Session {
    /// Hands a message to the running turn, and says whether there was one. If not, it is kept
    /// for the next turn only when `keeps` is set.
    pub(crate) fn post(&self, message: Queued, keeps: bool) -> Result<bool, String> {
        let mut turns = self.turns.lock();
        let is_taken = turns.running.as_ref().is_some_and(|turn| turn.takes_mail());
        if is_taken || keeps {
            if turns.waiting_messages >= MAX_WAITING_MESSAGES {
                return Err(format!(
                    "{MAX_WAITING_MESSAGES} messages already wait for that session, which is the \
                     limit"
                ));
            }
            let steers = !message.is_follow_up;
            self.record(Event::Queued(message))?;
            (turns.waiting_messages, turns.has_new_cause) = (turns.waiting_messages + 1, true);
            if steers {
                self.mail_came.notify_waiters();
            }
        }
        Ok(is_taken)
    }

    /// Has the mail read soon: by the running turn, or else by a new one.
    pub(crate) fn wake(self: &Arc<Self>) {
        let mut turns = self.turns.lock();
        turns.wants_waking = true;
        if turns.running.is_none() && self.can_wake() {
            let session = self.clone();
            self.spawn(async move {
                session.closing.run_until_cancelled(session.start_woken_turn()).await;
            });
        }
    }

    /// Called before the mail is read, so that nothing which comes later is overlooked.
    pub(crate) fn open_mail(&self) {
        self.turns.lock().wants_waking = false;
    }

    pub(crate) fn note_delivered(&self, messages: usize) {
        let waiting = &mut self.turns.lock().waiting_messages;
        *waiting = waiting.saturating_sub(messages);
    }

    pub(crate) fn note_task_started(&self) {
        self.turns.lock().has_new_cause = true;
    }

    /// Stops the turn with that token from taking mail. It refuses if anything was recorded after
    /// `read_until`, since that may be mail which the turn has not seen.
    pub(crate) fn close_mail(&self, turn: &CancellationToken, read_until: Option<Cursor>) -> bool {
        let mut turns = self.turns.lock();
        if read_until.is_some_and(|cursor| cursor < self.cursor()) {
            return false;
        }
        if let Some(running) = turns.running.as_mut().filter(|running| running.is(turn)) {
            running.is_ending = true;
        }
        true
    }

    async fn start_woken_turn(self: &Arc<Self>) {
        if self.tasks.running().iter().any(|task| task.record().notify_on_finish) {
            tokio::time::sleep(BATCHING_WINDOW).await;
        }
        let (began, mut pause) = (Instant::now(), Duration::from_secs(1));
        let problem = loop {
            match &*self.turns.lock() {
                turns if !turns.wants_waking => return,
                turns if turns.wakes_in_a_row >= MAX_WAKES_IN_A_ROW => {
                    break format!(
                        "it was woken {MAX_WAKES_IN_A_ROW} times since your last message"
                    );
                }
                _ => {}
            }
            let refreshed = self.refresh_settings().map_err(EngineError::from);
            match refreshed.and_then(|()| self.start_turn(super::Cause::Mail)) {
                Ok(_) | Err(EngineError::Busy(_) | EngineError::Draining) => return,
                Err(EngineError::BusyElsewhere(_) | EngineError::Full(_))
                    if began.elapsed() < GIVE_UP_AFTER => {}
                Err(error) => break error.to_string(),
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_RETRY_PAUSE);
        };
        let notice =
            format!("The model was not woken: {problem}. It gets the news with your next message.");
        self.record_or_log(Event::Notice(notice));
    }
}
