//! Finding the child that a spec wants to continue, and the reasons why it may not be.

use std::sync::Arc;

use coddy_config::text::clip;
use coddy_store::TaskStatus::{Orphaned, Stopped, TimedOut};
use coddy_store::{RunSpec, SessionId, SessionMeta, TaskId, TaskRecord};

use crate::Session;
use crate::session::tasks::TaskView;

/// The child that is to do `spec`, and its metadata if it has worked before.
pub(super) fn child_for(
    spec: &mut RunSpec,
    parent: &Arc<Session>,
) -> Result<(SessionId, Option<SessionMeta>), String> {
    let Some(name) = spec.resume.clone() else { return Ok((SessionId::mint(), None)) };
    let Some((child, runs)) = unstarted(parent, &name) else {
        let meta = find(parent, &name)?;
        return Ok((meta.id.clone(), Some(meta)));
    };
    let earlier = runs.last().and_then(|last| parent.bundle.tasks().run(last.id).spec());
    let earlier = earlier.ok_or_else(|| {
        refusal(&name, "it never started, and its prompt is not kept; start a new subagent")
    })?;
    *spec = joined(earlier, std::mem::take(spec)).map_err(|why| refusal(&name, why))?;
    Ok((child, None))
}

/// The child behind a task id of `parent`, or the session id as it is.
pub(crate) fn session_named(parent: &Arc<Session>, name: &str) -> Result<SessionId, String> {
    let Ok(task) = name.parse::<TaskId>() else { return name.trim().parse() };
    let run = TaskView::for_model(parent).record(task)?.agent;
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

/// One spec for the work of `first`, which never ran, and then that of `next`.
pub(crate) fn joined(first: RunSpec, next: RunSpec) -> Result<RunSpec, &'static str> {
    let agrees = (next.agent.is_none() || next.agent == first.agent)
        && (next.write_scope.is_empty() || next.write_scope == first.write_scope);
    if !agrees {
        return Err("it was spawned with another agent or write_scope; leave those out");
    }
    Ok(RunSpec {
        prompt: format!("{}\n\n{}", first.prompt, next.prompt),
        agent: first.agent,
        isolated: first.isolated || next.isolated,
        write_scope: first.write_scope,
        description: next.description.or(first.description),
        model: next.model.or(first.model),
        reasoning: next.reasoning.or(first.reasoning),
        token_budget: next.token_budget.or(first.token_budget),
        cost_budget: next.cost_budget.or(first.cost_budget),
        ..next
    })
}

fn refusal(name: &str, why: &str) -> String {
    format!("cannot resume {}: {why}", clip(name, 60))
}

/// The metadata of a finished child of `parent` that can go on where it is.
fn find(parent: &Arc<Session>, name: &str) -> Result<SessionMeta, String> {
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
