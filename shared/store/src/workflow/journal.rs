//! `workflow.jsonl`, in the folder of a workflow's session: a line before an agent or a command
//! starts, and one when any step has ended.
//!
//! Only places are kept in memory, and results are read when they are due.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::PathBuf;

use coddy_config::atomic::{self, Locked};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{At, Result};
use crate::{Bundle, LockFile, SessionId, TaskId, Usage, digest};

const JOURNAL: &str = "workflow.jsonl";

/// What was asked, and how often that was asked before. Its place in the script has no part in it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StepKey(String);

impl StepKey {
    /// Letters, digits and `-`.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Gives the steps of one pass through a script their keys.
#[derive(Default)]
pub struct StepKeys(HashMap<String, u32>);

impl StepKeys {
    pub fn next(&mut self, mut asked: Value) -> StepKey {
        asked.sort_all_objects();
        let digest = digest(asked.to_string().as_bytes());
        let times = self.0.entry(digest.clone()).or_default();
        *times += 1;
        StepKey(format!("{digest}-{times}"))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StepResult {
    /// What the script gets.
    pub value: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentEnd>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentEnd {
    /// Its last run.
    pub task: TaskId,
    /// Of all its runs.
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_isolated: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// Where a result is stored. One that came earlier has a lower place.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ResultPlace(u64);

/// What earlier runs have left of a step.
#[derive(Debug, Clone, PartialEq)]
pub enum Earlier {
    /// With its session, if it is an agent.
    CutOff(Option<SessionId>),
    Ended(ResultPlace),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Started {
        key: StepKey,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        session: Option<SessionId>,
    },
    Ended {
        key: StepKey,
        result: StepResult,
    },
}

/// Only one is open for a run, in all processes.
pub struct WorkflowJournal {
    path: PathBuf,
    writer: File,
    reader: BufReader<File>,
    /// A kill or a full disk has left the last line without its end.
    is_torn: bool,
    earlier: HashMap<StepKey, Earlier>,
    _lock: Locked,
}

impl WorkflowJournal {
    /// `None` while someone else has it open. A line that is damaged is passed over.
    pub fn open(workflow: &Bundle) -> Result<Option<Self>> {
        let path = workflow.dir().join(JOURNAL);
        let lock = LockFile::open(workflow.dir().join(".coddy-workflow.lock"))?;
        let Some(_lock) = lock.try_lock(File::try_lock)? else { return Ok(None) };
        let writer = atomic::open_private_log(&path).at("open", &path)?;
        let mut reader = BufReader::new(File::open(&path).at("open", &path)?);
        let (mut earlier, mut line, mut place, mut is_torn) = (HashMap::new(), vec![], 0, false);
        while reader.read_until(b'\n', &mut line).at("read", &path)? > 0 {
            match serde_json::from_slice(&line) {
                Ok(Line::Started { key, session }) => earlier.insert(key, Earlier::CutOff(session)),
                Ok(Line::Ended { key, .. }) => {
                    earlier.insert(key, Earlier::Ended(ResultPlace(place)))
                }
                Err(_) => None,
            };
            (place, is_torn) = (place + line.len() as u64, !line.ends_with(b"\n"));
            line.clear();
        }
        Ok(Some(Self { path, writer, reader, is_torn, earlier, _lock }))
    }

    /// A pass asks for each key once.
    pub fn take_earlier(&mut self, key: &StepKey) -> Option<Earlier> {
        self.earlier.remove(key)
    }

    pub fn start(&mut self, key: &StepKey, session: Option<&SessionId>) -> Result<()> {
        self.append(&Line::Started { key: key.clone(), session: session.cloned() }).map(drop)
    }

    pub fn end(&mut self, key: &StepKey, result: StepResult) -> Result<ResultPlace> {
        self.append(&Line::Ended { key: key.clone(), result })
    }

    pub fn read(&mut self, place: ResultPlace) -> Result<StepResult> {
        let mut read = || {
            let mut line = Vec::new();
            self.reader.seek(SeekFrom::Start(place.0))?;
            self.reader.read_until(b'\n', &mut line)?;
            match serde_json::from_slice(&line)? {
                Line::Ended { result, .. } => Ok(result),
                _ => Err(io::Error::other("it was changed while the workflow ran")),
            }
        };
        read().at("read", &self.path)
    }

    /// Work for another thread, which waits until all lines so far are on the disk itself.
    pub fn sync_job(&self) -> impl FnOnce() -> Result<()> + Send + use<> {
        let (file, path) = (self.writer.try_clone(), self.path.clone());
        move || file.and_then(|file| file.sync_data()).at("sync", &path)
    }

    fn append(&mut self, line: &Line) -> Result<ResultPlace> {
        let mut write = || {
            let mut bytes = serde_json::to_vec(line)?;
            bytes.push(b'\n');
            if std::mem::replace(&mut self.is_torn, true) {
                self.writer.write_all(b"\n")?;
            }
            self.writer.write_all(&bytes)?;
            self.is_torn = false;
            Ok(ResultPlace(self.writer.stream_position()? - bytes.len() as u64))
        };
        write().at("write", &self.path)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn result(value: Value) -> StepResult {
        StepResult { value, agent: None }
    }

    #[test]
    fn a_key_counts_repeats_and_ignores_the_order_of_fields() {
        let (mut first, mut second) = (StepKeys::default(), StepKeys::default());
        let key = first.next(json!({"a": 1, "b": 2}));
        assert_ne!(key, first.next(json!({"a": 1, "b": 2})));
        second.next(json!("another step"));
        assert_eq!(key, second.next(json!({"b": 2, "a": 1})));
    }

    #[test]
    fn a_journal_cut_at_any_byte_keeps_its_whole_lines_and_takes_more() {
        let dir = tempfile::tempdir().unwrap();
        let bundle = Bundle::at(dir.path(), SessionId::mint(), None);
        std::fs::create_dir(bundle.dir()).unwrap();
        let open = || WorkflowJournal::open(&bundle).unwrap().unwrap();
        let [a, b] = ["a", "b"].map(|name| StepKeys::default().next(json!(name)));
        let mut journal = open();
        assert!(WorkflowJournal::open(&bundle).unwrap().is_none());
        journal.start(&a, None).unwrap();
        let place = journal.end(&a, result(json!("first"))).unwrap();
        drop(journal);
        let whole = std::fs::read(bundle.dir().join(JOURNAL)).unwrap();
        for length in 0..=whole.len() {
            std::fs::write(bundle.dir().join(JOURNAL), &whole[..length]).unwrap();
            let added = open().end(&b, result(json!("second"))).unwrap();
            let expected = match length + 1 {
                next if next >= whole.len() => Some(Earlier::Ended(place)),
                next if next >= place.0 as usize => Some(Earlier::CutOff(None)),
                _ => None,
            };
            let mut journal = open();
            assert_eq!(journal.take_earlier(&a), expected, "{length}");
            assert_eq!(journal.take_earlier(&b), Some(Earlier::Ended(added)));
            assert_eq!(journal.read(added).unwrap().value, "second");
        }
    }
}
