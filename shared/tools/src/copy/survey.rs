//! What a copy holds now: which files are work that can land, work that cannot, or neither.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use coddy_store::{ChangeSet, StoredPath};
use tokio_util::sync::CancellationToken;

use super::slot::{Record, Slot};
use super::walk::{Found, folders_of, walk};
use crate::git::Listing;
use crate::snapshot::{Snapshot, Stat, Tree};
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
        Ok(Self { tree, snapshot, record, layers, found, new })
    }

    /// As the source of another copy. `ignored` are those of the new paths that git ignores.
    pub fn listing(self, ignored: Vec<PathBuf>) -> Listing {
        let given: HashSet<_> = paths(&self.record.ignored).into_iter().collect();
        let ignored: HashSet<_> = ignored.into_iter().collect();
        let Found { files, folders, passed_over } = self.found;
        let folders = folders.into_iter().filter(|it| ignored.contains(it));
        let caches = passed_over.into_iter().filter(|it| !is_git(it) && self.tree.holds_folder(it));
        let (ignored_folders, submodules) =
            (folders.chain(caches).collect(), paths(&self.record.submodules));
        let mut listing = Listing { ignored_folders, submodules, ..Listing::default() };
        for (name, _) in files.into_iter().filter(|it| !is_git(&it.0)) {
            match self.snapshot.entry(&name) {
                _ if given.contains(&name) || ignored.contains(&name) => &mut listing.ignored_files,
                Some(_) => &mut listing.tracked,
                None => &mut listing.untracked,
            }
            .push(name);
        }
        listing
    }

    /// `in_layers` are the files that the child made in its frozen folders, caches aside.
    pub fn work(self, ignored: Vec<PathBuf>, in_layers: Vec<PathBuf>) -> io::Result<Work> {
        let (ignored, by_hand): (HashSet<_>, HashSet<_>) =
            (ignored.into_iter().collect(), paths(&self.record.by_hand).into_iter().collect());
        let (mut counted, mut unseen) = (Vec::new(), Vec::new());
        for (name, stat) in &self.found.files {
            if self.snapshot.entry(name).is_some() {
                counted.push((name.as_path(), *stat));
            } else if ignored.contains(name) {
                unseen.push(name.clone());
            } else if by_hand.contains(name) || !is_surely_cache(&self.tree.root.join(name)) {
                counted.push((name.as_path(), *stat));
            }
        }
        let given: HashSet<_> = paths(&self.record.ignored).into_iter().collect();
        let changes = self.snapshot.compare(&self.tree, &counted)?;
        let (of_ignored, changes): (Vec<_>, Vec<_>) =
            changes.iter().cloned().partition(|change| given.contains(&change.path));
        unseen.extend(of_ignored.into_iter().filter(|it| it.after.is_some()).map(|it| it.path));
        unseen.extend(self.in_plain_layers()?);

        // A name such as `build` proves nothing if it was the child that had git ignore it.
        let has_own_rules = changes.iter().any(|it| it.path.ends_with(IGNORE_FILE))
            || unseen.iter().any(|it| it.ends_with(IGNORE_FILE));
        let landable =
            self.snapshot.entries.keys().map(Path::new).filter(|it| !given.contains(*it));
        let has_sources = |folder: &Path| {
            landable.clone().any(|it| it.starts_with(folder) && !is_placeholder(it))
        };
        let mut judged = std::collections::HashMap::new();
        let mut is_output = |name: &Path| {
            *judged.entry(name.to_owned()).or_insert_with(|| {
                let path = self.tree.root.join(name);
                let was_ignored =
                    given.contains(name) || self.layers.iter().any(|it| name.starts_with(it));
                let looks_so = if has_own_rules && !was_ignored {
                    is_surely_cache(&path)
                } else {
                    is_cache(&path)
                };
                looks_so && !(path.is_dir() && has_sources(name))
            })
        };
        unseen.retain(|name| {
            !name.ancestors().filter(|it| it.iter().next().is_some()).any(&mut is_output)
        });
        let changes = ChangeSet::from_iter(changes);
        let is_unseen = |name: &PathBuf| {
            changes.get(name).is_none() && !self.is_landable_as_it_was(name, &given)
        };
        unseen.extend(by_hand.into_iter().filter(is_unseen).chain(in_layers));
        unseen.sort();
        unseen.dedup();

        let others = self.found.files.iter().map(|it| &it.0).chain(&self.found.passed_over);
        let repositories = others.filter(|it| is_git(it)).filter_map(|it| it.parent());
        let submodules = paths(&self.record.submodules);
        let repositories = repositories
            .filter(|name| name.iter().next().is_some() && !submodules.iter().any(|it| it == name));
        let unlandable = (unseen.iter().map(|name| format!("the ignored file {name:?}")))
            .chain(repositories.map(|name| format!("the history of the repository {name:?}")));
        Ok(Work { changes, unlandable: unlandable.collect() })
    }

    fn is_landable_as_it_was(&self, name: &Path, ignored: &HashSet<PathBuf>) -> bool {
        self.snapshot.entry(name).is_some() && !ignored.contains(name)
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
