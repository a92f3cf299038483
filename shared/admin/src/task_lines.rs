//! A list of tasks as indented text, with a workflow's agents under their phases.

use coddy_store::{PhaseProgress, WorkflowProgress};

use crate::{TaskList, TaskRow};

/// The workflow whose agents are being listed.
struct Section<'a> {
    progress: &'a WorkflowProgress,
    /// That of its agents.
    depth: usize,
    headed: usize,
}

impl<'a> Section<'a> {
    fn new(progress: &'a WorkflowProgress, depth: usize) -> Self {
        Self { progress, depth, headed: 0 }
    }

    /// The headings of the first `count` phases, but for those that have been given.
    fn headings(&mut self, count: usize) -> Vec<String> {
        let heading = |phase: &PhaseProgress| format!("{}{phase}", "  ".repeat(self.depth));
        let due = self.progress.phases.iter().take(count).skip(self.headed).map(heading).collect();
        self.headed = self.headed.max(count);
        due
    }
}

/// `line` words one row. `session` is the one whose tasks these are.
pub fn task_lines(
    list: &TaskList,
    session: &str,
    line: impl Fn(&TaskRow) -> String,
) -> Vec<String> {
    let mut section = list.workflow.as_ref().map(|progress| Section::new(progress, 0));
    let mut lines = Vec::new();
    for row in &list.tasks {
        if let Some(mut over) = section.take_if(|section| row.depth < section.depth) {
            lines.extend(over.headings(usize::MAX));
        }
        if let Some(section) = section.as_mut().filter(|section| row.depth == section.depth) {
            lines.extend(section.headings(section.progress.place_of(&row.task) + 1));
        }
        let indent = "  ".repeat(row.depth + usize::from(section.is_some()));
        lines.push(format!("{indent}{}", line(row)));
        if let Some(progress) = row.task.agent.as_ref().and_then(|run| run.workflow.as_ref()) {
            section = Some(Section::new(progress, row.depth + 1));
        }
    }
    lines.extend(section.into_iter().flat_map(|mut section| section.headings(usize::MAX)));
    if list.omitted > 0 {
        lines.push(format!("… and {} more: coddy tasks list {session} --all", list.omitted));
    }
    lines
}
