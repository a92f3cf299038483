//! OAuth logins at remote MCP servers. `rmcp` speaks the protocol. This crate keeps the tokens,
//! receives the browser's answer, and lets processes share one login.

mod attempt;
mod callback;
mod network;
mod renewal;
mod store;

pub use attempt::{Attempt, Wishes, log_out};
pub use renewal::signed_client;
pub use store::LoginFile;
