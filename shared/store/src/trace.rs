//! A transcript as turns and calls, for looking into a session after the fact.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::{Bundle, Event, Outcome, Sender, Stop, StoreError, Usage};

#[derive(Debug, Default)]
pub struct Trace {
    pub turns: Vec<TracedTurn>,
}

#[derive(Debug, Default)]
pub struct TracedTurn {
    pub prompt: String,
    pub calls: Vec<TracedCall>,
    /// The last message that had any text.
    pub response: String,
    pub replies: u32,
    /// Of the turn's own requests and of the children that ended in it.
    pub usage: Usage,
    /// `None` while it runs.
    pub stop: Option<Stop>,
    is_speaking: bool,
}

#[derive(Debug)]
pub struct TracedCall {
    pub id: String,
    pub tool: String,
    pub arguments: String,
    /// `None` while it runs.
    pub outcome: Option<Outcome>,
}

impl Trace {
    pub fn of(bundle: &Bundle) -> Result<Self, StoreError> {
        let mut trace = Self::default();
        bundle.for_each_event(|event| trace.apply(event))?;
        Ok(trace)
    }

    pub fn calls(&self) -> impl Iterator<Item = &TracedCall> {
        self.turns.iter().flat_map(|turn| &turn.calls)
    }

    /// The files that `write` and `edit` changed.
    pub fn changed_files(&self) -> BTreeSet<&PathBuf> {
        self.calls().filter_map(|call| Some(&call.outcome.as_ref()?.diff.as_ref()?.path)).collect()
    }

    fn apply(&mut self, event: Event) {
        // A history from `messages.json` has no marks between its turns.
        let is_unmarked_start = matches!(&event, Event::Input(input) if input.from == Sender::User)
            && self.turns.last().is_none_or(|turn| turn.replies > 0);
        if is_unmarked_start || matches!(event, Event::TurnStarted { .. }) {
            self.turns.push(TracedTurn::default());
        }
        if let Some(turn) = self.turns.last_mut() {
            turn.apply(event);
        }
    }
}

impl TracedTurn {
    fn apply(&mut self, event: Event) {
        self.usage += event.usage().unwrap_or_default();
        match event {
            Event::Input(input) if self.replies == 0 => {
                self.prompt = input.texts().collect();
            }
            Event::Text(text) if self.is_speaking => self.response.push_str(&text),
            Event::Text(text) if !text.trim().is_empty() => {
                (self.response, self.is_speaking) = (text, true)
            }
            Event::Replied(replied) => {
                (self.replies, self.is_speaking) = (self.replies + 1, false);
                let calls = replied.calls.iter().map(|call| call.meant().into_owned());
                self.calls.extend(calls.map(|call| TracedCall {
                    id: call.id,
                    tool: call.name,
                    arguments: call.arguments,
                    outcome: None,
                }));
            }
            Event::CallEnded { id, outcome } => {
                if let Some(call) = self.calls.iter_mut().rfind(|call| call.id == id) {
                    call.outcome = Some(Outcome { image: None, ..outcome });
                }
            }
            Event::TurnEnded { stop, .. } => self.stop = Some(stop),
            _ => {}
        }
    }
}

impl TracedCall {
    pub fn has_failed(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| !outcome.ok)
    }
}
