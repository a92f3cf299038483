//! Why a call was refused, and the kinds of failure that every surface tells apart.

use std::path::PathBuf;

use coddy_catalog::{ReceiptError, Scope};
use coddy_config::{ConfigError, Env};
use jsonrpsee::types::ErrorObjectOwned;

/// The one source of HTTP statuses, JSON-RPC codes, ACP codes and exit codes.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    Failed,
    Usage,
    NotFound,
    Conflict,
    Refused,
    Invalid,
    /// A limit is reached.
    Full,
    ShuttingDown,
    /// No model or no key is set up.
    NeedsLogin,
}

impl Failure {
    /// The HTTP status, which is also the admin API's JSON-RPC code.
    pub fn status(self) -> u16 {
        match self {
            Self::Usage => 400,
            Self::Refused => 403,
            Self::NotFound => 404,
            Self::Conflict => 409,
            Self::Invalid => 422,
            Self::Full => 429,
            Self::Failed | Self::NeedsLogin => 500,
            Self::ShuttingDown => 503,
        }
    }

    /// As far as a command's exit code tells them apart.
    pub fn of_status(status: i32) -> Self {
        let known = [Self::Usage, Self::NotFound, Self::Conflict, Self::Refused, Self::Invalid];
        known.into_iter().find(|kind| status == i32::from(kind.status())).unwrap_or(Self::Failed)
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Failed | Self::Full | Self::ShuttingDown | Self::NeedsLogin => 1,
            Self::Usage => 2,
            Self::NotFound => 3,
            Self::Conflict => 4,
            Self::Refused => 5,
            Self::Invalid => 6,
        }
    }

    pub fn because<E: From<AdminError>>(self, message: impl Into<String>) -> E {
        AdminError::Other(self, message.into()).into()
    }
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum AdminError {
    #[error("the workspace {} is not the absolute path of an existing folder", .0.display())]
    BadWorkspace(PathBuf),
    #[error(
        "unknown subagent {name:?}; the known ones are: {}{}",
        visible.join(", "),
        hint.map_or(String::new(), |hint| format!(" ({hint})"))
    )]
    UnknownSubagent { name: String, visible: Vec<String>, hint: Option<&'static str> },
    #[error("{name} is a {scope} definition and needs no approval")]
    NeedsNoApproval { name: String, scope: Scope },
    #[error(
        "{name} has changed since it was shown, and its digest is now {digest}; review it again"
    )]
    StaleDigest { name: String, digest: String },
    #[error(
        "an agent cannot approve for itself or change settings: the operator must run this \
         command in their own terminal"
    )]
    NotTheOperator,
    #[error("there is no session {0}; list the sessions to see those that there are")]
    UnknownSession(String),
    #[error("that session has no task {0}; list its tasks to see those that it has")]
    UnknownTask(coddy_store::TaskId),
    #[error(
        "session {0} is still at work and could not be stopped from here, so nothing was \
         deleted; stop it in the program that runs it"
    )]
    AtWork(coddy_store::SessionId),
    /// From a crate above this one.
    #[error("{1}")]
    Other(Failure, String),
    /// A policy forbids it.
    #[error("{0}")]
    Denied(String),
    /// An argument makes no sense.
    #[error("{0}")]
    BadRequest(String),
    #[error("{0}")]
    NotFound(String),
    /// Something exists already, is in use, or has changed.
    #[error("{0}")]
    Conflict(String),
    /// A file or a value does not pass its checks.
    #[error("{0}")]
    Invalid(String),
    /// A file cannot be read or written.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Receipts(#[from] ReceiptError),
    #[error(transparent)]
    Config(#[from] ConfigError),
}

/// Guards whatever grants trust or consent.
pub fn require_operator(env: &Env) -> Result<(), AdminError> {
    if env.is_agent_command() { Err(AdminError::NotTheOperator) } else { Ok(()) }
}

impl AdminError {
    pub fn kind(&self) -> Failure {
        use AdminError::*;
        match self {
            BadWorkspace(_) | NeedsNoApproval { .. } | BadRequest(_) => Failure::Usage,
            NotTheOperator | Denied(_) => Failure::Refused,
            UnknownSubagent { .. } | UnknownSession(_) | UnknownTask(_) | NotFound(_) => {
                Failure::NotFound
            }
            StaleDigest { .. } | AtWork(_) | Conflict(_) => Failure::Conflict,
            Invalid(_) => Failure::Invalid,
            Receipts(_) | Config(_) | Failed(_) => Failure::Failed,
            Other(kind, _) => *kind,
        }
    }
}

impl From<AdminError> for ErrorObjectOwned {
    fn from(error: AdminError) -> Self {
        Self::owned(error.kind().status().into(), error.to_string(), None::<()>)
    }
}
