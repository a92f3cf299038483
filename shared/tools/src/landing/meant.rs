//! Which isolated children some task ids stand for. A workflow's stands for its agents.

use std::collections::{BTreeMap, HashMap};

use coddy_config::text::clip;
use coddy_store::{Bundle, ReviewError, SessionId, TaskId, TaskPath, TaskRecord, TaskStatus};

type Result<T> = std::result::Result<T, ReviewError>;

/// The latest run of an isolated child.
#[derive(Clone)]
pub struct Meant {
    /// Through the first run of its workflow, so that a resume does not rename it.
    pub path: TaskPath,
    /// The session that started it.
    pub owner: Bundle,
    pub task: TaskRecord,
    pub naming: Naming,
    /// The owner's last task when it was looked up.
    newest: TaskId,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// All were asked for. With how its workflow stands, if it has one.
    None(Option<TaskStatus>),
    Workflow,
    Itself,
}

impl Meant {
    pub fn is_resumed_since(&self) -> bool {
        let (tasks, Some(run)) = (self.owner.tasks(), &self.task.agent) else { return false };
        let later = tasks.ids().into_iter().filter(|&id| id > self.newest);
        later.filter_map(|id| tasks.record(id).ok()?).any(|task| task.is_run_of(&run.session_id))
    }
}

/// The tasks of one session.
struct Runs {
    owner: Bundle,
    /// The workflow whose session it is.
    workflow: Option<TaskId>,
    all: BTreeMap<TaskId, TaskRecord>,
    /// The first and the latest run of each child.
    ends: HashMap<SessionId, (TaskId, TaskId)>,
}

impl Runs {
    fn of(owner: Bundle, workflow: Option<TaskId>) -> Self {
        let (mut all, mut ends) = (BTreeMap::new(), HashMap::new());
        for task in owner.tasks().records() {
            if let Some(run) = &task.agent {
                ends.entry(run.session_id.clone()).or_insert((task.id, task.id)).1 = task.id;
            }
            all.insert(task.id, task);
        }
        Self { owner, workflow, all, ends }
    }

    /// Of the child behind `id`, which `named` leads to.
    fn latest(&self, id: TaskId, named: TaskPath) -> Result<&TaskRecord> {
        let task = self.all.get(&id).ok_or_else(|| named.unknown())?;
        let run = task.agent.as_ref().ok_or(ReviewError::NotASubagent(id))?;
        Ok(&self.all[&self.ends[&run.session_id].1])
    }

    fn latest_of_each(&self) -> impl Iterator<Item = &TaskRecord> {
        self.ends.values().map(|(_, latest)| &self.all[latest])
    }

    /// `None` unless `task` is a workflow.
    fn agents_of(&self, task: &TaskRecord) -> Option<Self> {
        let session = &task.agent.as_ref().filter(|_| task.is_workflow())?.session_id;
        Some(Self::of(self.owner.child(session.clone()), Some(self.ends[session].0)))
    }

    fn isolated(&self, naming: Naming) -> Vec<Meant> {
        let isolated = self.latest_of_each().filter(|task| task.is_isolated());
        isolated.map(|task| self.meant(task, naming)).collect()
    }

    fn named(&self, id: TaskId, named: TaskPath) -> Result<Meant> {
        let meant = self.meant(self.latest(id, named)?, Naming::Itself);
        if meant.task.status.is_unfinished() {
            return Err(ReviewError::Running(meant.path));
        }
        if meant.task.is_isolated() { Ok(meant) } else { Err(ReviewError::NotIsolated(named)) }
    }

    fn meant(&self, task: &TaskRecord, naming: Naming) -> Meant {
        let path = match self.workflow {
            Some(workflow) => TaskPath { task: workflow, agent: Some(task.id) },
            None => task.id.into(),
        };
        let newest = self.all.last_key_value().map_or(task.id, |(&id, _)| id);
        Meant { path, owner: self.owner.clone(), task: task.clone(), naming, newest }
    }
}

/// The named children, or with none every isolated one, oldest first.
pub fn meant(session: &Bundle, named: &[TaskPath]) -> Result<Vec<Meant>> {
    let (runs, mut found) = (Runs::of(session.clone(), None), Vec::new());
    if named.is_empty() {
        found = runs.isolated(Naming::None(None));
        for task in runs.latest_of_each() {
            let naming = Naming::None(Some(task.status));
            found.extend(runs.agents_of(task).iter().flat_map(|agents| agents.isolated(naming)));
        }
    }
    let mut workflows = HashMap::new();
    for &path in named {
        let task = runs.latest(path.task, path)?;
        let agents = workflows.entry(task.id).or_insert_with(|| runs.agents_of(task));
        match (&*agents, path.agent) {
            (None, None) => found.push(runs.named(path.task, path)?),
            (None, Some(_)) => return Err(path.unknown()),
            (Some(agents), Some(agent)) => found.push(agents.named(agent, path)?),
            (Some(_), None) if task.status.is_unfinished() => {
                return Err(ReviewError::Running(task.id.into()));
            }
            (Some(agents), None) => found.extend(agents.isolated(Naming::Workflow)),
        }
    }
    found.sort_by_key(|meant| (meant.path, meant.naming != Naming::Itself));
    found.dedup_by_key(|meant| meant.path);
    Ok(found)
}

/// The isolated agents of the workflow behind `task`, also while it runs, oldest first.
pub fn agents_of(session: &Bundle, task: &TaskRecord) -> Vec<Meant> {
    let runs = Runs::of(session.clone(), None);
    let agents = runs.all.get(&task.id).and_then(|task| runs.agents_of(task));
    let mut found = agents.map(|agents| agents.isolated(Naming::Workflow)).unwrap_or_default();
    found.sort_by_key(|meant| meant.path);
    found
}

/// The ids in `words`. `all` is none.
pub fn tasks_named(words: &str) -> std::result::Result<Vec<TaskPath>, String> {
    let words = words.split([' ', ',', '\t', '\n']).filter(|word| !word.is_empty());
    let words = Vec::from_iter(words);
    if matches!(*words, [word] if word.eq_ignore_ascii_case("all")) {
        return Ok(Vec::new());
    }
    let unnamed = |word: &str| format!("{:?} is no task id, such as bg_3", clip(word, 60));
    words.into_iter().map(|word| word.parse().map_err(|_| unnamed(word))).collect()
}
