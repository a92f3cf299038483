//! What surrounds `coddy` in a scenario: a sandbox, an editor and a model server.

pub mod console;
pub mod editor;
pub mod host;
pub mod http;
pub mod linger;
pub mod local_server;
pub mod loopback;
pub mod matching;
pub mod messenger;
pub mod model;
pub mod openapi;
pub mod picture;
pub mod proxy;
pub mod runner;
pub mod sandbox;
pub mod simulation;
pub mod text_editor;
pub mod wait;
pub mod world;

/// The folder that holds the features and their fixtures.
pub const FEATURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../features");
