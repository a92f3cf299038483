//! `_coddy/delegation`: a connection on which another coddy has this one do the work of a child.
//!
//! One request starts it, and is answered when the work is over. Until then both ends send
//! notifications, whose contents only the engines understand.

use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema::v1::{ErrorCode, RequestId, Result};
use coddy_engine::{Carrier, Engine, Wire, ops};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::wire::{Peer, error, params};

pub const START: &str = "_coddy/delegation/start";
pub const MESSAGE: &str = "_coddy/delegation/message";
/// What the engines say may change with any version.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// For the other end to read the last of the work and hang up.
const GOODBYE_WAIT: Duration = Duration::from_secs(30);
/// An end that reads nothing for this long is gone.
const STALL_LIMIT: Duration = Duration::from_secs(120);

#[derive(Serialize, Deserialize)]
pub struct Envelope {
    pub message: Box<RawValue>,
}

type Incoming = mpsc::Sender<std::result::Result<Box<RawValue>, String>>;

#[derive(Default)]
pub(super) struct Delegation {
    incoming: Mutex<Option<Incoming>>,
    over: CancellationToken,
}

impl Delegation {
    pub fn start(&self, id: &RequestId, engine: &Arc<Engine>, peer: &Arc<Peer>) -> Result<()> {
        let mut started = self.incoming.lock();
        if started.is_some() {
            return Err(error(ErrorCode::InvalidRequest, "a connection carries one child"));
        }
        let (wire, Carrier { mut outgoing, incoming }) = Wire::with_carrier();
        *started = Some(incoming);
        ops::serve_as_deputy(engine, wire);
        let (id, peer, over) = (id.clone(), peer.clone(), self.over.clone());
        tokio::spawn(over.clone().run_until_cancelled_owned(async move {
            while let Some(message) = outgoing.recv().await {
                peer.notify(MESSAGE, Envelope { message });
                if tokio::time::timeout(STALL_LIMIT, peer.room_for_updates()).await.is_err() {
                    return over.cancel();
                }
            }
            peer.respond(&id, Ok(serde_json::json!({})));
            tokio::time::sleep(GOODBYE_WAIT).await;
            over.cancel();
        }));
        Ok(())
    }

    /// Without a start it is dropped, as after a host's restart.
    pub async fn pass(&self, raw: Option<&RawValue>) {
        let incoming = self.incoming.lock().clone();
        if let Some(incoming) = incoming {
            _ = incoming
                .send(params(raw).map(|it: Envelope| it.message).map_err(|it| it.message))
                .await;
        }
    }

    /// Resolves when the connection has served its purpose, and the other end has not closed it.
    pub async fn ended(&self) {
        self.over.cancelled().await;
    }

    pub fn hang_up(&self) {
        self.incoming.lock().take();
        self.over.cancel();
    }
}
