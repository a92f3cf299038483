//! The file to which a snapshot appends the contents that it keeps.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use coddy_config::atomic;
use coddy_store::Content;
use parking_lot::Mutex;

const BUFFER_BYTES: usize = 256 << 10;

/// What a snapshot holds of one file.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Held {
    Whole {
        offset: u64,
        length: u64,
    },
    /// Enough to tell whether a file has changed.
    Digest {
        digest: u128,
        length: u64,
    },
}

impl Held {
    pub fn digest_of(content: &Content) -> Self {
        let digest = u128::from_str_radix(content.digest(), 16).unwrap_or_default();
        Self::Digest { digest, length: content.size() }
    }
}

pub(crate) struct Contents {
    /// Each rebuild makes a file with the next number.
    pub number: u64,
    pub path: PathBuf,
    /// With the length that the file has once it is flushed.
    file: Mutex<(BufWriter<File>, u64)>,
}

impl Contents {
    /// Drops what lies beyond `length`, which no manifest has named.
    pub fn open(dir: &Path, number: u64, length: u64) -> io::Result<Self> {
        let path = dir.join(format!("contents-{number}"));
        let file = atomic::open_private_log(&path)?;
        match file.metadata()?.len() {
            found if found < length => return Err(super::manifest::damaged()),
            found if found > length => File::options().write(true).open(&path)?.set_len(length)?,
            _ => {}
        }
        let file = Mutex::new((BufWriter::with_capacity(BUFFER_BYTES, file), length));
        Ok(Self { number, path, file })
    }

    fn add(&self, content: &[u8]) -> io::Result<Held> {
        let (writer, end) = &mut *self.file.lock();
        let (offset, length) = (*end, content.len() as u64);
        writer.write_all(content)?;
        *end += length;
        Ok(Held::Whole { offset, length })
    }

    pub fn get(&self, held: Held) -> io::Result<Content> {
        match held {
            Held::Whole { offset, length } => self.read(offset, length).map(Content::new),
            Held::Digest { digest, length } => {
                Ok(Content::unkept(format!("{digest:032x}"), length))
            }
        }
    }

    pub fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let (writer, _) = &mut *self.file.lock();
        let mut bytes = vec![0; length as usize];
        // Seeking flushes, and appending pays no heed to the position.
        writer.seek(SeekFrom::Start(offset))?;
        writer.get_mut().read_exact(&mut bytes).map(|()| bytes)
    }

    /// Adds `bytes` unless they are what `earlier` holds.
    pub fn keep(&self, bytes: &[u8], earlier: Option<Held>) -> io::Result<Held> {
        match earlier {
            Some(held @ Held::Whole { offset, length })
                if length == bytes.len() as u64 && self.read(offset, length)? == bytes =>
            {
                Ok(held)
            }
            _ => self.add(bytes),
        }
    }

    /// Returns the length of the file.
    pub fn flush(&self) -> io::Result<u64> {
        let (writer, end) = &mut *self.file.lock();
        writer.flush().map(|()| *end)
    }
}
