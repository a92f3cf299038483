//! What the model is told when tasks have ended.

use std::fmt::Write;
use std::sync::Arc;

use coddy_config::text::tail;
use coddy_store::{TaskRecord, TaskStatus};

use super::{TaskView, report};
use crate::Session;

/// Opens each message that the runtime writes.
pub(crate) const FROM_CODDY: &str = "[From coddy, not from the user]";
/// How the text opens, after that mark, that tells a fork who it is.
pub(crate) const ROLE_OF_FORK: &str = "You are now the subagent";
pub(crate) const FROM_AGENT: &str = "[From agent";
pub(crate) const FROM_STOP_HOOK: &str = "[Stop hook]";
/// Of a command's output, so that the model seldom has to ask for it.
const NEWS_LINES: usize = 20;
const NEWS_BYTES: usize = 4 << 10;

/// The message that tells of ended tasks.
pub(crate) fn write<'a>(
    tasks: impl Iterator<Item = &'a TaskRecord>,
    session: &Arc<Session>,
) -> String {
    let mut news = format!("{FROM_CODDY} These tasks have ended.");
    for task in tasks {
        // A message that crossed a question on its way has answered it by now.
        let latest = task.awaits_answer().then(|| TaskView::of(session).record(task.id).ok());
        let latest = latest.flatten();
        let task = latest.as_ref().unwrap_or(task);
        let _ = write!(news, "\n\n{}\n{}", task.line(), outcome(task, session));
    }
    news
}

fn outcome(task: &TaskRecord, session: &Arc<Session>) -> String {
    if task.agent.is_some() {
        let result = session.bundle.tasks().run(task.id).result();
        return report::as_news(task, result.as_ref());
    }
    let read = |config: Arc<_>| TaskView::of(session).output(task.id, Some(NEWS_LINES), &config);
    let output = session.engine.config().and_then(read).unwrap_or_else(|error| error.to_string());
    let error = match task.status {
        TaskStatus::Orphaned => {
            Some("coddy exited while it ran, which ended it; start it again if it is needed")
        }
        _ => task.error.as_deref(),
    };
    format!(
        "{}Its output ends (background_output has more):\n<output>\n{}\n</output>",
        error.map(|error| format!("Error: {error}\n")).unwrap_or_default(),
        report::cdata(tail(&output, None, NEWS_BYTES).trim_end())
    )
}
