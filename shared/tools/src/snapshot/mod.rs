//! What the files of a folder held at one moment, kept elsewhere, so that later changes can be
//! found, shown and taken back. Links are never followed. Everything here blocks.

mod contents;
mod manifest;
mod stat;
pub(crate) mod store;
pub(crate) mod threads;
mod tree;

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::Config;
use coddy_config::atomic::{self, Durability};
use coddy_store::{Change, ChangeSet, Version};
use foldhash::HashSet;
use tokio_util::sync::CancellationToken;

pub(crate) use self::contents::{Contents, Held};
pub(crate) use self::manifest::{Entries, Entry};
pub(crate) use self::stat::{Mode, Stamp, Stat, rights_of};
use self::threads::FILES_PER_TURN;
pub use self::tree::remove;
pub(crate) use self::tree::{Tree, link, make_usable, naming, os_string, shown, with_folders};
use crate::git::Listing;

/// Of a larger file only a digest is kept: its changes are found, and cannot be taken back.
pub const MAX_KEPT_BYTES: u64 = 32 << 20;
/// The file of contents is rebuilt when more than this, and more than half of it, is unused.
const MIN_GARBAGE_BYTES: u64 = 4 << 20;
const MANIFEST: &str = "manifest";

/// Only one may be open on a folder at a time.
pub struct Snapshot {
    dir: PathBuf,
    pub(crate) entries: Entries,
    pub(crate) contents: Contents,
}

/// The files under `root` that are not ignored, relative to it. It need not be in a repository.
pub async fn paths_under(root: &Path, config: &Arc<Config>) -> Vec<PathBuf> {
    let listing = match Listing::without_ignored(root, config).await {
        Ok(listing) if !listing.tracked.is_empty() || !listing.untracked.is_empty() => listing,
        // A repository further up may ignore the whole folder.
        _ => {
            let root = root.to_owned();
            tokio::task::spawn_blocking(move || Listing::walking(&root)).await.unwrap_or_default()
        }
    };
    [listing.tracked, listing.untracked].concat()
}

impl Snapshot {
    /// The one that is kept in `dir`, or an empty one. A damaged one is `InvalidData`.
    pub fn open(dir: &Path) -> io::Result<Self> {
        atomic::create_private_dir(dir).map_err(naming(dir))?;
        let manifest = match std::fs::read(dir.join(MANIFEST)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Default::default()),
            read => read.and_then(|bytes| manifest::decode(&bytes).ok_or_else(manifest::damaged)),
        };
        let manifest::Manifest { contents: (number, length), entries } =
            manifest.map_err(naming(dir))?;
        let contents = Contents::open(dir, number, length).map_err(naming(dir))?;
        Ok(Self { dir: dir.to_owned(), entries, contents })
    }

    /// As [`Self::open`], for one that is about to be refreshed: a damaged one starts again.
    pub fn open_or_reset(dir: &Path) -> io::Result<Self> {
        Self::open(dir).or_else(|_| remove(dir).and_then(|()| Self::open(dir)))
    }

    /// Makes it hold what `paths`, relative to `root`, hold now, and saves it. Only files whose
    /// stamp has changed are read. One that cannot be read is left out.
    pub fn refresh(
        &mut self,
        root: &Path,
        paths: &[PathBuf],
        cancel: &CancellationToken,
    ) -> io::Result<()> {
        let tree = Tree::at(root)?;
        let entry = |(name, stat): &(&Path, Stat)| {
            let known = self.entry(name);
            let stamp = stat.stamp.if_settled();
            let content = match known {
                Some(known) if known.stamp == stat.stamp => return Ok(Some(*known)),
                _ if stat.stamp.size > MAX_KEPT_BYTES => {
                    unless_gone(tree.version(name, stat))?.map(|it| Held::digest_of(&it.content))
                }
                _ => unless_gone(tree.read(name, stat))?
                    .map(|bytes| self.contents.keep(&bytes, known.map(|it| it.content)))
                    .transpose()?,
            };
            let origin = Stamp::default();
            Ok(content.map(|content| Entry { mode: stat.mode, content, stamp, origin }))
        };
        let found = tree.stat_all(paths, cancel)?;
        let entries = threads::map(&found, FILES_PER_TURN, cancel, entry)?;
        let named = found.iter().zip(entries).filter_map(|(it, entry)| Some((it.0.into(), entry?)));
        self.replace(named.collect())
    }

    /// From what it holds to what `root` holds now. Those of `paths` that it lacks are new.
    pub fn changes(&self, root: &Path, paths: &[PathBuf]) -> io::Result<ChangeSet> {
        let new = paths.iter().filter(|name| self.entry(name).is_none()).cloned();
        let names = Vec::from_iter(self.entries.keys().map(PathBuf::from).chain(new));
        let tree = Tree::at(root)?;
        let mut found = tree.stat_all(&names, &CancellationToken::new())?;
        // What could not be read then is not new now.
        found.retain(|(name, stat)| {
            self.entry(name).is_some() || stat.mode.is_link() || tree.open(name).is_ok()
        });
        self.compare(&tree, &found)
    }

    /// `found` is all that is there, each path once.
    pub(crate) fn compare(&self, tree: &Tree, found: &[(&Path, Stat)]) -> io::Result<ChangeSet> {
        let (mut changes, mut still_there) = (Vec::new(), 0);
        for (name, stat) in found {
            let known = self.entry(name);
            still_there += usize::from(known.is_some());
            if known.is_none_or(|known| known.stamp != stat.stamp) {
                let before = known.map(|known| self.version(known)).transpose()?;
                let after = Some(tree.version(name, stat).map_err(naming(name))?);
                if before != after {
                    changes.push(Change { path: name.into(), before, after });
                }
            }
        }
        if still_there < self.entries.len() {
            let names = HashSet::<_>::from_iter(found.iter().map(|it| it.0.as_os_str()));
            for (name, entry) in self.entries.iter().filter(|it| !names.contains(it.0.as_os_str()))
            {
                let before = Some(self.version(entry)?);
                changes.push(Change { path: name.into(), before, after: None });
            }
        }
        Ok(changes.into_iter().collect())
    }

    pub(crate) fn entry(&self, name: &Path) -> Option<&Entry> {
        self.entries.get(name.as_os_str())
    }

    fn version(&self, entry: &Entry) -> io::Result<Version> {
        Ok(entry.mode.version(self.contents.get(entry.content)?))
    }

    /// Saves these entries in place of those that it had. Each name is there once.
    pub(crate) fn replace(&mut self, entries: Vec<(OsString, Entry)>) -> io::Result<()> {
        let is_known = |(name, entry): &(OsString, Entry)| self.entries.get(name) == Some(entry);
        if entries.len() == self.entries.len() && entries.iter().all(is_known) {
            return Ok(());
        }
        self.entries = entries.into_iter().collect();
        let used = self.entries.values().map(|entry| match entry.content {
            Held::Whole { length, .. } => length,
            Held::Digest { .. } => 0,
        });
        let used: u64 = used.sum();
        let is_wasteful = self.contents.flush()?.saturating_sub(used) > used.max(MIN_GARBAGE_BYTES);
        let old = if is_wasteful { Some(self.rebuild()?) } else { None };
        let bytes = manifest::encode((self.contents.number, self.contents.flush()?), &self.entries);
        atomic::replace(&self.dir.join(MANIFEST), &bytes, Durability::Lazy)?;
        old.map_or(Ok(()), |old| remove(&old.path))
    }

    /// Returns the contents that the saved manifest still names.
    fn rebuild(&mut self) -> io::Result<Contents> {
        let (new, mut entries) =
            (Contents::open(&self.dir, self.contents.number + 1, 0)?, self.entries.clone());
        for entry in entries.values_mut() {
            if let Held::Whole { offset, length } = entry.content {
                entry.content = new.keep(&self.contents.read(offset, length)?, None)?;
            }
        }
        self.entries = entries;
        Ok(std::mem::replace(&mut self.contents, new))
    }
}

/// `None` for a file that has gone since it was listed, or that the user may not read.
pub(crate) fn unless_gone<T>(read: io::Result<T>) -> io::Result<Option<T>> {
    use ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    match read {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => {
            Ok(None)
        }
        read => read.map(Some),
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
