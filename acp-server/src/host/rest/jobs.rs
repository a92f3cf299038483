//! Scheduled jobs: reading, writing, running, pausing and approving them.

use std::sync::Arc;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use coddy_admin_api::{
    AdminError, AdminServer, FileAdmin, JobList, JobName, JobRow, JobRuns, Scope,
};
use coddy_catalog::JobSpec;
use coddy_engine::ops::SCHEDULER_OFF;
use coddy_store::TaskRecord;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::extract::{Body, Path, Query};
use super::{ApiError, Reply, Rest, Result, Shared};

type Fields = Body<Map<String, Value>>;

/// The job that a request names, on a host whose scheduler is on.
struct Named(JobName);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct OfJob {
    job_id: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct InScope {
    /// `user` or `project`. Without it, the home's job of that id, else the project's.
    #[param(nullable = false)]
    scope: Option<Scope>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct JobConsent {
    /// The digest that the list showed.
    digest: Option<String>,
}

/// The keys of the frontmatter, and the prompt as `body`.
// Only a description: the handlers read a map, to tell a null from an absent key.
#[derive(Serialize, ToSchema)]
struct JobFields {
    job_id: Option<String>,
    body: Option<String>,
    #[serde(flatten)]
    keys: JobSpec,
}

#[derive(Serialize, ToSchema)]
struct JobDeleted {
    job_id: String,
    deleted: bool,
}

#[derive(Serialize, ToSchema)]
struct JobCancelled {
    cancelled: bool,
}

#[derive(Serialize, ToSchema)]
struct JobRevoked {
    revoked: bool,
}

pub fn routes() -> OpenApiRouter<Arc<Rest>> {
    OpenApiRouter::new()
        .routes(routes!(list_jobs, create_job))
        .routes(routes!(show_job, replace_job, change_job, delete_job))
        .routes(routes!(run_job))
        .routes(routes!(cancel_job))
        .routes(routes!(pause_job))
        .routes(routes!(resume_job))
        .routes(routes!(trust_job))
        .routes(routes!(untrust_job))
        .routes(routes!(job_runs))
}

impl FromRequestParts<Arc<Rest>> for Named {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, rest: &Arc<Rest>) -> Result<Self> {
        require_scheduler(rest)?;
        let Path(OfJob { job_id }) = Path::from_request_parts(parts, rest).await?;
        let Query(InScope { scope }) = Query::from_request_parts(parts, rest).await?;
        Ok(Self(JobName { job_id, scope }))
    }
}

fn require_scheduler(rest: &Rest) -> Result<()> {
    if !rest.host.schedules() {
        return Err(ApiError::unavailable(SCHEDULER_OFF));
    }
    Ok(())
}

/// The jobs of the home and of the host's folder.
#[utoipa::path(get, path = "/coddy/scheduler/jobs",
    responses((status = 200, description = "coddy.job_list", body = JobList)))]
async fn list_jobs(rest: Shared) -> Reply<JobList> {
    require_scheduler(&rest)?;
    rest.blocking(|rest| Ok(Json(rest.admin.list_jobs(None)?))).await
}

/// Writes a job into the home, from `job_id`, `body` and the keys of the frontmatter.
#[utoipa::path(post, path = "/coddy/scheduler/jobs", request_body = JobFields,
    responses((status = 201, description = "The job", body = JobRow)))]
async fn create_job(rest: Shared, Body(fields): Fields) -> Result<(StatusCode, Json<JobRow>)> {
    require_scheduler(&rest)?;
    let id = fields.get("job_id").and_then(Value::as_str).unwrap_or_default().to_owned();
    Ok((StatusCode::CREATED, edit(rest, move |admin| admin.create_job(&id, fields)).await?))
}

/// One job.
#[utoipa::path(get, path = "/coddy/scheduler/jobs/{job_id}", params(OfJob, InScope),
    responses((status = 200, description = "The job", body = JobRow)))]
async fn show_job(rest: Shared, Named(name): Named) -> Reply<JobRow> {
    rest.blocking(move |rest| Ok(Json(rest.admin.job_row(rest.admin.find_job(None, &name)?)?)))
        .await
}

/// Replaces a job of the home.
#[utoipa::path(put, path = "/coddy/scheduler/jobs/{job_id}", params(OfJob, InScope),
    request_body = JobFields, responses((status = 200, description = "The job", body = JobRow)))]
async fn replace_job(rest: Shared, Named(name): Named, Body(fields): Fields) -> Reply<JobRow> {
    edit(rest, move |admin| admin.change_job(admin.find_job(None, &name)?, fields, false)).await
}

/// Changes some fields of a job of the home. Null removes a key.
#[utoipa::path(patch, path = "/coddy/scheduler/jobs/{job_id}", params(OfJob, InScope),
    request_body = JobFields, responses((status = 200, description = "The job", body = JobRow)))]
async fn change_job(rest: Shared, Named(name): Named, Body(fields): Fields) -> Reply<JobRow> {
    edit(rest, move |admin| admin.change_job(admin.find_job(None, &name)?, fields, true)).await
}

/// Deletes a job of the home with its runs. One that is running gets 409.
#[utoipa::path(delete, path = "/coddy/scheduler/jobs/{job_id}", params(OfJob, InScope),
    responses((status = 200, description = "What was deleted", body = JobDeleted)))]
async fn delete_job(rest: Shared, Named(name): Named) -> Reply<JobDeleted> {
    edit(rest, move |admin| {
        admin.delete_job(&admin.find_job(None, &name)?)?;
        Ok(JobDeleted { job_id: name.job_id, deleted: true })
    })
    .await
}

/// Starts a run now. A job that is running or paused gets 409.
#[utoipa::path(post, path = "/coddy/scheduler/jobs/{job_id}/run", params(OfJob, InScope),
    responses((status = 202, description = "The run's task", body = TaskRecord)))]
async fn run_job(rest: Shared, Named(name): Named) -> Result<(StatusCode, Json<TaskRecord>)> {
    let run = rest.blocking(move |rest| Ok(rest.host.run_job(&rest.admin, None, &name)?)).await?;
    Ok((StatusCode::ACCEPTED, Json(run)))
}

/// Stops the run that is in flight, if there is one, and waits for its end.
#[utoipa::path(post, path = "/coddy/scheduler/jobs/{job_id}/cancel", params(OfJob, InScope),
    responses((status = 200, description = "Whether a run was stopped", body = JobCancelled)))]
async fn cancel_job(rest: Shared, name: Named) -> Reply<JobCancelled> {
    let Json(JobRuns { runs }) = job_runs(rest.clone(), name).await?;
    let in_flight = runs.iter().find(|run| run.status.is_unfinished());
    if let Some(run) = in_flight {
        coddy_engine::ops::stop_task(rest.engine(), run.session_id.as_str(), run.id).await?;
    }
    Ok(Json(JobCancelled { cancelled: in_flight.is_some() }))
}

/// Starts no more runs of a job. One that is in flight goes on.
#[utoipa::path(post, path = "/coddy/scheduler/jobs/{job_id}/pause", params(OfJob, InScope),
    responses((status = 200, description = "The job", body = JobRow)))]
async fn pause_job(rest: Shared, Named(name): Named) -> Reply<JobRow> {
    rest.blocking(|rest| Ok(Json(rest.admin.pause_job(None, name, true)?))).await
}

/// Lets a paused job run again.
#[utoipa::path(post, path = "/coddy/scheduler/jobs/{job_id}/resume", params(OfJob, InScope),
    responses((status = 200, description = "The job", body = JobRow)))]
async fn resume_job(rest: Shared, Named(name): Named) -> Reply<JobRow> {
    rest.blocking(|rest| Ok(Json(rest.admin.pause_job(None, name, false)?))).await
}

/// Approves the project's job of that id. A digest that the file no longer has gets 409.
#[utoipa::path(post, path = "/coddy/scheduler/jobs/{job_id}/trust", params(OfJob),
    request_body = Option<JobConsent>,
    responses((status = 200, description = "The job", body = JobRow)))]
async fn trust_job(
    rest: Shared,
    Named(name): Named,
    Body(JobConsent { digest }): Body<JobConsent>,
) -> Reply<JobRow> {
    rest.blocking(|rest| Ok(Json(rest.admin.trust_job(None, name.job_id, digest)?))).await
}

/// Withdraws the approval of the project's job, if there is one.
#[utoipa::path(post, path = "/coddy/scheduler/jobs/{job_id}/untrust", params(OfJob),
    responses((status = 200, description = "Whether there was one", body = JobRevoked)))]
async fn untrust_job(rest: Shared, Named(name): Named) -> Reply<JobRevoked> {
    let revoked = rest.blocking(|rest| Ok(rest.admin.untrust_job(None, name.job_id)?)).await?;
    Ok(Json(JobRevoked { revoked }))
}

/// The runs that are kept, the newest first.
#[utoipa::path(get, path = "/coddy/scheduler/jobs/{job_id}/runs", params(OfJob, InScope),
    responses((status = 200, description = "coddy.job_runs", body = JobRuns)))]
async fn job_runs(rest: Shared, Named(name): Named) -> Reply<JobRuns> {
    rest.blocking(|rest| Ok(Json(rest.admin.job_runs(None, name)?))).await
}

/// One at a time, since each reads a job's file before it writes.
async fn edit<T: Send + 'static>(
    rest: Shared,
    work: impl FnOnce(&FileAdmin) -> Result<T, AdminError> + Send + 'static,
) -> Reply<T> {
    static EDITING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    rest.blocking(move |rest| {
        let _editing = EDITING.lock();
        Ok(Json(work(&rest.admin)?))
    })
    .await
}
