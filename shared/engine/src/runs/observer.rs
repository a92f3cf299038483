//! Follows a child's events, and turns them into its task's log, progress and report.

use std::collections::HashMap;
use std::sync::Arc;

use coddy_store::{
    Bundle, Event, FileChange, Journal, Sender, StoreError, Usage, Verification, tokens_in,
};
use parking_lot::Mutex;

use super::budget::Budget;
use super::evidence::Witness;
use crate::session::tasks::Task;
use crate::session::{Attempt, Watcher};

/// In one report.
const MAX_NOTES: usize = 8;

pub(super) struct Observer {
    task: Arc<Task>,
    pub witness: Witness,
    budget: Budget,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    turns: u32,
    /// The request in flight: its estimated input tokens, and the bytes streamed so far. One
    /// that fails counts for nothing.
    in_flight: (u64, usize),
    /// The tool of each running call.
    calls: HashMap<String, String>,
    activity: Option<String>,
    open_requests: u32,
    /// The latest message that had any text.
    words: String,
    /// Where it starts in the log, if nothing has followed it.
    words_at: Option<u64>,
    /// Final messages after which a follow-up came. They are part of the report.
    earlier_answers: String,
    has_requested: bool,
    unread_messages: u32,
    speech: Speech,
    has_concluded: bool,
    is_mid_line: bool,
}

#[derive(Default, PartialEq)]
enum Speech {
    #[default]
    Silent,
    Flowing,
    /// It was cut short. More text continues the message, and without any it is a fragment.
    BrokenOff,
}

impl Observer {
    pub fn new(task: Arc<Task>, owner: &Bundle, budget: Budget) -> Self {
        Self {
            witness: Witness::new(Journal::of(owner, task.id)),
            task,
            budget,
            seen: Mutex::default(),
        }
    }

    /// For a child that goes on where it was cut off: its words and deeds so far count.
    pub fn recall(&self, child: &Bundle) -> Result<(), StoreError> {
        child.for_each_event(|event| self.see(&event))?;
        self.seen.lock().speech = Speech::Silent;
        // It has started, though it may need no request.
        self.requested(0);
        Ok(())
    }

    pub fn report(&self) -> String {
        let seen = self.seen.lock();
        format!("{}{}", seen.earlier_answers, seen.words.trim()).trim_end().to_owned()
    }

    /// In place of the words that came with it.
    pub fn report_of_question(&self, question: &str) -> String {
        format!("{}{question}", self.seen.lock().earlier_answers)
    }

    /// How much of the log is not the report.
    pub fn steps_bytes(&self) -> u64 {
        self.seen.lock().words_at.unwrap_or_else(|| self.task.log_bytes())
    }

    pub fn unread_messages(&self) -> Option<std::num::NonZeroU32> {
        self.seen.lock().unread_messages.try_into().ok()
    }

    /// Whether the last reply was a whole message, as opposed to calls, a fragment or nothing.
    pub fn has_concluded(&self) -> bool {
        self.seen.lock().has_concluded
    }

    fn say(&self, seen: &mut Seen, text: &str) {
        seen.in_flight.1 += text.len();
        let is_blank = text.trim().is_empty();
        if seen.speech == Speech::Silent {
            if is_blank {
                return;
            }
            seen.words.clear();
            seen.words_at = Some(self.task.log_bytes());
        }
        if !is_blank {
            seen.speech = Speech::Flowing;
        }
        seen.words.push_str(text);
        let was_mid_line = std::mem::replace(&mut seen.is_mid_line, true);
        self.task.log(&if was_mid_line { text.to_owned() } else { format!("[assistant] {text}") });
    }

    /// Logs `line` after ending the child's own, if that is still open.
    fn line(&self, seen: &mut Seen, line: &str) {
        seen.words_at.take_if(|_| !line.is_empty());
        if std::mem::take(&mut seen.is_mid_line) {
            self.task.log(&format!("\n{line}"));
        } else if !line.is_empty() {
            self.task.log(line);
        }
    }

    /// Logs `line` after a final message, which is the report unless the child goes on.
    fn line_after_words(&self, seen: &mut Seen, line: &str) {
        let words_at = seen.words_at;
        self.line(seen, line);
        seen.words_at = words_at;
    }

    fn publish(&self, seen: &Seen) {
        let (input_tokens, streamed_bytes) = seen.in_flight;
        let estimate =
            Usage { input_tokens, output_tokens: tokens_in(streamed_bytes), ..Usage::default() };
        self.task.set_estimate(estimate);
        self.task.update_run(|run| {
            run.turns = seen.turns;
            run.activity.clone_from(&seen.activity);
        });
    }
}

impl Watcher for Observer {
    fn has_requested(&self) -> bool {
        self.seen.lock().has_requested
    }

    fn requested(&self, input_tokens: u64) {
        let mut seen = self.seen.lock();
        (seen.in_flight, seen.has_requested) = ((input_tokens, 0), true);
        self.publish(&seen);
    }

    fn set_asking(&self, asking: bool) {
        let open = &mut self.seen.lock().open_requests;
        *open = if asking { *open + 1 } else { open.saturating_sub(1) };
        self.task.update_run(|run| {
            run.asking = *open > 0;
            run.set_waiting(run.asking);
        });
    }

    fn note(&self, note: &str, model: &str) {
        self.line(&mut self.seen.lock(), &format!("note: {note}\n"));
        self.task.update_run(|run| {
            run.model = model.to_owned();
            if run.notes.len() < MAX_NOTES && !run.notes.iter().any(|known| known == note) {
                run.notes.push(note.to_owned());
            }
        });
    }

    fn see(&self, event: &Event) {
        self.witness.see(event);
        let mut seen = self.seen.lock();
        match event {
            Event::Text(text) => self.say(&mut seen, text),
            Event::Input(input) if seen.has_requested && input.from != Sender::Runtime => {
                if std::mem::take(&mut seen.has_concluded) {
                    let answer = std::mem::take(&mut seen.words);
                    seen.earlier_answers += &format!("{}\n\n", answer.trim());
                }
                seen.unread_messages = seen.unread_messages.saturating_sub(1);
                self.line(&mut seen, "✉ message\n");
            }
            Event::Compacted(_) => {
                seen.in_flight = (0, 0);
                self.line(&mut seen, "⇣ context compacted\n");
            }
            Event::Discarded(_) => seen.in_flight = (0, 0),
            Event::Queued(_) => seen.unread_messages += 1,
            Event::Thought(text) => seen.in_flight.1 += text.len(),
            Event::Replied(replied) => {
                seen.turns += 1;
                seen.in_flight = (0, 0);
                let speech = std::mem::take(&mut seen.speech);
                let is_last = replied.calls.is_empty();
                seen.has_concluded = is_last && speech == Speech::Flowing && !replied.is_cut;
                if is_last && !seen.has_concluded && speech != Speech::Silent {
                    seen.speech = Speech::BrokenOff;
                }
                self.line(&mut seen, "");
            }
            Event::Retrying(retry) => {
                seen.in_flight = (0, 0);
                if seen.speech == Speech::Flowing {
                    seen.speech = Speech::BrokenOff;
                }
                self.line(&mut seen, &format!("{retry}\n"));
            }
            Event::CallStarted { id, card, .. } => {
                seen.calls.insert(id.clone(), card.tool.clone());
                seen.activity = Some(card.tool.clone());
                self.line(&mut seen, &format!("→ {}\n", card.tool));
            }
            Event::CallEnded { id, outcome } => {
                let tool = seen.calls.remove(id).unwrap_or_default();
                let (mark, remark) = if outcome.ok { ('✓', "") } else { ('✗', " (failed)") };
                self.line(&mut seen, &format!("{mark} {tool}{remark}\n"));
            }
            Event::TurnEnded { .. } => {
                (seen.in_flight, seen.activity, seen.speech) = ((0, 0), None, Speech::Silent);
                self.line(&mut seen, "");
            }
            _ => return,
        }
        self.publish(&seen);
    }

    fn see_spending(&self, event: &Event) {
        self.budget.see(event);
    }

    fn check_budget(&self) -> Result<(), String> {
        self.budget.check(self.task.spent())
    }

    fn has_budget(&self) -> bool {
        self.budget.is_set()
    }

    fn edited(&self, change: &FileChange) {
        self.witness.edited(change);
    }

    fn attest(&self, fact: String) {
        self.witness.note(fact);
    }

    fn verified_elsewhere(&self, verification: Verification) {
        self.witness.take_verification(verification);
    }

    fn verifying(&self) {
        let mut seen = self.seen.lock();
        seen.activity = Some("verify".into());
        self.line_after_words(&mut seen, "→ verify\n");
        self.publish(&seen);
    }

    fn verified(&self, attempt: &Attempt) {
        self.witness.verified(attempt);
        let mark = if attempt.has_passed { '✓' } else { '✗' };
        self.line_after_words(
            &mut self.seen.lock(),
            &format!("{mark} verify ({})\n", attempt.exit),
        );
    }
}
