//! A run of a scheduled job: a child of the job's session, which never runs a turn itself.
//!
//! Everything here blocks on files and locks, and so belongs on a blocking thread of the runtime.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use coddy_catalog::{Approved, Capabilities, Catalog, Job, JobLock, Jobs, ToolFilter};
use coddy_config::Config;
use coddy_store::{Bundle, Purpose, RunSpec, SessionId, SessionMeta, TaskRecord, Trigger};
use jiff::{SignedDuration, Timestamp};
use tokio::runtime::Handle;

use crate::error::or_warn;
use crate::runs::{self, Origin};
use crate::session::Terms;
use crate::session::tasks::Claim;
use crate::turn::{Tools, guidance};
use crate::{Engine, Result, Session};

/// All runs claim their slots under this name, so that one cap counts them.
const ALL_RUNS: &str = "scheduler";

#[derive(Debug, thiserror::Error)]
pub(crate) enum JobRefusal {
    #[error("{0}")]
    NotApproved(String),
    /// It is paused or running, or too many others are running.
    #[error("{0}")]
    NotNow(String),
    #[error("{0}")]
    Failed(String),
}

/// Starts jobs on one engine.
pub(crate) struct Scheduler<'a> {
    pub engine: &'a Arc<Engine>,
    pub tools: &'static dyn Tools,
}

impl Scheduler<'_> {
    /// Starts each job of the home and of `cwd` whose slot is the minute of `now`.
    pub fn start_due_jobs(&self, cwd: &Path, now: Timestamp) {
        let config = match self.engine.config() {
            Ok(config) if config.scheduler.enable && !self.engine.is_draining() => config,
            Ok(_) => return,
            Err(error) => return self.engine.warn_once(format!("no job runs: {error}")),
        };
        let all = Jobs::load(&config, cwd);
        for bad in &all.skipped {
            self.engine.warn_once(format!("not a job: {bad}"));
        }
        for job in all.jobs.iter().filter(|job| job.schedule.due(now, None).is_some()) {
            if let Err(why) = job.check_trust().and_then(|()| self.take_slot(job, now)) {
                self.engine.warn_once(format!("job {} did not start: {why}", job.id));
            }
        }
    }

    /// Starts a run outside the schedule.
    pub fn start_job(&self, job: &Job) -> Result<TaskRecord, JobRefusal> {
        job.check_trust().map_err(JobRefusal::NotApproved)?;
        let mut lock = job.lock().map_err(JobRefusal::Failed)?;
        if job.is_paused(&lock.state) {
            return Err(JobRefusal::NotNow(format!("job {} is paused; resume it first", job.id)));
        }
        self.start_run(job, &mut lock, Trigger::Manual, coddy_store::now())
    }

    /// The slot is on the disk before its run starts, so that no other host takes it, now or later.
    fn take_slot(&self, job: &Job, now: Timestamp) -> Result<(), String> {
        let mut lock = job.lock()?;
        let due = job.schedule.due(now, lock.state.last_scheduled_utc);
        let Some(slot) = due.filter(|_| !job.is_paused(&lock.state)) else { return Ok(()) };
        (lock.state.last_scheduled_utc, lock.state.last_error) = (Some(slot), None);
        lock.save()?;
        if let Err(refusal) = self.start_run(job, &mut lock, Trigger::Cron, slot) {
            lock.state.last_error = Some(refusal.to_string());
            return lock.save().and(Err(refusal.to_string()));
        }
        Ok(())
    }

    fn start_run(
        &self,
        job: &Job,
        lock: &mut JobLock,
        trigger: Trigger,
        time: Timestamp,
    ) -> Result<TaskRecord, JobRefusal> {
        let config = self.engine.config().map_err(failed)?;
        let bundle = self.job_bundle(job, lock)?;
        if bundle.tasks().records().iter().any(|run| run.status.is_unfinished()) {
            let why = format!("job {} is still running; wait for that run, or cancel it", job.id);
            return Err(JobRefusal::NotNow(why));
        }
        let parent = self.open_job(job, &bundle).map_err(failed)?;
        let spec = RunSpec {
            purpose: Purpose::Scheduled(trigger),
            prompt: job.prompt.clone(),
            description: Some(format!("{} · {trigger} {} UTC", job.id, time.strftime("%F %R"))),
            model: job.spec.model.clone(),
            background: true,
            notify_on_finish: Some(false),
            ..RunSpec::default()
        };
        let terms = terms(job, &parent, &*parent.config().map_err(failed)?)?;
        // A job's file decides, and not the mode that chats start in.
        parent.choices.set_permission_mode(terms.capabilities.permission_mode());

        let cap = config.scheduler.max_queue;
        let all_runs = ALL_RUNS.parse().map_err(JobRefusal::Failed)?;
        let claim = Claim { session_cap: cap, ..Claim::for_command(&all_runs, &config) };
        let slot = self.engine.slots.claim(claim).now().map_err(|_| {
            JobRefusal::NotNow(format!(
                "{cap} jobs are running, which is the limit (scheduler.max_queue)"
            ))
        })?;
        let origin =
            Origin { terms: Some(terms), slot: Some(slot), ..Origin::new(parent, self.tools) };
        let run = Handle::current().block_on(runs::start(spec, origin)).map_err(failed)?;
        let has_no_copy = |task: &coddy_store::TaskRecord| {
            let child = task.agent.as_ref().map(|run| bundle.child(run.session_id.clone()));
            child.is_none_or(|child| coddy_tools::copy::kept_below(&child).is_empty())
        };
        or_warn(bundle.forget_old_runs(config.scheduler.retain_sessions, has_no_copy));
        Ok(run.task.record())
    }

    /// The job's session on the disk, which its first run makes.
    fn job_bundle(&self, job: &Job, lock: &mut JobLock) -> Result<Bundle, JobRefusal> {
        let store = self.engine.store().map_err(failed)?;
        if let Some(bundle) = store.of_job(&job.id, &lock.state.session_id) {
            return Ok(bundle);
        }
        let meta = SessionMeta {
            title: Some(job.id.clone()),
            scheduler_job_id: Some(job.id.clone()),
            ..SessionMeta::new(SessionId::mint(), job.cwd.clone())
        };
        let bundle = store.chat(meta.id.clone());
        bundle.create(&meta).map_err(failed)?;
        lock.state.session_id = meta.id.to_string();
        lock.save().map(|()| bundle).map_err(failed)
    }

    /// The session moves with the job's `cwd`.
    fn open_job(&self, job: &Job, bundle: &Bundle) -> Result<Arc<Session>> {
        if self.engine.find_open(bundle.id()).is_some_and(|open| open.opened_in() != job.cwd) {
            Handle::current().block_on(self.engine.close_session(bundle.id()));
        }
        let updated_at = Some(coddy_store::now());
        bundle.save_meta(&SessionMeta { cwd: job.cwd.clone(), updated_at, ..bundle.meta()? })?;
        self.engine.open_session(bundle.id().as_str(), &job.cwd)
    }
}

fn terms(job: &Job, parent: &Session, config: &Config) -> Result<Terms, JobRefusal> {
    let (spec, root) = (&job.spec, parent.opened_in());
    let definition = definition(job, config, root)?;
    let bound = config.workspace_toolset(root).map(ToolFilter::of_toolset);
    let asks = spec.permission_mode.min(config.permission_flag.unwrap_or(spec.permission_mode));
    let capabilities = Capabilities::root(spec.mode, asks, &config.subagents, bound)
        .for_job(&definition, &config.subagents);
    let limit = time_limit(config)?;
    Ok(Terms {
        timeout: definition
            .timeout_seconds
            .map_or(limit, |own| limit.min(Duration::from_secs(own))),
        guidance: Arc::new(guidance::load(parent, config)),
        uses_grants: false,
        definition,
        capabilities,
    })
}

fn definition(job: &Job, config: &Config, root: &Path) -> Result<Approved, JobRefusal> {
    let Some(name) = &job.spec.agent else { return Approved::plain_job().map_err(failed) };
    let catalog = Catalog::load(config, root);
    let unknown = || failed(format!("unknown subagent {name:?}; `coddy agents list` shows them"));
    let found = catalog.get(name).ok_or_else(unknown)?;
    catalog.approve(found).map_err(|refusal| JobRefusal::NotApproved(refusal.to_string()))
}

fn time_limit(config: &Config) -> Result<Duration, JobRefusal> {
    let written = &config.scheduler.timeout;
    let limit = written.parse().ok().filter(SignedDuration::is_positive);
    limit.map(|limit| limit.unsigned_abs()).ok_or_else(|| {
        failed(format!("scheduler.timeout is {written:?}, and not a time such as 30m or 1h30m"))
    })
}

fn failed(cause: impl ToString) -> JobRefusal {
    JobRefusal::Failed(cause.to_string())
}
