//! Whether a call may run. The gate decides what needs a person, and the desk asks one.

mod desk;
mod folders;
mod gate;
pub(crate) mod rules;

pub(crate) use desk::Desk;
pub use desk::{Answer, Approver};
pub(crate) use gate::{Gate, Need, Verdict};
