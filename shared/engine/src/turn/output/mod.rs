//! A typed result: the turn may end only on a message that is JSON of a given schema.

mod schema;
mod work;

use std::sync::Arc;

use coddy_config::text::{clip, fenced, one_line};
use coddy_store::{Cursor, Event, Stop, StoreError};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::spawn_blocking;

use self::schema::Schema;
pub(super) use self::schema::json_in;
use super::Turn;
use crate::session::tasks::news::FROM_CODDY;

/// Opens the error of a turn that gave up.
pub(crate) const NO_FIT: &str = "no final message fitted the schema";
const MAX_SEND_BACKS: u32 = 2;
const MAX_REASON_CHARS: usize = 600;
const REPLACES: &str = "Your next final message replaces that JSON, so give it whole, and alone.";

/// Shared by a turn and whoever wants its value.
pub(crate) struct Output {
    schema: Schema,
    value: Mutex<Option<Value>>,
}

/// How far one turn has got with its output.
pub(super) struct Tries {
    /// The last message lies after this.
    since: Cursor,
    /// Since the last message that fitted.
    misses: u32,
}

impl Output {
    /// The error says what is wrong with the schema.
    pub async fn new(schema: Value) -> Result<Arc<Self>, String> {
        spawn_blocking(|| Self::compile(schema)).await.map_err(|error| error.to_string())?
    }

    /// The same on this thread, for a schema of the user's own.
    pub fn compile(schema: Value) -> Result<Arc<Self>, String> {
        Ok(Arc::new(Self { schema: Schema::compile(schema)?, value: Mutex::default() }))
    }

    /// The value in a message that has ended a turn.
    pub fn read(&self, message: &str) -> Option<Value> {
        self.schema.read(message).ok()
    }

    /// Takes the last message of a turn that ran elsewhere, and tells whether it fits.
    pub fn accept(&self, message: &str) -> bool {
        let value = &mut *self.value.lock();
        *value = self.read(message);
        value.is_some()
    }

    /// For the end of the prompt, so that the system prompt and the tools are as without it.
    pub fn announcement(&self) -> String {
        format!(
            "{FROM_CODDY} Your final message must be only JSON that fits this schema:\n{}",
            self.schema.source
        )
    }

    /// That of the last message, if it fitted and the model has not gone on since.
    pub fn value(&self) -> Option<Value> {
        self.value.lock().clone()
    }
}

impl Tries {
    /// With `has_answered`, the last message is an earlier turn's.
    pub fn new(turn: &Turn, has_answered: bool) -> Self {
        let own_start = turn.session.feed.inherited().end;
        Self { since: if has_answered { own_start } else { end_of_log(turn) }, misses: 0 }
    }

    /// Whether the last message did not fit, and the model has been told so.
    pub async fn is_sent_back(&mut self, turn: &Turn, round: u32) -> Result<bool, Stop> {
        let Some(output) = &turn.profile.output else { return Ok(false) };
        let (message, shared) = (self.last_message(turn)?, output.clone());
        let reading = spawn_blocking(move || shared.schema.read(&message));
        let read = turn.cancel.run_until_cancelled(reading).await.ok_or(Stop::Cancelled)?;
        let faults = match read.map_err(|error| Stop::Failed(error.to_string()))? {
            Ok(value) => {
                (*output.value.lock(), self.misses) = (Some(value), 0);
                return Ok(false);
            }
            Err(faults) => faults,
        };
        self.misses += 1;
        if self.misses > MAX_SEND_BACKS || !turn.has_round_after(round) {
            let when = match self.misses > MAX_SEND_BACKS {
                true => format!("in {} tries", self.misses),
                false => "before max_turns".into(),
            };
            let reason = one_line(&faults.replace('\n', "; "));
            return Err(Stop::Failed(format!(
                "{NO_FIT} {when}: {}",
                clip(&reason, MAX_REASON_CHARS)
            )));
        }
        let chance = if self.misses == MAX_SEND_BACKS { " This is your last try." } else { "" };
        turn.tell_model(&format!(
            "Your final message does not fit the schema. Give the whole JSON again, and nothing \
             else.{chance}\n{}",
            fenced(&faults)
        ))?;
        Ok(true)
    }

    /// A message that was cut short goes on in the next reply.
    fn last_message(&mut self, turn: &Turn) -> Result<String, StoreError> {
        let (mut message, mut is_whole) = (String::new(), false);
        let span = self.since..end_of_log(turn);
        self.since = span.end;
        turn.session.feed.for_each(span, &mut |event, _| match event {
            Event::Text(text) => {
                if std::mem::take(&mut is_whole) {
                    message.clear();
                }
                message.push_str(text);
            }
            Event::Replied(reply) => is_whole = !reply.is_cut || !reply.calls.is_empty(),
            Event::TurnEnded { .. } => is_whole = true,
            _ => {}
        })?;
        Ok(message)
    }
}

/// A fork's own events follow those that it inherits.
fn end_of_log(turn: &Turn) -> Cursor {
    turn.session.feed.inherited().end + turn.session.cursor()
}

/// For a model that goes on after a message that fitted: a hook, `verify` or mail gave it more.
pub(super) fn reopen(turn: &Turn) -> Result<(), StoreError> {
    match turn.profile.output.as_ref().and_then(|output| output.value.lock().take()) {
        Some(_) => turn.tell_model(REPLACES),
        None => Ok(()),
    }
}
