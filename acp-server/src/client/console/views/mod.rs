//! What takes the whole screen for a while. Each view opens on top of the one before.

mod board;
mod definition;
mod landing;
mod reader;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Size;
use ratatui::style::Stylize;
use ratatui::text::Line;
use serde_json::json;

use self::board::Board;
pub use self::board::open_tasks;
use self::definition::Definition;
pub use self::definition::pick_definition;
use self::landing::Landing;
pub use self::landing::open_landing;
use self::reader::Reader;
pub use self::reader::{follow, read_chat};
use super::page::Page;
use super::{Console, keys, rows};
use crate::acp::extensions::SessionTasks;

pub enum View {
    Board(Board),
    Reader(Box<Reader>),
    Landing(Landing),
    Definition(Definition),
    Text { title: String, page: Page },
}

const SCROLL_KEYS: &str = "↑ ↓ PgUp PgDn";

impl View {
    fn keys(&self) -> &'static str {
        match self {
            Self::Board(_) => board::KEYS,
            Self::Reader(reader) => reader.keys(),
            Self::Landing(landing) => landing.keys(),
            Self::Definition(definition) => definition.keys(),
            Self::Text { .. } => SCROLL_KEYS,
        }
    }
}

/// What a view has between the edges of the screen.
struct Content {
    title: Line<'static>,
    rows: Vec<Line<'static>>,
    rows_below: usize,
}

impl Content {
    fn of_page(title: &str, page: &mut Page, (width, height): (u16, usize)) -> Self {
        let rows = page.rows(width, height);
        let (title, rows_below) = (title.to_owned().into(), page.scroll.rows_below());
        Self { title, rows, rows_below }
    }
}

pub fn press(console: &mut Console, key: KeyEvent) {
    let is_typing = matches!(console.views.last(), Some(View::Landing(it)) if it.is_typing);
    match (key.modifiers, key.code) {
        (KeyModifiers::CONTROL, KeyCode::Char('t' | 'o' | 'c')) => console.views.clear(),
        _ if is_typing => landing::press(console, key),
        _ if key.code == KeyCode::Esc || keys::typed(key) == Some('q') => _ = console.views.pop(),
        _ => match console.views.last_mut() {
            Some(View::Board(_)) => board::press(console, key),
            Some(View::Reader(_)) => reader::press(console, key),
            Some(View::Landing(_)) => landing::press(console, key),
            Some(View::Definition(_)) => definition::press(console, key),
            Some(View::Text { page, .. }) => page.scroll.press(key.code),
            None => {}
        },
    }
}

pub fn paste(console: &mut Console, text: &str) {
    if let Some(View::Landing(landing)) = console.views.last_mut()
        && landing.is_typing
    {
        landing.check.paste(text);
    }
}

pub fn rows(console: &mut Console, size: Size, notice: Vec<Line<'static>>) -> Vec<Line<'static>> {
    let Console { views, tasks, chat, .. } = console;
    let Some(view) = views.last_mut() else { return Vec::new() };
    let keys = rows::wrap(&[format!("{} · Esc back", view.keys()).dim().into()], size.width);
    // The title and two rules.
    let height = usize::from(size.height).saturating_sub(notice.len() + keys.len() + 3);
    let room = (size.width, height);
    let mut content = match view {
        View::Board(board) => board.content(tasks, chat.name(), room),
        View::Reader(reader) => reader.content(&mut chat.transcript, tasks, room),
        View::Landing(landing) => landing.content(tasks, chat.name(), room),
        View::Definition(definition) => definition.content(room),
        View::Text { title, page } => Content::of_page(title, page, room),
    };
    content.rows.resize(height, Line::default());
    let rule = Line::from("─".repeat(size.width.into())).dim();
    let lower_rule = match content.rows_below {
        0 => rule.clone(),
        below => format!("{:─<1$}", format!("── ↓ {below} rows below "), size.width.into())
            .yellow()
            .into(),
    };
    let mut rows =
        [vec![content.title.bold(), rule], content.rows, vec![lower_rule], notice, keys].concat();
    rows.truncate(size.height.into());
    rows
}

/// No update tells that a workflow's agent has landed, or that a child did before a replay.
pub fn recount_landings(console: &mut Console) {
    if console.tasks.to_land(console.chat.name()) > 0 {
        list_tasks(console, |_| {});
    }
}

/// Only the agent's list has the tasks from before a workflow was replayed, and what has landed.
pub fn list_tasks(console: &mut Console, then: impl FnOnce(&mut Console) + 'static) {
    let Some(id) = console.chat.id.clone().filter(|_| !console.is_cut_off) else { return };
    let request = json!({"sessionId": id, "all": true});
    console.agent.call("_coddy/tasks/list", request, |console, listed| {
        // A chat that has stored nothing yet has no list.
        for task in listed.map(|SessionTasks { tasks, .. }| tasks).unwrap_or_default() {
            console.tasks.correct(task);
        }
        then(console);
    });
}
