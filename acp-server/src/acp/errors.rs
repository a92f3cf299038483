//! The engine's refusals as JSON-RPC errors. Editors show the message, so it says everything.

use agent_client_protocol_schema::v1::{Error, ErrorCode};
use coddy_admin_api::Failure;
use coddy_engine::EngineError;

pub fn error(code: ErrorCode, message: impl Into<String>) -> Error {
    Error::new(code.into(), message)
}

pub fn refusal(refused: EngineError) -> Error {
    let code = match refused.kind() {
        Failure::NotFound => ErrorCode::ResourceNotFound,
        Failure::Usage | Failure::Invalid => ErrorCode::InvalidParams,
        Failure::Conflict | Failure::Refused => ErrorCode::InvalidRequest,
        Failure::NeedsLogin => ErrorCode::AuthRequired,
        Failure::Full | Failure::ShuttingDown | Failure::Failed => ErrorCode::InternalError,
    };
    let mut error = error(code, refused.to_string());
    if let EngineError::Admin(refused) = refused {
        error.data = Some(serde_json::json!({"status": refused.kind().status()}));
    }
    error
}
