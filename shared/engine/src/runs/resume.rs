//! Finding the child that a spec wants to continue, and the reasons why it may not be.

use std::sync::Arc;

use coddy_config::text::clip;
use coddy_store::TaskStatus::{Orphaned, Stopped, TimedOut};
use coddy_store::{RunSpec, SessionId, SessionMeta, TaskId, TaskRecord};

use super::Origin;
use crate::Session;
use crate::session::tasks::TaskView;

/// The child that is to do `spec`, and its metadata if it has worked before.
pub(super) fn child_for(
    spec: &mut RunSpec,
    origin: &Origin,
) -> Result<(SessionId, Option<SessionMeta>), String> {
    let Some(name) = spec.resume.clone() else { return Ok((SessionId::mint(), None)) };
    find(&name, spec, origin).map_err(|why| format!("cannot resume {}: {why}", clip(&name, 60)))
}

/// The child behind a task id of `parent`, or the session id as it is.
pub(crate) fn session_named(parent: &Arc<Session>, name: &str) -> Result<SessionId, String> {
    let Ok(task) = name.parse::<TaskId>() else { return name.trim().parse() };
    let run = TaskView::for_model(parent).record(task)?.agent;
    run.map(|run| run.session_id).ok_or_else(|| format!("{task} is a command, not a subagent"))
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
        fork: first.fork || next.fork,
        files: [first.files, next.files].concat(),
        write_scope: first.write_scope,
        description: next.description.or(first.description),
        model: next.model.or(first.model),
        reasoning: next.reasoning.or(first.reasoning),
        token_budget: next.token_budget.or(first.token_budget),
        cost_budget: next.cost_budget.or(first.cost_budget),
        ..next
    })
}

/// A finished child that can go on where it is. One that never started gets its task into `spec`.
fn find(
    name: &str,
    spec: &mut RunSpec,
    origin: &Origin,
) -> Result<(SessionId, Option<SessionMeta>), String> {
    let parent = &origin.parent;
    let id = session_named(parent, name)?;
    let mut runs = TaskView::for_model(parent).list();
    runs.retain(|task| task.is_run_of(&id));
    let last = runs
        .last()
        .ok_or("it is not a subagent run of this session; background_list shows those")?;
    if let Some(task) = runs.iter().find(|task| task.status.is_unfinished()) {
        let remedy = "wait for it with background_wait or stop it with background_stop first";
        return Err(format!("it is still in flight as {}; {remedy}", task.id));
    }
    let bundle = parent.bundle.child(id.clone());
    if !bundle.has_messages() && runs.iter().all(was_cut_off_before_start) {
        let stored = parent.bundle.tasks().run(last.id).spec();
        let earlier = stored.or_else(|| origin.tools.spec_of_calls(&runs, origin.turn?));
        let why = "it never started, and its prompt is not kept; start a new subagent";
        *spec = joined(earlier.ok_or(why)?, std::mem::take(spec))?;
        return Ok((id, None));
    }
    if !bundle.exists() || !bundle.has_messages() {
        let why = "its transcript is not on disk (it never started, or was deleted)";
        return Err(format!("{why}; start a new subagent"));
    }
    let meta = bundle.meta()?;
    let is_here = meta.cwd.canonicalize().is_ok_and(|cwd| cwd == parent.workspace().root());
    if !is_here && meta.worktree_place.is_none() {
        let (folder, remedy) = (meta.cwd.display(), "start a new subagent for the task here");
        return Err(format!("it worked in {folder}, and this session has moved; {remedy}"));
    }
    Ok((id.clone(), Some(SessionMeta { id, ..meta })))
}

fn was_cut_off_before_start(task: &TaskRecord) -> bool {
    let has_run = task.agent.as_ref().is_some_and(|run| run.turns > 0);
    matches!(task.status, Orphaned | Stopped | TimedOut) && !has_run
}
