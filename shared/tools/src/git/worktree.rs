//! One linked worktree: filling it, and removing it.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use coddy_config::RealPath;
use coddy_store::WorktreePlace;

use super::program::Git;
use super::{Repository, include};

/// Of a file that points to another place. A child can write those of its own worktree.
const MAX_POINTER_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: String,
    /// The commit that it started from.
    pub base: String,
    pub(super) repository: Repository,
    pub(super) git: Git,
    pub(super) git_dir: PathBuf,
}

impl Worktree {
    /// One that exists. Its git folder is found from the repository's side, which a child cannot
    /// redirect.
    pub fn at(repository: &Repository, place: &WorktreePlace) -> Result<Self, String> {
        let WorktreePlace { path, branch, base, .. } = place;
        let dot_git = path.join(".git").real_path().ok();
        let names_it = |dir: &PathBuf| {
            let named = read_pointer(dir.join("gitdir")).and_then(|it| String::from_utf8(it).ok());
            dot_git.is_some()
                && named.and_then(|named| dir.join(named.trim_end()).real_path().ok()) == dot_git
        };
        let known =
            fs::read_dir(repository.common.join("worktrees")).into_iter().flatten().flatten();
        let git_dir = known.map(|entry| entry.path()).find(names_it);
        let git_dir = git_dir
            .ok_or_else(|| format!("{} is not a worktree of this repository", path.display()))?;
        let git =
            Git { dir: path.clone(), git_dir: Some(git_dir.clone()), ..repository.main_git() };
        let (path, branch, base) = (path.to_owned(), branch.to_owned(), base.to_owned());
        let repository = repository.clone();
        Ok(Self { path, branch, base, repository, git, git_dir })
    }

    pub(super) async fn fill(&self) -> Result<(), String> {
        self.git.run(&["reset", "--quiet", "--hard", "--no-recurse-submodules"]).await?;
        include::copy(self).await
    }

    /// The commits that its head has been at, and that no ref holds.
    pub(super) async fn strays(&self) -> Result<BTreeSet<String>, String> {
        let mut strays = super::inspect::visited(self)?;
        let asked = strays.iter().map(|commit| format!("{commit}\n")).collect::<String>();
        let unheld = ["rev-list", "--ignore-missing", "--stdin", "--not", "--glob=refs/*"];
        let unheld = self.git.feed(&unheld, &asked, &[0]).await?;
        strays.retain(|commit| unheld.contains(commit));
        Ok(strays)
    }

    /// Stores what would go with it under `refs/coddy/worktree-snapshots/`, if there is anything:
    /// uncommitted changes, and commits that only the log of its head knows.
    pub async fn snapshot(&self, has_uncommitted: bool) -> Result<Option<String>, String> {
        let strays = self.strays().await?;
        if strays.is_empty() && !has_uncommitted {
            return Ok(None);
        }
        self.git.run(&["add", "--all"]).await?;
        for name in include::changed(self).await? {
            self.git.run(&["--literal-pathspecs", "add", "--force", "--", &name]).await?;
        }
        let tree = self.git.run(&["write-tree"]).await?;
        let mut store = vec!["-c", "user.name=coddy", "-c", "user.email=coddy@localhost"];
        store.extend(["commit-tree", "--no-gpg-sign", "-p", "HEAD"]);
        store.extend(["-m", "Snapshot of a removed worktree", &tree]);
        store.extend(strays.iter().flat_map(|commit| ["-p", commit]));
        let commit = self.git.run(&store).await?;
        let name = format!(
            "refs/coddy/worktree-snapshots/{}-{}",
            self.branch.replace('/', "-"),
            commit.get(..8).unwrap_or_default()
        );
        self.git.run(&["update-ref", &name, &commit]).await.map(|_| Some(name))
    }

    /// Deletes it, whatever it holds: the caller has looked.
    pub async fn remove(&self, with_branch: bool) -> Result<(), String> {
        let path = self.path.clone();
        // The slow part, which needs no lock.
        let emptied = tokio::task::spawn_blocking(move || fs::remove_dir_all(path)).await;
        emptied
            .unwrap_or_else(|panic| Err(panic.into()))
            .map_err(|error| format!("cannot remove {}: {error}", self.path.display()))?;
        let git = self.repository.main_git();
        let _lock = self.repository.lock().await?;
        git.run(&["worktree", "remove", "--force", &self.path.to_string_lossy()]).await?;
        if with_branch {
            // With the old value, so that a branch which has moved since is not lost.
            git.run(&["update-ref", "-d", &format!("refs/heads/{}", self.branch), &self.base])
                .await?;
        }
        Ok(())
    }
}

fn read_pointer(path: PathBuf) -> Option<Vec<u8>> {
    let is_small = path.metadata().is_ok_and(|it| it.is_file() && it.len() < MAX_POINTER_BYTES);
    is_small.then(|| fs::read(path).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_pointer_is_not_read() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (length, is_read) in [((1 << 20) - 1, true), (1 << 20, false)] {
            file.as_file().set_len(length).unwrap();
            assert_eq!(read_pointer(file.path().into()).is_some(), is_read);
        }
    }
}
