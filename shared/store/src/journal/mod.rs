//! The edit journal: each change that a child's file tools made, kept so that it can be shown
//! and taken back. A task's is `edits/<n>.json`, with `<n>.before` and `<n>.after` beside it.
//! A move is a deletion and a creation, for each file, link and folder that it takes along.

mod commands;
mod edits;
mod place;
mod undo;

use std::io::Write as _;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use coddy_config::atomic;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::edits::{Edits, ReviewError};
pub use self::undo::{Undone, Way};
use crate::error::At;
use crate::{Bundle, StoreError, TaskId, json_file};

const EDITS: &str = "edits";
/// Marks an undone task, whose edits may all be in its descendants' journals.
const TAKEN_BACK: &str = "taken-back";
/// In place of the entries, this shows a run in a worktree of an earlier version.
const PATCH: &str = "worktree.patch";
const MAX_FILE_BYTES: usize = 8 << 20;
const MAX_TASK_BYTES: usize = 256 << 20;

/// A run and its descendants share a process, so this orders their edits whatever the clock does.
static EDITS_SO_FAR: AtomicU64 = AtomicU64::new(0);

/// A path before and after one call.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct FileChange {
    /// Absolute, and after links.
    pub path: PathBuf,
    /// `None` for a new file.
    pub before: Option<Vec<u8>>,
    /// `None` for one that was deleted or moved away.
    pub after: Option<Vec<u8>>,
    pub form: Form,
    /// The permissions of what was deleted or moved.
    pub mode: Option<u32>,
    pub moved_from: Option<PathBuf>,
    /// The contents are left empty.
    pub is_too_large: bool,
}

impl FileChange {
    pub const MAX_KEPT_BYTES: usize = MAX_FILE_BYTES;
}

/// A link's content is where it leads, and a folder's is empty.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    #[default]
    File,
    Link,
    Folder,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    path: PathBuf,
    at: Timestamp,
    /// 0 in old journals, which have only the time.
    #[serde(default)]
    order: u64,
    /// Of the two copies, which are not synced.
    digests: Option<[String; 2]>,
    existed: bool,
    /// False when the contents were over a limit.
    is_kept: bool,
    #[serde(default)]
    is_removed: bool,
    #[serde(default)]
    form: Form,
    mode: Option<u32>,
    moved_from: Option<PathBuf>,
}

/// Writes the journal of a running task.
pub struct Journal {
    dir: PathBuf,
    entries: AtomicUsize,
    bytes: AtomicUsize,
}

impl Journal {
    pub fn of(owner: &Bundle, task: TaskId) -> Self {
        Self { dir: dir(owner, task), entries: 0.into(), bytes: 0.into() }
    }

    pub fn add(&self, change: &FileChange) -> Result<(), StoreError> {
        let [before, after] =
            [&change.before, &change.after].map(|it| it.as_deref().unwrap_or_default());
        let bytes = before.len() + after.len();
        let if_it_fits = |sum| (sum + bytes <= MAX_TASK_BYTES).then_some(sum + bytes);
        let is_kept = !change.is_too_large
            && before.len().max(after.len()) <= MAX_FILE_BYTES
            && self.bytes.fetch_update(Relaxed, Relaxed, if_it_fits).is_ok();
        let stem = self.dir.join((self.entries.fetch_add(1, Relaxed) + 1).to_string());
        atomic::create_private_dir(&self.dir).at("create", &self.dir)?;
        if is_kept {
            for (extension, content) in [("before", before), ("after", after)] {
                let path = stem.with_extension(extension);
                let file = atomic::open_private_log(&path);
                file.and_then(|mut file| file.write_all(content)).at("write", &path)?;
            }
        }
        let entry = Entry {
            path: change.path.clone(),
            at: Timestamp::now(),
            order: EDITS_SO_FAR.fetch_add(1, Relaxed) + 1,
            digests: is_kept.then(|| [before, after].map(crate::digest)),
            existed: change.before.is_some(),
            is_kept,
            is_removed: change.after.is_none(),
            form: change.form,
            mode: change.mode,
            moved_from: change.moved_from.clone(),
        };
        json_file::write(&stem.with_extension("json"), &entry)
    }
}

fn dir(owner: &Bundle, task: TaskId) -> PathBuf {
    owner.tasks().dir_of(task).join(EDITS)
}

pub(crate) fn is_undone(task_dir: &std::path::Path) -> bool {
    let mut entries = std::fs::read_dir(task_dir.join(EDITS)).into_iter().flatten().flatten();
    entries.any(|entry| {
        entry.file_name() == TAKEN_BACK || entry.path().extension().is_some_and(|it| it == "undone")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_past_a_limit_is_listed_without_its_contents() {
        for (bytes, edits) in [
            (0, [(MAX_FILE_BYTES + 1, false), (1, true)]),
            (MAX_TASK_BYTES - 1, [(1, true), (1, false)]),
        ] {
            let dir = tempfile::tempdir().unwrap();
            let journal =
                Journal { dir: dir.path().into(), entries: 0.into(), bytes: bytes.into() };
            for (size, is_kept) in edits {
                let after = Some(vec![0; size]);
                let change = FileChange { path: "/a".into(), after, ..FileChange::default() };
                journal.add(&change).unwrap();
                let file = dir.path().join(format!("{}.json", journal.entries.load(Relaxed)));
                let loaded = edits::load(&json_file::read(&file).unwrap(), &file).unwrap();
                assert!(loaded == is_kept.then_some(change), "{bytes} and {size}");
            }
        }
    }
}
