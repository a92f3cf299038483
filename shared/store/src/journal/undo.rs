//! Taking a task's edits back, or making them again: all of them, or none.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use coddy_config::atomic::{self, Durability};

use super::commands::Commands;
use super::edits::load;
use super::place::Planned;
use super::{Edits, Form, ReviewError, TAKEN_BACK};
use crate::error::At;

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
    /// The isolated children, or the workflows, whose landing this was.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub landings: Vec<crate::TaskId>,
    /// The undo found nothing to do, since an earlier one had taken the task back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub already_undone: bool,
}

impl Undone {
    /// Completes "the …". `task` is the one that was named.
    pub fn subject(&self, task: Option<crate::TaskPath>) -> String {
        let landings = || Vec::from_iter(self.landings.iter().map(ToString::to_string)).join(", ");
        match task.map_or_else(landings, |task| task.to_string()) {
            none if none.is_empty() => "file changes of the latest sandboxed commands".into(),
            tasks => format!("file edits of {tasks}"),
        }
    }
}

impl Way {
    pub fn opposite(self) -> Self {
        if self == Self::Undo { Self::Redo } else { Self::Undo }
    }

    pub fn apply_to(self, mut edits: Edits) -> Result<Undone, ReviewError> {
        edits.obstacle.take().map_or(Ok(()), Err)?;
        let (entries, commands) = match self {
            Self::Undo => {
                let removals = edits.entries.iter().filter(|(entry, _)| entry.is_removed);
                let removed = removals.map(|(entry, _)| &*entry.path).collect();
                (
                    Vec::from_iter(edits.entries.iter().rev()),
                    Commands::of(&edits.children, &removed)?,
                )
            }
            Self::Redo => (Vec::from_iter(&edits.undone), Commands::default()),
        };
        let kept = if commands.may_have_moved { last_copies(&edits) } else { BTreeSet::new() };
        let kept_names = Vec::from_iter(kept.iter().map(|path| edits.relative(path).to_owned()));
        let entries = Vec::from_iter(entries.iter().filter(|(it, _)| !kept.contains(&*it.path)));
        let mut files = BTreeMap::<&Path, Planned>::new();
        for (entry, file) in &entries {
            let planned =
                files.entry(&entry.path).or_insert_with(|| Planned::as_it_is(&entry.path));
            match load(entry, file)? {
                Some(change) => planned.follow(change, self),
                None if entry.is_kept => planned.give_up("its copy in the journal is damaged"),
                None => planned.give_up("it was too large to keep a copy of"),
            }
        }
        let conflict = |(path, planned): (&&Path, &Planned)| {
            let has_moved = || {
                (Planned::as_it_is(path).now != planned.now).then(|| "it is being changed".into())
            };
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
        // A folder goes after what it holds, and comes before that.
        let (going, staying): (Vec<_>, Vec<_>) = files.iter().partition(|(_, it)| it.goes());
        for (&path, planned) in going.into_iter().rev().chain(staying) {
            let own = Vec::from_iter(entries.iter().filter(|(entry, _)| entry.path == path));
            let created = own.iter().find(|(entry, _)| !entry.existed);
            planned.carry_out(path, created.map(|(_, file)| file.with_extension("removed")))?;
            // File by file, so that after a failure another try takes up the rest.
            let state = if self == Self::Undo { "undone" } else { "json" };
            for (_, file) in own {
                fs::rename(file, file.with_extension(state)).at("write", file)?;
            }
        }
        let mark = edits.dir.join(TAKEN_BACK);
        if self == Self::Redo {
            _ = fs::remove_file(mark);
        } else if !entries.is_empty() {
            atomic::create_private_dir(&edits.dir).at("create", &edits.dir)?;
            atomic::replace(&mark, b"", Durability::Lazy).at("write", &mark)?;
        }
        files.retain(|_, planned| !planned.is_folder());
        let already_undone = self == Self::Undo && entries.is_empty() && !edits.undone.is_empty();
        let files = files.into_keys().map(|path| edits.relative(path).to_owned()).collect();
        Ok(Undone { files, kept: kept_names, landings: Vec::new(), already_undone })
    }
}

/// The files that the task created, and that are still there. A moved file is none of them if
/// its source comes back.
fn last_copies(edits: &Edits) -> BTreeSet<&Path> {
    let mut is_new = BTreeMap::<&Path, bool>::new();
    for (entry, _) in edits.entries.iter().filter(|(entry, _)| entry.form != Form::Folder) {
        let source = entry.moved_from.as_deref().and_then(|from| is_new.get(from)).copied();
        is_new.entry(&entry.path).or_insert(!entry.existed && source.unwrap_or(true));
    }
    is_new.into_iter().filter(|(path, is_new)| *is_new && path.exists()).map(|it| it.0).collect()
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
