//! `check_agents`, `inspect_agent`, `send_message` and `stop_agent`: views of the task pool and
//! the store, by agent rather than by task.

pub(super) mod detached;
mod inspect;
mod messages;

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use coddy_config::text::duration;
use coddy_store::{
    Bundle, History, Outcome, Purpose, SessionId, StoreError, TaskRecord, TaskStatus,
};
use coddy_tools::lenient;
use schemars::JsonSchema;
use serde::Deserialize;

pub(super) use self::inspect::InspectAgent;
pub(super) use self::messages::SendMessage;
use super::Unasked;
use crate::Session;
use crate::runs::resume::session_named;
use crate::session::Child;
use crate::session::tasks::TaskView;
use crate::turn::Call;

/// How long providers commonly keep a prompt cached.
const CACHE_WARM_FOR: Duration = Duration::from_secs(5 * 60);
const MAX_LISTED: usize = 200;
const STOPPED_LOG_LINES: u64 = 20;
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
        let session = &call.turn.session;
        let lines = match self.scope.as_deref().unwrap_or("children") {
            "children" => {
                children(session).iter().map(|task| describe_run(task, session)).collect()
            }
            "workspace" => describe_neighbours(session),
            _ => return Err("scope is either children or workspace".into()),
        };
        Ok(Outcome::success(match lines.len().saturating_sub(MAX_LISTED) {
            _ if lines.is_empty() => "This session has no subagents.".into(),
            0 => lines.join("\n"),
            left_out => {
                format!("({left_out} older ones are left out)\n{}", lines[left_out..].join("\n"))
            }
        }))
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
        let caller = &call.turn.session;
        let id = &addressee(&self.id, caller)?;
        let running = caller.tasks.find_child(id);
        let Some(run) = running.as_ref().and_then(|child| child.run()) else {
            return match caller.bundle.find(id).filter(|_| id != caller.id()) {
                None => Err(format!(
                    "{id} is not in this session's spawn tree; check_agents lists what is"
                )),
                Some(_) if caller.roster.stop_idle(id) => {
                    Ok(Outcome::success(format!("Stopped {id}, which was idle.")))
                }
                Some(_) => Ok(Outcome::success(format!("{id} is not running here."))),
            };
        };
        TaskView::for_model(&run.parent).stop(run.task.id).await?;
        match run.parent.id() == caller.id() {
            true => super::tasks::show(run.task.id, Some(STOPPED_LOG_LINES), call),
            false => Ok(Outcome::success(format!("Stopped {id}."))),
        }
    }
}

/// Every open chat and running child in the workspace of `session`, which is among them.
fn neighbours(session: &Session) -> Vec<Arc<Session>> {
    // What runs unattended reaches only its own family.
    if session.root().job().is_some() {
        return session.root().tasks.descendants();
    }
    let is_here =
        |chat: &Arc<Session>| chat.is_chat() && chat.opened_in() == session.root().opened_in();
    let chats = session.engine.open_sessions().into_iter().filter(is_here);
    let all = chats.flat_map(|chat| [chat.clone()].into_iter().chain(chat.tasks.descendants()));
    all.filter(|other| {
        other.runs().all(|run| matches!(run.purpose, Purpose::Delegated | Purpose::Direct))
    })
    .collect()
}

fn addressee(id: &str, caller: &Arc<Session>) -> Result<SessionId, String> {
    match caller.run() {
        Some(run) if id.trim() == "parent" => Ok(run.parent.id().clone()),
        _ => session_named(caller, id),
    }
}

/// The latest run of each child, with the replies and the usage of all its runs.
fn children(session: &Arc<Session>) -> Vec<TaskRecord> {
    let mut latest = HashMap::<_, TaskRecord>::new();
    for mut task in TaskView::for_model(session).list() {
        let Some(run) = &mut task.agent else { continue };
        if let Some(earlier) = latest.remove(&run.session_id).and_then(|earlier| earlier.agent) {
            run.turns += earlier.turns;
            run.usage += earlier.usage;
        }
        latest.insert(run.session_id.clone(), task);
    }
    let mut tasks = Vec::from_iter(latest.into_values());
    tasks.sort_by_key(|task| task.id);
    tasks
}

fn describe_run(task: &TaskRecord, parent: &Session) -> String {
    let Some(run) = &task.agent else { return String::new() };
    let state = match task.status {
        TaskStatus::Queued => "queued",
        TaskStatus::Running => "busy",
        TaskStatus::NeedsInput => "waiting for an answer",
        _ if parent.roster.idle(&run.session_id).is_some() => "idle",
        _ => "stopped",
    };
    let mut line = format!("{} {state}, {} messages: {}", run.session_id, run.turns, task.line());
    if task.finished_at.is_some() {
        let warmth = if task.silence() < CACHE_WARM_FOR { "likely warm" } else { "likely cold" };
        let _ = write!(line, "; prompt cache {warmth}");
    }
    line
}

fn describe_neighbours(asker: &Session) -> Vec<String> {
    let (mut families, mut lines) = (HashMap::new(), Vec::new());
    for session in neighbours(asker) {
        let you = if session.id() == asker.id() { " (you)" } else { "" };
        let (id, title) = (session.id(), session.title());
        if let Some(Child { parent, .. }) = session.run() {
            let family = families.entry(parent.id().clone()).or_insert_with(|| children(parent));
            if let Some(task) = family.iter().find(|task| task.is_run_of(id)) {
                lines.push(format!(
                    "{}; child of {}{you}",
                    describe_run(task, parent),
                    parent.id()
                ));
            }
            continue;
        }
        let state = if session.turns.running().is_some() { "busy" } else { "idle" };
        lines.push(match figures(&session.bundle) {
            Ok((messages, facts)) => {
                format!("{id} {state}, {messages} messages: chat {title:?} ({facts}){you}")
            }
            Err(error) => format!("{id} {state}: chat {title:?} ({error}){you}"),
        });
    }
    lines
}

/// A chat's replies, and its age and what it has spent. No task keeps these for it.
fn figures(chat: &Bundle) -> Result<(u32, String), StoreError> {
    let mut history = History::default();
    chat.for_each_event(|event| history.apply(&event, drop))?;
    let age = chat.meta()?.created_at.map(|at| coddy_store::now().duration_since(at));
    let age = age.map(|age| format!("started {} ago, ", duration(age.unsigned_abs())));
    let usage = history.usage(|id| chat.tasks().usage(id));
    Ok((history.replies, format!("{}{usage}", age.unwrap_or_default())))
}
