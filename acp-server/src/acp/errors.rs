//! The engine's refusals as JSON-RPC errors. Editors show the message, so it says everything.

use agent_client_protocol_schema::v1::{Error, ErrorCode};
use coddy_config::ConfigError;
use coddy_engine::EngineError;

pub fn error(code: ErrorCode, message: impl Into<String>) -> Error {
    Error::new(code.into(), message)
}

pub fn refusal(refused: EngineError) -> Error {
    let code = match refused {
        EngineError::UnknownSession(_) | EngineError::UnknownTask(_) => ErrorCode::ResourceNotFound,
        EngineError::RelativeCwd(_)
        | EngineError::Workspace { .. }
        | EngineError::Invalid(_)
        | EngineError::Config(ConfigError::UnknownModel { .. }) => ErrorCode::InvalidParams,
        EngineError::Busy(_)
        | EngineError::JobSession(_)
        | EngineError::TaskElsewhere(_)
        | EngineError::StillRunning(_)
        | EngineError::BusyElsewhere(_)
        | EngineError::ReadOnly { .. } => ErrorCode::InvalidRequest,
        EngineError::Config(ConfigError::NoModel { .. } | ConfigError::NoKey { .. }) => {
            ErrorCode::AuthRequired
        }
        _ => ErrorCode::InternalError,
    };
    error(code, refused.to_string())
}
