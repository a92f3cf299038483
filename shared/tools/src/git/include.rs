//! `.worktreeinclude`: files that git ignores and a worktree needs, such as `.env`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::Worktree;
use super::program::Git;
use super::repository::NOT_WORKTREES;

const PIECE_BYTES: u64 = 256 << 10;

pub(super) async fn copy(worktree: &Worktree) -> Result<(), String> {
    let main = worktree.repository.main_git();
    let wanted =
        ignored(&worktree.git, ignored(&main, matching(&main, worktree).await?).await?).await?;
    for name in wanted {
        let (from, to) = (main.dir.join(&name), worktree.path.join(&name));
        // A link in the checkout must not take the copy elsewhere.
        let through_link =
            to.ancestors().take_while(|dir| *dir != worktree.path).any(Path::is_symlink);
        if from.symlink_metadata().is_ok_and(|file| file.is_file()) && !through_link && !to.exists()
        {
            let copied =
                to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::copy(&from, &to));
            copied.map_err(|error| format!("cannot copy {name} into the worktree: {error}"))?;
        }
    }
    Ok(())
}

/// The included files that differ from the main checkout's, or that it lacks. They are work.
pub(super) async fn changed(worktree: &Worktree) -> Result<Vec<String>, String> {
    let mut names = ignored(&worktree.git, matching(&worktree.git, worktree).await?).await?;
    let folders = [&worktree.path, &worktree.repository.main];
    names.retain(|name| differ(folders.map(|dir| dir.join(name))).unwrap_or(true));
    Ok(names)
}

/// A piece at a time, since a file may be larger than the memory.
pub(super) fn differ(paths: [PathBuf; 2]) -> io::Result<bool> {
    let [ours, theirs] = paths.map(|path| path.is_file().then(|| File::open(path)).transpose());
    let (ours, theirs) = match (ours?, theirs?) {
        (Some(ours), Some(theirs)) => (ours, theirs),
        (ours, theirs) => return Ok(ours.is_some() || theirs.is_some()),
    };
    let next = |file: &File| {
        let mut piece = Vec::new();
        file.take(PIECE_BYTES).read_to_end(&mut piece).map(|_| piece)
    };
    loop {
        match (next(&ours)?, next(&theirs)?) {
            (ours, theirs) if ours != theirs => return Ok(true),
            (ours, _) if ours.is_empty() => return Ok(false),
            _ => {}
        }
    }
}

async fn matching(git: &Git, worktree: &Worktree) -> Result<Vec<String>, String> {
    let list = worktree.repository.main.join(".worktreeinclude");
    if !list.is_file() {
        return Ok(Vec::new());
    }
    let from = format!("--exclude-from={}", list.display());
    git.fields(&["ls-files", "-z", "--others", "--ignored", &from, "--", NOT_WORKTREES]).await
}

async fn ignored(git: &Git, names: Vec<String>) -> Result<Vec<String>, String> {
    if names.is_empty() {
        return Ok(names);
    }
    let answer =
        git.feed(&["check-ignore", "-z", "--stdin"], &(names.join("\0") + "\0"), &[0, 1]).await?;
    Ok(answer.split_terminator('\0').map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_compared_to_their_last_byte() {
        let dir = tempfile::tempdir().unwrap();
        for (name, end) in [("a", "1"), ("same", "1"), ("other", "2"), ("shorter", "")] {
            fs::write(dir.path().join(name), "x".repeat(2 * PIECE_BYTES as usize) + end).unwrap();
        }
        let differs = |name| differ(["a", name].map(|it| dir.path().join(it))).unwrap();
        assert_eq!(["same", "other", "shorter", "absent"].map(differs), [false, true, true, true]);
    }
}
