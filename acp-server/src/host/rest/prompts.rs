//! The permission prompts that wait anywhere on the host, and their answers.

use axum::http::StatusCode;
use coddy_engine::{Answer, ops};
use coddy_store::{PermissionRequest, SessionId};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::extract::{Body, OfSession, Path};
use super::{ApiError, Result, Shared};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PermissionAnswer {
    tool_call_id: String,
    /// One of the prompt's options.
    option_id: Option<String>,
    /// In place of an option: `allow` or `cancelled`.
    outcome: Option<String>,
    /// With the option `reject`: words for the model.
    reason: Option<String>,
}

/// ACP's permission request, to be answered through `session`.
pub fn request(session: &SessionId, prompt: &PermissionRequest) -> Value {
    json!(crate::acp::permission_request(&session.to_string().into(), prompt))
}

/// Answers a prompt, through the chat that shows it or the child that asks. The first answer wins.
#[utoipa::path(post, path = "/coddy/sessions/{id}/permission", params(OfSession),
    request_body = PermissionAnswer, responses((status = 204, description = "It was taken")))]
pub async fn answer(
    rest: Shared,
    Path(OfSession { id }): Path<OfSession>,
    Body(given): Body<PermissionAnswer>,
) -> Result<StatusCode> {
    let reason = given.reason.as_deref().filter(|reason| !reason.trim().is_empty());
    let answer = match (given.outcome.as_deref(), given.option_id.as_deref()) {
        (Some("cancelled"), _) => {
            Answer::Failed("the prompt was dismissed without an answer".into())
        }
        (None | Some("selected"), Some(id)) | (Some(id), None) => Answer::chosen(id, reason),
        _ => return Err(ApiError::bad_request("give one optionId, and no outcome that differs")),
    };
    if reason.is_some() && !matches!(answer, Answer::Rejected(_)) {
        return Err(ApiError::bad_request("a reason goes only with the optionId reject"));
    }
    rest.blocking(move |rest| {
        ops::find_and_answer(rest.engine(), id.as_str(), &given.tool_call_id, answer)?;
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}
