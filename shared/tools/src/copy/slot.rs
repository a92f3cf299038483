//! The folders that copies live in: `<home>/worktrees/<project>/<name>/`.
//!
//! A slot is locked while a process uses it, and has a record while a child owns it. One with
//! neither is free: the next copy of that project starts from its files.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use coddy_config::atomic::{self, Durability, Locked};
use coddy_config::{Config, is_older};
use coddy_store::{SessionId, StoredPath};
use serde::{Deserialize, Serialize};

use crate::snapshot::{naming, remove};
use crate::spare::{Spare, SpareKind};

/// For each project.
const MAX_FREE: usize = 4;
/// Windows renames no folder in which a file is open, as a slot's lock is.
const CAN_MOVE: bool = cfg!(unix);
const MAX_UNUSED: Duration = Duration::from_secs(14 * 24 * 60 * 60);

const FILES: &str = "files";
const SNAPSHOT: &str = "snapshot";
const LOCK: &str = "copy.lock";
const RECORD: &str = "copy.json";
const FREE: &str = "free-";

static COUNTING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

/// What it takes to open a copy again.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    pub seen_at: PathBuf,
    /// The user's git folder.
    pub repository: PathBuf,
    pub has_history: bool,
    /// The ignored folders that it was given.
    pub layers: Vec<StoredPath>,
    /// If those are plain folders, the time by the file system at which they were complete.
    pub plain_since: Option<i64>,
    /// The ignored files that it was given. They are in the snapshot, and never land.
    pub ignored: Vec<StoredPath>,
    pub submodules: Vec<StoredPath>,
    pub withheld: Vec<StoredPath>,
}

pub(super) struct Slot {
    pub dir: PathBuf,
    /// `None` once it is deleted.
    lock: parking_lot::Mutex<Option<Locked>>,
}

/// Where the copy of `checkout` that is called `name` has its files.
pub(super) fn files_of(checkout: &Path, name: &str, config: &Config) -> PathBuf {
    folder_of(checkout, config).join(plain(name)).join(FILES)
}

/// The folder of all slots for `checkout`.
pub(super) fn folder_of(checkout: &Path, config: &Config) -> PathBuf {
    let title = plain(&checkout.file_name().unwrap_or_default().to_string_lossy());
    let digest = coddy_store::digest(checkout.as_os_str().as_encoded_bytes());
    let project = format!("{}-{}", String::from_iter(title.chars().take(32)), &digest[..12]);
    folder_of_all(config).join(project)
}

pub(crate) fn folder_of_all(config: &Config) -> PathBuf {
    coddy_config::canonical(&config.home.dir).join("worktrees")
}

fn all(config: &Config) -> impl Iterator<Item = PathBuf> + use<> {
    entries_of(&folder_of_all(config)).into_iter().flat_map(|project| entries_of(&project))
}

/// The files of every copy that a child owns.
pub fn all_kept(config: &Config) -> Vec<PathBuf> {
    all(config).map(|dir| dir.join(FILES)).filter(|files| is_owned(files)).collect()
}

pub(crate) fn spare_slots(config: &Config) -> impl Iterator<Item = Spare> + use<> {
    all(config).filter_map(|dir| {
        let slot = Slot::if_free(&dir)?;
        Some(Spare { kind: SpareKind::Copy, dir, remove: Box::new(move || slot.delete()) })
    })
}

/// Whether some process uses a copy of `checkout`.
pub(crate) fn is_any_in_use(checkout: &Path, config: &Config) -> bool {
    let is_held =
        |dir: &PathBuf| Slot::lock(dir).is_err_and(|it| it.kind() == ErrorKind::WouldBlock);
    entries_of(&folder_of(checkout, config)).iter().any(is_held)
}

fn plain(name: &str) -> String {
    name.replace(|it: char| !it.is_alphanumeric(), "-")
}

/// Whether a child owns the slot that has these files.
pub(super) fn is_owned(files: &Path) -> bool {
    files.with_file_name(RECORD).exists()
}

pub(super) fn random_name(prefix: &str) -> String {
    format!("{prefix}{}", SessionId::mint().as_str().trim_start_matches("sess_"))
}

impl Slot {
    /// Moves a free slot to where it has these files, or makes one there.
    pub fn claim(files: &Path) -> io::Result<Self> {
        let dir = files.parent().ok_or(ErrorKind::InvalidInput)?;
        let slot = match CAN_MOVE {
            true => Self::move_to(dir)?,
            false => Self::lock(&Self::create(dir.to_owned())?)?,
        };
        slot.clear()?;
        fs::create_dir_all(files).map_err(naming(files))?;
        Ok(slot)
    }

    fn move_to(dir: &Path) -> io::Result<Self> {
        let project = dir.parent().ok_or(ErrorKind::InvalidInput)?;
        // A process that was killed while it filled this very slot has left it free.
        let mut candidates = [dir.to_owned()].into_iter().chain(entries_of(project));
        loop {
            let new = || Self::create(project.join(random_name(FREE)));
            let free = candidates.next().map_or_else(new, Ok)?;
            let Some(mut slot) = Self::if_free(&free) else { continue };
            match fs::rename(&free, dir) {
                Err(error) if error.kind() == ErrorKind::NotFound && !free.exists() => {}
                renamed => {
                    renamed.map_err(naming(dir))?;
                    slot.dir = dir.to_owned();
                    return Ok(slot);
                }
            }
        }
    }

    /// The slot that a child owns. `WouldBlock` while it is in use.
    pub fn open(files: &Path) -> io::Result<(Self, Record)> {
        let slot = Self::lock(files.parent().ok_or(ErrorKind::InvalidInput)?)?;
        let path = slot.dir.join(RECORD);
        let record = fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        Ok((slot, record.map_err(naming(&path))?))
    }

    pub fn lock(dir: &Path) -> io::Result<Self> {
        let file = File::open(dir.join(LOCK)).map_err(naming(dir))?;
        match file.try_lock() {
            Ok(()) => Ok(Self { dir: dir.to_owned(), lock: Some(Locked(file)).into() }),
            Err(TryLockError::WouldBlock) => {
                let problem = "its copy is in use; wait for the subagent, or stop it";
                Err(io::Error::new(ErrorKind::WouldBlock, problem))
            }
            Err(TryLockError::Error(error)) => Err(naming(dir)(error)),
        }
    }

    fn create(dir: PathBuf) -> io::Result<PathBuf> {
        atomic::create_private_dir(&dir).map_err(naming(&dir))?;
        File::create(dir.join(LOCK)).map(|_| dir)
    }

    fn if_free(dir: &Path) -> Option<Self> {
        // Also before the lock, which would make an owned slot seem to be in use for a moment.
        let is_unowned = || !dir.join(RECORD).exists();
        is_unowned().then(|| Self::lock(dir).ok())?.filter(|_| is_unowned())
    }

    pub fn files(&self) -> PathBuf {
        self.dir.join(FILES)
    }

    pub fn snapshot(&self) -> PathBuf {
        self.dir.join(SNAPSHOT)
    }

    pub fn git(&self) -> PathBuf {
        self.dir.join("git")
    }

    pub fn layers(&self) -> PathBuf {
        self.dir.join("layers")
    }

    pub fn scratch(&self) -> PathBuf {
        self.dir.join("scratch")
    }

    /// Holds the child's changes while its copy moves onto a newer state.
    pub fn carried(&self) -> PathBuf {
        self.dir.join("carried")
    }

    pub fn save(&self, record: &Record) -> io::Result<()> {
        let path = self.dir.join(RECORD);
        atomic::replace(&path, &serde_json::to_vec(record)?, Durability::Lazy)
            .map_err(naming(&path))
    }

    /// Leaves only what the next copy starts from.
    fn clear(&self) -> io::Result<()> {
        remove(&self.dir.join(RECORD))?;
        let is_kept = |path: &PathBuf| [FILES, SNAPSHOT, LOCK].iter().any(|it| path.ends_with(it));
        entries_of(&self.dir).iter().filter(|it| !is_kept(it)).try_for_each(|it| remove(it))
    }

    pub fn clear_files(&self) -> io::Result<()> {
        [self.snapshot(), self.files()].iter().try_for_each(|it| remove(it))?;
        fs::create_dir(self.files())
    }

    /// Whatever it holds is given up.
    pub fn free(&self) -> io::Result<()> {
        self.clear()?;
        let project = self.dir.parent().ok_or(ErrorKind::InvalidInput)?;
        // Siblings end together, and each must count those before it.
        let turn = COUNTING.lock();
        let has_room = CAN_MOVE
            && entries_of(project).iter().filter(|it| is_named_free(it)).count() < MAX_FREE;
        if has_room {
            fs::rename(&self.dir, project.join(random_name(FREE))).map_err(naming(&self.dir))?;
        }
        drop(turn);
        if !has_room {
            self.delete()?;
        }
        project.parent().into_iter().for_each(delete_unused);
        Ok(())
    }

    /// The lock goes last, so that a slot which is half gone can still be claimed.
    fn delete(&self) -> io::Result<()> {
        [self.snapshot(), self.files()].iter().try_for_each(|it| remove(it))?;
        let _held = self.lock.lock().take().and_then(Locked::for_removal);
        remove(&self.dir)
    }
}

/// Free slots of projects that nobody works on any more.
fn delete_unused(all_projects: &Path) {
    for project in entries_of(all_projects) {
        let old = entries_of(&project).into_iter().filter(|dir| is_older(dir, MAX_UNUSED));
        for slot in old.filter_map(|it| Slot::if_free(&it)) {
            // The next release tries again.
            let _ = slot.delete().and_then(|()| fs::remove_dir(&project));
        }
    }
}

fn is_named_free(dir: &Path) -> bool {
    dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(FREE.as_bytes()))
}

fn entries_of(dir: &Path) -> Vec<PathBuf> {
    crate::workspace::entries(dir).map(|entry| entry.path()).collect()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_a_free_slot_that_has_long_been_unused_is_deleted() {
        let (all, hour) = (tempfile::tempdir().unwrap(), Duration::from_secs(3600));
        let (old, recent) = (MAX_UNUSED + hour, MAX_UNUSED - hour);
        let slots = [(old, false), (old, true), (recent, false)].map(|(age, is_owned)| {
            let dir = Slot::create(all.path().join("project").join(random_name(FREE))).unwrap();
            if is_owned {
                fs::write(dir.join(RECORD), "{}").unwrap();
            }
            File::open(&dir).unwrap().set_modified(SystemTime::now() - age).unwrap();
            dir
        });
        delete_unused(all.path());
        assert_eq!(slots.map(|it| it.exists()), [false, true, true]);
    }
}
