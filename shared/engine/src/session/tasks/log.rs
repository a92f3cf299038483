//! A task's log: whole up to a cap, and from there on only its end.

use coddy_store::OpenTask;

const MAX_LOG_BYTES: u64 = 16 << 20;

pub(super) struct Log {
    files: OpenTask,
    /// The length of the file.
    pub written: u64,
    /// Past the cap: the latest output, which is written when the task ends.
    pub tail: String,
    tail_bytes: usize,
    dropped: u64,
    has_failed: bool,
}

impl Log {
    pub fn new(files: OpenTask, tail_bytes: usize) -> Self {
        Self { files, written: 0, tail: String::new(), tail_bytes, dropped: 0, has_failed: false }
    }

    pub fn push(&mut self, text: &str) {
        if self.tail.is_empty() && self.written + text.len() as u64 <= MAX_LOG_BYTES {
            return self.write(text);
        }
        self.tail.push_str(text);
        if self.tail.len() / 2 > self.tail_bytes {
            let cut = self.tail.floor_char_boundary(self.tail.len() - self.tail_bytes);
            self.tail.drain(..cut);
            self.dropped += cut as u64;
        }
    }

    pub fn is_truncated(&self) -> bool {
        self.dropped > 0 || self.has_failed
    }

    pub fn flush(&mut self) {
        let tail = std::mem::take(&mut self.tail);
        if self.dropped > 0 && !tail.is_empty() {
            self.write(&format!(
                "\n[{} bytes left out: a log keeps its first 16 MiB and its end]\n",
                self.dropped
            ));
        }
        self.write(&tail);
    }

    /// Writes whatever the cap says.
    pub fn write(&mut self, text: &str) {
        match self.files.log(text) {
            Ok(()) => self.written += text.len() as u64,
            Err(_) if self.has_failed => {}
            Err(error) => {
                self.has_failed = true;
                tracing::warn!("{error}");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use coddy_store::{SessionId, SessionMeta, Sessions, TaskId, TaskKind, TaskRecord};

    use super::*;

    #[test]
    fn a_long_log_keeps_its_start_and_its_end() {
        let dir = tempfile::tempdir().unwrap();
        let bundle = Sessions::at(dir.path().into()).chat(SessionId::mint());
        bundle.create(&SessionMeta::new(bundle.id().clone(), "/".into())).unwrap();
        let mut record = TaskRecord::new(bundle.id().clone(), TaskKind::Command, String::new());
        let mut log = Log::new(bundle.tasks().create(TaskId(0), &mut record, None).unwrap(), 3);
        [&"x".repeat(16 << 20), "the middle", "end"].iter().for_each(|text| log.push(text));
        log.flush();
        let end = "x\n[7 bytes left out: a log keeps its first 16 MiB and its end]\ndleend";
        assert_eq!(bundle.tasks().log_before(record.id, u64::MAX, end.len() as u64).unwrap(), end);
    }
}
