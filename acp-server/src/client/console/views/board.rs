//! The chat's tasks as a tree, or one workflow with its phases.

use coddy_admin_api::{TaskDiff, TaskOutput};
use coddy_store::{TaskRecord, Undone};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Content, View, landing, list_tasks, reader};
use crate::client::console::page::{self, Page};
use crate::client::console::tasks::{Branch, Key, Tasks, key};
use crate::client::console::{Console, keys, rows, task_rows};

pub const KEYS: &str = "↑ ↓ · Enter open · d diff · s stop · u undo · l landing";
const SHOWN_LOG_LINES: usize = 3;

#[derive(Default)]
pub struct Board {
    workflow: Option<Key>,
    /// Kept while the tasks have this shape, so that a frame costs only what it shows.
    outline: (Vec<Branch>, Option<u64>),
    at: usize,
}

pub fn open_tasks(console: &mut Console) {
    console.views.push(View::Board(Board::default()));
    list_tasks(console, |_| {});
}

impl Board {
    /// The choice stays on its task while others come.
    fn refresh(&mut self, tasks: &Tasks, chat: &str) {
        if self.outline.1 != Some(tasks.shape) {
            let outline = tasks.outline(chat, self.workflow.as_ref());
            let chosen = self.outline.0.get(self.at).map(|it| (&it.task, it.phase));
            self.at =
                outline.iter().position(|it| Some((&it.task, it.phase)) == chosen).unwrap_or(0);
            self.outline = (outline, Some(tasks.shape));
        }
    }

    pub(super) fn content(
        &mut self,
        tasks: &Tasks,
        chat: &str,
        (width, height): (u16, usize),
    ) -> Content {
        self.refresh(tasks, chat);
        let (outline, _) = &self.outline;
        let workflow = self.workflow.as_ref().and_then(|key| tasks.get(key));
        let title = match workflow {
            Some(workflow) => task_rows::row(workflow),
            None => format!("Tasks · {} at work", tasks.at_work()).into(),
        };
        // The chosen row once more, since the list cuts it off.
        let chosen = outline.get(self.at).filter(|it| it.phase.is_none());
        let whole = chosen.and_then(|it| tasks.get(&it.task)).map(task_rows::row);
        let mut foot = rows::wrap(&Vec::from_iter(whole), width);
        foot.resize(2, Line::default());
        let log = workflow.and_then(|it| Some(&it.agent.as_ref()?.workflow.as_ref()?.log));
        let log = log.map_or(&[][..], Vec::as_slice).iter().rev().take(SHOWN_LOG_LINES).rev();
        foot.extend(log.map(|line| Line::from(format!("log: {line}")).dim()));
        let room = height.saturating_sub(foot.len() + 1).max(1);
        let row = |at: usize| task_rows::branch(tasks, &outline[at]);
        let mut rows = page::list((self.at, outline.len()), room, row);
        rows.extend(rows.is_empty().then(|| "No task has been started here.".dim().into()));
        rows.resize(room + 1, Line::default());
        rows.extend(foot);
        Content { title, rows, rows_below: 0 }
    }
}

pub fn press(console: &mut Console, pressed: KeyEvent) {
    let Some(View::Board(board)) = console.views.last_mut() else { return };
    board.refresh(&console.tasks, console.chat.name());
    if let Some(at) = page::moved(board.at, board.outline.0.len(), pressed.code) {
        return board.at = at;
    }
    let branch = board.outline.0.get(board.at);
    let Some(task) = branch.and_then(|it| console.tasks.get(&it.task)).cloned() else { return };
    let (name, is_shown) =
        (format!("{} {}", task.id, task.label), board.workflow == Some(key(&task)));
    match (pressed.code, keys::typed(pressed)) {
        (KeyCode::Enter, _) if task.is_workflow() && !is_shown => {
            console
                .views
                .push(View::Board(Board { workflow: Some(key(&task)), ..Board::default() }));
        }
        (KeyCode::Enter, _) if let Some(run) = &task.agent => {
            reader::read_child(console, &run.session_id)
        }
        (KeyCode::Enter, _) => {
            console.agent.fetch("_coddy/tasks/output", about(&task), |console, log: TaskOutput| {
                show(console, name, rows::plain(&log.output, Style::new()));
            });
        }
        (_, Some('d')) => {
            console.agent.fetch("_coddy/tasks/diff", about(&task), |console, diff: TaskDiff| {
                show(console, name, rows::patch(&diff.patch));
            });
        }
        (_, Some('s')) if task.status.is_unfinished() => {
            console.confirm(format!("Stop {name}?"), move |console| {
                console.agent.fetch("_coddy/tasks/stop", about(&task), |_, IgnoredAny| {});
            });
        }
        (_, Some('u')) => {
            console.confirm(format!("Take back the edits of {name}?"), move |console| {
                console.agent.fetch(
                    "_coddy/tasks/undo",
                    about(&task),
                    |console, undone: Undone| {
                        console.remark = Some(landing::taken_back(&undone));
                        list_tasks(console, |_| {});
                    },
                );
            })
        }
        (_, Some('l')) => landing::open_landing(console),
        _ => {}
    }
}

pub fn about(task: &TaskRecord) -> Value {
    json!({"sessionId": task.session_id, "taskId": task.id})
}

fn show(console: &mut Console, title: String, lines: Vec<Line<'static>>) {
    if let Some(View::Board(_)) = console.views.last() {
        console.views.push(View::Text { title, page: Page::new(lines) });
    }
}
