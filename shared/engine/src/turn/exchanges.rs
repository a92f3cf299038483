//! The loop of a turn that another maker's agent answers: it is told all that a model would be.

use coddy_store::{Cursor, Event, Part, Stop, StoreError};

use super::{Progress, Turn, mail, output};
use crate::session::Conversation;

#[async_trait::async_trait]
pub(crate) trait Respondent: Send + Sync {
    /// Works on `parts` up to a final message, and records its steps in the turn's session.
    async fn respond(&self, parts: Vec<Part>, turn: &Turn) -> Result<Stop, Stop>;
}

pub(super) async fn run(
    turn: &Turn,
    agent: &dyn Respondent,
    conversation: &mut Conversation,
) -> Result<Stop, Stop> {
    let (mut progress, mut tries, mut told) =
        (Progress::default(), output::Tries::new(turn, false), 0);
    loop {
        progress.round += 1;
        mail::deliver(turn, conversation, true)?;
        output::reopen(turn)?;
        let stop = agent.respond(untold(turn, &mut told)?, turn).await?;
        let has_more = stop == Stop::EndTurn
            && (turn.is_sent_back(&mut tries, &mut progress, conversation).await?
                || turn.has_round_after(progress.round) && mail::finds_any(turn, conversation)?);
        if !has_more {
            return Ok(stop);
        }
    }
}

/// The inputs of this turn after `told`, which moves on.
fn untold(turn: &Turn, told: &mut Cursor) -> Result<Vec<Part>, StoreError> {
    let mut parts = Vec::new();
    turn.session.feed.for_each(*told..Cursor::MAX, &mut |event, end| {
        match event {
            Event::TurnStarted { .. } => parts.clear(),
            Event::Input(input) => parts.extend(input.parts.iter().cloned()),
            _ => {}
        }
        *told = end;
    })?;
    Ok(parts)
}
