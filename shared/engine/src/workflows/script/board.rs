//! How far a workflow has come, for those who watch and for the line after its result.

use std::sync::Arc;
use std::time::{Duration, Instant};

use coddy_config::text::{clip, one_line, some_of};
use coddy_script::Meta;
use coddy_store::{AgentEnd, Bundle, LandingState, PhaseProgress, TaskId, WorkflowProgress};

use super::steps::FinishedAgent;
use crate::session::tasks::Task;

/// The agents of further phases are counted with the last.
const MAX_PHASES: usize = 50;
const SHOWN_LINES: usize = 20;
const MAX_LINE_CHARS: usize = 300;
/// Of each kind, after the result.
const MAX_NAMED: usize = 5;
/// Of running agents, and of failed ones, in a short list.
const MAX_NOTABLE: usize = 30;
pub(super) const SAVE_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Board {
    task: Arc<Task>,
    progress: WorkflowProgress,
    /// The first few failed agents, and the first few wishes that were not met.
    failures: Vec<String>,
    notes: Vec<String>,
    failed_tasks: Vec<TaskId>,
    /// Agents that were not started, and errors that the script went on after.
    refusals: Tally,
    errors: Tally,
    saved_at: Option<Instant>,
}

#[derive(Default)]
struct Tally {
    count: usize,
    first: String,
}

impl Tally {
    fn add(&mut self, why: &str) {
        if self.count == 0 {
            self.first = brief(why);
        }
        self.count += 1;
    }

    fn sentence(&self, what: &str) -> Option<String> {
        (self.count > 0).then(|| format!("{what}: {}, first {:?}.", self.count, self.first))
    }
}

impl Board {
    pub fn new(task: Arc<Task>, name: &str, meta: &Meta) -> Self {
        let progress = WorkflowProgress { name: name.into(), ..WorkflowProgress::default() };
        let (failures, notes, refusals, errors, failed_tasks) = Default::default();
        let mut board = Self {
            task,
            progress,
            failures,
            notes,
            refusals,
            errors,
            failed_tasks,
            saved_at: None,
        };
        for phase in &meta.phases {
            board.place_of(&phase.title);
        }
        board
    }

    pub fn place_of(&mut self, title: &str) -> usize {
        let phases = &mut self.progress.phases;
        if let Some(place) = phases.iter().position(|phase| phase.title == title) {
            return place;
        }
        if phases.len() < MAX_PHASES {
            phases.push(PhaseProgress { title: title.into(), ..PhaseProgress::default() });
        }
        phases.len() - 1
    }

    pub fn phase(&mut self, place: usize) -> &mut PhaseProgress {
        &mut self.progress.phases[place]
    }

    pub fn enter(&mut self, title: &str) {
        self.place_of(title);
        self.task.log(&format!("phase: {title}\n"));
    }

    pub fn log(&mut self, line: &str) {
        self.task.log(&format!("{line}\n"));
        let WorkflowProgress { log, logged, .. } = &mut self.progress;
        if log.len() == SHOWN_LINES {
            log.remove(0);
        }
        log.push(clip(line, MAX_LINE_CHARS).into());
        *logged += 1;
    }

    pub fn note(&mut self, note: &str) {
        if add_if_new(&mut self.notes, format!("{note}.")) {
            self.log(&format!("note: {note}"));
        }
    }

    pub fn count(&mut self, place: usize, label: &str, end: &AgentEnd) {
        let phase = self.phase(place);
        phase.usage += end.usage;
        let Some(why) = &end.failure else {
            phase.succeeded += 1;
            return;
        };
        phase.failed += 1;
        if self.failed_tasks.len() < MAX_NOTABLE {
            self.failed_tasks.push(end.task);
        }
        let failure = format!("{label:?} ({})", brief(why));
        if add_if_new(&mut self.failures, failure.clone()) {
            self.log(&format!("failed: {failure}"));
        }
    }

    pub fn count_refusal(&mut self, why: &str) {
        self.refusals.add(why);
    }

    /// Without these, a stage that throws would give the parent nulls and no reason.
    pub fn count_error(&mut self, error: &str) {
        self.errors.add(error);
    }

    /// Returns whether it was saved too, which happens once in a while.
    pub fn show(&mut self) -> bool {
        let running = self.task.child().map(|session| session.tasks.running()).unwrap_or_default();
        let running = running.iter().map(|task| task.id).take(MAX_NOTABLE);
        self.progress.notable = running.chain(self.failed_tasks.iter().copied()).collect();
        self.task.update_run(|run| run.workflow = Some(self.progress.clone()));
        let is_due = self.saved_at.is_none_or(|then| then.elapsed() >= SAVE_EVERY);
        if is_due {
            self.task.save();
            self.saved_at = Some(Instant::now());
        }
        is_due
    }

    pub fn close(mut self, agents: &[FinishedAgent], workflow: &Bundle) {
        let mut unfinished = 0;
        for phase in &mut self.progress.phases {
            // They wait for a resume, and the phase must not look complete.
            phase.waiting += std::mem::take(&mut phase.running);
            unfinished += phase.waiting;
        }
        let mut said = Vec::new();
        if unfinished > 0 {
            said.push(format!("{unfinished} had not finished."));
        }
        if !self.failures.is_empty() {
            said.push(format!("Failed first: {}.", self.failures.join(", ")));
        }
        said.extend(self.refusals.sentence("Not started"));
        // A refusal is thrown in the script, so the same may have been counted twice.
        if self.errors.count > self.refusals.count {
            said.extend(self.errors.sentence("Errors that the script went on after"));
        }
        let unlanded = agents.iter().filter(|agent| has_unlanded_work(agent, workflow));
        let unlanded = Vec::from_iter(unlanded.map(|agent| format!("{:?}", agent.label)));
        if !unlanded.is_empty() {
            let (labels, id) = (some_of(unlanded.into_iter(), MAX_NAMED), self.task.id);
            said.push(format!("Not in your folder until you land {id} with `land`: {labels}."));
        }
        said.append(&mut self.notes);
        self.task.update_run(|run| (run.workflow, run.notes) = (Some(self.progress), said));
    }
}

fn has_unlanded_work(agent: &FinishedAgent, workflow: &Bundle) -> bool {
    let record = agent.is_isolated.then(|| workflow.tasks().record(agent.task).ok()?).flatten();
    record.and_then(|task| task.agent).is_some_and(|run| {
        let state = run.landing.map(|landing| landing.state);
        run.worktree.is_some_and(|copy| copy.exists())
            && !matches!(state, Some(LandingState::Landed | LandingState::Discarded))
    })
}

fn add_if_new(list: &mut Vec<String>, item: String) -> bool {
    let is_new = list.len() < MAX_NAMED && !list.contains(&item);
    if is_new {
        list.push(item);
    }
    is_new
}

fn brief(why: &str) -> String {
    clip(&one_line(why), MAX_LINE_CHARS).into()
}
