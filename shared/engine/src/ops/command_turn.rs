//! A command of the person that takes the place of a turn: it can be cancelled, and no other turn
//! runs meanwhile.

use std::sync::Arc;

use coddy_config::Config;
use coddy_store::{Stop, StoreError};
use tokio_util::sync::CancellationToken;

use crate::session::{AdmittedTurn, Cause, TurnBody, run_turn};
use crate::{Result, Session, TurnHandle};

pub(super) fn start(
    chat: &Arc<Session>,
    config: Arc<Config>,
    cancel: CancellationToken,
    run: TurnBody,
) -> Result<TurnHandle> {
    let turn = AdmittedTurn { settings: chat.settings(&config), config, cancel, run };
    run_turn(chat, turn, Cause::Command)
}

/// How it ends, given whether its answer could be stored.
pub(super) fn stop_after(stored: Result<(), StoreError>, cancel: &CancellationToken) -> Stop {
    match stored {
        Ok(()) if cancel.is_cancelled() => Stop::Cancelled,
        Ok(()) => Stop::EndTurn,
        Err(error) => error.into(),
    }
}
