//! Runs workflow scripts. A script computes and asks for steps. Whoever drives the [`Machine`]
//! performs them: this crate knows nothing of agents, files or commands.

mod error;
mod guard;
mod host;
pub mod limits;
mod machine;
mod realm;
mod source;
mod step;
#[cfg(test)]
mod tests;

pub use error::ScriptError;
pub use machine::{Advance, Machine, Request, Settled, check};
pub use source::{Meta, Phase};
pub use step::{AgentStep, Step, StepId, WorkflowRef};
