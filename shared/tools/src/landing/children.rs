//! Which isolated children of a session are meant, and what each has made.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use coddy_config::Config;
use coddy_config::text::clip;
use coddy_store::{Bundle, ChangeSet, Landing, LandingState, ReviewError, TaskId, TaskRecord};
use coddy_store::{TaskStatus, WorktreePlace};

use super::{CheckRun, Destination, Discarded, LeftOutChild, blocking};
use crate::copy;

type Result<T> = std::result::Result<T, ReviewError>;

/// An isolated child, as its latest run left it.
pub struct Child {
    pub task: TaskRecord,
    pub place: WorktreePlace,
    /// A path has to be inside them all.
    pub write_scopes: Vec<Vec<String>>,
    pub changes: ChangeSet,
    /// What else it made, which a landing cannot bring.
    pub unlandable: Vec<String>,
}

/// The children that a landing is about.
pub struct Children<'a> {
    owner: &'a Bundle,
    named: &'a [TaskId],
    destination: &'a Destination,
    loaded: HashMap<TaskId, Arc<Child>>,
}

impl Child {
    async fn load(owner: &Bundle, task: TaskRecord, config: &Arc<Config>) -> Result<Self> {
        let run = task.agent.as_ref().ok_or(ReviewError::NotASubagent(task.id))?;
        let meta = owner.child(run.session_id.clone()).meta()?;
        let place = meta.worktree_place.ok_or(ReviewError::NotIsolated(task.id))?;
        let mut write_scopes = run.write_scopes.clone();
        write_scopes.extend(meta.subagent_limits.into_iter().flat_map(|it| it.write_scopes));
        let (mut saved, mut unlandable) = (ChangeSet::of_task(owner, task.id)?, Vec::new());
        // The copy has the last word: its run may have been killed, or the user may have edited it.
        // An earlier version saved nothing, and its work may be only on its branch.
        if copy::is_kept(&place) || (place.copy_of.is_none() && saved.is_none()) {
            match Box::pin(copy::work_of((owner, &task), &place, config)).await {
                Ok(work) => {
                    let (owner, id) = (owner.clone(), task.id);
                    unlandable = work.unlandable;
                    if saved.as_ref() != Some(&work.changes) {
                        let save = move || {
                            work.changes.save_for_task(&owner, id)?;
                            ChangeSet::of_task(&owner, id)
                        };
                        saved = blocking(save).await??;
                    }
                }
                Err(why) if saved.is_none() => return Err(ReviewError::Failed(why)),
                Err(why) => unlandable.push(format!("it could not be examined ({why})")),
            }
        }
        let changes = saved.unwrap_or_default();
        Ok(Self { task, place, write_scopes, changes, unlandable })
    }

    pub fn what_keeps_its_copy(&self) -> Option<String> {
        (!self.unlandable.is_empty()).then(|| {
            format!("{}. /discard {} removes it", self.unlandable.join("; "), self.task.id)
        })
    }

    pub async fn remove_copy(
        &self,
        owner: &Bundle,
        config: &Arc<Config>,
    ) -> std::result::Result<(), String> {
        // It may have been resumed since it was chosen.
        if latest_run(&owner.tasks().records(), self.task.id)?.id != self.task.id {
            return Err("it has been resumed".into());
        }
        copy::discard(&self.place, config).await
    }

    pub fn left_out(&self, why: String, check: Option<CheckRun>) -> LeftOutChild {
        LeftOutChild { can_mend: true, check, ..passed_over(&self.task, why) }
    }
}

impl<'a> Children<'a> {
    pub fn new(owner: &'a Bundle, named: &'a [TaskId], destination: &'a Destination) -> Self {
        Self { owner, named, destination, loaded: HashMap::new() }
    }

    /// Those that have work to land now, oldest first, and those that a caller would miss.
    pub async fn choose(&mut self) -> Result<(Vec<Arc<Child>>, Vec<LeftOutChild>)> {
        let (is_named, mut chosen, mut others) = (!self.named.is_empty(), Vec::new(), Vec::new());
        for task in meant(self.owner, self.named)? {
            let id = task.id;
            let landing = Landing::of(&self.owner.tasks(), id).map(|landing| landing.state);
            let why = match landing {
                Some(LandingState::Landed) if is_named => "it has landed already".into(),
                Some(LandingState::Discarded) if is_named => "it was discarded".into(),
                Some(state) if state != LandingState::NotLanded && !is_named => continue,
                _ if task.status.is_unfinished() => "it is still running".into(),
                _ => match self.load(&task).await {
                    Ok(child) if child.place.repository != self.destination.source.repository() => {
                        "it worked in another repository".into()
                    }
                    Ok(child) if child.changes.is_empty() => match child.what_keeps_its_copy() {
                        Some(why) => format!("it made nothing that can land: {why}"),
                        None if is_named => "it changed no files".into(),
                        None => continue,
                    },
                    Ok(_) if task.status != TaskStatus::Succeeded && !is_named => {
                        format!("its run is {}, so it lands only if {id} is named", task.status)
                    }
                    Ok(child) => {
                        chosen.push(child);
                        continue;
                    }
                    // It never started.
                    Err(ReviewError::NotIsolated(_)) if !is_named => continue,
                    Err(error) => format!("its work cannot be read: {error}"),
                },
            };
            others.push(passed_over(&task, why));
        }
        Ok((chosen, others))
    }

    async fn load(&mut self, task: &TaskRecord) -> Result<Arc<Child>> {
        if let Some(child) = self.loaded.get(&task.id) {
            return Ok(child.clone());
        }
        let child = Child::load(self.owner, task.clone(), &self.destination.config).await?;
        Ok(self.loaded.entry(task.id).or_insert(Arc::new(child)).clone())
    }
}

/// Removes the copies and branches of children and their descendants, with what has not landed.
/// No `tasks` is every isolated child that has ended and still has a copy.
pub async fn discard(owner: &Bundle, tasks: &[TaskId], config: &Arc<Config>) -> Result<Discarded> {
    let sessions = config.sessions_dir();
    blocking(move || super::recover(&sessions)).await?;
    let mut discarded = Discarded::default();
    for task in meant(owner, tasks)?.iter().filter(|task| !task.status.is_unfinished()) {
        let child = task.agent.as_ref().map(|run| owner.child(run.session_id.clone()));
        let place = child.and_then(|child| child.meta().ok()?.worktree_place);
        let Some(place) = place.filter(|it| !tasks.is_empty() || copy::is_kept(it)) else {
            continue;
        };
        let failed = |why| ReviewError::Failed(format!("{} was not discarded: {why}", task.id));
        for place in copy::left_by_descendants(owner, task).iter().chain([&place]) {
            copy::discard(place, config).await.map_err(failed)?;
        }
        let state = match Landing::of(&owner.tasks(), task.id).map(|landing| landing.state) {
            Some(LandingState::Landed) => LandingState::Landed,
            _ => LandingState::Discarded,
        };
        Landing::new(state).save(&owner.tasks(), task.id)?;
        discarded.tasks.push(task.id);
    }
    Ok(discarded)
}

/// All that the isolated child behind `task` had made when that run ended.
pub async fn changes_of(
    owner: &Bundle,
    task: TaskRecord,
    config: &Arc<Config>,
) -> Result<ChangeSet> {
    match ChangeSet::of_task(owner, task.id)? {
        Some(saved) => Ok(saved),
        None => Ok(Child::load(owner, task, config).await?.changes),
    }
}

/// The ids in `words`. `all` is none.
pub fn tasks_named(words: &str) -> std::result::Result<Vec<TaskId>, String> {
    let words = words.split([' ', ',', '\t', '\n']).filter(|word| !word.is_empty());
    let words = Vec::from_iter(words);
    if matches!(*words, [word] if word.eq_ignore_ascii_case("all")) {
        return Ok(Vec::new());
    }
    let unnamed = |word: &str| format!("{:?} is no task id, such as bg_3", clip(word, 60));
    words.into_iter().map(|word| word.parse().map_err(|_| unnamed(word))).collect()
}

/// The latest run of each named child, or of every isolated one, oldest first.
fn meant(owner: &Bundle, named: &[TaskId]) -> Result<Vec<TaskRecord>> {
    let (all, mut meant) = (owner.tasks().records(), BTreeMap::new());
    let is_isolated = |task: &TaskRecord| task.agent.iter().any(|run| run.worktree.is_some());
    for &id in named {
        let task = latest_run(&all, id)?;
        if task.status.is_unfinished() {
            return Err(ReviewError::Running(task.id));
        }
        if !is_isolated(task) {
            return Err(ReviewError::NotIsolated(id));
        }
        meant.insert(task.id, task.clone());
    }
    for task in all.iter().filter(|task| named.is_empty() && is_isolated(task)) {
        let latest = latest_run(&all, task.id)?;
        meant.insert(latest.id, latest.clone());
    }
    Ok(meant.into_values().collect())
}

fn latest_run(all: &[TaskRecord], id: TaskId) -> Result<&TaskRecord> {
    let task = all.iter().find(|task| task.id == id).ok_or(ReviewError::Unknown(id))?;
    let child = &task.agent.as_ref().ok_or(ReviewError::NotASubagent(id))?.session_id;
    Ok(all.iter().rfind(|other| other.is_run_of(child)).unwrap_or(task))
}

fn passed_over(task: &TaskRecord, why: String) -> LeftOutChild {
    LeftOutChild { task: task.id, label: task.label.clone(), why, check: None, can_mend: false }
}
