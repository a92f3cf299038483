//! `/tasks` and `/stop`: seeing and ending a chat's tasks without the model.

use std::collections::HashSet;
use std::sync::Arc;

use coddy_admin_api::task_lines;
use coddy_config::text::fenced;
use coddy_store::{Extent, SessionId, TaskId, TaskStatus};
use futures_util::future::join_all;

use super::{list_tasks, stop_task};
use crate::session::tasks::TaskView;
use crate::{EngineError, Result, Session};

/// Running tasks are always listed, and of the others the latest.
const LISTED_ROWS: usize = 30;

pub(super) fn list(session: &Session) -> Result<String> {
    let mut list = list_tasks(&session.engine, session.id().as_str(), Extent::Outline)?;
    let (old, mut shown) = (list.tasks.len().saturating_sub(LISTED_ROWS), Vec::new());
    // From the end, so that a workflow is listed if any of its agents is.
    let mut has_agents = HashSet::new();
    for (n, row) in std::mem::take(&mut list.tasks).into_iter().enumerate().rev() {
        let (task, run) = (&row.task, row.task.agent.as_ref());
        let is_scripted = run.is_some_and(|run| run.phase.is_some());
        let is_notable = is_scripted
            && task.status != TaskStatus::Succeeded
            && has_agents.contains(&task.session_id);
        let is_head = run.is_some_and(|run| has_agents.remove(&run.session_id));
        if n >= old || task.status.is_unfinished() || is_notable || is_head {
            has_agents.extend(is_scripted.then(|| task.session_id.clone()));
            shown.push(row);
        } else {
            list.omitted += usize::from(is_scripted);
        }
    }
    list.tasks = shown.into_iter().rev().collect();
    let tasks = task_lines(&list, session.id().as_str(), |row| row.task.line()).into_iter();
    let detached = session.roster.busy_detached();
    let detached =
        detached.iter().map(|chat| format!("{} [running] detached: {}", chat.id(), chat.title()));
    Ok(listed(tasks.chain(detached).collect(), "This session has no tasks."))
}

/// `target` is `all`, a task id, or the id of a child or a detached session.
pub(super) fn stop(
    session: &Arc<Session>,
    target: &str,
) -> Result<impl Future<Output = String> + use<>> {
    let mut detached = session.roster.busy_detached();
    let running = |chat: &Arc<Session>| chat.tasks.running().into_iter().map(|task| task.record());
    let mut tasks = Vec::from_iter(running(session));
    if let Ok(id) = target.parse::<TaskId>() {
        tasks = vec![TaskView::of(session).record(id)?];
        detached.clear();
    } else if !target.eq_ignore_ascii_case("all") {
        let child = target.parse::<SessionId>().ok().and_then(|id| session.tasks.find_child(&id));
        tasks = Vec::from_iter(child.and_then(|child| Some(child.run()?.task.record())));
        detached.retain(|chat| chat.id().as_str() == target);
        if tasks.is_empty() && detached.is_empty() {
            return Err(EngineError::Invalid(
                "say what to stop: /stop bg_3, or /stop all; /tasks lists them".into(),
            ));
        }
    }
    let mut closing = Vec::new();
    for chat in &detached {
        tasks.extend(running(chat));
        chat.turns.cancel();
        closing.extend(chat.turns.running().map(|turn| turn.ended()));
    }
    let unfinished = tasks.iter().filter(|task| task.status.is_unfinished());
    let stopping = join_all(
        unfinished.map(|task| stop_task(&session.engine, task.session_id.as_str(), task.id)),
    );
    Ok(async move {
        let (ended, _) = tokio::join!(stopping, join_all(closing));
        let tasks = ended
            .into_iter()
            .map(|it| it.map_or_else(|error| error.to_string(), |task| task.line()));
        let detached = detached.iter().map(|chat| format!("{} [stopped]", chat.id()));
        listed(tasks.chain(detached).collect(), "Nothing to stop: it is not running.")
    })
}

fn listed(lines: Vec<String>, otherwise: &str) -> String {
    if lines.is_empty() { otherwise.into() } else { fenced(&lines.join("\n")) }
}
