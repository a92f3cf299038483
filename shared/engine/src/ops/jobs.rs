//! A run of a scheduled job that a person asks for.

use std::path::PathBuf;
use std::sync::Arc;

use coddy_admin_api::{AdminError, Failure, FileAdmin, JobName};
use coddy_store::TaskRecord;

use crate::Engine;
use crate::tools::AllTools;
use crate::workflows::jobs::{JobRefusal, Scheduler};

pub const SCHEDULER_OFF: &str =
    "the scheduler is off; start the host again with --scheduler or scheduler.enable: true";

/// Starts a run outside the schedule. It blocks on files and locks.
pub fn run_job(
    engine: &Arc<Engine>,
    files: &FileAdmin,
    cwd: Option<PathBuf>,
    name: &JobName,
) -> Result<TaskRecord, AdminError> {
    files.require_operator()?;
    if !engine.config().is_ok_and(|config| config.scheduler.enable) {
        return Err(Failure::Refused.because(SCHEDULER_OFF));
    }
    let started = Scheduler { engine, tools: &AllTools }.start_job(&files.find_job(cwd, name)?);
    started.map_err(|refusal| match refusal {
        JobRefusal::NotApproved(why) => Failure::Refused.because(why),
        JobRefusal::NotNow(why) => Failure::Conflict.because(why),
        JobRefusal::Failed(why) => Failure::Invalid.because(why),
    })
}
