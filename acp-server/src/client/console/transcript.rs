//! A session's conversation. An entry joins it when it is finished, and never changes afterwards,
//! so it can be printed once. A running call therefore holds up nothing that comes after it.

use std::collections::{BTreeMap, HashMap, VecDeque};

use agent_client_protocol_schema::v1::*;
use coddy_store::TaskRecord;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::call::{self, Call};
use super::{markdown, rows};
use crate::acp::Extras;
use crate::client::text_of;

/// Older ones are forgotten. The session keeps them.
const MAX_ENTRIES: usize = 5_000;

#[derive(Default)]
pub struct Transcript {
    entries: VecDeque<Entry>,
    /// How many entries there have been, and how many of them the terminal has.
    added: usize,
    printed: usize,
    /// The open calls in their order, and the place of each.
    calls: BTreeMap<usize, Call>,
    places: HashMap<ToolCallId, usize>,
    /// The block that is being written.
    stream: Option<Text>,
    /// The call that the terminal got last is its last line, so another needs no gap.
    ends_with_row: bool,
}

enum Entry {
    Text(Text),
    Call(Box<Call>),
    Ended { task: Box<TaskRecord>, report: String },
}

struct Text {
    voice: Voice,
    words: String,
    /// Of a block that grew too high to wait for its end.
    printed_lines: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Voice {
    User,
    Model,
    Thought,
    Note,
    Problem,
}

impl Transcript {
    pub fn is_empty(&self) -> bool {
        self.added == 0 && self.stream.is_none()
    }

    pub fn say(&mut self, voice: Voice, words: &str) {
        self.add(Entry::Text(Text::new(voice, words)));
    }

    pub fn add_ended(&mut self, task: Box<TaskRecord>, report: String) {
        self.add(Entry::Ended { task, report });
    }

    pub fn end_text(&mut self) {
        if let Some(text) = self.stream.take().filter(|text| !text.words.trim().is_empty()) {
            self.add(Entry::Text(text));
        }
    }

    pub fn apply(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) | SessionUpdate::AgentThoughtChunk(chunk)
                if Extras::of(&chunk.meta).notice.is_some() =>
            {
                self.interrupt(Voice::Note, text_of(&chunk));
            }
            SessionUpdate::AgentMessageChunk(chunk) => self.write(Voice::Model, text_of(&chunk)),
            SessionUpdate::AgentThoughtChunk(chunk) => self.write(Voice::Thought, text_of(&chunk)),
            SessionUpdate::UserMessageChunk(chunk) => match &chunk.content {
                ContentBlock::Text(content) => self.interrupt(Voice::User, &content.text),
                ContentBlock::Image(_) => self.interrupt(Voice::User, "[image]"),
                _ => {}
            },
            SessionUpdate::ToolCall(card) => {
                self.end_text();
                let next = self.calls.last_key_value().map_or(0, |(last, _)| last + 1);
                let place = *self.places.entry(card.tool_call_id.clone()).or_insert(next);
                self.calls.insert(place, Call::new(card));
            }
            SessionUpdate::ToolCallUpdate(update) => self.update_call(update),
            SessionUpdate::Plan(plan) => {
                let line = |step: &PlanEntry| match step.status {
                    PlanEntryStatus::Completed => format!("☑ {}\n", step.content),
                    PlanEntryStatus::InProgress => format!("▸ {}\n", step.content),
                    _ => format!("☐ {}\n", step.content),
                };
                self.interrupt(Voice::Note, &plan.entries.iter().map(line).collect::<String>());
            }
            _ => {}
        }
    }

    pub fn open_call(&mut self, id: &ToolCallId) -> Option<&mut Call> {
        self.calls.get_mut(self.places.get(id)?)
    }

    /// What the open calls are doing, if there are any.
    pub fn activity(&self) -> Option<&'static str> {
        let call = self.calls.values().find(|call| call.is_running())?;
        Some(if call.child().is_some() { "Running a subagent" } else { "Running a tool" })
    }

    /// The lines that the terminal has not got. Of the block that is being written, all but the
    /// last `kept` are among them.
    pub fn take_finished(&mut self, kept: usize) -> Vec<Line<'static>> {
        self.split_stream();
        let (mut lines, first) = (Vec::new(), self.place_of(self.printed));
        for entry in self.entries.range(first..) {
            let (own, is_row) = (entry.lines(false), !matches!(entry, Entry::Text(_)));
            let printed = if let Entry::Text(text) = entry { text.printed_lines } else { 0 };
            let is_gapless = is_row && self.ends_with_row;
            self.ends_with_row = is_row && own.len() == 2;
            lines.extend(own.into_iter().skip(printed + usize::from(is_gapless)));
        }
        self.printed = self.added;
        if let Some(text) = self.stream.as_mut().filter(|text| text.voice == Voice::Model) {
            let mut own = text.lines(false);
            own.truncate(own.len().saturating_sub(kept.max(2)));
            let printed = text.printed_lines;
            text.printed_lines = printed.max(own.len());
            lines.extend(own.into_iter().skip(printed));
        }
        lines
    }

    /// The unfolded lines of the entries after the first `seen`, which it moves on.
    pub fn read_on(&mut self, seen: &mut usize) -> Vec<Line<'static>> {
        self.split_stream();
        let first = self.place_of(std::mem::replace(seen, self.added));
        self.entries.range(first..).flat_map(|entry| entry.lines(true)).collect()
    }

    /// The last rows of what is not finished. In the chat, the tree of tasks has the children.
    pub fn open_rows(&self, width: u16, most: usize, is_unfolded: bool) -> Vec<Line<'static>> {
        let calls = self.calls.values().filter(|call| is_unfolded || call.child().is_none());
        let mut lines = Vec::from_iter(calls.take(most).flat_map(|call| call.lines(is_unfolded)));
        if !lines.is_empty() {
            lines.insert(0, Line::default());
        }
        if let Some(text) = &self.stream {
            let printed = if is_unfolded { 0 } else { text.printed_lines };
            lines.extend(text.lines(is_unfolded).into_iter().skip(printed));
        }
        rows::last(&lines, width, most)
    }

    fn place_of(&self, number: usize) -> usize {
        self.entries.len().saturating_sub(self.added.saturating_sub(number))
    }

    fn add(&mut self, entry: Entry) {
        if self.entries.len() == MAX_ENTRIES {
            self.entries.pop_front();
        }
        self.entries.push_back(entry);
        self.added += 1;
    }

    fn interrupt(&mut self, voice: Voice, words: &str) {
        self.end_text();
        self.say(voice, words);
    }

    fn write(&mut self, voice: Voice, more: &str) {
        match &mut self.stream {
            Some(text) if text.voice == voice => text.words.push_str(more),
            _ => {
                self.end_text();
                self.stream = Some(Text::new(voice, more));
            }
        }
    }

    /// The blocks of an answer that have ended become an entry, so only the last is laid out again.
    fn split_stream(&mut self) {
        let Some(text) = self.stream.as_mut().filter(|text| text.voice == Voice::Model) else {
            return;
        };
        if let end @ 1.. = markdown::finished_bytes(&text.words) {
            let mut open = Text::new(Voice::Model, &text.words.split_off(end));
            // Its gap, at least, may have been printed with the blocks before it.
            open.printed_lines = text.printed_lines.saturating_sub(text.lines(false).len());
            self.end_text();
            self.stream = Some(open);
        }
    }

    fn update_call(&mut self, update: ToolCallUpdate) {
        let id = update.tool_call_id.clone();
        let Some(call) = self.open_call(&id) else { return };
        call.update(update);
        if !call.is_open()
            && let Some(call) = self.places.remove(&id).and_then(|at| self.calls.remove(&at))
        {
            self.add(Entry::Call(Box::new(call)));
        }
    }
}

impl Entry {
    /// The first is the gap above it.
    fn lines(&self, is_unfolded: bool) -> Vec<Line<'static>> {
        match self {
            Self::Text(text) => text.lines(is_unfolded),
            Self::Call(call) => after_gap(call.lines(is_unfolded)),
            Self::Ended { task, report } => {
                after_gap(call::ended(task, markdown::lines(report), is_unfolded))
            }
        }
    }
}

impl Text {
    fn new(voice: Voice, words: &str) -> Self {
        Self { voice, words: words.into(), printed_lines: 0 }
    }

    fn lines(&self, is_unfolded: bool) -> Vec<Line<'static>> {
        let words = &self.words;
        after_gap(match self.voice {
            Voice::User => {
                rows::plain(&format!("> {}", words.replace('\n', "\n  ")), Style::new().bold())
            }
            Voice::Model => markdown::lines(words),
            Voice::Note => {
                let set_off =
                    |it: Line<'static>| if it.style == markdown::CODE { it } else { it.italic() };
                markdown::lines(words).into_iter().map(set_off).collect()
            }
            Voice::Problem => rows::plain(words, Style::new().red()),
            Voice::Thought => {
                let lines = rows::plain(words.trim(), Style::new().dim().italic());
                if is_unfolded { lines } else { call::keep_end(lines, 1) }
            }
        })
    }
}

fn after_gap(mut lines: Vec<Line<'static>>) -> Vec<Line<'static>> {
    lines.insert(0, Line::default());
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(lines: &[Line]) -> String {
        Vec::from_iter(lines.iter().map(Line::to_string)).join("\n")
    }

    #[test]
    fn the_oldest_entry_is_forgotten() {
        let mut transcript = Transcript::default();
        (0..=5_000).for_each(|n| transcript.say(Voice::Note, &n.to_string()));
        assert!(text(&transcript.read_on(&mut 0)).starts_with("\n1\n\n2\n"));
    }

    #[test]
    fn a_stream_is_printed_as_if_it_had_come_whole() {
        let answer =
            "# A\n\none\ntwo\n\n```\n1\n\n2\n3\n4\n5\n6\n```\n\n- a\n- b\n  - c\n- d\n\nend";
        let (mut transcript, mut printed) = (Transcript::default(), Vec::new());
        for piece in answer.split_inclusive(|_| true) {
            transcript.write(Voice::Model, piece);
            printed.extend(transcript.take_finished(4));
        }
        transcript.end_text();
        printed.extend(transcript.take_finished(4));
        assert_eq!(text(&printed), text(&Text::new(Voice::Model, answer).lines(false)));
    }
}
