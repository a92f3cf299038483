//! Taking a task's edits back, or making them again: all of them, or none.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use coddy_config::atomic::{self, Durability};

use super::commands::Commands;
use super::edits::load;
use super::{Edits, Entry, FileChange, ReviewError};
use crate::error::At;
use crate::{StoreError, lines};

/// A file is merged in memory, and may have grown since the task wrote it.
const MAX_CURRENT_BYTES: u64 = 64 << 20;

/// In the journal: what the user was last told that an undo does not cover.
const WARNING: &str = "warning.txt";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Way {
    Undo,
    Redo,
}

/// The paths are relative to the child's folder.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
#[serde(default)]
pub struct Undone {
    /// Written or removed.
    pub files: Vec<PathBuf>,
    /// Left alone, since each may be the last copy of a file that a command moved.
    pub kept: Vec<PathBuf>,
    /// The isolated children whose landing this was.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub landings: Vec<crate::TaskId>,
}

impl Undone {
    /// Completes "the …". `task` is the one that was named.
    pub fn subject(&self, task: Option<crate::TaskId>) -> String {
        let tasks = task.map_or(self.landings.clone(), |task| vec![task]);
        match Vec::from_iter(tasks.iter().map(ToString::to_string)).join(", ") {
            none if none.is_empty() => "file changes of the latest sandboxed commands".into(),
            tasks => format!("file edits of {tasks}"),
        }
    }
}

/// A file as it is, and as it is to be. `None` is no file.
struct Planned {
    now: Option<Vec<u8>>,
    wanted: Result<Option<Vec<u8>>, String>,
}

impl Way {
    pub fn apply_to(self, mut edits: Edits) -> Result<Undone, ReviewError> {
        edits.obstacle.take().map_or(Ok(()), Err)?;
        let (entries, commands) = match self {
            Self::Undo => {
                (Vec::from_iter(edits.entries.iter().rev()), Commands::of(&edits.children)?)
            }
            Self::Redo => (Vec::from_iter(&edits.undone), Commands::default()),
        };
        let is_at_risk =
            |entry: &Entry| commands.may_have_moved && !entry.existed && entry.path.exists();
        let at_risk = entries.iter().filter(|(entry, _)| is_at_risk(entry));
        let kept: BTreeSet<&Path> = at_risk.map(|(entry, _)| &*entry.path).collect();
        let kept_names = Vec::from_iter(kept.iter().map(|path| edits.relative(path).to_owned()));
        let entries = Vec::from_iter(entries.iter().filter(|(it, _)| !kept.contains(&*it.path)));
        let mut files = BTreeMap::<&Path, Planned>::new();
        for (entry, file) in &entries {
            let planned = files.entry(&entry.path).or_insert_with(|| as_it_is(&entry.path));
            if let Ok(content) = &planned.wanted {
                planned.wanted = match (load(entry, file)?, self) {
                    (Some(change), Self::Undo) => without(change, content.as_deref()),
                    (Some(change), Self::Redo) => with(change, content.as_deref()),
                    (None, _) if entry.is_kept => Err("its copy in the journal is damaged".into()),
                    (None, _) => Err("it was too large to keep a copy of".into()),
                };
            }
        }
        let conflict = |(path, planned): (&&Path, &Planned)| {
            let has_moved =
                || (as_it_is(path).now != planned.now).then(|| "it is being changed".into());
            let problem = planned.wanted.clone().err().or_else(has_moved)?;
            Some(format!("{}: {problem}", edits.relative(path).display()))
        };
        let conflicts: Vec<_> = files.iter().filter_map(conflict).collect();
        if !conflicts.is_empty() {
            return Err(ReviewError::Conflicts(conflicts));
        }
        if self == Self::Undo && !(edits.entries.is_empty() && edits.damaged.is_empty()) {
            warn_once(&edits, &commands, &kept_names)?;
        }
        for (&path, planned) in &files {
            let own = Vec::from_iter(entries.iter().filter(|(entry, _)| entry.path == path));
            let created = own.iter().find(|(entry, _)| !entry.existed);
            planned.carry_out(path, created.map(|(_, file)| file.with_extension("removed")))?;
            // File by file, so that after a failure another try takes up the rest.
            let state = if self == Self::Undo { "undone" } else { "json" };
            for (_, file) in own {
                fs::rename(file, file.with_extension(state)).at("write", file)?;
            }
        }
        let files = files.into_keys().map(|path| edits.relative(path).to_owned()).collect();
        Ok(Undone { files, kept: kept_names, landings: Vec::new() })
    }
}

/// Stops an undo that covers less than the task did, unless the user has been told just that.
fn warn_once(edits: &Edits, commands: &Commands, kept: &[PathBuf]) -> Result<(), ReviewError> {
    let lines = commands.lines.latest.iter();
    let mut gaps = Vec::from_iter(lines.map(|line| format!("what this command did: {line}")));
    if commands.lines.earlier > 0 {
        gaps.push(format!("what {} earlier commands did", commands.lines.earlier));
    }
    gaps.extend(edits.damaged.iter().map(|it| format!("an edit whose record {it:?} is damaged")));
    gaps.extend(kept.iter().map(|it| format!("{it:?}, which stays: it may be a last copy")));
    let (path, warning) = (edits.dir.join(WARNING), gaps.join("\n"));
    if gaps.is_empty() || fs::read_to_string(&path).is_ok_and(|told| told == warning) {
        return Ok(());
    }
    atomic::create_private_dir(&edits.dir).at("create", &edits.dir)?;
    atomic::replace(&path, warning.as_bytes(), Durability::Lazy).at("write", &path)?;
    Err(ReviewError::Uncovered(gaps))
}

impl Planned {
    /// A file that the task created waits at `aside`, with its mode, while it is undone.
    fn carry_out(&self, path: &Path, aside: Option<PathBuf>) -> Result<(), StoreError> {
        match (&self.wanted, aside) {
            (Ok(Some(content)), aside) => {
                if let Some(aside) = aside.filter(|aside| self.now.is_none() && aside.exists()) {
                    path.parent().map_or(Ok(()), fs::create_dir_all).at("write", path)?;
                    fs::copy(aside, path).at("write", path)?;
                }
                atomic::replace(path, content, Durability::Synced).at("write", path)
            }
            (Ok(None), Some(aside)) => {
                let Some(content) = &self.now else { return Ok(()) };
                atomic::replace(&aside, content, Durability::Synced).at("write", &aside)?;
                let mode = path.metadata().at("read", path)?.permissions();
                fs::set_permissions(&aside, mode).at("write", &aside)?;
                fs::remove_file(path).at("remove", path)
            }
            _ => Ok(()),
        }
    }
}

fn as_it_is(path: &Path) -> Planned {
    if path.metadata().is_ok_and(|file| file.len() > MAX_CURRENT_BYTES) {
        let limit = MAX_CURRENT_BYTES >> 20;
        return Planned { now: None, wanted: Err(format!("it has grown beyond {limit} MiB")) };
    }
    let is_gone = path.symlink_metadata().is_err();
    let is_same_file = path.is_file() && path.canonicalize().is_ok_and(|real| real == path);
    let now = is_same_file.then(|| fs::read(path).ok()).flatten();
    let wanted = if is_gone || now.is_some() {
        Ok(now.clone())
    } else {
        Err("it is no longer a readable file in that place".into())
    };
    Planned { now, wanted }
}

fn without(change: FileChange, now: Option<&[u8]>) -> Result<Option<Vec<u8>>, String> {
    match (change.before, now) {
        (None, now) if now.is_none_or(|now| now == change.after) => Ok(None),
        (None, _) => Err("the task created it, and it was changed since".into()),
        (Some(_), None) => Err("it was deleted since".into()),
        (Some(before), Some(now)) => {
            let reverted = lines::revert(&before, &change.after, now);
            reverted
                .map(Some)
                .map_err(|line| format!("the task's change at line {line} was changed again"))
        }
    }
}

fn with(change: FileChange, now: Option<&[u8]>) -> Result<Option<Vec<u8>>, String> {
    let FileChange { path, before, after } = change;
    match before {
        None if now.is_none_or(|now| now == after) => Ok(Some(after)),
        None => Err("another file is in its place".into()),
        Some(before) => without(FileChange { path, before: Some(after), after: before }, now),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_has_grown_huge_is_not_read() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(MAX_CURRENT_BYTES + 1).unwrap();
        assert_eq!(as_it_is(file.path()).wanted, Err("it has grown beyond 64 MiB".into()));
    }
}
