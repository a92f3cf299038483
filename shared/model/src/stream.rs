//! A reply as its reader takes it, piece by piece.

use std::collections::VecDeque;
use std::time::Duration;

use crate::error::{Failure, Result};
use crate::net::Events;
use crate::{Model, ModelError, Piece};

/// Dropping it closes the connection.
pub struct ReplyStream {
    pub(crate) model: Model,
    pub(crate) source: Source,
}

pub(crate) enum Source {
    Events(Box<Events>),
    /// A reply that is known whole. Each piece is held back for `pace`.
    Known {
        pieces: VecDeque<Piece>,
        pace: Duration,
    },
}

impl ReplyStream {
    /// Waits until the model has written anything, be it the start of a call. False if the reply
    /// fails first, which `next` then tells.
    pub async fn has_begun(&mut self) -> bool {
        match &mut self.source {
            Source::Events(events) => events.has_begun().await,
            Source::Known { .. } => true,
        }
    }

    /// All the text, or all the thought, that is at hand. The last answer is `Done` or an error.
    /// Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> Result<Piece, ModelError> {
        self.source.next().await.map_err(|failure| self.model.report(failure))
    }
}

impl Source {
    pub async fn next(&mut self) -> Result<Piece> {
        let piece = match self {
            Source::Events(events) => events.next().await?,
            Source::Known { pieces, pace } => {
                if !pace.is_zero() {
                    tokio::time::sleep(*pace).await;
                }
                pieces.pop_front()
            }
        };
        piece.ok_or_else(|| Failure::fatal("the reply has already ended", "make a new request"))
    }
}
