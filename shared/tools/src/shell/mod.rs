//! Shell commands: whether one may run unasked, and running it so that nothing is left behind.

mod judge;
mod process;

pub use judge::{CommandLine, Listing};
pub use process::{
    Exchange, Exit, FailedStage, Process, Progress, Response, ServerProcess, raise_descriptor_limit,
};
pub(crate) use process::{Piped, program};
