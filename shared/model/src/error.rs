//! Why a request failed, in the classes that decide whether to try again.

use std::time::Duration;

use coddy_config::{Secrets, text};

const MAX_CAUSE_CHARS: usize = 600;

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub kind: ErrorKind,
    /// `provider "name" (base URL): cause; remedy`, bounded and free of secrets.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// No connection could be made.
    Unreachable,
    RateLimited {
        retry_after: Option<Duration>,
    },
    /// The server cannot answer now, or the connection died before any response.
    Unavailable {
        retry_after: Option<Duration>,
    },
    /// The response broke off, reported a passing fault or timed out.
    Interrupted,
    ContextOverflow,
    /// The server minds something in the request, and might take it with that left out.
    Refused,
    /// The account's credit or spending limit is used up.
    OutOfQuota,
    /// There is no key, or the server does not accept it.
    Unauthenticated,
    /// Any request to this model would fail again.
    Fatal,
}

impl ErrorKind {
    /// Whether the same request may succeed later.
    pub fn passes_with_time(self) -> bool {
        use ErrorKind::{Interrupted, RateLimited, Unavailable, Unreachable};
        matches!(self, Unreachable | RateLimited { .. } | Unavailable { .. } | Interrupted)
    }
}

/// An error that does not name its provider yet. Its cause is a peer's text, whole and unredacted.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{cause}; {remedy}")]
pub(crate) struct Failure {
    pub kind: ErrorKind,
    pub cause: String,
    pub remedy: &'static str,
}

impl Failure {
    pub fn fatal(cause: impl Into<String>, remedy: &'static str) -> Self {
        Self { kind: ErrorKind::Fatal, cause: cause.into(), remedy }
    }

    pub fn interrupted(cause: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Interrupted, cause: cause.into(), remedy: "try again" }
    }

    pub fn too_large(what: &str, limit: usize) -> Self {
        let cause = format!("{what} is larger than {} MiB", limit >> 20);
        Self::fatal(cause, "set max_tokens for this model")
    }

    pub fn report(self, provider: &str, secrets: &Secrets) -> ModelError {
        // Redacted first: a secret that was cut in two would no longer be recognised.
        let shown = |words: &str| {
            let line = text::one_line(&secrets.redact(words));
            text::printable(&text::clip(line.trim_end_matches('.'), MAX_CAUSE_CHARS)).into_owned()
        };
        let message = format!("{}: {}; {}", shown(provider), shown(&self.cause), self.remedy);
        ModelError { kind: self.kind, message }
    }
}
