//! Changes to the files of a folder, with the contents on both sides: what an isolated child made,
//! and what a landing or a turn's sandboxed commands did to the user's files.

mod applied;
mod content;
mod landing;
mod step;
mod stored;

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::applied::{Applied, RightsChange};
pub use self::content::Content;
pub use self::landing::{Landing, LandingState};
pub use self::step::Step;
pub use self::stored::StoredPath;
use crate::{Bundle, ChangedFile, StoreError, TaskFolder, TaskId, lines};

/// Sorted by path, with each path once.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ChangeSet(Vec<Change>);

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// Relative to the folder that was changed.
    pub path: PathBuf,
    /// `None` is no file.
    pub before: Option<Version>,
    pub after: Option<Version>,
}

#[derive(Debug, Clone)]
pub struct Version {
    pub kind: FileKind,
    /// Of a link, where it leads.
    pub content: Content,
    /// The permission bits, which a file gets where it replaces none. As in git, they are no change.
    pub rights: Option<u32>,
}

impl Version {
    pub fn new(kind: FileKind, content: Content) -> Self {
        Self { kind, content, rights: None }
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.content == other.content
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    File,
    Executable,
    Link,
}

impl FromIterator<Change> for ChangeSet {
    /// Leaves out what changes nothing, and paths that fail [`ChangeSet::admits`].
    fn from_iter<I: IntoIterator<Item = Change>>(changes: I) -> Self {
        let counts = |change: &Change| change.before != change.after && Self::admits(&change.path);
        let mut changes = Vec::from_iter(changes.into_iter().filter(counts));
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        changes.dedup_by(|one, other| one.path == other.path);
        Self(changes)
    }
}

impl ChangeSet {
    /// All that an isolated child had made when this run ended, if that was saved.
    pub fn of_task(owner: &Bundle, task: TaskId) -> Result<Option<Self>, StoreError> {
        match Self::load(&owner.tasks().dir_of(task).join(stored::WORK)) {
            Err(error) if error.is_not_found() => Ok(None),
            loaded => loaded.map(Some),
        }
    }

    /// The work of a child that keeps no copy here, as the run `task` left it or took it over.
    /// `None` once it has landed or was discarded.
    pub fn unlanded(owner: &Bundle, mut task: TaskId) -> Result<Option<Self>, StoreError> {
        use LandingState::{Discarded, Landed};
        let tasks = owner.tasks();
        while !Landing::of(&tasks, task).is_some_and(|it| matches!(it.state, Landed | Discarded)) {
            if let Some(saved) = Self::of_task(owner, task)? {
                return Ok(Some(saved).filter(|it| !it.is_empty()));
            }
            let Some(earlier) = run_before(&tasks, task) else { break };
            task = earlier;
        }
        Ok(None)
    }

    pub fn save_for_task(&self, owner: &Bundle, task: TaskId) -> Result<(), StoreError> {
        self.save(&owner.tasks().dir_of(task).join(stored::WORK))
    }

    /// Replaces what `dir` held. Afterwards, [`Self::load`] needs nothing outside it.
    pub fn save(&self, dir: &Path) -> Result<(), StoreError> {
        stored::save(self, dir)
    }

    /// Waits until the list in `dir`, though not its contents, is on the disk itself.
    pub fn sync(dir: &Path) -> Result<(), StoreError> {
        stored::sync(dir)
    }

    /// The contents stay in `dir` until they are read, and are checked then.
    pub fn load(dir: &Path) -> Result<Self, StoreError> {
        stored::load(dir)
    }

    /// Whether `path` stays inside its folder, and outside every `.git`.
    pub fn admits(path: &Path) -> bool {
        let is_plain =
            |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        path.components().next().is_some() && path.components().all(is_plain)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Change> {
        self.0.iter()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, path: &Path) -> Option<&Change> {
        self.0.binary_search_by(|change| change.path.as_path().cmp(path)).ok().map(|at| &self.0[at])
    }

    /// The changes that take these back.
    pub fn reversed(&self) -> Self {
        let reverse =
            |Change { path, before, after }| Change { path, before: after, after: before };
        Self(self.iter().cloned().map(reverse).collect())
    }

    /// A unified diff.
    pub fn patch(&self) -> String {
        self.iter().map(Change::patch).collect()
    }

    pub fn files(&self) -> Vec<ChangedFile> {
        let file = |change: &Change| ChangedFile {
            path: change.path.to_string_lossy().into_owned().into(),
            lines: change.texts().map(|[before, after]| lines::count(&before, &after)),
        };
        self.iter().map(file).collect()
    }
}

impl Change {
    /// Both sides, unless one is binary or too large. No file is an empty text.
    pub fn texts(&self) -> Option<[Vec<u8>; 2]> {
        let text = |side: &Option<Version>| match side {
            Some(version) => version.content.text(),
            None => Some(Vec::new()),
        };
        Some([text(&self.before)?, text(&self.after)?])
    }

    /// What a diff of the texts does not show, such as `now executable`.
    pub fn remark(&self) -> Option<&'static str> {
        let kind = |side: &Option<Version>| side.as_ref().map(|version| version.kind);
        match (kind(&self.before), kind(&self.after)) {
            (_, None) => Some("deleted"),
            (_, Some(FileKind::Link)) => Some("a link"),
            (Some(FileKind::Link), _) => Some("no longer a link"),
            (None | Some(FileKind::File), Some(FileKind::Executable)) => Some("now executable"),
            (Some(FileKind::Executable), Some(FileKind::File)) => Some("no longer executable"),
            _ => None,
        }
    }

    fn patch(&self) -> String {
        let name = self.path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let side = |side: &Option<Version>, letter| match side {
            Some(_) => format!("{letter}/{name}"),
            None => "/dev/null".into(),
        };
        let Some([before, after]) = self.texts() else {
            let what = self.remark().unwrap_or("changed");
            return format!("{name}: {what}, and binary or too large to show\n");
        };
        let diff =
            lines::unified(&before, &after, &side(&self.before, 'a'), &side(&self.after, 'b'));
        match self.remark() {
            None if diff.is_empty() => format!("{name}: a new empty file\n"),
            Some(remark) if diff.is_empty() || self.after.is_some() => {
                format!("{name}: {remark}\n{diff}")
            }
            _ => diff,
        }
    }
}

/// The run of the same child that `task` has resumed.
fn run_before(tasks: &TaskFolder, task: TaskId) -> Option<TaskId> {
    tasks.run(task).spec()?.resume?;
    let child = tasks.record(task).ok()??.agent?.session_id;
    let is_its =
        |id: &TaskId| tasks.record(*id).ok().flatten().is_some_and(|it| it.is_run_of(&child));
    tasks.ids().into_iter().rev().filter(|&id| id < task).find(is_its)
}

/// In the order of their numbers.
fn numbered_folders(parent: &Path) -> Vec<(u64, PathBuf)> {
    let entries = std::fs::read_dir(parent).into_iter().flatten().flatten();
    let numbered =
        |entry: std::fs::DirEntry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path()));
    let mut folders = Vec::from_iter(entries.filter_map(numbered));
    folders.sort();
    folders
}
