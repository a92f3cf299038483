//! Reading the journal of a task and of its descendants back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::{Entry, FileChange, Form, PATCH, dir};
use crate::error::At;
use crate::{Bundle, ChangedFile, Evidence, StoreError, TaskId, TaskPath, TaskRecord};
use crate::{json_file, lines};

#[derive(Debug, thiserror::Error)]
pub enum ReviewError {
    #[error("this session has no task {0}; list its tasks to see those that it has")]
    Unknown(TaskId),
    #[error("no workflow has the agent {0}; the list of tasks has each one's agents below it")]
    NoSuchAgent(TaskPath),
    #[error("{0} is a command, and only a subagent's edits are kept")]
    NotASubagent(TaskId),
    #[error("{0} is still running; stop it, or wait for its end")]
    Running(TaskPath),
    #[error(
        "{0} worked in a copy of its own, so nothing of it is in your folder unless it has landed; \
         /discard {0} drops its work"
    )]
    Isolated(TaskPath),
    #[error("{0} had no copy of its own, so it has nothing to land or to discard")]
    NotIsolated(TaskPath),
    #[error("nothing was changed, because {0}")]
    Busy(String),
    #[error("permission not granted, so nothing has landed: {0}")]
    Refused(String),
    #[error("it was cancelled, and nothing has landed")]
    Cancelled,
    #[error("{0}")]
    Failed(String),
    #[error("nothing was changed, because of conflicts with later changes: {}", .0.join("; "))]
    Conflicts(Vec<String>),
    #[error("nothing was changed yet. This undo does not cover:\n- {}\nUndo again to take back the rest; a redo reverses that", .0.join("\n- "))]
    Uncovered(Vec<String>),
    #[error("nothing was changed yet. If you edited these files meanwhile, this undo takes that back too:\n- {}\nUndo again to go ahead; a redo reverses that", .0.join("\n- "))]
    MayBeTheUsers(Vec<String>),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// For callers whose errors are only words, such as a tool that answers a model.
impl From<ReviewError> for String {
    fn from(error: ReviewError) -> Self {
        error.to_string()
    }
}

/// Edits that were undone are left out, and so are descendants with a worktree of their own.
pub struct Edits {
    /// Oldest first, each with its file in the journal.
    pub(super) entries: Vec<(Entry, PathBuf)>,
    /// Those that a redo would make again, in the same form.
    pub(super) undone: Vec<(Entry, PathBuf)>,
    /// The entries that cannot be read.
    pub(super) damaged: Vec<PathBuf>,
    /// The sessions that made the edits.
    pub(super) children: Vec<Bundle>,
    /// The task's own journal.
    pub(super) dir: PathBuf,
    /// Why they cannot be undone.
    pub(super) obstacle: Option<ReviewError>,
    /// The child's folder.
    root: PathBuf,
}

impl Edits {
    pub fn of(owner: &Bundle, task: &TaskRecord) -> Result<Self, ReviewError> {
        let run = task.agent.as_ref().ok_or(ReviewError::NotASubagent(task.id))?;
        let child = owner.child(run.session_id.clone());
        let mut edits = Self {
            entries: Vec::new(),
            undone: Vec::new(),
            damaged: Vec::new(),
            children: Vec::new(),
            dir: dir(owner, task.id),
            obstacle: match task.status.is_unfinished() {
                true => Some(ReviewError::Running(task.id.into())),
                false => run.worktree.as_ref().map(|_| ReviewError::Isolated(task.id.into())),
            },
            root: child.meta().map(|meta| meta.cwd).unwrap_or_default(),
        };
        edits.gather(owner, task)?;
        for entries in [&mut edits.entries, &mut edits.undone] {
            // The runs of a workflow need not share a process, and so their count of edits.
            match task.is_workflow() {
                true => entries.sort_by_key(|(entry, _)| (entry.at, entry.order)),
                false => entries.sort_by_key(|(entry, _)| (entry.order, entry.at)),
            }
        }
        Ok(edits)
    }

    /// With those of the child's earlier runs, whose files a resumed run finds in its worktree.
    pub fn of_all_runs(owner: &Bundle, task: &TaskRecord) -> Result<Self, ReviewError> {
        let mut edits = Self::of(owner, task)?;
        let run = task.agent.as_ref().ok_or(ReviewError::NotASubagent(task.id))?;
        // A first run need not read the records of thousands of siblings.
        let created_at =
            owner.child(run.session_id.clone()).meta().ok().and_then(|it| it.created_at);
        if created_at.is_some_and(|at| at >= task.started_at) {
            return Ok(edits);
        }
        let tasks = owner.tasks();
        for earlier in tasks.ids().into_iter().filter_map(|id| tasks.record(id).ok()?) {
            if earlier.id < task.id && earlier.is_run_of(&run.session_id) {
                edits.gather(owner, &earlier)?;
            }
        }
        Ok(edits)
    }

    fn gather(&mut self, owner: &Bundle, task: &TaskRecord) -> Result<(), StoreError> {
        let Some(run) = &task.agent else { return Ok(()) };
        let files = fs::read_dir(dir(owner, task.id)).into_iter().flatten().flatten();
        for path in files.map(|file| file.path()) {
            let entries = match path.extension().and_then(|extension| extension.to_str()) {
                Some("json") => &mut self.entries,
                Some("undone") => &mut self.undone,
                _ => continue,
            };
            match json_file::read(&path) {
                Ok(entry) => entries.push((entry, path)),
                Err(_) if crate::damage::is_wiped(&path) => self.damaged.push(path),
                Err(error) => return Err(error),
            }
        }
        let child = owner.child(run.session_id.clone());
        if self.children.iter().all(|known| known.id() != child.id()) {
            self.children.push(child.clone());
        }
        let mut below = child.tasks().records();
        below.retain(|task| task.agent.as_ref().is_some_and(|run| run.worktree.is_none()));
        // A workflow is one piece of work, however often it was resumed.
        if !below.is_empty() && !task.is_workflow() {
            child.tasks().keep_started_in(task, &owner.tasks().records(), &mut below);
        }
        below.iter().try_for_each(|task| self.gather(&child, task))
    }

    /// A unified diff. It is empty when nothing was changed.
    pub fn patch(&self) -> Result<String, StoreError> {
        if let Ok(patch) = fs::read_to_string(self.dir.join(PATCH)) {
            return Ok(patch);
        }
        let merged = self.merged()?;
        let changes = || merged.iter().filter_map(|(_, change)| change.as_ref());
        let removed: BTreeMap<_, _> =
            changes().filter(|it| it.after.is_none()).map(|it| (&*it.path, it)).collect();
        // Both ends of a move are shown as one change.
        let source_of = |change: &FileChange| {
            let source = *removed.get(change.moved_from.as_deref()?)?;
            (change.before.is_none() && change.after.is_some()).then_some(source)
        };
        let moved: BTreeSet<_> = changes().filter_map(source_of).map(|it| &*it.path).collect();
        let show = |(path, change): &(&Path, Option<FileChange>)| {
            let name = self.relative(path).display();
            let Some(change) = change else {
                return format!("{name}: changed, and too large to keep or damaged\n");
            };
            if change.after.is_none() && moved.contains(path) {
                return String::new();
            }
            let old = source_of(change).unwrap_or(change);
            let old_name = self.relative(&old.path).display();
            let heading = match old.path == change.path {
                true => String::new(),
                false => format!(
                    "diff --git a/{old_name} b/{name}\nrename from {old_name}\nrename to {name}\n"
                ),
            };
            let sides = [&old.before, &change.after];
            let [before, after] = sides.map(|side| side.as_deref().unwrap_or_default());
            let is_text = change.form == Form::File && !before.contains(&0) && !after.contains(&0);
            let hunks = match sides.map(Option::is_some) {
                [true, true] if before == after => String::new(),
                [true, false] if !is_text || before.is_empty() => format!("{name}: deleted\n"),
                _ if !is_text => format!("{name}: changed, and not text\n"),
                [existed, exists] => {
                    let label = |is_there, label| if is_there { label } else { "/dev/null".into() };
                    let old_label = label(existed, format!("a/{old_name}"));
                    lines::unified(before, after, &old_label, &label(exists, format!("b/{name}")))
                }
            };
            heading + &hunks
        };
        let lost = self.damaged.iter().map(|entry| format!("{}: damaged\n", entry.display()));
        Ok(lost.chain(merged.iter().map(show)).collect())
    }

    /// Each file once, with the lines that the edits come to.
    pub fn files(&self) -> Result<Vec<ChangedFile>, StoreError> {
        let mut files = BTreeMap::new();
        for (path, change) in self.merged()? {
            let more = change.filter(|change| change.form == Form::File).and_then(|change| {
                let [before, after] = [change.before, change.after].map(Option::unwrap_or_default);
                (!before.contains(&0) && !after.contains(&0)).then(|| lines::count(&before, &after))
            });
            let sum = files.entry(path).or_insert(Some((0, 0)));
            *sum = sum.zip(more).map(|(sum, more)| (sum.0 + more.0, sum.1 + more.1));
        }
        let file = |(path, lines)| ChangedFile { path: self.relative(path).to_owned(), lines };
        Ok(files.into_iter().map(file).collect())
    }

    /// The files that were written, by their absolute paths. No content is read.
    pub fn paths(&self) -> BTreeSet<&Path> {
        self.entries.iter().map(|(entry, _)| &*entry.path).collect()
    }

    /// For a run that was cut off before it could tell. Undone edits count, and no content is read.
    pub(crate) fn evidence(&self) -> Option<Evidence> {
        let entries = self.entries.iter().chain(&self.undone).map(|(entry, _)| entry);
        let files = entries.filter(|entry| entry.form != Form::Folder);
        let paths = BTreeSet::from_iter(files.map(|entry| self.relative(&entry.path)));
        let mut evidence = Evidence::default();
        let file = |path: &Path| ChangedFile { path: path.to_owned(), lines: None };
        evidence.files.extend(paths.into_iter().map(file));
        evidence
            .notes
            .extend(["coddy exited while it ran, so only its edits are known.".to_owned()]);
        (!evidence.files.is_empty()).then_some(evidence)
    }

    /// Edits that follow on each other count as one. `None` is one that was too large to keep.
    fn merged(&self) -> Result<Vec<(&Path, Option<FileChange>)>, StoreError> {
        let mut merged = Vec::<(&Path, Option<FileChange>)>::new();
        for (entry, file) in self.entries.iter().filter(|(entry, _)| entry.form != Form::Folder) {
            let last = merged.iter_mut().rfind(|(path, _)| *path == entry.path);
            match (last, load(entry, file)?) {
                (Some((_, Some(last))), Some(next))
                    if next.before == last.after && next.form == last.form =>
                {
                    last.after = next.after
                }
                (_, change) => merged.push((&entry.path, change)),
            }
        }
        // What was made and taken away again is no change.
        merged.retain(|(_, it)| {
            it.as_ref().is_none_or(|it| it.before.is_some() || it.after.is_some())
        });
        Ok(merged)
    }

    pub(super) fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

pub(super) fn load(entry: &Entry, file: &Path) -> Result<Option<FileChange>, StoreError> {
    if !entry.is_kept {
        return Ok(None);
    }
    let read = |extension| {
        let path = file.with_extension(extension);
        fs::read(&path).at("read", &path)
    };
    let (before, after) = (read("before")?, read("after")?);
    let digests = || [&before[..], &after[..]].map(crate::digest);
    if entry.digests.as_ref().is_some_and(|stored| *stored != digests()) {
        return Ok(None);
    }
    Ok(Some(FileChange {
        path: entry.path.clone(),
        before: entry.existed.then_some(before),
        after: (!entry.is_removed).then_some(after),
        form: entry.form,
        mode: entry.mode,
        moved_from: entry.moved_from.clone(),
        is_too_large: false,
    }))
}
