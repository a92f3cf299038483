//! Git worktrees, through the `git` program: only it honours LFS filters and sparse checkouts.

mod changes;
mod include;
mod inspect;
mod own_programs;
mod program;
mod repository;
mod status;
mod unseen;
mod worktree;

pub use changes::Changes;
pub use inspect::Findings;
pub(crate) use repository::tracked_but_ignored;
pub use repository::{Listed, Repository, root_and_branch};
pub use status::{Status, checkout_of};
pub use worktree::Worktree;
