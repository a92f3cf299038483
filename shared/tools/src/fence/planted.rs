//! Git folders and agent configuration that a command has created. Only what exists can be mounted
//! read-only, so these are renamed afterwards, before anything outside obeys their settings.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use coddy_catalog::is_agent_configuration;
use coddy_config::checkout_of;

use super::git;
use crate::sandbox::write_unlinked;
use crate::snapshot::make_usable;

const MARK: &str = ".disabled";

/// The paths are relative to the workspace.
pub struct Disabled {
    path: PathBuf,
    renamed: io::Result<PathBuf>,
}

impl fmt::Display for Disabled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = &self.path;
        write!(
            f,
            "{path:?} appeared while a sandboxed command ran, and its settings would act outside the sandbox. "
        )?;
        match &self.renamed {
            Ok(to) => write!(f, "It is now {to:?}; to use it, rename it back on the host."),
            Err(error) => write!(f, "It could not be renamed ({error}), so check it before use."),
        }
    }
}

pub(super) fn has_guarded_name(path: &Path) -> bool {
    is_agent_configuration(path)
        || path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"))
}

/// Git takes any folder with such files for a repository. This is its `HEAD`, if `changed` is one.
pub(super) fn bare_head(changed: &Path, root: &Path) -> Option<PathBuf> {
    let is_key = ["HEAD", "config", "commondir"].iter().any(|name| changed.ends_with(name));
    let folder = changed.parent().filter(|_| is_key)?;
    let holds = |name| folder.join(name).symlink_metadata().is_ok();
    let is_disabled = folder.strip_prefix(root).ok()?.to_string_lossy().contains(MARK);
    let is_repository = holds("HEAD") && (holds("commondir") || holds("objects") && holds("refs"));
    (is_repository && !is_disabled).then(|| folder.join("HEAD"))
}

/// `None` for a repository that runs nothing, such as that of `git init` or `cargo new`.
pub(super) fn disable(path: &Path, root: &Path, user_home: Option<&Path>) -> Option<Disabled> {
    let folder = path.parent()?;
    let is_harmless = if path.ends_with(".git") {
        // There it would hide the changes from the checkout's `git status`.
        let shadows = folder == root && root.parent().and_then(checkout_of).is_some();
        let is_set_up = |place: &PathBuf| place.starts_with(folder) && place.exists();
        !shadows
            && git::is_plain(path)
            && !git::configured_places(folder, user_home).iter().any(is_set_up)
    } else {
        path.ends_with("HEAD") && git::is_plain(folder)
    };
    if is_harmless || path.symlink_metadata().is_err() {
        return None;
    }
    let name = path.file_name()?.to_string_lossy();
    let numbered = (2..).map(|number| format!("{name}{MARK}-{number}"));
    let mut names = std::iter::once(format!("{name}{MARK}")).chain(numbered);
    let free = names.find(|it| folder.join(it).symlink_metadata().is_err())?;
    make_usable(folder);
    let renamed = write_unlinked(path, |path| fs::rename(path, path.with_file_name(&free)));
    let path = path.strip_prefix(root).ok()?.to_owned();
    Some(Disabled { renamed: renamed.map(|()| path.with_file_name(free)), path })
}
