//! Reading a task's output from a given byte on, and searching it while it grows.

use std::sync::Arc;

use coddy_store::{StoreError, TaskFolder, TaskId};
use coddy_tools::{MAX_OPEN_LINE_BYTES, Pattern, extend_open_line};
use tokio::sync::oneshot;

use super::Task;
use super::log::MAX_LOG_BYTES;
use crate::Session;

/// For one task.
const MAX_REMEMBERED_PATTERNS: usize = 32;

/// A task's output as it stood when this was made. Places count all that the task printed,
/// including what a full log has dropped.
pub(crate) struct LogReader {
    folder: TaskFolder,
    id: TaskId,
    /// The length of the file, which `ending` follows.
    stored: u64,
    ending: String,
    pub total: u64,
}

pub(crate) struct Stretch {
    /// The start of the line within which `text` begins.
    pub open_line: String,
    pub text: String,
}

impl LogReader {
    pub fn open(owner: &Session, id: TaskId) -> Result<Self, StoreError> {
        let folder = owner.bundle.tasks();
        let (stored, ending, total) = match owner.tasks.get(id).and_then(|task| task.log_extent()) {
            Some(extent) => extent,
            None => {
                // The record of a task that was orphaned, or runs elsewhere, is behind its log.
                let recorded = folder.record(id)?.map_or(0, |task| task.output_bytes);
                let (stored, ending) = (folder.log_length(id)?, folder.log_end(id));
                let ending = ending.unwrap_or_default();
                let total = recorded.max(stored + ending.len() as u64);
                (stored, ending, total)
            }
        };
        Ok(Self { folder, id, stored, ending, total })
    }

    pub fn since(&self, place: u64) -> Result<Stretch, StoreError> {
        let kept = self.stored + self.ending.len() as u64;
        let from = match place {
            0..=MAX_LOG_BYTES => place,
            // After a crash nobody knows how much was dropped, so all of the end counts as new.
            _ if place > self.total => MAX_LOG_BYTES,
            _ => kept.saturating_sub(self.total - place).max(MAX_LOG_BYTES),
        };
        let start = from.min(kept).saturating_sub(MAX_OPEN_LINE_BYTES as u64);
        let in_file = self.stored.saturating_sub(start) as usize;
        let mut bytes = self.folder.log_bytes(self.id, start, in_file)?;
        bytes.extend(&self.ending.as_bytes()[start.saturating_sub(self.stored) as usize..]);
        let (old, new) = bytes.split_at(bytes.len().min((from - start) as usize));
        let mut open_line = String::new();
        extend_open_line(&mut open_line, &String::from_utf8_lossy(old));
        Ok(Stretch { open_line, text: String::from_utf8_lossy(new).into_owned() })
    }
}

pub(crate) enum Sighting {
    New(String),
    /// In output that the model has been shown.
    Old(String),
}

/// A search for a line. One for the same pattern later goes on where this one ends, so that a
/// model can wait for the next rebuild.
pub(crate) struct Search {
    written: String,
    task: Option<Arc<Task>>,
    found: Option<Sighting>,
    coming: Option<oneshot::Receiver<String>>,
    /// Output that an earlier search covered was left out.
    pub is_continued: bool,
}

impl Search {
    pub fn begin(
        owner: &Session,
        id: TaskId,
        written: &str,
        pattern: &Pattern,
    ) -> Result<Self, StoreError> {
        let task = owner.tasks.get(id);
        // Before the log is read, so that nothing falls between the two.
        let coming = task.as_ref().and_then(|task| task.look_out(pattern));
        let searched = task.as_ref().and_then(|task| task.searched.lock().get(written).copied());
        let (log, read) = (LogReader::open(owner, id)?, owner.notes.log_read(id));
        let start = searched.unwrap_or(0).min(read);
        let find = |place| {
            let stretch = log.since(place)?;
            Ok::<_, StoreError>(pattern.after(&stretch.open_line).push(&stretch.text))
        };
        let mut found = find(read)?.map(Sighting::New);
        if found.is_none() && start < read {
            found = find(start)?.map(Sighting::Old);
        }
        Ok(Self { written: written.to_owned(), task, found, coming, is_continued: start > 0 })
    }

    /// Never returns unless a line matches. Cancel-safe.
    pub async fn matched(&mut self) {
        if let Some(coming) = self.coming.as_mut().filter(|_| self.found.is_none()) {
            self.found = coming.await.ok().map(Sighting::New);
            self.coming = None;
        }
        if self.found.is_none() {
            std::future::pending::<()>().await;
        }
    }

    pub fn end(self) -> Option<Sighting> {
        if let Some(task) = &self.task {
            let place = task.log_bytes();
            let mut searched = task.searched.lock();
            if searched.len() >= MAX_REMEMBERED_PATTERNS {
                searched.clear();
            }
            searched.insert(self.written, place);
        }
        self.found.or_else(|| self.coming?.try_recv().ok().map(Sighting::New))
    }
}
