//! What a copy holds now: which files are work that can land, work that cannot, or neither.

use std::io;
use std::path::{Path, PathBuf};

use coddy_store::{ChangeSet, StoredPath};
use foldhash::{HashMap, HashSet};
use tokio_util::sync::CancellationToken;

use super::slot::{Record, Slot};
use super::walk::{Found, folders_of, walk};
use crate::git::Listing;
use crate::snapshot::{Snapshot, Stat, Tree, with_folders};
use crate::workspace::{is_cache, is_surely_cache};

/// That a child has made, beside those in sure caches.
const MAX_NEW_FILES: usize = 100_000;
const IGNORE_FILE: &str = ".gitignore";

/// What a child has made.
#[derive(Debug, Clone, Default)]
pub struct Work {
    pub changes: ChangeSet,
    /// What a landing would leave behind, each in a few words. It keeps the copy.
    pub unlandable: Vec<String>,
}

impl Work {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.unlandable.is_empty()
    }
}

pub(super) struct Survey {
    tree: Tree,
    snapshot: Snapshot,
    record: Record,
    layers: Vec<PathBuf>,
    given_ignored: HashSet<PathBuf>,
    found: Found,
    /// The files and folders that the child has made, of which git must say which are ignored.
    pub new: Vec<PathBuf>,
}

impl Survey {
    pub fn of(slot: &Slot, record: Record) -> io::Result<Self> {
        let (tree, snapshot) = (Tree::at(&slot.files())?, Snapshot::open(&slot.snapshot())?);
        let layers = paths(&record.layers);
        let known = folders_of(snapshot.entries.keys().map(Path::new));
        let enters = |name: &Path| {
            known.contains(name.as_os_str())
                || !(is_git(name)
                    || layers.iter().any(|layer| layer == name)
                    || is_surely_cache(&tree.root.join(name)))
        };
        let found = walk(&tree, Path::new(""), enters, &CancellationToken::new())?;
        // git would wait for a pipe to be written.
        if let Some(name) = found.passed_over.iter().find(|it| it.ends_with(IGNORE_FILE)) {
            return Err(io::Error::other(format!("{} is not a file", name.display())));
        }
        let files = found.files.iter().map(|it| &it.0).filter(|it| snapshot.entry(it).is_none());
        let folders = found.folders.iter().filter(|it| !known.contains(it.as_os_str()));
        let new = Vec::from_iter(files.chain(folders).filter(|it| !is_git(it)).cloned());
        if new.len() > MAX_NEW_FILES {
            return Err(io::Error::other(format!("it has more than {MAX_NEW_FILES} new files")));
        }
        let given_ignored = paths(&record.ignored).into_iter().collect();
        Ok(Self { tree, snapshot, record, layers, given_ignored, found, new })
    }

    /// As the source of another copy. `ignored` are those of the new paths that git ignores.
    pub fn listing(self, ignored: Vec<PathBuf>) -> Listing {
        let ignored: HashSet<_> = ignored.into_iter().chain(self.given_ignored).collect();
        let Found { files, folders, passed_over } = self.found;
        let folders = folders.into_iter().filter(|it| ignored.contains(it));
        let caches = passed_over.into_iter().filter(|it| !is_git(it) && self.tree.holds_folder(it));
        let (ignored_folders, submodules) =
            (folders.chain(caches).collect(), paths(&self.record.submodules));
        let mut listing = Listing { ignored_folders, submodules, ..Listing::default() };
        for (name, _) in files.into_iter().filter(|it| !is_git(&it.0)) {
            match self.snapshot.entry(&name) {
                _ if ignored.contains(&name) => &mut listing.ignored_files,
                Some(_) => &mut listing.tracked,
                None => &mut listing.untracked,
            }
            .push(name);
        }
        listing
    }

    /// `by_hand` are the files that file tools wrote.
    /// `in_layers` are the files that the child made in its frozen folders, caches aside.
    pub fn work(
        self,
        ignored: Vec<PathBuf>,
        by_hand: Vec<PathBuf>,
        in_layers: Vec<PathBuf>,
    ) -> io::Result<Work> {
        let ignored: HashSet<_> = ignored.into_iter().collect();
        let (mut counted, mut unseen) = (Vec::new(), self.in_plain_layers()?);
        for (name, stat) in &self.found.files {
            if self.snapshot.entry(name).is_some() {
                counted.push((name.as_path(), *stat));
            } else if crate::files::save::is_leftover(name) && !by_hand.contains(name) {
                continue;
            } else if ignored.contains(name) {
                unseen.push(name.clone());
            } else if by_hand.contains(name) || !is_surely_cache(&self.tree.root.join(name)) {
                counted.push((name.as_path(), *stat));
            }
        }
        let changes = self.snapshot.compare(&self.tree, &counted)?;
        let (of_ignored, changes): (Vec<_>, Vec<_>) =
            changes.iter().cloned().partition(|change| self.given_ignored.contains(&change.path));
        let changes = ChangeSet::from_iter(changes);
        unseen.extend(of_ignored.into_iter().filter(|it| it.after.is_some()).map(|it| it.path));

        let mut unseen = self.without_output(unseen, &changes);
        let can_land = |name: &PathBuf| changes.get(name).is_some() || self.is_source(name);
        unseen.extend(by_hand.into_iter().filter(|it| !can_land(it)).chain(in_layers));
        unseen.sort();
        unseen.dedup();
        let files = unseen.iter().map(|name| format!("the ignored file {name:?}"));
        let histories =
            self.repositories().map(|it| format!("the history of the repository {it:?}"));
        Ok(Work { changes, unlandable: files.chain(histories).collect() })
    }

    /// Drops those of the `ignored` files that are caches or build output, or lie in some.
    fn without_output(&self, mut ignored: Vec<PathBuf>, changes: &ChangeSet) -> Vec<PathBuf> {
        if ignored.is_empty() {
            return ignored;
        }
        let is_named_so = |name: &Path| is_cache(&self.tree.root.join(name));
        // A name such as `build` proves nothing if it was the child that had git ignore it.
        let rules = changes.iter().map(|it| &it.path).chain(&ignored);
        let has_own_rules = (rules.filter(|it| it.ends_with(IGNORE_FILE)))
            .any(|file| !with_folders(file).any(is_named_so));
        let was_ignored = |name: &Path| {
            self.given_ignored.contains(name) || self.layers.iter().any(|it| name.starts_with(it))
        };
        let sources = self.snapshot.entries.keys().map(Path::new);
        let of_sources = folders_of(sources.filter(|it| self.is_source(it) && !is_placeholder(it)));
        let is_output = |name: &Path| match has_own_rules && !was_ignored(name) {
            _ if of_sources.contains(name.as_os_str()) => false,
            true => is_surely_cache(&self.tree.root.join(name)),
            false => is_named_so(name),
        };
        let mut judged = HashMap::default();
        ignored.retain(|name| {
            !with_folders(name)
                .any(|it| *judged.entry(it.to_owned()).or_insert_with(|| is_output(it)))
        });
        ignored
    }

    /// Whether the copy was given this file, and git does not ignore it.
    fn is_source(&self, name: &Path) -> bool {
        self.snapshot.entry(name).is_some() && !self.given_ignored.contains(name)
    }

    /// Those that the child has made.
    fn repositories(&self) -> impl Iterator<Item = &Path> {
        let given = paths(&self.record.submodules);
        let all = self.found.files.iter().map(|it| &it.0).chain(&self.found.passed_over);
        let folders = all.filter(|it| is_git(it)).filter_map(|it| with_folders(it).nth(1));
        folders.filter(move |name| !given.iter().any(|it| it == name))
    }

    /// What has changed in ignored folders that are really in the copy.
    fn in_plain_layers(&self) -> io::Result<Vec<PathBuf>> {
        let Some(since) = self.record.plain_since else { return Ok(Vec::new()) };
        let enters = |name: &Path| !is_cache(&self.tree.root.join(name));
        let mut changed = Vec::new();
        for layer in self.layers.iter().filter(|it| self.tree.holds_folder(it) && enters(it)) {
            let files = walk(&self.tree, layer, enters, &CancellationToken::new())?.files;
            let is_newer = |(_, stat): &(PathBuf, Stat)| stat.stamp.changed > since;
            changed.extend(files.into_iter().filter(is_newer).map(|it| it.0));
        }
        Ok(changed)
    }
}

pub(super) fn paths(stored: &[StoredPath]) -> Vec<PathBuf> {
    stored.iter().map(StoredPath::to_path).collect()
}

pub(super) fn stored(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<StoredPath> {
    paths.into_iter().map(|path| path.as_ref().into()).collect()
}

fn is_git(name: &Path) -> bool {
    name.file_name().is_some_and(|it| it.eq_ignore_ascii_case(".git"))
}

/// A `.gitkeep` does not make a folder one of sources.
fn is_placeholder(name: &Path) -> bool {
    name.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".git"))
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_with_too_many_new_files_is_not_surveyed() {
        let dir = tempfile::tempdir().unwrap();
        let slot = Slot::claim(&dir.path().join("project/slot/files")).unwrap();
        let name = |number: usize| slot.files().join(number.to_string());
        // Links are made faster than files.
        for number in 0..=MAX_NEW_FILES {
            match number % 1000 {
                0 => std::fs::write(name(number), "").unwrap(),
                rest => std::fs::hard_link(name(number - rest), name(number)).unwrap(),
            }
        }
        let refusal = Survey::of(&slot, Record::default()).err().unwrap();
        assert_eq!(refusal.to_string(), "it has more than 100000 new files");
    }
}
