//! A shell command as a task: one started in the background, or one that outlasted its call.

use std::sync::Arc;
use std::time::Duration;

use coddy_config::text::{clip, duration, one_line};
use coddy_config::{Config, Secrets};
use coddy_store::{StoreError, TaskRecord, TaskStatus};
use coddy_tools::Scrubber;
use coddy_tools::shell::{Exit, Process, Progress};

use super::{Slot, Task};
use crate::Session;

/// Between SIGTERM and SIGKILL.
pub(crate) const STOP_GRACE: Duration = Duration::from_secs(2);

const MAX_NAMED_STAGES: usize = 10;
const MAX_STAGE_CHARS: usize = 60;

pub(crate) const LEFTOVERS: &str = "[The line ended before something that it started. coddy killed \
    that, unless setsid detached it. To keep a server running, call run_command with \
    background: true, and without &, nohup or setsid.]";

/// The failures inside an ended line, which its exit code does not tell.
pub(crate) fn failed_stages(process: &mut Process, secrets: &Secrets) -> Option<String> {
    let failed = process.failed_stages();
    let named = failed.iter().take(MAX_NAMED_STAGES).map(|stage| {
        let command = secrets.redact(&stage.command);
        format!("{:?} failed with code {}", clip(&one_line(&command), MAX_STAGE_CHARS), stage.code)
    });
    let mut named: Vec<String> = named.collect();
    if failed.len() > named.len() {
        named.push(format!("{} more failed", failed.len() - named.len()));
    }
    (!named.is_empty()).then(|| named.join(", "))
}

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

/// The limit of a command in the background, or 0 for none. A server should last as long as its
/// session, provided that something ends that: a person, or the end of a child's run.
pub(crate) fn seconds_allowed(given: Option<u64>, owner: &Session, config: &Config) -> u64 {
    let pool = &config.tools.background;
    let is_left_alone = owner.is_chat() && (!owner.can_wake() || owner.is_detached());
    let ceiling = match pool.max_command_seconds {
        0 if is_left_alone => Some(pool.max_timeout_seconds),
        0 => None,
        seconds => Some(seconds),
    };
    given.into_iter().chain(ceiling).min().unwrap_or(0)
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
    let task = Task::open(owner, record, None, owner.closing.child_token(), config)?;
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
    let mut scrubber = Scrubber::new(secrets.clone());
    let (status, code, error) = tokio::select! {
        exit = follow(&mut process, |bytes| task.log(&scrubber.push(bytes))) => match exit {
            Ok(exit) if exit.success() => (TaskStatus::Succeeded, exit.code, None),
            Ok(exit) => (TaskStatus::Failed, exit.code, exit.signal.map(|_| exit.to_string())),
            Err(error) => (TaskStatus::Failed, None, Some(error)),
        },
        () = task.stop.cancelled() => (TaskStatus::Stopped, None, None),
        never = task.keep_end_saved() => match never {},
        () = tokio::time::sleep(limit), if !limit.is_zero() => {
            let error = format!("it reached its time limit of {}", duration(limit));
            (TaskStatus::TimedOut, None, Some(error))
        }
    };
    process.stop(STOP_GRACE).await;
    let _ = follow(&mut process, |bytes| task.log(&scrubber.push(bytes))).await;
    task.log(&scrubber.finish());
    if process.has_leftovers() {
        task.log(&format!("\n{LEFTOVERS}\n"));
    }
    let errors = [error, failed_stages(&mut process, &secrets)];
    (status, code, errors.into_iter().flatten().reduce(|all, next| format!("{all}; {next}")))
}
