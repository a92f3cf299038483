//! Runs of children: a [`RunSpec`] goes in, and a [`RunResult`] comes out.
//!
//! `spawn_agent`, `send_message`, workflows, the memory and the scheduler each write a spec and
//! call [`start`]. From there, a spawn goes through these files:
//!
//! 1. `plan` admits it. `resume` finds the child that it continues, `choices` settles what it
//!    leaves open, `isolation` finds a place for its copy, and `hooks` may brief or refuse it.
//!    `inheritance` settles what it gets of its parent's conversation and files, and `verify`
//!    gets leave for the command that will check its work.
//! 2. `run` stores it as a task of its parent, waits for a slot, has the copy made and keeps
//!    the time.
//! 3. `runner` does the work, as a turn of the child's session with the `profile` of its role.
//!    For a child with a `placement`, `guest` has another maker's agent do it and `delegation` a
//!    coddy elsewhere, over a `transport`. Their prompts come by `relay`, after the user's `consent`.
//! 4. `observer` follows that session and writes the log. `evidence` notes what the child really
//!    did, and `budget` says when it has spent enough.
//! 5. `run` ends the task with its result, which [`RunHandle`] words with `session::tasks::report`.

mod budget;
pub(crate) mod choices;
mod consent;
pub(crate) mod delegation;
mod evidence;
mod guest;
pub(crate) mod hooks;
mod inheritance;
pub(crate) mod isolation;
mod observer;
mod placement;
pub(crate) mod plan;
pub(crate) mod profile;
pub(crate) mod relay;
pub(crate) mod resume;
mod run;
pub(crate) mod runner;
pub(crate) mod transport;
pub(crate) mod verify;

use std::sync::Arc;

use coddy_catalog::Tool;
use coddy_store::{
    Card, Outcome, Purpose, RunResult, RunSpec, SessionId, SessionMeta, TaskStatus, Usage,
};

use self::plan::Plan;
use self::runner::Runner;
use self::verify::Leaves;
use crate::session::tasks::{self, Claimed, Slot, Task, report};
use crate::session::{Session, Terms};
use crate::turn::{Batch, Call, Tools, Turn};

/// Of a child's task, and of a message between agents.
pub(crate) const MAX_PROMPT_BYTES: usize = 32 << 10;
/// Of a child whose events come from outside.
const MAX_TRANSCRIPT_BYTES: u64 = 256 << 20;
/// A script puts the results of other agents into a prompt, and no model has to write it.
const MAX_SCRIPTED_PROMPT_BYTES: usize = 1 << 20;

/// Starts a child, at once or when its slot comes. It runs to its end even if nobody waits.
/// The error says why it was refused, and what would change that.
pub(crate) async fn start(spec: RunSpec, origin: Origin<'_>) -> Result<RunHandle, String> {
    start_one_of_many(spec, origin).await.map_err(|refusal| refusal.why)
}

/// For a caller that has to know whether its other runs would be refused too.
pub(crate) async fn start_one_of_many(
    spec: RunSpec,
    mut origin: Origin<'_>,
) -> Result<RunHandle, Refusal> {
    let meter = origin.parent.meter().filter(|_| spec.purpose == Purpose::Delegated);
    let metered = meter.map(|meter| (meter, plan::label(&spec)));
    let plan = Plan::admit(spec, &origin).await.inspect_err(|Refusal { why, .. }| {
        if let Some((meter, subject)) = metered {
            let card = Card { tool: Tool::SpawnAgent.name().into(), subject, location: None };
            meter.refuse(&origin.parent, origin.call_id, &card, why);
        }
    })?;
    let claimed = match (&plan.placement, origin.slot.take()) {
        (Some(placement), None) => placement.claim(&origin.parent),
        (_, Some(slot)) => Claimed::Decided(Ok(slot)),
        (None, None) => origin.parent.engine.slots.claim(plan.claim(origin.batch)),
    };
    if let Claimed::Decided(Err(full)) = claimed {
        return Err(full.to_string().into());
    }
    let (is_resumed, notes) = (plan.resumes.is_some(), plan.notes.clone());
    Ok(RunHandle { task: run::start(plan, claimed, &origin)?, notes, is_resumed })
}

pub(crate) struct Refusal {
    pub why: String,
    /// It is about this run's prompt or files, so a sibling may well start.
    pub is_about_task: bool,
}

impl Refusal {
    fn of_task(why: String) -> Self {
        Self { why, is_about_task: true }
    }
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self { why, is_about_task: false }
    }
}

/// A child whose caller keeps track of it, so that its parent's tasks need not be searched.
#[derive(Clone, Default)]
pub(crate) struct KnownChild {
    pub id: SessionId,
    /// Set if it has been given its task, and goes on with that.
    pub meta: Option<SessionMeta>,
    /// By its earlier runs.
    pub spent: Usage,
}

/// Where a run comes from.
pub(crate) struct Origin<'a> {
    pub parent: Arc<Session>,
    pub tools: &'static dyn Tools,
    /// The turn that asks for it. Its cancel ends a foreground run.
    pub turn: Option<&'a Turn>,
    /// The parent's call, on whose card the run is shown.
    pub call_id: Option<&'a str>,
    pub batch: Option<&'a Batch>,
    /// The call that asks for it, through which its `verify` is permitted.
    pub call: Option<&'a Call<'a>>,
    /// With `None`, they follow from the spec and its definition, within the parent's.
    pub terms: Option<Terms>,
    /// For a run that counts against a cap other than that of subagents.
    pub slot: Option<Slot>,
    /// With `None`, the runner of its placement does the work, or else coddy's own loop.
    pub runner: Option<Arc<dyn Runner>>,
    pub child: Option<KnownChild>,
    /// For runs that ask only once for the same `verify`.
    pub leaves: Option<&'a Leaves>,
}

impl<'a> Origin<'a> {
    pub fn new(parent: Arc<Session>, tools: &'static dyn Tools) -> Self {
        Self {
            parent,
            tools,
            turn: None,
            call_id: None,
            batch: None,
            call: None,
            terms: None,
            slot: None,
            runner: None,
            child: None,
            leaves: None,
        }
    }

    pub fn of_turn(turn: &'a Turn) -> Self {
        Self { turn: Some(turn), ..Self::new(turn.session.clone(), turn.profile.tools) }
    }

    pub fn of_call(call: &'a Call<'a>) -> Self {
        let (call_id, batch) = (Some(call.id), Some(call.batch));
        Self { call_id, batch, call: Some(call), ..Self::of_turn(call.turn) }
    }
}

pub(crate) struct RunHandle {
    pub task: Arc<Task>,
    /// Wishes that could not be met.
    pub notes: Vec<String>,
    is_resumed: bool,
}

impl RunHandle {
    /// `None` if the run panicked, which its record tells.
    pub async fn result(&self) -> Option<&RunResult> {
        self.task.finished().await;
        self.task.result.get()
    }

    /// For the model that asked: the report of a foreground run, or that a background one began.
    /// What holds for the whole `batch` is said once.
    pub async fn answer(&self, batch: &Batch) -> Outcome {
        let task = self.task.record();
        let Some(run) = task.agent.as_ref().filter(|_| task.background) else {
            let result = self.result().await;
            return report::envelope(&self.task.record(), result);
        };
        let verb = match task.status {
            // Nearly every run on another machine begins so, and leaves the queue at once.
            TaskStatus::Queued if run.runner.is_none() => "Queued",
            _ if self.is_resumed => "Resumed",
            _ => "Started",
        };
        let (kind, name) =
            run.workflow.as_ref().map_or(("subagent", &run.name), |it| ("workflow", &it.name));
        let mut text = format!(
            "{verb} {kind} {name} as background task {} (child session {}).\n{}",
            task.id,
            run.session_id,
            isolation::announcement(run).unwrap_or_default(),
        );
        let outlook = tasks::what_happens_next(&task);
        if batch.outlook.set(outlook.clone()).is_ok() || batch.outlook.get() != Some(&outlook) {
            text += &outlook;
        }
        Outcome::success(text.trim_end())
    }
}

pub(crate) fn check_size(what: &str, text: &str) -> Result<(), String> {
    check_size_within(MAX_PROMPT_BYTES, what, text)
}

fn check_size_within(limit: usize, what: &str, text: &str) -> Result<(), String> {
    match text.len() {
        _ if text.trim().is_empty() => Err(format!("{what} is empty: say what is to be done")),
        bytes if bytes <= limit => Ok(()),
        bytes => Err(format!(
            "{what} is {bytes} bytes and the limit is {} KiB: name files instead of quoting them",
            limit >> 10
        )),
    }
}
