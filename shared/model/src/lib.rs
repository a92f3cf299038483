//! Model providers of coddy: request encoding, stream decoding and error classes.
//!
//! [`Providers`] gives a [`Model`]. A [`ModelRequest`] grows by one message at a time, and
//! [`Model::stream`] sends it once: retries are the caller's.
//!
//! Each wire protocol is a module that fills in an `api::Api` and does no I/O (`chat`, `messages`,
//! `responses`). `net` carries them all, and `replay` answers from a file instead. `local` finds
//! out what a server of the user's own is, and speaks to Ollama.

mod api;
mod chat;
mod content;
#[cfg(any(test, feature = "fuzzing"))]
pub mod decoded;
mod error;
mod family;
mod finish;
mod ids;
mod images;
mod local;
mod messages;
mod model;
mod net;
mod order;
mod rejection;
mod replay;
mod reply;
mod request;
mod responses;
mod schema;
mod splice;
mod stream;
#[cfg(test)]
mod testing;

pub use error::{ErrorKind, ModelError};
pub use finish::Finish;
pub use local::Served;
pub use model::{Model, Providers};
pub use net::Quiet;
pub use reply::{Completion, Piece};
pub use request::ModelRequest;
pub use stream::ReplyStream;
