//! `/diff`, `/undo` and `/redo`: a child's file edits or a landing, shown or taken back.

use std::path::PathBuf;
use std::sync::Arc;

use coddy_admin_api::{AdminError, AdminServer, undo_edits};
use coddy_config::text::{clip, fenced, fenced_as};
use coddy_store::{ReviewError, TaskPath, Undone, Way};

use super::{files, on_files};
use crate::session::tasks::TaskView;
use crate::{EngineError, Result, Session};

/// `coddy tasks diff` prints more.
pub(super) const MAX_SHOWN_CHARS: usize = 200_000;

pub(super) fn diff(
    session: &Arc<Session>,
    task: &str,
) -> Result<impl Future<Output = String> + use<>> {
    let (id, owner, files) = (named(task)?, session.id().to_string(), files(&session.engine));
    let record = TaskView::of(session).record(id.task)?;
    record.agent.ok_or(AdminError::from(ReviewError::NotASubagent(id.task)))?;
    Ok(async move {
        match files.task_diff(owner, id).await {
            Ok(diff) if diff.patch.is_empty() => format!("{id} has no file edits to show."),
            Ok(diff) => fenced_as("diff", &clip(&diff.patch, MAX_SHOWN_CHARS)),
            Err(error) => fenced(&error.to_string()),
        }
    })
}

/// Without a task, it is about the latest landing, or the latest turn's sandboxed commands.
pub(super) fn undo(
    session: &Arc<Session>,
    task: &str,
    way: Way,
) -> Result<impl Future<Output = String> + use<>> {
    let id = (!task.is_empty()).then(|| named(task)).transpose()?;
    let owner = session.id().to_string();
    let (session, config) = (session.clone(), session.engine.config()?);
    Ok(async move {
        session.sandboxes.recover(&session, &config).await;
        let undoing = on_files(&session.engine, move |files| undo_edits(&files, &owner, id, way));
        let (to_do, done, refused) = match way {
            Way::Undo => ("take back", "taken back", "undone"),
            Way::Redo => ("restore", "restored", "redone"),
        };
        let undone = match undoing.await {
            Ok(undone) => undone,
            Err(error) => {
                let what = id.map_or("The latest change".into(), |id| id.to_string());
                return fenced(&format!("{what} was not {refused}: {error}"));
            }
        };
        let (what, Undone { files, kept, already_undone, .. }) = (undone.subject(id), undone);
        let list = |files: &[PathBuf]| {
            fenced(&Vec::from_iter(files.iter().map(|file| file.to_string_lossy())).join("\n"))
        };
        let mut answer = match (files.is_empty(), id) {
            (true, Some(id)) if already_undone => {
                format!("The {what} were already taken back. `/redo {id}` restores them.")
            }
            (true, Some(id)) => {
                format!("{id} has no file edits to {to_do}. What a command did is not covered.")
            }
            (true, None) => format!(
                "There is no landing or sandboxed command to {to_do}. For a subagent's file edits, \
                 name a task, such as bg_3; /tasks lists them."
            ),
            (false, _) => {
                let count =
                    if files.len() == 1 { "1 file" } else { &format!("{} files", files.len()) };
                format!("The {what} were {done} in {count}:\n{}", list(&files))
            }
        };
        if !kept.is_empty() {
            answer += &format!("\nThese stay, since each may be a last copy:\n{}", list(&kept));
        }
        if way == Way::Undo && !files.is_empty() {
            let id = id.map(|id| format!(" {id}")).unwrap_or_default();
            answer += &format!("\n`/redo{id}` restores the edits.");
        }
        answer
    })
}

fn named(task: &str) -> Result<TaskPath> {
    let unnamed = |_| EngineError::Invalid("name a task, such as bg_3; /tasks lists them".into());
    task.parse().map_err(unnamed)
}
