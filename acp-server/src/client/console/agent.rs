//! Requests to the agent. None is waited for: its reply changes the console when it comes.

use std::sync::Arc;

use agent_client_protocol_schema::v1::Result;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Console;
use crate::acp::wire::Peer;

pub type Change = Box<dyn FnOnce(&mut Console)>;

pub struct Agent {
    pub peer: Arc<Peer>,
    replies: FuturesUnordered<LocalBoxFuture<'static, Change>>,
}

impl Agent {
    pub fn new(peer: Arc<Peer>) -> Self {
        Self { peer, replies: FuturesUnordered::new() }
    }

    pub fn call<R: DeserializeOwned + 'static>(
        &self,
        method: &str,
        params: impl Serialize + 'static,
        then: impl FnOnce(&mut Console, Result<R>) + 'static,
    ) {
        self.after(self.peer.request(method, params), then);
    }

    /// For a request whose failure needs no more than a remark.
    pub fn fetch<R: DeserializeOwned + 'static>(
        &self,
        method: &str,
        params: impl Serialize + 'static,
        then: impl FnOnce(&mut Console, R) + 'static,
    ) {
        self.call(method, params, |console, reply| match reply {
            Ok(reply) => then(console, reply),
            Err(error) => console.remark = Some(error.message),
        });
    }

    pub fn after<T: 'static>(
        &self,
        work: impl Future<Output = T> + 'static,
        then: impl FnOnce(&mut Console, T) + 'static,
    ) {
        let change = |value| Box::new(|console: &mut Console| then(console, value)) as Change;
        self.replies.push(work.map(change).boxed_local());
    }

    /// Cancel-safe.
    pub async fn next_reply(&mut self) -> Option<Change> {
        self.replies.next().await
    }
}
