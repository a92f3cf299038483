//! The task pool: runs that have an id, a record and a log, and the slots that bound them.
//!
//! Locks are taken in this order: a run's observer, or a chat's `shown_spending`; one task's
//! state; its owner's feed. The pool's and the slots' are held with no other.

pub(crate) mod bill;
mod clock;
pub(crate) mod command;
pub(crate) mod evidence;
mod log;
pub(crate) mod news;
mod reading;
pub(crate) mod report;
mod slots;
mod task;
mod views;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use coddy_config::Config;
use coddy_store::{
    OpenTask, RunSpec, SessionId, Spending, StoreError, TaskFolder, TaskId, TaskRecord,
};
use parking_lot::Mutex;

pub(crate) use self::clock::Pause;
pub(crate) use self::reading::{LogReader, Search, Sighting};
pub(crate) use self::slots::{BatchId, Claim, Claimed, Slot, Slots};
pub(crate) use self::task::Task;
pub use self::views::TaskView;
use crate::Session;

pub(crate) const MAX_LABEL_CHARS: usize = 60;

/// One session's tasks. Those that run are here; the rest are only on the disk.
pub struct Tasks {
    folder: TaskFolder,
    state: Mutex<State>,
    /// Of a chat, as its clients have last been told.
    shown_spending: Mutex<Option<Spending>>,
}

#[derive(Default)]
struct State {
    /// `None` until the disk has been asked.
    last_id: Option<TaskId>,
    running: BTreeMap<TaskId, Arc<Task>>,
}

impl Tasks {
    pub(crate) fn new(folder: TaskFolder) -> Self {
        Self { folder, state: Mutex::default(), shown_spending: Mutex::default() }
    }

    pub(crate) fn get(&self, id: TaskId) -> Option<Arc<Task>> {
        self.state.lock().running.get(&id).cloned()
    }

    pub(crate) fn running(&self) -> Vec<Arc<Task>> {
        self.state.lock().running.values().cloned().collect()
    }

    /// The running child sessions, at any depth, each before its own children.
    pub fn descendants(&self) -> Vec<Arc<Session>> {
        let children = self.running().into_iter().filter_map(|task| task.child());
        children
            .flat_map(|child| [child.clone()].into_iter().chain(child.tasks.descendants()))
            .collect()
    }

    pub fn find_child(&self, id: &SessionId) -> Option<Arc<Session>> {
        self.descendants().into_iter().find(|child| child.id() == id)
    }

    fn create(
        &self,
        record: &mut TaskRecord,
        spec: Option<RunSpec>,
    ) -> Result<OpenTask, StoreError> {
        let known = self.state.lock().last_id;
        let last = known.or_else(|| self.folder.ids().pop()).unwrap_or(TaskId(0));
        let files = self.folder.create(last, record, spec)?;
        let last_id = &mut self.state.lock().last_id;
        *last_id = Some(record.id).max(*last_id);
        Ok(files)
    }
}

/// A task's hard limit: the one given, else the default. An estimate can only raise that, since
/// a wrong guess must not end work that is going well.
pub(crate) fn time_limit(
    given: Option<u64>,
    expected: Option<u64>,
    default: u64,
    config: &Config,
) -> Duration {
    let estimated = expected.unwrap_or(0).saturating_mul(3);
    let seconds = given.unwrap_or(default.max(estimated));
    Duration::from_secs(seconds.min(config.tools.background.max_timeout_seconds))
}

/// What the model is told when a task has gone to the background.
pub(crate) fn what_happens_next(task: &TaskRecord) -> String {
    let limit = match task.timeout_seconds {
        0 => "No time limit".into(),
        seconds => {
            format!("Hard timeout {}", coddy_config::text::duration(Duration::from_secs(seconds)))
        }
    };
    let outcome = match task.notify_on_finish {
        true => {
            "You will be woken with the outcome when it finishes, so you can end your turn now."
        }
        false => {
            "Nothing will wake you when it finishes: collect it with background_wait before you \
             end your turn."
        }
    };
    format!("{limit}.\n{outcome}")
}
