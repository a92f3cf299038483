//! Git worktrees, through the `git` program: only it honours LFS filters and sparse checkouts.

mod changes;
mod include;
mod inspect;
mod program;
mod repository;
mod worktree;

pub use changes::Changes;
pub use inspect::Findings;
pub use repository::{Listed, Repository, root_and_branch};
pub use worktree::Worktree;
