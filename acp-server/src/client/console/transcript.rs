//! The conversation on the screen. An entry is laid out again only when it or the width changes.

use std::collections::VecDeque;

use agent_client_protocol_schema::v1::*;
use coddy_catalog::Tool;
use coddy_config::text::tail;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::markdown;
use super::rows::{self, Scroll};
use crate::acp::Extras;
use crate::client::text_of;

/// Older ones leave the screen. The session keeps them.
const MAX_ENTRIES: usize = 5_000;
const MAX_LIVE_OUTPUT_BYTES: usize = 8 << 10;
const FOLDED_OUTPUT_LINES: usize = 5;
const FOLDED_DIFF_LINES: usize = 40;

#[derive(Default)]
pub struct Transcript {
    pub scroll: Scroll,
    entries: VecDeque<Entry>,
    width: u16,
    is_unfolded: bool,
}

struct Entry {
    item: Item,
    /// Empty until it is laid out.
    rows: Vec<Line<'static>>,
}

enum Item {
    Text(Voice, String),
    Call(Box<Call>),
}

#[derive(Clone, Copy, PartialEq)]
enum Voice {
    User,
    Model,
    Thought,
    Note,
    Problem,
}

struct Call {
    card: ToolCall,
    live_output: String,
    is_spawn: bool,
}

impl Transcript {
    pub fn add_prompt(&mut self, text: &str) {
        self.scroll.top = None;
        self.add(Item::Text(Voice::User, text.into()));
    }

    pub fn add_note(&mut self, markdown: &str) {
        self.add(Item::Text(Voice::Note, markdown.into()));
    }

    pub fn add_problem(&mut self, text: &str) {
        self.add(Item::Text(Voice::Problem, text.into()));
    }

    pub fn apply(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) | SessionUpdate::AgentThoughtChunk(chunk)
                if Extras::of(&chunk.meta).notice.is_some() =>
            {
                self.add_note(text_of(&chunk));
            }
            SessionUpdate::AgentMessageChunk(chunk) => self.stream(Voice::Model, text_of(&chunk)),
            SessionUpdate::AgentThoughtChunk(chunk) => self.stream(Voice::Thought, text_of(&chunk)),
            SessionUpdate::ToolCall(card) => {
                let call = Call { card, live_output: String::new(), is_spawn: false };
                self.add(Item::Call(Box::new(call)));
            }
            SessionUpdate::ToolCallUpdate(update) => self.update_call(update),
            SessionUpdate::Plan(plan) => {
                let line = |step: &PlanEntry| match step.status {
                    PlanEntryStatus::Completed => format!("☑ {}\n", step.content),
                    PlanEntryStatus::InProgress => format!("▸ {}\n", step.content),
                    _ => format!("☐ {}\n", step.content),
                };
                self.add_note(&plan.entries.iter().map(line).collect::<String>());
            }
            _ => {}
        }
    }

    /// What the open calls are doing, if there are any.
    pub fn activity(&self) -> Option<&'static str> {
        let running = self.entries.iter().filter_map(|entry| match &entry.item {
            Item::Call(call) if call.card.status == ToolCallStatus::InProgress => {
                Some(call.is_spawn)
            }
            _ => None,
        });
        running.max().map(|is_spawn| if is_spawn { "Running a subagent" } else { "Running a tool" })
    }

    pub fn toggle_folding(&mut self) {
        (self.is_unfolded, self.width) = (!self.is_unfolded, 0);
    }

    pub fn rows_in_sight(&mut self, width: u16, height: u16) -> Vec<Line<'static>> {
        let has_changed = std::mem::replace(&mut self.width, width) != width;
        for entry in self.entries.iter_mut().filter(|entry| has_changed || entry.rows.is_empty()) {
            entry.rows = rows::wrap(&entry.item.lines(self.is_unfolded), width);
            entry.rows.push(Line::default());
        }
        let top = self.scroll.fit(self.entries.iter().map(|entry| entry.rows.len()).sum(), height);
        let rows = self.entries.iter().flat_map(|entry| &entry.rows);
        rows.skip(top).take(height.into()).cloned().collect()
    }

    fn add(&mut self, item: Item) {
        if self.entries.len() == MAX_ENTRIES {
            self.entries.pop_front();
        }
        self.entries.push_back(Entry { item, rows: Vec::new() });
    }

    fn stream(&mut self, voice: Voice, more: &str) {
        match self.entries.back_mut() {
            Some(Entry { item: Item::Text(last, text), rows }) if *last == voice => {
                text.push_str(more);
                rows.clear();
            }
            _ => self.add(Item::Text(voice, more.into())),
        }
    }

    fn update_call(&mut self, update: ToolCallUpdate) {
        for Entry { item, rows } in self.entries.iter_mut().rev() {
            if let Item::Call(call) = item
                && call.card.tool_call_id == update.tool_call_id
            {
                rows.clear();
                return call.update(update);
            }
        }
    }
}

impl Item {
    fn lines(&self, is_unfolded: bool) -> Vec<Line<'static>> {
        match self {
            Self::Text(Voice::User, text) => {
                rows::plain(&format!("> {}", text.replace('\n', "\n  ")), Style::new().bold())
            }
            Self::Text(Voice::Model, text) => markdown::lines(text),
            Self::Text(Voice::Note, text) => {
                markdown::lines(text).into_iter().map(Line::italic).collect()
            }
            Self::Text(Voice::Problem, text) => rows::plain(text, Style::new().red()),
            Self::Text(Voice::Thought, text) => {
                let lines = rows::plain(text.trim(), Style::new().dim().italic());
                if is_unfolded { lines } else { fold(lines, 1) }
            }
            Self::Call(call) => call.lines(is_unfolded),
        }
    }
}

impl Call {
    fn update(&mut self, ToolCallUpdate { fields, meta, .. }: ToolCallUpdate) {
        self.is_spawn |= Extras::of(&meta).task.is_some_and(|task| task.agent.is_some());
        let printed = meta.as_ref().and_then(|meta| meta.get("terminal_output")?["data"].as_str());
        let output = std::mem::take(&mut self.live_output) + printed.unwrap_or_default();
        self.card.update(fields);
        if self.card.status == ToolCallStatus::InProgress {
            self.live_output = tail(&output, None, MAX_LIVE_OUTPUT_BYTES).into();
        }
    }

    fn lines(&self, is_unfolded: bool) -> Vec<Line<'static>> {
        let ToolCall { title, kind, status, content, meta, .. } = &self.card;
        // It says who did not land. The card of a landing's prompt has a subject, and the diff.
        let Extras { tool, subject, .. } = Extras::of(meta);
        let is_landing_result = tool.as_deref() == Some(Tool::Land.name()) && subject.is_none();
        let mut lines = match kind {
            ToolKind::Execute | ToolKind::Edit => rows::plain(title, Style::new()),
            _ => vec![markdown::inline(title)],
        };
        let mark = match status {
            ToolCallStatus::Completed => "✓ ".green(),
            ToolCallStatus::Failed => "✗ ".red(),
            ToolCallStatus::Pending => "? ".yellow(),
            _ => "● ".yellow(),
        };
        lines.iter_mut().take(1).for_each(|first| first.spans.insert(0, mark.clone()));
        let most = match (kind, status) {
            _ if is_unfolded || is_landing_result => usize::MAX,
            (ToolKind::Execute, _) | (_, ToolCallStatus::Failed) => FOLDED_OUTPUT_LINES,
            (ToolKind::Edit | ToolKind::Delete, _) => FOLDED_DIFF_LINES,
            // Its phases come last.
            (_, ToolCallStatus::Completed) if tool.as_deref() == Some(Tool::RunWorkflow.name()) => {
                FOLDED_OUTPUT_LINES
            }
            _ => return lines,
        };
        let body = [rows::content(content), rows::plain(&self.live_output, Style::new())].concat();
        for mut line in fold(body, most) {
            line.spans.insert(0, "  ".into());
            lines.push(line);
        }
        lines
    }
}

/// Keeps the last lines, and says how many came before.
fn fold(mut lines: Vec<Line<'static>>, most: usize) -> Vec<Line<'static>> {
    let hidden = lines.len().saturating_sub(most);
    if hidden > 1 {
        lines.splice(..hidden, [format!("… {hidden} lines (Ctrl-O)").dim().into()]);
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_entry_leaves_the_screen() {
        let mut transcript = Transcript::default();
        (0..=5_000).for_each(|n| transcript.add_note(&n.to_string()));
        assert!(matches!(&transcript.entries[0].item, Item::Text(_, text) if text == "1"));
    }
}
