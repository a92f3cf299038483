//! Sessions, the turn loop, permissions, tools and the runs of subagents.
//!
//! The engine knows no surface. It takes commands on an [`Engine`], a [`Session`] or through
//! [`ops`], and emits [`coddy_store::Event`]s, which a surface reads through a [`Subscription`].
//!
//! Each folder uses only those below it, in the order that `.ci/layers` lists and checks.

mod arguments;
mod error;
mod hooks;
mod mcp;
pub mod ops;
mod permission;
mod runs;
mod session;
#[cfg(test)]
mod tests;
mod tools;
mod turn;
mod web;
mod workflows;

pub use error::EngineError;
use error::Result;
pub use ops::{DirectReply, KeyVerdict, LocalModels, try_key};
pub use permission::{Answer, Approver, Desk, Interviewer, Question, QuestionOption};
pub use session::{
    Absence, Activity, Carrier, Choices, Clients, Connector, Engine, Guest, GuestFault, News,
    Numbered, Opened, Pipes, Session, Setting, Settings, Silence, Subscription, Tasks, TurnEnd,
    TurnHandle, Turns, Wire,
};

/// The target of the log's copies of what a session has told its client.
pub const NOTICE_TARGET: &str = "notice";
