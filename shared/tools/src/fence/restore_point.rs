//! The user's files as they were before a turn's first sandboxed command. Each project keeps its
//! snapshots in `<home>/snapshots/<project>/<n>/`, so a later one reads only what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::Config;
use coddy_config::atomic::{self, Durability};
use coddy_store::{Applied, Change, ChangeSet, SessionId, Sessions, StoredPath};
use foldhash::HashSet;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::rights::{Opened, Rights};
use super::slot::Slot;
use super::watch::{AtWork, Author, Found, Watch};
use crate::snapshot::store::{self, RECORD};
use crate::snapshot::{self, MAX_KEPT_BYTES, Snapshot, rights_of, shown};
use crate::workspace::{entries, is_cache, is_secret, is_surely_cache};

/// Chats that can run sandboxed commands in one project at a time.
const MAX_SLOTS: usize = 16;
const MAX_TOTAL: Size = Size { files: 500_000, bytes: 4 << 30 };
const MAX_IGNORED: Size = Size { files: 20_000, bytes: 256 << 20 };

pub struct RestorePoint {
    slot: Slot,
    record: Record,
    /// `None` after a crash, when nobody knows who has changed what.
    watch: Option<Arc<Mutex<Watch>>>,
    /// What the snapshot has no room for, and commands therefore may not change.
    pub too_large: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    session: SessionId,
    root: PathBuf,
    /// Relative to the root. Nothing in there may later pass for new.
    left_out: HashSet<PathBuf>,
    /// With their permission bits.
    #[serde(default)]
    folders: Vec<(StoredPath, u32)>,
}

#[derive(Clone, Copy, Default)]
struct Size {
    files: usize,
    bytes: u64,
}

/// The files that a snapshot could hold, relative to the root.
#[derive(Default)]
struct Inventory {
    /// By the topmost ignored path above them, and the others under `None`.
    groups: BTreeMap<Option<PathBuf>, (Size, Vec<PathBuf>)>,
    too_large: Vec<PathBuf>,
    caches: Vec<PathBuf>,
    rights: Rights,
}

impl RestorePoint {
    /// `fixed` is what no command can change.
    pub async fn take(
        session: &SessionId,
        root: &Path,
        fixed: &[PathBuf],
        at_work: AtWork,
        config: &Arc<Config>,
        cancel: &CancellationToken,
    ) -> io::Result<Self> {
        Self::recover(root, config).await;
        let listed = snapshot::paths_under(root, config).await;
        let left_out = fixed.iter().filter_map(|it| Some(it.strip_prefix(root).ok()?.to_owned()));
        let (session, left_out) = (session.clone(), left_out.collect());
        let mut record = Record { session, root: root.into(), left_out, folders: Vec::new() };
        let (project, cancel) = (project_folder(root, config), cancel.clone());
        let user_home = config.home.user.clone();
        let taken = spawn_blocking(move || {
            store::tidy_before_first_use(&project);
            let is_open = |slot: &Slot| slot.dir.join(RECORD).exists();
            let slot = Slot::free(&project, MAX_SLOTS).find(|it| !it.as_ref().is_ok_and(is_open));
            let slot = slot.ok_or_else(|| {
                io::Error::other(format!("{MAX_SLOTS} other chats hold snapshots of this folder"))
            })??;
            let mut inventory = Inventory::of(&record, &listed);
            let paths = inventory.within_limits()?;
            let too_large = inventory.too_large.iter().map(|it| record.root.join(it)).collect();
            let folders = inventory.rights.folders.iter();
            record.folders =
                folders.map(|(name, rights)| (name.as_path().into(), *rights)).collect();
            record.left_out.extend(inventory.too_large.into_iter().chain(inventory.caches));
            let left_out = record.left_out.iter().map(|it| record.root.join(it)).collect();
            let watch = Watch::begin(&record.root, left_out, at_work, user_home);
            Snapshot::open_or_reset(&slot.dir.join("files"))?.refresh(
                &record.root,
                &paths,
                &cancel,
            )?;
            atomic::replace(
                &slot.dir.join(RECORD),
                &serde_json::to_vec(&record)?,
                Durability::Lazy,
            )?;
            Ok(Self { slot, record, too_large, watch: Some(Arc::new(Mutex::new(watch))) })
        });
        taken.await?
    }

    /// Whenever it changes who is at work, and before [`Self::keep_changes`]. Of the git folders
    /// and agent configuration that a command may have made, only the `trusted` stay in force.
    pub async fn look(&self, next: AtWork, trusted: Vec<PathBuf>) -> Found {
        let Some(watch) = self.watch.clone() else { return Found::default() };
        spawn_blocking(move || watch.lock().look(next, &trusted)).await.unwrap_or_default()
    }

    /// Before and after a file tool writes to `path`.
    pub fn look_at(&self, path: &Path, is_written: bool) {
        if let Some(watch) = &self.watch {
            watch.lock().look_at(path, is_written);
        }
    }

    /// Stores what the agent has changed since, for `/undo`. After a failure, [`Self::recover`] tries again.
    pub async fn keep_changes(self, config: &Arc<Config>) -> io::Result<()> {
        let folders = self.record.folders.iter().map(|(name, rights)| (name.to_path(), *rights));
        let (root, folders) = (self.record.root.clone(), Vec::from_iter(folders));
        let (mut opened, folders) =
            spawn_blocking(move || (Opened::folders(&root, &folders), folders)).await?;
        let listed = snapshot::paths_under(&self.record.root, config).await;
        let sessions = Sessions::at(config.sessions_dir());
        let kept = spawn_blocking(move || {
            let Self { slot, record, watch, .. } = self;
            if let Some(session) = sessions.find(&record.session) {
                let Inventory { groups, rights, .. } = Inventory::of(&record, &listed);
                let paths = Vec::from_iter(groups.into_values().flat_map(|(_, paths)| paths));
                let snapshot = Snapshot::open(&slot.dir.join("files"))?;
                opened.files(&rights, &snapshot);
                let changes = snapshot.changes(&record.root, &paths)?;
                let author = |name: &Path| match &watch {
                    Some(watch) => watch.lock().author_of(&record.root.join(name)),
                    None => Author::Unsure,
                };
                // It may have moved with its folder, and no snapshot could bring it back.
                let is_new_secret =
                    |it: &Change| it.before.is_none() && is_secret(&record.root.join(&it.path));
                let is_own = |it: &&Change| author(&it.path) != Author::User && !is_new_secret(it);
                let changes = ChangeSet::from_iter(changes.iter().filter(is_own).cloned());
                let mut rights = rights.since(&snapshot, folders, &opened);
                rights.retain(|it| author(&it.path.to_path()) != Author::User);
                let staying = rights.iter().filter(|it| it.before.is_some() && it.after.is_some());
                let paths = changes.iter().map(|it| it.path.clone());
                let all = BTreeSet::from_iter(paths.chain(staying.map(|it| it.path.to_path())));
                let unsure = all.iter().filter(|it| author(it) == Author::Unsure);
                let unsure = unsure.map(|it| shown(it)).collect();
                Applied::keep(&session, &record.root, (&changes, rights), unsure)
                    .map_err(io::Error::other)?;
            }
            fs::remove_file(slot.dir.join(RECORD))
        });
        kept.await?
    }

    /// Stores the changes under `root` for which a process that has died was responsible.
    /// Says whether there was one.
    pub async fn recover(root: &Path, config: &Arc<Config>) -> bool {
        let mut has_found = false;
        let slots = Vec::from_iter(entries(&project_folder(root, config)).map(|it| it.path()));
        for dir in slots.into_iter().filter(|dir| dir.join(RECORD).exists()) {
            let Ok(Some(slot)) = Slot::take(dir.clone()) else { continue };
            has_found = true;
            let read = fs::read(dir.join(RECORD)).and_then(|it| Ok(serde_json::from_slice(&it)?));
            let kept = match read {
                Ok(record) => {
                    Self { slot, record, watch: None, too_large: Vec::new() }
                        .keep_changes(config)
                        .await
                }
                Err(error) => Err(error),
            };
            if let Err(error) = kept {
                tracing::warn!("the snapshot in {} cannot be used: {error}", dir.display());
                if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof) {
                    _ = fs::remove_file(dir.join(RECORD));
                }
            }
        }
        has_found
    }
}

impl Inventory {
    /// `listed` are the files that are not ignored.
    fn of(record: &Record, listed: &[PathBuf]) -> Self {
        let mut unignored = HashSet::default();
        for path in listed {
            _ = path.ancestors().all(|above| unignored.insert(above));
        }
        let (mut inventory, mut left) = (Self::default(), vec![(PathBuf::new(), None::<PathBuf>)]);
        let top = record.root.metadata().ok();
        inventory.rights.folders.extend(top.map(|it| (PathBuf::new(), rights_of(&it))));
        while let Some((folder, group)) = left.pop() {
            for entry in entries(&record.root.join(&folder)) {
                let (name, Ok(found)) = (folder.join(entry.file_name()), entry.metadata()) else {
                    continue;
                };
                if name.ends_with(".git") || record.left_out.contains(&name) {
                    continue;
                }
                let is_ignored = !unignored.contains(name.as_path());
                let group = group.clone().or_else(|| is_ignored.then(|| name.clone()));
                let path = entry.path();
                if is_ignored && is_cache(&path) || found.is_dir() && is_surely_cache(&path) {
                    inventory.caches.push(name);
                } else if found.is_dir() {
                    inventory.rights.folders.push((name.clone(), rights_of(&found)));
                    left.push((name, group));
                } else if found.len() > MAX_KEPT_BYTES {
                    inventory.too_large.push(name);
                } else {
                    if found.is_file() {
                        inventory.rights.files.push((name.clone(), rights_of(&found)));
                    }
                    let (size, paths) = inventory.groups.entry(group).or_default();
                    *size = size.plus(Size { files: 1, bytes: found.len() });
                    paths.push(name);
                }
            }
        }
        inventory
    }

    /// Takes the smallest ignored groups first, and counts those that do not fit as too large.
    fn within_limits(&mut self) -> io::Result<Vec<PathBuf>> {
        let (size, mut paths) = self.groups.remove(&None).unwrap_or_default();
        if !size.fits(MAX_TOTAL) {
            let (files, gibibytes) = (MAX_TOTAL.files, MAX_TOTAL.bytes >> 30);
            let problem = format!("the workspace has over {files} files or {gibibytes} GiB");
            return Err(io::Error::other(problem));
        }
        let mut ignored = Vec::from_iter(std::mem::take(&mut self.groups));
        ignored.sort_by_key(|(_, (size, _))| size.bytes);
        let mut taken = Size::default();
        for (top, (size, files)) in ignored {
            if taken.plus(size).fits(MAX_IGNORED) {
                taken = taken.plus(size);
                paths.extend(files);
            } else if let Some(top) = top {
                self.too_large.retain(|path| !path.starts_with(&top));
                self.too_large.push(top);
            }
        }
        Ok(paths)
    }
}

impl Size {
    fn plus(self, other: Self) -> Self {
        Self { files: self.files + other.files, bytes: self.bytes + other.bytes }
    }

    fn fits(self, limit: Self) -> bool {
        self.files <= limit.files && self.bytes <= limit.bytes
    }
}

fn project_folder(root: &Path, config: &Config) -> PathBuf {
    store::folder_of(root, "", config)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn caches_are_left_out_and_what_does_not_fit_is_named() {
        let dir = tempfile::tempdir().unwrap();
        let listed = ["a", "build/tracked", "video"].map(PathBuf::from);
        let sizes =
            [("a", 1), ("build/tracked", 1), ("video", MAX_KEPT_BYTES + 1), ("local.db", 1)];
        let others = [("dist/app", 1), (".env", 1), ("lib/.git/HEAD", 1)];
        let data = Vec::from_iter((0..9).map(|number| format!("data/{number}")));
        let data = data.iter().map(|name| (name.as_str(), MAX_KEPT_BYTES));
        for (name, size) in sizes.into_iter().chain(others).chain(data) {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::File::create(path).unwrap().set_len(size).unwrap();
        }
        let (root, left_out) = (dir.path().into(), HashSet::from_iter([".env".into()]));
        let record = Record { session: SessionId::mint(), root, left_out, folders: Vec::new() };
        let mut inventory = Inventory::of(&record, &listed);
        let mut paths = inventory.within_limits().unwrap();
        paths.sort();
        assert_eq!(paths, ["a", "build/tracked", "local.db"].map(PathBuf::from));
        assert_eq!(inventory.too_large, ["video", "data"].map(PathBuf::from));
        assert_eq!(inventory.caches, [PathBuf::from("dist")]);
    }

    #[test]
    fn a_workspace_past_the_limits_gets_no_snapshot() {
        for (files, bytes, fits) in
            [(500_000, 4 << 30, true), (500_001, 0, false), (1, (4 << 30) + 1, false)]
        {
            let groups = [(None, (Size { files, bytes }, Vec::new()))].into();
            assert_eq!(Inventory { groups, ..Inventory::default() }.within_limits().is_ok(), fits);
        }
    }

    #[cfg(unix)]
    #[tokio::test]
    async fn only_so_many_chats_hold_a_snapshot_of_one_folder() {
        let (fixture, session) = (crate::testing::Fixture::new(), SessionId::mint());
        let crate::Context { workspace, config, cancel, .. } = &fixture.context;
        let take =
            || RestorePoint::take(&session, workspace.root(), &[], AtWork::User, config, cancel);
        let project = project_folder(workspace.root(), config);
        let _others = Vec::from_iter(Slot::free(&project, MAX_SLOTS - 1));
        let _last = take().await.unwrap();
        assert!(take().await.err().unwrap().to_string().starts_with("16 other chats"));
    }
}
