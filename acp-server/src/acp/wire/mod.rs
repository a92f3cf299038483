//! JSON-RPC over lines, with every buffer bounded. The agent and its clients both use it.

mod incoming;
mod link;
mod peer;

pub use incoming::{Incoming, Lines, decode, error, params};
pub use link::{Link, Parting};
pub use peer::Peer;
