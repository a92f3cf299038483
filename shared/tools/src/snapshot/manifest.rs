//! The list of a snapshot's files, in a binary form that is read in a millisecond or two.

use std::ffi::OsString;
use std::io;

use foldhash::{HashMap, HashMapExt};

use super::contents::Held;
use super::stat::{Mode, Stamp};
use super::tree::os_string;

const MAGIC: &[u8] = b"coddy snapshot 1\n";
/// The numbers of an entry, which its name follows.
const NUMBERS: usize = 14;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Entry {
    pub mode: Mode,
    pub content: Held,
    /// Of the file in the folder that the snapshot describes.
    pub stamp: Stamp,
    /// In a copy: of the file that it was copied from.
    pub origin: Stamp,
}

/// By relative path, as a string, which is hashed faster.
pub(crate) type Entries = HashMap<OsString, Entry>;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Manifest {
    /// The number and the length of the file of contents.
    pub contents: (u64, u64),
    pub entries: Entries,
}

pub(super) fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the snapshot is damaged")
}

pub(super) fn encode((number, length): (u64, u64), entries: &Entries) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(entries.len() * 160);
    bytes.extend(MAGIC);
    put(&mut bytes, &[number, length, entries.len() as u64]);
    for (name, Entry { mode, content, stamp, origin }) in entries {
        let content = match *content {
            Held::Whole { offset, length } => [0, length, offset, 0],
            Held::Digest { digest, length } => [1, length, digest as u64, (digest >> 64) as u64],
        };
        put(&mut bytes, &[name.len() as u64, mode.0.into()]);
        put(&mut bytes, &content);
        for Stamp { modified, changed, size, inode } in [*stamp, *origin] {
            put(&mut bytes, &[modified.cast_unsigned(), changed.cast_unsigned(), size, inode]);
        }
        bytes.extend(name.as_encoded_bytes());
    }
    bytes
}

pub(super) fn decode(bytes: &[u8]) -> Option<Manifest> {
    let mut rest = bytes.strip_prefix(MAGIC)?;
    let [number, length, count] = take(&mut rest)?;
    let mut entries = Entries::with_capacity((count as usize).min(rest.len() / (8 * NUMBERS)));
    for _ in 0..count {
        let [name_length, mode, is_digest, size, first, second] = take(&mut rest)?;
        let content = match is_digest {
            0 if first.checked_add(size)? <= length => Held::Whole { offset: first, length: size },
            1 => {
                Held::Digest { digest: u128::from(first) | u128::from(second) << 64, length: size }
            }
            _ => return None,
        };
        let (mode, stamp, origin) = (Mode(mode as u32), stamp(&mut rest)?, stamp(&mut rest)?);
        let name = rest.split_off(..name_length as usize)?;
        entries.insert(os_string(name.to_vec()), Entry { mode, content, stamp, origin });
    }
    rest.is_empty().then_some(Manifest { contents: (number, length), entries })
}

fn put(bytes: &mut Vec<u8>, numbers: &[u64]) {
    for number in numbers {
        bytes.extend_from_slice(&number.to_le_bytes());
    }
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u64; N]> {
    let (numbers, _) = rest.split_off(..8 * N)?.as_chunks();
    Some(std::array::from_fn(|index| u64::from_le_bytes(numbers[index])))
}

fn stamp(rest: &mut &[u8]) -> Option<Stamp> {
    let [modified, changed, size, inode] = take(rest)?;
    Some(Stamp { modified: modified.cast_signed(), changed: changed.cast_signed(), size, inode })
}
