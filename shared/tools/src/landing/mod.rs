//! Bringing the work of isolated children into the files that they were copied from.

mod disk;
mod merge;
mod renames;
mod text;

pub use merge::{Conflict, Merge, merge_with_markers};
pub use text::markers;
