//! Listing, writing, pausing and approving scheduled jobs.

use std::path::{Path, PathBuf};

use coddy_catalog::{Job, JobSpec, JobState, JobTrust, Jobs, Project, ReceiptStore, Scope};
use coddy_config::atomic::{self, Durability};
use coddy_config::text::clip;
use coddy_store::{Bundle, SessionId, TaskRecord};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::sessions;
use crate::Failure::{Conflict, Failed, Invalid, NotFound, Refused, Usage};
use crate::{AdminError, FileAdmin, ReceiptKind, Result};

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

/// The keys of a job's frontmatter, and its prompt as `body`.
type Fields = Map<String, Value>;

pub fn list(admin: &FileAdmin, all: Jobs) -> JobList {
    let warnings = all.skipped.iter().map(ToString::to_string).collect();
    let mut list = JobList { jobs: Vec::new(), warnings };
    for job in all.jobs {
        match admin.job_row(job) {
            Ok(row) => list.jobs.push(row),
            Err(error) => list.warnings.push(error.to_string()),
        }
    }
    list
}

pub fn runs(admin: &FileAdmin, job: &Job) -> Result<JobRuns> {
    let session = session(admin, job, &job.state().map_err(failed)?)?;
    Ok(JobRuns { runs: runs_in(session.as_ref()) })
}

pub fn pause(admin: &FileAdmin, job: Job, paused: bool) -> Result<JobRow> {
    if !paused {
        admin.require_operator()?;
    }
    job.set_paused(paused).map_err(failed)?;
    admin.job_row(job)
}

pub fn trust(
    admin: &FileAdmin,
    cwd: &Path,
    mut job: Job,
    digest: Option<String>,
) -> Result<JobRow> {
    if job.trust == JobTrust::Denied {
        job.check_trust().map_err(|why| Refused.because(why))?;
    }
    if digest.is_some_and(|given| !given.eq_ignore_ascii_case(&job.digest)) {
        return Err(AdminError::StaleDigest(job.id, job.digest));
    }
    let path = [("path", job.path.to_string_lossy().into())];
    let receipts = ReceiptStore::of(ReceiptKind::Job, admin.config.home());
    receipts.grant(&Project::of(cwd), &job.id, &job.digest, path)?;
    job.trust = JobTrust::Trusted;
    admin.job_row(job)
}

impl FileAdmin {
    pub fn find_job(&self, cwd: Option<PathBuf>, name: &JobName) -> Result<Job> {
        let all = self.within(cwd, Jobs::load)?;
        let JobName { job_id, scope } = name;
        let is_meant = |job: &Job| job.id == *job_id && scope.is_none_or(|it| it == job.scope);
        let mut bad = all.skipped.iter().filter(|it| it.path.file_stem() == Some(job_id.as_ref()));
        let found = all.jobs.into_iter().find(is_meant);
        // A broken job of the home must not pass its name on to the project's.
        let is_sure = |job: &Job| scope.is_some() || job.scope == Scope::User;
        match (found, bad.next()) {
            (Some(job), None) => Ok(job),
            (Some(job), _) if is_sure(&job) => Ok(job),
            (_, Some(bad)) => Err(Invalid.because(bad)),
            (None, None) => {
                let scope = scope.map(|it| format!("{it} ")).unwrap_or_default();
                let id = clip(job_id, 80);
                Err(NotFound.because(format!("there is no {scope}job {id:?}; see `jobs list`")))
            }
        }
    }

    pub fn job_row(&self, job: Job) -> Result<JobRow> {
        let state = job.state().map_err(failed)?;
        let (session, paused) = (session(self, &job, &state)?, job.is_paused(&state));
        let last_run = runs_in(session.as_ref()).into_iter().next();
        let now = coddy_store::now();
        let after = coddy_catalog::Schedule::taken_until(now, state.last_scheduled_utc)
            .map_or(now, |last| last.max(now));
        let is_active = !paused && job.trust == JobTrust::Trusted;
        Ok(JobRow {
            obstacle: job.obstacle(&*self.config.current()?),
            next_run_utc: is_active.then(|| job.schedule.next_after(after)).flatten(),
            running: last_run.as_ref().is_some_and(|run| run.status.is_unfinished()),
            session_id: session.map(|bundle| bundle.id().clone()),
            spec: JobSpec { paused, ..job.spec },
            job_id: job.id,
            scope: job.scope,
            path: job.path,
            digest: job.digest,
            trust: job.trust,
            body: job.prompt,
            last_error: state.last_error,
            last_run,
        })
    }

    /// Writes a job into the home, and overwrites nothing.
    pub fn create_job(&self, id: &str, fields: Fields) -> Result<JobRow> {
        let path = Job::path_in(self.config.home(), id).map_err(|why| Usage.because(why))?;
        let name = JobName { job_id: id.into(), scope: Some(Scope::User) };
        if path.exists() || self.find_job(None, &name).is_ok() {
            let problem = format!("job {id} exists already; replace it, or choose another id");
            return Err(Conflict.because(problem));
        }
        Job::check_room_in(self.config.home()).map_err(|why| Conflict.because(why))?;
        self.write_job(id, path, Fields::new(), fields)
    }

    /// Replaces a job of the home, or with `keeps_rest` only the given fields of it.
    pub fn change_job(&self, job: Job, fields: Fields, keeps_rest: bool) -> Result<JobRow> {
        require_own(&job)?;
        let mut kept = Fields::new();
        let is_resumed = !job.is_paused(&job.state().map_err(failed)?);
        let spec = JobSpec { paused: job.spec.paused && !is_resumed, ..job.spec };
        if let (Value::Object(keys), true) = (json!(spec), keeps_rest) {
            kept.extend(keys.into_iter().chain([("body".into(), job.prompt.into())]));
        }
        self.write_job(&job.id, job.path, kept, fields)
    }

    /// Removes a job of the home with its runs, unless one is in flight.
    pub fn delete_job(&self, job: &Job) -> Result<()> {
        require_own(job)?;
        let lock = job.lock().map_err(failed)?;
        let bundle = session(self, job, &lock.state)?;
        bundle.iter().try_for_each(super::sessions::require_no_copy)?;
        if let Some(bundle) = bundle
            && !bundle.delete_if_idle()?
        {
            let problem = format!("job {} is running; cancel the run first", job.id);
            return Err(Conflict.because(problem));
        }
        lock.delete().map_err(failed)
    }

    fn write_job(&self, id: &str, path: PathBuf, mut all: Fields, given: Fields) -> Result<JobRow> {
        self.require_operator()?;
        let paused = given.get("paused").and_then(Value::as_bool);
        all.extend(given);
        all.retain(|key, value| {
            !value.is_null() && value != "" && (key != "job_id" || value != id)
        });
        let body = all.remove("body").unwrap_or_default();
        let text = serde_json::from_value::<JobSpec>(all.into())
            .map_err(|error| error.to_string())
            .and_then(|spec| spec.render(body.as_str().unwrap_or_default()))
            .map_err(|cause| Usage.because(format!("job {id} was not saved: {cause}")))?;
        let folder = path.parent().map_or(Ok(()), atomic::create_private_dir);
        folder
            .and_then(|()| atomic::replace(&path, text.as_bytes(), Durability::Synced))
            .map_err(|error| failed(format!("cannot write {}: {error}", path.display())))?;
        let job = self.find_job(None, &JobName { job_id: id.into(), scope: Some(Scope::User) })?;
        match paused {
            Some(paused) => pause(self, job, paused),
            None => self.job_row(job),
        }
    }
}

fn failed(cause: String) -> AdminError {
    Failed.because(cause)
}

fn require_own(job: &Job) -> Result<()> {
    let refusal =
        || format!("job {} is the project's; change {} there", job.id, job.path.display());
    if job.scope == Scope::User { Ok(()) } else { Err(Usage.because(refusal())) }
}

fn session(admin: &FileAdmin, job: &Job, state: &JobState) -> Result<Option<Bundle>> {
    Ok(sessions::store(admin)?.of_job(&job.id, &state.session_id))
}

fn runs_in(session: Option<&Bundle>) -> Vec<TaskRecord> {
    session.iter().flat_map(|bundle| bundle.tasks().records()).rev().collect()
}
