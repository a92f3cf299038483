//! The tasks of every session that the console has open, and their order as a tree.

use std::collections::{BTreeMap, HashMap, HashSet};

use coddy_store::{LandingState, SessionId, TaskId, TaskPath, TaskRecord, TaskStatus};

/// Past this, a task is forgotten when it ends.
const MAX_TASKS: usize = 20_000;

/// The session that started a task, and its id there.
pub type Key = (SessionId, TaskId);

#[derive(Default)]
pub struct Tasks {
    by_owner: HashMap<String, BTreeMap<TaskId, TaskRecord>>,
    /// The latest run of each child session.
    runs: HashMap<String, Key>,
    /// Those that worked in a copy.
    isolated: Vec<Key>,
    /// Those whose end the agent is still to announce.
    awaited: HashSet<Key>,
    count: usize,
    at_work: usize,
    /// It changes whenever the whole outline does.
    pub shape: u64,
}

#[derive(Clone, PartialEq)]
pub struct Branch {
    /// The lines of the tree before it.
    pub stem: String,
    pub task: Key,
    /// It is this phase of the task, which is a workflow.
    pub phase: Option<usize>,
}

pub fn key(task: &TaskRecord) -> Key {
    (task.session_id.clone(), task.id)
}

pub fn landing_state(task: &TaskRecord) -> Option<LandingState> {
    Some(task.agent.as_ref()?.landing.as_ref()?.state)
}

fn phase_count(task: &TaskRecord) -> usize {
    task.agent.iter().flat_map(|run| &run.workflow).map(|it| it.phases.len()).sum()
}

impl Tasks {
    /// Takes a record from an update. True if it is the news of the task's end.
    pub fn note(&mut self, task: TaskRecord) -> bool {
        let is_at_work = task.status.is_unfinished();
        let has_just_ended = !is_at_work && self.awaited.remove(&key(&task));
        if is_at_work && !task.is_system() {
            self.awaited.insert(key(&task));
        }
        self.store(task);
        has_just_ended
    }

    /// Takes a record from a list, which for a task at work may be behind the updates.
    pub fn correct(&mut self, task: TaskRecord) {
        if !task.status.is_unfinished() || self.get(&key(&task)).is_none() {
            self.store(task);
        }
    }

    fn store(&mut self, mut task: TaskRecord) {
        if task.is_system() {
            return;
        }
        let (key, is_at_work) = (key(&task), task.status.is_unfinished());
        let siblings = self.by_owner.entry(task.session_id.to_string()).or_default();
        let before = siblings.remove(&task.id);
        // A record from the transcript does not know what became of the work later.
        if let Some(run) = task.agent.as_mut().filter(|run| run.landing.is_none()) {
            run.landing = before.as_ref().and_then(|it| it.agent.as_ref()?.landing.clone());
        }
        let was_at_work = before.as_ref().is_some_and(|it| it.status.is_unfinished());
        self.at_work = self.at_work + usize::from(is_at_work) - usize::from(was_at_work);
        self.count -= usize::from(before.is_some());
        let is_kept = is_at_work || self.count < MAX_TASKS;
        if !is_kept || before.as_ref().map(phase_count) != Some(phase_count(&task)) {
            self.shape += 1;
        }
        if is_kept {
            if task.is_isolated() && !before.is_some_and(|it| it.is_isolated()) {
                self.isolated.push(key.clone());
            }
            if let Some(run) = &task.agent {
                let latest = self.runs.entry(run.session_id.to_string()).or_insert(key.clone());
                latest.1 = latest.1.max(task.id);
            }
            siblings.insert(task.id, task);
            self.count += 1;
        } else if let Some(run) = &task.agent {
            self.runs.remove(run.session_id.as_str());
            self.isolated.retain(|known| *known != key);
        }
    }

    pub fn at_work(&self) -> usize {
        self.at_work
    }

    pub fn get(&self, (owner, id): &Key) -> Option<&TaskRecord> {
        self.by_owner.get(owner.as_str())?.get(id)
    }

    /// The latest run of a child.
    pub fn run_of(&self, session: &str) -> Option<&TaskRecord> {
        self.get(self.runs.get(session)?)
    }

    fn next_run(&self, task: &TaskRecord) -> Option<&TaskRecord> {
        let child = &task.agent.as_ref()?.session_id;
        self.run_of(child.as_str()).filter(|latest| latest.id > task.id)?;
        let mut siblings = self.started_by(task.session_id.as_str());
        siblings.find(|it| it.id > task.id && it.is_run_of(child))
    }

    pub fn chat_of<'a>(&'a self, session: &'a str) -> &'a str {
        self.runs.get(session).map_or(session, |(owner, _)| self.chat_of(owner.as_str()))
    }

    /// The latest run of each isolated child that the chat can land, under the chat's name for it.
    pub fn landable<'a>(
        &'a self,
        chat: &'a str,
    ) -> impl Iterator<Item = (TaskPath, &'a TaskRecord)> {
        self.isolated.iter().filter_map(move |key| {
            let task = self.get(key)?;
            self.runs.get(task.agent.as_ref()?.session_id.as_str()).filter(|it| *it == key)?;
            if task.session_id.as_str() == chat {
                return Some((task.id.into(), task));
            }
            let owner = self.run_of(task.session_id.as_str())?;
            let path = TaskPath { task: owner.id, agent: Some(task.id) };
            (owner.is_workflow() && owner.session_id.as_str() == chat).then_some((path, task))
        })
    }

    /// How many isolated children have succeeded with changes that are not in the user's files.
    pub fn to_land(&self, chat: &str) -> usize {
        let waits = |task: &TaskRecord| {
            task.status == TaskStatus::Succeeded
                && task.agent.as_ref().is_some_and(|run| !run.changed_files.is_empty())
                && matches!(landing_state(task), None | Some(LandingState::NotLanded))
        };
        self.landable(chat).filter(|(_, task)| waits(task)).count()
    }

    /// All that a chat has started, or with `under` all below one task.
    pub fn outline(&self, chat: &str, under: Option<&Key>) -> Vec<Branch> {
        let mut walk = Walk { tasks: self, is_live: false, most: usize::MAX, branches: Vec::new() };
        match under.and_then(|key| self.get(key)) {
            Some(task) => walk.add_below(task, ""),
            None => walk.add(self.started_by(chat), ""),
        }
        walk.branches
    }

    /// The first `most` branches of what is at work.
    pub fn live_outline(&self, chat: &str, most: usize) -> Vec<Branch> {
        let mut walk = Walk { tasks: self, is_live: true, most, branches: Vec::new() };
        if self.at_work > 0 {
            walk.add(self.started_by(chat), "");
        }
        walk.branches
    }

    fn started_by(&self, session: &str) -> impl Iterator<Item = &TaskRecord> + Clone + use<'_> {
        self.by_owner.get(session).into_iter().flat_map(BTreeMap::values)
    }
}

struct Walk<'a> {
    tasks: &'a Tasks,
    /// It leaves out what has ended.
    is_live: bool,
    most: usize,
    branches: Vec<Branch>,
}

impl<'a> Walk<'a> {
    fn add(&mut self, tasks: impl Iterator<Item = &'a TaskRecord>, stem: &str) {
        let is_live = self.is_live;
        let mut tasks = tasks.filter(|task| !is_live || task.status.is_unfinished()).peekable();
        while self.branches.len() < self.most
            && let Some(task) = tasks.next()
        {
            let (fork, below) =
                if tasks.peek().is_some() { ("├ ", "│ ") } else { ("└ ", "  ") };
            self.branches.push(Branch {
                stem: [stem, fork].concat(),
                task: key(task),
                phase: None,
            });
            self.add_below(task, &[stem, below].concat());
        }
    }

    fn add_below(&mut self, task: &'a TaskRecord, stem: &str) {
        let Some(run) = &task.agent else { return };
        // A resumed child is behind several tasks, and each has what it started itself.
        let resumed_at = self.tasks.next_run(task).map(|next| next.started_at);
        let own = self.tasks.started_by(run.session_id.as_str()).filter(move |below| {
            below.started_at >= task.started_at && resumed_at.is_none_or(|at| below.started_at < at)
        });
        let Some(progress) = run.workflow.as_ref().filter(|it| !it.phases.is_empty()) else {
            return self.add(own, stem);
        };
        let mut phases = Vec::from_iter(progress.phases.iter().enumerate());
        phases.retain(|(_, phase)| !self.is_live || phase.agents() > 0);
        let most = self.most;
        if phases.len() >= most.saturating_sub(self.branches.len()) {
            phases.retain(|(_, phase)| phase.is_at_work());
        }
        for (done, &(place, _)) in phases.iter().enumerate() {
            self.branches.push(Branch { stem: stem.into(), task: key(task), phase: Some(place) });
            // The later phases keep their rows, and the agents get the room that is left.
            self.most = most.saturating_sub(phases.len() - done - 1);
            self.add(own.clone().filter(|agent| progress.place_of(agent) == place), stem);
        }
        self.most = most;
    }
}
