//! What the engine needs of a protocol to have other agents work for it. It is handed in.

use std::path::Path;

use coddy_config::Config;
use coddy_store::{Card, Diff, Outcome, Part, Stop, Todo, Usage};
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;

pub struct Pipes {
    pub reader: Box<dyn AsyncRead + Unpin + Send>,
    pub writer: Box<dyn AsyncWrite + Unpin + Send>,
}

/// One end of a connection between two coddys. What they say is the engine's affair.
pub struct Wire {
    pub send: mpsc::Sender<Box<RawValue>>,
    /// An error says why nothing more will come.
    pub receive: mpsc::Receiver<Result<Box<RawValue>, String>>,
}

/// The other side of a [`Wire`], for whoever carries its messages.
pub struct Carrier {
    pub outgoing: mpsc::Receiver<Box<RawValue>>,
    pub incoming: mpsc::Sender<Result<Box<RawValue>, String>>,
}

impl Wire {
    /// Each way holds one message, so that a slow end slows the other.
    pub fn with_carrier() -> (Self, Carrier) {
        let ((send, outgoing), (incoming, receive)) = (mpsc::channel(1), mpsc::channel(1));
        (Self { send, receive }, Carrier { outgoing, incoming })
    }
}

#[async_trait::async_trait]
pub trait Connector: Send + Sync {
    /// To an entry of `httpserver.remotes`.
    fn dial(&self, host: &str, config: &Config) -> Result<Pipes, String>;
    /// Resolves once a coddy of this version has answered, however long that takes.
    async fn greet_coddy(&self, pipes: Pipes) -> Result<Wire, String>;
    fn guest(&self, pipes: Pipes) -> Box<dyn Guest>;
}

/// Another maker's agent.
#[async_trait::async_trait]
pub trait Guest: Send {
    /// Starts a conversation in `cwd`, or goes on with an `earlier` one.
    async fn open(
        &mut self,
        cwd: &Path,
        earlier: Option<&str>,
        model: Option<&str>,
    ) -> Result<Opened, GuestFault>;
    fn prompt(&mut self, parts: &[Part]);
    /// What it does next about the prompt. Cancel-safe.
    async fn next(&mut self) -> Result<News, GuestFault>;
    fn answer(&mut self, call: &str, is_allowed: bool);
    fn cancel(&mut self);
}

pub struct Opened {
    /// Set if a later run can go on with it.
    pub session: Option<String>,
    pub model: Option<String>,
    /// False if it does not offer the model that was wished for.
    pub has_wish: bool,
}

pub enum News {
    Text(String),
    Thought(String),
    Plan(Vec<Todo>),
    /// Each call starts once, and before anything else is said of it.
    CallStarted {
        id: String,
        card: Card,
    },
    Asks {
        id: String,
        /// Each needs a yes. There are none if the agent offers no yes for this one time.
        questions: Vec<(Card, Option<Diff>)>,
    },
    CallEnded {
        id: String,
        outcome: Outcome,
    },
    Ended {
        stop: Stop,
        /// The tokens are those of this prompt, and the cost is that of the whole conversation.
        usage: Usage,
    },
}

pub enum GuestFault {
    /// Its connection has ended.
    Gone,
    NeedsLogin(String),
    /// It has answered with this error.
    Refused(String),
}
