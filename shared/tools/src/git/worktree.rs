//! One linked worktree: filling it, confining commands to it, and removing it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_store::WorktreePlace;

use super::program::Git;
use super::{Repository, include};
use crate::sandbox::{Layout, Sandbox};

/// Of the shared git folder: what a commit writes. Never `hooks` or `config`.
const SHARED_STORES: [&str; 5] = ["objects", "refs", "logs", "lfs", "reftable"];
/// Of a file that points to another place. A child can write those of its own worktree.
const MAX_POINTER_BYTES: u64 = 1 << 20;

/// The content of each file, or `None` where there is no such file.
type Pointers = Vec<Option<Vec<u8>>>;

#[derive(Clone)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: String,
    /// The commit that it started from.
    pub base: String,
    pub(super) repository: Repository,
    pub(super) git: Git,
    pub(super) git_dir: PathBuf,
    /// The files that tell git where its configuration is, as they were when this was opened.
    pointers: Option<Pointers>,
}

impl Worktree {
    /// One that exists. Its git folder is found from the repository's side, which a child cannot
    /// redirect.
    pub fn at(repository: &Repository, place: &WorktreePlace) -> Result<Self, String> {
        let WorktreePlace { path, branch, base, .. } = place;
        let dot_git = path.join(".git").canonicalize().ok();
        let names_it = |dir: &PathBuf| {
            let named = read_pointer(dir.join("gitdir")).and_then(|it| String::from_utf8(it).ok());
            dot_git.is_some()
                && named.and_then(|named| dir.join(named.trim_end()).canonicalize().ok()) == dot_git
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
        let mut worktree = Self { path, branch, base, repository, git, git_dir, pointers: None };
        worktree.pointers = worktree.read_pointers();
        Ok(worktree)
    }

    pub(super) fn has_same_pointers(&self) -> bool {
        self.pointers.is_some() && self.read_pointers() == self.pointers
    }

    /// `None` if one is there and cannot be read, which must not pass for its absence.
    fn read_pointers(&self) -> Option<Pointers> {
        let read = |path: PathBuf| match path.symlink_metadata() {
            Ok(_) => read_pointer(path).map(Some),
            Err(_) => Some(None),
        };
        let of_git = ["commondir", "gitdir", "config.worktree"].map(|name| self.git_dir.join(name));
        of_git.into_iter().chain([self.path.join(".git")]).map(read).collect()
    }

    pub(super) async fn fill(&self) -> Result<(), String> {
        self.git.run(&["reset", "--quiet", "--hard", "--no-recurse-submodules"]).await?;
        include::copy(self).await
    }

    pub fn sandbox(&self) -> Option<Arc<Sandbox>> {
        self.git.sandbox.clone()
    }

    /// Makes the sandbox for commands that work here. From now on coddy's own git runs in it
    /// too, since what it reads may have been written by them.
    pub fn confine(&mut self) -> std::io::Result<()> {
        let stores = SHARED_STORES.map(|name| self.repository.common.join(name));
        let _ = fs::create_dir(self.repository.common.join("logs"));
        let writable = [self.git_dir.clone()].into_iter().chain(stores).collect();
        let (files, seen_at) = (self.path.clone(), self.path.clone());
        let layout = Layout { files, seen_at, writable, ..Layout::default() };
        self.git.sandbox = Some(Sandbox::unsealed(layout, &self.git.config)?);
        Ok(())
    }

    /// The repository as seen from `folder` in here, without trusting what a child could write.
    pub async fn repository_from(&self, folder: &Path) -> Result<Repository, String> {
        Ok(Repository {
            head: self.git.run(&["rev-parse", "HEAD"]).await?,
            git: self.git.clone(),
            checkout: self.path.clone(),
            subfolder: folder.strip_prefix(&self.path).unwrap_or(Path::new("")).to_owned(),
            ..self.repository.clone()
        })
    }

    /// Stores what would go with it under `refs/coddy/worktree-snapshots/`, if there is anything:
    /// uncommitted changes, and commits that only the log of its head knows.
    pub async fn snapshot(&self, has_uncommitted: bool) -> Result<Option<String>, String> {
        let mut strays = self.visited()?;
        let asked = strays.iter().map(|commit| format!("{commit}\n")).collect::<String>();
        let unheld = ["rev-list", "--ignore-missing", "--stdin", "--not", "--glob=refs/*"];
        let unheld = self.git.feed(&unheld, &asked, &[0]).await?;
        strays.retain(|commit| unheld.contains(commit));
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
