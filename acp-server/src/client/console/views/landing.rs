//! The work of isolated children: each one's diff, and landing, discarding or undoing it.

use agent_client_protocol_schema::v1::Result;
use coddy_admin_api::{Discarded, LandingReport, TaskDiff};
use coddy_config::text::fenced;
use coddy_store::{TaskPath, TaskRecord, Undone};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Content, View, board, list_tasks};
use crate::client::console::input::Field;
use crate::client::console::page::{self, Page};
use crate::client::console::tasks::Tasks;
use crate::client::console::transcript::Voice;
use crate::client::console::{Console, chat, keys, rows, task_rows};

#[derive(Default)]
pub struct Landing {
    pub check: Field,
    pub is_typing: bool,
    at: usize,
    /// About the chosen child.
    page: Page,
    /// What came of the latest deed. `None` while that goes on.
    outcome: Option<String>,
}

pub fn open_landing(console: &mut Console) {
    console
        .views
        .push(View::Landing(Landing { outcome: Some(String::new()), ..Landing::default() }));
    list_tasks(console, load);
}

fn shown(console: &mut Console) -> Option<&mut Landing> {
    if let View::Landing(landing) = console.views.last_mut()? { Some(landing) } else { None }
}

fn chosen(console: &mut Console) -> Option<(TaskPath, TaskRecord)> {
    let at = shown(console)?.at;
    console.tasks.landable(console.chat.name()).nth(at).map(|(path, task)| (path, task.clone()))
}

fn load(console: &mut Console) {
    let Some((path, task)) = chosen(console) else { return };
    console.agent.call("_coddy/tasks/diff", board::about(&task), move |console, diff| {
        if chosen(console).is_some_and(|(now, _)| now == path)
            && let Some(landing) = shown(console)
        {
            let mut lines =
                rows::plain(landing.outcome.as_deref().unwrap_or_default(), Style::new().yellow());
            lines.extend(facts(&task));
            lines.extend((!lines.is_empty()).then(Line::default));
            lines.extend(match diff {
                Ok(TaskDiff { patch }) => rows::patch(&patch),
                Err(error) => rows::plain(&error.message, Style::new().red()),
            });
            landing.page = Page::new(lines);
        }
    });
}

/// What kept it from landing, such as a conflict, and what came of its own check.
fn facts(task: &TaskRecord) -> Vec<Line<'static>> {
    let Some(run) = &task.agent else { return Vec::new() };
    let hindered = run.landing.as_ref().filter(|landing| landing.why.is_some());
    let mut lines = Vec::from_iter(hindered.map(|landing| landing.to_string().red().into()));
    if let Some(verify) = task.evidence().and_then(|it| it.verification.as_ref()) {
        lines.push(match verify.has_passed {
            true => format!("Its own check passed: {}", verify.command).green().into(),
            false => format!("Its own check did not pass: {}", verify.command).red().into(),
        });
        lines.extend(rows::plain(&verify.output, Style::new().dim()));
    }
    lines
}

pub fn press(console: &mut Console, key: KeyEvent) {
    let (count, chosen) = (console.tasks.landable(console.chat.name()).count(), chosen(console));
    let Some(landing) = shown(console) else { return };
    let check = landing.check.text.clone();
    match (key.code, keys::typed(key), chosen) {
        (KeyCode::Enter | KeyCode::Esc, ..) if landing.is_typing => landing.is_typing = false,
        _ if landing.is_typing => _ = landing.check.press(key),
        _ if landing.outcome.is_none() => {}
        (KeyCode::Up | KeyCode::Down, ..) => {
            landing.at = page::moved(landing.at, count, key.code).unwrap_or(0);
            (landing.page, landing.outcome) = (Page::default(), Some(String::new()));
            load(console);
        }
        (_, Some('c'), _) => landing.is_typing = true,
        (_, Some('l'), Some((path, _))) => land(console, Some(path), &check),
        (_, Some('a'), Some(_)) => land(console, None, &check),
        (_, Some('x'), Some((path, task))) => {
            let question = format!("Delete the work of {path} {}, for good?", task.label);
            console.confirm(question, move |console| {
                act(console, "_coddy/tasks/discard", json!({"tasks": [path]}), Discarded::text);
            });
        }
        (_, Some('u'), Some((path, task))) => {
            console.confirm(
                format!("Take back the landing of {path} {}?", task.label),
                move |console| {
                    act(console, "_coddy/tasks/undo", json!({"taskId": path}), taken_back);
                },
            );
        }
        (code, ..) => landing.page.scroll.press(code),
    }
}

/// With `None`, all that have succeeded.
fn land(console: &mut Console, task: Option<TaskPath>, check: &str) {
    let request = json!({"tasks": task.as_slice(), "check": check});
    let which = task.map_or("all that have succeeded".into(), |task| task.to_string());
    console.confirm(format!("Land {which} in your files?"), |console| {
        act(console, "_coddy/tasks/land", request, LandingReport::text);
    });
}

/// The chat says what came of it too, since the view may be closed by then.
fn act<R: DeserializeOwned + 'static>(
    console: &mut Console,
    method: &str,
    mut request: Value,
    word: fn(&R) -> String,
) {
    request["sessionId"] = console.chat.name().into();
    shown(console).into_iter().for_each(|landing| landing.outcome = None);
    console.agent.call(method, request, move |console, done: Result<R>| {
        let outcome = done.map_or_else(|error| error.message, |done| word(&done));
        chat::pause_text(console);
        console.chat.transcript.say(Voice::Note, &fenced(&outcome));
        if let Some(landing) = shown(console) {
            landing.outcome = Some(outcome);
        }
        list_tasks(console, load);
    });
}

pub fn taken_back(undone: &Undone) -> String {
    let done = match undone.files.len() {
        0 => "There was nothing to take back.".into(),
        1 => "1 file was taken back. /redo restores it.".into(),
        files => format!("{files} files were taken back. /redo restores them."),
    };
    match undone.kept.len() {
        0 => done,
        kept => format!("{done} {kept} stay, since each may be a last copy."),
    }
}

impl Landing {
    pub(super) fn keys(&self) -> &'static str {
        match self.is_typing {
            true => "A command that must pass on the merged files · Enter",
            false => "↑ ↓ PgDn · l land · a land all · c check · x discard · u undo",
        }
    }

    pub(super) fn content(
        &mut self,
        tasks: &Tasks,
        chat: &str,
        (width, height): (u16, usize),
    ) -> Content {
        let children = Vec::from_iter(tasks.landable(chat));
        let row = |at: usize| {
            let (path, task) = children[at];
            let workflow = path.agent.map(|_| format!("{}/", path.task));
            let row = rows::led_by(workflow.unwrap_or_default(), task_rows::row(task));
            rows::led_by(task_rows::mark(task), row)
        };
        let mut rows = page::list((self.at, children.len()), (height / 3).max(1), row);
        rows.extend(
            rows.is_empty().then(|| "No subagent of this chat has worked in a copy.".into()),
        );
        rows.push(match self.check.text.as_str() {
            _ if self.is_typing => self.check.line("Check"),
            "" => "Check: subagents.land_check, if that is set".dim().into(),
            check => format!("Check: {check}").into(),
        });
        rows.push(match self.outcome {
            Some(_) => Line::default(),
            None => "Working…".yellow().into(),
        });
        rows.extend(self.page.rows(width, height.saturating_sub(rows.len())));
        let title = format!("Landing · {} to land", tasks.to_land(chat)).into();
        Content { title, rows, rows_below: self.page.scroll.rows_below() }
    }
}
