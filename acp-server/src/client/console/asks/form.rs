//! The model's questions, one at a time.

use std::collections::BTreeSet;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use serde_json::{Map, Value, json};

use super::Pressed;
use crate::client::console::input::Field;
use crate::client::console::{keys, page, rows};
use crate::client::questions::Question;

pub struct Form {
    questions: Vec<Question>,
    answers: Map<String, Value>,
    /// The question on the screen, and what has been done about it.
    at: usize,
    answer: Answer,
}

#[derive(Default)]
struct Answer {
    /// The row after the options is that of the person's own words.
    row: Option<usize>,
    ticked: BTreeSet<usize>,
    words: Field,
}

impl Form {
    pub fn new(form: &Value) -> Self {
        Self {
            questions: Question::all_of(form),
            answers: Map::new(),
            at: 0,
            answer: Answer::default(),
        }
    }

    pub fn title(&self) -> String {
        match self.questions.len() {
            1 => "A question".into(),
            all => format!("Question {} of {all}", self.at + 1),
        }
    }

    pub fn hint(&self) -> &'static str {
        match self.questions.get(self.at) {
            Some(question) if question.options.is_empty() => "Type, then Enter. Esc declines",
            Some(question) if question.takes_many => {
                "Tick with ↑ ↓ and Space, then Enter. Esc declines"
            }
            _ => "Pick with ↑ ↓, then Enter. Esc declines",
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> Pressed {
        let Some(question) = self.questions.get(self.at).filter(|_| key.code != KeyCode::Esc)
        else {
            return Pressed::Answer(json!({"action": "decline"}));
        };
        let (answer, options) = (&mut self.answer, question.options.len());
        match (key.code, answer.row) {
            (KeyCode::Enter, _) => return self.go_on(),
            (KeyCode::Up | KeyCode::Down, row) => {
                let count = options + usize::from(question.takes_words);
                answer.row = row.map_or(Some(0), |row| page::moved(row, count, key.code));
            }
            (KeyCode::Char(' '), Some(row)) if question.takes_many && row < options => {
                answer.ticked = &answer.ticked ^ &BTreeSet::from([row]);
            }
            _ if question.takes_words && answer.words.press(key) => answer.row = Some(options),
            _ if keys::typed(key).is_none() => return Pressed::NotMine,
            _ => {}
        }
        Pressed::Taken
    }

    /// False if the question takes no words.
    pub fn write(&mut self, text: &str) -> bool {
        let Some(question) = self.questions.get(self.at).filter(|it| it.takes_words) else {
            return false;
        };
        self.answer.words.paste(text);
        self.answer.row = Some(question.options.len());
        true
    }

    fn go_on(&mut self) -> Pressed {
        let (question, Answer { row, ticked, words }) = (&self.questions[self.at], &self.answer);
        let on_option = row.filter(|row| *row < question.options.len());
        let is_ticking = question.takes_many && !ticked.is_empty();
        let chosen =
            if is_ticking { Vec::from_iter(ticked.clone()) } else { Vec::from_iter(on_option) };
        let words = if question.takes_many || on_option.is_none() { words.text.trim() } else { "" };
        if chosen.is_empty() && words.is_empty() {
            return Pressed::Taken;
        }
        self.answers.extend(question.fields(&chosen, words));
        (self.at, self.answer) = (self.at + 1, Answer::default());
        if self.at < self.questions.len() {
            return Pressed::Taken;
        }
        Pressed::Answer(json!({"action": "accept", "content": self.answers}))
    }

    pub fn rows(&self, width: u16, room: usize) -> Vec<Line<'static>> {
        let Some(question) = self.questions.get(self.at) else { return Vec::new() };
        let Answer { row, ticked, words } = &self.answer;
        let mut choices =
            Vec::from_iter(question.options.iter().enumerate().map(|(at, option)| {
                let tick = match (question.takes_many, ticked.contains(&at)) {
                    (false, _) => "",
                    (true, true) => "☑ ",
                    (true, false) => "☐ ",
                };
                let about = option.description.clone().map(Stylize::dim);
                rows::dotted([format!("{tick}{}", option.label).into()].into_iter().chain(about))
            }));
        if question.takes_words {
            choices.push(words.line(if choices.is_empty() {
                "Your answer"
            } else {
                "Something else"
            }));
        }
        let choices = choices
            .into_iter()
            .enumerate()
            .map(|(at, line)| rows::wrap(&[rows::choice(line, *row == Some(at))], width));
        let choices = Vec::from_iter(choices);
        let mut rows = rows::last(&rows::plain(&question.text, Style::new()), width, room / 2);
        rows.push(Line::default());
        // The chosen one stays in sight.
        let room = room.saturating_sub(rows.len());
        let to_chosen: usize = choices.iter().take(row.map_or(0, |at| at + 1)).map(Vec::len).sum();
        rows.extend(choices.into_iter().flatten().skip(to_chosen.saturating_sub(room)).take(room));
        rows
    }
}
