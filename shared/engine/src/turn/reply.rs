//! One reply of the model: requested, streamed and recorded, or else recovered from.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use coddy_catalog::Tool;
use coddy_model::{Completion, ErrorKind, Finish, Model, ModelError, ModelRequest, Piece};
use coddy_store::{Event, Replied, Retry, Stop, Usage, tokens_in};
use coddy_tools::wait_in_line;
use futures_util::FutureExt;

use super::compaction::Compactor;
use super::fallback::{Fallback, Step};
use super::refit::{Refit, Refitted};
use super::shortfall::Shortfall;
use super::{Audience, Progress, Turn, patience};
use crate::session::warming::Warmer;
use crate::session::{Awaited, Conversation};

const MAX_OVERFLOWS_IN_A_ROW: u32 = 4;

const GO_ON: &str = "The connection failed while you were replying. No tool call of that reply \
                     ran. Go on exactly where you stopped, without repeating yourself.";

/// The outer error ends the turn; the inner one is the provider's.
type Attempt = Result<Result<Completion, ModelError>, Stop>;

type OnceTaken<'a> = Box<dyn FnOnce() -> Result<(), Stop> + Send + 'a>;

/// Where a reply goes.
pub(super) enum Listener<'a> {
    /// Into the transcript. `once_taken` runs first, when the server has begun to answer.
    Conversation { once_taken: Option<OnceTaken<'a>> },
    /// Its text goes here, and is no part of the conversation.
    Aside(&'a mut String),
    /// Nowhere: it is dropped as soon as it begins.
    Probe,
}

/// `None` when the request failed and is to be made again.
pub(super) async fn next(
    turn: &Turn,
    progress: &mut Progress,
    conversation: &mut Conversation,
    warmer: Option<Warmer>,
) -> Result<Option<Completion>, Stop> {
    turn.show_spending(conversation);
    conversation.catch_up(&turn.session.feed)?;
    note_awaited(turn, progress, conversation);
    let (encoded, _) = conversation.next_request(&turn.session.feed)?;
    let once_taken = warmer.map(|warmer| -> OnceTaken<'_> {
        Box::new(|| {
            warmer.has_warmed();
            Ok(())
        })
    });
    let attempt =
        request(turn, &turn.model, encoded, &mut Listener::Conversation { once_taken }).await?;
    match attempt {
        Ok(reply) => Ok(Some(reply)),
        Err(error) => Box::pin(recover(turn, error, progress, conversation)).await,
    }
}

/// Lets a surface say how long the model has been silent, and what follows if it stays so.
fn note_awaited(turn: &Turn, progress: &Progress, conversation: &Conversation) {
    let timeout = ModelError { kind: ErrorKind::Interrupted, message: String::new() };
    let retry = recovery(turn, &timeout, progress.failures, is_attended(turn, conversation));
    let retry = retry.filter(|_| turn.has_round_after(progress.round));
    *turn.session.notes.awaited.lock() = Some(Awaited {
        model: turn.model.row().model.clone(),
        quiet: turn.model.quiet(),
        pause: retry.map(|retry| Duration::from_millis(retry.pause_ms)),
    });
}

fn is_attended(turn: &Turn, conversation: &Conversation) -> bool {
    turn.is_persons() && conversation.history().is_prompted
}

/// Closes the reply that has been streamed, and says if it falls short of calls or an answer.
pub(super) fn record(
    turn: &Turn,
    reply: &mut Completion,
    conversation: &mut Conversation,
) -> Result<Option<Shortfall>, Stop> {
    let mut shortfall = None;
    if reply.calls.is_empty() {
        conversation.catch_up(&turn.session.feed)?;
        let tools = &conversation.framing()?.tools;
        let is_tool = |name: &str| {
            tools.iter().any(|tool| tool.name == name)
                || Tool::named(name).is_some_and(|tool| turn.toolbox.offers(tool))
        };
        let text = conversation.history().streamed_text();
        shortfall = Shortfall::of(reply.finish, text, is_tool);
        // Where JSON is asked for, its schema judges it, however like a call it looks.
        if shortfall == Some(Shortfall::CallAsText) && turn.profile.output.is_some() {
            shortfall.take_if(|_| super::output::json_in(text).is_ok());
        }
    }
    conversation.history().make_ids_unique(&mut reply.calls);
    let mut calls = reply.calls.clone();
    calls.iter_mut().for_each(|call| turn.config.secrets.redact_in_place(&mut call.arguments));
    turn.session.record(Event::Replied(Replied {
        model: turn.model.row().model.clone(),
        calls,
        sealed: std::mem::take(&mut reply.sealed),
        usage: reply.usage.unwrap_or_default(),
        is_cut: matches!(reply.finish, Finish::Length | Finish::ContextFull),
    }))?;
    Ok(shortfall)
}

/// After a failed call: makes the request fit, takes another model or pauses, keeping what
/// had arrived. Otherwise it ends the turn.
async fn recover(
    turn: &Turn,
    mut error: ModelError,
    progress: &mut Progress,
    conversation: &mut Conversation,
) -> Result<Option<Completion>, Stop> {
    let may_shrink =
        error.kind == ErrorKind::ContextOverflow && progress.overflows < MAX_OVERFLOWS_IN_A_ROW;
    if may_shrink && Compactor::new(turn, conversation).make_room().await? {
        progress.overflows += 1;
        return Ok(None);
    }
    conversation.catch_up(&turn.session.feed)?;
    let is_attended = is_attended(turn, conversation);
    let mut is_about_content = error.kind == ErrorKind::ContextOverflow;
    if (may_shrink || error.kind == ErrorKind::Refused) && !conversation.history().is_mid_reply() {
        error = match Refit::run(turn, conversation, error).await? {
            Refitted::Answered(reply) => return Ok(Some(reply)),
            Refitted::Reframed => {
                turn.reframe(|_| {});
                progress.round -= 1;
                return Ok(None);
            }
            Refitted::PromptRefused(error) if is_attended && progress.fallback.is_none() => {
                return Err(Stop::Rejected(format!(
                    "{error}. This message is left out of later requests, so send it again \
                     if you need it"
                )));
            }
            Refitted::PromptRefused(error) => {
                is_about_content = true;
                error
            }
            Refitted::Failed(error) => error,
        };
        conversation.catch_up(&turn.session.feed)?;
    }
    match Fallback::step(&mut progress.fallback, error, progress.failures, turn)? {
        Step::Switched => progress.round -= 1,
        Step::Exhausted(error) => {
            // Most likely a wrong address, which the person should hear of now.
            let is_misaddressed =
                error.kind == ErrorKind::Unreachable && is_attended && progress.round == 1;
            let recovery = recovery(turn, &error, progress.failures, is_attended);
            match recovery.filter(|_| turn.has_round_after(progress.round) && !is_misaddressed) {
                Some(recovery) => pause(turn, recovery).await?,
                None if error.kind == ErrorKind::Unauthenticated => {
                    return Err(Stop::NeedsKey(error.message));
                }
                None => {
                    turn.session.notes.is_refused_for_content.store(is_about_content, Relaxed);
                    return Err(Stop::ProviderFailed(error.message));
                }
            }
            progress.failures += 1;
        }
    }
    if conversation.history().is_mid_reply() {
        turn.tell_model(GO_ON)?;
    }
    Ok(None)
}

/// The pause after a failed call that follows `failures` others, if there is to be one.
pub(super) fn recovery(
    turn: &Turn,
    error: &ModelError,
    failures: u32,
    is_attended: bool,
) -> Option<Retry> {
    let is_awaited = is_attended || turn.profile.audience == Audience::HeldUpTurn;
    patience::recovery(error, failures, is_awaited, &turn.config.agent)
}

pub(super) async fn request(
    turn: &Turn,
    model: &Model,
    request: &ModelRequest,
    listener: &mut Listener<'_>,
) -> Attempt {
    let mut retries = 0;
    loop {
        let attempt = attempt(turn, model, request, listener, retries);
        let attempt = turn.cancel.run_until_cancelled(attempt).await.ok_or(Stop::Cancelled)??;
        let Err(error) = &attempt else { return Ok(attempt) };
        let Some(retry) = patience::retry(error, retries, &turn.config.agent) else {
            return Ok(attempt);
        };
        retries += 1;
        pause(turn, retry).await?;
    }
}

pub(super) async fn pause(turn: &Turn, retry: Retry) -> Result<(), Stop> {
    let sleep = tokio::time::sleep(Duration::from_millis(retry.pause_ms));
    let _paused = turn.session.pause_clocks();
    turn.session.record(Event::Retrying(retry))?;
    turn.cancel.run_until_cancelled(sleep).await.ok_or(Stop::Cancelled)
}

async fn attempt(
    turn: &Turn,
    model: &Model,
    request: &ModelRequest,
    listener: &mut Listener<'_>,
    retries: u32,
) -> Attempt {
    let watcher = turn.profile.watcher.as_ref();
    let mut entering = std::pin::pin!(turn.session.engine.provider_state.enter(model.provider()));
    let _permit = match entering.as_mut().now_or_never() {
        Some(permit) => permit,
        None => {
            watcher.inspect(|watcher| watcher.requested(0));
            let _paused = turn.session.pause_clocks();
            wait_in_line(&turn.cancel, entering).await.ok_or(Stop::Cancelled)?
        }
    };
    turn.session.runs().try_for_each(|run| run.watcher.check_budget()).map_err(Stop::Failed)?;
    let meter = turn.session.meter();
    meter.iter().try_for_each(|meter| meter.admit_request(&turn.session))?;
    watcher.inspect(|watcher| watcher.requested(tokens_in(request.bytes())));
    let attempt = stream(turn, model, request, listener).await?;
    if let Some(meter) = meter.filter(|_| attempt.is_err()) {
        meter.forget_failed_request();
    }
    // Before the permit goes to the next in line, and whether or not this one tries again.
    if let Err(error @ ModelError { kind: ErrorKind::RateLimited { .. }, .. }) = &attempt
        && let Some(pause) = patience::backoff(error, retries, &turn.config.agent)
    {
        turn.session.engine.provider_state.close_for(model.provider(), pause);
    }
    Ok(attempt)
}

async fn stream(
    turn: &Turn,
    model: &Model,
    request: &ModelRequest,
    listener: &mut Listener<'_>,
) -> Attempt {
    let mut stream = match model.stream(request).await {
        Ok(stream) => stream,
        Err(error) => return Ok(Err(error)),
    };
    if let Listener::Conversation { once_taken: waiting @ Some(_) } = listener
        && stream.has_begun().await
        && let Some(once_taken) = waiting.take()
    {
        once_taken()?;
    }
    let mut streamed_bytes = 0;
    let mut reply = loop {
        let piece = match stream.next().await {
            Ok(piece) => piece,
            Err(error) => return Ok(Err(error)),
        };
        let (bytes, event) = match piece {
            Piece::Text(text) => (text.len(), Event::Text(text)),
            Piece::Thought(text) => (text.len(), Event::Thought(text)),
            Piece::Done(reply) => break reply,
        };
        streamed_bytes += bytes;
        match (&mut *listener, event) {
            (Listener::Conversation { .. }, event) => turn.session.record(event)?,
            (Listener::Aside(aside), Event::Text(text)) => aside.push_str(&text),
            (Listener::Aside(_), _) => {}
            (Listener::Probe, _) => break Completion::default(),
        }
        // A stream that is never empty must still let a cancel through.
        tokio::task::coop::consume_budget().await;
    };
    streamed_bytes += reply.calls.iter().map(|call| call.arguments.len()).sum::<usize>();
    let (input_tokens, output_tokens) = (tokens_in(request.bytes()), tokens_in(streamed_bytes));
    reply.usage.get_or_insert(Usage { input_tokens, output_tokens, ..Usage::default() });
    Ok(Ok(reply))
}
