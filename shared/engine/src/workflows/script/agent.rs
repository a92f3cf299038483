//! `agent()`: an ordinary run, which starts anew, goes on from its transcript, or has ended already.

use coddy_catalog::Tool;
use coddy_config::text::{clip, one_line};
use coddy_script::AgentStep;
use coddy_store::{AgentEnd, Card, Event, Outcome, RunResult, RunSpec, SessionId, StepKey};
use coddy_store::{StepResult, Stop, TaskId, TaskRecord, TaskStatus, Usage};
use serde_json::{Value, json};

use super::driver::{Failure, Shared};
use crate::permission::Need;
use crate::runs::{self, KnownChild, Origin, RunHandle, plan};
use crate::session::tasks::{MAX_LABEL_CHARS, report};
use crate::turn::leftover::Leftover;
use crate::turn::{Call, Turn, scripted};

const MAX_CARD_CHARS: usize = 200;

/// All that decides what the agent does. Its label and its phase only say how it is shown.
pub(super) fn asked(step: &AgentStep) -> Value {
    let AgentStep { prompt, schema, model, effort, isolated, agent_type, fork, .. } = step;
    let AgentStep { files, verify, write_scope, .. } = step;
    let schema = schema.as_deref();
    json!({"agent": [
        prompt, schema, model, effort, isolated, agent_type, fork, files, verify, write_scope,
    ]})
}

pub(super) fn label(step: &AgentStep) -> String {
    let start = || clip(&one_line(&clip(step.prompt.trim(), 200)), MAX_LABEL_CHARS).into_owned();
    step.label.clone().unwrap_or_else(start)
}

/// `earlier` is its session, if it was cut off.
pub(super) async fn run(
    step: AgentStep,
    (key, earlier): (&StepKey, Option<SessionId>),
    id: &str,
    shared: &Shared<'_>,
) -> Result<StepResult, Failure> {
    let (turn, files) = (shared.turn, step.files.clone());
    let attachments = &shared.agents.attachments;
    let child = match recover(earlier, turn).await? {
        Recovered::Ended(result) => {
            attachments.release(&files);
            return Ok(result);
        }
        Recovered::ToRun(child) => *child,
    };
    if child.meta.is_none() {
        shared.journal.lock().start(key, Some(&child.id))?;
    }
    let (call, spec, spent) = (scripted::call(turn, id, &shared.agents), spec(step), child.spent);
    let subject = turn.config.secrets.redact(&plan::label(&spec)).into_owned();
    let card = Card { tool: Tool::SpawnAgent.name().into(), subject, location: None };
    turn.session.record(Event::CallStarted { id: id.into(), card: card.clone(), asks: false })?;

    attachments.refresh(&files, &call.context);
    let started = Box::pin(start(spec, child, &card, &call, shared)).await;
    attachments.release(&files);
    let (ended, task) = match started {
        Ok(run) => {
            shared.notes.lock().extend(run.notes.iter().cloned());
            (finish(&run, spent, turn).await, Some(run.task.id))
        }
        Err(failure) => (Err(failure), None),
    };
    let outcome = match &ended {
        Ok(StepResult { agent: Some(AgentEnd { failure: Some(why), .. }), .. })
        | Err(Failure::Throw(why)) => Outcome::failure(why),
        Ok(StepResult { value, .. }) => {
            let text = report::as_text(value);
            Outcome::success(clip(&turn.config.secrets.redact(&text), MAX_CARD_CHARS))
        }
        Err(Failure::Halt(stop)) => Outcome::failure(stop.error().unwrap_or("It was stopped.")),
    };
    let outcome = Outcome { reports: Vec::from_iter(task), ..outcome };
    turn.session.record_or_log(Event::CallEnded { id: id.into(), outcome });
    ended
}

fn spec(step: AgentStep) -> RunSpec {
    RunSpec {
        agent: Some(step.agent_type.map_or("general".into(), |name| name.trim().to_lowercase())),
        prompt: step.prompt,
        description: step.label,
        phase: Some(step.phase.unwrap_or_default()),
        output_schema: step.schema.as_deref().cloned(),
        model: step.model.filter(|name| !name.eq_ignore_ascii_case("inherit")),
        reasoning: step.effort,
        isolated: step.isolated,
        fork: step.fork,
        files: step.files,
        verify: step.verify,
        write_scope: step.write_scope,
        ..RunSpec::default()
    }
}

async fn start(
    mut spec: RunSpec,
    child: KnownChild,
    card: &Card,
    call: &Call<'_>,
    shared: &Shared<'_>,
) -> Result<RunHandle, Failure> {
    let mut arguments = json!({
        "agent": spec.agent, "prompt": spec.prompt, "description": spec.description,
        "model": spec.model, "isolation": spec.isolated.then_some("worktree"),
    });
    if let Some(arguments) = arguments.as_object_mut() {
        arguments.retain(|_, value| !value.is_null());
    }
    let permitted =
        scripted::permit(call, Tool::SpawnAgent, card, Need::Nothing, arguments.to_string()).await;
    if let Some(rewritten) = permitted.map_err(|why| Failure::Halt(Stop::Failed(why)))? {
        let text = |name: &str| rewritten[name].as_str().map(str::to_owned);
        spec.agent = text("agent").map(|name| name.to_lowercase()).or(spec.agent);
        spec.prompt = text("prompt").unwrap_or(spec.prompt);
        spec.model = text("model");
        spec.isolated |= rewritten["isolation"] == "worktree";
    }
    spec.resume = child.meta.is_some().then(|| child.id.to_string());
    let (child, leaves) = (Some(child), Some(&shared.leaves));
    let started = runs::start_one_of_many(spec, Origin { child, leaves, ..Origin::of_call(call) });
    started.await.map_err(|refusal| match refusal.is_about_task {
        true => Failure::Throw(refusal.why),
        false => Failure::Halt(Stop::Failed(refusal.why)),
    })
}

async fn finish(run: &RunHandle, spent: Usage, turn: &Turn) -> Result<StepResult, Failure> {
    let (result, task) = (run.result().await, run.task.record());
    let halt = || Failure::Halt(Stop::Failed(task.error.clone().unwrap_or_default()));
    let result = result.ok_or_else(halt)?;
    match &result.stop {
        stop @ (Stop::ProviderFailed(_) | Stop::NeedsKey(_)) => Err(Failure::Halt(stop.clone())),
        Stop::Cancelled if turn.cancel.is_cancelled() => Err(Failure::Halt(Stop::Cancelled)),
        // As when its copy could not be made. Its siblings would fare no better.
        Stop::Failed(_) if !has_begun(&task, turn) => Err(halt()),
        _ => Ok(step_result(result, &task, [spent, task.usage()].into_iter().sum())),
    }
}

fn has_begun(task: &TaskRecord, turn: &Turn) -> bool {
    let child = task.agent.as_ref().map(|run| turn.session.bundle.child(run.session_id.clone()));
    child.and_then(|child| child.meta().ok()?.subagent_task_id) == Some(task.id)
}

fn step_result(result: &RunResult, task: &TaskRecord, usage: Usage) -> StepResult {
    let (value, failure) = match result.status {
        TaskStatus::Succeeded => {
            (result.value.clone().unwrap_or_else(|| result.report.as_str().into()), None)
        }
        status => (Value::Null, Some(result.error.clone().unwrap_or_else(|| status.to_string()))),
    };
    let is_isolated = task.agent.as_ref().is_some_and(|run| run.worktree.is_some());
    StepResult { value, agent: Some(AgentEnd { task: task.id, usage, is_isolated, failure }) }
}

enum Recovered {
    /// Only the journal's line was missing.
    Ended(StepResult),
    ToRun(Box<KnownChild>),
}

async fn recover(earlier: Option<SessionId>, turn: &Turn) -> Result<Recovered, Failure> {
    let anew = |id| Ok(Recovered::ToRun(Box::new(KnownChild { id, ..KnownChild::default() })));
    let Some(id) = earlier else { return anew(SessionId::mint()) };
    let (workflow, child) = (&turn.session.bundle, turn.session.bundle.child(id.clone()));
    // Under its old id it finds the copy that it may have had.
    if !child.exists() {
        return anew(id);
    }
    // As after a power cut. Then there is nothing to go on from.
    let (Ok(meta), Ok(leftover)) = (child.meta(), Leftover::of(&child)) else {
        return anew(SessionId::mint());
    };
    if let Some(task) = meta.subagent_task_id
        && let Some(result) = ended_for_good(task, leftover.usage, turn)?
    {
        return Ok(Recovered::Ended(result));
    }
    if leftover.is_prompted {
        let child = KnownChild { id, meta: Some(meta), spent: leftover.usage };
        return Ok(Recovered::ToRun(Box::new(child)));
    }
    if !child.has_messages() {
        return anew(id);
    }
    // It has only a part of its opening, and has done nothing.
    if let Some(task) = meta.subagent_task_id.filter(|_| meta.worktree_place.is_some()) {
        _ = coddy_tools::landing::discard(workflow, &[task.into()], &turn.config).await;
    }
    anew(SessionId::mint())
}

fn ended_for_good(id: TaskId, usage: Usage, turn: &Turn) -> Result<Option<StepResult>, Failure> {
    let tasks = turn.session.bundle.tasks();
    let (Some(result), Some(mut task)) = (tasks.run(id).result(), tasks.record(id)?) else {
        return Ok(None);
    };
    if result.status == TaskStatus::Stopped
        || matches!(result.stop, Stop::ProviderFailed(_) | Stop::NeedsKey(_))
    {
        return Ok(None);
    }
    // The kill came between its result and its record, by which a landing goes.
    if task.status != result.status {
        (task.status, task.finished_at) = (result.status, Some(coddy_store::now()));
        task.error.clone_from(&result.error);
        if let Some(run) = &mut task.agent {
            run.landing = None;
        }
        tasks.save(&task)?;
    }
    Ok(Some(step_result(&result, &task, usage)))
}
