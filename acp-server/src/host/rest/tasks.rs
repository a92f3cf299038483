//! A session's tasks as rows, each with the permission request that its child waits on.

use agent_client_protocol_schema::v1::RequestPermissionRequest;
use axum::Json;
use coddy_admin_api::{AdminServer, Discarded, LandRequest, LandingReport, TaskOutput};
use coddy_engine::ops::{self, Waiting};
use coddy_store::{Extent, SessionId, TaskId, TaskRecord};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, NoQuery, OfSession, Path, Query};
use super::{Reply, Shared};
use crate::acp::permission_request;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct OfTask {
    id: SessionId,
    task: TaskId,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Tail {
    /// Only this many of the last lines.
    tail: Option<usize>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Reach {
    /// Every agent of a workflow, and not only the running, first failed and latest ones.
    all: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "object", rename = "coddy.background_task_list", rename_all = "camelCase")]
pub struct BackgroundTaskList {
    session_id: SessionId,
    running: usize,
    /// Agents that are not listed, if the session is a workflow's.
    omitted: usize,
    data: Vec<BackgroundTaskRow>,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "object", rename = "coddy.background_task", rename_all = "camelCase")]
pub struct BackgroundTask {
    session_id: SessionId,
    task: BackgroundTaskRow,
    output: String,
}

#[derive(Serialize, ToSchema)]
struct BackgroundTaskRow {
    #[serde(flatten)]
    task: TaskRecord,
    elapsed_seconds: u64,
    overdue: bool,
    running: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pending_permission: Option<PendingPermission>,
}

/// The keys of ACP's permission request, and these.
#[derive(Serialize, ToSchema)]
struct PendingPermission {
    #[serde(flatten)]
    #[schema(value_type = Object)]
    request: RequestPermissionRequest,
    parent_session_id: SessionId,
    task_id: TaskId,
    agent_name: String,
    asked_at: Timestamp,
}

/// The tasks that a session started, oldest first. Those of a workflow's session are by phase.
#[utoipa::path(get, path = "/coddy/sessions/{id}/background-tasks", params(OfSession, Reach),
    responses((status = 200, description = "coddy.background_task_list", body = BackgroundTaskList)))]
pub async fn list_tasks(
    rest: Shared,
    Path(of): Path<OfSession>,
    Query(Reach { all }): Query<Reach>,
) -> Reply<BackgroundTaskList> {
    rest.blocking(move |rest| {
        let list =
            ops::list_tasks(rest.engine(), of.id.as_str(), Extent::whole_if(all == Some(true)))?;
        let (tasks, omitted) = (list.tasks, list.workflow.map_or(0, |_| list.omitted));
        let waiting = ops::waiting(rest.engine());
        let own = tasks.into_iter().filter(|each| each.depth == 0);
        let data: Vec<_> = own.map(|each| row(each.task, &waiting)).collect();
        let running = data.iter().filter(|row| row.running).count();
        Ok(Json(BackgroundTaskList { session_id: of.id, running, omitted, data }))
    })
    .await
}

/// One task and the end of its log.
#[utoipa::path(get, path = "/coddy/sessions/{id}/background-tasks/{task}", params(OfTask, Tail),
    responses((status = 200, description = "coddy.background_task", body = BackgroundTask)))]
pub async fn show_task(
    rest: Shared,
    Path(OfTask { id, task }): Path<OfTask>,
    Query(Tail { tail }): Query<Tail>,
) -> Reply<BackgroundTask> {
    rest.blocking(move |rest| {
        let TaskOutput { task, output, .. } =
            ops::task_output(rest.engine(), id.as_str(), task, tail)?;
        let task = row(task, &ops::waiting(rest.engine()));
        Ok(Json(BackgroundTask { session_id: id, task, output }))
    })
    .await
}

/// Stops a task and waits for its end. One that has ended is left as it is.
#[utoipa::path(post, path = "/coddy/sessions/{id}/background-tasks/{task}/stop",
    params(OfTask, Tail),
    responses((status = 200, description = "coddy.background_task", body = BackgroundTask)))]
pub async fn stop_task(
    rest: Shared,
    Path(task): Path<OfTask>,
    tail: Query<Tail>,
) -> Reply<BackgroundTask> {
    ops::stop_task(rest.engine(), task.id.as_str(), task.task).await?;
    show_task(rest, Path(task), tail).await
}

/// Merges the work of a chat's isolated children into its files, and answers after the check.
#[utoipa::path(post, path = "/coddy/sessions/{id}/land", params(OfSession),
    request_body = LandRequest,
    responses((status = 200, description = "Who has landed, and who has not", body = LandingReport)))]
pub async fn land_tasks(
    rest: Shared,
    Path(of): Path<OfSession>,
    _: NoQuery,
    Body(request): Body<LandRequest>,
) -> Reply<LandingReport> {
    Ok(Json(rest.admin.land_tasks(of.id.to_string(), request).await?))
}

/// Deletes the work of an isolated child, with its copy and its branch.
#[utoipa::path(post, path = "/coddy/sessions/{id}/background-tasks/{task}/discard", params(OfTask),
    responses((status = 200, description = "The child's latest run", body = Discarded)))]
pub async fn discard_task(rest: Shared, Path(of): Path<OfTask>) -> Reply<Discarded> {
    Ok(Json(rest.admin.discard_tasks(of.id.to_string(), vec![of.task.into()]).await?))
}

fn row(task: TaskRecord, waiting: &[Waiting]) -> BackgroundTaskRow {
    let (running, elapsed_seconds) = (task.status.is_unfinished(), task.elapsed().as_secs());
    let overdue = running && task.expected_seconds.is_some_and(|limit| elapsed_seconds > limit);
    let pending_permission = task.agent.as_ref().filter(|_| running).and_then(|run| {
        let blocked = waiting.iter().find(|each| *each.asker() == run.session_id)?;
        Some(PendingPermission {
            request: permission_request(&run.session_id.to_string().into(), &blocked.prompt),
            parent_session_id: task.session_id.clone(),
            task_id: task.id,
            agent_name: run.name.clone(),
            asked_at: blocked.since,
        })
    });
    BackgroundTaskRow { task, elapsed_seconds, overdue, running, pending_permission }
}
