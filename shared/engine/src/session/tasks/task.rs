//! One running task.

use std::sync::{Arc, OnceLock, Weak};

use coddy_config::Config;
use coddy_store::{Event, StoreError, TaskId, TaskRecord, TaskStatus, Wait};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::clock::Clock;
use super::log::Log;
use crate::Session;
use crate::session::unless_panicked;

pub(crate) struct Task {
    pub id: TaskId,
    /// Asks the run to end.
    pub stop: CancellationToken,
    pub clock: Clock,
    owner: Arc<Session>,
    child: OnceLock<Weak<Session>>,
    state: Mutex<State>,
    finished: CancellationToken,
}

struct State {
    record: TaskRecord,
    /// `None` once the task has finished.
    log: Option<Log>,
}

impl Task {
    /// Gives `record` its id, stores it, and lists the task as running in `owner`.
    pub fn open(
        owner: &Arc<Session>,
        mut record: TaskRecord,
        stop: CancellationToken,
        config: &Config,
    ) -> Result<Arc<Self>, StoreError> {
        let log =
            Log::new(owner.tasks.create(&mut record)?, config.tools.background.output_buffer_bytes);
        owner.record(Event::TaskStarted(record.id))?;
        let task = Arc::new(Self {
            id: record.id,
            stop,
            clock: Clock::default(),
            owner: owner.clone(),
            child: OnceLock::new(),
            state: Mutex::new(State { record, log: Some(log) }),
            finished: CancellationToken::new(),
        });
        owner.tasks.state.lock().running.insert(task.id, task.clone());
        owner.note_task_started();
        task.update(|_| {});
        Ok(task)
    }

    pub fn record(&self) -> TaskRecord {
        self.state.lock().record.clone()
    }

    pub fn child(&self) -> Option<Arc<Session>> {
        self.child.get()?.upgrade()
    }

    pub fn set_child(&self, child: &Arc<Session>) {
        self.child.get_or_init(|| Arc::downgrade(child));
    }

    /// Changes the record in memory and shows it to the owner's surfaces, never to its model.
    pub fn update(&self, change: impl FnOnce(&mut TaskRecord)) {
        let mut state = self.state.lock();
        change(&mut state.record);
        if state.log.is_some() {
            self.owner.feed.show(Event::TaskProgress(Box::new(state.record.clone())));
        }
    }

    /// A queued task has its slot, and its time starts now.
    pub fn leave_queue(&self) {
        self.update(|record| {
            let (from, now) = (record.started_at, coddy_store::now());
            record.agent.iter_mut().for_each(|run| run.waits.push(Wait { from, to: Some(now) }));
            (record.status, record.started_at) = (TaskStatus::Running, now);
        });
        let State { record, log } = &*self.state.lock();
        log.iter().for_each(|log| save(log, record));
    }

    pub fn log(&self, text: &str) {
        let State { record, log } = &mut *self.state.lock();
        log.iter_mut().for_each(|log| log.push(text));
        record.output_bytes += text.len() as u64;
        record.output_truncated = log.as_ref().is_some_and(Log::is_truncated);
        record.last_output_at = Some(coddy_store::now());
    }

    /// Ends the log with a child's report, which no cap cuts, and notes where that starts.
    pub fn log_report(&self, heading: &str, report: &str) {
        let State { record, log } = &mut *self.state.lock();
        if let (Some(log), Some(run)) = (log, &mut record.agent) {
            let block = format!("{heading}{report}\n");
            log.flush();
            run.report_at = Some(log.written + heading.len() as u64);
            record.output_bytes += block.len() as u64;
            log.write(&block);
        }
    }

    pub fn unwritten_tail(&self) -> Option<String> {
        self.state.lock().log.as_ref()?.unwritten_tail().map(str::to_owned)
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
        save(&log, &record);
        // Whoever stopped it knows, and wants quiet.
        let wakes = record.notify_on_finish && status != TaskStatus::Stopped;
        self.owner.record_or_log(Event::TaskEnded(Box::new(record)));
        self.owner.tasks.state.lock().running.remove(&self.id);
        self.finished.cancel();
        if wakes {
            self.owner.wake();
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

fn save(log: &Log, record: &TaskRecord) {
    if let Err(error) = log.files.save(record) {
        tracing::warn!("{error}");
    }
}
