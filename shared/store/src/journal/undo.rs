//! Taking a task's edits back: all of them, or none.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use coddy_config::atomic::{self, Durability};

use super::edits::load;
use super::{Edits, FileChange, ReviewError, lines};
use crate::error::At;

/// A file is merged in memory, and may have grown since the task wrote it.
const MAX_CURRENT_BYTES: u64 = 64 << 20;

/// A file as it is, and as it is to be. `None` is no file.
struct Planned {
    now: Option<Vec<u8>>,
    wanted: Result<Option<Vec<u8>>, String>,
}

impl Edits {
    /// The files that an undo would write, in order.
    pub fn paths(&self) -> BTreeSet<&Path> {
        self.entries.iter().map(|(entry, _)| &*entry.path).collect()
    }

    /// Returns the files that were restored or removed.
    pub fn undo(mut self) -> Result<Vec<PathBuf>, ReviewError> {
        self.obstacle.take().map_or(Ok(()), Err)?;
        let mut files = BTreeMap::<&Path, Planned>::new();
        for (entry, file) in self.entries.iter().rev() {
            let planned = files.entry(&entry.path).or_insert_with(|| as_it_is(&entry.path));
            if let Ok(content) = &planned.wanted {
                planned.wanted = load(entry, file)?
                    .ok_or("it was too large to keep a copy of".into())
                    .and_then(|change| without(change, content.as_deref()));
            }
        }
        let conflict = |(path, planned): (&&Path, &Planned)| {
            let has_moved =
                || (as_it_is(path).now != planned.now).then(|| "it is being changed".into());
            Some(format!(
                "{}: {}",
                self.relative(path).display(),
                planned.wanted.clone().err().or_else(has_moved)?
            ))
        };
        let conflicts: Vec<_> = files.iter().filter_map(conflict).collect();
        if !conflicts.is_empty() {
            return Err(ReviewError::Conflicts(conflicts));
        }
        for (&path, planned) in &files {
            match &planned.wanted {
                Ok(Some(content)) => {
                    atomic::replace(path, content, Durability::Synced).at("write", path)?
                }
                _ if planned.now.is_some() => fs::remove_file(path).at("remove", path)?,
                _ => {}
            }
            // File by file, so that after a failure another undo takes up the rest.
            for (_, file) in self.entries.iter().filter(|(entry, _)| entry.path == path) {
                fs::rename(file, file.with_extension("undone")).at("write", file)?;
            }
        }

        Ok(files.into_keys().map(|path| self.relative(path).to_owned()).collect())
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
