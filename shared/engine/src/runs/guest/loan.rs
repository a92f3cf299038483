//! A login that its agent renews by renaming, which a mounted file does not allow. The agent gets a
//! copy for one run, and the user gets what it renews, since their own is void from then on.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, mem};

use coddy_config::atomic::{self, Durability};
use coddy_tools::sandbox::Sandbox;

const MAX_BYTES: u64 = 64 << 10;

pub(super) struct Loan {
    sandbox: Arc<Sandbox>,
    /// The user's file. The agent sees the copy at the same path.
    original: PathBuf,
    copy: PathBuf,
    /// What both held when they last agreed.
    agreed: Vec<u8>,
}

impl Loan {
    /// `name` is a file in a folder of the home. `None` if there is nothing to lend.
    pub fn new(name: &str, user: &Path, sandbox: &Arc<Sandbox>) -> io::Result<Option<Self>> {
        let home = sandbox.layout().home.as_ref().filter(|_| sandbox.is_sealed());
        let original = user.join(name);
        let is_shared = sandbox.layout().writable.iter().any(|it| original.starts_with(it));
        let (Some(home), Ok(agreed), false) = (home, fs::read(&original), is_shared) else {
            return Ok(None);
        };
        let copy = home.join(name);
        atomic::create_private_dir(folder_of(&copy)?)?;
        // An earlier run may have left a link there.
        _ = fs::remove_file(&copy);
        atomic::replace(&copy, &agreed, Durability::Lazy)?;
        Ok(Some(Self { sandbox: sandbox.clone(), original, copy, agreed }))
    }

    /// A file that is half written waits, and one that the user has changed meanwhile stays.
    pub fn hand_back(&mut self) {
        let mut renewed = Vec::new();
        let opened = self.sandbox.open(&self.original);
        let is_new = opened.and_then(|it| it.take(MAX_BYTES).read_to_end(&mut renewed)).is_ok()
            && renewed != self.agreed
            && serde_json::from_slice::<serde_json::Value>(&renewed).is_ok_and(|it| it.is_object());
        if !is_new {
            return;
        }
        let earlier = mem::replace(&mut self.agreed, renewed);
        if fs::read(&self.original).is_ok_and(|now| now == earlier)
            && let Err(error) = atomic::replace(&self.original, &self.agreed, Durability::Synced)
        {
            tracing::warn!("cannot store the renewed login {}: {error}", self.original.display());
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.hand_back();
        if folder_of(&self.copy).is_ok() {
            _ = fs::remove_file(&self.copy);
        }
    }
}

/// The agent can write to its home, and a link there would lead us to the host's files.
fn folder_of(copy: &Path) -> io::Result<&Path> {
    let folder = copy.parent().filter(|folder| !folder.is_symlink());
    folder.ok_or_else(|| io::Error::other("its folder has become a link; start a new subagent"))
}
