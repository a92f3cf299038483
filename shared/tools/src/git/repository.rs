//! The repository around a folder, and the worktrees that coddy keeps in it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::atomic::Locked;
use coddy_config::{Config, RealPath};
use coddy_store::WorktreePlace;
use tokio_util::sync::CancellationToken;

use super::Worktree;
use super::program::Git;
use crate::sandbox::Sandbox;

pub(crate) const WORKTREES: &str = ".coddy/worktrees";
pub(super) const NOT_WORKTREES: &str = ":(exclude).coddy/worktrees";
/// A submodule has settings of its own, and so programs of its own.
pub(super) const NOT_INTO_SUBMODULES: &str = "--ignore-submodules=dirty";

#[derive(Clone)]
pub struct Repository {
    pub(super) git: Git,
    /// The checkout that the folder is in, and the folder's path inside it.
    pub checkout: PathBuf,
    pub subfolder: PathBuf,
    /// The checkout that holds `.coddy/worktrees`.
    pub main: PathBuf,
    /// The git folder that all worktrees share.
    pub common: PathBuf,
    pub head: String,
}

pub struct Listed {
    pub path: PathBuf,
    pub branch: Option<String>,
}

/// Of the checkout around `folder`, which need not have a commit.
pub async fn root_and_branch(
    folder: &Path,
    config: &Arc<Config>,
) -> Option<(String, Option<String>)> {
    let git = Git::at(folder, config);
    let root = git.run(&["rev-parse", "--show-toplevel"]).await.ok()?;
    Some((root, git.run(&["branch", "--show-current"]).await.ok().filter(|it| !it.is_empty())))
}

/// The files under `folder` that git tracks although an ignore rule matches them.
pub async fn tracked_but_ignored(
    folder: PathBuf,
    sandbox: Option<Arc<Sandbox>>,
    config: Arc<Config>,
) -> Vec<PathBuf> {
    let question = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
    let git = Git { sandbox, ..Git::at(&folder, &config) };
    let names = git.fields(&question).await.unwrap_or_default();
    names.iter().map(|name| folder.join(name)).collect()
}

/// Those of `paths`, which are relative to `folder`, that git neither tracks nor would add.
pub async fn ignored_in_checkout(
    folder: &Path,
    paths: &[&Path],
    config: &Arc<Config>,
) -> Result<Vec<PathBuf>, String> {
    // Without `./`, a name that starts with a colon would be read as a pattern.
    let spelled = |path: &Path| format!("./{}\0", path.to_string_lossy());
    let question = String::from_iter(paths.iter().map(|path| spelled(path)));
    let git = Git::at(folder, config);
    let answer = git.feed(&["check-ignore", "-z", "--stdin"], &question, &[0, 1]).await?;
    let ignored = std::collections::HashSet::<&str>::from_iter(answer.split_inclusive('\0'));
    Ok(paths.iter().filter(|path| ignored.contains(&*spelled(path))).map(PathBuf::from).collect())
}

/// Whether the index or any commit has one of `paths`, or a file below one. In doubt, it has.
pub(crate) async fn has_ever_held(git: &Git, paths: &[&Path]) -> bool {
    let names = Vec::from_iter(paths.iter().map(|it| format!(":(literal){}", it.display())));
    let finds = async |question: &[&str]| {
        let words = question.iter().copied().chain(names.iter().map(String::as_str));
        !git.run(&Vec::from_iter(words)).await.is_ok_and(|found| found.is_empty())
    };
    let in_commits = ["rev-list", "--all", "--reflog", "--full-history", "--max-count=1", "--"];
    !names.is_empty() && (finds(&["ls-files", "--"]).await || finds(&in_commits).await)
}

/// Such as `2.39.5`, with whatever its maker has added.
pub async fn version(folder: &Path, config: &Arc<Config>) -> Result<String, String> {
    // It reads no repository, so it runs none of one's programs.
    let git = Git { may_run_own_programs: true, ..Git::at(folder, config) };
    Ok(git.run(&["version"]).await?.trim_start_matches("git version ").into())
}

impl Repository {
    pub async fn around(folder: &Path, config: &Arc<Config>) -> Result<Self, String> {
        let question = [
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
            "HEAD",
        ];
        let answer = Git::at(folder, config).run(&question).await.map_err(|error| {
            format!("{} is not in a git repository that has a commit ({error})", folder.display())
        })?;
        let [checkout, git_dir, common, head] = answer.lines().collect::<Vec<_>>()[..] else {
            return Err(
                "git did not describe the repository; version 2.31 or later is needed".into()
            );
        };
        let canonical =
            |path: &str| Path::new(path).real_path().map_err(|error| format!("{path}: {error}"));
        let (is_linked, checkout, common) =
            (git_dir != common, canonical(checkout)?, canonical(common)?);
        // A submodule's or a bare repository's git folder lies in no checkout of its own.
        let main = common.parent().filter(|_| is_linked && common.ends_with(".git"));
        let main = main.unwrap_or(&checkout).to_owned();
        let subfolder = folder.strip_prefix(&checkout).unwrap_or(Path::new("")).to_owned();
        let git = Git::at(&checkout, config);
        Ok(Self { git, checkout, subfolder, main, common, head: head.into() })
    }

    /// Where a new worktree for `branch` would be, for a session that comes from this folder.
    pub fn place_for(&self, branch: &str) -> WorktreePlace {
        WorktreePlace {
            path: self.main.join(WORKTREES).join(branch.replace('/', "-")),
            branch: branch.into(),
            owns_branch: true,
            base: self.head.clone(),
            subfolder: self.subfolder.clone(),
            from: self.checkout.iter().chain(&self.subfolder).collect(),
            repository: self.common.clone(),
            copy_of: None,
        }
    }

    /// Once the user has agreed. It holds for the worktrees that are opened from here on.
    pub fn allow_own_programs(&mut self) {
        self.git.may_run_own_programs = true;
    }

    /// Whether coddy made the worktree, and so may remove it.
    pub fn manages(&self, path: &Path) -> bool {
        path.parent() == Some(&self.main.join(WORKTREES))
    }

    pub async fn list(&self) -> Result<Vec<Listed>, String> {
        let listing = self.git.run(&["worktree", "list", "--porcelain"]).await?;
        let entry = |block: &str| {
            let value = |key| block.lines().find_map(|line| line.strip_prefix(key));
            Some(Listed {
                path: value("worktree ")?.into(),
                branch: value("branch refs/heads/").map(str::to_owned),
            })
        };
        Ok(listing.split("\n\n").filter_map(entry).collect())
    }

    pub async fn has_branch(&self, name: &str) -> bool {
        self.commit_of(&format!("refs/heads/{name}")).await.is_some()
    }

    pub(super) async fn commit_of(&self, name: &str) -> Option<String> {
        let commit = format!("{name}^{{commit}}");
        let question = ["rev-parse", "--verify", "--quiet", "--end-of-options", &commit];
        self.main_git().run(&question).await.ok()
    }

    /// The name and the fetched commit of the default branch of `origin`, if there is one.
    pub async fn origins_default(&self, fetches: bool) -> Option<(String, String)> {
        let name =
            self.git.run(&["symbolic-ref", "--short", "refs/remotes/origin/HEAD"]).await.ok()?;
        if fetches
            && let Err(error) =
                self.git.run(&["fetch", "--quiet", "--no-recurse-submodules", "origin"]).await
        {
            tracing::warn!("{error}");
        }
        Some((name.trim_start_matches("origin/").to_owned(), self.commit_of(&name).await?))
    }

    /// Checks the branch out, making it at the base unless it exists. A checkout that fails or is
    /// cancelled leaves nothing.
    pub async fn add(
        &self,
        at: &WorktreePlace,
        cancel: &CancellationToken,
    ) -> Result<Worktree, String> {
        let (path, branch, base) = (&at.path, &*at.branch, &*at.base);
        let git = self.main_git();
        let reference = format!("refs/heads/{branch}");
        if branch.starts_with('-') || git.run(&["check-ref-format", &reference]).await.is_err() {
            return Err(format!("{branch:?} is not a valid branch name"));
        }
        let is_new = !self.has_branch(branch).await;
        let place = path.to_str().ok_or("the repository's path is not UTF-8")?;
        let how = if is_new {
            vec!["--no-track", "-b", branch, place, base]
        } else {
            vec![place, branch]
        };
        let lock = self.lock().await?;
        if path.symlink_metadata().is_ok() {
            return Err(format!("{place} exists already; remove it, or choose another branch"));
        }
        // A worktree whose folder was deleted by hand would block its place and its branch.
        if !is_new {
            let _ = git.run(&["worktree", "remove", "--force", place]).await;
        }
        git.run(&[vec!["worktree", "add", "--quiet", "--no-checkout"], how].concat()).await?;
        drop(lock);
        let worktree = Worktree::at(self, at)?;
        // Only this step can take long, and git's bookkeeping above must not be cut short.
        let filled = cancel.run_until_cancelled(worktree.fill()).await;
        if let Err(error) = filled.unwrap_or_else(|| Err("the checkout was cancelled".into())) {
            let _ = worktree.remove(is_new).await;
            return Err(error);
        }
        Ok(worktree)
    }

    /// For the bookkeeping of worktrees, which no child's checkout may influence.
    pub(super) fn main_git(&self) -> Git {
        let may_run_own_programs = self.git.may_run_own_programs;
        Git { may_run_own_programs, ..Git::at(&self.main, &self.git.config) }
    }

    /// Git's own bookkeeping of worktrees does not bear two changes at once, from any process.
    pub(super) async fn lock(&self) -> Result<impl Sized + use<>, String> {
        static IN_PROCESS: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let (turn, main) = (IN_PROCESS.lock().await, self.main.clone());
        let locked = tokio::task::spawn_blocking(move || {
            let root = main.join(WORKTREES);
            let is_inside = |dir: &Path| {
                dir.symlink_metadata().is_err()
                    || dir.real_path().is_ok_and(|real| real.starts_with(&main))
            };
            if !root.ancestors().take(2).all(is_inside) {
                return Err(std::io::Error::other("it is a link that leaves the checkout"));
            }
            fs::create_dir_all(&root)?;
            let ignore = root.join(".gitignore");
            if ignore.symlink_metadata().is_err() {
                fs::write(&ignore, "*\n")?;
            }
            File::open(ignore).and_then(|file| file.lock().map(|()| Locked(file)))
        });
        let file = locked.await.unwrap_or_else(|panic| Err(panic.into()));
        let root = self.main.join(WORKTREES);
        let failed = |error| format!("cannot keep worktrees in {}: {error}", root.display());
        Ok((file.map_err(failed)?, turn))
    }
}
