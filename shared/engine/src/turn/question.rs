//! A question for the parent ends the turn, once the other calls of its reply have run.

use coddy_config::text::some_of;
use coddy_store::StoreError;

use super::Turn;

const MAX_NAMED: usize = 10;

/// A run that ends takes its tasks with it, so a question is not let through while any runs.
pub(super) fn ends_turn(turn: &Turn) -> Result<bool, StoreError> {
    let question = &turn.session.notes.question;
    if question.lock().is_none() {
        return Ok(false);
    }
    let running = turn.session.tasks.running();
    if running.is_empty() {
        return Ok(true);
    }
    *question.lock() = None;
    turn.tell_model(&format!(
        "Your question was not sent, since waiting would end {}. Wait for or stop your tasks, \
         then ask again.",
        some_of(running.iter().map(|task| task.id.to_string()), MAX_NAMED)
    ))?;
    Ok(false)
}
