//! What a chat did to the user's files, one step at a time: `steps/<time>/` in its bundle.

use std::fs;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use coddy_config::atomic;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ChangeSet, StoredPath, numbered_folders};
use crate::error::{At, Result};
use crate::{Bundle, Cursor, json_file};

const FOLDER: &str = "steps";
const RECORD: &str = "step.json";
const CHANGES: &str = "changes";
/// For each chat. Past it, the contents of the oldest steps go.
const MAX_KEPT_BYTES: u64 = 512 << 20;
/// What a step counts as at least, which bounds their number.
const MIN_STEP_BYTES: u64 = 64 << 10;

/// One call of a file tool, a stretch of time in which commands ran, or a rewind.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    #[serde(skip)]
    dir: PathBuf,
    /// What its paths start from.
    pub root: PathBuf,
    /// When it began.
    pub at: Timestamp,
    /// The time of the rewind that took it back.
    pub undone_at: Option<Timestamp>,
    /// The files that someone else may have changed.
    pub unsure: Vec<StoredPath>,
    /// What it may have changed besides, in words.
    pub gaps: Vec<String>,
    /// For a rewind: the part of the transcript that it took back, which may be empty.
    pub rewound: Option<Range<Cursor>>,
    bytes: u64,
}

impl Step {
    /// It counts once it has been written to its [`Self::path`].
    pub fn new(chat: &Bundle, root: &Path, at: Timestamp) -> Result<Self> {
        let folder = chat.dir().join(FOLDER);
        atomic::create_private_dir(&folder).at("create", &folder)?;
        let mut number = at.as_nanosecond();
        loop {
            let dir = folder.join(number.to_string());
            match fs::create_dir(&dir) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                made => {
                    made.at("create", &dir)?;
                    return Ok(Self { dir, root: root.into(), at, ..Self::default() });
                }
            }
        }
    }

    /// Those that began at `since` or later, oldest first.
    pub fn all(chat: &Bundle, since: Timestamp) -> Vec<Self> {
        let folders = numbered_folders(&chat.dir().join(FOLDER)).into_iter();
        let later = folders.filter(|(number, _)| i128::from(*number) >= since.as_nanosecond());
        later.filter_map(|(_, dir)| Self::read(dir)).collect()
    }

    /// Drops the contents of the oldest steps. Their records stay, so that a rewind can say so.
    pub fn make_room(chat: &Bundle) {
        Self::keep_within(chat, MAX_KEPT_BYTES);
    }

    fn keep_within(chat: &Bundle, mut room: u64) {
        let newest_first = numbered_folders(&chat.dir().join(FOLDER)).into_iter().rev();
        let steps = newest_first.filter_map(|(_, dir)| Self::read(dir));
        for step in steps.filter(|step| step.bytes > 0) {
            room = room.saturating_sub(step.bytes);
            if room == 0 && fs::remove_dir_all(step.dir.join(CHANGES)).is_err() {
                return;
            }
        }
    }

    fn read(dir: PathBuf) -> Option<Self> {
        json_file::read::<Self>(&dir.join(RECORD)).ok().map(|step| Self { dir, ..step })
    }

    pub fn path(&self) -> PathBuf {
        self.dir.join(RECORD)
    }

    /// Stores the contents, and returns the room that they count as.
    pub fn hold(&mut self, changes: &ChangeSet) -> Result<u64> {
        if !changes.is_empty() {
            let dir = self.dir.join(CHANGES);
            changes.save(&dir).inspect_err(|_| _ = fs::remove_dir_all(&dir))?;
            let versions = changes.iter().flat_map(|it| [&it.before, &it.after]).flatten();
            let kept = versions.filter(|it| it.content.is_kept()).map(|it| it.content.size());
            self.bytes = kept.sum::<u64>().max(MIN_STEP_BYTES);
        }
        Ok(self.bytes)
    }

    pub fn save(&self) -> Result<()> {
        json_file::write(&self.path(), self)
    }

    pub fn remove(self) {
        _ = fs::remove_dir_all(&self.dir);
    }

    /// `None` if they are no longer kept.
    pub fn changes(&self) -> Result<Option<ChangeSet>> {
        match ChangeSet::load(&self.dir.join(CHANGES)) {
            Err(error) if error.is_not_found() => Ok((self.bytes == 0).then(ChangeSet::default)),
            loaded => loaded.map(Some),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Change, Content, FileKind, Version};

    #[test]
    fn the_oldest_steps_lose_their_contents_and_say_so() {
        let dir = tempfile::tempdir().unwrap();
        let (chat, at) = (Bundle::at(dir.path(), "p".parse().unwrap(), None), Timestamp::now());
        for name in ["old", "middle", "new"] {
            let after = Some(Version::new(FileKind::File, Content::new(&b"x"[..])));
            let mut step = Step::new(&chat, dir.path(), at).unwrap();
            step.hold(&[Change { path: name.into(), before: None, after }].into_iter().collect())
                .unwrap();
            step.save().unwrap();
        }
        Step::keep_within(&chat, 2 * MIN_STEP_BYTES + 1);
        let first = |step: &Step| Some(step.changes().unwrap()?.iter().next()?.path.clone());
        let kept = Vec::from_iter(Step::all(&chat, at).iter().map(first));
        assert_eq!(kept, [None, Some("middle".into()), Some("new".into())]);
    }
}
