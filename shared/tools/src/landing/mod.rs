//! Bringing the work of isolated children into the files that they were copied from.
//!
//! [`Lander`] chooses the children, vets their paths, merges them in memory, runs the check, gets
//! approval, and makes one transaction of it. [`undo`] takes that back, and [`TurnChanges`] whole turns.

mod approval;
mod blame;
mod check;
mod children;
mod destination;
mod disk;
mod lander;
mod meant;
mod merge;
mod plan;
mod preview;
mod receipt;
mod renames;
mod report;
mod rewind;
mod rights;
mod staging;
mod text;
mod transaction;
mod undo;
mod unsaved;
mod vetting;

pub use approval::{Approver, Operator, Proposal, Ruling, ruling_for_a_person};
pub use children::{LANDED_ALREADY, changes_of, discard, patch_of_agents};
pub use destination::Destination;
pub use lander::Lander;
pub use meant::tasks_named;
pub(crate) use merge::merge_cleanly;
pub use merge::{Conflict, Merge, merge_with_markers};
pub use receipt::{Rider, redeem};
pub use report::{CheckRun, Discarded, LandedChild, LandingReport, LeftOutChild};
pub use rewind::{Rewound, TurnChanges, undo_rewind};
pub(crate) use rights::set_rights;
pub use transaction::{Transaction, recover};
pub use undo::{is_undone, undo};

/// Keeps work on files off the async threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, coddy_store::ReviewError> {
    let ended = tokio::task::spawn_blocking(work).await;
    ended.map_err(|error| coddy_store::ReviewError::Failed(error.to_string()))
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
