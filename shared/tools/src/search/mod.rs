//! The tools that look through many files: `glob`, `grep` and `print_tree`.

mod catch_all;
mod findings;
mod glob;
mod grep;
mod hits;
pub(crate) mod nearby;
mod query;
mod tree;
mod walk;

pub use glob::Glob;
pub use grep::Grep;
pub use tree::{Listing, PrintTree};

/// What other agents call the `path` at which a search starts.
const PATH_ALIASES: &[&str] = &["file_path", "directory", "dir_path", "target_directory"];

#[cfg(test)]
#[cfg(unix)]
mod tests;
