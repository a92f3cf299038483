//! Takes contents from outside: only those that were asked for, and only if they fit their digests.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use coddy_config::atomic;
use coddy_store::Content;
use serde::{Deserialize, Serialize};

use super::{MAX_BYTES, MAX_FILES, invalid, is_digest};
use crate::snapshot::remove;

/// The next part of the content whose turn it is.
#[derive(Debug, Serialize, Deserialize)]
pub struct Piece {
    pub(super) base64: String,
    pub(super) is_last: bool,
}

/// Dropping it removes what it has taken.
pub struct Inbox {
    folder: PathBuf,
    awaited: VecDeque<String>,
    /// The file of the first of those, once a part has come.
    open: Option<File>,
    sizes: HashMap<String, u64>,
    bytes: u64,
}

impl Inbox {
    /// `folder` is emptied, and made when it is needed.
    pub fn new(folder: PathBuf) -> io::Result<Self> {
        remove(&folder)?;
        Ok(Self { folder, awaited: VecDeque::new(), open: None, sizes: HashMap::new(), bytes: 0 })
    }

    /// Returns those of `digests` that it lacks, which it now awaits in that order.
    pub fn expect<'a>(
        &mut self,
        digests: impl IntoIterator<Item = &'a String>,
    ) -> io::Result<Vec<String>> {
        let mut seen = HashSet::new();
        for digest in
            digests.into_iter().filter(|it| !self.sizes.contains_key(*it) && seen.insert(*it))
        {
            if !is_digest(digest) {
                return Err(invalid("a list of files names something that is no digest"));
            }
            self.awaited.push_back(digest.clone());
        }
        if self.awaited.len() > MAX_FILES {
            return Err(invalid(format!("there are more than {MAX_FILES} files")));
        }
        if !self.awaited.is_empty() {
            atomic::create_private_dir(&self.folder)?;
        }
        Ok(self.awaited.iter().cloned().collect())
    }

    pub fn is_complete(&self) -> bool {
        self.awaited.is_empty()
    }

    pub fn take(&mut self, piece: &Piece) -> io::Result<()> {
        let digest = self.awaited.front().ok_or_else(|| invalid("more came than was asked for"))?;
        let bytes = BASE64_STANDARD.decode(&piece.base64).map_err(|it| invalid(it.to_string()))?;
        self.bytes += bytes.len() as u64;
        if self.bytes > MAX_BYTES {
            return Err(invalid(format!("the files are larger than {} GiB", MAX_BYTES >> 30)));
        }
        let path = self.folder.join(digest);
        let mut file = self.open.take().map_or_else(|| File::create(&path), Ok)?;
        file.write_all(&bytes)?;
        if !piece.is_last {
            self.open = Some(file);
            return Ok(());
        }
        let content = Content::of_file(&path)?;
        if content.digest() != digest {
            return Err(invalid("a file arrived damaged"));
        }
        self.sizes.extend(self.awaited.pop_front().map(|digest| (digest, content.size())));
        Ok(())
    }

    /// Takes a content that this machine has already.
    pub(super) fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        let digest = coddy_store::digest(bytes);
        atomic::create_private_dir(&self.folder)?;
        fs::write(self.folder.join(&digest), bytes)?;
        self.sizes.insert(digest, bytes.len() as u64);
        Ok(())
    }

    /// It can be read while the inbox lives.
    pub fn content(&self, digest: &str) -> io::Result<Content> {
        let size = self.sizes.get(digest).ok_or_else(|| invalid("a file did not arrive"))?;
        Ok(Content::in_file(self.folder.join(digest), digest.into(), *size))
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        // The next one in this place tries again.
        _ = remove(&self.folder);
    }
}
