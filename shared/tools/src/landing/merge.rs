//! Merging sets of changes three ways onto the files that a folder has now. Nothing is written.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use coddy_config::text::printable;
use coddy_store::{Change, ChangeSet, Content, FileKind, Version};

use super::{disk, renames, text};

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
}

/// What to apply to `root` to bring `changes` into it, whatever conflicts. Lines that conflict
/// stand between markers. Of other files that conflict, the version in `changes` wins.
pub fn merge_with_markers(root: &Path, changes: &ChangeSet) -> (ChangeSet, Vec<Conflict>) {
    let step = Merge::onto(root).step(changes);
    (step.changes.into_values().collect(), step.conflicts)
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
                step.conflicts.push(Conflict { path: change.path.clone(), why });
            }
        }
        let written = step.changes.values().filter(|it| it.before.is_none() && it.after.is_some());
        let blocked = written.filter_map(|change| {
            Some(Conflict { why: self.obstacle(&change.path, &step)?, path: change.path.clone() })
        });
        for conflict in Vec::from_iter(blocked) {
            step.changes.remove(&conflict.path);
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
                    step.put(path, present.clone(), (None, None));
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
    fn put(&mut self, path: &Path, before: Option<Version>, (after, problem): Outcome) {
        self.conflicts.extend(problem.map(|why| Conflict { path: path.into(), why: why.into() }));
        self.changes.insert(path.into(), Change { path: path.into(), before, after });
    }
}

/// The best that can be made of a file, and the conflict that remains.
type Outcome = (Option<Version>, Option<&'static str>);

fn merge(base: &Option<Version>, present: &Option<Version>, new: &Option<Version>) -> Outcome {
    if present == base || present == new {
        return (new.clone(), None);
    }
    if new == base {
        return (present.clone(), None);
    }
    let (present, new) = match (present, new) {
        (Some(present), Some(new)) => (present, new),
        (None, _) => return (new.clone(), Some("it was deleted or moved meanwhile")),
        (_, None) => return (None, Some("it is to be deleted, and was changed meanwhile")),
    };
    let base_kind = base.as_ref().map_or(FileKind::File, |base| base.kind);
    if [base_kind, present.kind, new.kind].contains(&FileKind::Link) {
        return (Some(new.clone()), Some("both sides changed it, and one has a link"));
    }
    let kind = if present.kind == base_kind { new.kind } else { present.kind };
    let base = base.as_ref().map(|base| &base.content);
    let version = |content| Some(Version { kind, content });
    if base == Some(&present.content) || present.content == new.content {
        return (version(new.content.clone()), None);
    }
    if base == Some(&new.content) {
        return (version(present.content.clone()), None);
    }
    let by_lines = || {
        let base = base.map_or(Some(Vec::new()), Content::text)?;
        text::merge(&base, &present.content.text()?, &new.content.text()?)
    };
    let Some(merged) = by_lines() else {
        let why = "both sides changed it, and it is binary or too large to merge";
        return (version(new.content.clone()), Some(why));
    };
    let conflict = match base {
        // Even beside an empty file: it may be one that was withheld from the copy.
        None => Some("both sides made such a file"),
        Some(_) => (!merged.is_clean).then_some("both sides changed the same lines"),
    };
    (version(Content::new(merged.text)), conflict)
}
