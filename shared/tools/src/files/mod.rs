//! The tools that act on one file: `read`, `write` and `edit`.

pub(crate) mod buffers;
mod change;
pub(crate) mod diff;
mod edit;
mod ledger;
pub(crate) mod line_ends;
mod page;
mod read;
pub(crate) mod save;

pub use change::Change;
pub use edit::{Edit, Write};
pub use ledger::Ledger;
pub use read::{Read, image_from_base64};

/// What other agents call the `path` of a file.
const PATH_ALIASES: &[&str] = &["file_path", "file", "filename", "target_file", "absolute_path"];

#[cfg(test)]
#[cfg(unix)]
mod change_tests;
#[cfg(test)]
#[cfg(unix)]
mod read_tests;
