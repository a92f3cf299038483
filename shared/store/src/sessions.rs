//! The folder that holds every session.

mod listing;

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use coddy_config::atomic::Locked;
use coddy_config::is_older;

pub use self::listing::{Page, Query};
use crate::bundle::{DELETED, LockFile};
use crate::error::At;
use crate::{Bundle, SessionId, StoreError};

/// Keeps an undo apart from other undos and from the file tools of every process.
const EDITS_LOCK: &str = ".edits.lock";

pub struct Sessions {
    dir: PathBuf,
}

impl Sessions {
    pub fn at(dir: PathBuf) -> Self {
        Self { dir }
    }

    /// The place of a chat's bundle, which need not exist yet.
    pub fn chat(&self, id: SessionId) -> Bundle {
        Bundle::at(&self.dir, id, None)
    }

    /// Where this machine keeps what it does for a coddy elsewhere. No list of chats shows that.
    pub fn of_deputies(&self) -> Self {
        Self::at(self.dir.join(".deputies"))
    }

    /// The session whose tasks are a job's runs. A state file that was copied names another's.
    pub fn of_job(&self, job: &str, session: &str) -> Option<Bundle> {
        let bundle = self.chat(session.parse().ok()?);
        (bundle.meta().ok()?.scheduler_job_id? == job).then_some(bundle)
    }

    /// A chat, or a child at any depth.
    pub fn find(&self, id: &SessionId) -> Option<Bundle> {
        self.find_near(id, [])
    }

    /// Looks below the `likely` chats first, since a look below all of them is slow.
    pub fn find_near(
        &self,
        id: &SessionId,
        likely: impl IntoIterator<Item = Bundle>,
    ) -> Option<Bundle> {
        let chat = Some(self.chat(id.clone())).filter(Bundle::exists);
        let all = std::iter::once_with(|| self.chats()).flatten();
        chat.or_else(|| likely.into_iter().chain(all).find_map(|chat| chat.find(id)))
    }

    /// The sessions that have messages, the latest first.
    pub fn list(&self, query: &Query) -> Page {
        let bundles = if query.children { self.all() } else { self.chats().collect() };
        listing::page(&bundles, query)
    }

    /// The chats, and their children at any depth.
    pub fn all(&self) -> Vec<Bundle> {
        let mut bundles: Vec<_> = self.chats().collect();
        let mut searched = 0;
        while let Some(parent) = bundles.get(searched) {
            bundles.extend(parent.children());
            searched += 1;
        }
        bundles
    }

    /// Those that were made at least `age` ago and never used, and that nobody has open.
    pub fn unused_chats(&self, age: Duration) -> impl Iterator<Item = Bundle> {
        let old = self.chats().filter(move |chat| chat.is_unused() && is_older(chat.dir(), age));
        old.filter(|chat| chat.lock_folder(File::try_lock).is_some())
    }

    /// Removes such chats, and what a deletion that was cut short has left.
    pub fn tidy(&self, age: Duration) -> Result<(), StoreError> {
        for entry in fs::read_dir(&self.dir).into_iter().flatten().flatten() {
            let is_doomed = entry.file_name().to_string_lossy().starts_with(DELETED);
            if is_doomed && is_older(&entry.path(), age) {
                fs::remove_dir_all(entry.path()).at("delete", &entry.path())?;
            }
        }
        for chat in self.unused_chats(age) {
            if let Some(_lock) = chat.lock_folder(File::try_lock).filter(|_| chat.is_unused()) {
                chat.delete()?;
            }
        }
        Ok(())
    }

    /// Held by any number of file tools at once. `None` during an undo.
    pub fn lock_for_edit(&self) -> Result<Option<Locked>, StoreError> {
        LockFile::open(self.dir.join(EDITS_LOCK))?.try_lock(File::try_lock_shared)
    }

    /// `None` during an edit or another undo.
    pub fn lock_for_undo(&self) -> Result<Option<Locked>, StoreError> {
        LockFile::open(self.dir.join(EDITS_LOCK))?.try_lock(File::try_lock)
    }

    pub fn chats(&self) -> impl Iterator<Item = Bundle> {
        Bundle::all_in(self.dir.clone(), None)
    }
}
