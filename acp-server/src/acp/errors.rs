//! Refusals and failed turns as JSON-RPC errors. Editors show the message, so it says everything.

use agent_client_protocol_schema::v1::{Error, ErrorCode, StopReason};
use coddy_admin_api::Failure;
use coddy_engine::EngineError;
use coddy_store::Stop;

use super::wire::error;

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

pub fn stop_reason(stop: Stop) -> Result<StopReason, Error> {
    match stop {
        Stop::EndTurn => Ok(StopReason::EndTurn),
        Stop::MaxTokens => Ok(StopReason::MaxTokens),
        Stop::MaxTurns => Ok(StopReason::MaxTurnRequests),
        Stop::Refusal => Ok(StopReason::Refusal),
        Stop::Cancelled | Stop::Interrupted => Ok(StopReason::Cancelled),
        Stop::NeedsKey(why) => Err(super::auth::needs_key(why)),
        Stop::ProviderFailed(why) | Stop::Rejected(why) | Stop::Failed(why) => {
            Err(error(ErrorCode::InternalError, why))
        }
    }
}
