//! The tools that look through many files: `glob`, `grep` and `print_tree`.

mod catch_all;
mod findings;
mod glob;
mod grep;
mod tree;
mod walk;

pub use glob::Glob;
pub use grep::Grep;
pub use tree::{Listing, Tree};

#[cfg(test)]
#[cfg(unix)]
mod tests;
