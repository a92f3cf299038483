//! `agent()`: an ordinary run, which starts anew, goes on from its transcript, or has ended already.

use std::time::Duration;

use coddy_catalog::{Catalog, Tool};
use coddy_config::RunnerSettings;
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
    let mut asked = json!({"agent": [
        prompt, schema, model, effort, isolated, agent_type, fork, files, verify, write_scope,
    ]});
    if let Some(runner) = &step.runner {
        asked["runner"] = json!(runner);
    }
    asked
}

fn name(step: &AgentStep) -> String {
    step.agent_type.as_ref().map_or("general".into(), |name| name.trim().to_lowercase())
}

/// The runner that the step or its definition names, if the user has such a one.
pub(super) fn runner<'a>(step: &AgentStep, shared: &Shared<'a>) -> Option<&'a RunnerSettings> {
    let Turn { session, config, .. } = shared.turn;
    if config.runners.is_empty() {
        return None;
    }
    let catalog =
        shared.agents.catalog.get_or_init(|| Catalog::load(config, session.project().root()));
    let of_definition = || catalog.get(&name(step))?.runner.as_ref();
    config.runner(step.runner.as_ref().or_else(of_definition)?).ok()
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
    let mut child = match recover(earlier, turn).await? {
        Recovered::Ended(result) => {
            attachments.release(&files);
            return Ok(result);
        }
        Recovered::ToRun(child) => *child,
    };
    if child.meta.is_none() {
        shared.journal.lock().start(key, Some(&child.id))?;
    }
    let retries = runner(&step, shared).map_or(0, |runner| runner.retries);
    let (call, spec) = (scripted::call(turn, id, &shared.agents), spec(step));
    let subject = turn.config.secrets.redact(&plan::label(&spec)).into_owned();
    let card = Card { tool: Tool::SpawnAgent.name().into(), subject, location: None };
    turn.session.record(Event::CallStarted { id: id.into(), card: card.clone(), asks: false })?;

    attachments.refresh(&files, &call.context);
    let (mut tasks, mut is_attached) = (Vec::new(), true);
    let ended = loop {
        let spent = child.spent;
        let started = Box::pin(start(spec.clone(), child, &card, &call, shared)).await;
        if std::mem::take(&mut is_attached) {
            attachments.release(&files);
        }
        let run = match started {
            Ok(run) => run,
            Err(failure) => break Err(failure),
        };
        shared.notes.lock().extend(run.notes.iter().cloned());
        tasks.push(run.task.id);
        let is_lost = run.result().await.is_some_and(|result| result.stop == Stop::Interrupted);
        if !is_lost || tasks.len() > retries as usize {
            break finish(&run, spent, turn).await;
        }
        match Box::pin(start_over(&run, (key, tasks.len()), shared)).await {
            Ok(id) => {
                child = KnownChild {
                    id,
                    meta: None,
                    spent: [spent, run.task.spent()].into_iter().sum(),
                }
            }
            Err(failure) => break Err(failure),
        }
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
    let outcome = Outcome { reports: tasks, ..outcome };
    turn.session.record_or_log(Event::CallEnded { id: id.into(), outcome });
    ended
}

/// Gives up what a lost agent has left, waits longer with each loss, and names its successor.
async fn start_over(
    lost: &RunHandle,
    (key, losses): (&StepKey, usize),
    shared: &Shared<'_>,
) -> Result<SessionId, Failure> {
    let (turn, task) = (shared.turn, lost.task.record());
    let why = task.error.unwrap_or_default();
    turn.session.record(Event::Notice(format!("{} starts again: {why}", task.label)))?;
    if task.agent.is_some_and(|run| run.branch.is_some()) {
        _ = coddy_tools::landing::discard(&turn.session.bundle, &[task.id.into()], &turn.config)
            .await;
    }
    let pause = Duration::from_secs((1 << losses.min(7)) / 4);
    turn.cancel
        .run_until_cancelled(tokio::time::sleep(pause))
        .await
        .ok_or(Failure::Halt(Stop::Cancelled))?;
    let id = SessionId::mint();
    shared.journal.lock().start(key, Some(&id))?;
    Ok(id)
}

fn spec(step: AgentStep) -> RunSpec {
    RunSpec {
        agent: Some(name(&step)),
        runner: step.runner,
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
        "runner": spec.runner,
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
        (spec.model, spec.runner) = (text("model"), text("runner"));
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
        // It was lost each time. A resume tries it again.
        Stop::Interrupted => Err(halt()),
        // As when its copy could not be made. Its siblings would fare no better.
        Stop::Failed(_) if !has_begun(&task, turn) => Err(halt()),
        _ => Ok(step_result(result, &task, [spent, task.usage()].into_iter().sum())),
    }
}

fn has_begun(task: &TaskRecord, turn: &Turn) -> bool {
    let child = task.agent.as_ref().map(|run| turn.session.bundle.child(run.session_id.clone()));
    let meta = child.as_ref().and_then(|child| child.meta().ok());
    meta.is_some_and(|meta| {
        meta.subagent_task_id == Some(task.id)
            && (!meta.is_remote() || child.is_some_and(|it| it.has_messages()))
    })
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
    // On a runner, what it had done is gone or cannot be told from its transcript.
    if leftover.is_prompted && meta.subagent_runner.is_none() {
        let child = KnownChild { id, meta: Some(meta), spent: leftover.usage };
        return Ok(Recovered::ToRun(Box::new(child)));
    }
    if !child.has_messages() && meta.subagent_runner.is_none() {
        return anew(id);
    }
    // It has nothing to go on from.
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
        || matches!(result.stop, Stop::ProviderFailed(_) | Stop::NeedsKey(_) | Stop::Interrupted)
        || matches!(result.stop, Stop::Failed(_)) && !has_begun(&task, turn)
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
