//! Sessions: listing, changing, cancelling and deleting them.

use std::path::PathBuf;

use axum::Json;
use axum::http::HeaderMap;
use coddy_admin_api::{AdminServer, SessionDeleted, SessionList};
use coddy_catalog::Project;
use coddy_config::{Mode, PermissionMode};
use coddy_engine::{EngineError, Setting, ops};
use coddy_store::SessionId;
use coddy_tools::git;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, OfSession, Path, Query, named_session};
use super::{Reply, Result, Shared};

const PAGE: usize = 50;
const MAX_PAGE: usize = 100;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// 50 unless given, and 100 at most.
    limit: Option<usize>,
    /// The `nextCursor` of the page before.
    cursor: Option<u32>,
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

#[derive(Serialize, ToSchema)]
#[serde(tag = "object", rename = "coddy.session", rename_all = "camelCase")]
pub struct ChangedSession {
    id: SessionId,
    title: String,
    mode: Mode,
    selected_model_id: Option<String>,
    selected_reasoning: Option<String>,
    permission_mode: PermissionMode,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "object", rename = "coddy.session_cancelled")]
pub struct SessionCancelled {
    id: SessionId,
}

#[derive(Serialize, ToSchema)]
pub struct WorkspaceContext {
    path: String,
    name: String,
    is_git_repo: bool,
    is_worktree: bool,
    repo_root: Option<String>,
    branch: Option<String>,
}

/// The sessions, newest first.
#[utoipa::path(get, path = "/coddy/sessions", params(Listing),
    responses((status = 200, description = "coddy.session_list", body = SessionList)))]
pub async fn list_sessions(rest: Shared, Query(listing): Query<Listing>) -> Reply<SessionList> {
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

/// Changes the title or the settings of a chat.
#[utoipa::path(patch, path = "/coddy/sessions/{id}", params(OfSession),
    request_body = SessionChange,
    responses((status = 200, description = "coddy.session", body = ChangedSession)))]
pub async fn change_session(
    rest: Shared,
    Path(OfSession { id }): Path<OfSession>,
    Body(change): Body<SessionChange>,
) -> Reply<ChangedSession> {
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
        session.change(settings)?;
        let now = session.settings(&*rest.engine().config()?);
        Ok(Json(ChangedSession {
            id,
            title: session.title(),
            mode: now.mode,
            selected_model_id: now.model.map(|row| row.model),
            selected_reasoning: now.reasoning,
            permission_mode: now.permission_mode,
        }))
    })
    .await
}

/// Stops all that runs in a session, and removes it with its children.
#[utoipa::path(delete, path = "/coddy/sessions/{id}", params(OfSession),
    responses((status = 200, description = "coddy.session_deleted", body = SessionDeleted)))]
pub async fn delete_session(rest: Shared, Path(of): Path<OfSession>) -> Reply<SessionDeleted> {
    match ops::delete_session(rest.engine(), of.id.as_str()).await {
        Ok(deleted) => Ok(Json(deleted)),
        Err(EngineError::UnknownSession(_)) => {
            Ok(Json(SessionDeleted { id: of.id, warnings: Vec::new() }))
        }
        Err(error) => Err(error.into()),
    }
}

/// Ends the running turn of a chat, unless another process runs it. Background tasks go on.
#[utoipa::path(post, path = "/coddy/sessions/{id}/cancel", params(OfSession),
    responses((status = 200, description = "coddy.session_cancelled", body = SessionCancelled)))]
pub async fn cancel(rest: Shared, Path(of): Path<OfSession>) -> Reply<SessionCancelled> {
    let id = of.id;
    rest.blocking(move |rest| {
        let bundle = rest.engine().find(id.as_str())?;
        rest.engine().read_only(id.as_str()).map_or(Ok(()), Err)?;
        match rest.engine().find_open(&id).and_then(|chat| chat.turns.running()) {
            Some(turn) => turn.cancel(),
            None if bundle.lock_turn()?.is_some() => {}
            None => return Err(EngineError::BusyElsewhere(id).into()),
        }
        Ok(Json(SessionCancelled { id }))
    })
    .await
}

/// The folder of a session, or else the host's own.
#[utoipa::path(get, path = "/coddy/workspace/context",
    params(("X-Coddy-Session-ID" = Option<String>, Header, nullable = false)),
    responses((status = 200, description = "The folder", body = WorkspaceContext)))]
pub async fn workspace_context(rest: Shared, headers: HeaderMap) -> Reply<WorkspaceContext> {
    let (session, config) = (named_session(&headers)?, rest.engine().config()?);
    let find = move |rest: &super::Rest| match session {
        Some(id) => Ok(rest.engine().find(id.as_str())?.meta()?.cwd),
        None => Ok(rest.host.cwd.clone()),
    };
    let path = rest.blocking(find).await?;
    let (root, branch) = git::root_and_branch(&path, &config).await.unzip();
    Ok(Json(WorkspaceContext {
        path: path.to_string_lossy().into(),
        name: path.file_name().unwrap_or_default().to_string_lossy().into(),
        is_git_repo: root.is_some(),
        is_worktree: Project::of(&path).is_linked_worktree(),
        repo_root: root,
        branch: branch.flatten(),
    }))
}
