//! coddy as the ACP client of its runners.

mod calls;
mod guest;

use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::*;
use coddy_config::Config;
use coddy_config::text::clip;
use coddy_engine::{Carrier, Connector, Guest, Pipes, Wire};
use coddy_http::Remote;
use tokio::io::AsyncRead;
use tokio_util::task::AbortOnDropHandle;

use super::{PIPE_BYTES, bridge};
use crate::acp::delegation::{self, Envelope};
use crate::acp::wire::{Incoming, Lines, Peer, params};
use crate::acp::{Extras, Terms};

/// How long a child waits for a host that it has lost.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(20);
const HUNG_UP: &str = "the connection has ended";

pub struct OverAcp;

/// Our end of a connection to an agent. Dropping it closes the agent's input.
struct Channel {
    peer: Arc<Peer>,
    lines: Lines<Box<dyn AsyncRead + Unpin + Send>>,
    _writing: AbortOnDropHandle<std::io::Result<()>>,
}

impl Channel {
    fn new(Pipes { reader, writer }: Pipes) -> Self {
        let peer = Arc::<Peer>::default();
        Self { _writing: peer.write_in_background(writer), peer, lines: Lines::new(reader) }
    }

    /// The next request or notification, or `None` for any other line. A login shell may print
    /// some that are no messages. Cancel-safe.
    async fn next(&mut self) -> std::result::Result<Option<Incoming>, Ended> {
        self.peer.room_for_responses().await;
        match self.lines.next().await.ok().flatten().ok_or(Ended)? {
            Incoming::Response { id, result } => self.peer.resolve(&id, result),
            Incoming::Invalid { .. } => {}
            call => return Ok(Some(call)),
        }
        Ok(None)
    }

    /// All that the agent says meanwhile is passed over.
    async fn call<R: serde::de::DeserializeOwned>(
        &mut self,
        method: &str,
        request: impl serde::Serialize,
    ) -> std::result::Result<Result<R>, Ended> {
        let mut response = std::pin::pin!(self.peer.request(method, request));
        loop {
            tokio::select! {
                biased;
                response = &mut response => return Ok(response),
                message = self.next() => if let Some(Incoming::Request { id, .. }) = message? {
                    self.peer.refuse(&id, Error::method_not_found());
                },
            }
        }
    }

    /// It is offered neither our files nor a terminal, since those would lie outside its sandbox.
    async fn greet(&mut self) -> std::result::Result<Result<InitializeResponse>, Ended> {
        let about = Implementation::new("coddy", env!("CARGO_PKG_VERSION"));
        self.call("initialize", InitializeRequest::new(ProtocolVersion::V1).client_info(about))
            .await
    }
}

/// The agent's output has.
struct Ended;

#[async_trait::async_trait]
impl Connector for OverAcp {
    fn dial(&self, host: &str, config: &Config) -> std::result::Result<Pipes, String> {
        // A host takes all that comes on the connection as the operator's.
        coddy_admin_api::require_operator(&config.env).map_err(|error| error.to_string())?;
        let remote = Remote::resolve(host, None, config).map_err(|error| error.to_string())?;
        let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
        let terms = Terms { workspace: Some(".".into()), ..Terms::default() };
        let (patience, outage) = (Some(OUTAGE_PATIENCE), Default::default());
        // The open request gets its error.
        tokio::spawn(bridge::run(remote, terms, tokio::io::split(theirs), patience, outage));
        let (reader, writer) = tokio::io::split(ours);
        Ok(Pipes { reader: Box::new(reader), writer: Box::new(writer) })
    }

    async fn greet_coddy(&self, pipes: Pipes) -> std::result::Result<Wire, String> {
        let mut channel = Channel::new(pipes);
        let greeted =
            channel.greet().await.map_err(|Ended| "it ended before any coddy answered")?;
        let answer = greeted.map_err(|error| clip(&error.message, 500).into_owned())?;
        if Extras::of(&answer.agent_capabilities.meta).delegation.as_deref()
            != Some(delegation::VERSION)
        {
            let about = answer
                .agent_info
                .map(|it| format!("{} {}", it.title.unwrap_or(it.name), it.version));
            return Err(format!(
                "the agent there is {:?}, which cannot work for this coddy {}; install the same one at both ends",
                clip(about.as_deref().unwrap_or("nameless"), 80),
                delegation::VERSION
            ));
        }
        let (wire, carrier) = Wire::with_carrier();
        tokio::spawn(carry(channel, carrier));
        Ok(wire)
    }

    fn guest(&self, pipes: Pipes) -> Box<dyn Guest> {
        Box::new(guest::AcpGuest::new(Channel::new(pipes)))
    }
}

/// Until the engine drops its wire, or the other end is done.
async fn carry(mut channel: Channel, Carrier { mut outgoing, incoming }: Carrier) {
    let peer = channel.peer.clone();
    let mut over = std::pin::pin!(
        peer.request::<_, serde_json::Value>(delegation::START, serde_json::json!({}))
    );
    let sending = async {
        while let Some(message) = outgoing.recv().await {
            peer.notify(delegation::MESSAGE, Envelope { message });
            peer.room_for_updates().await;
        }
    };
    let receiving = async {
        let why = loop {
            let message = tokio::select! {
                biased;
                over = &mut over => break over.err().map_or(HUNG_UP.into(), |error| error.message),
                message = channel.next() => message,
            };
            match message {
                Ok(Some(Incoming::Notification { method, params: raw }))
                    if method == delegation::MESSAGE =>
                {
                    let message = params(raw.as_deref()).map(|it: Envelope| it.message);
                    _ = incoming.send(message.map_err(|error| error.message)).await;
                }
                Ok(_) => {}
                Err(Ended) => break HUNG_UP.into(),
            }
        };
        _ = incoming.send(Err(clip(&why, 500).into_owned())).await;
    };
    tokio::select! {
        () = sending => {}
        () = receiving => {}
        () = incoming.closed() => {}
    }
}
