//! Merging sets of changes three ways onto the files that a folder has now. Nothing is written.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use coddy_config::text::printable;
use coddy_store::{Change, ChangeSet, Content, FileKind, Version};

use super::{disk, renames, text};

/// The folder of a copy for a child's versions that a conflict keeps from their place.
pub(super) const SET_ASIDE: &str = "coddy-conflicts";

#[derive(Debug, Clone, PartialEq)]
pub struct Conflict {
    pub path: PathBuf,
    pub why: String,
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = printable(&self.path.to_string_lossy()).replace('\n', "\\n");
        write!(f, "{path}: {}", self.why)
    }
}

#[derive(Debug, Clone)]
pub struct Merge {
    root: PathBuf,
    /// Each path that was looked at: as it is on disk, and as it is to be.
    files: BTreeMap<PathBuf, Change>,
}

/// One set of changes on its way into a [`Merge`].
#[derive(Default)]
struct Step {
    changes: BTreeMap<PathBuf, Change>,
    conflicts: Vec<Conflict>,
    /// Where what is there stays in spite of the changes, with what they would have put there.
    displaced: BTreeMap<PathBuf, Option<Version>>,
}

/// What to apply to `root` to bring `changes` into it, whatever conflicts. Lines that conflict
/// stand between markers. Any other file stays as it is, and its rival goes to [`SET_ASIDE`]: had
/// that won, the next landing would see no conflict, and overwrite the user's work.
pub fn merge_with_markers(root: &Path, changes: &ChangeSet) -> (ChangeSet, Vec<Conflict>) {
    let Step { mut changes, mut conflicts, mut displaced } = Merge::onto(root).step(changes);
    for Conflict { path, why } in &mut conflicts {
        match displaced.remove(&*path) {
            Some(after @ Some(_)) => {
                let path = Path::new(SET_ASIDE).join(&*path);
                *why += &format!(" (yours is {path:?}, which must be gone before you end)");
                changes.insert(path.clone(), Change { path, before: None, after });
            }
            Some(None) => *why += " (it is back; delete it again only if that loses nothing)",
            None => {}
        }
    }
    (changes.into_values().collect(), conflicts)
}

impl Merge {
    pub fn onto(root: &Path) -> Self {
        Self { root: root.to_owned(), files: BTreeMap::new() }
    }

    /// Takes `text`, which an editor has not saved yet, for the content of the file at `path`.
    pub fn include_unsaved(&mut self, path: &Path, text: &[u8]) {
        if let (Ok(_), Some(file)) = (self.present(path), self.files.get_mut(path))
            && let Some(version) = &mut file.after
        {
            version.content = Content::new(text);
        }
    }

    /// Adds all of `changes` or none, and returns what they came to on top of the earlier ones.
    pub fn add(&mut self, changes: &ChangeSet) -> Result<ChangeSet, Vec<Conflict>> {
        let step = self.step(changes);
        if !step.conflicts.is_empty() {
            return Err(step.conflicts);
        }
        for (path, change) in &step.changes {
            if let Some(file) = self.files.get_mut(path) {
                file.after = change.after.clone();
            }
        }
        Ok(step.changes.into_values().collect())
    }

    /// From the files on disk to the merged ones.
    pub fn changes(&self) -> ChangeSet {
        self.files.values().cloned().collect()
    }

    fn present(&mut self, path: &Path) -> Result<Option<Version>, String> {
        if let Some(file) = self.files.get(path) {
            return Ok(file.after.clone());
        }
        let now =
            disk::version(&self.root, path).map_err(|it| format!("it cannot be read: {it}"))?;
        let file = Change { path: path.to_owned(), before: now.clone(), after: now.clone() };
        self.files.insert(path.to_owned(), file);
        Ok(now)
    }

    fn step(&mut self, changes: &ChangeSet) -> Step {
        let (mut step, mut done) = (Step::default(), BTreeSet::new());
        // Deletions first, since one may turn out to be half of a rename.
        let (deleted, others): (Vec<_>, Vec<_>) = changes.iter().partition(|it| it.after.is_none());
        for change in deleted.into_iter().chain(others) {
            if done.insert(&*change.path)
                && let Err(why) = self.merge_file(change, changes, &mut done, &mut step)
            {
                step.displaced.insert(change.path.clone(), change.after.clone());
                step.conflicts.push(Conflict { path: change.path.clone(), why });
            }
        }
        let written = step.changes.values().filter(|it| it.before.is_none() && it.after.is_some());
        let blocked = written.filter_map(|change| {
            Some(Conflict { why: self.obstacle(&change.path, &step)?, path: change.path.clone() })
        });
        for conflict in Vec::from_iter(blocked) {
            step.displaced
                .extend(step.changes.remove(&conflict.path).map(|it| (it.path, it.after)));
            step.conflicts.push(conflict);
        }
        step
    }

    fn merge_file<'a>(
        &mut self,
        change: &Change,
        all: &'a ChangeSet,
        done: &mut BTreeSet<&'a Path>,
        step: &mut Step,
    ) -> Result<(), String> {
        let (path, present) = (&*change.path, self.present(&change.path)?);
        match (&change.before, &present, &change.after) {
            // These changes may have renamed a file that was edited since.
            (Some(base), Some(edited), None) if base != edited => {
                let unclaimed = all.iter().filter(|other| !done.contains(&*other.path));
                if let Some(moved) = renames::moved_to(path, base, unclaimed)
                    && self.present(&moved.path)?.is_none()
                {
                    done.insert(&moved.path);
                    step.put(path, present.clone(), Outcome::Merged(None));
                    step.put(&moved.path, None, merge(&change.before, &present, &moved.after));
                    return Ok(());
                }
            }
            // Earlier changes may have renamed the file that these edit.
            (Some(base), None, Some(_)) => {
                let was = self.files.get(path).and_then(|file| file.before.as_ref());
                let is_free = |it: &&Change| {
                    all.get(&it.path).is_none() && !step.changes.contains_key(&it.path)
                };
                let candidates = self.files.values().filter(is_free);
                if let Some(moved) = was.and_then(|_| renames::moved_to(path, base, candidates)) {
                    let merged = merge(&change.before, &moved.after, &change.after);
                    step.put(&moved.path, moved.after.clone(), merged);
                    return Ok(());
                }
            }
            _ => {}
        }
        let merged = merge(&change.before, &present, &change.after);
        step.put(path, present, merged);
        Ok(())
    }

    /// What would be in the way of a new file at `path`.
    fn obstacle(&self, path: &Path, step: &Step) -> Option<String> {
        let planned = |path: &Path| {
            step.changes.get(path).or_else(|| self.files.get(path)).map(|it| it.after.is_some())
        };
        let on_disk = |path: &Path| disk::metadata(&self.root, path);
        let is_file = |path: &&Path| {
            planned(path).unwrap_or_else(|| on_disk(path).is_some_and(|it| !it.is_dir()))
        };
        if let Some(file) = path.ancestors().skip(1).find(is_file) {
            return Some(format!("{file:?} is a file or a link now, and no folder"));
        }
        let stays = |path: &Path| planned(path) != Some(false);
        let merged = self.files.range(path.to_owned()..).map(|(below, _)| below);
        let mut merged = merged.take_while(|below| below.starts_with(path));
        let inside = merged.find(|below| *below != path && stays(below)).cloned().or_else(|| {
            on_disk(path).filter(|it| it.is_dir())?;
            disk::find_below(&self.root, path, &stays)
        });
        if let Some(inside) = inside {
            return Some(format!("a folder with {inside:?} is in its place"));
        }
        let twin = disk::other_spelling(&self.root, path).filter(|twin| stays(twin))?;
        Some(format!("{twin:?} is in its place, on a disk that ignores letter case"))
    }
}

impl Step {
    fn put(&mut self, path: &Path, before: Option<Version>, outcome: Outcome) {
        let (after, problem) = match outcome {
            Outcome::Merged(after) => (after, None),
            Outcome::Disputed(after, why) => (Some(after), Some(why)),
            Outcome::Displaced { stays, rival, why } => {
                self.displaced.insert(path.into(), rival);
                (Some(stays), Some(why))
            }
        };
        self.conflicts.extend(problem.map(|why| Conflict { path: path.into(), why: why.into() }));
        self.changes.insert(path.into(), Change { path: path.into(), before, after });
    }
}

/// The best that can be made of a file.
enum Outcome {
    Merged(Option<Version>),
    /// A conflict, in a version that has all that either side wrote.
    Disputed(Version, &'static str),
    /// A conflict that no one file can hold.
    Displaced {
        stays: Version,
        rival: Option<Version>,
        why: &'static str,
    },
}

/// One file, where `None` is its absence. The outer `None` is a conflict.
pub(crate) fn merge_cleanly(
    base: &Option<Version>,
    present: &Option<Version>,
    new: &Option<Version>,
) -> Option<Option<Version>> {
    match merge(base, present, new) {
        Outcome::Merged(version) => Some(version),
        _ => None,
    }
}

fn merge(base: &Option<Version>, present: &Option<Version>, new: &Option<Version>) -> Outcome {
    if present == base || present == new {
        return Outcome::Merged(new.clone());
    }
    if new == base {
        return Outcome::Merged(present.clone());
    }
    let displaced =
        |stays: &Version, why| Outcome::Displaced { stays: stays.clone(), rival: new.clone(), why };
    let (present, new) = match (present, new) {
        (Some(present), Some(new)) => (present, new),
        (Some(present), None) => {
            return displaced(present, "it is to be deleted, and was changed meanwhile");
        }
        (None, Some(new)) => {
            return Outcome::Disputed(new.clone(), "it was deleted or moved meanwhile");
        }
        (None, None) => return Outcome::Merged(None),
    };
    let base_kind = base.as_ref().map_or(FileKind::File, |base| base.kind);
    if [base_kind, present.kind, new.kind].contains(&FileKind::Link) {
        return displaced(present, "both sides changed it, and one has a link");
    }
    let kind = if present.kind == base_kind { new.kind } else { present.kind };
    let base = base.as_ref().map(|base| &base.content);
    let version = |content| Version { kind, content, rights: present.rights };
    if base == Some(&present.content) || present.content == new.content {
        return Outcome::Merged(Some(version(new.content.clone())));
    }
    if base == Some(&new.content) {
        return Outcome::Merged(Some(version(present.content.clone())));
    }
    let by_lines = || {
        let base = base.map_or(Some(Vec::new()), Content::text)?;
        text::merge(&base, &present.content.text()?, &new.content.text()?)
    };
    let Some(merged) = by_lines() else {
        return displaced(present, "both sides changed it, and it is binary or too large to merge");
    };
    let version = version(Content::new(merged.text));
    match base {
        // Even beside an empty file: it may be one that was withheld from the copy.
        None => Outcome::Disputed(version, "both sides made such a file"),
        Some(_) if merged.is_clean => Outcome::Merged(Some(version)),
        Some(_) => Outcome::Disputed(version, "both sides changed the same lines"),
    }
}
