//! A project's files on their way to another machine, and a child's work on its way back.
//!
//! All that travels is named by its digest, and the receiver asks for what it lacks. The list of
//! files is cut into buckets by path, so that a change to one file resends only one of them.
//!
//! [`Packer`] makes a [`Parcel`] of the user's files. [`Store`] cuts contents into [`Piece`]s, which an
//! [`Inbox`] puts together. [`Depot`] keeps a project's checkout at the far end.

mod depot;
mod inbox;
mod packer;
mod setup;
mod store;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::io;
use std::path::PathBuf;

use coddy_store::{ChangeSet, Content, FileKind, StoredPath, Version};
use serde::{Deserialize, Serialize};

pub(crate) use self::depot::spare_depots;
pub use self::depot::{Depot, Supplier};
pub use self::inbox::{Inbox, Piece};
pub use self::packer::{Packer, Parcel};
pub use self::store::Store;

const BUCKETS: usize = 256;
/// Of a project that is sent, and of work that comes back.
pub const MAX_FILES: usize = 500_000;
pub const MAX_BYTES: u64 = 2 << 30;

/// All that a depot is to be made ready for.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    /// The digest of the list of a parcel's buckets.
    root: String,
    /// Those of the user's that no file of the project holds.
    ignore_rules: String,
    setup: Option<String>,
}

/// A file, as a list names it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Listed(StoredPath, FileKind, String);

/// What a path is to hold, as a kind and a digest. `None` is no file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Revision {
    path: StoredPath,
    file: Option<(FileKind, String)>,
}

impl Revision {
    /// The later side of `changes`. Their contents go into `store`.
    pub fn all_of(changes: &ChangeSet, store: &Store) -> io::Result<Vec<Self>> {
        let kept = |after: &Version| store.keep(&after.content.read()?).map(|it| (after.kind, it));
        let revision = |change: &coddy_store::Change| {
            let file = change.after.as_ref().map(kept).transpose()?;
            Ok(Self { path: change.path.as_path().into(), file })
        };
        changes.iter().map(revision).collect()
    }

    pub fn digest(&self) -> Option<&String> {
        self.file.as_ref().map(|(_, digest)| digest)
    }

    /// For a tree that is to hold these files, whatever it holds now.
    pub fn to_apply(revisions: &[Self], inbox: &Inbox) -> io::Result<ChangeSet> {
        let unknown = Version::new(FileKind::File, Content::unkept(String::new(), 0));
        let change = |revision: &Self| {
            let (path, before) = (revision.path.to_path(), Some(unknown.clone()));
            Ok(coddy_store::Change { path, before, after: revision.version(inbox)? })
        };
        revisions.iter().map(change).collect()
    }

    fn version(&self, inbox: &Inbox) -> io::Result<Option<Version>> {
        let version =
            |(kind, digest): &(_, String)| Ok(Version::new(*kind, inbox.content(digest)?));
        self.file.as_ref().map(version).transpose()
    }
}

fn bucket_of(path: &std::path::Path) -> usize {
    // FNV-1a, which is the same in every process.
    let step = |hash: u32, byte: &u8| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
    let hash = path.as_os_str().as_encoded_bytes().iter().fold(0x811c_9dc5, step);
    (hash ^ hash >> 16) as usize % BUCKETS
}

/// A digest from outside becomes the name of a file.
fn is_digest(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn invalid(problem: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.into())
}

fn paths(files: &[Listed]) -> impl Iterator<Item = PathBuf> {
    files.iter().map(|file| file.0.to_path())
}
