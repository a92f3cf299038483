//! A session's tasks with those of its descendants, as surfaces list them.

use std::collections::{BTreeSet, HashMap};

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
        tree.add(session, workflow.as_ref(), 0, extent);
        Self { workflow, ..tree }
    }

    fn add(
        &mut self,
        session: &Bundle,
        workflow: Option<&WorkflowProgress>,
        depth: usize,
        extent: Extent,
    ) {
        let tasks = match workflow {
            Some(progress) => self.agents(session, progress, extent),
            None => session.tasks().records(),
        };
        // A resumed child is behind several tasks. Only a workflow's latest has all its counts.
        let mut heads = HashMap::new();
        for task in &tasks {
            let Some(run) = &task.agent else { continue };
            let head = heads.entry(run.session_id.clone()).or_insert(task.id);
            if run.workflow.is_some() {
                *head = task.id;
            }
        }
        for mut task in tasks {
            recover_evidence(session, &mut task);
            let run =
                task.agent.as_ref().filter(|run| heads.get(&run.session_id) == Some(&task.id));
            let below =
                run.map(|run| (session.child(run.session_id.clone()), run.workflow.clone()));
            self.rows.push((depth, task));
            if let Some((child, workflow)) = below {
                self.add(&child, workflow.as_ref(), depth + 1, extent);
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
