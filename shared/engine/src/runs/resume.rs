//! Finding the child that a call wants to continue, and the reasons why it may not be.

use std::sync::Arc;

use coddy_catalog::Tool;
use coddy_config::text::clip;
use coddy_store::TaskStatus::{Orphaned, Stopped, TimedOut};
use coddy_store::{SessionId, SessionMeta, TaskId, TaskRecord, Trace};

use super::Spawn;
use crate::Session;
use crate::session::tasks::TaskView;
use crate::turn::Turn;

/// The child behind a task id of `parent`, or the session id as it is.
pub(crate) fn session_named(parent: &Arc<Session>, name: &str) -> Result<SessionId, String> {
    let Ok(task) = name.parse::<TaskId>() else { return name.trim().parse() };
    let run = TaskView::for_model(parent).record(task).map_err(|error| error.to_string())?.agent;
    run.map(|run| run.session_id).ok_or_else(|| format!("{task} is a command, not a subagent"))
}

/// The child that `name` means and its runs, if each was cut off before the child had started.
pub(crate) fn unstarted(parent: &Arc<Session>, name: &str) -> Option<(SessionId, Vec<TaskRecord>)> {
    let id = session_named(parent, name).ok()?;
    if parent.bundle.child(id.clone()).has_messages() {
        return None;
    }
    let mut runs = TaskView::for_model(parent).list();
    runs.retain(|task| task.is_run_of(&id));
    let was_cut_off = |task: &TaskRecord| {
        let has_run = task.agent.as_ref().is_some_and(|run| run.turns > 0);
        matches!(task.status, Orphaned | Stopped | TimedOut) && !has_run
    };
    (!runs.is_empty() && runs.iter().all(was_cut_off)).then_some((id, runs))
}

/// Resuming such a child means starting it, with the prompts of those `runs` and of `call`.
pub(crate) fn late_start(turn: &Turn, runs: &[TaskRecord], call: Spawn) -> Result<Spawn, String> {
    let trace = Trace::of(&turn.session.bundle).map_err(|error| error.to_string())?;
    let name = call.resume.clone().unwrap_or_default();
    let calls = runs.iter().map(|run| call_behind(run, &trace, turn));
    let Some(earlier) = calls.reduce(|earlier, later| later?.following(earlier?)) else {
        return Ok(call);
    };
    earlier.and_then(|earlier| call.following(earlier)).map_err(|why| refusal(&name, &why))
}

fn call_behind(run: &TaskRecord, trace: &Trace, turn: &Turn) -> Result<Spawn, String> {
    let refuse = |why: &str| format!("it never started, and {why}; start a new subagent");
    let (tool, id) = (Tool::SpawnAgent.name(), run.tool_call_id.as_ref());
    let call = trace.calls().find(|call| call.tool == tool && Some(&call.id) == id);
    let call = call.ok_or_else(|| refuse("its prompt is not kept"))?;
    // The transcript has the call as the model wrote it.
    if turn.hook_may_rewrite(tool, &call.arguments) {
        return Err(refuse("a PreToolUse hook may have changed its call"));
    }
    Spawn::parse(&turn.as_run(tool, &call.arguments))
}

fn refusal(name: &str, why: &str) -> String {
    format!("cannot resume {}: {why}", clip(name, 60))
}

/// The metadata of a finished child of `parent` that can go on where it is.
pub(crate) fn find(parent: &Arc<Session>, name: &str) -> Result<SessionMeta, String> {
    let refuse = |why: &str| refusal(name, why);
    let id = session_named(parent, name).map_err(|why| refuse(&why))?;
    let tasks = TaskView::for_model(parent).list();
    let mut runs = tasks.iter().filter(|task| task.is_run_of(&id)).peekable();
    if runs.peek().is_none() {
        return Err(refuse(
            "it is not a subagent run of this session; background_list shows those",
        ));
    }
    if let Some(task) = runs.find(|task| task.status.is_unfinished()) {
        let remedy = "wait for it with background_wait or stop it with background_stop first";
        return Err(refuse(&format!("it is still in flight as {}; {remedy}", task.id)));
    }
    let bundle = parent.bundle.child(id);
    if !bundle.exists() || !bundle.has_messages() {
        return Err(refuse(
            "its transcript is not on disk (it never started, or was deleted); start a new \
             subagent",
        ));
    }
    let meta = bundle.meta().map_err(|error| refuse(&error.to_string()))?;
    let is_here = meta.cwd.canonicalize().is_ok_and(|cwd| cwd == parent.workspace().root());
    if !is_here && meta.worktree_place.is_none() {
        let remedy = "start a new subagent for the task here";
        return Err(refuse(&format!(
            "it worked in {}, and this session has moved; {remedy}",
            meta.cwd.display()
        )));
    }
    Ok(SessionMeta { id: bundle.id().clone(), ..meta })
}
