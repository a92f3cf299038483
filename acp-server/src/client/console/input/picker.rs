//! A list to choose from, which typing narrows. It takes the place of the draft.

use coddy_tools::fuzzy;
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::Field;
use crate::client::console::{Console, keys, page};

#[derive(Clone)]
pub struct Choice {
    pub value: String,
    /// What is shown, and searched.
    pub label: String,
    pub detail: String,
}

impl AsRef<str> for Choice {
    fn as_ref(&self) -> &str {
        &self.label
    }
}

impl Choice {
    pub fn line(&self) -> Line<'static> {
        Line::from(vec![self.label.clone().into(), format!("  {}", self.detail).dim()])
    }
}

/// It is given the chosen value, or `None` after Esc.
type Then = Box<dyn FnOnce(&mut Console, Option<String>)>;

pub struct Picker {
    title: String,
    all: Vec<Choice>,
    query: Field,
    found: Vec<Choice>,
    at: usize,
    then: Then,
}

impl Picker {
    pub fn new(
        title: &str,
        all: Vec<Choice>,
        then: impl FnOnce(&mut Console, Option<String>) + 'static,
    ) -> Self {
        let (title, found, then) = (title.into(), all.clone(), Box::new(then));
        Self { title, all, query: Field::default(), found, at: 0, then }
    }

    pub fn starting_at(self, value: &str) -> Self {
        Self { at: self.all.iter().position(|it| it.value == value).unwrap_or(0), ..self }
    }

    /// It goes back into the console unless the key has closed it.
    pub fn press(mut self, console: &mut Console, key: KeyEvent) {
        if key.code == KeyCode::Esc || keys::is_interrupt(key) {
            return (self.then)(console, None);
        }
        if let (KeyCode::Enter, Some(chosen)) = (key.code, self.found.get(self.at)) {
            return (self.then)(console, Some(chosen.value.clone()));
        }
        if let Some(at) = page::moved(self.at, self.found.len(), key.code) {
            self.at = at;
        } else if self.query.press(key) {
            self.search();
        }
        console.picker = Some(self);
    }

    pub fn paste(&mut self, text: &str) {
        self.query.paste(text);
        self.search();
    }

    fn search(&mut self) {
        let found = fuzzy::best(&self.query.text, self.all.iter(), self.all.len());
        (self.found, self.at) = (found.into_iter().cloned().collect(), 0);
    }

    pub fn rows(&self, most: usize) -> Vec<Line<'static>> {
        let mut rows = vec![self.query.line(&self.title).bold()];
        rows.extend(page::list((self.at, self.found.len()), most, |at| self.found[at].line()));
        let (found, all) = (self.found.len(), self.all.len());
        rows.push(format!("{found} of {all} · type to search · ↑ ↓ · Enter · Esc").dim().into());
        rows
    }
}
