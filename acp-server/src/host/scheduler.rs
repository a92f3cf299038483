//! The clock of scheduled jobs, and runs that an operator asks for.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use coddy_admin_api::{AdminError, Failure, FileAdmin, JobName};
use coddy_engine::ops;
use coddy_store::TaskRecord;

use super::Host;

const MINUTE_MS: i64 = 60_000;

/// Starts what is due now, and from then on wakes as each minute begins.
pub async fn start(host: Arc<Host>) {
    tick(&host).await;
    tokio::spawn(async move {
        loop {
            let rest = MINUTE_MS - jiff::Timestamp::now().as_millisecond().rem_euclid(MINUTE_MS);
            tokio::time::sleep(Duration::from_millis(rest.unsigned_abs())).await;
            tick(&host).await;
        }
    });
}

async fn tick(host: &Arc<Host>) {
    let host = host.clone();
    let start_due = move || ops::start_due_jobs(&host.engine, &host.cwd, jiff::Timestamp::now());
    if let Err(error) = tokio::task::spawn_blocking(start_due).await {
        tracing::error!("the scheduler missed a minute: {error}");
    }
}

impl Host {
    pub(super) fn schedules(&self) -> bool {
        self.has_clock && self.engine.config().is_ok_and(|config| config.scheduler.enable)
    }

    /// Blocks on files and locks.
    pub(super) fn run_job(
        &self,
        files: &FileAdmin,
        cwd: Option<PathBuf>,
        name: &JobName,
    ) -> Result<TaskRecord, AdminError> {
        match self.has_clock {
            true => ops::run_job(&self.engine, files, cwd, name),
            false => Err(Failure::Refused.because(ops::SCHEDULER_OFF)),
        }
    }
}
