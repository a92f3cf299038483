//! A session's tasks as they are now, whether or not this process runs them.

use std::sync::Arc;

use coddy_config::Config;
use coddy_store::{Bundle, Extent, TaskId, TaskRecord, TaskTree};

use super::Task;
use crate::{EngineError, Result, Session};

/// Running tasks are read from memory, which is ahead of their files.
pub struct TaskView {
    pub(crate) bundle: Bundle,
    pub(crate) live: Option<Arc<Session>>,
    pub(crate) hides_system: bool,
}

impl TaskView {
    pub(crate) fn of(session: &Arc<Session>) -> Self {
        Self { bundle: session.bundle.clone(), live: Some(session.clone()), hides_system: false }
    }

    /// Without the runs that coddy starts for itself.
    pub(crate) fn for_model(session: &Arc<Session>) -> Self {
        Self { hides_system: true, ..Self::of(session) }
    }

    /// Oldest first. A damaged record hides no other.
    pub fn list(&self) -> Vec<TaskRecord> {
        let read = |id| self.record(id).inspect_err(|error| tracing::debug!("{error}")).ok();
        self.bundle.tasks().ids().into_iter().filter_map(read).collect()
    }

    /// Each task, followed by the tasks of its child, with their depth below this session.
    pub fn tree(&self, extent: Extent) -> TaskTree {
        let mut tree = TaskTree::read(&self.bundle, extent);
        let below = self.live.iter().flat_map(|session| session.tasks.descendants());
        let live: Vec<_> = self.live.iter().cloned().chain(below).collect();
        for (_, record) in &mut tree.rows {
            let owner = live.iter().find(|session| *session.id() == record.session_id);
            if let Some(task) = owner.and_then(|session| session.tasks.get(record.id)) {
                *record = task.record();
            }
        }
        tree
    }

    pub fn record(&self, id: TaskId) -> Result<TaskRecord> {
        let record = match self.running(id) {
            Some(task) => Some(task.record()),
            None => self.bundle.tasks().record(id)?,
        };
        record.filter(|task| self.shows(task)).ok_or(EngineError::UnknownTask(id))
    }

    /// The end of the log as plain text: `output_buffer_bytes` at most, and `lines` if given.
    pub fn output(&self, id: TaskId, lines: Option<usize>, config: &Config) -> Result<String> {
        match self.running(id).and_then(|task| task.unwritten_tail()) {
            Some(tail) => Ok(coddy_store::plain_tail(&tail, lines, config)),
            None => Ok(self.bundle.tasks().output(id, lines, config)?),
        }
    }

    /// Stops a task and waits for its end. One that has ended is left as it is.
    pub async fn stop(&self, id: TaskId) -> Result<TaskRecord> {
        if let Some(task) = self.running(id) {
            task.stop.cancel();
            task.finished().await;
        }
        let record = self.record(id)?;
        if record.status.is_unfinished() { Err(EngineError::TaskElsewhere(id)) } else { Ok(record) }
    }

    pub(crate) fn running(&self, id: TaskId) -> Option<Arc<Task>> {
        self.live.as_ref()?.tasks.get(id).filter(|task| self.shows(&task.record()))
    }

    fn shows(&self, task: &TaskRecord) -> bool {
        !(self.hides_system && task.is_system())
    }
}
