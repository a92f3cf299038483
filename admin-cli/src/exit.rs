//! How a command ends. Each kind of failure has an exit code, which `docs/reference/cli.md` lists.

use std::io::{self, Write};
use std::process::ExitCode;

use coddy_admin_api::AdminError;
use coddy_config::text;
use coddy_http::RemoteError;
use jsonrpsee::core::ClientError;

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Failure {
    Failed = 1,
    Usage = 2,
    NotFound = 3,
    Conflict = 4,
    Refused = 5,
    Invalid = 6,
}

/// An error whose kind is known.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Refusal {
    pub kind: Failure,
    pub message: String,
}

impl Failure {
    pub fn because(self, message: impl Into<String>) -> anyhow::Error {
        Refusal { kind: self, message: message.into() }.into()
    }

    fn of_remote(error: &RemoteError) -> Self {
        match error {
            RemoteError::BadTarget(_)
            | RemoteError::SecretInTarget
            | RemoteError::Insecure(_)
            | RemoteError::NoToken(_) => Self::Usage,
            RemoteError::Unauthorized(_) => Self::Refused,
            RemoteError::Refused { status, .. } if status.as_u16() == 403 => Self::Refused,
            _ => Self::Failed,
        }
    }

    /// The admin API uses HTTP statuses as its error codes.
    fn of_status(status: i32) -> Self {
        match status {
            400 => Self::Usage,
            401 | 403 => Self::Refused,
            404 => Self::NotFound,
            409 => Self::Conflict,
            422 => Self::Invalid,
            _ => Self::Failed,
        }
    }
}

impl From<Failure> for ExitCode {
    fn from(failure: Failure) -> Self {
        Self::from(failure as u8)
    }
}

impl Refusal {
    pub fn of(error: &anyhow::Error) -> Self {
        let cause: &(dyn std::error::Error + 'static) = match error.downcast_ref() {
            Some(ClientError::Call(call)) => {
                let kind = Failure::of_status(call.code());
                return Self { kind, message: call.message().into() };
            }
            Some(ClientError::Transport(cause)) => cause.as_ref(),
            _ => error.as_ref(),
        };
        let kind = if let Some(refused) = cause.downcast_ref::<AdminError>() {
            Failure::of_status(refused.status().into())
        } else if let Some(remote) = cause.downcast_ref() {
            Failure::of_remote(remote)
        } else {
            error.downcast_ref::<Self>().map_or(Failure::Failed, |known| known.kind)
        };
        Self { kind, message: format!("{error:#}") }
    }
}

/// An error in the command line, which exits with 2.
pub fn usage(message: &str) -> anyhow::Error {
    Failure::Usage.because(message)
}

pub fn require_usage(holds: bool, message: &str) -> anyhow::Result<()> {
    if holds { Ok(()) } else { Err(usage(message)) }
}

/// Prints an error with its chain of causes. A closed pipe is a normal end.
pub fn exit_code(result: anyhow::Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
        if kind == Some(io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        let Refusal { kind, message } = Refusal::of(&error);
        // With stderr closed too, the exit code is all that is left to tell.
        let _ = writeln!(io::stderr(), "error: {}", text::printable(&message));
        kind.into()
    })
}
