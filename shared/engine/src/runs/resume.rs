//! Finding the child that a spec wants to continue, and the reasons why it may not be.

use std::sync::Arc;

use coddy_config::RealPath;
use coddy_config::text::clip;
use coddy_store::TaskStatus::{NeedsInput, Orphaned, Stopped, TimedOut};
use coddy_store::{RunSpec, SessionId, SessionMeta, TaskId, TaskRecord};

use super::Origin;
use crate::Session;
use crate::error::or_warn;
use crate::session::tasks::TaskView;

/// The child that is to do `spec`, and its metadata if it has worked before.
pub(super) fn child_for(
    spec: &mut RunSpec,
    origin: &Origin,
) -> Result<(SessionId, Option<SessionMeta>), String> {
    if let Some(child) = &origin.child {
        return Ok((child.id.clone(), child.meta.clone()));
    }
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
        runner: next.runner.or(first.runner),
        fork: first.fork || next.fork,
        files: [first.files, next.files].concat(),
        write_scope: first.write_scope,
        description: next.description.or(first.description),
        model: next.model.or(first.model),
        reasoning: next.reasoning.or(first.reasoning),
        token_budget: next.token_budget.or(first.token_budget),
        cost_budget: next.cost_budget.or(first.cost_budget),
        output_schema: next.output_schema.or(first.output_schema),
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
    if last.agent.as_ref().is_some_and(|run| run.workflow.is_some()) {
        return Err("it is a workflow; go on with it through run_workflow".into());
    }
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
    let is_here = meta.cwd.real_path().is_ok_and(|cwd| cwd == parent.workspace().root());
    if !is_here && meta.worktree_place.is_none() {
        let (folder, remedy) = (meta.cwd.display(), "start a new subagent for the task here");
        return Err(format!("it worked in {folder}, and this session has moved; {remedy}"));
    }
    if let Some(earlier) = parent.bundle.tasks().run(last.id).spec() {
        // A resume that never left the queue has not told the child its prompt, or its answer.
        if was_cut_off_before_start(last) && meta.subagent_task_id != Some(last.id) {
            *spec = joined(earlier.clone(), std::mem::take(spec))?;
        }
        inherit(spec, earlier, last.status == NeedsInput);
    }
    Ok((id.clone(), Some(SessionMeta { id, ..meta })))
}

/// A child keeps its schema. After a question the same work goes on, so more is kept.
fn inherit(spec: &mut RunSpec, earlier: RunSpec, has_asked: bool) {
    spec.output_schema = spec.output_schema.take().or(earlier.output_schema);
    if has_asked {
        spec.timeout_seconds = spec.timeout_seconds.or(earlier.timeout_seconds);
        spec.expected_seconds = spec.expected_seconds.or(earlier.expected_seconds);
        if spec.model.is_none() {
            spec.reasoning = spec.reasoning.take().or(earlier.reasoning);
        }
    }
}

/// The runs of `child` that ended on a question since it last ended otherwise, the latest first.
pub(super) fn questions(parent: &Arc<Session>, child: &SessionId) -> Vec<TaskRecord> {
    let runs = TaskView::for_model(parent).list().into_iter().rev();
    runs.filter(|task| task.is_run_of(child)).take_while(|task| task.status == NeedsInput).collect()
}

pub(super) fn mark_answered(mut question: TaskRecord, next: TaskId, parent: &Session) {
    if let Some(run) = &mut question.agent {
        (run.answered_in, run.landing) = (Some(next), None);
    }
    or_warn(parent.bundle.tasks().save(&question));
}

fn was_cut_off_before_start(task: &TaskRecord) -> bool {
    let has_run = task.agent.as_ref().is_some_and(|run| run.turns > 0);
    matches!(task.status, Orphaned | Stopped | TimedOut) && !has_run
}
