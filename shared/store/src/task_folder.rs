//! A session's tasks on disk: `background/<id>/meta.json`, `output.log` and a child's `run.jsonl`.
//!
//! The process that runs a task holds a lock on its log. An unfinished record whose log is not
//! locked is therefore an orphan, with no process id to go stale.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use coddy_config::{Config, atomic, text};

use crate::error::{At, Result};
use crate::{Landing, Usage, damage, json_file};
use crate::{RunFile, RunLine, RunSpec, TaskId, TaskKind, TaskRecord, TaskStatus};

pub(crate) const RECORD: &str = "meta.json";
pub(crate) const LOG: &str = "output.log";
/// The latest output of a running task whose log is full.
const LOG_END: &str = "output-end.log";
/// In a task of a child: the id of the child's run that started it.
const STARTED_IN: &str = "started-in.json";

#[derive(Debug, Clone)]
pub struct TaskFolder {
    pub(crate) dir: PathBuf,
    /// The `session.json` of the child that starts these tasks.
    pub(crate) owner_meta: Option<PathBuf>,
}

/// The files of a task that this process runs.
pub struct OpenTask {
    dir: PathBuf,
    log: File,
}

impl TaskFolder {
    pub(crate) fn dir_of(&self, id: TaskId) -> PathBuf {
        self.dir.join(id.to_string())
    }

    pub fn ids(&self) -> Vec<TaskId> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut ids: Vec<_> =
            entries.filter_map(|e| e.file_name().to_str()?.parse().ok()).collect();
        ids.sort();
        ids
    }

    /// Stores a new task under the first free id after `last`, which it writes into `record`.
    pub fn create(
        &self,
        last: TaskId,
        record: &mut TaskRecord,
        spec: Option<RunSpec>,
    ) -> Result<OpenTask> {
        record.id = last;
        let dir = loop {
            record.id.0 = record.id.0.wrapping_add(1);
            let dir = self.dir_of(record.id);
            let made = match fs::create_dir(&dir) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    fs::create_dir(&self.dir).and_then(|()| fs::create_dir(&dir))
                }
                made => made,
            };
            match made {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => break made.at("create", &dir).map(|()| dir)?,
            }
        };
        if let Some(run) = self.current_run() {
            json_file::write(&dir.join(STARTED_IN), &run)?;
        }
        if let Some(spec) = spec {
            self.run(record.id).append(&RunLine::Spec(spec.into()))?;
        }
        let path = dir.join(LOG);
        let log = atomic::open_private_log(&path).at("create", &path)?;
        log.lock_shared().at("lock", &path)?;
        self.save(record)?;
        Ok(OpenTask { dir, log })
    }

    pub fn save(&self, record: &TaskRecord) -> Result<()> {
        json_file::write(&self.dir_of(record.id).join(RECORD), record)
    }

    /// The task behind the session that these tasks belong to, if that is a child.
    fn current_run(&self) -> Option<TaskId> {
        let meta = json_file::read::<crate::SessionMeta>(self.owner_meta.as_ref()?);
        meta.ok()?.subagent_task_id
    }

    /// Of a resumed child's `tasks`, keeps those that `run` started. `siblings` has all its runs.
    pub(crate) fn keep_started_in(
        &self,
        run: &TaskRecord,
        siblings: &[TaskRecord],
        tasks: &mut Vec<TaskRecord>,
    ) {
        let Some(agent) = run.agent.as_ref().filter(|_| !tasks.is_empty()) else { return };
        let runs = Vec::from_iter(siblings.iter().filter(|it| it.is_run_of(&agent.session_id)));
        let [first, _, ..] = runs[..] else { return };
        tasks.retain(|task| {
            let noted = json_file::read::<TaskId>(&self.dir_of(task.id).join(STARTED_IN)).ok();
            let named = runs.iter().find(|it| Some(it.id) == noted);
            // Old records tell only by time.
            let starter =
                named.or_else(|| runs.iter().rfind(|it| it.started_at <= task.started_at));
            starter.unwrap_or(&first).id == run.id
        });
    }

    /// Stands for a record that a power cut wiped, so that the task is listed and its log is read.
    fn lost(&self, id: TaskId) -> Option<TaskRecord> {
        let owner = self.dir.parent()?.file_name()?.to_str()?.parse().ok()?;
        let label = "a task whose record was damaged, as by a power cut".into();
        let record = TaskRecord::new(owner, TaskKind::Command, label);
        Some(TaskRecord { id, status: TaskStatus::Orphaned, ..record })
    }

    pub fn run(&self, id: TaskId) -> RunFile {
        RunFile { task_dir: self.dir_of(id) }
    }

    pub fn usage(&self, id: TaskId) -> Usage {
        self.record(id).ok().flatten().map(|task| task.usage()).unwrap_or_default()
    }

    /// Oldest first. A damaged record hides no other.
    pub fn records(&self) -> Vec<TaskRecord> {
        let read = |id| self.record(id).inspect_err(|error| tracing::debug!("{error}")).ok()?;
        self.ids().into_iter().filter_map(read).collect()
    }

    /// The [`plain_tail`] of a task's log.
    pub fn output(&self, id: TaskId, lines: Option<usize>, config: &Config) -> Result<String> {
        let bytes = config.tools.background.output_buffer_bytes as u64;
        let log = self.log_end(id).map_or_else(|| self.log_before(id, u64::MAX, bytes), Ok)?;
        Ok(plain_tail(&log, lines, config))
    }

    /// What [`OpenTask::save_end`] has left, if the task runs or its process died.
    pub fn log_end(&self, id: TaskId) -> Option<String> {
        fs::read_to_string(self.dir_of(id).join(LOG_END)).ok()
    }

    pub fn log_length(&self, id: TaskId) -> Result<u64> {
        let path = self.dir_of(id).join(LOG);
        Ok(fs::metadata(&path).at("read", &path)?.len())
    }

    /// At most `max_bytes` of a task's log, up to `end` or the end of the file.
    pub fn log_before(&self, id: TaskId, end: u64, max_bytes: u64) -> Result<String> {
        let start = |length: u64| end.min(length).saturating_sub(max_bytes);
        Ok(String::from_utf8_lossy(&self.read_span(id, start, max_bytes.min(end))?).into_owned())
    }

    /// At most `max_bytes` of a task's log, from `offset` on.
    pub fn log_bytes(&self, id: TaskId, offset: u64, max_bytes: usize) -> Result<Vec<u8>> {
        self.read_span(id, |length| offset.min(length), max_bytes as u64)
    }

    fn read_span(&self, id: TaskId, start: impl Fn(u64) -> u64, max_bytes: u64) -> Result<Vec<u8>> {
        let path = self.dir_of(id).join(LOG);
        let read = || {
            let (mut log, mut bytes) = (File::open(&path)?, Vec::new());
            let length = log.metadata()?.len();
            log.seek(SeekFrom::Start(start(length)))?;
            log.take(length.saturating_sub(start(length)).min(max_bytes))
                .read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        read().at("read", &path)
    }

    pub fn record(&self, id: TaskId) -> Result<Option<TaskRecord>> {
        let dir = self.dir_of(id);
        let read = || match json_file::read::<TaskRecord>(&dir.join(RECORD)) {
            Err(error) if error.is_not_found() => Ok(None),
            Err(_) if damage::is_wiped(&dir.join(RECORD)) => Ok(self.lost(id)),
            record => record.map(Some),
        };
        let is_unfinished = |record: &TaskRecord| record.status.is_unfinished();
        let mut record = read()?;
        let is_orphan = record.as_ref().is_some_and(is_unfinished)
            && !File::open(dir.join(LOG)).is_ok_and(|log| is_locked(&log));
        if is_orphan {
            // Read again: the task may have finished between the first look and the lock.
            record = read()?;
        }
        if let Some(record) = record.as_mut().filter(|record| is_unfinished(record)) {
            self.run(id).catch_up(record);
            if is_orphan {
                record.status = TaskStatus::Orphaned;
            }
        }
        match record.as_mut().and_then(|record| record.agent.as_mut()) {
            Some(run) if run.worktree.is_some() => {
                run.landing = Landing::of(self, id).map(|it| Landing { note: None, ..it });
            }
            Some(run) => run.undone = crate::journal::is_undone(&dir),
            None => {}
        }
        Ok(record)
    }
}

/// The end of a log as plain text: `output_buffer_bytes` at most, and `lines` if given.
pub fn plain_tail(log: &str, lines: Option<usize>, config: &Config) -> String {
    let bytes = config.tools.background.output_buffer_bytes;
    text::plain(text::tail(log, lines, bytes), &config.secrets)
}

fn is_locked(log: &File) -> bool {
    log.try_lock().and_then(|()| log.unlock().map_err(fs::TryLockError::Error)).is_err()
}

impl OpenTask {
    /// Keeps what follows a full log where other processes find it.
    pub fn save_end(&self, text: &str) -> Result<()> {
        let path = self.dir.join(LOG_END);
        atomic::replace(&path, text.as_bytes(), atomic::Durability::Lazy).at("write", &path)
    }

    /// For when the log has taken the end up.
    pub fn forget_end(&self) {
        _ = fs::remove_file(self.dir.join(LOG_END));
    }

    pub fn log(&mut self, text: &str) -> Result<()> {
        self.log.write_all(text.as_bytes()).at("write the log in", &self.dir)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbering_skips_taken_ids_and_an_unlocked_run_is_an_orphan() {
        let dir = tempfile::tempdir().unwrap();
        let folder = TaskFolder { dir: dir.path().join("background"), owner_meta: None };
        let mut record = TaskRecord::default();
        let first = folder.create(TaskId(0), &mut record, None).unwrap();
        let _second = folder.create(TaskId(0), &mut record, None).unwrap();
        drop(first);
        let status = |id| folder.record(id).unwrap().unwrap().status.to_string();
        assert_eq!(
            folder.ids().into_iter().map(status).collect::<Vec<_>>(),
            ["orphaned", "running"]
        );
    }
}
