//! The repository around a folder.

use std::path::Path;

use crate::{Home, canonical};

/// The root of the checkout that holds `folder`. Asks no git.
pub fn checkout_of(folder: &Path) -> Option<&Path> {
    // Other agents' sandboxes leave an empty `.git` behind, which git passes over too.
    let is_empty = |git: &Path| git.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    folder.ancestors().find(|each| each.join(".git").exists() && !is_empty(&each.join(".git")))
}

/// The highest folder whose files speak for a project: the checkout around `folder`, or else
/// `folder`. A checkout that holds the user's home keeps their dotfiles, and is no project.
pub fn project_top<'a>(folder: &'a Path, home: &Home) -> &'a Path {
    let holds_home = |top: &Path| home.user.iter().any(|user| canonical(user).starts_with(top));
    let above = checkout_of(folder).filter(|top| *top != folder);
    above
        .filter(|top| !holds_home(top) && !is_strangers(&top.join(".git"), folder))
        .unwrap_or(folder)
}

/// From `top` down to `folder`.
pub fn folders_between<'a>(top: &Path, folder: &'a Path) -> Vec<&'a Path> {
    let mut folders = Vec::from_iter(folder.ancestors().take_while(|each| each.starts_with(top)));
    folders.reverse();
    folders
}

/// Anybody can make a repository of a shared folder such as `/tmp`.
#[cfg(unix)]
fn is_strangers(git: &Path, folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let owner = |path: &Path| path.symlink_metadata().ok().map(|it| it.uid());
    ![owner(folder), Some(rustix::process::geteuid().as_raw())].contains(&owner(git))
}

#[cfg(not(unix))]
fn is_strangers(_: &Path, _: &Path) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_git_folder_makes_no_checkout() {
        let top = tempfile::tempdir().unwrap();
        let inner = top.path().join("inner");
        for folder in [top.path().join(".git/objects"), inner.join(".git")] {
            std::fs::create_dir_all(folder).unwrap();
        }
        assert_eq!(checkout_of(&inner), Some(top.path()));
    }
}
