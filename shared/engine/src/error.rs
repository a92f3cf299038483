//! Why the engine refused a command.

use std::io;
use std::path::PathBuf;

use coddy_admin_api::{AdminError, Failure};
use coddy_config::ConfigError;
use coddy_model::ModelError;
use coddy_store::{SessionId, StoreError, TaskId};

pub(crate) type Result<T, E = EngineError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("there is no session {0}; list the sessions, or start a new one")]
    UnknownSession(String),
    #[error("this session has no task {0}; background_list and /tasks show those that it has")]
    UnknownTask(TaskId),
    #[error("task {0} runs in another coddy process; follow or stop it there")]
    TaskElsewhere(TaskId),
    #[error("cwd must be an absolute path, and {} is not", .0.display())]
    RelativeCwd(PathBuf),
    #[error("cannot work in {}: {cause}; choose a folder that exists", cwd.display())]
    Workspace { cwd: PathBuf, cause: io::Error },
    #[error("{0}")]
    Invalid(String),
    #[error("session {0} is in a turn; wait for it to end, or cancel it")]
    Busy(SessionId),
    #[error("session {0} is in a turn in another process; wait for it to end, or cancel it there")]
    BusyElsewhere(SessionId),
    #[error("subagent sessions are read-only transcripts: {child} belongs to {parent}")]
    ReadOnly { child: SessionId, parent: SessionId },
    #[error("this session holds the runs of the scheduled job {0}, and takes no prompts")]
    JobSession(String),
    #[error("{0}")]
    Full(String),
    #[error("{0} sessions are open, which is the limit; close one first")]
    TooManySessions(usize),
    #[error("coddy is shutting down or the session is closed, so nothing new starts")]
    Draining,
    #[error(transparent)]
    Admin(#[from] AdminError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("{0}")]
    Model(#[from] ModelError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl EngineError {
    pub fn kind(&self) -> Failure {
        use EngineError::*;
        match self {
            UnknownSession(_) | UnknownTask(_) => Failure::NotFound,
            RelativeCwd(_) | Workspace { .. } | Invalid(_) => Failure::Usage,
            Config(ConfigError::UnknownModel { .. }) => Failure::Usage,
            Config(ConfigError::NoModel { .. } | ConfigError::NoKey { .. }) => Failure::NeedsLogin,
            JobSession(_) | Busy(_) | BusyElsewhere(_) | ReadOnly { .. } | TaskElsewhere(_) => {
                Failure::Conflict
            }
            Full(_) | TooManySessions(_) => Failure::Full,
            Draining => Failure::ShuttingDown,
            Admin(refused) => refused.kind(),
            Config(_) | Model(_) | Store(_) => Failure::Failed,
        }
    }
}

/// An admin command is refused in the same words with a host as without one.
impl From<EngineError> for AdminError {
    fn from(error: EngineError) -> Self {
        match error {
            EngineError::UnknownSession(id) => Self::UnknownSession(id),
            EngineError::UnknownTask(id) => Self::UnknownTask(id),
            other => other.kind().because(other.to_string()),
        }
    }
}

/// For callers whose errors are only words, such as a tool that answers a model.
impl From<EngineError> for String {
    fn from(error: EngineError) -> Self {
        error.to_string()
    }
}

/// For a failure that must not stop the work around it.
pub(crate) fn or_warn(stored: Result<(), StoreError>) {
    if let Err(error) = stored {
        tracing::warn!("{error}");
    }
}
