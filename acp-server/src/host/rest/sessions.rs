//! Sessions: listing, reading, changing, cancelling and deleting them.

use std::path::PathBuf;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use coddy_admin_api::{AdminServer, SessionDeleted, SessionList, SessionRow};
use coddy_catalog::Project;
use coddy_engine::{EngineError, Setting};
use coddy_store::{History, Message, Part};
use coddy_tools::git;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, OfSession, Path, Query, named_session};
use super::{Result, Shared};

const PAGE: usize = 50;
const MAX_PAGE: usize = 100;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// 50 unless given, and 100 at most.
    limit: Option<usize>,
    /// The `nextCursor` of the page before.
    cursor: Option<u32>,
    #[param(value_type = Option<String>)]
    cwd: Option<PathBuf>,
    /// Part of a title or an id.
    q: Option<String>,
    include_subagents: Option<bool>,
    include_scheduler: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SessionChange {
    title: Option<String>,
    mode: Option<String>,
    selected_model_id: Option<String>,
    selected_reasoning: Option<String>,
    permission_mode: Option<String>,
}

/// The sessions, newest first.
#[utoipa::path(get, path = "/coddy/sessions", params(Listing),
    responses((status = 200, description = "coddy.session_list", body = Object)))]
pub async fn list_sessions(
    State(rest): Shared,
    Query(listing): Query<Listing>,
) -> Result<Json<SessionList>> {
    let query = coddy_store::Query {
        cwd: listing.cwd,
        text: listing.q,
        children: listing.include_subagents.unwrap_or_default(),
        jobs: listing.include_scheduler.unwrap_or_default(),
        offset: listing.cursor.unwrap_or_default() as usize,
        limit: Some(listing.limit.unwrap_or(PAGE).clamp(1, MAX_PAGE)),
    };
    rest.blocking(|rest| Ok(Json(rest.admin.list_sessions(query)?))).await
}

/// The conversation of a chat or a child, running or finished.
#[utoipa::path(get, path = "/coddy/sessions/{id}/messages", params(OfSession),
    responses((status = 200, description = "coddy.messages", body = Object)))]
pub async fn messages(
    State(rest): Shared,
    Path(OfSession { id }): Path<OfSession>,
) -> Result<Json<Value>> {
    rest.blocking(move |rest| {
        let (bundle, config) = (rest.engine().find(id.as_str())?, rest.engine().config()?);
        let (meta, mut history, mut messages) = (bundle.meta()?, History::default(), Vec::new());
        bundle.for_each_event(|event| history.apply(&event, |each| messages.extend(rows(each))))?;
        let default_model = config.default_model().ok().map(|row| &row.model);
        let mut reply = json!({
            "object": "coddy.messages",
            "sessionId": id,
            "model": meta.selected_model_id.as_ref().or(default_model),
            "selectedModelId": meta.selected_model_id,
            "messagesRev": messages.len(),
        });
        reply["messages"] = messages.into();
        if let Some(parentage) = SessionRow::from(meta).subagent {
            (reply["readOnly"], reply["subagent"]) = (true.into(), json!(parentage));
        }
        Ok(Json(reply))
    })
    .await
}

/// A message in the shape of OpenAI's, where each result is a message of its own.
fn rows(message: Message) -> Vec<Value> {
    match message {
        Message::User(parts) => {
            let texts = parts.into_iter().map(|part| match part {
                Part::Text(text) => text,
                Part::Image(image) => format!("[{}]", image.media_type),
                Part::Attachment { uri, text } => format!("{uri}:\n{text}"),
            });
            vec![json!({"role": "user", "content": texts.collect::<Vec<_>>().join("\n\n")})]
        }
        Message::Assistant(reply) => {
            let mut row = json!({"role": "assistant", "content": reply.text});
            if !reply.reasoning.is_empty() {
                row["reasoning"] = reply.reasoning.into();
            }
            if !reply.calls.is_empty() {
                let calls = reply.calls.iter().map(|call| {
                    let function = json!({"name": call.name, "arguments": call.arguments});
                    json!({"id": call.id, "type": "function", "function": function})
                });
                row["tool_calls"] = calls.collect();
            }
            vec![row]
        }
        Message::Results(results) => results
            .iter()
            .map(|each| json!({"role": "tool", "tool_call_id": each.id, "content": each.text}))
            .collect(),
    }
}

/// Changes the title or the settings of a chat.
#[utoipa::path(patch, path = "/coddy/sessions/{id}", params(OfSession),
    request_body = SessionChange,
    responses((status = 200, description = "coddy.session", body = Object)))]
pub async fn change_session(
    State(rest): Shared,
    Path(OfSession { id }): Path<OfSession>,
    Body(change): Body<SessionChange>,
) -> Result<Json<Value>> {
    let settings = [
        change.selected_model_id.map(|model| Setting::parse("model", &model)),
        change.selected_reasoning.map(|level| Setting::parse("reasoning", &level)),
        change.mode.map(|mode| Setting::parse("mode", &mode)),
        change.permission_mode.map(|mode| Setting::parse("permission_mode", &mode)),
        change.title.map(|title| Ok(Setting::Title(title))),
    ];
    let settings = settings.into_iter().flatten().collect::<Result<Vec<_>, _>>()?;
    rest.blocking(move |rest| {
        let session = rest.engine().reopen_session(id.as_str())?;
        session.change_all(settings)?;
        let now = session.settings(&*rest.engine().config()?);
        Ok(Json(json!({
            "object": "coddy.session",
            "id": id,
            "title": session.title(),
            "mode": now.mode,
            "selectedModelId": now.model.map(|row| row.model),
            "selectedReasoning": now.reasoning,
            "permissionMode": now.permission_mode,
        })))
    })
    .await
}

/// Stops all that runs in a session, and removes it with its children.
#[utoipa::path(delete, path = "/coddy/sessions/{id}", params(OfSession),
    responses((status = 200, description = "coddy.session_deleted", body = Object)))]
pub async fn delete_session(
    State(rest): Shared,
    Path(OfSession { id }): Path<OfSession>,
) -> Result<Json<SessionDeleted>> {
    // Off the connection, so that a client that leaves does not leave the session half closed.
    rest.blocking(move |rest| {
        tokio::runtime::Handle::current().block_on(rest.engine().delete_session(id.as_str()))?;
        Ok(Json(SessionDeleted { id }))
    })
    .await
}

/// Ends the running turn of a chat, unless another process runs it. Background tasks go on.
#[utoipa::path(post, path = "/coddy/sessions/{id}/cancel", params(OfSession),
    responses((status = 200, description = "coddy.session_cancelled", body = Object)))]
pub async fn cancel(
    State(rest): Shared,
    Path(OfSession { id }): Path<OfSession>,
) -> Result<Json<Value>> {
    rest.blocking(move |rest| {
        let bundle = rest.engine().find(id.as_str())?;
        rest.engine().read_only(id.as_str()).map_or(Ok(()), Err)?;
        match rest.engine().find_open(&id).and_then(|chat| chat.running_turn()) {
            Some(turn) => turn.cancel(),
            None if bundle.lock_turn()?.is_some() => {}
            None => return Err(EngineError::BusyElsewhere(id).into()),
        }
        Ok(Json(json!({"object": "coddy.session_cancelled", "id": id})))
    })
    .await
}

/// The folder of a session, or else the host's own.
#[utoipa::path(get, path = "/coddy/workspace/context",
    params(("X-Coddy-Session-ID" = Option<String>, Header, nullable = false)),
    responses((status = 200, description = "The folder and its repository", body = Object)))]
pub async fn workspace_context(State(rest): Shared, headers: HeaderMap) -> Result<Json<Value>> {
    let (session, config) = (named_session(&headers)?, rest.engine().config()?);
    let find = move |rest: &super::Rest| match session {
        Some(id) => Ok(rest.engine().find(id.as_str())?.meta()?.cwd),
        None => Ok(rest.host.cwd.clone()),
    };
    let path = rest.blocking(find).await?;
    let (root, branch) = git::root_and_branch(&path, &config).await.unzip();
    Ok(Json(json!({
        "path": path.to_string_lossy(),
        "name": path.file_name().unwrap_or_default().to_string_lossy(),
        "is_git_repo": root.is_some(),
        "is_worktree": Project::of(&path).is_linked_worktree(),
        "repo_root": root,
        "branch": branch.flatten(),
    })))
}
