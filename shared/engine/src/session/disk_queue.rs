//! Disk work that no reply waits for: syncing transcripts and saving session metadata.
//!
//! Jobs run one after another on a single blocking thread, so they keep their order and a
//! burst of them never crowds out the tools.

use std::collections::VecDeque;
use std::sync::Arc;

use coddy_store::StoreError;
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

use crate::error::or_warn;

type Job = Box<dyn FnOnce() -> Result<(), StoreError> + Send>;

pub(crate) struct DiskQueue {
    /// `None` while no thread is working.
    backlog: Arc<Mutex<Option<VecDeque<Job>>>>,
    work: TaskTracker,
}

impl DiskQueue {
    pub fn new(work: TaskTracker) -> Self {
        Self { backlog: Arc::default(), work }
    }

    pub fn later(&self, job: impl FnOnce() -> Result<(), StoreError> + Send + 'static) {
        let mut backlog = self.backlog.lock();
        if backlog.is_none() {
            let backlog = self.backlog.clone();
            self.work.spawn_blocking(move || work_through(&backlog));
        }
        backlog.get_or_insert_default().push_back(Box::new(job));
    }

    /// Waits for the jobs that were handed in so far.
    pub async fn flush(&self) {
        let (done, flushed) = tokio::sync::oneshot::channel::<()>();
        self.later(move || {
            drop(done);
            Ok(())
        });
        let _ = flushed.await;
    }
}

fn work_through(backlog: &Mutex<Option<VecDeque<Job>>>) {
    loop {
        let mut guard = backlog.lock();
        let Some(job) = guard.as_mut().and_then(VecDeque::pop_front) else {
            *guard = None;
            return;
        };
        drop(guard);
        or_warn(job());
    }
}
