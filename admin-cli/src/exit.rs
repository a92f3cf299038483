//! How a command ends. Each kind of failure has an exit code, which `docs/reference/cli.md` lists.

use std::io::{self, Write};
use std::process::ExitCode;

use coddy_admin_api::{AdminError, Failure};
use coddy_config::text;
use coddy_http::RemoteError;
use jsonrpsee::core::ClientError;

/// The kind of an error, and its chain of causes.
pub(crate) fn classify(error: &anyhow::Error) -> (Failure, String) {
    let cause: &(dyn std::error::Error + 'static) = match error.downcast_ref() {
        Some(ClientError::Call(call)) => {
            return (Failure::of_status(call.code()), call.message().into());
        }
        Some(ClientError::Transport(cause)) => cause.as_ref(),
        _ => error.as_ref(),
    };
    let kind = match cause.downcast_ref() {
        Some(
            RemoteError::BadTarget(_)
            | RemoteError::SecretInTarget
            | RemoteError::Insecure(_)
            | RemoteError::NoToken(_),
        ) => Failure::Usage,
        Some(RemoteError::Unauthorized(_)) => Failure::Refused,
        Some(RemoteError::Refused { status, .. }) if status.as_u16() == 403 => Failure::Refused,
        _ => error.downcast_ref().map_or(Failure::Failed, AdminError::kind),
    };
    (kind, format!("{error:#}"))
}

/// An error in the command line, which exits with 2.
pub fn usage(message: &str) -> anyhow::Error {
    Failure::Usage.because(message).into()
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
        let (kind, message) = classify(&error);
        // With stderr closed too, the exit code is all that is left to tell.
        let _ = writeln!(io::stderr(), "error: {}", text::printable(&message));
        kind.exit_code().into()
    })
}
