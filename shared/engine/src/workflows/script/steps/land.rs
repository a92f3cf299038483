//! `land()` and `diff()`: the work of the script's isolated agents, which it knows by their labels.

use std::collections::HashMap;

use coddy_catalog::Tool;
use coddy_config::atomic;
use coddy_config::text::{clip, some_of};
use coddy_store::{Card, Landing, LandingState, Outcome, ReviewError, TaskId, TaskPath};
use coddy_tools::landing::{self, LANDED_ALREADY, LandingReport, Rider};
use serde_json::{Value, json};

use super::{Context, FinishedAgent, StepError, value_of};
use crate::permission::{Need, Verdict};
use crate::turn::scripted::{self, Deed};
use crate::turn::{self, Action, Call};
use crate::workflows::landing::land_for_call;

/// In the workflow's folder: the receipt of each landing, under the key of its step.
const RECEIPTS: &str = "landings";
const MAX_NAMED: usize = 10;
const MAX_LABEL_CHARS: usize = 100;
const MAX_DIFF_MIB: usize = 4;

pub(super) async fn land(
    labels: Option<Vec<String>>,
    check: Option<String>,
    discard_others: bool,
    context: &Context<'_>,
) -> Result<Value, StepError> {
    let (turn, labels) = (context.call.turn, labels.as_deref());
    let failed = failed_among(labels.unwrap_or_default(), context.agents)?;
    let (chat, receipts) = (&turn.session.root().bundle, turn.session.bundle.dir().join(RECEIPTS));
    let receipt = receipts.join(format!("{}.json", context.key.as_str()));
    let redeemed = landing::redeem(&receipt, chat, &turn.config).await;
    if let Some(report) = redeemed.map_err(|error| StepError::Halt(error.to_string()))? {
        return Ok(result(&report, &failed, context.agents));
    }

    let (mut chosen, mut others) = (Vec::new(), Vec::new());
    for agent in context.agents.iter().filter(|agent| agent.is_isolated) {
        let is_named = labels.map(|labels| labels.contains(&agent.label));
        match is_named {
            Some(true) if agent.has_succeeded => chosen.push(agent),
            _ if !has_work_left(agent, context) => {}
            None if agent.has_succeeded => chosen.push(agent),
            _ if discard_others => others.push(agent),
            _ => {}
        }
    }
    if chosen.is_empty() {
        return Ok(result(&LandingReport::default(), &failed, context.agents));
    }
    atomic::create_private_dir(&receipts).map_err(|error| {
        StepError::Halt(format!("cannot create {}: {error}", receipts.display()))
    })?;
    let workflow = first_run(context.call)?;
    let paths = |agents: &[&FinishedAgent]| {
        Vec::from_iter(agents.iter().map(|it| TaskPath { task: workflow, agent: Some(it.task) }))
    };
    let names = some_of(others.iter().map(|agent| quoted(&agent.label)), MAX_NAMED);
    let deed = Merge {
        tasks: paths(&chosen),
        rider: Rider { receipt, discards: paths(&others), reason_to_ask: None },
        loss: (!others.is_empty()).then(|| format!("it also deletes the work of {names}")),
        failed,
        agents: context.agents,
    };
    let mut arguments = json!({"tasks": deed.tasks});
    if let Some(check) = check.filter(|check| !check.trim().is_empty()) {
        arguments["check"] = check.into();
    }
    value_of(scripted::perform(context.call, Tool::Land, arguments, &deed).await?)
}

struct Merge<'a> {
    tasks: Vec<TaskPath>,
    rider: Rider,
    /// What the user is told of the discards.
    loss: Option<String>,
    failed: Vec<&'a str>,
    agents: &'a [FinishedAgent],
}

#[async_trait::async_trait]
impl Deed for Merge<'_> {
    async fn run(&self, _: Box<dyn Action>, call: &Call<'_>) -> Result<Outcome, String> {
        let mut rider = self.rider.clone();
        let card = Card { tool: Tool::Land.name().into(), ..Card::default() };
        if turn::judge(call, &card, Need::Approval("it deletes work")) != Verdict::Allow {
            rider.reason_to_ask.clone_from(&self.loss);
        }
        // A hook may have changed the check.
        let arguments: Value = call.arguments.parse().unwrap_or_default();
        let landing = land_for_call(call, &self.tasks, arguments["check"].as_str(), Some(&rider));
        let report = match landing.await {
            Ok(report) => report,
            Err(outcome) => return Ok(*outcome),
        };
        let text = call.capped(&report.text(), call.turn.config.tools.output_limits.default);
        let value = Some(Box::new(result(&report, &self.failed, self.agents)));
        Ok(Outcome { ok: !report.has_failed(), value, ..Outcome::success(text) })
    }
}

/// It reads nothing, so that a landing which is redeemed gives what it would have given.
fn result(report: &LandingReport, failed: &[&str], agents: &[FinishedAgent]) -> Value {
    let labels: HashMap<_, _> = agents.iter().map(|it| (it.task, (it.step, &it.label))).collect();
    let agent_at = |path: TaskPath| labels.get(&path.own_id()).copied();
    let mut landed = Vec::from_iter(report.landed.iter().filter_map(|it| agent_at(it.task)));
    let mut left = Vec::new();
    for child in &report.left_out {
        let Some(agent) = agent_at(child.task) else { continue };
        if child.why == LANDED_ALREADY {
            landed.push(agent);
            continue;
        }
        let mut entry = json!({"label": agent.1, "why": child.why});
        if let Some(run) = &child.check {
            entry["output"] = run.output.as_str().into();
        }
        left.push((agent.0, entry));
    }
    // In the script's order, since a resume changes that of the tasks.
    landed.sort();
    left.sort_by_key(|(step, _)| *step);
    let failed = failed.iter().map(|label| json!({"label": label, "why": "its agent failed"}));
    json!({
        "landed": Vec::from_iter(landed.iter().map(|(_, label)| label)),
        "left": Vec::from_iter(left.into_iter().map(|(_, entry)| entry).chain(failed)),
        "check": report.check.as_ref().map(|run| json!({"passed": run.passed, "output": run.output})),
    })
}

/// The labels under which no isolated agent has succeeded.
fn failed_among<'a>(
    labels: &'a [String],
    agents: &[FinishedAgent],
) -> Result<Vec<&'a str>, StepError> {
    let mut failed = Vec::new();
    for label in labels {
        if !isolated("land", label, agents)?.iter().any(|agent| agent.has_succeeded) {
            failed.push(label.as_str());
        }
    }
    Ok(failed)
}

/// At least one.
fn isolated<'a>(
    step: &str,
    label: &str,
    agents: &'a [FinishedAgent],
) -> Result<Vec<&'a FinishedAgent>, StepError> {
    let (isolated, others): (Vec<_>, Vec<_>) =
        agents.iter().filter(|agent| agent.label == label).partition(|agent| agent.is_isolated);
    let problem = match (isolated.is_empty(), others.is_empty()) {
        (false, _) => return Ok(isolated),
        (true, true) => "no agent with that label has ended; give agent() the label, and await it",
        (true, false) => "that agent worked in the user's folder; give it isolation: 'worktree'",
    };
    Err(StepError::Throw(format!("{step}() cannot take {}: {problem}", quoted(label))))
}

fn has_work_left(agent: &FinishedAgent, context: &Context<'_>) -> bool {
    let tasks = context.call.turn.session.bundle.tasks();
    let run = tasks.record(agent.task).ok().flatten().and_then(|task| task.agent);
    let is_settled =
        Landing::of(&tasks, agent.task).is_some_and(|it| it.state != LandingState::NotLanded);
    // If its record cannot be read, the landing says so.
    !is_settled
        && run.is_none_or(|run| {
            !run.changed_files.is_empty() || run.worktree.is_some_and(|copy| copy.exists())
        })
}

/// By which a landing names the workflow's agents, however often it was resumed.
fn first_run(call: &Call<'_>) -> Result<TaskId, StepError> {
    let session = &call.turn.session;
    let mut runs = session.root().bundle.tasks().records().into_iter();
    let first = runs.find(|task| task.is_run_of(session.id()));
    first.map(|task| task.id).ok_or_else(|| StepError::Halt("the workflow's task is gone".into()))
}

/// Of the last agent with that label. One that failed has nothing that `land()` would take.
pub(super) async fn diff(label: &str, context: &Context<'_>) -> Result<Value, StepError> {
    let (turn, agents) = (context.call.turn, isolated("diff", label, context.agents)?);
    let Some(agent) = agents.iter().rfind(|agent| agent.has_succeeded) else {
        return Ok("".into());
    };
    let patch = async {
        let (owner, task) = TaskPath::from(agent.task).find(&turn.session.bundle)?;
        let changes = landing::changes_of(&owner, &task, &turn.config).await?;
        let patch = context.call.context.offload(move |_| Ok(changes.patch()));
        patch.await.map_err(ReviewError::Failed)
    };
    match patch.await {
        Ok(patch) if patch.len() <= MAX_DIFF_MIB << 20 => Ok(patch.into()),
        Ok(_) => Err(format!("it is over the limit of {MAX_DIFF_MIB} MiB")),
        Err(error) => Err(error.to_string()),
    }
    .map_err(|why| StepError::Throw(format!("there is no diff of {}: {why}", quoted(label))))
}

fn quoted(label: &str) -> String {
    format!("{:?}", clip(label, MAX_LABEL_CHARS))
}
