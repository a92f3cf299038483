//! An isolated child's copy of the user's files: bytes, with their modes, links and times.
//!
//! No git filter runs to make or to compare one. git only says which files are ignored.

mod fill;
mod git;
mod git_seed;
mod layers;
pub(crate) mod mirror;
mod slot;
mod source;
mod survey;
mod walk;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use coddy_config::Config;
use coddy_store::{Bundle, ChangeSet, Edits, SessionMeta, TaskRecord, WorktreePlace};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use self::git::{GitOrigin, OwnGit};
pub(crate) use self::git_seed::ignore_rules;
pub use self::slot::all_kept;
use self::slot::{Record, Slot};
pub(crate) use self::slot::{folder_of_all, is_any_in_use, spare_slots};
use self::source::{Origin, Screen};
pub use self::source::{Source, denied_files};
pub use self::survey::Work;
use self::survey::{Survey, paths};
use crate::git::{Listing, OldWorktree, ignored_among};
use crate::landing::{Conflict, merge_with_markers};
use crate::sandbox::{self, Layout, Sandbox};
use crate::snapshot::{Mode, Snapshot, Tree, make_usable, remove};

/// While this lives, no other process can open or discard the copy. Dropping it deletes nothing.
pub struct Copy {
    slot: Arc<Slot>,
    files: PathBuf,
    record: Mutex<Record>,
    /// Nobody comes back to it, so its record is not stored.
    is_scratch: bool,
    git: OwnGit,
    sandbox: Arc<Sandbox>,
    config: Arc<Config>,
}

/// Whether the copy, or an earlier version's worktree, is still there.
pub fn is_kept(place: &WorktreePlace) -> bool {
    if place.copy_of.is_some() { slot::is_owned(&place.path) } else { place.path.exists() }
}

/// Whether the child of `owner` has work that waits to be landed or discarded: in a copy, or saved
/// from another machine.
pub fn holds_work(owner: &Bundle, child: &SessionMeta) -> bool {
    match (child.subagent_task_id.filter(|_| child.is_remote()), &child.worktree_place) {
        (Some(task), _) => !matches!(ChangeSet::unlanded(owner, task), Ok(None)),
        (None, place) => place.as_ref().is_some_and(is_kept),
    }
}

/// The sessions, among this one and its descendants, whose copies or work are still there. Without
/// those sessions nobody could land or discard them.
pub fn kept_below(session: &Bundle) -> Vec<SessionMeta> {
    let has_copy = |meta: &SessionMeta| {
        meta.worktree_place.as_ref().is_some_and(|it| it.copy_of.is_some())
            && session.owner().is_some_and(|owner| holds_work(&owner, meta))
    };
    let own = session.meta().ok().filter(has_copy);
    own.into_iter().chain(session.children().iter().flat_map(kept_below)).collect()
}

/// The copies that the descendants of the child behind `task` have left.
pub fn left_by_descendants(owner: &Bundle, task: &TaskRecord) -> Vec<WorktreePlace> {
    let children = task.agent.iter().flat_map(|run| owner.child(run.session_id.clone()).children());
    children.flat_map(|child| kept_below(&child)).filter_map(|it| it.worktree_place).collect()
}

/// What the child behind `task` has made in `place`, also if it was killed or is one of an earlier
/// version. It fails while the child runs.
pub async fn work_of(
    (owner, task): (&Bundle, &TaskRecord),
    place: &WorktreePlace,
    config: &Arc<Config>,
) -> Result<Work, String> {
    if place.copy_of.is_none() {
        return OldWorktree::open(place, config).await?.work().await;
    }
    if !is_kept(place) {
        return Ok(Work::default());
    }
    let copy = Copy::reopen(place, None, config).await?;
    let work = copy.work_of(owner, task).await;
    copy.close().await;
    work
}

/// Removes every copy of a checkout that is itself about to go, and its free slots.
pub fn remove_all_of(checkout: &Path, config: &Config) -> io::Result<()> {
    remove(&slot::folder_of(checkout, config))
}

/// Removes the copy and its branch, whatever they hold. It fails while the child runs.
pub async fn discard(place: &WorktreePlace, config: &Arc<Config>) -> Result<(), String> {
    if place.copy_of.is_none() {
        return OldWorktree::open(place, config).await?.remove(place.owns_branch).await;
    }
    discard_at(&place.path, config).await
}

/// The same for the copy that has, or was to have, these files.
pub async fn discard_at(files: &Path, config: &Arc<Config>) -> Result<(), String> {
    if !slot::is_owned(files) {
        return Ok(());
    }
    let dir = files.parent().ok_or("the copy has no folder")?;
    free(Arc::new(Slot::lock(dir).map_err(|error| error.to_string())?), config).await
}

async fn free(slot: Arc<Slot>, config: &Arc<Config>) -> Result<(), String> {
    OwnGit::unpublish(&slot.git(), config).await?;
    blocking(move || slot.free()).await
}

fn make_mount_points(slot: &Slot, layout: &Layout) -> io::Result<()> {
    let tree = Tree::at(&layout.files)?;
    // With coddy's home in the checkout, the copy's git folder is seen among its files.
    if let Ok(inside) = slot.dir.strip_prefix(&layout.seen_at) {
        tree.make_folder(inside)?;
        for (name, content) in [(".gitignore", "*\n"), ("CACHEDIR.TAG", "")] {
            let how = (Mode::FILE, SystemTime::now());
            tree.write(&inside.join(name), how, &mut content.as_bytes())?;
        }
    }
    layout.layers.iter().try_for_each(|layer| tree.make_folder(&layer.name))
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, String> {
    let ended = tokio::task::spawn_blocking(work).await;
    ended.unwrap_or_else(|panic| Err(panic.into())).map_err(|error| error.to_string())
}

impl Copy {
    /// A copy for a child, at [`Source::place_for`] its branch. It stays until it is released.
    pub async fn take(
        source: &Source,
        branch: &str,
        config: &Arc<Config>,
        cancel: &CancellationToken,
    ) -> Result<Self, String> {
        Self::make(source, Some(branch), config, cancel).await
    }

    /// A copy to try something in. Release it afterwards; if that is missed, it is used again.
    pub async fn scratch(
        source: &Source,
        config: &Arc<Config>,
        cancel: &CancellationToken,
    ) -> Result<Self, String> {
        Self::make(source, None, config, cancel).await
    }

    async fn make(
        source: &Source,
        branch: Option<&str>,
        config: &Arc<Config>,
        cancel: &CancellationToken,
    ) -> Result<Self, String> {
        let name = branch.map_or_else(|| slot::random_name("scratch-"), str::to_owned);
        let files = slot::files_of(&source.seen_at, &name, config);
        let slot = Arc::new(blocking(move || Slot::claim(&files)).await?);
        let made = async {
            let (record, layers) = fill::start(&slot, source, config, cancel).await?;
            let origin = match &source.origin {
                Origin::Checkout(repository) => GitOrigin::Checkout((**repository).clone()),
                Origin::Copy(parent) => GitOrigin::Copy(parent.git.clone()),
            };
            let (dir, files) = (slot.git(), slot.files());
            let withheld = paths(&record.withheld);
            let history = (record.has_history, &withheld[..]);
            let git = OwnGit::create(&dir, &files, &origin, &name, history, config).await?;
            let is_committed = record.has_history
                && withheld.is_empty()
                && source.settled.as_ref().is_some_and(|it| it.untracked.is_empty());
            let layout = Layout { layers, ..source.surroundings.clone() };
            let mut copy = Self::start(&slot, record, git, layout, config).await?;
            copy.is_scratch = branch.is_none();
            let committed = match is_committed {
                true => copy.git.connect(&copy.sandbox),
                false => copy.commit_start(cancel).await,
            };
            if let Err(why) = committed.and_then(|()| copy.save()) {
                copy.close().await;
                return Err(why);
            }
            Ok(copy)
        };
        let made = Box::pin(made).await;
        if made.is_err() {
            // Without a record it is free already, and this only tidies it.
            let _ = free(slot, config).await;
        }
        made
    }

    /// The copy that an earlier run left. With a `source`, what is denied by now is hidden.
    pub async fn reopen(
        place: &WorktreePlace,
        source: Option<&Source>,
        config: &Arc<Config>,
    ) -> Result<Self, String> {
        let is_sealed = sandbox::probe(config).await.is_ok();
        let (files, source, settings) = (place.path.clone(), source.cloned(), config.clone());
        let (slot, record, layout) = blocking(move || {
            let (slot, mut record) = Slot::open(&files)?;
            let mut layout = source.as_ref().map(|it| it.surroundings.clone()).unwrap_or_default();
            if is_sealed && record.plain_since.is_none() {
                layout.layers = layers::reopen(&slot.layers())?;
            }
            if let Some(source) = source {
                let screen = Arc::new(Screen::of(&source, &settings));
                if !is_sealed && record.plain_since.is_none() {
                    let names = paths(&record.layers);
                    record.plain_since = Some(fill::copy_layers(&slot, &source, &screen, &names)?);
                    slot.save(&record)?;
                }
                let given = Snapshot::open(&slot.snapshot())?.entries.into_keys();
                let denied = given.map(PathBuf::from).filter(|name| screen.is_denied(name));
                layout.masked = denied.map(|name| record.seen_at.join(name)).collect();
            }
            Ok((Arc::new(slot), record, layout))
        })
        .await?;
        let git = OwnGit::open(&slot.git(), &slot.files(), config)?;
        Self::start(&slot, record, git, layout, config).await
    }

    async fn start(
        slot: &Arc<Slot>,
        record: Record,
        git: OwnGit,
        layout: Layout,
        config: &Arc<Config>,
    ) -> Result<Self, String> {
        let (files, seen_at, scratch) = (slot.files(), record.seen_at.clone(), slot.scratch());
        let mut layout = Layout { files: files.clone(), seen_at, scratch, ..layout };
        git.mount(&mut layout);
        let sandbox = match make_mount_points(slot, &layout) {
            Ok(()) => Sandbox::start(layout, config).await,
            Err(error) => Err(error),
        };
        let sandbox = sandbox.map_err(|error| format!("cannot start its sandbox: {error}"))?;
        let (slot, record, config) = (slot.clone(), Mutex::new(record), config.clone());
        Ok(Self { slot, files, record, is_scratch: false, git, sandbox, config })
    }

    /// A filter of the repository's may stall this.
    async fn commit_start(&self, cancel: &CancellationToken) -> Result<(), String> {
        let committed = cancel.run_until_cancelled(Box::pin(self.git.commit_start(&self.sandbox)));
        committed.await.ok_or("it was cancelled")?
    }

    /// Its top folder, as coddy sees it.
    pub fn files(&self) -> &Path {
        &self.files
    }

    pub fn sandbox(&self) -> &Arc<Sandbox> {
        &self.sandbox
    }

    /// The files of its source that it did not get: denied, secret, unreadable or huge.
    pub fn withheld(&self) -> Vec<PathBuf> {
        paths(&self.record.lock().withheld)
    }

    /// For a session whose folder holds no file. A link in its way is replaced.
    pub fn make_folder(&self, name: &Path) -> Result<(), String> {
        Tree::at(&self.files).and_then(|it| it.make_folder(name)).map_err(|error| error.to_string())
    }

    /// As [`Self::work`], with what only the records of the child behind `task` tell: what its file
    /// tools wrote, which is work also among build output, and what its own children have left.
    pub async fn work_of(&self, owner: &Bundle, task: &TaskRecord) -> Result<Work, String> {
        let edits = Edits::of_all_runs(owner, task);
        let is_there = |path: &&Path| self.sandbox.on_disk(path).exists();
        let written = edits.iter().flat_map(Edits::paths).filter(is_there);
        let by_hand = written.filter_map(|path| Some(path.strip_prefix(&self.files).ok()?.into()));
        let mut work = self.work(by_hand.collect()).await?;
        let left = left_by_descendants(owner, task).into_iter().map(|place| {
            format!("the copy {:?}, which a subagent of its own has left", place.path)
        });
        work.unlandable.extend(left);
        work.unlandable
            .extend(edits.err().map(|why| format!("edits whose record is lost ({why})")));
        Ok(work)
    }

    /// All that differs from what it was given. A large content stays in the copy until the
    /// changes are saved.
    async fn work(&self, by_hand: Vec<PathBuf>) -> Result<Work, String> {
        make_usable(&self.files);
        let (surveyed, strays) = tokio::join!(self.survey(), self.git.strays(&self.sandbox));
        let ((survey, ignored), slot) = (surveyed?, self.slot.clone());
        blocking(move || {
            let mut work =
                survey.work(ignored, by_hand, layers::written(&layers::stored(&slot.layers())))?;
            work.unlandable.extend(strays);
            if let Ok(changes) = ChangeSet::load(&slot.carried()) {
                work.changes = changes;
            }
            Ok(work)
        })
        .await
    }

    /// Gives each file the later side of its change, and a time that no build has seen.
    pub async fn apply(&self, changes: &ChangeSet) -> Result<(), String> {
        let (files, changes, sandbox) = (self.files.clone(), changes.clone(), self.sandbox.clone());
        // Confined, since something that an earlier command left running could swap in a link.
        blocking(move || sandbox.run(|| mirror::apply(&Tree::at(&files)?, &changes))).await
    }

    /// Merges `changes` in. Lines that conflict stand between markers.
    pub async fn merge(&self, changes: ChangeSet) -> Result<Vec<Conflict>, String> {
        let files = self.files.clone();
        let (merged, conflicts) =
            blocking(move || Ok(merge_with_markers(&files, &changes))).await?;
        self.apply(&merged).await.map(|()| conflicts)
    }

    /// Whether a refresh was cut short, and has to be done again before anything else.
    pub fn is_half_refreshed(&self) -> bool {
        ChangeSet::load(&self.slot.carried()).is_ok()
    }

    /// Moves it onto the present state of `source`, and merges the child's `changes` in, but for
    /// the `landed` ones, which the user may have reworked. What git ignores stays as it is.
    pub async fn refresh(
        &self,
        source: &Source,
        changes: ChangeSet,
        landed: &ChangeSet,
        cancel: &CancellationToken,
    ) -> Result<Vec<Conflict>, String> {
        let carried = self.slot.carried();
        let changes = blocking(move || {
            changes
                .save(&carried)
                .and_then(|()| ChangeSet::load(&carried))
                .map_err(io::Error::other)
        })
        .await?;
        let record =
            fill::refresh((&self.slot, self.record()), source, &changes, &self.config, cancel);
        let record = record.await?;
        *self.record.lock() = record;
        self.save()?;
        self.commit_start(cancel).await?;
        let unlanded = changes.iter().filter(|it| landed.get(&it.path) != Some(it));
        let conflicts = self.merge(unlanded.cloned().collect()).await?;
        // By a rename, so that no list is left without its contents.
        let done = self.slot.carried().with_extension("done");
        let removed = remove(&done)
            .and_then(|()| std::fs::rename(self.slot.carried(), &done))
            .and_then(|()| remove(&done));
        removed.map(|()| conflicts).map_err(|error| error.to_string())
    }

    /// Puts the work on the user's branch of the same name. `None` if there is none to put there.
    pub async fn publish(&self) -> Result<Option<String>, String> {
        self.git.publish(&self.sandbox).await
    }

    /// Ends what runs in it. Its files stay.
    pub async fn close(&self) {
        self.sandbox.close().await;
    }

    /// Closes it and gives it up with its branch, whatever they hold.
    pub async fn release(&self) -> Result<(), String> {
        self.close().await;
        free(self.slot.clone(), &self.config).await
    }

    fn record(&self) -> Record {
        self.record.lock().clone()
    }

    fn save(&self) -> Result<(), String> {
        if self.is_scratch {
            return Ok(());
        }
        self.slot.save(&self.record()).map_err(|error| error.to_string())
    }

    async fn list(&self) -> Result<Listing, String> {
        let (survey, ignored) = self.survey().await?;
        blocking(move || Ok(survey.listing(ignored))).await
    }

    /// With the new paths that are ignored. The user's git folder judges that, never the child's.
    async fn survey(&self) -> Result<(Survey, Vec<PathBuf>), String> {
        let (slot, record) = (self.slot.clone(), self.record());
        let git_dir = record.repository.clone();
        let survey = blocking(move || Survey::of(&slot, record)).await?;
        let ignored = ignored_among(&survey.new, (&self.files, &git_dir), &self.config).await?;
        Ok((survey, ignored))
    }
}
