//! Sessions, the turn loop, permissions, tasks and subagents.
//!
//! The engine knows no surface. It takes commands on an [`Engine`] or a [`Session`] and emits
//! [`coddy_store::Event`]s, which a surface reads through a [`Subscription`].

mod actions;
mod activity;
mod direct;
mod engine;
mod error;
mod hooks;
mod lanes;
mod mcp;
mod permission;
mod scribe;
mod served;
mod session;
mod subagents;
mod tasks;
#[cfg(test)]
mod tests;
mod turn;
mod web;

pub use actions::{Interviewer, Question, QuestionOption};
pub use activity::Activity;
pub use direct::{DirectReply, KeyVerdict, try_key};
pub use engine::Engine;
pub use error::EngineError;
pub use permission::{Answer, Approver};
pub use served::LocalModels;
pub use session::{
    Absence, Numbered, Session, Setting, Settings, Subscription, TurnEnd, TurnHandle,
};
pub use subagents::JobRefusal;
pub use tasks::TaskView;

/// The target of the log's copies of what a session has told its client.
pub const NOTICE_TARGET: &str = "notice";
