//! What differs between a worktree and its base: committed, uncommitted or untracked.

use std::fs::File;
use std::io;

use coddy_store::ChangedFile;
use tempfile::NamedTempFile;

use super::Worktree;
use super::program::Git;
use super::repository::NOT_INTO_SUBMODULES;

pub struct Changes {
    pub files: Vec<ChangedFile>,
    /// `None` when it is too large.
    pub patch: Option<String>,
}

impl Worktree {
    /// With `tip`, what that branch holds instead.
    pub async fn changes(&self, tip: Option<&str>) -> Result<Changes, String> {
        let index = self.copy_index().map_err(|error| format!("cannot read its index: {error}"))?;
        let git = Git { index: Some(index.path().to_owned()), ..self.git.clone() };
        // `add` would run git in each submodule, under that one's settings.
        let entries = git.fields(&["ls-files", "-z", "--stage"]).await?;
        let submodules =
            entries.iter().filter_map(|it| it.strip_prefix("160000 ")?.split_once('\t'));
        let others =
            Vec::from_iter(submodules.map(|(_, name)| format!(":(exclude,literal){name}")));
        // So that new files show in a diff. A nested repository fails this, and only for itself.
        let mut add = vec!["add", "--intent-to-add", "--ignore-errors", "."];
        add.extend(others.iter().map(String::as_str));
        git.feed(&add, "", &[0, 1]).await?;
        let mut diff = vec!["diff", "--no-color", "--no-renames", "--no-ext-diff", "--no-textconv"];
        diff.extend([NOT_INTO_SUBMODULES, "--submodule=short", &self.base]);
        diff.extend(tip);
        let counts = [&diff[..], &["--numstat", "-z", "--"]].concat();
        let patch = [&diff[..], &["--src-prefix=a/", "--dst-prefix=b/", "--"]].concat();
        let (counts, patch) = tokio::join!(git.fields(&counts), git.run(&patch));
        let counted = |entry: &String| {
            let [added, removed, path] = entry.splitn(3, '\t').collect::<Vec<_>>()[..] else {
                return None;
            };
            let lines = added.parse().ok().zip(removed.parse().ok());
            Some(ChangedFile { path: path.into(), lines })
        };
        Ok(Changes { files: counts?.iter().filter_map(counted).collect(), patch: patch.ok() })
    }

    fn copy_index(&self) -> io::Result<NamedTempFile> {
        let mut index: File = crate::target::open(&self.git_dir.join("index"))?;
        let folder = self.git.sandbox.as_ref().map_or(&*self.git_dir, |it| it.temporary());
        let mut copy = NamedTempFile::new_in(folder)?;
        io::copy(&mut index, &mut copy)?;
        // By this time git knows which files it has to read again.
        copy.as_file().set_modified(index.metadata()?.modified()?)?;
        Ok(copy)
    }
}
