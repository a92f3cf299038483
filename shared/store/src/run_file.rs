//! `run.jsonl`, in the folder of a child's task: the spec, what the run has spent after each
//! request, and the result. It only grows, so a step costs one write and a kill loses none.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use coddy_config::atomic;
use serde::{Deserialize, Serialize};

use crate::bundle::CHILDREN;
use crate::error::At;
use crate::task_folder::{LOG, RECORD};
use crate::{Bundle, RunResult, RunSpec, SessionId, Stop, StoreError, TaskId, TaskRecord};
use crate::{TaskStatus, Trace, Usage, json_file};

const RUN: &str = "run.jsonl";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunLine {
    Spec(Box<RunSpec>),
    /// So far, and with its descendants.
    Spent {
        turns: u32,
        usage: Usage,
    },
    Result(RunResult),
}

pub struct RunFile {
    pub(crate) task_dir: PathBuf,
}

impl RunFile {
    pub fn append(&self, line: &RunLine) -> Result<(), StoreError> {
        let path = self.task_dir.join(RUN);
        let mut bytes = serde_json::to_vec(line).map_err(Into::into).at("write", &path)?;
        bytes.push(b'\n');
        let written = atomic::open_private_log(&path).and_then(|mut file| file.write_all(&bytes));
        written.at("write", &path)
    }

    pub fn spec(&self) -> Option<RunSpec> {
        self.latest(|line| if let RunLine::Spec(spec) = line { Some(*spec) } else { None })
    }

    /// `None` until the run has ended, and for an orphan.
    pub fn result(&self) -> Option<RunResult> {
        self.latest(|line| if let RunLine::Result(result) = line { Some(result) } else { None })
            .or_else(|| self.result_in_log())
    }

    /// Brings the record of an unfinished run up to date. Its file is as old as its start.
    pub(crate) fn catch_up(&self, record: &mut TaskRecord) {
        let Some(run) = &mut record.agent else { return };
        let spent = self.latest(|line| match line {
            RunLine::Spent { turns, usage } => Some((turns, usage)),
            RunLine::Spec(_) => Some((run.turns, run.usage)),
            RunLine::Result(_) => None,
        });
        let spent = spent.or_else(|| self.spent_in_transcript(record.id, &run.session_id));
        (run.turns, run.usage) = spent.unwrap_or((run.turns, run.usage));
    }

    /// Earlier versions kept what an unfinished run had spent only in its child's transcript.
    fn spent_in_transcript(&self, task: TaskId, child: &SessionId) -> Option<(u32, Usage)> {
        let children = self.task_dir.parent()?.with_file_name(CHILDREN);
        let child = Bundle::at(&children, child.clone(), None);
        // The last turn is an earlier run's if this one never started.
        child.meta().ok().filter(|meta| meta.subagent_task_id == Some(task))?;
        Trace::of(&child).ok()?.turns.last().map(|turn| (turn.replies, turn.usage))
    }

    /// A line that a kill or a power cut tore is passed over.
    fn latest<T>(&self, pick: impl Fn(RunLine) -> Option<T>) -> Option<T> {
        let bytes = fs::read(self.task_dir.join(RUN)).ok()?;
        let lines = bytes.rsplit(|&byte| byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line).ok()).find_map(pick)
    }

    /// Earlier versions ended the log with the report, and noted in the record where it starts.
    fn result_in_log(&self) -> Option<RunResult> {
        let record: serde_json::Value = json_file::read(&self.task_dir.join(RECORD)).ok()?;
        let report_at = record["agent"]["report_at"].as_u64()? as usize;
        let TaskRecord { status, error, .. } = serde_json::from_value(record).ok()?;
        let log = fs::read(self.task_dir.join(LOG)).ok()?;
        let (before, report) = log.split_at_checked(report_at)?;
        let before = String::from_utf8_lossy(before);
        let steps = before.rfind("=== subagent report ===\n")?;
        let says = |outcome| before[steps..].contains(&format!("| outcome: {outcome} |"));
        let stop = match status {
            _ if says("max_tokens") => Stop::MaxTokens,
            _ if says("max_turn_requests") => Stop::MaxTurns,
            _ if says("refusal") => Stop::Refusal,
            TaskStatus::Succeeded => Stop::EndTurn,
            TaskStatus::Failed => Stop::Failed(error.clone().unwrap_or_default()),
            _ => Stop::Cancelled,
        };
        let report = String::from_utf8_lossy(report).trim_end().to_owned();
        Some(RunResult { status, stop, error, report, value: None, steps_bytes: steps as u64 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_version_has_its_result_in_the_log() {
        let dir = tempfile::tempdir().unwrap();
        let head = "→ glob\n=== subagent report ===\na | outcome: refusal | 1\n--- report ---\n";
        let report = "It says\n=== subagent report ===\ntoo.";
        let record = serde_json::json!({
            "id": "bg_1", "session_id": "p", "label": "", "status": "failed",
            "started_at": "2027-01-01T00:00:00Z",
            "agent": {"name": "a", "session_id": "c", "report_at": head.len()},
        });
        fs::write(dir.path().join(RECORD), record.to_string()).unwrap();
        fs::write(dir.path().join(LOG), format!("{head}{report}\n")).unwrap();
        let result = RunFile { task_dir: dir.path().into() }.result().unwrap();
        assert_eq!((&*result.report, result.stop), (report, Stop::Refusal));
        assert_eq!(&head[..result.steps_bytes as usize], "→ glob\n");
    }

    #[test]
    fn an_orphan_of_an_earlier_version_has_its_usage_in_the_transcript() {
        let dir = tempfile::tempdir().unwrap();
        let chat = Bundle::at(dir.path(), "p".parse().unwrap(), None);
        let record = r#"{"id": "bg_1", "session_id": "p", "label": "", "status": "running",
            "started_at": "2027-01-01T00:00:00Z", "agent": {"name": "a", "session_id": "c"}}"#;
        let transcript = r#"{"format":1}
{"turn_started":{"at":"2027-01-01T00:00:00Z"}}
{"replied":{"usage":{"input_tokens":7}}}
"#;
        for (file, text) in [
            ("background/bg_1/meta.json", record),
            ("subagents/c/session.json", r#"{"id": "c", "cwd": "/", "subagentTaskId": "bg_1"}"#),
            ("subagents/c/transcript.jsonl", transcript),
        ] {
            let path = chat.dir().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        assert_eq!(chat.tasks().records()[0].usage().input_tokens, 7);
    }
}
