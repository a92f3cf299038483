//! coddy's own ACP clients. They reach the agent as an editor does, over a duplex of lines.

pub mod bridge;
pub mod console;
pub mod demo;
mod dialer;
mod open_work;
pub mod print;
mod questions;
pub mod run;
pub mod runners;
mod unattended;

use std::path::Path;
use std::sync::Arc;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::*;
use anyhow::{Context, anyhow};
use coddy_engine::Engine;
use coddy_http::Remote;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{DuplexStream, ReadHalf};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::task::AbortOnDropHandle;

use crate::acp::wire::{Incoming, Lines, Peer, params};
use crate::acp::{Agent, Extras, Terms};
use crate::cli::SessionOptions;

const PIPE_BYTES: usize = 64 << 10;

/// How long a client waits for a host that it has lost.
const OUTAGE_PATIENCE: std::time::Duration = std::time::Duration::from_secs(600);

/// Where the agent runs.
pub enum Backend {
    Local(Arc<Engine>, Terms),
    Remote(Remote, Terms),
}

impl Backend {
    async fn serve(self, duplex: DuplexStream, outage: watch::Sender<bool>) {
        let duplex = tokio::io::split(duplex);
        match self {
            Self::Local(engine, terms) => {
                Agent::alone(engine, terms).run(duplex, std::future::pending()).await
            }
            // The open request gets the same error.
            Self::Remote(remote, terms) => {
                drop(bridge::run(remote, terms, duplex, Some(OUTAGE_PATIENCE), outage).await)
            }
        }
    }
}

/// The client's end of the duplex.
struct Connection {
    peer: Arc<Peer>,
    lines: Lines<ReadHalf<DuplexStream>>,
    agent: JoinHandle<()>,
    /// True while a host that was reached is lost.
    outage: watch::Receiver<bool>,
    _writing: AbortOnDropHandle<std::io::Result<()>>,
}

enum FromAgent {
    Update(Result<SessionNotification>),
    Asks(RequestId, RequestPermissionRequest),
    /// Only a client that offers forms gets one.
    Form(RequestId, Value),
}

impl Connection {
    /// Starts the agent, or the bridge to it.
    fn open(backend: Backend) -> Self {
        let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
        let (reader, writer) = tokio::io::split(ours);
        let (announce, outage) = watch::channel(false);
        let agent = tokio::spawn(backend.serve(theirs, announce));
        let peer = Arc::<Peer>::default();
        let _writing = peer.write_in_background(writer);
        Self { peer, lines: Lines::new(reader), agent, outage, _writing }
    }

    /// Deals with all but updates, permission requests and forms itself. Cancel-safe.
    async fn next(&mut self) -> anyhow::Result<Option<FromAgent>> {
        match self.lines.next().await?.context("the connection to the agent has ended")? {
            Incoming::Response { id, result } => self.peer.resolve(&id, result),
            Incoming::Notification { method, params: raw } if method == "session/update" => {
                return Ok(Some(FromAgent::Update(params(raw.as_deref()))));
            }
            Incoming::Request { id, method, params: raw }
                if method == "session/request_permission" =>
            {
                match params(raw.as_deref()) {
                    Ok(request) => return Ok(Some(FromAgent::Asks(id, request))),
                    Err(error) => self.peer.refuse(&id, error),
                }
            }
            Incoming::Request { id, method, params: raw } if method == "elicitation/create" => {
                match params(raw.as_deref()) {
                    Ok(form) => return Ok(Some(FromAgent::Form(id, form))),
                    Err(error) => self.peer.refuse(&id, error),
                }
            }
            Incoming::Request { id, .. } => self.peer.refuse(&id, Error::method_not_found()),
            Incoming::Notification { .. } | Incoming::Invalid { .. } => {}
        }
        Ok(None)
    }

    /// Waits until the agent has stopped its work and stored it.
    async fn leave(mut self) {
        self.peer.close();
        while let Ok(Some(_)) = self.lines.next_line().await {}
        let _ = self.agent.await;
    }
}

/// The id of the chosen option, or why none can be chosen.
type Decision = std::result::Result<String, String>;

/// What a client does with the agent's messages while a request of its own is open.
trait Screen {
    const FILLS_FORMS: bool = false;

    fn show(&mut self, update: SessionUpdate) -> std::io::Result<()>;

    /// Whether it is sent the updates of children too, as those of sessions of their own.
    fn follows_children(&self) -> bool {
        false
    }

    /// For a screen that has to know whose update it is.
    fn show_of(&mut self, _session: &SessionId, update: SessionUpdate) -> std::io::Result<()> {
        self.show(update)
    }

    async fn decide(&mut self, request: RequestPermissionRequest) -> Decision;

    /// The response to an elicitation, or why there is none.
    async fn fill_in(&mut self, _form: Value) -> std::result::Result<Value, String> {
        Err("this client shows no forms".into())
    }
}

struct Client<S> {
    screen: S,
    connection: Connection,
}

impl<S: Screen> Client<S> {
    /// Starts the agent, or the bridge to it, and greets it.
    async fn start(backend: Backend, screen: S) -> anyhow::Result<Self> {
        let mut client = Self { screen, connection: Connection::open(backend) };
        // These clients leave when their turn ends.
        let forms = ElicitationCapabilities::new().form(ElicitationFormCapabilities::new());
        let offer = ClientCapabilities::new()
            .elicitation(S::FILLS_FORMS.then_some(forms))
            .subagents(client.screen.follows_children().then(Default::default))
            .meta(
                Extras { unattended: Some(true), every_child: Some(true), ..Extras::default() }
                    .meta(),
            );
        let greeting = InitializeRequest::new(ProtocolVersion::V1).client_capabilities(offer);
        let _: InitializeResponse = client.call("initialize", greeting).await?;
        Ok(client)
    }

    async fn call<R: DeserializeOwned>(
        &mut self,
        method: &str,
        request: impl Serialize,
    ) -> anyhow::Result<R> {
        let mut response = std::pin::pin!(self.connection.peer.request(method, request));
        loop {
            tokio::select! {
                biased;
                response = &mut response => return response.map_err(|error| anyhow!(error.message)),
                message = self.connection.next() => self.take(message?).await?,
            }
        }
    }

    async fn new_session(&mut self, cwd: &Path) -> anyhow::Result<SessionId> {
        let opened: NewSessionResponse =
            self.call("session/new", NewSessionRequest::new(cwd)).await?;
        Ok(opened.session_id)
    }

    /// Runs one turn. A request to stop the process ends it as cancelled.
    async fn prompt(
        &mut self,
        session: &SessionId,
        blocks: Vec<ContentBlock>,
    ) -> anyhow::Result<StopReason> {
        let peer = self.connection.peer.clone();
        tokio::select! {
            response = self.call("session/prompt", PromptRequest::new(session.clone(), blocks)) => {
                response.map(|response: PromptResponse| response.stop_reason)
            }
            () = crate::signals::stop_requested() => {
                peer.notify("session/cancel", CancelNotification::new(session.clone()));
                Ok(StopReason::Cancelled)
            }
        }
    }

    async fn take(&mut self, message: Option<FromAgent>) -> anyhow::Result<()> {
        let refusal = |why: String| Error::new(ErrorCode::RequestCancelled.into(), why);
        match message {
            Some(FromAgent::Update(notification)) => {
                let SessionNotification { session_id, update, .. } = notification?;
                self.screen.show_of(&session_id, update)?;
            }
            Some(FromAgent::Asks(id, request)) => {
                let chosen = self.screen.decide(request).await;
                self.connection.peer.respond(&id, chosen.map(selected).map_err(refusal));
            }
            Some(FromAgent::Form(id, form)) => {
                let filled = self.screen.fill_in(form).await;
                self.connection.peer.respond(&id, filled.map_err(refusal));
            }
            None => {}
        }
        Ok(())
    }
}

fn selected(option: impl Into<PermissionOptionId>) -> RequestPermissionResponse {
    let outcome = SelectedPermissionOutcome::new(option);
    RequestPermissionResponse::new(RequestPermissionOutcome::Selected(outcome))
}

/// Without captions, since our own clients name the file of a diff themselves.
fn content_text(content: &ToolCallContent) -> Option<&str> {
    match content {
        ToolCallContent::Content(it) if crate::acp::Extras::of(&it.meta).caption.is_some() => None,
        ToolCallContent::Content(Content { content: ContentBlock::Text(it), .. }) => Some(&it.text),
        _ => None,
    }
}

pub fn text_of(chunk: &ContentChunk) -> &str {
    if let ContentBlock::Text(content) = &chunk.content { &content.text } else { "" }
}

/// A new session has these from the start; an old one may have chosen its own.
fn flags_as_requests(
    flags: &SessionOptions,
    session: &SessionId,
) -> Vec<SetSessionConfigOptionRequest> {
    let chosen = [
        ("mode", flags.mode.map(|mode| mode.to_string())),
        ("model", flags.model.clone()),
        ("_permission_mode_for_now", flags.permission_mode.map(|mode| mode.to_string())),
    ];
    let request = |(key, value): (&'static str, Option<String>)| {
        let value = SessionConfigOptionValue::value_id(value?);
        Some(SetSessionConfigOptionRequest::new(session.clone(), key, value))
    };
    chosen.into_iter().filter_map(request).collect()
}
