//! What a bot keeps on disk, so that a restart neither loses nor repeats a message.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context;
use coddy_config::atomic::{self, Durability};
use coddy_config::text::without_bom;
use coddy_store::Cursor;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::service::{MessageId, Place, UserId};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The service's updates up to here have been filed.
    pub position: Option<String>,
    /// Messages that no session has taken yet, oldest first.
    pub inbox: Vec<Letter>,
    pub chats: BTreeMap<String, Record>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub key: String,
    pub from: Option<UserId>,
    pub text: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub place: Place,
    /// `None` when the listed people of a group share the session.
    pub owner: Option<UserId>,
    pub session: Option<String>,
    pub used_at: Timestamp,
    /// The transcript has been delivered up to here. `None` stands for all that it holds.
    pub cursor: Option<Cursor>,
    /// The messages that show what follows the cursor.
    pub draft: Vec<MessageId>,
    pub offers: Vec<Offer>,
}

/// A message with buttons.
#[derive(Clone, Serialize, Deserialize)]
pub struct Offer {
    pub prompt: String,
    pub message: MessageId,
    pub text: String,
}

pub struct Store {
    file: PathBuf,
    state: Mutex<State>,
    _lock: File,
}

impl Store {
    /// `None` when another process has it open.
    pub fn open(folder: &Path, name: &str) -> anyhow::Result<Option<Self>> {
        let file = folder.join(format!("gateway_{name}.json"));
        let problem =
            || format!("cannot use {}; mend it, or delete it to start anew", file.display());
        atomic::create_private_dir(folder).with_context(problem)?;
        let lock = atomic::open_private_log(&file.with_extension("lock")).with_context(problem)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            other => other.with_context(problem)?,
        }
        let state = match fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => State::default(),
            read => serde_json::from_str(without_bom(&read.with_context(problem)?))
                .with_context(problem)?,
        };
        Ok(Some(Self { file, state: Mutex::new(state), _lock: lock }))
    }

    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.state.lock())
    }

    /// A change that cannot be written still holds for as long as this process runs.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let content = serde_json::to_vec(&*state).map_err(Into::into);
        let written = content.and_then(|it| atomic::replace(&self.file, &it, Durability::Lazy));
        if let Err(error) = written {
            tracing::error!("cannot write {}: {error}", self.file.display());
        }
        result
    }

    /// The session that the Go program kept for a chat.
    pub fn inherited_session(&self, key: &str) -> Option<String> {
        let content = fs::read(self.file.with_file_name("gateway_sessions.json")).ok()?;
        serde_json::from_slice::<BTreeMap<String, String>>(&content).ok()?.remove(key)
    }
}
