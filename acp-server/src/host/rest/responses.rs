//! Talking to the agent: starting a turn, following one, and the names that `model` takes.

use std::sync::Arc;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use coddy_config::Mode;
use coddy_engine::{Absence, EngineError, Session, Setting, TurnHandle, ops};
use coddy_store::{Cursor, Input, Part, Sender, SessionId, Stop};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, OfSession, Path, SESSION_HEADER, header, named_session};
use super::frames::{self, Author, Delta, Follower, Frame, Frames, TurnEvent, TurnMetadata};
use super::streams::Seat;
use super::{ApiError, Reply, Rest, Result, Shared};

#[derive(Deserialize, ToSchema)]
pub struct ResponseRequest {
    /// The mode of a turn, or a configured model for one call without tools or session.
    #[schema(examples("agent"))]
    model: String,
    #[schema(examples("What does this project do?"))]
    input: String,
    stream: Option<bool>,
    metadata: Option<ModelChoice>,
    attachments: Option<Vec<Attachment>>,
}

#[derive(Default, Deserialize, ToSchema)]
pub struct ModelChoice {
    model: Option<String>,
    reasoning: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct Attachment {
    uri: String,
    text: String,
}

#[derive(Serialize, ToSchema)]
pub struct ModelList {
    object: &'static str,
    data: Vec<ModelRow>,
    default_agent_model: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct ModelRow {
    id: String,
    object: &'static str,
    owned_by: String,
}

/// A turn that was not streamed.
#[derive(Serialize, ToSchema)]
struct TurnReply {
    id: String,
    object: &'static str,
    /// `completed`, `incomplete` or `cancelled`.
    status: &'static str,
    model: String,
    metadata: TurnMetadata,
    output: Vec<TurnOutput>,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum TurnOutput {
    Text { text: String },
}

/// A turn or a direct call that has begun.
struct Begun {
    author: Author,
    frames: Frames,
    session: Option<SessionId>,
    _awaited: Option<Awaited>,
}

/// A turn without a stream: its client cannot be asked, and the turn ends if the client leaves.
struct Awaited {
    turn: TurnHandle,
    _absence: Absence,
}

impl Drop for Awaited {
    fn drop(&mut self) {
        self.turn.cancel();
    }
}

/// The modes, and then the models on offer.
#[utoipa::path(get, path = "/v1/models", responses((status = 200, body = ModelList)))]
pub async fn models(rest: Shared) -> Reply<ModelList> {
    let config = rest.engine().config()?;
    let row =
        |id: &str, owner: &str| ModelRow { id: id.into(), object: "model", owned_by: owner.into() };
    let modes = Mode::ALL.iter().map(|mode| row(mode.as_str(), "coddy"));
    let ids = config.catalog().offered();
    let models = ids.iter().map(|id| row(id, id.split('/').next().unwrap_or_default()));
    let default_agent_model = config.default_model().ok().map(|each| each.model.clone());
    Ok(Json(ModelList { object: "list", data: modes.chain(models).collect(), default_agent_model }))
}

/// Runs a turn, or joins the running one. A streamed one goes on if its client leaves, and any other is cancelled.
#[utoipa::path(post, path = "/v1/responses", request_body = ResponseRequest,
    params(("X-Coddy-Session-ID" = Option<String>, Header, nullable = false,
        description = "The session to go on in, or to create")),
    responses((status = 200,
        content((TurnReply = "application/json"), (TurnEvent = "text/event-stream")))))]
pub async fn respond(
    rest: Shared,
    headers: HeaderMap,
    Body(request): Body<ResponseRequest>,
) -> Result<Response> {
    if request.input.trim().is_empty() {
        return Err(ApiError::bad_request("the input is empty"));
    }
    let (named, model) = (named_session(&headers)?, request.model.clone());
    let seat = (request.stream == Some(true)).then(|| Seat::take(&rest)).transpose()?;
    let mut reply = match model.parse() {
        Ok(mode) => rest.blocking(move |rest| start(rest, named, mode, request)).await?,
        Err(_) => call_directly(&rest, request).await?,
    };
    let session = reply.session.take().map(|id| [(SESSION_HEADER, id.to_string())]);
    Ok(match seat {
        Some(seat) => (session, seat.stream(reply.author.events(reply.frames))).into_response(),
        None => (session, gather(reply, model).await).into_response(),
    })
}

fn parts(input: String, attachments: Option<Vec<Attachment>>) -> Vec<Part> {
    let attached = attachments.into_iter().flatten();
    let attached = attached.map(|Attachment { uri, text }| Part::Attachment { uri, text });
    [Part::Text(input)].into_iter().chain(attached).collect()
}

fn start(rest: &Rest, id: Option<SessionId>, mode: Mode, asked: ResponseRequest) -> Result<Begun> {
    let (is_streamed, choice) = (asked.stream == Some(true), asked.metadata.unwrap_or_default());
    let engine = rest.engine();
    let session = match id {
        None => engine.new_session(&rest.host.cwd),
        Some(id) => engine.reopen_or_start(id, &rest.host.cwd),
    }?;
    let _starting = rest.starting.lock();
    let joins = match session.require_free() {
        Err(EngineError::Busy(_)) => true,
        free => free.map(|()| false)?,
    };
    // Joining a woken turn would wait on prompts that nobody may be there to answer.
    if !is_streamed && !joins && session.turns.at_work_since().is_some() {
        return Err(EngineError::Busy(session.id().clone()).into());
    }
    let now = session.settings(&*engine.config()?);
    let is_new_model = |id: &String| now.model.as_ref().is_none_or(|row| row.model != *id);
    let settings = [
        choice.model.filter(|id| !joins || is_new_model(id)).map(Setting::Model),
        choice
            .reasoning
            .filter(|it| !joins || now.reasoning.as_ref() != Some(it))
            .map(Setting::Reasoning),
        (now.mode != mode).then_some(Setting::Mode(mode)),
    ];
    if joins && settings.iter().any(Option::is_some) {
        return Err(EngineError::Busy(session.id().clone()).into());
    }
    session.change(settings.into_iter().flatten())?;
    let (author, from) = (author_of(&session)?, session.cursor());
    // The turn that it joins is another client's, which can still be asked.
    let absence = (!is_streamed && !joins).then(|| session.clients.never_ask());
    let turn = ops::prompt(&session, parts(asked.input, asked.attachments))?;
    Ok(Begun {
        author,
        session: Some(session.id().clone()),
        _awaited: absence.map(|_absence| Awaited { turn: turn.clone(), _absence }),
        frames: Follower::of_own(session, turn, from).frames(),
    })
}

async fn call_directly(rest: &Rest, asked: ResponseRequest) -> Result<Begun> {
    let config = rest.engine().config()?;
    let row = config.catalog().find(&asked.model, config.default_model().ok()).map_err(|_| {
        ApiError::bad_request("model is agent, plan, ask, or a model that /v1/models lists")
    })?;
    let input = Input::new(Sender::User, parts(asked.input, asked.attachments));
    let choice = asked.metadata.unwrap_or_default();
    let call = ops::call_model(rest.engine(), &row.model, choice.reasoning.as_deref(), input);
    let reply = call.await.map_err(|error| match error {
        EngineError::Model(error) => ApiError::new(StatusCode::BAD_GATEWAY, error.message),
        refusal => refusal.into(),
    })?;
    let id = SessionId::mint().as_str().replace("sess_", "resp_");
    let author = Author { id, model: row.model.clone() };
    Ok(Begun { author, frames: frames::of_direct(reply), session: None, _awaited: None })
}

async fn gather(mut reply: Begun, model: String) -> Reply<TurnReply> {
    let (mut text, mut stop) = (String::new(), Stop::Interrupted);
    // A call's card parts the texts around it, and this reply has no cards.
    let mut gap = "";
    while let Some((frame, _)) = reply.frames.next().await {
        match frame {
            Frame::Delta(Delta::Content(more)) => text.extend([std::mem::take(&mut gap), &more]),
            Frame::Named(TurnEvent::ToolCall(_)) if !text.is_empty() => gap = "\n\n",
            Frame::End(reason) => stop = reason,
            _ => {}
        }
    }
    let status = match stop {
        Stop::Failed(error) => return Err(ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, error)),
        Stop::Rejected(error) | Stop::ProviderFailed(error) | Stop::NeedsKey(error) => {
            return Err(ApiError::new(StatusCode::BAD_GATEWAY, error));
        }
        Stop::Cancelled | Stop::Interrupted => "cancelled",
        Stop::MaxTokens | Stop::MaxTurns | Stop::Refusal => "incomplete",
        Stop::EndTurn => "completed",
    };
    let (metadata, output) = (reply.author.metadata(&stop), vec![TurnOutput::Text { text }]);
    Ok(Json(TurnReply { id: reply.author.id, object: "response", status, model, metadata, output }))
}

/// The running turn from its start, or all that came after `Last-Event-ID`.
#[utoipa::path(get, path = "/coddy/sessions/{id}/composer-stream",
    params(OfSession, ("Last-Event-ID" = Option<u64>, Header, nullable = false)),
    responses((status = 200, content_type = "text/event-stream", body = TurnEvent)))]
pub async fn composer_stream(
    rest: Shared,
    Path(OfSession { id }): Path<OfSession>,
    headers: HeaderMap,
) -> Result<Response> {
    let (seen, seat) = (header::<Cursor>(&headers, "last-event-id")?, Seat::take(&rest)?);
    let session = rest.blocking(move |rest| Ok(rest.engine().reopen_session(id.as_str())?)).await?;
    if seen.is_some_and(|seen| seen > session.cursor()) {
        return Err(ApiError::bad_request("Last-Event-ID is no id of this session; leave it out"));
    }
    let author = author_of(&session)?;
    Ok(match Follower::resume(session, seen) {
        Some(follower) => seat.stream(author.events(follower.frames())),
        None => {
            let idle = frames::error("no_active_stream", "no turn is running in this session");
            seat.stream(stream::iter([idle]))
        }
    })
}

fn author_of(session: &Arc<Session>) -> Result<Author> {
    let model = session.settings(&*session.engine.config()?).model;
    Ok(Author { id: session.id().to_string(), model: model.unwrap_or_default().model })
}
