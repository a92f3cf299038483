//! A linked worktree that an earlier version made for an isolated child: its work, and its end.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::Config;
use coddy_store::{Change, Content, FileKind, Version, WorktreePlace};

use super::listing::{fields, path};
use super::program::Git;
use super::{Findings, Repository, Worktree};
use crate::copy::Work;
use crate::snapshot::{Tree, with_folders};
use crate::workspace::is_surely_cache;

pub struct OldWorktree {
    place: WorktreePlace,
    repository: Repository,
    /// `None` once its folder has been deleted. Its branch may still hold work.
    worktree: Option<Worktree>,
}

impl OldWorktree {
    pub async fn open(place: &WorktreePlace, config: &Arc<Config>) -> Result<Self, String> {
        // Not from the folder that it came from, which may be another child's.
        let main = place.path.ancestors().nth(3).ok_or("its worktree is in no repository")?;
        let repository = Repository::around(main, config).await?;
        if !repository.manages(&place.path) {
            return Err(format!("{} is not a worktree of coddy's", place.path.display()));
        }
        let worktree = place.path.exists().then(|| Worktree::at(&repository, place)).transpose()?;
        Ok(Self { place: place.clone(), repository, worktree })
    }

    /// What differs from the commit that it started from: committed, uncommitted or untracked.
    pub async fn work(&self) -> Result<Work, String> {
        let Some(worktree) = &self.worktree else {
            let has_branch = self.repository.has_branch(&self.place.branch).await;
            let changes = if has_branch { self.on_branch().await? } else { Vec::new() };
            return Ok(Work { changes: changes.into_iter().collect(), unlandable: Vec::new() });
        };
        let findings = super::inspect(worktree).await;
        if let Some(doubt) = findings.hold.as_ref().filter(|_| findings.is_in_doubt) {
            return Err(format!("cannot look into {}: {doubt}", worktree.path.display()));
        }
        let changes = match findings.has_stepped_back {
            true => self.on_branch().await?,
            false => self.in_files(worktree).await?,
        };
        let unlandable = self.unlandable(worktree, findings).await?;
        Ok(Work { changes: changes.into_iter().collect(), unlandable })
    }

    /// Deletes it, whatever it holds.
    pub async fn remove(&self, with_branch: bool) -> Result<(), String> {
        let git = self.repository.main_git();
        match &self.worktree {
            Some(worktree) => {
                super::inspect::occupant(worktree).map_or(Ok(()), Err)?;
                worktree.remove(false).await?;
            }
            // git may still list it, and would then keep its branch.
            None => {
                let path = self.place.path.to_string_lossy();
                let _ = git.run(&["worktree", "remove", "--force", &path]).await;
            }
        }
        if with_branch && self.repository.has_branch(&self.place.branch).await {
            git.run(&["branch", "--delete", "--force", "--", &self.place.branch]).await?;
        }
        Ok(())
    }

    /// Whether its branch is still at the commit that it started from, or gone.
    pub async fn has_no_commits(&self) -> bool {
        let tip = self.repository.commit_of(&format!("refs/heads/{}", self.place.branch)).await;
        tip.is_none_or(|tip| tip == self.place.base)
    }

    async fn on_branch(&self) -> Result<Vec<Change>, String> {
        let (git, tip) = (self.repository.main_git(), format!("refs/heads/{}", self.place.branch));
        let mut changes = Vec::new();
        for (path, [before, after]) in differences(&git, &[&self.place.base, &tip]).await? {
            let (before, after) =
                (blob(&git, &path, before).await?, blob(&git, &path, after).await?);
            changes.push(Change { path, before, after });
        }
        Ok(changes)
    }

    async fn in_files(&self, worktree: &Worktree) -> Result<Vec<Change>, String> {
        let git = &worktree.git;
        let mut differing = differences(git, &[&self.place.base]).await?;
        let others =
            git.bytes(&["ls-files", "-z", "--others", "--exclude-standard"], b"", &[0]).await?;
        let is_left_by_a_tool =
            |name: &Path| with_folders(name).any(|it| is_surely_cache(&worktree.path.join(it)));
        for name in fields(&others).map(path).filter(|it| !is_left_by_a_tool(it)) {
            differing.entry(name).or_default();
        }
        let tree = Tree::at(&worktree.path).map_err(|error| error.to_string())?;
        let mut changes = Vec::new();
        for (path, [before, _]) in differing {
            let stat =
                tree.stat(&path).filter(|_| path.parent().is_some_and(|it| tree.holds_folder(it)));
            let after = stat.map(|stat| tree.version(&path, &stat)).transpose();
            let after = after.map_err(|error| format!("{}: {error}", path.display()))?;
            changes.push(Change { before: blob(git, &path, before).await?, after, path });
        }
        Ok(changes)
    }

    async fn unlandable(
        &self,
        worktree: &Worktree,
        findings: Findings,
    ) -> Result<Vec<String>, String> {
        let branch = format!("refs/heads/{}", self.place.branch);
        let (landed, other) =
            if findings.has_stepped_back { (&*branch, "HEAD") } else { ("HEAD", &*branch) };
        let visited = String::from_iter(
            super::inspect::visited(worktree)?.iter().map(|it| format!("{it}\n")),
        );
        let question = ["rev-list", "-1", "--ignore-missing", "--stdin", other, "--not", landed];
        let stray = worktree.git.feed(&question, &visited, &[0]).await?;
        let stray =
            (!stray.is_empty()).then(|| format!("the commit {stray}, which its files lack"));
        let ignored = findings.included.iter().chain(&findings.unseen);
        let ignored = ignored.map(|name| format!("the ignored file {name:?}"));
        Ok(ignored.chain(findings.hold).chain(stray).collect())
    }
}

/// A file in git: its kind and its object.
type Side = Option<(FileKind, String)>;

async fn differences(git: &Git, commits: &[&str]) -> Result<BTreeMap<PathBuf, [Side; 2]>, String> {
    let diff = ["diff", "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=all"];
    let output = git
        .bytes(&[&diff[..], &["--end-of-options"], commits, &["--"]].concat(), b"", &[0])
        .await?;
    let side = |mode: &str, object: &str| {
        let kind = match mode.trim_start_matches(':') {
            "100644" => FileKind::File,
            "100755" => FileKind::Executable,
            "120000" => FileKind::Link,
            _ => return None,
        };
        Some((kind, object.to_owned()))
    };
    let mut found = BTreeMap::new();
    for [facts, name] in Vec::from_iter(fields(&output)).as_chunks().0 {
        let facts = String::from_utf8_lossy(facts);
        if let [old_mode, new_mode, old, new, ..] = Vec::from_iter(facts.split(' '))[..] {
            found.insert(path(name), [side(old_mode, old), side(new_mode, new)]);
        }
    }
    Ok(found)
}

/// As a checkout would write it.
async fn blob(git: &Git, path: &Path, side: Side) -> Result<Option<Version>, String> {
    let Some((kind, object)) = side else { return Ok(None) };
    let name = format!("--path={}", path.display());
    let question = match kind {
        FileKind::Link => vec!["cat-file", "blob", &object],
        _ => vec!["cat-file", "--filters", &name, &object],
    };
    Ok(Some(Version::new(kind, Content::new(git.bytes(&question, b"", &[0]).await?))))
}
