//! A linked worktree of coddy's that no session may work in any more.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::Config;
use coddy_store::WorktreePlace;

use super::{Repository, WORKTREES, Worktree, head_is_held, inspect};

/// It holds nothing that would be lost with it.
pub struct EmptyWorktree {
    worktree: Worktree,
    owns_branch: bool,
}

impl EmptyWorktree {
    /// The error is why it stays. Without its `place`, nobody knows whose the branch is, so that stays.
    pub async fn at(
        path: &Path,
        place: Option<&WorktreePlace>,
        config: &Arc<Config>,
    ) -> Result<Self, String> {
        let main = path.ancestors().nth(3).ok_or("it is in no repository")?;
        let repository = Repository::around(main, config).await?;
        if !repository.manages(path) {
            return Err(format!("it is not under {WORKTREES}"));
        }
        let keeps_branch = place.is_none();
        let place = match place {
            Some(place) => place,
            None => &as_it_is(path, &repository).await?,
        };
        let worktree = Worktree::at(&repository, place)?;
        let mut findings = inspect(&worktree).await;
        if keeps_branch {
            findings.has_commits = !worktree.strays().await?.is_empty();
        }
        match findings.why_it_stays() {
            Some(why) => Err(why),
            None if !head_is_held(&worktree).await => Err("no branch holds its commits".into()),
            None => Ok(Self { worktree, owns_branch: place.owns_branch }),
        }
    }

    pub async fn remove(self) -> Result<(), String> {
        self.worktree.remove(self.owns_branch).await
    }
}

async fn as_it_is(path: &Path, repository: &Repository) -> Result<WorktreePlace, String> {
    let listed = repository.list().await?.into_iter().find(|it| it.path == path);
    let branch = listed.and_then(|it| it.branch).ok_or("it is on no branch")?;
    let tip = repository.commit_of(&format!("refs/heads/{branch}")).await;
    let base = tip.ok_or("its branch has no commit")?;
    Ok(WorktreePlace {
        path: path.into(),
        base,
        owns_branch: false,
        ..repository.place_for(&branch)
    })
}

/// Those that coddy has made in the repository around `folder`.
pub async fn worktrees_around(folder: &Path, config: &Arc<Config>) -> Vec<PathBuf> {
    let Ok(repository) = Repository::around(folder, config).await else { return Vec::new() };
    let listed = repository.list().await.unwrap_or_default().into_iter().map(|it| it.path);
    listed.filter(|path| repository.manages(path) && path.exists()).collect()
}

/// The nearest folder at or above `folder` that may have some. It costs no git.
pub fn folder_with_worktrees(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|it| it.join(WORKTREES).is_dir() && it.join(".git").exists())
}
