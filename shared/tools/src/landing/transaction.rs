//! Changing many files all at once or not at all, also across `kill -9`.
//!
//! The new versions are staged, an intent is synced, and then each is renamed into place. Whoever
//! finds an intent later finishes it, or takes it back if the user has edited a file that it had
//! not reached. The lock that keeps file tools away also means that there is one intent at most.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use coddy_config::atomic::{self, Durability, Locked};
use coddy_store::{Change, ChangeSet, SessionId, Sessions, StoredPath};
use serde::{Deserialize, Serialize};

use super::{Merge, disk, staging};

/// In the folder of the sessions.
const FOLDER: &str = ".landing";
const INTENT: &str = "intent.json";
const CHANGES: &str = "changes";
/// How long to wait for the edits that are under way.
const LOCK_WAIT: Duration = Duration::from_secs(15);

#[derive(Debug, PartialEq)]
pub enum Failure {
    /// This file is no longer what was merged.
    Outdated(PathBuf),
    Other(String),
}

/// The sole right to change users' files.
pub struct Transaction {
    dir: PathBuf,
    _lock: Locked,
}

/// A file of coddy's own that is written if, and only if, the changes are made.
#[derive(Serialize, Deserialize)]
pub struct Record {
    path: PathBuf,
    content: String,
}

#[derive(Serialize, Deserialize)]
struct Intent {
    phase: Phase,
    root: PathBuf,
    /// The session's folder, which stays even if it is emptied.
    folder: PathBuf,
    /// For each change, in their order. While that file is there, the change has not been made.
    staged: Vec<StoredPath>,
    records: Vec<Record>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    Staging,
    Forward,
    Back,
}

impl Record {
    pub fn new(path: PathBuf, value: &impl Serialize) -> Self {
        Self { path, content: serde_json::to_string_pretty(value).unwrap_or_default() }
    }
}

/// Whether a transaction is under way, or was interrupted.
pub fn is_pending(sessions: &Path) -> bool {
    sessions.join(FOLDER).symlink_metadata().is_ok()
}

/// Settles what a killed process left half done, and says what became of it. It blocks only if
/// there is something: otherwise it costs one `stat`.
pub fn recover(sessions: &Path) -> Option<String> {
    if !is_pending(sessions) {
        return None;
    }
    // A lock that keeps edits away is that of a live process, which needs no help.
    if let Ok(None) = Sessions::at(sessions.to_owned()).lock_for_edit() {
        return None;
    }
    let recovered = Transaction::lock(sessions, LOCK_WAIT).and_then(|it| it.settle_leftover());
    recovered.unwrap_or_else(|why| Some(format!("An interrupted landing is not settled: {why}")))
}

impl Transaction {
    /// It blocks.
    pub fn begin(sessions: &Path) -> Result<Self, String> {
        let transaction = Self::lock(sessions, LOCK_WAIT)?;
        if let Some(outcome) = transaction.settle_leftover()? {
            tracing::warn!("{outcome}");
        }
        Ok(transaction)
    }

    fn lock(sessions: &Path, wait: Duration) -> Result<Self, String> {
        let (store, deadline) = (Sessions::at(sessions.to_owned()), Instant::now() + wait);
        loop {
            if let Some(lock) = store.lock_for_undo()? {
                return Ok(Self { dir: sessions.join(FOLDER), _lock: lock });
            }
            if Instant::now() >= deadline {
                return Err("an agent is editing files; try again".into());
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Makes `changes` under `root` and writes `records`, or after a failure does neither.
    pub(super) fn commit(
        &self,
        (root, folder): (&Path, &Path),
        changes: &ChangeSet,
        records: Vec<Record>,
    ) -> Result<(), Failure> {
        let mut intent = Intent::new((root, folder), changes, records);
        let made = self.prepare(&mut intent, changes).and_then(|changes| {
            intent.steps(&changes).iter().try_for_each(|(it, staged)| intent.make(it, staged))?;
            Ok(changes)
        });
        let failure = match made {
            Ok(changes) => return self.finish(&intent, &changes).map_err(Failure::Other),
            Err(failure) => failure,
        };
        match self.take_back(&mut intent) {
            Ok(stuck) if stuck.is_empty() => Err(failure),
            Ok(stuck) => Err(Failure::Other(format!("{failure}, and {stuck:?} stayed changed"))),
            Err(why) => Err(Failure::Other(format!("{failure}, and then {why}"))),
        }
    }

    /// Up to the point from which a recovery goes forward. Returns the changes with contents that
    /// no longer depend on the user's files.
    fn prepare(&self, intent: &mut Intent, changes: &ChangeSet) -> Result<ChangeSet, Failure> {
        let other = |error: coddy_store::StoreError| Failure::Other(error.to_string());
        changes.iter().try_for_each(|change| intent.require_unchanged(change))?;
        changes.save(&self.dir.join(CHANGES)).map_err(other)?;
        self.save(intent, Phase::Staging).map_err(Failure::Other)?;
        let changes = ChangeSet::load(&self.dir.join(CHANGES)).map_err(other)?;
        for (change, staged) in intent.steps(&changes) {
            staging::stage(&intent.root, change, &staged).map_err(|it| cannot(change, &it))?;
        }
        ChangeSet::sync(&self.dir.join(CHANGES)).map_err(other)?;
        self.save(intent, Phase::Forward).map_err(Failure::Other)?;
        Ok(changes)
    }

    fn save(&self, intent: &mut Intent, phase: Phase) -> Result<(), String> {
        intent.phase = phase;
        let (path, content) = (self.dir.join(INTENT), serde_json::to_vec(intent));
        let saved = content
            .map_err(io::Error::from)
            .and_then(|content| atomic::replace(&path, &content, Durability::Synced));
        saved.map_err(|error| format!("cannot write {}: {error}", path.display()))
    }

    fn finish(&self, intent: &Intent, changes: &ChangeSet) -> Result<(), String> {
        for Record { path, content } in &intent.records {
            match atomic::replace(path, content.as_bytes(), Durability::Synced) {
                // Otherwise its session was deleted meanwhile.
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    let path = path.display();
                    return Err(format!("the files are in place, but {path} is not: {error}"));
                }
                _ => {}
            }
        }
        for deleted in changes.iter().filter(|change| change.after.is_none()) {
            staging::remove_emptied_folders(&intent.root, &deleted.path, &intent.folder);
        }
        self.forget()
    }

    /// Returns the files that stay changed, since taking them back would lose a later edit.
    fn take_back(&self, intent: &mut Intent) -> Result<Vec<PathBuf>, String> {
        let (mut stuck, mut changes) = (Vec::new(), ChangeSet::default());
        if intent.phase != Phase::Staging {
            self.save(intent, Phase::Back)?;
            changes = ChangeSet::load(&self.dir.join(CHANGES))?;
            for (change, staged) in intent.steps(&changes).into_iter().rev() {
                if intent.may_be_made(change, &staged) && !intent.unmake(change, &staged) {
                    stuck.push(change.path.clone());
                }
            }
        }
        // Once staged files go, they no longer tell which changes were made.
        if intent.phase == Phase::Back {
            self.save(intent, Phase::Staging)?;
        }
        for staged in intent.staged.iter().map(StoredPath::to_path) {
            let _ = staging::remove(&intent.root, &staged);
        }
        for added in changes.iter().filter(|change| change.before.is_none()) {
            staging::remove_emptied_folders(&intent.root, &added.path, &intent.folder);
        }
        self.forget().map(|()| stuck)
    }

    fn forget(&self) -> Result<(), String> {
        let _ = fs::remove_file(self.dir.join(INTENT));
        match fs::remove_dir_all(&self.dir) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(format!("cannot remove {}: {error}", self.dir.display()))
            }
            _ => Ok(()),
        }
    }

    fn settle_leftover(&self) -> Result<Option<String>, String> {
        let stored = fs::read(self.dir.join(INTENT)).ok();
        let intent = stored.and_then(|bytes| serde_json::from_slice::<Intent>(&bytes).ok());
        let Some(mut intent) = intent.filter(|intent| intent.root.is_dir()) else {
            return self.forget().map(|()| None);
        };
        let what = format!("A landing or an undo in {} was interrupted", intent.root.display());
        if intent.phase == Phase::Forward {
            let changes = ChangeSet::load(&self.dir.join(CHANGES))?;
            if intent.go_on(&changes) {
                self.finish(&intent, &changes)?;
                return Ok(Some(format!("{what}, and is now complete.")));
            }
        }
        Ok(Some(match &*self.take_back(&mut intent)? {
            [] => format!("{what}, and nothing of it is left."),
            stuck => format!("{what}. It was taken back, but not from {stuck:?}, edited since."),
        }))
    }
}

impl Intent {
    fn new((root, folder): (&Path, &Path), changes: &ChangeSet, records: Vec<Record>) -> Self {
        let id = SessionId::mint();
        let staged = changes.iter().enumerate().map(|(number, change)| {
            let folder = staging::folder_for(root, &change.path, changes);
            StoredPath::from(&*folder.join(format!(".coddy-landing-{id}-{number}")))
        });
        let (staged, phase) = (staged.collect(), Phase::Staging);
        Self { phase, root: root.into(), folder: folder.into(), staged, records }
    }

    /// Deletions come first: they make room for a folder, or for a name in other letter case.
    fn steps<'a>(&self, changes: &'a ChangeSet) -> Vec<(&'a Change, PathBuf)> {
        let staged = self.staged.iter().map(StoredPath::to_path);
        let mut steps = Vec::from_iter(changes.iter().zip(staged));
        steps.sort_by_key(|(change, _)| change.after.is_some());
        steps
    }

    fn holds(&self, path: &Path, version: &Option<coddy_store::Version>) -> bool {
        disk::version(&self.root, path).is_ok_and(|now| now == *version)
    }

    fn require_unchanged(&self, change: &Change) -> Result<(), Failure> {
        match self.holds(&change.path, &change.before) {
            true => Ok(()),
            false => Err(Failure::Outdated(change.path.clone())),
        }
    }

    fn make(&self, change: &Change, staged: &Path) -> Result<(), Failure> {
        self.require_unchanged(change)?;
        staging::put_in_place(&self.root, change, staged).map_err(|error| cannot(change, &error))
    }

    /// A deletion is made a moment before its staged file goes.
    fn may_be_made(&self, change: &Change, staged: &Path) -> bool {
        disk::metadata(&self.root, staged).is_none()
            || (change.after.is_none() && self.holds(&change.path, &None))
    }

    /// Makes the changes that are left, unless the user has touched one of those files, or has
    /// reverted another.
    fn go_on(&self, changes: &ChangeSet) -> bool {
        let (made, left): (Vec<_>, Vec<_>) =
            self.steps(changes).into_iter().partition(|(it, staged)| self.may_be_made(it, staged));
        made.iter().all(|(change, _)| !self.holds(&change.path, &change.before))
            && left.iter().all(|(change, _)| self.holds(&change.path, &change.before))
            && made.iter().all(|(_, staged)| staging::remove(&self.root, staged).is_ok())
            && left.iter().all(|(change, staged)| self.make(change, staged).is_ok())
    }

    /// Three ways, so that an edit which the user has made since stays.
    fn unmake(&self, change: &Change, staged: &Path) -> bool {
        let reversed = ChangeSet::from_iter([change.clone()]).reversed();
        let Ok(back) = Merge::onto(&self.root).add(&reversed) else { return false };
        let staged = staged.with_added_extension("back");
        let is_done = back.iter().all(|change| {
            staging::remove(&self.root, &staged).is_ok()
                && staging::stage(&self.root, change, &staged).is_ok()
                && self.make(change, &staged).is_ok()
        });
        staging::remove(&self.root, &staged).is_ok() && is_done
    }
}

fn cannot(change: &Change, error: &io::Error) -> Failure {
    Failure::Other(format!("{:?} cannot be written: {error}", change.path))
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Outdated(path) => write!(f, "{path:?} is being changed"),
            Self::Other(why) => f.write_str(why),
        }
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
