//! Git worktrees, through the `git` program: only it honours LFS filters and sparse checkouts.

mod include;
mod inspect;
mod left_worktree;
mod listing;
mod old_worktree;
mod own_programs;
mod program;
mod repository;
mod status;
mod uncommitted;
mod unseen;
mod worktree;

pub use inspect::{Findings, head_is_held, inspect};
pub use left_worktree::{EmptyWorktree, folder_with_worktrees, worktrees_around};
pub use listing::Listing;
pub(crate) use listing::ignored_among;
pub use old_worktree::OldWorktree;
pub(crate) use program::Git;
pub use repository::{Listed, Repository, root_and_branch, version};
pub(crate) use repository::{WORKTREES, has_ever_held, ignored_in_checkout, tracked_but_ignored};
pub use status::Status;
pub(crate) use uncommitted::{Committed, Uncommitted, check_out};
pub use worktree::Worktree;
