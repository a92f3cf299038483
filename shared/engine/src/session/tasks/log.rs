//! A task's log: whole up to a cap, and from there on only its end.

use coddy_store::OpenTask;
use coddy_tools::{Lookout, Pattern, extend_open_line};
use tokio::sync::oneshot;

use crate::error::or_warn;

pub(super) const MAX_LOG_BYTES: u64 = 16 << 20;

pub(super) struct Log {
    files: OpenTask,
    /// The length of the file.
    pub written: u64,
    /// Past the cap: the latest output, which is written when the task ends.
    pub tail: String,
    tail_bytes: usize,
    dropped: u64,
    has_failed: bool,
    open_line: String,
    /// They see each piece as it comes, so they miss none that is dropped.
    lookouts: Vec<(Lookout, oneshot::Sender<String>)>,
}

impl Log {
    pub fn new(files: OpenTask, tail_bytes: usize) -> Self {
        Self {
            files,
            written: 0,
            tail: String::new(),
            tail_bytes,
            dropped: 0,
            has_failed: false,
            open_line: String::new(),
            lookouts: Vec::new(),
        }
    }

    /// Gives the next line that matches.
    pub fn look_out(&mut self, pattern: &Pattern) -> oneshot::Receiver<String> {
        let (sender, receiver) = oneshot::channel();
        self.lookouts.retain(|(_, sender)| !sender.is_closed());
        self.lookouts.push((pattern.after(&self.open_line), sender));
        receiver
    }

    pub fn push(&mut self, mut text: &str) {
        for (mut lookout, sender) in std::mem::take(&mut self.lookouts) {
            match lookout.push(text) {
                Some(line) => drop(sender.send(line)),
                None if sender.is_closed() => {}
                None => self.lookouts.push((lookout, sender)),
            }
        }
        extend_open_line(&mut self.open_line, text);
        if self.tail.is_empty() {
            let room = MAX_LOG_BYTES.saturating_sub(self.written) as usize;
            let (fitting, rest) = text.split_at(text.ceil_char_boundary(room));
            self.write(fitting);
            text = rest;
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

    /// What the file lacks.
    pub fn ending(&self) -> String {
        if self.dropped == 0 || self.tail.is_empty() {
            return self.tail.clone();
        }
        let Self { dropped, tail, .. } = self;
        format!("\n[{dropped} bytes left out: a log keeps its first 16 MiB and its end]\n{tail}")
    }

    pub fn save_ending(&self) {
        or_warn(self.files.save_end(&self.ending()));
    }

    pub fn flush(&mut self) {
        if !self.tail.is_empty() {
            self.write(&self.ending());
            self.tail.clear();
            self.files.forget_end();
        }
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
