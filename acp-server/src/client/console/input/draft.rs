//! The draft of the next prompt.

use agent_client_protocol_schema::v1::ContentBlock;
use coddy_config::text::printable;
use coddy_store::Part;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use ratatui_textarea::{DataCursor, TextArea, WrapMode};

use super::History;
use super::images::Attached;
use crate::client::console::rows;

pub struct Draft {
    area: TextArea<'static>,
    pub images: Vec<Attached>,
    pub history: History,
    /// While an old prompt is shown: which one, and the text that it replaced.
    recalled: Option<(usize, String)>,
}

pub struct Prompt {
    pub text: String,
    pub images: Vec<Attached>,
}

impl Prompt {
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.images.is_empty()
    }

    /// The line after `!`. With an image, it is a prompt like any other.
    pub fn command(&self) -> Option<&str> {
        self.text.strip_prefix('!').filter(|_| self.images.is_empty()).map(str::trim)
    }

    pub fn blocks(&self) -> Vec<ContentBlock> {
        let text = (!self.text.trim().is_empty()).then(|| Part::Text(self.text.clone()));
        let images = self.images.iter().map(|attached| Part::Image(attached.image.clone()));
        text.into_iter().chain(images).map(|part| crate::acp::to_block(&part)).collect()
    }

    pub fn shown(&self) -> String {
        self.images.iter().fold(self.text.clone(), |text, image| format!("{text} {image}"))
    }
}

fn empty_area() -> TextArea<'static> {
    let mut area = TextArea::default();
    area.set_wrap_mode(WrapMode::WordOrGlyph);
    area.set_cursor_line_style(Style::new());
    area.set_placeholder_text("Type a prompt. / commands · @ files · ! shell · /help keys");
    area
}

impl Draft {
    pub fn new(history: History) -> Self {
        Self { area: empty_area(), images: Vec::new(), history, recalled: None }
    }

    pub fn is_empty(&self) -> bool {
        self.area.is_empty() && self.images.is_empty()
    }

    pub fn is_command(&self) -> bool {
        self.images.is_empty() && self.area.lines().first().is_some_and(|it| it.starts_with('!'))
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    /// True if the key has edited the text.
    pub fn press(&mut self, key: KeyEvent) -> bool {
        let before = self.area.cursor();
        let has_edited = match (key.modifiers, key.code) {
            (KeyModifiers::CONTROL, KeyCode::Char('j')) => self.area.insert_str("\n"),
            (KeyModifiers::CONTROL, KeyCode::Char('u')) => self.area.delete_line_by_head(),
            (KeyModifiers::CONTROL, KeyCode::Char('z')) => self.area.undo(),
            (_, KeyCode::Backspace) if self.area.is_empty() => self.images.pop().is_some(),
            _ => self.area.input(key),
        };
        let shown = self.recalled.as_ref().map(|(at, _)| *at);
        match key.code {
            _ if self.area.cursor() != before => {}
            KeyCode::Up => self.recall(shown.map_or(0, |at| at + 1)),
            KeyCode::Down => match shown.and_then(|at| at.checked_sub(1)) {
                Some(newer) => self.recall(newer),
                None => self.recalled.take().into_iter().for_each(|(_, text)| self.set(&text)),
            },
            _ => {}
        }
        has_edited
    }

    /// Terminals send a pasted line break as a carriage return.
    pub fn paste(&mut self, text: &str) {
        self.area.insert_str(printable(&text.replace("\r\n", "\n").replace('\r', "\n")));
    }

    pub fn set(&mut self, text: &str) {
        self.area = empty_area();
        self.paste(text);
    }

    /// Empties the draft. Its text can be recalled, also by a later console.
    pub fn take(&mut self) -> Prompt {
        let text = self.text();
        (self.area, self.recalled) = (empty_area(), None);
        self.history.store(&text);
        Prompt { text, images: std::mem::take(&mut self.images) }
    }

    /// Its text can be recalled until the console ends.
    pub fn clear(&mut self) {
        self.history.add(&self.text());
        (self.area, self.recalled, self.images) = (empty_area(), None, Vec::new());
    }

    /// Before what has been typed since.
    pub fn put_back(&mut self, prompt: Prompt) {
        self.set(format!("{}\n{}", prompt.text, self.text()).trim_end());
        self.images.splice(..0, prompt.images);
    }

    /// The word that ends at the cursor, and whether the draft begins with it.
    pub fn word(&self) -> (String, bool) {
        let DataCursor(row, column) = self.area.cursor();
        let line = self.area.lines().get(row).map_or("", String::as_str);
        let before = String::from_iter(line.chars().take(column));
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        (word.into(), row == 0 && word.len() == before.len())
    }

    pub fn replace_word(&mut self, with: &str) {
        for _ in self.word().0.chars() {
            self.area.delete_char();
        }
        self.paste(with);
    }

    pub fn rows(&self, width: u16, most: usize) -> Vec<Line<'static>> {
        let area = Rect::new(0, 0, width, most.try_into().unwrap_or(1));
        let mut buffer = Buffer::empty(area);
        self.area.render(area, &mut buffer);
        let mut rows = Vec::from_iter(buffer.content.chunks(width.into()).map(row_of));
        while rows.len() > self.area.lines().len() && rows.last().is_some_and(|it| it.width() == 0)
        {
            rows.pop();
        }
        if !self.images.is_empty() {
            rows.push(self.images.iter().map(|image| format!("{image} ").cyan()).collect());
        }
        rows
    }

    fn recall(&mut self, at: usize) {
        let Some(text) = self.history.prompts().get(at).cloned() else { return };
        let replaced = self.recalled.take().map_or_else(|| self.text(), |(_, text)| text);
        self.recalled = Some((at, replaced));
        self.set(&text);
    }
}

fn row_of(cells: &[Cell]) -> Line<'static> {
    let used = cells.iter().rposition(|cell| *cell != Cell::EMPTY).map_or(0, |last| last + 1);
    // A wide character is followed by a cell that only keeps its place.
    let mut covered = 0;
    let glyphs = cells[..used].iter().filter(|cell| {
        let is_drawn = covered == 0;
        covered = if is_drawn { Span::raw(cell.symbol()).width().max(1) } else { covered } - 1;
        is_drawn
    });
    rows::join(glyphs.map(|cell| (cell.symbol(), cell.style())))
}
