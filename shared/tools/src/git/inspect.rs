//! What a worktree holds. When in doubt it holds work: a wrong "no" would delete it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::repository::NOT_INTO_SUBMODULES;
use super::{Worktree, include, unseen};
use crate::workspace::is_surely_cache;

const MAX_NAMED: usize = 10;
const MAX_HEAD_LOG_BYTES: u64 = 16 << 20;

#[derive(Debug, Default)]
pub struct Findings {
    /// Files of `.worktreeinclude` that differ from the main checkout's.
    pub included: Vec<String>,
    /// Ignored paths and submodules' folders that hold more than caches and build output.
    pub unseen: Vec<String>,
    pub has_uncommitted: bool,
    /// A commit was made or checked out, wherever it is now.
    pub has_commits: bool,
    /// Why it may not be removed even on request.
    pub hold: Option<String>,
    /// What git ignores there, and so would go with it.
    pub ignored: Vec<String>,
    /// Its head is back at the base and clean, and its work is on the branch that it began on.
    pub has_stepped_back: bool,
    /// `None` on a detached head.
    pub branch: Option<String>,
    /// git could not be asked.
    pub is_in_doubt: bool,
}

impl Findings {
    /// A sentence on the ignored files, with a space before it. Empty if there are none.
    pub fn what_goes_with_it(&self) -> String {
        if self.ignored.is_empty() {
            return String::new();
        }
        format!(" Ignored files went with it: {}.", named(&self.ignored))
    }

    /// No commit or snapshot would save these files, so they keep it even on request.
    pub fn unseen_work(&self) -> Option<String> {
        (!self.unseen.is_empty()).then(|| {
            format!(
                "it has files that git does not see, to be moved or deleted first: {}",
                named(&self.unseen)
            )
        })
    }

    pub fn why_it_stays(&self) -> Option<String> {
        let commits = self.has_commits.then_some("it has commits");
        let uncommitted = self.has_uncommitted.then_some("it has uncommitted changes");
        match (self.hold.as_deref().or(commits).or(uncommitted), self.unseen_work()) {
            (Some(why), Some(unseen)) => Some(format!("{why}, and {unseen}")),
            (why, unseen) => why.map(str::to_owned).or(unseen),
        }
    }
}

fn named(paths: &[String]) -> String {
    coddy_config::text::some_of(paths.iter().map(|it| format!("{it:?}")), MAX_NAMED)
}

pub async fn inspect(worktree: &Worktree) -> Findings {
    look(worktree).await.unwrap_or_else(|doubt| Findings {
        hold: Some(doubt),
        is_in_doubt: true,
        branch: Some(worktree.branch.clone()),
        ..Findings::default()
    })
}

/// Whether every commit of its head is held by some ref, and so survives it.
pub async fn head_is_held(worktree: &Worktree) -> bool {
    let holders = worktree.git.run(&["for-each-ref", "--count=1", "--contains", "HEAD"]).await;
    holders.is_ok_and(|refs| !refs.is_empty())
}

async fn look(worktree: &Worktree) -> Result<Findings, String> {
    let status = [
        "status",
        "-z",
        "--porcelain",
        "--no-renames",
        "--untracked-files=normal",
        "--ignored=matching",
        NOT_INTO_SUBMODULES,
    ];
    let own_branch = format!("refs/heads/{}", worktree.branch);
    let tips = ["rev-parse", "HEAD", &own_branch];
    let (status, index, tips, branch, included) = tokio::join!(
        worktree.git.fields(&status),
        worktree.git.fields(&["ls-files", "-z", "-v", "--stage"]),
        worktree.git.run(&tips),
        worktree.git.run(&["symbolic-ref", "--quiet", "--short", "HEAD"]),
        include::changed(worktree),
    );
    let (status, index, tips, included) = (status?, index?, tips?, included?);
    let is_left_by_a_tool = |name: &str| is_surely_cache(&worktree.path.join(name));
    let (ignored, changed): (Vec<_>, Vec<_>) = status.iter().partition(|entry| {
        entry.starts_with("!! ") || entry.strip_prefix("?? ").is_some_and(is_left_by_a_tool)
    });
    let name = |entry: &String| entry.get(3..).unwrap_or_default().to_owned();
    let ignored: Vec<_> = ignored.into_iter().map(name).collect();
    let hold = hold(worktree, &index, status.iter().map(name));
    let others = Vec::from_iter(ignored.iter().filter(|it| !included.contains(it)).cloned());
    let owned = worktree.clone();
    let unseen = tokio::task::spawn_blocking(move || unseen::work(&owned, &others, &index));
    let unseen = unseen.await.map_err(|error| error.to_string())?;
    Ok(Findings {
        unseen,
        has_uncommitted: !changed.is_empty() || !included.is_empty(),
        has_commits: tips.lines().any(|tip| tip != worktree.base)
            || visited(worktree)?.iter().any(|commit| *commit != worktree.base),
        ignored,
        has_stepped_back: changed.is_empty()
            && tips.lines().map(|tip| tip == worktree.base).eq([true, false]),
        branch: branch.ok(),
        is_in_doubt: false,
        hold,
        included,
    })
}

/// Where its head has been, which shows commits on other branches and those reset away.
pub(super) fn visited(worktree: &Worktree) -> Result<BTreeSet<String>, String> {
    let log = worktree.git_dir.join("logs/HEAD");
    if log.metadata().is_ok_and(|file| file.len() > MAX_HEAD_LOG_BYTES) {
        let limit = MAX_HEAD_LOG_BYTES >> 20;
        return Err(format!("the log of its head is over {limit} MiB; look at it with git"));
    }
    let log = log.is_file().then(|| fs::read(log).ok()).flatten().unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    Ok(log.lines().filter_map(|line| line.split(' ').nth(1)).map(str::to_owned).collect())
}

/// `index` has entries of `ls-files -v --stage`, and `others` what `status` lists.
fn hold(
    worktree: &Worktree,
    index: &[String],
    mut others: impl Iterator<Item = String>,
) -> Option<String> {
    let is_repository =
        |name: &str| worktree.path.join(name).join(".git").symlink_metadata().is_ok();
    let of_index = index.iter().find_map(|entry| {
        let (facts, name) = entry.split_once('\t')?;
        let is_overlooked =
            !facts.starts_with(['H', 'M']) && worktree.path.join(name).symlink_metadata().is_ok();
        let is_submodule = facts.contains(" 160000 ") && is_repository(name);
        (is_overlooked || is_submodule).then(|| format!("git status cannot vouch for {name:?}"))
    });
    let nested = || {
        let name = others.find(|name| is_repository(name))?;
        Some(format!("{name:?} is a repository of its own"))
    };
    of_index.or_else(nested).or_else(|| occupant(worktree))
}

/// Who else has a claim on it.
pub(super) fn occupant(worktree: &Worktree) -> Option<String> {
    let locked = worktree.git_dir.join("locked").exists().then(|| "it is locked".to_owned());
    locked.or_else(|| user_of(&worktree.path).map(|pid| format!("process {pid} is using it")))
}

/// A process whose working folder is inside `dir`, where the system shows that.
fn user_of(dir: &Path) -> Option<u32> {
    fs::read_dir("/proc").ok()?.flatten().find_map(|entry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        fs::read_link(entry.path().join("cwd")).ok()?.starts_with(dir).then_some(pid)
    })
}
