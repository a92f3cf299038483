//! How far above the working folder guidance may come from.

use std::path::Path;

use coddy_config::{Home, canonical};

/// The root of the repository around `folder`, or else `folder`. One that holds the user's home
/// keeps their dotfiles, and is no project.
pub fn guidance_top<'a>(folder: &'a Path, home: &Home) -> &'a Path {
    let Some(top) = folder.ancestors().find(|each| each.join(".git").exists()) else {
        return folder;
    };
    let holds_home = || home.user.iter().any(|user| canonical(user).starts_with(top));
    if top == folder || holds_home() || is_strangers(&top.join(".git"), folder) {
        folder
    } else {
        top
    }
}

/// From `top` down to `folder`.
pub(super) fn folders_between<'a>(top: &Path, folder: &'a Path) -> Vec<&'a Path> {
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
