//! How a task looks, wherever it is listed.

use coddy_store::{LandingState, TaskRecord, TaskStatus};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::rows;
use super::tasks::{Branch, Tasks, landing_state};

/// The tree under the status, in at most one row more than `most`.
pub fn at_work(tasks: &Tasks, chat: &str, most: usize) -> Vec<Line<'static>> {
    let outline = tasks.live_outline(chat, most + 1);
    let mut rows = Vec::from_iter(outline.iter().take(most).map(|it| branch(tasks, it)));
    rows.extend((outline.len() > most).then(|| "… and more".dim().into()));
    rows
}

pub fn branch(tasks: &Tasks, branch: &Branch) -> Line<'static> {
    let line = tasks.get(&branch.task).and_then(|task| match branch.phase {
        Some(at) => {
            let phase = task.agent.as_ref()?.workflow.as_ref()?.phases.get(at)?;
            Some(phase.to_string().bold().into())
        }
        None => Some(row(task)),
    });
    rows::led_by(branch.stem.clone().cyan(), line.unwrap_or_default())
}

/// What matters most comes first, since a narrow screen cuts the end off.
pub fn row(task: &TaskRecord) -> Line<'static> {
    let run = task.agent.as_ref();
    let state = match run.filter(|run| task.status == TaskStatus::Running && !run.asking) {
        Some(run) if run.workflow.is_none() => run.activity.clone().unwrap_or("thinking".into()),
        _ => task.state(),
    };
    let parts = [
        Some(format!("{} {}", task.id, task.label).into()),
        Some(Span::styled(state, look(task).1)),
        task.error.clone().map(Stylize::red),
        task.evidence_brief().map(Span::raw),
        run.map(|run| run.usage.to_string().dim()),
        run.map(|run| run.worker().dim()),
    ];
    rows::dotted(parts.into_iter().flatten())
}

pub fn mark(task: &TaskRecord) -> Span<'static> {
    let (mark, style) = look(task);
    Span::styled(mark, style)
}

fn look(task: &TaskRecord) -> (&'static str, Style) {
    let (style, run) = (Style::new(), task.agent.as_ref());
    let is_taken_back = run.is_some_and(|run| run.undone)
        || matches!(landing_state(task), Some(LandingState::Undone | LandingState::Discarded));
    match task.status {
        _ if is_taken_back => ("↶ ", style.dim()),
        TaskStatus::Queued => ("○ ", style.dim()),
        TaskStatus::Running if run.is_some_and(|run| run.asking) => ("? ", style.yellow().bold()),
        TaskStatus::Running => ("● ", style.cyan()),
        TaskStatus::NeedsInput => ("? ", style.yellow()),
        TaskStatus::Succeeded if task.has_doubt() => ("! ", style.yellow()),
        TaskStatus::Succeeded => ("✓ ", style.green()),
        TaskStatus::Stopped => ("■ ", style.dim()),
        TaskStatus::Failed | TaskStatus::TimedOut | TaskStatus::Orphaned => ("✗ ", style.red()),
    }
}
