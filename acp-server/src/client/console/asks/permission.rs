//! A permission request. Its choices take an arrow key and Enter, so stray typing makes none.

use agent_client_protocol_schema::v1::*;
use crossterm::event::KeyCode;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use serde_json::json;

use super::Pressed;
use crate::client::console::page::Page;
use crate::client::console::rows;
use crate::client::selected;

pub const HINT: &str = "Choose with ↑ ↓, then Enter. Or type /deny REASON";

pub struct Permission {
    pub title: String,
    pub choice: Option<usize>,
    options: Vec<PermissionOption>,
    page: Page,
}

impl Permission {
    pub fn new(request: &RequestPermissionRequest) -> Self {
        let call = &request.tool_call.fields;
        Self {
            title: call.title.clone().unwrap_or_default(),
            choice: None,
            options: request.options.clone(),
            page: Page::new(rows::content(call.content.as_deref().unwrap_or_default())),
        }
    }

    pub fn press(&mut self, key: KeyCode, is_armed: bool) -> Pressed {
        let last = self.options.len().saturating_sub(1);
        let before_last = self.choice.filter(|&at| at < last);
        match (key, self.choice) {
            (KeyCode::PageUp | KeyCode::PageDown, _) => self.page.scroll.press(key),
            _ if !is_armed => return Pressed::NotMine,
            (KeyCode::End, _) => self.page.scroll.press(key),
            (KeyCode::Down, _) => self.choice = Some(before_last.map_or(0, |at| at + 1)),
            // Up and Enter also send an earlier prompt again, so they can only reject.
            (KeyCode::Up, _) => {
                self.choice = Some(before_last.map_or(last, |at| at.saturating_sub(1)))
            }
            (KeyCode::Enter, Some(at)) => return self.choose(at),
            _ => return Pressed::NotMine,
        }
        Pressed::Taken
    }

    /// Nothing is allowed before its end has been on the screen.
    fn choose(&mut self, at: usize) -> Pressed {
        match self.options.get(at) {
            Some(it) if self.page.has_shown_end || it.kind == PermissionOptionKind::RejectOnce => {
                Pressed::Answer(json!(selected(it.option_id.clone())))
            }
            _ => {
                self.page.scroll.press(KeyCode::PageDown);
                Pressed::Taken
            }
        }
    }

    pub fn rows(&mut self, width: u16, room: usize) -> Vec<Line<'static>> {
        let line = |(at, option): (usize, &PermissionOption)| {
            rows::choice(Span::raw(option.name.clone()).into(), self.choice == Some(at))
        };
        let choices = rows::wrap(&Vec::from_iter(self.options.iter().enumerate().map(line)), width);
        let mut rows = self.page.rows(width, room.saturating_sub(choices.len() + 1));
        rows.push(match self.page.scroll.rows_below() {
            0 => Line::default(),
            below => format!("↓ {below} more rows: PgDn, End").yellow().bold().into(),
        });
        rows.extend(choices);
        rows
    }
}
