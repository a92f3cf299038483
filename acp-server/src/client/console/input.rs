//! The draft of the next prompt, and the prompts before it.

use std::collections::VecDeque;

use coddy_config::text::printable;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Style;
use ratatui_textarea::{TextArea, WrapMode};

const MAX_HISTORY: usize = 1_000;

pub struct Input {
    pub area: TextArea<'static>,
    /// The latest first.
    history: VecDeque<String>,
    /// While an old prompt is shown: which one, and the draft that it replaced.
    recalled: Option<(usize, String)>,
}

impl Default for Input {
    fn default() -> Self {
        Self { area: empty_area(), history: VecDeque::new(), recalled: None }
    }
}

fn empty_area() -> TextArea<'static> {
    let mut area = TextArea::default();
    area.set_wrap_mode(WrapMode::WordOrGlyph);
    area.set_cursor_line_style(Style::new());
    area.set_placeholder_text("Type a prompt, or /help");
    area
}

impl Input {
    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub fn press(&mut self, key: KeyEvent) {
        let before = self.area.cursor();
        match (key.modifiers, key.code) {
            (KeyModifiers::CONTROL, KeyCode::Char('j')) => self.area.insert_newline(),
            (KeyModifiers::CONTROL, KeyCode::Char('u')) => drop(self.area.delete_line_by_head()),
            _ => drop(self.area.input(key)),
        }
        let shown = self.recalled.as_ref().map(|(at, _)| *at);
        match key.code {
            _ if self.area.cursor() != before => {}
            KeyCode::Up => self.recall(shown.map_or(0, |at| at + 1)),
            KeyCode::Down => match shown.and_then(|at| at.checked_sub(1)) {
                Some(newer) => self.recall(newer),
                None => self.recalled.take().into_iter().for_each(|(_, draft)| self.set(&draft)),
            },
            _ => {}
        }
    }

    /// Terminals send a pasted line break as a carriage return.
    pub fn paste(&mut self, text: &str) {
        self.area.insert_str(printable(&text.replace("\r\n", "\n").replace('\r', "\n")));
    }

    /// Empties the draft. What it held can be recalled.
    pub fn take(&mut self) -> String {
        let text = self.area.lines().join("\n");
        (self.area, self.recalled) = (empty_area(), None);
        self.remember(&text);
        text
    }

    pub fn remember(&mut self, text: &str) {
        if !text.trim().is_empty() && self.history.front().is_none_or(|latest| latest != text) {
            self.history.push_front(text.to_owned());
            self.history.truncate(MAX_HISTORY);
        }
    }

    fn recall(&mut self, at: usize) {
        let Some(text) = self.history.get(at).cloned() else { return };
        let draft = self.recalled.take().map_or_else(|| self.area.lines().join("\n"), |was| was.1);
        self.recalled = Some((at, draft));
        self.set(&text);
    }

    fn set(&mut self, text: &str) {
        self.area = empty_area();
        self.paste(text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_prompt_is_forgotten() {
        let mut input = Input::default();
        (0..=1_000).for_each(|n| input.remember(&n.to_string()));
        assert_eq!(input.history.back().unwrap(), "1");
    }
}
