//! The tools that act on one path: `read`, `write`, `edit`, `mv` and `rm`.

pub(crate) mod buffers;
mod change;
pub(crate) mod diff;
mod edit;
mod excerpt;
mod ledger;
pub(crate) mod line_ends;
mod loose;
mod notebook;
mod page;
mod read;
mod relocate;
mod replace;
pub(crate) mod save;
mod write;

pub use change::Change;
pub use edit::Edit;
pub use ledger::Ledger;
pub use read::{Read, image_from_base64};
pub use relocate::{Move, Relocation, Remove, Touch};
pub use write::Write;

/// What other agents call the `path` of a file.
const PATH_ALIASES: &[&str] =
    &["file_path", "file", "filename", "target_file", "absolute_path", "notebook_path"];

#[cfg(test)]
#[cfg(unix)]
mod change_tests;
#[cfg(test)]
#[cfg(unix)]
mod read_tests;
