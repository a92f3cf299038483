//! From rows to escape sequences.
//!
//! Between frames the cursor rests at the start of the first live row. A terminal keeps it there
//! when it wraps its lines anew, so the live rows can be erased without asking where they are.

use std::fmt::Write;

use crossterm::style::ContentStyle;
use ratatui::backend::IntoCrossterm;
use ratatui::text::Line;

use super::rows;

/// From the cursor's row down. It steps aside, since tmux copies a screen that is erased from its
/// corner into the scrollback.
pub const ERASE: &str = "\r\x1b[2K\x1b[C\x1b[J\r";

#[derive(Default)]
pub struct Painter {
    /// The live rows, as they were written.
    shown: Vec<String>,
}

impl Painter {
    pub fn erase(&mut self, out: &mut String) {
        self.shown.clear();
        out.push_str(ERASE);
    }

    /// Takes printable lines, which then belong to the terminal.
    pub fn print(&mut self, out: &mut String, finished: &[Line]) {
        if !finished.is_empty() {
            self.erase(out);
            out.extend(finished.iter().map(|line| encode(line) + "\r\n"));
        }
    }

    /// Writes only the rows that have changed.
    pub fn paint(&mut self, out: &mut String, live: &[Line], width: u16) {
        let rows = Vec::from_iter(live.iter().map(|line| encode(&rows::cut(line, width))));
        if rows.is_empty() {
            return self.erase(out);
        }
        // A terminal that measures a character otherwise must not start a row of its own.
        out.push_str("\x1b[?7l");
        for (at, row) in rows.iter().enumerate() {
            if at > 0 {
                out.push_str("\r\n");
            }
            if self.shown.get(at) != Some(row) {
                out.extend(["\x1b[2K", row]);
            }
        }
        let mut below_first = rows.len() - 1;
        if self.shown.len() > rows.len() {
            out.extend(["\r\n", ERASE]);
            below_first += 1;
        }
        if below_first > 0 {
            let _ = write!(out, "\x1b[{below_first}A");
        }
        out.push_str("\r\x1b[?7h");
        self.shown = rows;
    }
}

fn encode(line: &Line) -> String {
    let mut text = String::new();
    for span in line.iter().filter(|span| !span.content.is_empty()) {
        let style: ContentStyle = line.style.patch(span.style).into_crossterm();
        let _ = write!(text, "{}", style.apply(&span.content));
    }
    text
}
