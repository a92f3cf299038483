//! Moves a script on, and performs or replays what it asks for.
//!
//! Every result goes into the journal when it comes, and reaches the script from there, in the
//! journal's order. Nothing starts while one is due. So a resumed script meets its results as it
//! did the first time, and asks for the same things again.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use coddy_script::{Machine, Meta, Request, Settled, Step, StepId};
use coddy_store::{Earlier, Event, ResultPlace, SessionId, StepKey, StepKeys, StepResult, Stop};
use coddy_store::{StoreError, TaskId, WorkflowJournal, WorkflowSpec};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::board::{Board, SAVE_EVERY};
use super::nested::Nested;
use super::steps::{self, FinishedAgent, StepError};
use super::{agent, redact};
use crate::runs::verify::Leaves;
use crate::turn::{Batch, Turn, scripted};

/// Those that are no agents, in one run.
const MAX_OTHER_STEPS: usize = 100_000;
/// So many agents in a row that are refused for one reason end the run.
const MAX_SAME_REFUSALS: usize = 20;
const REACH_OF_YES: &str = "a yes holds for each agent of this workflow that needs the same";

/// What the steps of a run have in common.
pub(super) struct Shared<'a> {
    pub turn: &'a Turn,
    pub journal: Mutex<WorkflowJournal>,
    pub agents: Batch,
    pub leaves: Leaves,
    /// Wishes of agents that could not be met, until the board takes them.
    pub notes: Mutex<Vec<String>>,
    others: Batch,
    nested: Nested,
    /// The workflow's own task. It keeps the ids of calls apart from those of earlier runs.
    task: TaskId,
}

pub(super) enum Failure {
    Throw(String),
    Halt(Stop),
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Halt(error.into())
    }
}

impl From<StepError> for Failure {
    fn from(error: StepError) -> Self {
        match error {
            StepError::Throw(why) => Self::Throw(why),
            StepError::Halt(why) => Self::Halt(Stop::Failed(why)),
        }
    }
}

struct Ticket {
    id: StepId,
    line: Option<u32>,
    kind: Kind,
}

enum Kind {
    Agent { key: StepKey, label: String, phase: usize, caller: u64, lane: usize },
    Other { key: StepKey },
    Load,
}

struct Waiting {
    ticket: Ticket,
    key: StepKey,
    step: Step,
    /// If an earlier run began it. An agent has its session there.
    cut_off: Option<Option<SessionId>>,
    /// Those that the step is about.
    agents: Vec<FinishedAgent>,
}

/// Steps of one kind, which start in the order in which they were asked for.
#[derive(Default)]
struct Lane {
    waiting: VecDeque<Waiting>,
    running: usize,
}

type Done = (Ticket, Result<StepResult, Failure>);

struct Driver<'a> {
    shared: &'a Shared<'a>,
    machine: Machine,
    board: Board,
    keys: StepKeys,
    budget: Option<u64>,
    /// Output tokens of the agents that the script has been told of.
    spent: u64,
    due: BTreeMap<ResultPlace, Ticket>,
    /// Exceptions and nested scripts, which are not stored. They go first.
    unstored: VecDeque<(StepId, Result<Value, String>)>,
    /// Those that run here, and then those of each runner in the order of the config.
    agents: Vec<Lane>,
    others: Lane,
    /// How many agents, and how many other steps, the script has asked for.
    asked: [usize; 2],
    loading: usize,
    running: FuturesUnordered<BoxFuture<'a, Done>>,
    finished: Vec<FinishedAgent>,
    /// The latest reason why an agent was refused, and how often in a row.
    refusals: (String, usize),
}

pub(super) async fn run(
    turn: &Turn,
    spec: WorkflowSpec,
    meta: &Meta,
    journal: WorkflowJournal,
) -> Result<Value, Stop> {
    let run = turn.session.run().ok_or_else(|| Stop::Failed("the workflow has no task".into()))?;
    let shared = Shared {
        turn,
        journal: Mutex::new(journal),
        agents: Batch { reach_of_yes: Some(REACH_OF_YES), ..Batch::default() },
        leaves: Leaves::default(),
        notes: Mutex::default(),
        others: Batch::default(),
        nested: Nested::default(),
        task: run.task.id,
    };
    let mut driver = Driver {
        shared: &shared,
        machine: Machine::start(&spec.name, &spec.source, spec.args, spec.budget),
        board: Board::new(Arc::clone(&run.task), &spec.name, meta),
        keys: StepKeys::default(),
        budget: spec.budget,
        spent: 0,
        due: BTreeMap::new(),
        unstored: VecDeque::new(),
        agents: (0..=turn.config.runners.len()).map(|_| Lane::default()).collect(),
        asked: [0; 2],
        others: Lane::default(),
        loading: 0,
        running: FuturesUnordered::new(),
        finished: Vec::new(),
        refusals: Default::default(),
    };
    let (secrets, end) = (&turn.config.secrets, driver.drive().await);
    let end = match end {
        Ok(mut value) => {
            redact(&mut value, secrets);
            Ok(value)
        }
        Err(_) if turn.cancel.is_cancelled() => Err(Stop::Cancelled),
        Err(Stop::Failed(why)) => Err(Stop::Failed(secrets.redact(&why).into_owned())),
        Err(stop) => Err(stop),
    };
    // After a provider's failure the others end by themselves, and what they have paid for is kept.
    if !matches!(end, Err(Stop::ProviderFailed(_) | Stop::NeedsKey(_))) {
        turn.cancel.cancel();
    }
    driver.wind_down().await;
    end
}

impl<'a> Driver<'a> {
    async fn drive(&mut self) -> Result<Value, Stop> {
        let (cancel, mut settled) = (&self.shared.turn.cancel, None);
        loop {
            let advance = cancel.run_until_cancelled(self.machine.advance(settled)).await;
            let advance = advance.ok_or(Stop::Cancelled)?;
            advance.requests.into_iter().try_for_each(|request| self.take(request))?;
            if let Some(end) = advance.end {
                return end.map_err(|error| Stop::Failed(error.to_string()));
            }
            settled = Some(self.next_result().await?);
        }
    }

    async fn next_result(&mut self) -> Result<Settled, Stop> {
        loop {
            if let Some((id, result)) = self.unstored.pop_front() {
                return Ok(Settled { id, result, spent: self.spent });
            }
            // A nested script comes before all else, in the first run as in a replay.
            if self.loading == 0 {
                if let Some((place, ticket)) = self.due.pop_first() {
                    let (id, value) = (ticket.id, self.count(place, ticket)?);
                    return Ok(Settled { id, result: Ok(value), spent: self.spent });
                }
                self.start_waiting();
            }
            if self.unstored.is_empty() {
                self.show();
                let stuck =
                    || Stop::Failed("the script waits for something that never comes".into());
                let done = self.next_done().await.ok_or_else(stuck)?;
                self.store(done)?;
            }
        }
    }

    /// The last change before a long wait is saved too, for other processes to see.
    async fn next_done(&mut self) -> Option<Done> {
        if let Ok(done) = tokio::time::timeout(SAVE_EVERY, self.running.next()).await {
            return done;
        }
        self.show();
        self.running.next().await
    }

    fn take(&mut self, request: Request) -> Result<(), Stop> {
        let turn = self.shared.turn;
        if let Request::Error(line) = &request {
            self.board.count_error(&turn.config.secrets.redact(line));
        }
        match request {
            Request::Phase(title) => self.board.enter(&turn.config.secrets.redact(&title)),
            Request::Log(line) | Request::Error(line) => {
                let line = turn.config.secrets.redact(&line);
                self.board.log(&line);
                // An earlier run has stored what is logged while its results are replayed.
                if self.due.is_empty() {
                    turn.session.record(Event::Notice(line.into_owned()))?;
                }
            }
            Request::Step { id, line, caller, step } => {
                self.take_step(id, (line, caller), step).map_err(|why| failure_at(line, &why))?;
            }
        }
        Ok(())
    }

    fn take_step(
        &mut self,
        id: StepId,
        (line, caller): (Option<u32>, u64),
        step: Step,
    ) -> Result<(), String> {
        let shared = self.shared;
        self.check_limit(&step)?;
        if let Step::Load(wanted) = step {
            self.loading += 1;
            let loading = async move {
                let call_id = shared.call_id(id);
                let call = scripted::call(shared.turn, &call_id, &shared.others);
                Ok(StepResult {
                    value: shared.nested.load(wanted, &call, shared).await?,
                    agent: None,
                })
            };
            self.launch(Ticket { id, line, kind: Kind::Load }, loading);
            return Ok(());
        }
        let agents = self.agents_for(&step, caller);
        let key = self.keys.next(asked(&step, &agents));
        let kind = match &step {
            Step::Agent(step) => Kind::Agent {
                key: key.clone(),
                label: agent::label(step),
                caller,
                lane: agent::runner(step, shared).map_or(0, |runner| {
                    1 + shared.turn.config.runners.iter().take_while(|it| *it != runner).count()
                }),
                phase: self.board.place_of(step.phase.as_deref().unwrap_or_default()),
            },
            _ => Kind::Other { key: key.clone() },
        };
        let (ticket, earlier) =
            (Ticket { id, line, kind }, shared.journal.lock().take_earlier(&key));
        let cut_off = match earlier {
            Some(Earlier::Ended(place)) => {
                self.due.insert(place, ticket);
                return Ok(());
            }
            Some(Earlier::CutOff(session)) => Some(session),
            None => None,
        };
        let lane = match (&step, &ticket.kind) {
            (Step::Agent(step), Kind::Agent { phase, lane, .. }) => {
                shared.agents.attachments.expect(&step.files);
                self.board.phase(*phase).waiting += 1;
                &mut self.agents[*lane]
            }
            _ => &mut self.others,
        };
        lane.waiting.push_back(Waiting { ticket, key, step, cut_off, agents });
        Ok(())
    }

    fn check_limit(&mut self, step: &Step) -> Result<(), String> {
        let max_agents = self.shared.turn.config.workflows.max_agents;
        let (asked, limit, what) = match step {
            Step::Agent(_) => (&mut self.asked[0], max_agents, "agents (workflows.max_agents)"),
            _ => (&mut self.asked[1], MAX_OTHER_STEPS, "steps besides agents"),
        };
        *asked += 1;
        if *asked > limit {
            return Err(format!("the script asks for more than the limit of {limit} {what}"));
        }
        Ok(())
    }

    /// A nested workflow knows only its own: another call of it uses the same labels.
    fn agents_for(&self, step: &Step, caller: u64) -> Vec<FinishedAgent> {
        let known = self.finished.iter().filter(|agent| caller == 0 || agent.caller == caller);
        let mut agents: Vec<_> = match step {
            Step::Land { .. } => known.cloned().collect(),
            Step::Diff { label } => known.filter(|agent| agent.label == *label).cloned().collect(),
            _ => Vec::new(),
        };
        agents.sort_by_key(|agent| agent.step);
        agents
    }

    /// Only as many agents are tasks as can run. Other steps go one at a time, as the changes of
    /// a model's reply do.
    fn start_waiting(&mut self) {
        let (shared, config) = (self.shared, &self.shared.turn.config);
        let here = config.subagents.max_concurrent.min(config.tools.background.max_concurrent);
        let caps = [here].into_iter().chain(config.runners.iter().map(|it| it.max_concurrent));
        caps.enumerate().for_each(|(lane, at_once)| self.start_agents(lane, at_once));
        if self.others.running == 0
            && let Some(Waiting { ticket, key, step, cut_off, agents }) =
                self.others.waiting.pop_front()
        {
            self.others.running += 1;
            let id = shared.call_id(ticket.id);
            let running =
                async move { perform(step, (&key, cut_off.is_some()), &agents, &id, shared).await };
            self.launch(ticket, running);
        }
    }

    fn start_agents(&mut self, lane: usize, at_once: usize) {
        let shared = self.shared;
        while self.agents[lane].running < at_once
            && let Some(Waiting { ticket, key, step, cut_off, .. }) =
                self.agents[lane].waiting.pop_front()
            && let (Step::Agent(step), Kind::Agent { phase, .. }) = (step, &ticket.kind)
        {
            self.board.phase(*phase).waiting -= 1;
            if let Some(why) = self.spent_budget() {
                shared.agents.attachments.release(&step.files);
                self.board.count_refusal(&why);
                self.unstored.push_back((ticket.id, Err(why)));
                continue;
            }
            self.board.phase(*phase).running += 1;
            self.agents[lane].running += 1;
            let id = shared.call_id(ticket.id);
            let running =
                async move { agent::run(*step, (&key, cut_off.flatten()), &id, shared).await };
            self.launch(ticket, running);
        }
    }

    fn launch(
        &mut self,
        ticket: Ticket,
        work: impl Future<Output = Result<StepResult, Failure>> + Send + 'a,
    ) {
        self.running.push(async move { (ticket, work.await) }.boxed());
    }

    fn spent_budget(&self) -> Option<String> {
        let (total, running) = (self.budget?, self.shared.turn.session.tasks.running());
        let so_far: u64 = running.iter().map(|task| task.spent().output_tokens).sum();
        (self.spent + so_far >= total).then(|| {
            format!("the budget of {total} output tokens is spent; resume with a larger one")
        })
    }

    fn store(&mut self, (ticket, result): Done) -> Result<(), Stop> {
        let secrets = &self.shared.turn.config.secrets;
        let key = match &ticket.kind {
            Kind::Agent { key, phase, lane, .. } => {
                self.agents[*lane].running -= 1;
                let phase = self.board.phase(*phase);
                phase.running -= 1;
                phase.waiting += u32::from(matches!(result, Err(Failure::Halt(_))));
                Some(key)
            }
            Kind::Other { key } => {
                self.others.running -= 1;
                Some(key)
            }
            Kind::Load => {
                self.loading -= 1;
                None
            }
        };
        match (result, key) {
            (Ok(mut result), Some(key)) => {
                redact(&mut result.value, secrets);
                if let Some(why) = result.agent.as_mut().and_then(|end| end.failure.as_mut()) {
                    secrets.redact_in_place(why);
                }
                let place = self.shared.journal.lock().end(key, result)?;
                self.due.insert(place, ticket);
                self.refusals.1 = 0;
            }
            (Ok(result), None) => self.unstored.push_back((ticket.id, Ok(result.value))),
            (Err(Failure::Throw(mut why)), _) => {
                secrets.redact_in_place(&mut why);
                if matches!(ticket.kind, Kind::Agent { .. }) {
                    self.count_refusal(&why).map_err(|why| failure_at(ticket.line, &why))?;
                }
                self.unstored.push_back((ticket.id, Err(why)));
            }
            (Err(Failure::Halt(Stop::Failed(why))), _) => {
                return Err(failure_at(ticket.line, &why));
            }
            (Err(Failure::Halt(stop)), _) => return Err(stop),
        }
        Ok(())
    }

    fn count_refusal(&mut self, why: &str) -> Result<(), String> {
        self.board.count_refusal(why);
        let times = if self.refusals.0 == why { self.refusals.1 + 1 } else { 1 };
        self.refusals = (why.to_owned(), times);
        if times == MAX_SAME_REFUSALS {
            return Err(format!("{times} agents in a row were refused alike: {why}"));
        }
        Ok(())
    }

    /// Reads a result that is due, and takes note of it.
    fn count(&mut self, place: ResultPlace, ticket: Ticket) -> Result<Value, StoreError> {
        let StepResult { value, agent } = self.shared.journal.lock().read(place)?;
        if let (Some(end), Kind::Agent { label, phase, caller, .. }) = (agent, ticket.kind) {
            self.spent += end.usage.output_tokens;
            self.board.count(phase, &label, &end);
            self.finished.push(FinishedAgent {
                step: ticket.id,
                label,
                caller,
                task: end.task,
                is_isolated: end.is_isolated,
                has_succeeded: end.failure.is_none(),
            });
        }
        Ok(value)
    }

    fn show(&mut self) {
        let notes = std::mem::take(&mut *self.shared.notes.lock());
        notes.iter().for_each(|note| self.board.note(note));
        if self.board.show() {
            self.shared.sync_later();
        }
    }

    /// Stores what still comes, for a later run.
    async fn wind_down(mut self) {
        while let Some(done) = self.running.next().await {
            _ = self.store(done);
        }
        while let Some((place, ticket)) = self.due.pop_first() {
            _ = self.count(place, ticket);
        }
        self.show();
        self.shared.sync_later();
        self.board.close(&self.finished, &self.shared.turn.session.bundle);
    }
}

impl Shared<'_> {
    fn call_id(&self, step: StepId) -> String {
        format!("{}-step-{step}", self.task)
    }

    fn sync_later(&self) {
        let job = self.journal.lock().sync_job();
        self.turn.session.engine.disk_queue.later(job);
    }
}

/// What a step is stored under. Other agents' work makes it another landing, or another diff.
fn asked(step: &Step, agents: &[FinishedAgent]) -> Value {
    let tasks_of = |labels: Option<&Vec<String>>| {
        let is_meant = |label| labels.is_none_or(|labels| labels.contains(label));
        let meant = agents.iter().filter(|agent| agent.is_isolated && is_meant(&agent.label));
        let mut tasks = Vec::from_iter(meant.map(|agent| agent.task));
        tasks.sort();
        tasks
    };
    match step {
        Step::Agent(step) => agent::asked(step),
        Step::Sh { command, timeout_seconds } => json!({"sh": [command, timeout_seconds]}),
        Step::Glob { pattern } => json!({"glob": pattern}),
        Step::Land { labels, check, discard_others } => {
            json!({"land": [tasks_of(labels.as_ref()), check, discard_others]})
        }
        Step::Diff { .. } => json!({"diff": tasks_of(None)}),
        Step::Ask { question, options } => json!({"ask": [question, options]}),
        Step::Load(_) => Value::Null,
    }
}

async fn perform(
    step: Step,
    (key, was_cut_off): (&StepKey, bool),
    agents: &[FinishedAgent],
    id: &str,
    shared: &Shared<'_>,
) -> Result<StepResult, Failure> {
    let call = scripted::call(shared.turn, id, &shared.others);
    let context =
        steps::Context { call: &call, key, agents, journal: &shared.journal, was_cut_off };
    match Box::pin(steps::perform(step, context)).await {
        Ok(value) => Ok(StepResult { value, agent: None }),
        // The script must not take a stop for a refusal that it can catch.
        Err(_) if shared.turn.cancel.is_cancelled() => Err(Failure::Halt(Stop::Cancelled)),
        Err(error) => Err(error.into()),
    }
}

fn failure_at(line: Option<u32>, why: &str) -> Stop {
    Stop::Failed(line.map_or_else(|| why.to_owned(), |line| format!("line {line}: {why}")))
}
