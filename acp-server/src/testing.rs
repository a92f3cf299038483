//! What the unit tests of this crate share.

use std::sync::Arc;

use coddy_config::{ConfigSource, Env, Overrides};
use coddy_engine::{Engine, ops};
use tempfile::TempDir;
use tokio::net::TcpListener;

/// An engine whose home is the folder, with `settings` as its `config.yaml`.
pub fn engine(settings: &str) -> (TempDir, Arc<Engine>) {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("config.yaml"), settings).unwrap();
    let places = Overrides { home: Some(home.path().into()), ..Overrides::default() };
    (home, ops::new_engine(Arc::new(ConfigSource::new(Env::default(), places).unwrap())))
}

/// A server that answers nothing until it is served, and its URL.
pub async fn listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}
