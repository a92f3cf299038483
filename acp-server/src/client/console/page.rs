//! A long text, of which some rows are in sight.

use crossterm::event::KeyCode;
use ratatui::text::Line;

use super::rows;

#[derive(Default)]
pub struct Scroll {
    /// `None` stays at the end as the text grows.
    top: Option<usize>,
    last_top: usize,
    page: usize,
}

impl Scroll {
    /// The first row to show.
    pub fn fit(&mut self, rows: usize, height: usize) -> usize {
        self.last_top = rows.saturating_sub(height);
        self.page = height.saturating_sub(1).max(1);
        self.top = self.top.filter(|top| *top < self.last_top);
        self.top.unwrap_or(self.last_top)
    }

    pub fn rows_below(&self) -> usize {
        self.top.map_or(0, |top| self.last_top.saturating_sub(top))
    }

    pub fn press(&mut self, key: KeyCode) {
        let top = self.top.unwrap_or(self.last_top);
        self.top = match key {
            KeyCode::Up => Some(top.saturating_sub(1)),
            KeyCode::Down => Some(top + 1),
            KeyCode::PageUp => Some(top.saturating_sub(self.page)),
            KeyCode::PageDown | KeyCode::Char(' ') => Some(top + self.page),
            KeyCode::Home => Some(0),
            KeyCode::End => None,
            _ => self.top,
        };
    }
}

/// It is laid out again only when the width changes.
#[derive(Default)]
pub struct Page {
    pub scroll: Scroll,
    pub has_shown_end: bool,
    lines: Vec<Line<'static>>,
    rows: Vec<Line<'static>>,
    width: Option<u16>,
}

impl Page {
    /// It opens at its start.
    pub fn new(lines: Vec<Line<'static>>) -> Self {
        Self { lines, scroll: Scroll { top: Some(0), ..Scroll::default() }, ..Self::default() }
    }

    pub fn rows(&mut self, width: u16, most: usize) -> Vec<Line<'static>> {
        if self.width.replace(width) != Some(width) {
            self.rows = rows::wrap(&self.lines, width);
        }
        let top = self.scroll.fit(self.rows.len(), most);
        self.has_shown_end |= self.scroll.rows_below() == 0 && most > 0;
        self.rows.iter().skip(top).take(most).cloned().collect()
    }
}

/// Where a key moves the choice in a list of `count`, or `None` for a key that does not.
pub fn moved(at: usize, count: usize, key: KeyCode) -> Option<usize> {
    const LEAP: usize = 10;
    let to = match key {
        KeyCode::Up => at.saturating_sub(1),
        KeyCode::Down => at + 1,
        KeyCode::PageUp => at.saturating_sub(LEAP),
        KeyCode::PageDown => at + LEAP,
        KeyCode::Home => 0,
        KeyCode::End => count,
        _ => return None,
    };
    Some(to.min(count.saturating_sub(1)))
}

/// The rows of a list around the chosen one. Only those are made.
pub fn list(
    (chosen, count): (usize, usize),
    most: usize,
    row: impl Fn(usize) -> Line<'static>,
) -> Vec<Line<'static>> {
    let top = chosen.saturating_sub(most / 2).min(count.saturating_sub(most));
    (top..count).take(most).map(|at| rows::choice(row(at), at == chosen)).collect()
}
