//! Scheduled jobs and their runs, as clients see them.

use std::path::PathBuf;

use coddy_catalog::{JobSpec, JobTrust, Scope};
use coddy_store::{SessionId, TaskRecord};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Without a scope, the home's job of that id, else the project's.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobName {
    pub job_id: String,
    pub scope: Option<Scope>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(tag = "object", rename = "coddy.job_list")]
pub struct JobList {
    pub jobs: Vec<JobRow>,
    /// Each file that gives no job, with the cause.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct JobRow {
    pub job_id: String,
    pub scope: Scope,
    #[schema(value_type = String)]
    pub path: PathBuf,
    pub digest: String,
    pub trust: JobTrust,
    /// The file's keys, with `paused` as it is now.
    #[serde(flatten)]
    pub spec: JobSpec,
    pub body: String,
    pub running: bool,
    pub next_run_utc: Option<Timestamp>,
    pub session_id: Option<SessionId>,
    pub last_run: Option<TaskRecord>,
    /// Why the latest slot started no run.
    pub last_error: Option<String>,
    /// Why no run would start now: its folder, model or subagent is not there.
    pub obstacle: Option<String>,
}

/// The newest first.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "object", rename = "coddy.job_runs")]
pub struct JobRuns {
    pub runs: Vec<TaskRecord>,
}
