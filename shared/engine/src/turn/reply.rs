//! One reply of the model: requested, streamed and recorded, or else recovered from.

use std::time::Duration;

use coddy_model::{Completion, ErrorKind, Model, ModelError, Piece, Prompt};
use coddy_store::{Event, Input, Replied, Retry, Sender, Spending, Stop, Usage, tokens_in};
use coddy_tools::wait_in_line;
use futures_util::FutureExt;

use super::{Turn, patience};
use crate::session::Conversation;
use crate::subagents::Purpose;
use crate::tasks::news::FROM_CODDY;

const MAX_OVERFLOWS_IN_A_ROW: u32 = 4;

const GO_ON: &str = "The connection failed while you were replying. No tool call of that reply \
                     ran. Go on exactly where you stopped, without repeating yourself.";

/// The outer error ends the turn; the inner one is the provider's.
type Attempt = Result<Result<Completion, ModelError>, Stop>;

impl Turn {
    pub(super) async fn next_reply(&self, conversation: &mut Conversation) -> Attempt {
        self.show_spending(conversation);
        let (prompt, _) = conversation.prompt(&self.session.feed)?;
        let mut reply =
            match self.cancel.run_until_cancelled(self.request(&self.model, prompt, None)).await {
                Some(Ok(Ok(reply))) => reply,
                failed => return failed.unwrap_or(Err(Stop::Cancelled)),
            };
        conversation.history().make_ids_unique(&mut reply.calls);
        let mut calls = reply.calls.clone();
        calls.iter_mut().for_each(|call| self.config.secrets.redact_in_place(&mut call.arguments));
        self.session.record(Event::Replied(Replied {
            model: self.model.row().model.clone(),
            calls,
            sealed: std::mem::take(&mut reply.sealed),
            usage: reply.usage.unwrap_or_default(),
        }))?;
        Ok(Ok(reply))
    }

    /// Pauses after a failed call, keeping what had arrived of it, or else ends the turn.
    pub(super) async fn recover(
        &self,
        error: ModelError,
        progress: &mut super::Progress,
        conversation: &mut Conversation,
    ) -> Result<(), Stop> {
        let may_shrink =
            error.kind == ErrorKind::ContextOverflow && progress.overflows < MAX_OVERFLOWS_IN_A_ROW;
        if may_shrink && self.make_room(conversation).await? {
            progress.overflows += 1;
            return Ok(());
        }
        conversation.catch_up(&self.session.feed)?;
        let history = conversation.history();
        let is_attended = self.session.delegation.is_none() && history.is_prompted;
        let is_unanswered = is_attended && history.is_prompt_unanswered;
        let is_awaited =
            is_attended || self.session.runs().any(|run| run.purpose == Purpose::Memory);
        let recovery = match error.kind {
            // Most likely a wrong address, which the person should hear of now.
            ErrorKind::Unreachable if is_attended && progress.round == 1 => None,
            ErrorKind::Unauthenticated => return Err(Stop::NeedsKey(error.message)),
            kind if is_unanswered && !kind.passes_with_time() => {
                let advice =
                    "This message is left out of later requests, so send it again if you need it";
                return Err(Stop::Rejected(format!("{error}. {advice}")));
            }
            _ => patience::recovery(&error, progress.failures, is_awaited, &self.config.agent),
        };
        let recovery = recovery.filter(|_| self.has_round_after(progress.round));
        let recovery = recovery.ok_or(Stop::ProviderFailed(error.message))?;
        progress.failures += 1;
        let was_speaking = history.is_mid_reply();
        self.cancel.run_until_cancelled(self.pause(recovery)).await.ok_or(Stop::Cancelled)??;
        if was_speaking {
            self.session.record(Event::Input(Input::text(
                Sender::Runtime,
                format!("{FROM_CODDY} {GO_ON}"),
            )))?;
        }
        Ok(())
    }

    pub(super) fn show_spending(&self, conversation: &Conversation) {
        let history = conversation.history();
        if history.context_tokens > 0 && self.session.delegation.is_none() {
            self.session.feed.show(Event::Spent(Spending {
                context_tokens: history.context_tokens,
                context_limit: self.context_tokens(),
                total: history.usage,
            }));
        }
    }

    /// With `aside`, the text goes there and is no part of the conversation.
    pub(super) async fn request(
        &self,
        model: &Model,
        prompt: &Prompt,
        mut aside: Option<&mut String>,
    ) -> Attempt {
        let mut retries = 0;
        loop {
            let attempt = self.attempt(model, prompt, aside.as_deref_mut(), retries).await?;
            let Err(error) = &attempt else { return Ok(attempt) };
            let Some(retry) = patience::retry(error, retries, &self.config.agent) else {
                return Ok(attempt);
            };
            retries += 1;
            self.pause(retry).await?;
        }
    }

    async fn pause(&self, retry: Retry) -> Result<(), Stop> {
        let pause = Duration::from_millis(retry.pause_ms);
        self.session.record(Event::Retrying(retry))?;
        tokio::time::sleep(pause).await;
        Ok(())
    }

    async fn attempt(
        &self,
        model: &Model,
        prompt: &Prompt,
        aside: Option<&mut String>,
        retries: u32,
    ) -> Attempt {
        let observer = self.session.delegation.as_ref().map(|run| &run.observer);
        let mut entering = std::pin::pin!(self.session.engine.lanes.enter(model.provider()));
        let _permit = match entering.as_mut().now_or_never() {
            Some(permit) => permit,
            None => {
                observer.inspect(|observer| observer.requested(0));
                let _paused = self.session.pause_clocks();
                wait_in_line(&self.cancel, entering).await.ok_or(Stop::Cancelled)?
            }
        };
        self.session.runs().try_for_each(|run| run.budget.check()).map_err(Stop::Failed)?;
        observer.inspect(|observer| observer.requested(tokens_in(prompt.bytes())));
        let attempt = self.stream(model, prompt, aside).await?;
        // Before the permit goes to the next in line, and whether or not this one tries again.
        if let Err(error @ ModelError { kind: ErrorKind::RateLimited { .. }, .. }) = &attempt
            && let Some(pause) = patience::backoff(error, retries, &self.config.agent)
        {
            self.session.engine.lanes.close_for(model.provider(), pause);
        }
        Ok(attempt)
    }

    async fn stream(
        &self,
        model: &Model,
        prompt: &Prompt,
        mut aside: Option<&mut String>,
    ) -> Attempt {
        let mut stream = match model.stream(prompt).await {
            Ok(stream) => stream,
            Err(error) => return Ok(Err(error)),
        };
        let mut streamed_bytes = 0;
        let mut reply = loop {
            let (bytes, event) = match stream.next().await {
                Ok(Piece::Text(text)) => (text.len(), Event::Text(text)),
                Ok(Piece::Thought(text)) => (text.len(), Event::Thought(text)),
                Ok(Piece::Done(reply)) => break reply,
                Err(error) => return Ok(Err(error)),
            };
            streamed_bytes += bytes;
            match (&mut aside, event) {
                (Some(aside), Event::Text(text)) => aside.push_str(&text),
                (Some(_), _) => {}
                (None, event) => self.session.record(event)?,
            }
            // A stream that is never empty must still let a cancel through.
            tokio::task::coop::consume_budget().await;
        };
        streamed_bytes += reply.calls.iter().map(|call| call.arguments.len()).sum::<usize>();
        let (input_tokens, output_tokens) = (tokens_in(prompt.bytes()), tokens_in(streamed_bytes));
        reply.usage.get_or_insert(Usage { input_tokens, output_tokens, ..Usage::default() });
        Ok(Ok(reply))
    }
}
