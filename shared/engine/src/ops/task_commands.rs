//! `/tasks` and `/stop`: seeing and ending a chat's tasks without the model.

use std::sync::Arc;

use coddy_config::text::fenced;
use coddy_store::{SessionId, TaskId};
use futures_util::future::join_all;

use crate::session::tasks::TaskView;
use crate::{EngineError, Session};

/// Running tasks are always listed, and of the others the latest.
const LISTED_ROWS: usize = 30;

pub(super) fn list(session: &Arc<Session>) -> String {
    let rows = TaskView::of(session).tree();
    let old = rows.len().saturating_sub(LISTED_ROWS);
    let shown =
        rows.iter().enumerate().filter(|(n, (_, task))| *n >= old || task.status.is_unfinished());
    let tasks = shown.map(|(_, (depth, task))| format!("{}{}", "  ".repeat(*depth), task.line()));
    let detached = session.roster.busy_detached();
    let detached =
        detached.iter().map(|chat| format!("{} [running] detached: {}", chat.id(), chat.title()));
    let lines: Vec<_> = tasks.chain(detached).collect();
    if lines.is_empty() { "This session has no tasks.".into() } else { fenced(&lines.join("\n")) }
}

/// `target` is `all`, a task id, or the id of a child or a detached session.
pub(super) fn stop(
    session: &Arc<Session>,
    target: &str,
) -> Result<impl Future<Output = String> + use<>, EngineError> {
    let mut detached = session.roster.busy_detached();
    let mut tasks = session.tasks.running();
    if let Ok(id) = target.parse::<TaskId>() {
        let record = TaskView::of(session).record(id)?;
        tasks.retain(|task| task.id == id);
        detached.clear();
        if tasks.is_empty() && record.status.is_unfinished() {
            return Err(EngineError::TaskElsewhere(id));
        }
    } else if !target.eq_ignore_ascii_case("all") {
        let child = target.parse::<SessionId>().ok().and_then(|id| session.tasks.find_child(&id));
        tasks = Vec::from_iter(child.and_then(|child| Some(child.run()?.task.clone())));
        detached.retain(|chat| chat.id().as_str() == target);
        if tasks.is_empty() && detached.is_empty() {
            return Err(EngineError::Invalid(
                "say what to stop: /stop bg_3, or /stop all; /tasks lists them".into(),
            ));
        }
    }
    tasks.extend(detached.iter().flat_map(|chat| chat.tasks.running()));
    tasks.iter().for_each(|task| task.stop.cancel());
    detached.iter().for_each(|chat| chat.cancel());
    let closing: Vec<_> =
        detached.iter().filter_map(|chat| Some(chat.running_turn()?.ended())).collect();
    Ok(async move {
        tokio::join!(join_all(tasks.iter().map(|task| task.finished())), join_all(closing));
        let tasks = tasks.iter().map(|task| task.record().line());
        let lines: Vec<_> =
            tasks.chain(detached.iter().map(|chat| format!("{} [stopped]", chat.id()))).collect();
        if lines.is_empty() {
            "Nothing to stop: it is not running.".into()
        } else {
            fenced(&lines.join("\n"))
        }
    })
}
