//! A checkout at one moment. git has most of its files, so only the uncommitted ones are copied.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::Config;
use coddy_store::{Change, ChangeSet, Content, Version};
use tokio_util::sync::CancellationToken;

use super::blocking;
use crate::fence::slot::Slot;
use crate::git::{Committed, Git, Uncommitted, check_out};
use crate::landing::merge_cleanly;
use crate::snapshot::{self, MAX_KEPT_BYTES, Snapshot, Tree};

/// Chats whose commands run in one checkout at a time.
const MAX_SLOTS: usize = 256;
const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 256 << 20;

pub(super) struct Checkpoint {
    root: PathBuf,
    state: State,
    snapshot: Snapshot,
    _slot: Slot,
}

struct State {
    git: Uncommitted,
    /// The uncommitted files that are small enough to keep. The others count as ignored.
    kept: Vec<PathBuf>,
    too_large: Vec<PathBuf>,
}

/// What has become of a checkout.
#[derive(Default)]
pub(super) struct Difference {
    pub changes: Vec<Change>,
    pub gaps: Vec<String>,
    /// An ignored file has gone, so one that is new may be all that is left of it.
    pub has_lost_ignored: bool,
}

impl Checkpoint {
    pub async fn take(root: &Path, config: &Arc<Config>) -> Result<Self, String> {
        let (state, root) = (State::of(root, config).await?, root.to_owned());
        let project = snapshot::store::folder_of(&root, "-uncommitted", config);
        blocking(move || {
            snapshot::store::tidy_before_first_use(&project);
            let slot = Slot::free(&project, MAX_SLOTS).next().ok_or_else(|| {
                std::io::Error::other(format!("{MAX_SLOTS} other chats run commands here"))
            })??;
            let snapshot = Snapshot::open_or_reset(&slot.dir.join("files"))?;
            Self { root, state, snapshot, _slot: slot }.refreshed()
        })
        .await
    }

    /// What has changed since. [`Self::refreshed`] then makes this the checkpoint of now.
    pub async fn advance(mut self, config: &Arc<Config>) -> Result<(Self, Difference), String> {
        let now = State::of(&self.root, config).await?;
        let was = std::mem::replace(&mut self.state, now);
        let (git, now) = (Git::at(&self.root, config), &self.state);
        let replaced = was.git.replaced_in(&now.git, &git).await?;
        let is_fresh =
            |name: &&PathBuf| !was.git.files.contains_key(*name) && !was.git.ignores(name);
        let fresh = Vec::from_iter(now.kept.iter().filter(is_fresh).cloned());
        let committed = |name: &Path| replaced.get(name).or(now.git.files.get(name))?.as_ref();
        let wanted = Vec::from_iter(fresh.iter().filter_map(|it| Some((&**it, committed(it)?))));
        let mut versions = check_out(&wanted, &git).await?;
        let mut difference = Difference::default();
        let (root, names) = (self.root.clone(), fresh.clone());
        let afters = blocking(move || on_disk(&root, &names)).await?;
        for (path, after) in fresh.iter().zip(afters) {
            let before = match (committed(path), versions.remove(&**path), &after) {
                (Some(blob), Some(was), Some(now)) => {
                    Some(blob.with_ends_of(now, was, path, &git).await)
                }
                (Some(_), None, _) => {
                    difference.gaps.push(format!("{path:?}, whose old content git could not give"));
                    continue;
                }
                (_, before, _) => before,
            };
            difference.changes.push(Change { path: path.clone(), before, after });
        }
        let too_large = now.too_large.iter().filter(is_fresh);
        difference.gaps.extend(too_large.map(|name| super::too_large(name)));
        if was.git.head != now.git.head {
            difference.gaps.push("commits: a command moved HEAD, and that stays".into());
        } else if was.git.staged != now.git.staged {
            difference.gaps.push("what is staged: a command changed it, and that stays".into());
        }
        let brought = match was.git.head {
            Some(_) => now.git.replaced_in(&was.git, &git).await?,
            None => Committed::new(),
        };
        let (next, mut difference) = blocking(move || {
            let mut gone = was.git.ignored.difference(&self.state.git.ignored);
            difference.has_lost_ignored = gone.any(|name| !self.root.join(name).exists());
            difference
                .changes
                .extend(self.snapshot.changes(&self.root, &was.kept)?.iter().cloned());
            Ok((self, difference))
        })
        .await?;
        difference.changes = without_commits(difference.changes, &replaced, &brought, &git).await?;
        Ok((next, difference))
    }

    /// It blocks.
    pub fn refreshed(mut self) -> std::io::Result<Self> {
        self.snapshot.refresh(&self.root, &self.state.kept, &CancellationToken::new())?;
        Ok(self)
    }
}

impl State {
    async fn of(root: &Path, config: &Arc<Config>) -> Result<Self, String> {
        let mut git = Uncommitted::of(root, config).await?;
        // A checkout can hold coddy's own files, as a home folder under git does.
        for own in [config.home.dir.clone(), config.sessions_dir()] {
            if let Ok(own) = coddy_config::canonical(&own).strip_prefix(root) {
                git.files.retain(|name, _| !name.starts_with(own));
            }
        }
        if git.files.len() > MAX_FILES {
            return Err(format!("over {MAX_FILES} files are neither committed nor ignored"));
        }
        let root = root.to_owned();
        blocking(move || {
            let mut kept = Vec::from_iter(git.files.keys().cloned());
            let (mut bytes, mut too_large) = (0, Vec::<PathBuf>::new());
            for (name, stat) in Tree::at(&root)?.stat_all(&kept, &CancellationToken::new())? {
                match stat.stamp.size {
                    size @ ..=MAX_KEPT_BYTES => bytes += size,
                    _ => too_large.push(name.into()),
                }
            }
            if bytes > MAX_BYTES {
                let most = MAX_BYTES >> 20;
                let why = format!("over {most} MiB are neither committed nor ignored");
                return Err(std::io::Error::other(why));
            }
            git.ignored.extend(too_large.iter().cloned());
            kept.retain(|name| !git.ignored.contains(name));
            Ok(Self { git, kept, too_large })
        })
        .await
    }
}

/// HEAD has gone from `old` to `new`, and stays there. So what that brought into a file is no part
/// of its change, or a rewind after a pull would revert the lines of others.
async fn without_commits(
    mut changes: Vec<Change>,
    old: &Committed,
    new: &Committed,
    git: &Git,
) -> Result<Vec<Change>, String> {
    let old = versions_in(old, &changes, git).await?;
    let new = versions_in(new, &changes, git).await?;
    blocking(move || {
        for Change { path, before, after } in &mut changes {
            // A soft or mixed reset brings nothing into the file.
            if let Some((old, new)) = old.get(path).zip(new.get(path))
                && merge_cleanly(old, after, new).as_ref() == Some(&*after)
                && let Some(merged) = merge_cleanly(old, before, new)
            {
                *before = merged;
            }
        }
        Ok(changes)
    })
    .await
}

/// Of those changed files that `commit` speaks of and git can give.
async fn versions_in(
    commit: &Committed,
    changes: &[Change],
    git: &Git,
) -> Result<HashMap<PathBuf, Option<Version>>, String> {
    let (mut versions, mut wanted) = (HashMap::new(), Vec::new());
    for Change { path, .. } in changes {
        match commit.get(path) {
            Some(Some(blob)) => wanted.push((path.as_path(), blob)),
            Some(None) => _ = versions.insert(path.clone(), None),
            None => {}
        }
    }
    for (path, version) in check_out(&wanted, git).await? {
        versions.insert(path.to_owned(), Some(version));
    }
    Ok(versions)
}

/// In memory, since a command may still be writing them.
fn on_disk(root: &Path, names: &[PathBuf]) -> std::io::Result<Vec<Option<Version>>> {
    let tree = Tree::at(root)?;
    let version = |name: &PathBuf| {
        let is_reachable = name.parent().is_some_and(|folder| tree.holds_folder(folder));
        let Some(stat) = tree.stat(name).filter(|_| is_reachable) else { return Ok(None) };
        let bytes = snapshot::unless_gone(tree.read(name, &stat))?;
        Ok(bytes.map(|bytes| stat.mode.version(Content::new(bytes))))
    };
    names.iter().map(version).collect()
}

impl Difference {
    pub fn into_set(self) -> (ChangeSet, Vec<String>) {
        (self.changes.into_iter().collect(), self.gaps)
    }
}
