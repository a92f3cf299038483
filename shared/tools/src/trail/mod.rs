//! Keeping what a chat and its children do to the user's files, so that turns can be taken back.
//!
//! A file tool says what it changed. What a command changed is found by comparing the checkout
//! before and after it, so edits between two commands are never taken for the agent's.

mod authorship;
mod checkpoint;
mod watch;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use coddy_config::Config;
use coddy_store::{Bundle, Change, ChangeSet, Content, FileChange, Form, Step};
use jiff::Timestamp;
use tokio::sync::Mutex;

use self::authorship::Line;
use self::watch::Watch;
use crate::copy::blocking;
use crate::snapshot::{Mode, Stat};

/// Old steps are looked through after this much has been added.
const BYTES_BETWEEN_TIDYING: u64 = 32 << 20;
const OUTSIDE_GIT: &str = "what commands did, since the folder is in no git repository";

pub struct Trail {
    steps: Steps,
    watches: Mutex<Vec<Watch>>,
}

/// A command or the like that is being watched, until this is dropped.
pub struct Watched {
    running: Option<Arc<()>>,
    trail: Arc<Trail>,
}

#[derive(Clone)]
struct Steps {
    chat: Bundle,
    added_bytes: Arc<AtomicU64>,
    /// The checkouts of which no snapshot is tried again, and why.
    hopeless: Arc<parking_lot::Mutex<BTreeMap<PathBuf, String>>>,
}

impl Trail {
    pub fn of(chat: &Bundle) -> Self {
        let added_bytes = Arc::new(BYTES_BETWEEN_TIDYING.into());
        let steps = Steps { chat: chat.clone(), added_bytes, hopeless: Arc::default() };
        Self { steps, watches: Mutex::default() }
    }

    /// Just before `line` starts in `cwd`, for a chat that works in `folder`.
    pub async fn watch(
        self: &Arc<Self>,
        line: &str,
        cwd: &Path,
        folder: &Path,
        config: &Arc<Config>,
    ) -> Option<Watched> {
        let Some(root) = coddy_config::checkout_of(folder) else {
            self.steps.open(folder, Timestamp::now(), OUTSIDE_GIT);
            return None;
        };
        let (asked, mut watches) = (Instant::now(), self.watches.lock().await);
        let known = watches.iter().position(|watch| watch.root == root);
        let at = known.unwrap_or(watches.len());
        watches.extend(known.is_none().then(|| Watch::new(root, config)));
        // Siblings that start together share one look.
        if known.is_none() || watches[at].looked < asked {
            watches[at].look(true, &self.steps).await;
        }
        let running = Arc::new(());
        let line = Line { text: line.into(), cwd: cwd.into() };
        watches[at].actors.push((line, Arc::downgrade(&running)));
        Some(Watched { running: Some(running), trail: self.clone() })
    }

    /// Stores what commands have changed so far. It costs nothing when none has run.
    pub async fn look(&self) {
        self.look_if(|_| true).await;
    }

    /// When nothing runs any more.
    pub async fn close(&self) {
        self.look().await;
        self.watches.lock().await.clear();
    }

    /// Stores what one call of a file tool has changed. A [`Self::look`] must come before the call.
    pub async fn add(&self, changed: &[FileChange], workspace: &Path) {
        let (changes, gaps) = as_changes(changed);
        let root = common_folder(workspace, changes.iter().map(|change| &*change.path));
        let Some(mut step) = self.steps.start(&root, Timestamp::now()) else { return };
        let within = |change: &Change| {
            Some(Change { path: change.path.strip_prefix(&root).ok()?.into(), ..change.clone() })
        };
        step.gaps = gaps;
        self.steps.keep(step, changes.iter().filter_map(within).collect()).await;
        self.pass_over(&changes).await;
    }

    /// These changes, with absolute paths, were made by coddy and by no command.
    pub async fn pass_over(&self, changes: &[Change]) {
        for watch in self.watches.lock().await.iter_mut() {
            changes.iter().for_each(|change| watch.note_written(change, &self.steps));
        }
    }

    async fn look_if(&self, is_due: impl Fn(&Watch) -> bool) {
        let mut watches = self.watches.lock().await;
        for watch in watches.iter_mut().filter(|watch| is_due(watch)) {
            Box::pin(watch.look(false, &self.steps)).await;
        }
        watches.retain(|watch| !watch.actors.is_empty());
    }
}

impl Drop for Watched {
    /// The look takes place while the model reads the result.
    fn drop(&mut self) {
        self.running = None;
        let trail = self.trail.clone();
        let has_ended = |watch: &Watch| watch.actors.iter().any(|it| it.1.strong_count() == 0);
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { trail.look_if(has_ended).await });
        }
    }
}

impl Steps {
    fn start(&self, root: &Path, at: Timestamp) -> Option<Step> {
        Step::new(&self.chat, root, at).inspect_err(warn).ok()
    }

    /// A step that so far only has this gap.
    fn open(&self, root: &Path, at: Timestamp, gap: &str) -> Option<Step> {
        let mut step = self.start(root, at)?;
        step.gaps.push(gap.into());
        step.save().inspect_err(warn).ok().map(|()| step)
    }

    async fn keep_gap(&self, mut step: Step, gap: String) {
        step.gaps = vec![gap];
        self.keep(step, ChangeSet::default()).await;
    }

    async fn keep(&self, mut step: Step, changes: ChangeSet) {
        let Self { chat, added_bytes, .. } = self.clone();
        let keep = move || {
            if changes.is_empty() && step.gaps.is_empty() {
                return step.remove();
            }
            match step.hold(&changes) {
                Ok(bytes) => _ = added_bytes.fetch_add(bytes, Relaxed),
                Err(error) => step.gaps.push(format!("changes that could not be stored: {error}")),
            }
            _ = step.save().inspect_err(warn);
            if added_bytes.load(Relaxed) >= BYTES_BETWEEN_TIDYING {
                added_bytes.store(0, Relaxed);
                Step::make_room(&chat);
            }
        };
        _ = tokio::task::spawn_blocking(keep).await;
    }
}

/// The nearest folder, from `start` up, that holds all of `paths`.
pub(crate) fn common_folder<'a>(start: &Path, paths: impl Iterator<Item = &'a Path>) -> PathBuf {
    let widen = |folder: PathBuf, path: &Path| {
        folder.ancestors().find(|it| path.starts_with(it)).unwrap_or(&folder).to_owned()
    };
    paths.fold(start.to_owned(), widen)
}

/// With absolute paths, and beside them the gaps.
fn as_changes(changed: &[FileChange]) -> (Vec<Change>, Vec<String>) {
    let (mut changes, mut gaps) = (BTreeMap::new(), Vec::new());
    for change in changed.iter().filter(|change| change.form != Form::Folder) {
        let FileChange { path, before, after, .. } = change;
        if path.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            gaps.push("changes inside .git".into());
        } else if change.is_too_large {
            gaps.push(too_large(path));
        } else {
            let on_disk = || Some(Stat::of(&path.symlink_metadata().ok()?)?.mode);
            let mode = match change.form {
                Form::Link => Mode::LINK,
                _ => change.mode.map(|it| Mode(it & 0o777)).or_else(on_disk).unwrap_or(Mode::FILE),
            };
            let [before, after] =
                [before, after].map(|it| it.as_deref().map(|it| mode.version(Content::new(it))));
            let first = Change { path: path.clone(), before, after: None };
            changes.entry(path).or_insert(first).after = after;
        }
    }
    gaps.dedup();
    (changes.into_values().collect(), gaps)
}

fn too_large(path: &Path) -> String {
    format!("{path:?}, which was too large to keep")
}

fn warn(error: &coddy_store::StoreError) {
    tracing::warn!("a change was not stored for /rewind: {error}");
}
