//! The tools that act on one file: `read`, `write` and `edit`.

mod buffers;
mod change;
mod diff;
mod edit;
mod ledger;
mod line_ends;
mod page;
mod read;
mod save;

pub use change::Change;
pub use ledger::Ledger;
pub use read::{Read, image_from_base64};

#[cfg(test)]
#[cfg(unix)]
mod change_tests;
#[cfg(test)]
#[cfg(unix)]
mod read_tests;
