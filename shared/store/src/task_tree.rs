//! A session's tasks with those of its descendants, as surfaces list them.

use std::collections::BTreeSet;

use crate::{Bundle, Edits, TaskId, TaskRecord, TaskStatus, WorkflowProgress};

/// An outline has a workflow's notable agents, and this many of its latest.
const LATEST_AGENTS: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Extent {
    /// It reads few records, however many agents a workflow has.
    Outline,
    Whole,
}

impl Extent {
    pub fn whole_if(is_asked: bool) -> Self {
        if is_asked { Self::Whole } else { Self::Outline }
    }
}

#[derive(Default)]
pub struct TaskTree {
    /// Each task with its depth, followed by the tasks of its child. A workflow's are by phase.
    pub rows: Vec<(usize, TaskRecord)>,
    /// Agents of workflows that an outline leaves out.
    pub omitted: usize,
    /// Of the session itself, if it is a workflow's.
    pub workflow: Option<WorkflowProgress>,
}

impl TaskTree {
    pub fn read(session: &Bundle, extent: Extent) -> Self {
        let (mut tree, workflow) = (Self::default(), WorkflowProgress::of(session));
        let tasks = match &workflow {
            Some(progress) => tree.agents(session, progress, extent),
            None => session.tasks().records(),
        };
        tree.add(session, &tasks, &tasks, 0, extent);
        Self { workflow, ..tree }
    }

    /// `tasks` are some of the session's, and `siblings` all that were read.
    fn add(
        &mut self,
        session: &Bundle,
        tasks: &[TaskRecord],
        siblings: &[TaskRecord],
        depth: usize,
        extent: Extent,
    ) {
        for task in tasks {
            let mut row = task.clone();
            recover_evidence(session, &mut row);
            self.rows.push((depth, row));
            let Some(run) = &task.agent else { continue };
            let child = session.child(run.session_id.clone());
            let is_later_run = |it: &TaskRecord| it.id > task.id && it.is_run_of(&run.session_id);
            match &run.workflow {
                // A workflow is one piece of work, and only its latest run has all its counts.
                Some(_) if siblings.iter().any(is_later_run) => {}
                Some(progress) => {
                    let agents = self.agents(&child, progress, extent);
                    self.add(&child, &agents, &agents, depth + 1, extent);
                }
                None => {
                    let all = child.tasks().records();
                    let mut own = all.clone();
                    child.tasks().keep_started_in(task, siblings, &mut own);
                    self.add(&child, &own, &all, depth + 1, extent);
                }
            }
        }
    }

    fn agents(
        &mut self,
        workflow: &Bundle,
        progress: &WorkflowProgress,
        extent: Extent,
    ) -> Vec<TaskRecord> {
        let folder = workflow.tasks();
        let mut agents = match extent {
            Extent::Whole => folder.records(),
            Extent::Outline => {
                let all = folder.ids();
                let latest = all.iter().rev().take(LATEST_AGENTS);
                let chosen: BTreeSet<&TaskId> = latest.chain(&progress.notable).collect();
                self.omitted += all.len().saturating_sub(chosen.len());
                let mut agents =
                    Vec::from_iter(chosen.into_iter().filter_map(|&id| folder.record(id).ok()?));
                agents.sort_by_key(|task| {
                    (!task.status.is_unfinished(), task.status == TaskStatus::Succeeded)
                });
                agents
            }
        };
        agents.sort_by_cached_key(|task| progress.place_of(task));
        agents
    }
}

/// An orphan's record is as old as its start, while its journal has what it changed. A workflow's
/// agents tell for themselves.
fn recover_evidence(owner: &Bundle, task: &mut TaskRecord) {
    if task.status != TaskStatus::Orphaned || task.is_workflow() {
        return;
    }
    let evidence = Edits::of(owner, task).ok().and_then(|edits| edits.evidence());
    if let Some(run) = task.agent.as_mut().filter(|run| run.evidence.is_none()) {
        run.evidence = evidence;
    }
}
