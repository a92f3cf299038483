//! A tool call, as lines.

use agent_client_protocol_schema::v1::*;
use coddy_catalog::Tool;
use coddy_config::text::tail;
use coddy_store::TaskRecord;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::{markdown, rows, task_rows};
use crate::acp::Extras;

const MAX_LIVE_OUTPUT_BYTES: usize = 8 << 10;
const FOLDED_OUTPUT_LINES: usize = 5;
const FOLDED_REPORT_LINES: usize = 8;
const FOLDED_DIFF_LINES: usize = 40;

pub struct Call {
    card: ToolCall,
    extras: Extras,
    live_output: String,
}

impl Call {
    pub fn new(card: ToolCall) -> Self {
        Self { extras: Extras::of(&card.meta), card, live_output: String::new() }
    }

    pub fn update(&mut self, ToolCallUpdate { fields, meta, .. }: ToolCallUpdate) {
        self.card.update(fields);
        self.extras = Extras::of(&meta);
        self.print(&meta);
        if !self.is_open() {
            self.live_output = String::new();
        }
    }

    /// Takes the output that an update may carry.
    pub fn print(&mut self, meta: &Option<Meta>) {
        let printed = meta.as_ref().and_then(|meta| meta.get("terminal_output")?["data"].as_str());
        self.live_output += printed.unwrap_or_default();
        self.live_output = tail(&self.live_output, None, MAX_LIVE_OUTPUT_BYTES).into();
    }

    pub fn is_open(&self) -> bool {
        self.is_running() || self.card.status == ToolCallStatus::Pending
    }

    pub fn is_running(&self) -> bool {
        self.card.status == ToolCallStatus::InProgress
    }

    pub fn child(&self) -> Option<&TaskRecord> {
        self.extras.task.as_deref().filter(|task| task.agent.is_some())
    }

    pub fn lines(&self, is_unfolded: bool) -> Vec<Line<'static>> {
        let ToolCall { title, kind, status, content, .. } = &self.card;
        let body =
            || [rows::content(content), rows::plain(&self.live_output, Style::new())].concat();
        let tool = self.extras.tool.as_deref().and_then(Tool::named);
        // A call that has only started its child may end before the first news of that.
        let is_started = self.child().map_or(tool == Some(Tool::SpawnAgent), |it| it.background);
        if is_started && *status == ToolCallStatus::Completed {
            let label = self.child().map(|task| task.label.clone().into());
            let mut row =
                rows::led_by("→ ".cyan(), label.unwrap_or_else(|| markdown::inline(title)));
            row.push_span(" · started in the background".dim());
            return vec![row];
        }
        if let Some(task) = self.child().filter(|it| !self.is_open() && !it.status.is_unfinished())
        {
            return ended(task, body(), is_unfolded);
        }
        let mut lines = match kind {
            ToolKind::Execute | ToolKind::Edit => rows::plain(title, Style::new()),
            _ => vec![markdown::inline(title)],
        };
        if let Some(first) = lines.first_mut() {
            let mark = match status {
                ToolCallStatus::Completed => "✓ ".green(),
                ToolCallStatus::Failed => "✗ ".red(),
                ToolCallStatus::Pending => "? ".yellow(),
                _ => "● ".yellow(),
            };
            first.spans.insert(0, mark);
            first.spans.extend(self.extras.refused.map(|_| " · not allowed".red()));
        }
        // It says who did not land. The card of a landing's prompt has a subject, and the diff.
        let is_landing_result = tool == Some(Tool::Land) && self.extras.subject.is_none();
        let shown = match (kind, status) {
            _ if is_unfolded || is_landing_result || tool == Some(Tool::Question) => body(),
            (_, ToolCallStatus::Pending) => return lines,
            (ToolKind::Execute, _) | (_, ToolCallStatus::Failed) => {
                keep_end(body(), FOLDED_OUTPUT_LINES)
            }
            (ToolKind::Edit | ToolKind::Delete, _) => keep_start(body(), FOLDED_DIFF_LINES),
            _ => return lines,
        };
        lines.extend(indented(shown));
        lines
    }
}

/// The row of a task that has ended, and its report.
pub fn ended(
    task: &TaskRecord,
    report: Vec<Line<'static>>,
    is_unfolded: bool,
) -> Vec<Line<'static>> {
    let mut lines = vec![rows::led_by(task_rows::mark(task), task_rows::row(task))];
    lines.extend(indented(match is_unfolded {
        true => report,
        // Its phases come last.
        false if task.is_workflow() => keep_end(report, FOLDED_REPORT_LINES),
        false => keep_start(report, FOLDED_REPORT_LINES),
    }));
    lines
}

fn indented(lines: Vec<Line<'static>>) -> impl Iterator<Item = Line<'static>> {
    lines.into_iter().map(|line| rows::led_by("  ", line))
}

pub fn keep_end(mut lines: Vec<Line<'static>>, most: usize) -> Vec<Line<'static>> {
    if let hidden @ 2.. = lines.len().saturating_sub(most) {
        lines.splice(..hidden, [left_out(hidden)]);
    }
    lines
}

fn keep_start(mut lines: Vec<Line<'static>>, most: usize) -> Vec<Line<'static>> {
    if let hidden @ 2.. = lines.len().saturating_sub(most) {
        lines.splice(most.., [left_out(hidden)]);
    }
    lines
}

fn left_out(lines: usize) -> Line<'static> {
    format!("… {lines} lines (Ctrl-O)").dim().into()
}
