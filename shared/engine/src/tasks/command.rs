//! A shell command as a task: one started in the background, or one that outlasted its call.

use std::sync::Arc;
use std::time::Duration;

use coddy_config::text::duration;
use coddy_config::{Config, Secrets};
use coddy_store::{StoreError, TaskRecord, TaskStatus};
use coddy_tools::Scrubber;
use coddy_tools::shell::{Exit, Process, Progress};

use super::{Slot, Task};
use crate::Session;

/// Between SIGTERM and SIGKILL.
pub(crate) const STOP_GRACE: Duration = Duration::from_secs(2);

/// Feeds `sink` until the command ends. Cancel-safe.
pub(crate) async fn follow(
    process: &mut Process,
    mut sink: impl FnMut(&[u8]),
) -> Result<Exit, String> {
    loop {
        match process.next().await.map_err(|error| format!("cannot read the output: {error}"))? {
            Progress::Output(bytes) => sink(bytes),
            Progress::Exited(exit) => return Ok(exit),
        }
    }
}

/// Makes a running process a task of `owner`. `so_far` is what it has printed already.
pub(crate) fn adopt(
    owner: &Arc<Session>,
    (process, so_far): (Process, &str),
    record: TaskRecord,
    slot: Slot,
    config: &Config,
) -> Result<TaskRecord, StoreError> {
    let limit = Duration::from_secs(record.timeout_seconds);
    let record = TaskRecord { pid: process.pid(), background: true, ..record };
    let task = Task::open(owner, record, owner.closing.child_token(), config)?;
    task.log(so_far);
    let (started, secrets) = (task.record(), config.secrets.clone());
    task.clone().drive(async move {
        let (status, exit_code, error) = supervise(&task, process, limit, secrets).await;
        drop(slot);
        task.finish(status, |record| (record.exit_code, record.error) = (exit_code, error));
    });
    Ok(started)
}

async fn supervise(
    task: &Task,
    mut process: Process,
    limit: Duration,
    secrets: Secrets,
) -> (TaskStatus, Option<i32>, Option<String>) {
    let mut scrubber = Scrubber::new(secrets);
    let ending = tokio::select! {
        exit = follow(&mut process, |bytes| task.log(&scrubber.push(bytes))) => match exit {
            Ok(exit) if exit.success() => (TaskStatus::Succeeded, exit.code, None),
            Ok(exit) => (TaskStatus::Failed, exit.code, exit.signal.map(|_| exit.to_string())),
            Err(error) => (TaskStatus::Failed, None, Some(error)),
        },
        () = task.stop.cancelled() => (TaskStatus::Stopped, None, None),
        () = tokio::time::sleep(limit) => {
            let error = format!("it reached its time limit of {}", duration(limit));
            (TaskStatus::TimedOut, None, Some(error))
        }
    };
    process.stop(STOP_GRACE).await;
    let _ = follow(&mut process, |bytes| task.log(&scrubber.push(bytes))).await;
    task.log(&scrubber.finish());
    ending
}
