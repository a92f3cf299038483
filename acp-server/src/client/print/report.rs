//! How a run of print mode ended: its exit code, and its object of JSON.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use agent_client_protocol_schema::v1::{SessionId, StopReason};
use coddy_config::text::{clip, one_line, some_of};
use coddy_store::{AGENT_CARD, TaskRecord, TaskStatus, Term, Usage};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::acp::extensions::Ran;
use crate::client::unattended;

const CANCELLED: u8 = 130;
const MAX_NAMED_FAULTS: usize = 10;

#[derive(Default)]
pub struct Report {
    pub session: Option<SessionId>,
    pub ran: Ran,
    pub was_interrupted: bool,
    /// Those that this run started, at any depth.
    pub tasks: Vec<TaskRecord>,
    /// Of the whole session.
    pub unlanded: Vec<TaskRecord>,
}

pub struct Failure {
    subtype: &'static str,
    message: String,
    /// Stderr has had it as a notice, or the user has done it.
    is_known: bool,
}

impl Failure {
    fn new(subtype: &'static str, message: impl Into<String>) -> Self {
        Self { subtype, message: message.into(), is_known: false }
    }

    fn known(subtype: &'static str, message: &str) -> Self {
        Self { is_known: true, ..Self::new(subtype, message) }
    }

    pub fn exit_code(self) -> ExitCode {
        match self.subtype {
            INTERRUPTED => ExitCode::from(CANCELLED),
            _ if self.is_known => ExitCode::FAILURE,
            _ => coddy_admin::exit_code(Err(anyhow::anyhow!(self.message))),
        }
    }
}

const INTERRUPTED: &str = "error_interrupted";
const OTHER: &str = "error_during_execution";

impl Report {
    pub fn failure(&self, is_strict: bool) -> Option<Failure> {
        let interrupted = Failure::known(INTERRUPTED, "the run was interrupted");
        if self.was_interrupted {
            return Some(interrupted);
        }
        if let Some(breach) = &self.ran.summary.breach {
            let subtype = match breach.of {
                Term::Turns => "error_max_turns",
                Term::Tokens => "error_max_tokens",
                Term::Budget => "error_max_budget_usd",
                Term::Schema => "error_max_structured_output_retries",
            };
            return Some(Failure::new(subtype, &breach.message));
        }
        Some(match self.ran.stop_reason {
            None => Failure::new(OTHER, self.ran.error.as_deref().unwrap_or_default()),
            Some(StopReason::EndTurn) => {
                let faults = Some(self.faults()).filter(|all| is_strict && !all.is_empty())?;
                let faults = some_of(faults.into_iter(), MAX_NAMED_FAULTS);
                Failure::new("error_strict", format!("--strict: {faults}"))
            }
            Some(StopReason::Cancelled) => interrupted,
            Some(StopReason::Refusal) => Failure::new(OTHER, "the model refused the prompt"),
            Some(StopReason::MaxTurnRequests) => Failure::known(
                "error_max_turns",
                "the run reached max_turns of the settings or of the agent",
            ),
            Some(_) => Failure::known(OTHER, "the answer was cut at the model's limit"),
        })
    }

    /// What `--strict` does not let pass.
    fn faults(&self) -> Vec<String> {
        let refused = self.ran.summary.refused.iter().map(|call| {
            let call = one_line(&format!("{} {}", call.tool_name, call.subject));
            format!("a call was refused ({})", clip(call.trim(), 200))
        });
        let children = self.children().filter_map(|task| {
            let check =
                task.agent.as_ref()?.evidence.as_ref().and_then(|it| it.verification.as_ref());
            let fault = match task.status {
                TaskStatus::Succeeded if check.is_some_and(|it| !it.has_passed) => {
                    "is not verified"
                }
                TaskStatus::NeedsInput if task.awaits_answer() => "was not answered",
                TaskStatus::Succeeded | TaskStatus::NeedsInput => return None,
                TaskStatus::Running | TaskStatus::Queued => "is not finished",
                TaskStatus::Stopped => "was stopped",
                _ => "failed",
            };
            Some(format!("{} {fault}", unattended::name(task)))
        });
        // Nobody could have landed the work of the agent that the user named.
        let unlanded = self.unlanded.iter().filter(|task| !self.is_main(task));
        let unlanded = unlanded.map(|task| format!("{} has not landed", unattended::name(task)));
        refused.chain(children).chain(unlanded).collect()
    }

    fn children(&self) -> impl Iterator<Item = &TaskRecord> {
        self.tasks.iter().filter(|it| it.agent.is_some() && !it.is_system() && !self.is_main(it))
    }

    /// Whether it is the run of the session's own agent.
    pub fn is_main(&self, task: &TaskRecord) -> bool {
        let call = task.tool_call_id.as_deref().and_then(|id| id.strip_prefix(AGENT_CARD));
        call.and_then(|rest| rest.strip_prefix('-')).is_some_and(|at| at.parse::<u64>().is_ok())
            && self.session.as_ref().is_some_and(|chat| task.session_id.as_str() == &*chat.0)
    }

    pub fn json(&self, failure: Option<&Failure>, took: Duration) -> impl Serialize + use<'_> {
        let summary = &self.ran.summary;
        let mut object = json!({
            "type": "result",
            "subtype": failure.map_or("success", |it| it.subtype),
            "is_error": failure.is_some(),
            "errors": Vec::from_iter(failure.map(|it| &it.message)),
            "result": summary.answer.trim(),
            "session_id": self.session,
            "stop_reason": self.ran.stop_reason,
            "duration_ms": took.as_millis() as u64,
            "num_turns": summary.turns,
            "usage": tokens(summary.usage),
            "total_cost_usd": if summary.usage.total_tokens() == 0 { Some(0.0) } else { summary.usage.cost },
            "permission_denials": summary.refused,
            "permission_denials_count": summary.refused_count,
            "agent": self.tasks.iter().find(|task| self.is_main(task)).and_then(child),
            "unlanded": Vec::from_iter(self.unlanded.iter().filter_map(unlanded)),
        });
        if let Some(value) = &summary.value {
            object["structured_output"] = value.clone();
        }
        Object { fields: object, children: self }
    }
}

#[derive(Serialize)]
struct Object<'a> {
    #[serde(flatten)]
    fields: Value,
    #[serde(serialize_with = "one_by_one")]
    children: &'a Report,
}

/// Ten thousand of them would be large as values.
fn one_by_one<S: Serializer>(report: &&Report, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(report.children().filter_map(child))
}

/// For a command that failed before it had a report.
pub fn print_early_failure(message: &str) {
    let failure = Failure::new(OTHER, message.trim());
    // With stdout closed, stderr and the exit code still tell.
    let _ = print_line(&Report::default().json(Some(&failure), Duration::ZERO));
}

pub fn print_line(value: &impl Serialize) -> io::Result<()> {
    let (mut line, mut stdout) = (serde_json::to_vec(value)?, io::stdout().lock());
    line.push(b'\n');
    stdout.write_all(&line).and_then(|()| stdout.flush())
}

/// Under Claude Code's names, where the input leaves out what the cache read or wrote.
fn tokens(usage: Usage) -> Value {
    let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
    json!({
        "input_tokens": usage.input_tokens.saturating_sub(cached),
        "cache_read_input_tokens": usage.cache_read_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
        "output_tokens": usage.output_tokens,
    })
}

fn child(task: &TaskRecord) -> Option<Value> {
    let run = task.agent.as_ref()?;
    Some(json!({
        "task_id": task.id,
        "session_id": run.session_id,
        "parent_session_id": task.session_id,
        "agent": run.name,
        "description": task.label,
        "phase": run.phase,
        "model": run.model,
        "status": task.status,
        "error": task.error,
        "num_turns": run.turns,
        "usage": tokens(run.usage),
        "cost_usd": run.usage.cost,
        "evidence": run.evidence,
        "landing": run.landing.as_ref().map(|it| it.state),
    }))
}

fn unlanded(task: &TaskRecord) -> Option<Value> {
    let run = task.agent.as_ref()?;
    Some(json!({
        "task_id": task.id,
        "parent_session_id": task.session_id,
        "description": task.label,
        "branch": run.branch,
        "files": Vec::from_iter(run.changed_files.iter().map(|path| path.to_string_lossy())),
        "why": run.landing.as_ref().and_then(|it| it.why.as_ref()),
    }))
}
