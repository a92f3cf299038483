//! One line of text that is typed and erased at its end, such as a search.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::client::console::keys;

#[derive(Default)]
pub struct Field {
    pub text: String,
}

impl Field {
    /// False for a key that edits nothing.
    pub fn press(&mut self, key: KeyEvent) -> bool {
        match (keys::typed(key), key.modifiers, key.code) {
            (Some(character), ..) => self.text.push(character),
            (_, _, KeyCode::Backspace) => _ = self.text.pop(),
            (_, KeyModifiers::CONTROL, KeyCode::Char('u')) => self.text.clear(),
            _ => return false,
        }
        true
    }

    pub fn paste(&mut self, text: &str) {
        self.text += &text.trim_end_matches(['\r', '\n']).replace(['\r', '\n'], " ");
    }

    pub fn line(&self, label: &str) -> Line<'static> {
        Line::from(vec![format!("{label}: ").into(), self.text.clone().into(), " ".reversed()])
    }
}
