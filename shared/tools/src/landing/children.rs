//! What the isolated children of a session have made, and which of them can land.

use std::collections::HashMap;
use std::sync::Arc;

use coddy_config::Config;
use coddy_config::text::{clip, fenced, one_line};
use coddy_store::{Bundle, ChangeSet, Landing, LandingState, ReviewError, TaskPath, TaskRecord};
use coddy_store::{TaskStatus, WorktreePlace};

use super::meant::{Meant, Naming, agents_of, meant};
use super::{CheckRun, Destination, Discarded, LandingReport, LeftOutChild, blocking};
use crate::copy;

/// Why a child that is named again is passed over.
pub const LANDED_ALREADY: &str = "it has landed already";
/// Of a reason in `landing.json`.
pub(super) const MAX_RECORDED_CHARS: usize = 200;

type Result<T> = std::result::Result<T, ReviewError>;

/// An isolated child, as its latest run left it.
pub struct Child {
    pub run: Meant,
    pub work: Work,
}

pub struct Work {
    pub place: WorktreePlace,
    /// A path has to be inside them all.
    pub write_scopes: Vec<Vec<String>>,
    pub changes: ChangeSet,
    /// What else it made, which a landing cannot bring.
    pub unlandable: Vec<String>,
}

/// The children that a landing is about.
pub struct Children<'a> {
    session: &'a Bundle,
    named: &'a [TaskPath],
    destination: &'a Destination,
    loaded: HashMap<TaskPath, Arc<Child>>,
}

impl Work {
    async fn load(owner: &Bundle, task: &TaskRecord, config: &Arc<Config>) -> Result<Self> {
        let run = task.agent.as_ref().ok_or(ReviewError::NotASubagent(task.id))?;
        let child = owner.child(run.session_id.clone());
        // It was refused before it got a session.
        if !child.dir().exists() {
            return Err(ReviewError::NotIsolated(task.id.into()));
        }
        let meta = child.meta()?;
        let is_remote = meta.is_remote();
        let place = meta.worktree_place.ok_or(ReviewError::NotIsolated(task.id.into()))?;
        let mut write_scopes = run.write_scopes.clone();
        write_scopes.extend(meta.subagent_limits.into_iter().flat_map(|it| it.write_scopes));
        let (mut saved, mut unlandable) = (ChangeSet::of_task(owner, task.id)?, Vec::new());
        if is_remote && saved.is_none() {
            saved = ChangeSet::unlanded(owner, task.id)?;
        }
        // The copy has the last word: its run may have been killed, or the user may have edited it.
        // An earlier version saved nothing, and its work may be only on its branch.
        if copy::is_kept(&place) || (place.copy_of.is_none() && saved.is_none()) {
            match Box::pin(copy::work_of((owner, task), &place, config)).await {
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
        Ok(Self { place, write_scopes, changes, unlandable })
    }
}

impl Child {
    pub fn what_keeps_its_copy(&self) -> Option<String> {
        let unlandable = &self.work.unlandable;
        (!unlandable.is_empty())
            .then(|| format!("{}. /discard {} removes it", unlandable.join("; "), self.run.path))
    }

    pub async fn remove_copy(&self, config: &Arc<Config>) -> std::result::Result<(), String> {
        if self.run.is_resumed_since() {
            return Err("it has been resumed".into());
        }
        copy::discard(&self.work.place, config).await
    }

    pub fn left_out(&self, why: String, check: Option<CheckRun>) -> LeftOutChild {
        LeftOutChild { can_mend: true, check, ..passed_over(&self.run, why) }
    }
}

impl<'a> Children<'a> {
    pub fn new(session: &'a Bundle, named: &'a [TaskPath], destination: &'a Destination) -> Self {
        Self { session, named, destination, loaded: HashMap::new() }
    }

    /// Those that have work to land now, oldest first, and those that a caller would miss.
    pub async fn choose(&mut self) -> Result<(Vec<Arc<Child>>, Vec<LeftOutChild>)> {
        let (mut chosen, mut others) = (Vec::new(), Vec::<LeftOutChild>::new());
        for run in meant(self.session, self.named)? {
            let (path, status, is_named) =
                (run.path, run.task.status, run.naming == Naming::Itself);
            let landing = Landing::of(&run.owner.tasks(), run.task.id).map(|landing| landing.state);
            let why = match (landing, run.naming) {
                (Some(LandingState::Landed), Naming::Itself) => LANDED_ALREADY.into(),
                (Some(LandingState::Discarded), Naming::Itself) => "it was discarded".into(),
                (Some(LandingState::Landed | LandingState::Discarded), _)
                | (Some(LandingState::Undone), Naming::None(_)) => continue,
                // It may yet choose among its agents.
                (_, Naming::None(Some(workflow))) if workflow != TaskStatus::Succeeded => {
                    let is_said = others.last().is_some_and(|it| it.task == path.task.into());
                    if !is_said && run.task.agent.iter().any(|it| !it.changed_files.is_empty()) {
                        others.push(self.unfinished_workflow(path.task.into(), workflow)?);
                    }
                    continue;
                }
                _ if status.is_unfinished() => "it is still running".into(),
                _ => match self.load(&run).await {
                    Ok(child)
                        if child.work.place.repository != self.destination.source.repository() =>
                    {
                        "it worked in another repository".into()
                    }
                    Ok(child) if child.work.changes.is_empty() => match child.what_keeps_its_copy()
                    {
                        Some(why) => format!("it made nothing that can land: {why}"),
                        None if is_named => "it changed no files".into(),
                        None => continue,
                    },
                    Ok(_) if status != TaskStatus::Succeeded && !is_named => {
                        only_if_named(path, status)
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
            others.push(passed_over(&run, why));
        }
        Ok((chosen, others))
    }

    fn unfinished_workflow(&self, task: TaskPath, status: TaskStatus) -> Result<LeftOutChild> {
        let why = match status.is_unfinished() {
            true => "it is still running".into(),
            false => only_if_named(task, status),
        };
        let label = task.find(self.session)?.1.label;
        Ok(LeftOutChild { task, label, why, check: None, can_mend: false })
    }

    async fn load(&mut self, run: &Meant) -> Result<Arc<Child>> {
        if let Some(child) = self.loaded.get(&run.path) {
            return Ok(child.clone());
        }
        let work = Work::load(&run.owner, &run.task, &self.destination.config).await?;
        let child = Arc::new(Child { run: run.clone(), work });
        self.loaded.insert(run.path, child.clone());
        Ok(child)
    }
}

/// Removes the copies and branches of children and their descendants, with what has not landed.
/// No `tasks` is every isolated child that has ended and still has a copy.
pub async fn discard(
    session: &Bundle,
    tasks: &[TaskPath],
    config: &Arc<Config>,
) -> Result<Discarded> {
    let sessions = config.sessions_dir();
    blocking(move || super::recover(&sessions)).await?;
    let mut discarded = Discarded::default();
    for Meant { path, owner, task, naming, .. } in meant(session, tasks)? {
        let is_in_use = task.status.is_unfinished()
            || matches!(naming, Naming::None(Some(workflow)) if workflow.is_unfinished());
        let child = task.agent.as_ref().map(|run| owner.child(run.session_id.clone()));
        let meta = child.filter(|_| !is_in_use).and_then(|it| it.meta().ok());
        let meta = meta.filter(|it| naming == Naming::Itself || copy::holds_work(&owner, it));
        let Some(place) = meta.and_then(|it| it.worktree_place) else { continue };
        let failed = |why| ReviewError::Failed(format!("{path} was not discarded: {why}"));
        for place in copy::left_by_descendants(&owner, &task).iter().chain([&place]) {
            copy::discard(place, config).await.map_err(failed)?;
        }
        let state = match Landing::of(&owner.tasks(), task.id).map(|landing| landing.state) {
            Some(LandingState::Landed) => LandingState::Landed,
            _ => LandingState::Discarded,
        };
        Landing::new(state).save(&owner.tasks(), task.id)?;
        discarded.tasks.push(path);
    }
    Ok(discarded)
}

/// All that the isolated child behind `task` had made when that run ended.
pub async fn changes_of(
    owner: &Bundle,
    task: &TaskRecord,
    config: &Arc<Config>,
) -> Result<ChangeSet> {
    match ChangeSet::of_task(owner, task.id)? {
        Some(saved) => Ok(saved),
        None => Ok(Work::load(owner, task, config).await?.changes),
    }
}

/// What the isolated agents of a workflow have made and not lost, each under a line that names it.
pub async fn patch_of_agents(
    session: &Bundle,
    workflow: &TaskRecord,
    config: &Arc<Config>,
) -> Result<String> {
    let mut patch = String::new();
    for Meant { path, owner, task, .. } in agents_of(session, workflow) {
        let state =
            Landing::of(&owner.tasks(), task.id).unwrap_or(Landing::new(LandingState::NotLanded));
        if task.status.is_unfinished() || state.state == LandingState::Discarded {
            continue;
        }
        let own = match changes_of(&owner, &task, config).await {
            Ok(changes) => blocking(move || changes.patch()).await?,
            Err(ReviewError::NotIsolated(_)) => String::new(),
            Err(error) => format!("Its work cannot be read: {error}\n"),
        };
        if !own.is_empty() {
            let heading = one_line(&format!("{path} ({}): {}, {state}", task.label, task.status));
            patch += &format!("# {heading}\n{own}");
        }
    }
    Ok(patch)
}

/// Leaves each child that can mend its work what it is told when it is resumed.
pub(super) fn note_left_out(session: &Bundle, report: &LandingReport) -> Result<()> {
    for child in report.left_out.iter().filter(|child| child.can_mend) {
        let mut note = format!("Your work has not landed: {}.", child.why);
        let last_check = report.check.as_ref().filter(|run| !run.passed);
        if let Some(run) = child.check.as_ref().or(last_check) {
            let (command, output) = (fenced(&run.command), fenced(&run.output));
            note +=
                &format!("\nThe check, on all the merged work:\n{command}\nIt printed:\n{output}");
        }
        let why = Some(clip(&child.why, MAX_RECORDED_CHARS).into_owned());
        let landing = Landing { state: LandingState::NotLanded, why, note: Some(note) };
        landing.save(&child.task.owner(session)?.tasks(), child.task.own_id())?;
    }
    Ok(())
}

fn only_if_named(path: TaskPath, status: TaskStatus) -> String {
    format!("its run is {status}, so it lands only if {path} is named")
}

pub(super) fn passed_over(run: &Meant, why: String) -> LeftOutChild {
    LeftOutChild {
        task: run.path,
        label: run.task.label.clone(),
        why,
        check: None,
        can_mend: false,
    }
}
