//! Contents that the other end may ask for, by digest, in a file that has no name.

use std::collections::HashMap;
use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use coddy_config::{Config, atomic};
use parking_lot::Mutex;

use super::{Piece, invalid};
use crate::snapshot::{Contents, Held};

/// Of the contents in one message.
const BATCH_BYTES: u64 = 96 << 10;
/// What naming a piece costs, so that many empty files fill a batch too.
const PIECE_BYTES: u64 = 64;

pub struct Store {
    contents: Contents,
    /// The offset and the length of each.
    places: Mutex<HashMap<String, (u64, u64)>>,
}

impl Store {
    pub fn new(config: &Config) -> io::Result<Self> {
        atomic::create_private_dir(&config.home.dir)?;
        // Gone at once, so that not even a killed process leaves it.
        let folder = tempfile::tempdir_in(&config.home.dir)?;
        Ok(Self { contents: Contents::open(folder.path(), 0, 0)?, places: Mutex::default() })
    }

    /// Returns the digest.
    pub fn keep(&self, bytes: &[u8]) -> io::Result<String> {
        let digest = coddy_store::digest(bytes);
        if !self.has(&digest)
            && let Held::Whole { offset, length } = self.contents.keep(bytes, None)?
        {
            self.places.lock().insert(digest.clone(), (offset, length));
        }
        Ok(digest)
    }

    pub fn has(&self, digest: &str) -> bool {
        self.places.lock().contains_key(digest)
    }

    pub(super) fn read(&self, digest: &str) -> io::Result<Vec<u8>> {
        let (offset, length) = self.place(digest)?;
        self.contents.read(offset, length)
    }

    /// The contents of `digests` in their order, a message's worth at a time.
    pub fn batches<'a>(
        &'a self,
        mut digests: &'a [String],
    ) -> impl Iterator<Item = io::Result<Vec<Piece>>> + Send + 'a {
        let mut sent = 0;
        let mut next = move || {
            let (mut batch, mut room) = (Vec::new(), BATCH_BYTES);
            while let Some((digest, rest)) = digests.split_first().filter(|_| room > 0) {
                let (offset, length) = self.place(digest)?;
                let taken = room.min(length - sent);
                let base64 = BASE64_STANDARD.encode(self.contents.read(offset + sent, taken)?);
                (sent, room) = (sent + taken, room.saturating_sub(taken + PIECE_BYTES));
                let is_last = sent == length;
                batch.push(Piece { base64, is_last });
                if is_last {
                    (digests, sent) = (rest, 0);
                }
            }
            Ok(Some(batch).filter(|batch| !batch.is_empty()))
        };
        std::iter::from_fn(move || next().transpose())
    }

    fn place(&self, digest: &str) -> io::Result<(u64, u64)> {
        let found = self.places.lock().get(digest).copied();
        found.ok_or_else(|| invalid("a content was asked for that was never offered"))
    }
}
