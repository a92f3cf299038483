//! Finding the child that a call wants to continue, and the reasons why it may not be.

use std::sync::Arc;

use coddy_catalog::{HookEvent, Tool};
use coddy_config::text::clip;
use coddy_store::TaskStatus::{Orphaned, Stopped, TimedOut};
use coddy_store::{SessionId, SessionMeta, TaskId, TaskRecord, Trace};

use super::Spawn;
use crate::Session;
use crate::tasks::TaskView;
use crate::turn::Turn;

/// The child behind a task id of `parent`, or the session id as it is.
pub(super) fn session_named(parent: &Arc<Session>, name: &str) -> Result<SessionId, String> {
    let Ok(task) = name.parse::<TaskId>() else { return name.trim().parse() };
    let run = TaskView::for_model(parent).record(task).map_err(|error| error.to_string())?.agent;
    run.map(|run| run.session_id).ok_or_else(|| format!("{task} is a command, not a subagent"))
}

/// Resuming a child that was cut off before its start means starting it, with both prompts.
/// Gives the call that does so, and the id of the child.
pub(super) fn unstarted(turn: &Turn, call: &Spawn) -> Option<(Spawn, SessionId)> {
    let parent = &turn.session;
    let id = session_named(parent, call.resume.as_ref()?).ok()?;
    // The transcript has the first call as the model wrote it, which a hook may have changed.
    if parent.bundle.child(id.clone()).has_messages() || turn.hooks.has(HookEvent::PreToolUse) {
        return None;
    }
    let mut runs = TaskView::for_model(parent).list();
    runs.retain(|task| task.is_run_of(&id));
    let was_cut_off = |task: &TaskRecord| {
        let has_run = task.agent.as_ref().is_some_and(|run| run.turns > 0);
        matches!(task.status, Orphaned | Stopped | TimedOut) && !has_run
    };
    let call_id = runs.first().filter(|_| runs.iter().all(was_cut_off))?.tool_call_id.as_ref()?;
    let trace = Trace::of(&parent.bundle).ok()?;
    let mut spawns = trace.calls().filter(|call| call.tool == Tool::SpawnAgent.name());
    let first = Spawn::parse(&spawns.find(|call| call.id == *call_id)?.arguments).ok()?;
    // A worktree is named after its child, and this one's may be half checked out.
    let mut worktrees = runs.iter().filter_map(|task| task.agent.as_ref()?.worktree.as_ref());
    let id = if worktrees.any(|path| path.exists()) { SessionId::mint() } else { id };
    Some((call.following(first)?, id))
}

/// The metadata of a finished child of `parent` that can go on where it is.
pub(super) fn find(parent: &Arc<Session>, name: &str) -> Result<SessionMeta, String> {
    let refuse = |why: &str| format!("cannot resume {}: {why}", clip(name, 60));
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
