//! `check_agents`, `inspect_agent`, `send_message` and `stop_agent`: views of the task pool and
//! the store, by agent rather than by task.

pub(super) mod detached;
mod inspect;
mod messages;

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use coddy_config::text::duration;
use coddy_store::{Bundle, Event, History, Outcome, SessionId, StoreError, TaskRecord, TaskStatus};
use coddy_tools::lenient;
use schemars::JsonSchema;
use serde::Deserialize;

pub(super) use self::inspect::InspectAgent;
pub(super) use self::messages::SendMessage;
use super::Unasked;
use crate::Session;
use crate::runs::resume::session_named;
use crate::session::tasks::TaskView;
use crate::turn::{Call, Turn};

/// How long providers commonly keep a prompt cached.
const CACHE_WARM_FOR: Duration = Duration::from_secs(5 * 60);
const MAX_LISTED: usize = 200;
const STOPPED_LOG_LINES: usize = 20;
const ID_ALIASES: &[&str] = &["agent_id", "session_id", "task_id"];

/// List agents with their state and cost.
#[derive(Deserialize, JsonSchema)]
pub(super) struct CheckAgents {
    #[serde(default, deserialize_with = "lenient::text")]
    #[schemars(extend("enum" = ["children", "workspace"]))]
    scope: Option<String>,
}

impl Unasked for CheckAgents {
    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        check(self.scope, &call.turn.session).map(Outcome::success)
    }
}

/// Stop a subagent.
#[derive(Deserialize, JsonSchema)]
pub(super) struct StopAgent {
    /// Session or task id
    #[schemars(extend("aliases" = ID_ALIASES))]
    id: String,
}

impl Unasked for StopAgent {
    const SUBJECT: &str = "id";

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        stop(&addressee(&self.id, &call.turn.session)?, call.turn).await
    }
}

fn addressee(id: &str, caller: &Arc<Session>) -> Result<SessionId, String> {
    match caller.run() {
        Some(run) if id.trim() == "parent" => Ok(run.parent.id().clone()),
        _ => session_named(caller, id),
    }
}

fn check(scope: Option<String>, session: &Arc<Session>) -> Result<String, String> {
    let lines = match scope.as_deref().unwrap_or("children") {
        "children" => children(session),
        "workspace" => session.neighbours().iter().map(|other| describe(other, session)).collect(),
        _ => return Err("scope is either children or workspace".into()),
    };
    Ok(match lines.len().saturating_sub(MAX_LISTED) {
        _ if lines.is_empty() => "This session has no subagents.".into(),
        0 => lines.join("\n"),
        left_out => {
            format!("({left_out} older ones are left out)\n{}", lines[left_out..].join("\n"))
        }
    })
}

/// One line for each child, about its latest run.
fn children(session: &Arc<Session>) -> Vec<String> {
    let mut seen = HashSet::new();
    let latest_first = TaskView::for_model(session).list().into_iter().rev();
    let latest = latest_first
        .filter(|task| task.agent.as_ref().is_some_and(|run| seen.insert(run.session_id.clone())));
    let mut lines: Vec<_> = latest.map(|task| describe_run(&task, session)).collect();
    lines.reverse();
    lines
}

fn describe_run(task: &TaskRecord, parent: &Session) -> String {
    let Some(run) = &task.agent else { return String::new() };
    let state = match task.status {
        TaskStatus::Queued => "queued",
        TaskStatus::Running => "busy",
        _ if parent.roster.idle_plan(&run.session_id).is_some() => "idle",
        _ => "stopped",
    };
    let mut line = format!("{} {state}, {} messages: {}", run.session_id, run.turns, task.line());
    if task.finished_at.is_some() {
        let warmth = if task.silence() < CACHE_WARM_FOR { "likely warm" } else { "likely cold" };
        let _ = write!(line, "; prompt cache {warmth}");
    }
    line
}

fn describe(session: &Arc<Session>, asker: &Session) -> String {
    let you = if session.id() == asker.id() { " (you)" } else { "" };
    match session.run() {
        Some(run) => format!(
            "{}; child of {}{you}",
            describe_run(&run.task.record(), &run.parent),
            run.parent.id()
        ),
        None => {
            let state = if session.running_turn().is_some() { "busy" } else { "idle" };
            let (id, title) = (session.id(), session.title());
            match figures(&session.bundle) {
                Ok((messages, facts)) => {
                    format!("{id} {state}, {messages} messages: chat {title:?} ({facts}){you}")
                }
                Err(error) => format!("{id} {state}: chat {title:?} ({error}){you}"),
            }
        }
    }
}

/// A chat's replies, and its age and what it has spent. No task keeps these for it.
fn figures(chat: &Bundle) -> Result<(u32, String), StoreError> {
    let (mut history, mut replies) = (History::default(), 0);
    chat.for_each_event(|event| {
        replies += u32::from(matches!(event, Event::Replied(_)));
        history.apply(&event, drop);
    })?;
    let age = chat.meta()?.created_at.map(|at| coddy_store::now().duration_since(at));
    let age = age.map(|age| format!("started {} ago, ", duration(age.unsigned_abs())));
    Ok((replies, format!("{}{}", age.unwrap_or_default(), history.usage)))
}

async fn stop(id: &SessionId, turn: &Turn) -> Result<Outcome, String> {
    let caller = &turn.session;
    let running = caller.tasks.find_child(id);
    let Some(run) = running.as_ref().and_then(|child| child.run()) else {
        return match caller.bundle.find(id).filter(|_| id != caller.id()) {
            None => {
                Err(format!("{id} is not in this session's spawn tree; check_agents lists what is"))
            }
            Some(_) if caller.roster.stop_idle(id) => {
                Ok(Outcome::success(format!("Stopped {id}, which was idle.")))
            }
            Some(_) => Ok(Outcome::success(format!("{id} is not running here."))),
        };
    };
    let tasks = TaskView::for_model(&run.parent);
    tasks.stop(run.task.id).await.map_err(|error| error.to_string())?;
    match run.parent.id() == caller.id() {
        true => super::tasks::show(&tasks, run.task.id, STOPPED_LOG_LINES, turn)
            .map_err(|e| e.to_string()),
        false => Ok(Outcome::success(format!("Stopped {id}."))),
    }
}
