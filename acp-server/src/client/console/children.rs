//! The children that are at work, as a tree.

use agent_client_protocol_schema::v1::Meta;
use coddy_store::{TaskRecord, WorkflowProgress};
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::markdown;
use crate::acp::{Extras, task_title};

/// Of every session that the console has open, in the order in which they started.
#[derive(Default)]
pub struct Children(Vec<Child>);

struct Child {
    session: String,
    parent: String,
    title: String,
    task: Box<TaskRecord>,
}

impl Children {
    /// Takes the task record that an update may carry.
    pub fn note(&mut self, meta: &Option<Meta>) {
        let task = Extras::of(meta).task;
        let Some(task @ TaskRecord { agent: Some(run), .. }) = task.as_deref() else { return };
        let child = Child {
            session: run.session_id.to_string(),
            parent: task.session_id.to_string(),
            title: format!("{} {}", task.id, task_title(task)),
            task: Box::new(task.clone()),
        };
        let known = self.0.iter().position(|known| known.session == child.session);
        match (known, task.status.is_unfinished()) {
            (Some(at), true) => self.0[at] = child,
            (Some(at), false) => drop(self.0.remove(at)),
            (None, true) => self.0.push(child),
            (None, false) => {}
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn chat_of<'a>(&'a self, session: &'a str) -> &'a str {
        let child = self.0.iter().find(|child| child.session == session);
        child.map_or(session, |child| self.chat_of(&child.parent))
    }

    /// A line for each of the first `most` descendants of a session.
    pub fn tree(&self, session: &str, most: usize) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        self.add_branches(session, "", most, &mut lines);
        lines
    }

    fn add_branches(&self, parent: &str, stem: &str, most: usize, lines: &mut Vec<Line<'static>>) {
        let mut children = self.0.iter().filter(|child| child.parent == parent).peekable();
        while lines.len() < most
            && let Some(child) = children.next()
        {
            let (fork, below) =
                if children.peek().is_some() { ("├ ", "│ ") } else { ("└ ", "  ") };
            let mut line = markdown::inline(&child.title);
            line.spans.insert(0, format!("{stem}{fork}").cyan());
            lines.push(line);
            let stem = format!("{stem}{below}");
            match child.task.agent.as_ref().and_then(|run| run.workflow.as_ref()) {
                Some(progress) => self.add_phases(&child.session, progress, &stem, most, lines),
                None => self.add_branches(&child.session, &stem, most, lines),
            }
        }
    }

    /// The phases come first, and their agents get the room that is left.
    fn add_phases(
        &self,
        workflow: &str,
        progress: &WorkflowProgress,
        stem: &str,
        most: usize,
        lines: &mut Vec<Line<'static>>,
    ) {
        let mut phases =
            Vec::from_iter(progress.phases.iter().enumerate().filter(|(_, it)| it.agents() > 0));
        // The last row may have to say that there is more.
        let room = most.saturating_sub(lines.len() + 1);
        if phases.len() > room {
            phases.retain(|(_, phase)| phase.is_at_work());
        }
        let mut room_for_agents = room.saturating_sub(phases.len());
        for (place, phase) in phases.into_iter().take(room + 1) {
            lines.push(Line::from(vec![stem.to_owned().cyan(), phase.to_string().bold()]));
            let agents = self
                .0
                .iter()
                .filter(|it| it.parent == workflow && progress.place_of(&it.task) == place);
            for agent in agents.take(room_for_agents) {
                let mut line = markdown::inline(&agent.title);
                line.spans.insert(0, format!("{stem}· ").cyan());
                lines.push(line);
                room_for_agents -= 1;
            }
        }
    }
}
