//! The branch of a checkout, and what is uncommitted in one of its folders.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::Config;

use super::program::Git;

/// An index of this size holds about 2,000 files, for which git answers in a few milliseconds.
const SMALL_INDEX_BYTES: u64 = 200_000;

#[derive(Debug, PartialEq)]
pub struct Status {
    /// `None` for a detached HEAD.
    pub branch: Option<String>,
    /// Each with git's two letters for its state. Paths start at the root of the checkout.
    pub uncommitted: Vec<(String, PathBuf)>,
}

impl Status {
    pub async fn of(folder: &Path, config: &Arc<Config>) -> Result<Self, String> {
        // A look into a submodule would run the filters that its own settings name.
        let question = "status --porcelain -z --branch --no-ahead-behind --no-renames \
                        --untracked-files=normal --ignore-submodules=dirty -- .";
        let fields = Git::at(folder, config).fields(&Vec::from_iter(question.split(' '))).await?;
        Self::read(&fields).ok_or_else(|| "git status gave no branch".into())
    }

    /// Whether the answer for this checkout is likely to come at once.
    pub fn is_quick_in(checkout: &Path) -> bool {
        let mut git_dir = checkout.join(".git");
        if git_dir.metadata().is_ok_and(|meta| meta.is_file() && meta.len() < 4_096) {
            let pointer = std::fs::read_to_string(&git_dir).unwrap_or_default();
            git_dir = checkout.join(pointer.trim_start_matches("gitdir:").trim());
        }
        git_dir.join("index").metadata().map_or(true, |meta| meta.len() <= SMALL_INDEX_BYTES)
    }

    fn read(fields: &[String]) -> Option<Self> {
        let (head, entries) = fields.split_first()?;
        let head = head.strip_prefix("## ")?.trim_start_matches("No commits yet on ");
        // No branch has a space or two dots in its name.
        let name = head.split("...").next().filter(|name| !name.contains(' '));
        let entry = |field: &String| Some((field.get(..2)?.to_owned(), field.get(3..)?.into()));
        Some(Self {
            branch: name.map(str::to_owned),
            uncommitted: entries.iter().filter_map(entry).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_branch_is_read_from_every_form_of_the_first_line() {
        for (head, branch) in [
            ("## main", Some("main")),
            ("## v1.2...origin/v1.2 [different]", Some("v1.2")),
            ("## No commits yet on trunk", Some("trunk")),
            ("## HEAD (no branch)", None),
        ] {
            let status = Status::read(&[head.into(), " M a b".into()]).unwrap();
            assert_eq!(status.branch.as_deref(), branch);
            assert_eq!(status.uncommitted, [(" M".to_owned(), PathBuf::from("a b"))]);
        }
    }
}
