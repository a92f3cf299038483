//! What a sandbox is asked to hold.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// All paths are absolute and after links, unless said otherwise.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The project's files: a copy, or the workspace itself.
    pub files: PathBuf,
    /// Where commands see `files`.
    pub seen_at: PathBuf,
    /// Whether commands may only read `files`.
    pub is_read_only: bool,
    pub layers: Vec<Layer>,
    /// Further folders that commands really write to, seen at their own paths.
    pub writable: Vec<PathBuf>,
    pub read_only: Vec<Mount>,
    /// Files and folders, as commands see them, that look empty and cannot be changed.
    pub masked: Vec<PathBuf>,
    /// A folder that outlasts the sandbox, and is its home in place of an empty one.
    pub home: Option<PathBuf>,
    pub caches: Option<KeptCaches>,
    /// Set for each command, where it is sealed.
    pub variables: Vec<(&'static str, &'static str)>,
    /// A folder that no other sandbox uses meanwhile. Its subfolder `sandbox` holds the private
    /// home and `/tmp`, and is removed at the start and at the end.
    pub scratch: PathBuf,
}

/// A project's own downloads, which stand in for those in the user's home.
#[derive(Clone, Debug)]
pub struct KeptCaches {
    pub folder: PathBuf,
    /// What commands add stays. Otherwise they only start from it.
    pub is_filled: bool,
}

/// A folder that starts as `lower`, which never changes, and keeps its changes in `upper`.
#[derive(Clone, Debug)]
pub struct Layer {
    /// Relative to [`Layout::files`].
    pub name: PathBuf,
    pub lower: PathBuf,
    /// Created if it is missing.
    pub upper: PathBuf,
    /// The kernel's own, on the file system of `upper`. It is emptied at each start.
    pub work: PathBuf,
}

/// A file or folder that is shown. A missing `source` is passed over, and a missing `at` is created.
#[derive(Clone, Debug)]
pub struct Mount {
    pub source: PathBuf,
    /// As commands see it.
    pub at: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    /// Only the sandbox's own loopback.
    Loopback,
    /// All that the host can reach.
    Host,
}

/// What is done to a path that commands must leave alone.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Ward {
    Masked,
    ReadOnly,
    Pinned,
}

impl Layout {
    /// The place in `files` of a path under `seen_at`.
    pub fn in_files(&self, original: &Path) -> Option<PathBuf> {
        moved(original, &self.seen_at, &self.files)
    }

    /// The place under `seen_at` of a path in `files`.
    pub fn in_original(&self, host: &Path) -> Option<PathBuf> {
        moved(host, &self.files, &self.seen_at)
    }

    pub fn is_in_layer(&self, host: &Path) -> bool {
        let name = host.strip_prefix(&self.files);
        name.is_ok_and(|name| self.layers.iter().any(|layer| name.starts_with(&layer.name)))
    }
}

pub(super) fn moved(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.iter().chain(path.strip_prefix(from).ok()?).collect())
}
