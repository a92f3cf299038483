//! `/diff`, `/undo` and `/redo`: one child's file edits, shown or taken back.

use std::path::PathBuf;
use std::sync::Arc;

use coddy_admin_api::{AdminServer, FileAdmin, undo_edits};
use coddy_config::text::{clip, fenced, fenced_as};
use coddy_store::{TaskId, Undone, Way};

use super::on_files;
use crate::{EngineError, Result, Session};

/// `coddy tasks diff` prints more.
const MAX_SHOWN_CHARS: usize = 200_000;

pub(super) fn diff(session: &Arc<Session>, task: &str) -> Result<String> {
    let id = named(task)?;
    let files = FileAdmin::new(session.engine.config_source().clone());
    let patch = files.task_diff(session.id().to_string(), id)?.patch;
    if patch.is_empty() {
        return Ok(format!("{id} has no file edits to show."));
    }
    Ok(fenced_as("diff", &clip(&patch, MAX_SHOWN_CHARS)))
}

pub(super) fn undo(
    session: &Arc<Session>,
    task: &str,
    way: Way,
) -> Result<impl Future<Output = String> + use<>> {
    let (id, owner) = (named(task)?, session.id().to_string());
    let undoing = on_files(&session.engine, move |files| undo_edits(&files, &owner, id, way));
    Ok(async move {
        let (to_do, done, refused) = match way {
            Way::Undo => ("take back", "taken back", "undone"),
            Way::Redo => ("restore", "restored", "redone"),
        };
        let Undone { files, kept } = match undoing.await {
            Ok(undone) => undone,
            Err(error) => return fenced(&format!("{id} was not {refused}: {error}")),
        };
        let list = |files: &[PathBuf]| {
            fenced(&Vec::from_iter(files.iter().map(|file| file.to_string_lossy())).join("\n"))
        };
        let mut answer = match files.is_empty() {
            true => {
                format!("{id} has no file edits to {to_do}. What a command did is not covered.")
            }
            false => format!("The file edits of {id} were {done} in:\n{}", list(&files)),
        };
        if !kept.is_empty() {
            answer += &format!("\nThese stay, since each may be a last copy:\n{}", list(&kept));
        }
        if way == Way::Undo && !files.is_empty() {
            answer += &format!("\n`/redo {id}` restores the edits.");
        }
        answer
    })
}

fn named(task: &str) -> Result<TaskId> {
    let unnamed = |_| EngineError::Invalid("name a task, such as bg_3; /tasks lists them".into());
    task.parse().map_err(unnamed)
}
