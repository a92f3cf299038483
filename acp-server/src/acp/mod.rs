//! The ACP agent: the engine's commands and events in the words of the Agent Client Protocol.

mod attachment;
mod auth;
mod cards;
mod children;
mod content;
pub mod delegation;
mod editor;
mod errors;
pub mod extensions;
mod extras;
mod interview;
mod mcp;
mod methods;
mod options;
mod own_prompts;
mod reports;
mod session_state;
mod stdio;
mod terminals;
mod terms;
#[cfg(test)]
mod tests;
mod updates;
pub mod wire;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema::v1::ClientCapabilities;
use coddy_engine::Engine;
use coddy_engine::ops::FileFinder;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use self::attachment::Attachment;
pub use self::cards::{agents_message, permission_request};
pub use self::content::to_block;
pub use self::errors::stop_reason;
pub use self::extras::{Extras, abandoned};
pub use self::stdio::{serve_stdio, stdio};
pub use self::terms::Terms;
pub use self::updates::{Sink, Updates};
use self::wire::{Incoming, Lines, Peer};

/// Together these keep the promise of an exit within 5 s of the end of input.
const SHUTDOWN_WAIT: Duration = Duration::from_secs(4);
const FLUSH_WAIT: Duration = Duration::from_millis(500);

/// The agent's side of one connection.
pub struct Agent {
    engine: Arc<Engine>,
    peer: Arc<Peer>,
    terms: Terms,
    /// Other clients share the engine, and this one's files are not the engine's.
    is_hosted: bool,
    client: Mutex<ClientCapabilities>,
    attached: Mutex<HashMap<String, Arc<Attachment>>>,
    /// Requests whose responses are still to come.
    requests: TaskTracker,
    file_finder: FileFinder,
    delegation: delegation::Delegation,
}

impl Agent {
    /// For the engine's only client. When the connection ends, the engine shuts down.
    pub fn alone(engine: Arc<Engine>, terms: Terms) -> Self {
        let (peer, client, attached, requests, file_finder, delegation) = Default::default();
        Self {
            engine,
            peer,
            terms,
            is_hosted: false,
            client,
            attached,
            requests,
            file_finder,
            delegation,
        }
    }

    /// For one of a host's clients. Its sessions go on when it leaves.
    pub fn hosted(engine: Arc<Engine>, terms: Terms) -> Self {
        Self { peer: Arc::new(Peer::with_own_ids()), is_hosted: true, ..Self::alone(engine, terms) }
    }

    /// Serves the client until it leaves or `stop` resolves.
    pub async fn run(
        self,
        (reader, writer): (impl AsyncRead + Unpin, impl AsyncWrite + Unpin + Send + 'static),
        stop: impl Future<Output = ()>,
    ) {
        let mut writing = self.peer.write_in_background(writer);
        let can_write = tokio::select! {
            () = self.listen(reader) => true,
            () = stop => true,
            () = self.delegation.ended() => true,
            _ = &mut writing => false,
        };
        self.delegation.hang_up();
        if !self.is_hosted && timeout(SHUTDOWN_WAIT, self.engine.shutdown()).await.is_err() {
            tracing::warn!("some work had not stopped after {SHUTDOWN_WAIT:?} and was abandoned");
        }
        if can_write {
            let _ = timeout(FLUSH_WAIT, futures_util::future::join(self.finish(), writing)).await;
        }
        // A response that is still owed holds its attachment, which must stop following.
        self.attached.lock().drain().for_each(|(_, attachment)| attachment.leave());
    }

    /// Takes messages in order until the input ends. None of them is waited for here.
    async fn listen(&self, reader: impl AsyncRead + Unpin) {
        let mut lines = Lines::new(reader);
        while let Ok(Some(message)) = lines.next().await {
            match message {
                Incoming::Request { id, method, params } => {
                    self.serve(id, &method, params.as_deref())
                }
                Incoming::Notification { method, params } if method == delegation::MESSAGE => {
                    self.delegation.pass(params.as_deref()).await
                }
                Incoming::Notification { method, params } => {
                    self.notice(&method, params.as_deref())
                }
                Incoming::Response { id, result } => self.peer.resolve(&id, result),
                Incoming::Invalid { id, error } => self.peer.refuse(&id, error),
            }
            self.peer.room_for_responses().await;
        }
    }

    /// Sends what is still owed, and closes the connection.
    async fn finish(&self) {
        self.requests.close();
        self.requests.wait().await;
        let attached: Vec<_> = self.attached.lock().values().cloned().collect();
        for attachment in attached {
            attachment.caught_up().await;
        }
        self.peer.close();
    }
}
