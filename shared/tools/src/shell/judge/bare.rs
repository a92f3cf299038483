//! Bare repositories. A clone can bring one along as ordinary files, settings and hooks included,
//! and git obeys those when it is run there or is pointed there.

use std::path::Path;

use coddy_config::RealPath;

/// These never start git. Any other program might.
pub(super) const NEVER_RUN_GIT: &str = "cat cd du echo find grep head ls pwd rg stat tail tree wc";

/// The subcommands of git that can put another's files into the checkout.
pub(super) const BRING_FILES: &str = "am apply checkout cherry-pick clone merge pull rebase reset \
                                      restore revert stash submodule switch worktree";

/// Whether git, looking upwards from `path`, would find a bare repository before a checkout.
pub(super) fn is_in_bare_repository(path: &Path) -> bool {
    // As a remote, `a` also stands for `a.git`.
    if is_repository(&path.with_added_extension("git")) {
        return true;
    }
    let Some(real) = path.ancestors().find_map(|each| each.real_path().ok()) else {
        return false;
    };
    real.ancestors().take_while(|folder| !is_checkout(folder)).any(is_repository)
}

pub(super) fn is_checkout(folder: &Path) -> bool {
    let git = folder.join(".git");
    git.is_file() || is_repository(&git)
}

fn is_repository(folder: &Path) -> bool {
    let has = |name| folder.join(name).symlink_metadata().is_ok();
    has("HEAD") && (has("refs") || has("commondir"))
}
