//! The children that are at work, as a tree.

use agent_client_protocol_schema::v1::Meta;
use coddy_store::TaskRecord;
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
            self.add_branches(&child.session, &format!("{stem}{below}"), most, lines);
        }
    }
}
