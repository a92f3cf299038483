//! The folder under which approvals are kept.

use std::path::{Path, PathBuf};

use coddy_config::{RealPath, canonical, checkout_of};

use crate::file;

const MAX_GIT_FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Project {
    /// The working folder, with links resolved.
    pub checkout: PathBuf,
    /// The same, or in a linked git worktree the matching folder of the main checkout.
    pub key: PathBuf,
}

impl Project {
    pub fn of(cwd: &Path) -> Self {
        let checkout = canonical(cwd);
        Self { key: in_main_checkout(&checkout).unwrap_or_else(|| checkout.clone()), checkout }
    }

    pub fn is_linked_worktree(&self) -> bool {
        self.key != self.checkout
    }
}

/// Anyone can write a `.git` file, so it counts only if the main checkout's storage names it too.
fn in_main_checkout(folder: &Path) -> Option<PathBuf> {
    let root = checkout_of(folder)?;
    let pointer = root.join(".git");
    let storage = root.join(read(&pointer)?.strip_prefix("gitdir:")?.trim()).real_path().ok()?;
    let named = storage.join(read(&storage.join("gitdir"))?.trim()).real_path().ok()?;
    let git_dir = storage.parent().filter(|each| each.ends_with(".git/worktrees"))?.parent()?;
    if named != pointer || !has_checkout_around_it(git_dir) {
        return None;
    }
    Some(git_dir.parent()?.iter().chain(folder.strip_prefix(root).ok()?).collect())
}

/// A folder named `.git` can still be bare, or keep its files elsewhere.
fn has_checkout_around_it(git_dir: &Path) -> bool {
    let Some(config) = read(&git_dir.join("config")) else { return false };
    let mut settings = config.lines().filter_map(|line| line.split_once('='));
    !settings.any(|(key, value)| {
        matches!((key.trim(), value.trim()), ("bare", "true") | ("worktree", _))
    })
}

fn read(path: &Path) -> Option<String> {
    String::from_utf8(file::read_bounded(path, MAX_GIT_FILE_BYTES).ok()?).ok()
}
