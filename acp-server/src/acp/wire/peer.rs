//! Writing: the other end of a connection, as something to send messages to.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::Arc;

use agent_client_protocol_schema::v1::{Error, ErrorCode, RequestId};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{Notify, oneshot};
use tokio_util::task::AbortOnDropHandle;

/// With this much unwritten, session updates wait. They lose nothing: they are on the disk.
const UPDATE_BACKLOG_BYTES: usize = 256 << 10;
/// With this much of unwritten responses, the peer's next request waits.
const RESPONSE_BACKLOG_BYTES: usize = 1 << 20;

type Reply = Result<Box<RawValue>, Error>;

#[derive(Default)]
pub struct Peer {
    state: Mutex<State>,
    filled: Notify,
    drained: Notify,
}

#[derive(Default)]
struct State {
    unwritten: Vec<u8>,
    response_bytes: usize,
    is_closing: bool,
    last_id: i64,
    pending: HashMap<i64, oneshot::Sender<Reply>>,
}

#[derive(Serialize)]
struct Outgoing<'a, T> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a RequestId>,
    #[serde(flatten)]
    body: Body<'a, T>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Body<'a, T> {
    Call { method: &'a str, params: T },
    Success { result: T },
    Failure { error: Error },
}

impl Peer {
    /// Request ids start anywhere, so that a late answer which was meant for an earlier
    /// connection approves nothing on this one.
    pub fn with_own_ids() -> Self {
        let last_id = i64::from(RandomState::new().hash_one(()) as u32 >> 2);
        Self { state: Mutex::new(State { last_id, ..State::default() }), ..Self::default() }
    }

    /// Sends a line that someone else has written.
    pub fn pass(&self, line: &str) {
        self.state.lock().unwritten.extend(line.bytes().chain([b'\n']));
        self.filled.notify_one();
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        let _ = self.send(None, Body::Call { method, params });
    }

    pub fn respond(&self, id: &RequestId, result: Result<impl Serialize, Error>) {
        let body =
            result.map_or_else(|error| Body::Failure { error }, |result| Body::Success { result });
        match self.send(Some(id), body) {
            Ok(bytes) => self.state.lock().response_bytes += bytes,
            Err(error) => self.refuse(id, error),
        }
    }

    pub fn refuse(&self, id: &RequestId, error: Error) {
        self.respond(id, Err::<(), _>(error));
    }

    /// Sends the request now. Once the future is dropped, a reply is ignored.
    pub fn request<P: Serialize, R: DeserializeOwned>(
        self: &Arc<Self>,
        method: &str,
        params: P,
    ) -> impl Future<Output = Result<R, Error>> + use<P, R> {
        let (sender, reply) = oneshot::channel();
        let mut state = self.state.lock();
        state.last_id += 1;
        let pending = Pending { peer: self.clone(), id: state.last_id };
        state.pending.insert(pending.id, sender);
        drop(state);
        let id = RequestId::Number(pending.id);
        if let Err(error) = self.send(Some(&id), Body::Call { method, params }) {
            self.resolve(&id, Err(error));
        }
        async move {
            let reply = reply.await.unwrap_or_else(|_| Err(Error::request_cancelled()));
            drop(pending);
            super::params(Some(&reply?))
        }
    }

    /// Hands a response to its request. One that nobody waits for any more is dropped.
    pub fn resolve(&self, id: &RequestId, reply: Reply) {
        if let RequestId::Number(id) = id
            && let Some(sender) = self.state.lock().pending.remove(id)
        {
            let _ = sender.send(reply);
        }
    }

    pub async fn room_for_updates(&self) {
        self.until(|state| state.unwritten.len() < UPDATE_BACKLOG_BYTES).await;
    }

    /// Counts responses alone, so that a cancel is still read while updates are backed up.
    pub async fn room_for_responses(&self) {
        self.until(|state| state.response_bytes < RESPONSE_BACKLOG_BYTES).await;
    }

    /// Ends the output once everything is written.
    pub fn close(&self) {
        self.state.lock().is_closing = true;
        self.filled.notify_one();
    }

    pub fn write_in_background(
        self: &Arc<Self>,
        writer: impl AsyncWrite + Unpin + Send + 'static,
    ) -> AbortOnDropHandle<io::Result<()>> {
        let peer = self.clone();
        AbortOnDropHandle::new(tokio::spawn(async move { peer.write_to(writer).await }))
    }

    /// Writes whatever is waiting in one go, again and again.
    async fn write_to(&self, mut writer: impl AsyncWrite + Unpin) -> io::Result<()> {
        loop {
            let (bytes, is_closing) = {
                let mut state = self.state.lock();
                state.response_bytes = 0;
                (std::mem::take(&mut state.unwritten), state.is_closing)
            };
            self.drained.notify_waiters();
            if !bytes.is_empty() {
                writer.write_all(&bytes).await?;
                writer.flush().await?;
                // Lets the senders run, or the next write would never find more than one message.
                tokio::task::yield_now().await;
            } else if is_closing {
                return writer.shutdown().await;
            } else {
                self.filled.notified().await;
            }
        }
    }

    /// Returns the size of the line. It fails for what JSON cannot hold, such as a path that is
    /// not UTF-8.
    fn send<T: Serialize>(
        &self,
        id: Option<&RequestId>,
        body: Body<'_, T>,
    ) -> Result<usize, Error> {
        let mut state = self.state.lock();
        let start = state.unwritten.len();
        let message = Outgoing { jsonrpc: "2.0", id, body };
        if let Err(error) = serde_json::to_writer(&mut state.unwritten, &message) {
            state.unwritten.truncate(start);
            let problem = format!("a message could not be encoded: {error}");
            tracing::error!("{problem}");
            return Err(Error::new(ErrorCode::InternalError.into(), problem));
        }
        state.unwritten.push(b'\n');
        self.filled.notify_one();
        Ok(state.unwritten.len() - start)
    }

    async fn until(&self, holds: impl Fn(&State) -> bool) {
        loop {
            let drained = self.drained.notified();
            if holds(&self.state.lock()) {
                return;
            }
            drained.await;
        }
    }
}

struct Pending {
    peer: Arc<Peer>,
    id: i64,
}

impl Drop for Pending {
    fn drop(&mut self) {
        // No `$/cancel_request` follows: Zed rejects it, and a prompt ends with its call's status.
        self.peer.state.lock().pending.remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_backlog_holds_up_updates_and_then_requests_until_it_is_written() {
        let peer = Arc::<Peer>::default();
        let room = || {
            (
                peer.room_for_updates().now_or_never().is_some(),
                peer.room_for_responses().now_or_never().is_some(),
            )
        };
        peer.notify("a", "x".repeat(256 << 10));
        assert_eq!(room(), (false, true));
        peer.respond(&RequestId::Null, Ok("x".repeat(1 << 20)));
        assert_eq!(room(), (false, false));
        peer.close();
        peer.write_to(tokio::io::sink()).await.unwrap();
        assert_eq!(room(), (true, true));
    }
}
