//! What coddy tells a holder, as lines of JSON: first a [`Plan`], then lists of [`Guard`]s.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::sandbox::Ward;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// An empty folder, on which the new root is built.
    pub stage: PathBuf,
    /// A folder comes before what lies in it.
    pub steps: Vec<Step>,
    pub guards: Vec<Guard>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// As commands see it.
    pub at: PathBuf,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// The host's own file or folder, read-only.
    Shown(PathBuf),
    /// The same through an overlay, which no socket or pipe in it leads through. It is left out
    /// if it cannot be had.
    Screened(PathBuf),
    Writable(PathBuf),
    /// A folder whose changes go elsewhere. A cache that cannot be had starts empty.
    Overlay {
        lower: PathBuf,
        upper: PathBuf,
        work: PathBuf,
        is_cache: bool,
    },
    /// Made only where nothing is yet.
    Link(PathBuf),
    Text(String),
}

/// Passed over if nothing is at the path.
#[derive(Debug, Serialize, Deserialize)]
pub struct Guard {
    pub ward: Ward,
    /// As commands see it. A secret's name need not be UTF-8.
    pub path: OsString,
}

/// The answer to each line: the holder's process id, or what went wrong.
pub type Reply = Result<i32, String>;

impl Step {
    /// A host path at its own place.
    pub fn in_place(path: impl Into<PathBuf>, content: fn(PathBuf) -> Content) -> Self {
        let at = path.into();
        Self { content: content(at.clone()), at }
    }
}

impl Guard {
    pub fn new(ward: Ward, path: impl Into<OsString>) -> Self {
        Self { ward, path: path.into() }
    }

    pub fn mask(path: impl Into<OsString>) -> Self {
        Self::new(Ward::Masked, path)
    }
}
