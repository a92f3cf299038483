//! Why a call was refused, and the kinds of failure that every surface tells apart.

use std::fmt::Display;
use std::path::PathBuf;

use coddy_catalog::ReceiptError;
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

    pub fn because(self, message: impl Display) -> AdminError {
        AdminError::Because(self, message.to_string())
    }
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum AdminError {
    #[error("the workspace {} is not the absolute path of an existing folder", .0.display())]
    BadWorkspace(PathBuf),
    #[error("{0} has changed since it was shown, and its digest is now {1}; review it again")]
    StaleDigest(String, String),
    #[error("there is no session {0}; list the sessions to see those that there are")]
    UnknownSession(String),
    #[error("that session has no task {0}; list its tasks to see those that it has")]
    UnknownTask(coddy_store::TaskId),
    #[error(
        "session {0} is still at work and could not be stopped from here, so nothing was \
         deleted; stop it in the program that runs it"
    )]
    AtWork(coddy_store::SessionId),
    /// Any other refusal, in the words of the place that makes it.
    #[error("{1}")]
    Because(Failure, String),
    #[error(transparent)]
    Receipts(#[from] ReceiptError),
    #[error(transparent)]
    Config(#[from] ConfigError),
}

/// Guards whatever grants trust or consent.
pub fn require_operator(env: &Env) -> Result<(), AdminError> {
    let refusal = "an agent cannot approve for itself or change settings: the operator must run \
                   this command in their own terminal";
    if env.is_agent_command() { Err(Failure::Refused.because(refusal)) } else { Ok(()) }
}

impl AdminError {
    pub fn kind(&self) -> Failure {
        match self {
            Self::BadWorkspace(_) => Failure::Usage,
            Self::UnknownSession(_) | Self::UnknownTask(_) => Failure::NotFound,
            Self::StaleDigest(..) | Self::AtWork(_) => Failure::Conflict,
            Self::Receipts(_) | Self::Config(_) => Failure::Failed,
            Self::Because(kind, _) => *kind,
        }
    }
}

impl From<AdminError> for ErrorObjectOwned {
    fn from(error: AdminError) -> Self {
        Self::owned(error.kind().status().into(), error.to_string(), None::<()>)
    }
}
