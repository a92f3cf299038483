//! One session's folder. A child's is inside its parent's, under `subagents/`.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use coddy_config::atomic::{self, Locked};

use crate::error::{At, Result};
use crate::{Cursor, Entry, SessionId, SessionMeta, TaskFolder, TaskRecord, Transcript};
use crate::{damage, json_file, legacy, transcript};

const META: &str = "session.json";
const TRANSCRIPT: &str = "transcript.jsonl";
const LEGACY_MESSAGES: &str = "messages.json";
const TASKS: &str = "background";
const NOTES: &str = "notes";
const TURN_LOCK: &str = ".coddy-turn.lock";
pub(crate) const DELETED: &str = ".deleted-";
pub(crate) const CHILDREN: &str = "subagents";

#[derive(Debug, Clone)]
pub struct Bundle {
    id: SessionId,
    dir: PathBuf,
    /// Where a bundle sits makes it a child, whatever its metadata says.
    parent: Option<SessionId>,
    /// `messages.json` in the form of a transcript, while there is no other.
    imported: Arc<OnceLock<Vec<u8>>>,
}

/// Held for a turn, so that no other process runs one in the same session.
pub type TurnLock = Locked;

impl Bundle {
    pub(crate) fn at(folder: &Path, id: SessionId, parent: Option<SessionId>) -> Self {
        Self { dir: folder.join(id.as_str()), id, parent, imported: Arc::default() }
    }

    /// The bundles directly inside `folder`, in no order.
    pub(crate) fn all_in(folder: PathBuf, parent: Option<SessionId>) -> impl Iterator<Item = Self> {
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ids.map(move |id| Self::at(&folder, id, parent.clone()))
    }

    pub fn id(&self) -> &SessionId {
        &self.id
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn transcript_path(&self) -> PathBuf {
        self.dir().join(TRANSCRIPT)
    }

    pub fn parent(&self) -> Option<&SessionId> {
        self.parent.as_ref()
    }

    pub fn exists(&self) -> bool {
        self.dir.join(META).exists()
    }

    pub fn create(&self, meta: &SessionMeta) -> Result<()> {
        atomic::create_private_dir(&self.dir).at("create", &self.dir)?;
        self.save_meta(meta)
    }

    pub fn meta(&self) -> Result<SessionMeta> {
        json_file::read(&self.dir.join(META))
    }

    /// Gives a chat whose `session.json` was wiped a new one, and returns what to tell the user.
    /// A child gets none, since its limits were in there.
    pub fn mend_meta(&self, cwd: &Path) -> Result<Option<String>> {
        let path = self.dir.join(META);
        if self.parent.is_some() || !damage::is_wiped(&path) {
            return Ok(None);
        }
        let original = damage::keep_original(&path)?;
        self.save_meta(&SessionMeta::new(self.id.clone(), cwd.to_owned()))?;
        Ok(Some(format!(
            "This session's title, model and modes were damaged, as by a power cut, and are back \
             at their defaults. The original is kept as {}.",
            original.display()
        )))
    }

    pub(crate) fn meta_written_at(&self) -> Option<jiff::Timestamp> {
        self.dir.join(META).metadata().and_then(|file| file.modified()).ok()?.try_into().ok()
    }

    pub fn save_meta(&self, meta: &SessionMeta) -> Result<()> {
        json_file::write(&self.dir.join(META), meta)
    }

    /// Of the tasks that `counts`, deletes those that have ended and are not the newest `keep`.
    pub fn forget_old_runs(&self, keep: usize, counts: impl Fn(&TaskRecord) -> bool) -> Result<()> {
        let old = self.tasks().records().into_iter().rev().filter(counts).skip(keep);
        old.filter(|task| !task.status.is_unfinished()).try_for_each(|task| self.forget_run(&task))
    }

    /// Its child's session goes with it.
    fn forget_run(&self, task: &TaskRecord) -> Result<()> {
        let child = task.agent.as_ref().map(|run| self.child(run.session_id.clone()));
        child.filter(Self::exists).map(|child| child.delete()).transpose()?;
        let dir = self.tasks().dir_of(task.id);
        std::fs::remove_dir_all(&dir).at("remove", &dir)
    }

    pub fn child(&self, id: SessionId) -> Self {
        Self::at(&self.dir.join(CHILDREN), id, Some(self.id.clone()))
    }

    pub fn children(&self) -> Vec<Self> {
        Self::all_in(self.dir.join(CHILDREN), Some(self.id.clone())).collect()
    }

    /// This bundle, or the descendant with that id.
    pub fn find(&self, id: &SessionId) -> Option<Self> {
        if self.id == *id {
            return self.exists().then(|| self.clone());
        }
        let children = self.children();
        let own = children.iter().filter(|child| child.id == *id);
        own.chain(&children).find_map(|child| child.find(id))
    }

    pub fn tasks(&self) -> TaskFolder {
        let owner_meta = self.parent.as_ref().map(|_| self.dir.join(META));
        TaskFolder { dir: self.dir.join(TASKS), owner_meta }
    }

    /// Each task, followed by the tasks of its child, with their depth below this session.
    pub fn task_tree(&self) -> Vec<(usize, TaskRecord)> {
        crate::TaskTree::read(self, crate::Extent::Whole).rows
    }

    /// The session that started this child. It does not know its own parent.
    pub fn owner(&self) -> Option<Self> {
        Some(Self::at(self.dir.ancestors().nth(3)?, self.parent.clone()?, None))
    }

    /// The tasks among which this child's runs are.
    pub fn parent_tasks(&self) -> Option<TaskFolder> {
        let parent = self.parent.as_ref().and(self.dir.parent()?.parent())?;
        Some(TaskFolder { dir: parent.join(TASKS), owner_meta: None })
    }

    /// Where tools save output that was too long to return.
    pub fn spill_dir(&self) -> PathBuf {
        self.dir.join("output")
    }

    /// `None` while another process is in a turn.
    pub fn lock_turn(&self) -> Result<Option<TurnLock>> {
        self.turn_lock_file()?.try_lock(File::try_lock)
    }

    pub fn turn_lock_file(&self) -> Result<LockFile> {
        LockFile::open(self.dir.join(TURN_LOCK))
    }

    /// Leaves a line for the session's model, which reads it at its next step in whatever process.
    /// The transcript would not do: a process that holds no turn lock cannot mend its end.
    pub fn leave_note(&self, text: &str) -> Result<()> {
        let dir = self.dir.join(NOTES);
        atomic::create_private_dir(&dir).at("create", &dir)?;
        let path = dir.join(format!("{:020}.txt", jiff::Timestamp::now().as_nanosecond()));
        atomic::replace(&path, text.as_bytes(), atomic::Durability::Synced).at("write", &path)
    }

    /// Oldest first. Each is removed once `record` has stored it.
    pub fn take_notes(&self, mut record: impl FnMut(String) -> Result<()>) -> Result<()> {
        let entries = fs::read_dir(self.dir.join(NOTES)).into_iter().flatten().flatten();
        let paths: BTreeSet<_> = entries.map(|entry| entry.path()).collect();
        for path in paths.iter().filter(|path| path.extension() == Some("txt".as_ref())) {
            record(String::from_utf8_lossy(&fs::read(path).at("read", path)?).into())?;
            fs::remove_file(path).at("remove", path)?;
        }
        Ok(())
    }

    pub fn has_messages(&self) -> bool {
        let in_legacy =
            || legacy::read(&self.dir.join(LEGACY_MESSAGES)).is_ok_and(|all| !all.is_empty());
        Transcript::has_events(&self.dir.join(TRANSCRIPT)).unwrap_or_else(in_legacy)
    }

    /// Whether it holds only its settings, and is no job's.
    pub fn is_unused(&self) -> bool {
        let is_bare = |entry: io::Result<fs::DirEntry>| {
            entry.is_ok_and(|it| {
                [META, TURN_LOCK, TRANSCRIPT].iter().any(|own| it.file_name() == *own)
            })
        };
        Transcript::has_events(&self.transcript_path()) != Some(true)
            && fs::read_dir(&self.dir).is_ok_and(|mut entries| entries.all(is_bare))
            && self
                .meta()
                .is_ok_and(|it| it.scheduler_job_id.is_none() && it.worktree_place.is_none())
    }

    /// Whoever has an unused chat open holds this with others, and whoever removes one holds it alone.
    pub fn lock_folder(&self, lock: fn(&File) -> Result<(), TryLockError>) -> Option<Locked> {
        File::open(&self.dir).ok().filter(|folder| lock(folder).is_ok()).map(Locked)
    }

    /// After reading to the end, this tells of a torn last line.
    pub fn goes_on_after(&self, cursor: Cursor) -> bool {
        self.dir.join(TRANSCRIPT).metadata().is_ok_and(|file| file.len() > cursor)
    }

    /// After reading to `cursor`, this tells whether damage in the last turn hides the rest.
    pub fn is_damaged_after(&self, cursor: Cursor) -> bool {
        let found =
            File::open(self.transcript_path()).and_then(|it| damage::in_last_turn(it, cursor));
        matches!(found, Ok(Some(_)))
    }

    /// The next batch of events after `from`; empty at the end.
    pub fn read(&self, from: Cursor) -> Result<Vec<Entry>> {
        let path = self.dir.join(TRANSCRIPT);
        match File::open(&path).at("read", &path) {
            Ok(file) => transcript::read(file, from, &path),
            Err(error) if error.is_not_found() => {
                transcript::read(io::Cursor::new(self.imported()?.unwrap_or_default()), from, &path)
            }
            Err(error) => Err(error),
        }
    }

    pub fn for_each_event(&self, mut take: impl FnMut(crate::Event)) -> Result<()> {
        let (mut entries, mut cursor) = (self.read(0)?, 0);
        while let Some(end) = entries.last().map(|last| last.end) {
            entries.into_iter().for_each(|entry| take(entry.event));
            (entries, cursor) = (self.read(end)?, end);
        }
        if self.is_damaged_after(cursor) {
            let path = self.transcript_path();
            let notice = format!(
                "The last turn of {} is damaged, and is read only up to there.",
                path.display()
            );
            tracing::warn!("{notice}");
            take(crate::Event::Notice(notice));
        }
        Ok(())
    }

    /// Whether a live process runs a task below this session, or runs this session as a task.
    pub fn has_running_tasks(&self) -> bool {
        let is_own = |task: &TaskRecord| task.is_run_of(&self.id);
        let runs = self.parent_tasks().into_iter().flat_map(|tasks| tasks.records()).filter(is_own);
        let below = self.task_tree().into_iter().map(|(_, task)| task);
        runs.chain(below).any(|task| task.status.is_unfinished())
    }

    /// Opens the transcript for appending. The first time, it starts from `messages.json`.
    pub fn open_transcript(&self) -> Result<Transcript> {
        let path = self.dir.join(TRANSCRIPT);
        if !path.exists()
            && let Some(content) = self.imported()?
        {
            atomic::replace(&path, content, atomic::Durability::Synced).at("write", &path)?;
        }
        Transcript::open(path)
    }

    /// Waits until the transcript is on the disk itself. A turn that failed early has left none.
    pub fn sync(&self) -> Result<()> {
        let path = self.dir.join(TRANSCRIPT);
        match File::options().append(true).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            opened => opened.and_then(|file| file.sync_data()).at("sync", &path),
        }
    }

    /// Deletes the session unless some process is at work in it, and tells whether it did.
    pub fn delete_if_idle(&self) -> Result<bool> {
        let Some(lock) = self.lock_turn()?.filter(|_| !self.has_running_tasks()) else {
            return Ok(false);
        };
        let _held = lock.for_removal();
        self.delete().map(|()| true)
    }

    /// Removes the bundle and its descendants. It is renamed first, so that it vanishes at once
    /// and no late writer finds it.
    pub fn delete(&self) -> Result<()> {
        let doomed = self.dir.with_file_name(format!("{DELETED}{}", SessionId::mint()));
        fs::rename(&self.dir, &doomed).at("delete", &self.dir)?;
        fs::remove_dir_all(&doomed).at("delete", &doomed)
    }

    fn imported(&self) -> Result<Option<&[u8]>> {
        if self.imported.get().is_none() {
            let path = self.dir.join(LEGACY_MESSAGES);
            let content = match legacy::read(&path) {
                Err(error) if error.is_not_found() => return Ok(None),
                events => Transcript::render(&events?).at("read", &path)?,
            };
            self.imported.get_or_init(|| content);
        }
        Ok(self.imported.get().map(Vec::as_slice))
    }
}

pub struct LockFile {
    path: PathBuf,
    file: File,
}

impl LockFile {
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        Ok(Self { file: atomic::open_private_log(&path).at("open", &path)?, path })
    }

    /// `None` while someone else holds the lock.
    pub fn try_lock(self, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Option<Locked>> {
        match lock(&self.file) {
            Ok(()) => Ok(Some(Locked(self.file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).at("lock", &self.path),
        }
    }
}
