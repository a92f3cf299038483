//! The changes that reached a session's own files, kept for undo: `applied/<n>/` in its bundle.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use coddy_config::atomic;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ChangeSet, StoredPath};
use crate::error::{At, Result};
use crate::{Bundle, ReviewError, TaskPath, json_file};

const FOLDER: &str = "applied";
/// Without it, the changes beside it were never made.
const RECORD: &str = "applied.json";
const CHANGES: &str = "changes";
/// Landings and turns, for each session. Older ones can no longer be undone.
const MAX_KEPT: usize = 200;
const MAX_NAMED: usize = 20;

/// The landing of one child, or what the sandboxed commands of one turn changed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Applied {
    #[serde(skip)]
    dir: PathBuf,
    /// The folder that was changed.
    pub root: PathBuf,
    /// `None` for commands.
    pub task: Option<TaskPath>,
    /// The children of one landing share it, and are undone together unless one is named.
    pub at: Timestamp,
    pub undone_at: Option<Timestamp>,
    /// The files whose changes may be the user's own, in part or whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unsure: Vec<String>,
    /// Each folder before what lies in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rights: Vec<RightsChange>,
}

/// Of the permission bits of a file or a folder. `None` where it is not there.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RightsChange {
    pub path: StoredPath,
    pub before: Option<u32>,
    pub after: Option<u32>,
}

impl Applied {
    /// Keeps what sandboxed commands have changed under `root`, so that `/undo` can restore it.
    pub fn keep(
        session: &Bundle,
        root: &Path,
        (changes, rights): (&ChangeSet, Vec<RightsChange>),
        unsure: Vec<String>,
    ) -> Result<()> {
        // Otherwise `/undo` would spend itself on a folder that came or went empty.
        if changes.is_empty() && rights.iter().all(|it| it.before.zip(it.after).is_none()) {
            return Ok(());
        }
        Self::make_room(session)?;
        let applied = Self {
            unsure,
            rights,
            ..Self::prepare(session, root, None, Timestamp::now(), changes)?
        };
        json_file::write(&applied.path(), &applied)
    }

    /// Forgets the oldest, before another landing or turn. A landing goes whole or stays whole.
    pub fn make_room(session: &Bundle) -> Result<()> {
        let known = folders(session);
        if known.len() < MAX_KEPT {
            return Ok(());
        }
        let (mut counted, mut later) = (0, None);
        for (_, dir) in known.iter().rev() {
            let at = json_file::read::<Self>(&dir.join(RECORD)).ok().map(|applied| applied.at);
            counted += usize::from(at.is_none() || at != later);
            later = at;
            if counted >= MAX_KEPT {
                fs::remove_dir_all(dir).at("remove", dir)?;
            }
        }
        Ok(())
    }

    /// Stores the changes. They count once the result has been written to its [`Self::path`].
    pub fn prepare(
        session: &Bundle,
        root: &Path,
        task: Option<TaskPath>,
        at: Timestamp,
        changes: &ChangeSet,
    ) -> Result<Self> {
        let (folder, known) = (session.dir().join(FOLDER), folders(session));
        atomic::create_private_dir(&folder).at("create", &folder)?;
        let mut number = known.last().map_or(0, |(number, _)| *number);
        let dir = loop {
            number += 1;
            let dir = folder.join(number.to_string());
            match fs::create_dir(&dir) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => break made.at("create", &dir).map(|()| dir)?,
            }
        };
        let (undone_at, unsure, rights) = Default::default();
        let applied = Self { dir, root: root.to_owned(), task, at, undone_at, unsure, rights };
        changes.save(&applied.dir.join(CHANGES)).inspect_err(|_| applied.abandon())?;
        Ok(applied)
    }

    /// Oldest first.
    pub fn all(session: &Bundle) -> Vec<Self> {
        let read = |(_, dir): (u64, PathBuf)| {
            json_file::read::<Self>(&dir.join(RECORD)).ok().map(|applied| Self { dir, ..applied })
        };
        folders(session).into_iter().filter_map(read).collect()
    }

    pub fn path(&self) -> PathBuf {
        self.dir.join(RECORD)
    }

    pub fn changes(&self) -> Result<ChangeSet> {
        ChangeSet::load(&self.dir.join(CHANGES))
    }

    /// Stops the first undo that might take back edits of the user's own.
    pub fn warn_once(&mut self) -> std::result::Result<(), ReviewError> {
        let mut files = std::mem::take(&mut self.unsure);
        if files.is_empty() {
            return Ok(());
        }
        json_file::write(&self.path(), self)?;
        let more = files.split_off(files.len().min(MAX_NAMED)).len();
        let mut named = Vec::from_iter(files.iter().map(|it| format!("{it:?}")));
        named.extend((more > 0).then(|| format!("and {more} more")));
        Err(ReviewError::MayBeTheUsers(named))
    }

    /// Drops what was prepared, unless it was applied. It may be what has filled the disk.
    pub fn abandon(&self) {
        if !self.path().exists() {
            let _ = fs::remove_dir_all(&self.dir);
        }
    }
}

fn folders(session: &Bundle) -> Vec<(u64, PathBuf)> {
    super::numbered_folders(&session.dir().join(FOLDER))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Change, Content, FileKind, Version};

    #[test]
    fn only_the_latest_changes_are_kept() {
        let dir = tempfile::tempdir().unwrap();
        let session = Bundle::at(dir.path(), "p".parse().unwrap(), None);
        for number in 0..=MAX_KEPT {
            let after = Some(Version::new(FileKind::File, Content::new(&b""[..])));
            let change = Change { path: number.to_string().into(), before: None, after };
            let changes = ChangeSet::from_iter([change]);
            Applied::keep(&session, dir.path(), (&changes, Vec::new()), Vec::new()).unwrap();
        }
        let all = Applied::all(&session);
        assert_eq!(
            (all.len(), &*all[0].changes().unwrap().patch()),
            (200, "1: a new empty file\n")
        );
    }

    #[test]
    fn a_landing_counts_once_however_many_children_it_has() {
        let dir = tempfile::tempdir().unwrap();
        let session = Bundle::at(dir.path(), "p".parse().unwrap(), None);
        let (now, changes) = (Timestamp::now(), ChangeSet::default());
        for _ in 0..2 * MAX_KEPT {
            let applied = Applied::prepare(&session, dir.path(), None, now, &changes).unwrap();
            json_file::write(&applied.path(), &applied).unwrap();
        }
        Applied::make_room(&session).unwrap();
        assert_eq!(Applied::all(&session).len(), 2 * MAX_KEPT);
    }
}
