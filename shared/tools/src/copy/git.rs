//! A copy's own git. It borrows the user's history and can change none of it.
//!
//! The child can write this git folder, so git runs on it only inside the copy's sandbox, and
//! what coddy relies on is kept in a record beside it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::Config;
use coddy_config::atomic::{self, Durability};
use serde::{Deserialize, Serialize};

use super::git_seed::{self, Seeded};
use crate::git::{Git, Repository};
use crate::sandbox::{Layout, Mount, Sandbox};
use crate::snapshot::remove;

const RECORD: &str = "record.json";
const START: &str = "The user's uncommitted work, as the subagent found it";
const END: &str = "Work of a subagent";
const OUTGOING: &str = "refs/coddy/work";
const BUNDLE: &str = "work.bundle";

pub enum GitOrigin {
    Checkout(Repository),
    /// Its parent's git cannot be trusted, so it too starts from the user's.
    Copy(OwnGit),
}

#[derive(Clone)]
pub struct OwnGit {
    dir: PathBuf,
    files: PathBuf,
    config: Arc<Config>,
    record: Record,
}

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    /// The user's.
    checkout: PathBuf,
    branch: String,
    has_history: bool,
    is_nested: bool,
    /// Each submodule before the repository around it.
    repositories: Vec<Seeded>,
    /// The commit at which coddy left the user's branch of this name.
    published: Option<String>,
    /// The commit to which it was about to move that branch. A kill may have come before or after.
    #[serde(default)]
    publishing: Option<String>,
}

impl OwnGit {
    /// Without history, it holds nothing but what is in `files`.
    pub async fn create(
        dir: &Path,
        files: &Path,
        origin: &GitOrigin,
        branch: &str,
        (has_history, withheld): (bool, &[PathBuf]),
        config: &Arc<Config>,
    ) -> Result<Self, String> {
        let (checkout, has_history, is_nested) = match origin {
            GitOrigin::Checkout(repository) => (&repository.checkout, has_history, false),
            GitOrigin::Copy(Self { record, .. }) => {
                (&record.checkout, has_history && record.has_history, true)
            }
        };
        remove(dir).map_err(cannot_keep)?;
        let repositories =
            git_seed::seed(checkout, dir, branch, (has_history, withheld), config).await?;
        let has_history = repositories.last().is_some_and(|top| !top.borrowed.is_empty());
        let (checkout, branch) = (checkout.clone(), branch.to_owned());
        let record = Record {
            checkout,
            branch,
            has_history,
            is_nested,
            repositories,
            published: None,
            publishing: None,
        };
        record.save(dir)?;
        let own = Self { dir: dir.into(), files: files.into(), config: config.clone(), record };
        // A sandbox covers each with the way to its git folder. Outside they lead nowhere, so
        // that a person who looks into the copy does not run the child's git settings.
        own.write_pointers(|_| Vec::new())?;
        Ok(own)
    }

    pub fn open(dir: &Path, files: &Path, config: &Arc<Config>) -> Result<Self, String> {
        let record = Record::load(dir)?;
        Ok(Self { dir: dir.into(), files: files.into(), config: config.clone(), record })
    }

    pub fn mount(&self, layout: &mut Layout) {
        for repository in &self.record.repositories {
            let at = layout.seen_at.join(&repository.name).join(".git");
            layout.writable.push(repository.git_dir());
            layout.read_only.push(Mount { source: repository.pointer(), at });
            let lent = |(source, at): &(PathBuf, PathBuf)| Mount {
                source: source.clone(),
                at: at.clone(),
            };
            layout.read_only.extend(repository.borrowed.iter().map(lent));
        }
    }

    /// Where no mount shows git the way to its folders, the `.git` files have to.
    pub fn connect(&self, sandbox: &Sandbox) -> Result<(), String> {
        match sandbox.is_sealed() {
            true => Ok(()),
            false => self.write_pointers(|it| fs::read(it.pointer()).unwrap_or_default()),
        }
    }

    /// Commits the files as they are, so that the child's diff is its own, and no reset or stash
    /// of its can take out the user's work.
    pub async fn commit_start(&self, sandbox: &Arc<Sandbox>) -> Result<(), String> {
        self.connect(sandbox)?;
        for repository in &self.record.repositories {
            let git = self.git(repository, sandbox);
            let filtered = repository.filtered_files(&git).await?;
            if !filtered.is_empty() {
                let again = ["--literal-pathspecs", "add", "--renormalize"];
                let from_input = ["--pathspec-from-file=-", "--pathspec-file-nul"];
                git.feed(&[&again[..], &from_input].concat(), &filtered, &[0]).await?;
            }
            if let Some(commit) = commit_all(&git, START).await? {
                git.run(&["update-ref", "-m", START, "HEAD", &commit]).await?;
            }
        }
        Ok(())
    }

    /// Work that is in its git and not among its files, and so cannot land.
    pub async fn strays(&self, sandbox: &Arc<Sandbox>) -> Vec<String> {
        let mut strays = Vec::new();
        for repository in &self.record.repositories {
            let (git, known) = (self.git(repository, sandbox), repository.known_commits());
            let others = ["--exclude=refs/coddy/*", "--all", "--stdin", "--not", "HEAD"];
            let ask = [&["log", "--max-count=1", "--source", "--format=%S"], &others[..]].concat();
            match git.feed(&ask, &known, &[0]).await {
                Ok(name) if name.is_empty() => {}
                Ok(name) => strays.push(format!("commits on {name}")),
                Err(_) if !repository.git_dir().join("objects").exists() => {}
                Err(why) => strays.push(format!("commits that cannot be looked at ({why})")),
            }
        }
        strays
    }

    /// Puts the copy's commits and files on the user's branch of the same name, which it returns.
    /// `None` where that branch would be wrong: unrelated, not encrypted, or short of objects.
    pub async fn publish(&self, sandbox: &Arc<Sandbox>) -> Result<Option<String>, String> {
        let mut record = Record::load(&self.dir)?;
        let Some(top) = record.repositories.last() else { return Ok(None) };
        let (git, user) = (self.git(top, sandbox), Git::at(&record.checkout, &self.config));
        if record.is_nested || !record.has_history || !record.is_ours_to_move(&user).await {
            return Ok(None);
        }
        let tip = commit_all(&git, END).await?.unwrap_or_else(|| "HEAD".into());
        if top.has_new_lfs_objects() || !top.filtered_files(&git).await?.is_empty() {
            return Ok(None);
        }
        git.run(&["update-ref", OUTGOING, &tip]).await?;
        let (made, taken) = (top.git_dir().join(BUNDLE), self.dir.join(BUNDLE));
        let bundle = ["bundle", "create", "--quiet", &made.to_string_lossy(), OUTGOING, "--stdin"];
        git.feed(&bundle, &top.known_commits(), &[0]).await?;
        fs::rename(made, &taken).map_err(cannot_keep)?;
        if !taken.symlink_metadata().is_ok_and(|it| it.is_file()) {
            return Err("its bundle of commits is no file".into());
        }
        let heads = user.run(&["bundle", "unbundle", &taken.to_string_lossy()]).await;
        fs::remove_file(&taken).map_err(cannot_keep)?;
        let tip = heads?.chars().take_while(char::is_ascii_hexdigit).collect::<String>();
        if record.publishing.is_some() {
            record.published = record.tip(&user).await;
        }
        record.publishing = Some(tip.clone());
        record.save(&self.dir)?;
        user.change_branch(&["--force", "--no-track", &record.branch, &tip], &[0]).await?;
        (record.published, record.publishing) = (Some(tip), None);
        record.save(&self.dir)?;
        Ok(Some(record.branch))
    }

    /// Deletes the user's branch, unless they have moved it or have it checked out.
    pub async fn unpublish(dir: &Path, config: &Arc<Config>) -> Result<(), String> {
        let has_branch = |it: &Record| it.published.is_some() || it.publishing.is_some();
        let Some(record) = Record::load(dir).ok().filter(has_branch) else {
            return Ok(());
        };
        let user = Git::at(&record.checkout, config);
        if record.tip(&user).await.is_some_and(|tip| record.is_own(&tip)) {
            user.change_branch(&["--quiet", "-D", &record.branch], &[0, 1]).await?;
        }
        Ok(())
    }

    fn git(&self, repository: &Seeded, sandbox: &Arc<Sandbox>) -> Git {
        Git {
            git_dir: Some(repository.git_dir()),
            sandbox: Some(sandbox.clone()),
            may_run_own_programs: sandbox.is_sealed(),
            ..Git::at(&self.files.join(&repository.name), &self.config)
        }
    }

    fn write_pointers(&self, content: impl Fn(&Seeded) -> Vec<u8>) -> Result<(), String> {
        let write = |repository: &Seeded| {
            let folder = self.files.join(&repository.name);
            if folder.ancestors().take_while(|it| *it != self.files).any(Path::is_symlink) {
                return Err(io::Error::other(format!("{} is a link", folder.display())));
            }
            fs::create_dir_all(&folder)?;
            let pointer = folder.join(".git");
            remove(&pointer)?;
            io::Write::write_all(&mut File::create_new(pointer)?, &content(repository))
        };
        self.record.repositories.iter().try_for_each(write).map_err(cannot_keep)
    }
}

impl Record {
    fn load(dir: &Path) -> Result<Self, String> {
        let stored = fs::read(dir.join(RECORD)).map_err(cannot_keep)?;
        serde_json::from_slice(&stored).map_err(|error| cannot_keep(error.into()))
    }

    fn save(&self, dir: &Path) -> Result<(), String> {
        let content = serde_json::to_vec(self).map_err(|error| cannot_keep(error.into()))?;
        atomic::replace(&dir.join(RECORD), &content, Durability::Lazy).map_err(cannot_keep)
    }

    async fn tip(&self, user: &Git) -> Option<String> {
        let name = format!("refs/heads/{}", self.branch);
        user.run(&["rev-parse", "--verify", "--quiet", &name]).await.ok()
    }

    async fn is_ours_to_move(&self, user: &Git) -> bool {
        self.tip(user).await.is_none_or(|tip| self.is_own(&tip))
    }

    fn is_own(&self, tip: &str) -> bool {
        [&self.published, &self.publishing].iter().any(|own| own.as_deref() == Some(tip))
    }
}

/// A commit of all files on top of the head, which stays where it is. `None` if nothing differs.
async fn commit_all(git: &Git, message: &str) -> Result<Option<String>, String> {
    // A nested repository without commits fails this, and only for itself.
    git.feed(&["add", "--all", "--ignore-errors"], "", &[0, 1]).await?;
    let of_head = ["rev-parse", "--verify", "--quiet", "HEAD^{tree}"];
    let (tree, was) = tokio::join!(git.run(&["write-tree"]), git.run(&of_head));
    if tree == was {
        return tree.map(|_| None);
    }
    let tree = tree?;
    let mut commit = vec!["commit-tree", "--no-gpg-sign", "-m", message, &tree];
    if was.is_ok() {
        commit.extend(["-p", "HEAD"]);
    }
    git.run(&commit).await.map(Some)
}

pub(super) fn cannot_keep(error: io::Error) -> String {
    format!("cannot keep the copy's git folder: {error}")
}
