//! The waking of an idle chat for its mail.

use std::sync::Arc;
use std::time::Duration;

use coddy_store::Event;
use tokio::time::Instant;

use super::{Cause, Session, start_turn};
use crate::EngineError;

/// Bounds a model that starts a task in every woken turn. A person's prompt resets the count.
const MAX_WAKES_IN_A_ROW: u32 = 50;
/// While other tasks are running, endings this close together share a turn.
const BATCHING_WINDOW: Duration = Duration::from_millis(25);
/// For a session that is in a turn in another process, or that needs a slot.
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(15);
const GIVE_UP_AFTER: Duration = Duration::from_secs(30 * 60);

/// Has the mail read soon: by the running turn, or else by a new one.
pub(crate) fn wake(session: &Arc<Session>) {
    if session.turns.want_waking() && session.can_wake() {
        let chat = session.clone();
        session.spawn(async move {
            chat.closing.run_until_cancelled(start_woken_turn(&chat)).await;
        });
    }
}

async fn start_woken_turn(session: &Arc<Session>) {
    if session.tasks.running().iter().any(|task| task.record().notify_on_finish) {
        tokio::time::sleep(BATCHING_WINDOW).await;
    }
    let (began, mut pause) = (Instant::now(), Duration::from_secs(1));
    let problem = loop {
        let Some(wakes) = session.turns.wakes_in_a_row() else { return };
        if wakes >= MAX_WAKES_IN_A_ROW {
            break format!("it was woken {MAX_WAKES_IN_A_ROW} times since your last message");
        }
        let refreshed = session.choices.refresh().map_err(EngineError::from);
        match refreshed.and_then(|()| start_turn(session, Cause::Mail)) {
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
    session.record_or_log(Event::Notice(notice));
}
