//! The bytes of one version of a file: in memory if they are few, else in a file.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

/// [`Content::of_file`] reads a file into memory up to this size.
const MAX_HELD_BYTES: u64 = 256 << 10;
/// A larger file is treated as binary: it is neither shown nor merged line by line.
const MAX_TEXT_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone)]
pub struct Content {
    digest: String,
    size: u64,
    place: Place,
}

#[derive(Debug, Clone)]
enum Place {
    Memory(Arc<[u8]>),
    File(PathBuf),
    Nowhere,
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Content {
    pub fn new(bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self {
            digest: crate::digest(&bytes),
            size: bytes.len() as u64,
            place: Place::Memory(bytes),
        }
    }

    /// A large file stays where it is. Reading it fails once it has changed.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        Self::of_open_file(File::open(path)?, path)
    }

    /// As [`Self::of_file`], for a caller that minds how `path` is opened.
    pub fn of_open_file(mut file: File, path: &Path) -> io::Result<Self> {
        let mut start = Vec::new();
        (&mut file).take(MAX_HELD_BYTES + 1).read_to_end(&mut start)?;
        if start.len() as u64 <= MAX_HELD_BYTES {
            return Ok(Self::new(start));
        }
        let (digest, size) = copy_with_digest(start.chain(file), &mut io::sink())?;
        Ok(Self::in_file(path.to_owned(), digest, size))
    }

    /// For a file whose [`crate::digest`] is known.
    pub fn in_file(path: PathBuf, digest: String, size: u64) -> Self {
        Self { digest, size, place: Place::File(path) }
    }

    /// For bytes that were too many to keep. They can be compared, and not read.
    pub fn unkept(digest: String, size: u64) -> Self {
        Self { digest, size, place: Place::Nowhere }
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn is_kept(&self) -> bool {
        !matches!(self.place, Place::Nowhere)
    }

    /// Fails, after writing them, if the bytes are no longer those of the digest.
    pub fn write_to(&self, output: &mut impl Write) -> io::Result<()> {
        match &self.place {
            Place::Memory(bytes) => output.write_all(bytes),
            Place::Nowhere => Err(io::Error::other("it was too large to keep a copy of")),
            Place::File(path) => {
                let (digest, _) = copy_with_digest(File::open(path)?.take(self.size), output)?;
                if digest != self.digest {
                    let problem = format!("{} was changed or damaged", path.display());
                    return Err(io::Error::other(problem));
                }
                Ok(())
            }
        }
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes).map(|()| bytes)
    }

    /// `None` if it is binary, too large or lost.
    pub fn text(&self) -> Option<Vec<u8>> {
        if self.size > MAX_TEXT_BYTES {
            return None;
        }
        self.read().ok().filter(|bytes| !bytes.contains(&0))
    }
}

/// The [`crate::digest`] and the number of the bytes.
fn copy_with_digest(mut input: impl Read, output: &mut impl Write) -> io::Result<(String, u64)> {
    let (mut hasher, mut size, mut buffer) = (Sha256::new(), 0, vec![0; 64 << 10]);
    loop {
        let count = match input.read(&mut buffer) {
            Ok(0) => return Ok((coddy_config::text::hex(&hasher.finalize()[..16]), size)),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            count => count?,
        };
        hasher.update(&buffer[..count]);
        output.write_all(&buffer[..count])?;
        size += count as u64;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_past_the_limit_counts_as_binary() {
        let text = |size| {
            let bytes = vec![b'x'; size as usize].into();
            Content { digest: String::new(), size, place: Place::Memory(bytes) }.text()
        };
        assert!(text(MAX_TEXT_BYTES).is_some() && text(MAX_TEXT_BYTES + 1).is_none());
    }
}
