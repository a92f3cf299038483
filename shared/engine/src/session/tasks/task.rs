//! One running task.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use coddy_config::Config;
use coddy_store::{AgentRun, Event, Purpose, RunLine, RunResult, RunSpec, Stop, StoreError};
use coddy_store::{TaskId, TaskRecord, TaskStatus, Usage};
use coddy_tools::Pattern;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use super::clock::Clock;
use super::log::Log;
use super::report;
use crate::Session;
use crate::error::or_warn;
use crate::session::{unless_panicked, wake};

const SAVE_END_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct Task {
    pub id: TaskId,
    /// Asks the run to end.
    pub stop: CancellationToken,
    pub clock: Clock,
    /// Of a child's run that has ended.
    pub result: OnceLock<RunResult>,
    owner: Arc<Session>,
    pub child: OnceLock<Weak<Session>>,
    /// How far its output has been searched for each pattern.
    pub(super) searched: Mutex<HashMap<String, u64>>,
    state: Mutex<State>,
    /// Output has come that the log has no room for.
    overflowed: Notify,
    finished: CancellationToken,
}

struct State {
    record: TaskRecord,
    /// `None` once the task has finished.
    log: Option<Log>,
    /// Of a child's request in flight. It is shown, and never stored.
    estimate: Usage,
}

impl State {
    fn shown(&self) -> TaskRecord {
        let mut record = self.record.clone();
        if let Some(run) = record.agent.as_mut().filter(|_| self.log.is_some()) {
            run.usage += self.estimate;
        }
        record
    }
}

impl Task {
    /// Gives `record` its id, stores it, and lists the task as running in `owner`.
    pub fn open(
        owner: &Arc<Session>,
        mut record: TaskRecord,
        mut spec: Option<RunSpec>,
        stop: CancellationToken,
        config: &Config,
    ) -> Result<Arc<Self>, StoreError> {
        if let Some(spec) = &mut spec {
            for text in
                spec.context.iter_mut().chain(&mut spec.description).chain([&mut spec.prompt])
            {
                config.secrets.redact_in_place(text);
            }
        }
        let files = owner.tasks.create(&mut record, spec)?;
        let log = Log::new(files, config.tools.background.output_buffer_bytes);
        owner.record(Event::TaskStarted(record.id))?;
        let task = Arc::new(Self {
            id: record.id,
            stop,
            clock: Clock::default(),
            result: OnceLock::new(),
            owner: owner.clone(),
            child: OnceLock::new(),
            state: Mutex::new(State { record, log: Some(log), estimate: Usage::default() }),
            searched: Mutex::default(),
            overflowed: Notify::new(),
            finished: CancellationToken::new(),
        });
        owner.notes.logs_read.lock().remove(&task.id);
        owner.tasks.state.lock().running.insert(task.id, task.clone());
        owner.turns.note_task_started();
        task.update(|_| {});
        Ok(task)
    }

    pub fn record(&self) -> TaskRecord {
        self.state.lock().shown()
    }

    pub fn child(&self) -> Option<Arc<Session>> {
        self.child.get()?.upgrade()
    }

    /// Changes the record in memory and shows it to the owner's surfaces, never to its model.
    fn update(&self, change: impl FnOnce(&mut TaskRecord)) {
        let mut state = self.state.lock();
        change(&mut state.record);
        if state.log.is_some() {
            self.owner.feed.show(Event::TaskProgress(Box::new(state.shown())));
        }
    }

    pub fn update_run(&self, change: impl FnOnce(&mut AgentRun)) {
        self.update(|record| {
            if let Some(run) = &mut record.agent {
                change(run);
            }
        });
    }

    pub fn set_estimate(&self, estimate: Usage) {
        self.state.lock().estimate = estimate;
    }

    /// What providers have reported, for this run and its descendants.
    pub fn spent(&self) -> Usage {
        self.state.lock().record.usage()
    }

    pub(super) fn spend(&self, usage: Usage) {
        self.update_run(|run| {
            run.usage += usage;
            self.store(&RunLine::Spent { turns: run.turns, usage: run.usage });
        });
    }

    /// If it was queued, it now has its slot and its time starts.
    pub fn leave_queue(&self) {
        if self.state.lock().record.status != TaskStatus::Queued {
            return;
        }
        self.update(|record| {
            (record.status, record.started_at) = (TaskStatus::Running, coddy_store::now());
        });
        self.update_run(|run| run.set_waiting(false));
        self.save();
    }

    /// So that other processes see how far it has come, also after a kill.
    pub fn save(&self) {
        let record = self.state.lock().record.clone();
        or_warn(self.owner.tasks.folder.save(&record));
    }

    pub fn log_bytes(&self) -> u64 {
        self.state.lock().record.output_bytes
    }

    pub fn log(&self, text: &str) {
        let State { record, log: Some(log), .. } = &mut *self.state.lock() else { return };
        log.push(text);
        if !log.tail.is_empty() {
            self.overflowed.notify_one();
        }
        record.output_bytes += text.len() as u64;
        record.output_truncated = log.is_truncated();
        record.last_output_at = Some(coddy_store::now());
    }

    /// Ends a child's run. Its log ends with the report, which no cap cuts.
    pub fn conclude(&self, mut result: RunResult, purpose: Purpose) {
        let status = result.status;
        if let State { record, log: Some(log), .. } = &mut *self.state.lock() {
            record.error.clone_from(&result.error);
            let has_verdict = status != TaskStatus::NeedsInput;
            record.exit_code = has_verdict.then_some(i32::from(status != TaskStatus::Succeeded));
            if let Some(run) = &mut record.agent {
                run.provider_failed =
                    matches!(result.stop, Stop::ProviderFailed(_) | Stop::NeedsKey(_));
                run.set_waiting(false);
            }
            log.flush();
            result.steps_bytes = result.steps_bytes.min(log.written);
            let block = report::block(&TaskRecord { status, ..record.clone() }, &result, purpose);
            record.output_bytes += block.len() as u64;
            log.write(&block);
        }
        self.store(&RunLine::Result(self.result.get_or_init(|| result).clone()));
        self.finish(status, |_| {});
    }

    fn store(&self, line: &RunLine) {
        or_warn(self.owner.tasks.folder.run(self.id).append(line));
    }

    /// The length of the log's file, what follows it in memory, and the bytes of output in all.
    pub(super) fn log_extent(&self) -> Option<(u64, String, u64)> {
        let State { record, log, .. } = &*self.state.lock();
        log.as_ref().map(|log| (log.written, log.ending(), record.output_bytes))
    }

    pub(super) fn look_out(&self, pattern: &Pattern) -> Option<oneshot::Receiver<String>> {
        Some(self.state.lock().log.as_mut()?.look_out(pattern))
    }

    /// So that the latest output of a server that has run for days can be read by other processes,
    /// and after a crash.
    pub(super) async fn keep_end_saved(&self) -> Infallible {
        loop {
            self.overflowed.notified().await;
            tokio::time::sleep(SAVE_END_EVERY).await;
            if let Some(log) = &self.state.lock().log {
                log.save_ending();
            }
        }
    }

    pub fn unwritten_tail(&self) -> Option<String> {
        Some(self.state.lock().log.as_ref()?.tail.clone()).filter(|tail| !tail.is_empty())
    }

    /// The one way out, which only its first caller takes.
    pub fn finish(&self, status: TaskStatus, change: impl FnOnce(&mut TaskRecord)) {
        let mut state = self.state.lock();
        let Some(mut log) = state.log.take() else { return };
        log.flush();
        (state.record.status, state.record.finished_at) = (status, Some(coddy_store::now()));
        change(&mut state.record);
        let record = state.record.clone();
        drop(state);
        or_warn(self.owner.tasks.folder.save(&record));
        // Whoever stopped it knows, and wants quiet.
        let wakes = record.notify_on_finish && status != TaskStatus::Stopped;
        self.owner.record_or_log(Event::TaskEnded(Box::new(record)));
        self.owner.tasks.state.lock().running.remove(&self.id);
        self.finished.cancel();
        if wakes {
            wake(&self.owner);
        }
    }

    /// Starts the work that ends in [`Self::finish`]. If it panics, the task fails with the text.
    pub fn drive(self: &Arc<Self>, work: impl Future<Output = ()> + Send + 'static) {
        let (task, work) = (self.clone(), Box::pin(work));
        self.owner.spawn(async move {
            let outcome = unless_panicked(work).await;
            task.stop.cancel();
            if let Err(stop) = outcome {
                let error = stop.error().map(str::to_owned);
                task.finish(TaskStatus::Failed, |record| record.error = error);
            }
        });
    }

    pub async fn finished(&self) {
        self.finished.cancelled().await;
    }
}
