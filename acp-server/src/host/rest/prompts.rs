//! The permission prompts that wait anywhere on the host, and their answers.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use coddy_engine::{Answer, Engine, Session};
use coddy_store::{Choice, Prompt, SessionId};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::extract::{Body, OfSession, Path};
use super::{ApiError, Result, Shared};

pub struct Waiting {
    /// Where it is shown.
    pub chat: Arc<Session>,
    pub prompt: Prompt,
    pub since: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PermissionAnswer {
    tool_call_id: String,
    /// One of the prompt's options.
    option_id: Option<String>,
    /// In place of an option: `allow` or `cancelled`.
    outcome: Option<String>,
}

impl Waiting {
    /// The session whose call waits.
    pub fn asker(&self) -> &SessionId {
        self.prompt.asker.as_ref().map_or(self.chat.id(), |child| &child.session)
    }
}

pub fn waiting(engine: &Engine) -> Vec<Waiting> {
    let in_chat = |chat: Arc<Session>| {
        chat.desk().waiting().into_iter().filter_map(move |prompt| {
            Some(Waiting {
                since: chat.desk().waiting_since(&prompt.id)?,
                chat: chat.clone(),
                prompt,
            })
        })
    };
    engine.open_sessions().into_iter().filter(|chat| chat.is_chat()).flat_map(in_chat).collect()
}

/// ACP's permission request, to be answered through `session`.
pub fn request(session: &SessionId, prompt: &Prompt) -> Value {
    json!(crate::acp::permission_request(&session.to_string().into(), prompt))
}

/// Answers a prompt, through the chat that shows it or the child that asks. The first answer wins.
#[utoipa::path(post, path = "/coddy/sessions/{id}/permission", params(OfSession),
    request_body = PermissionAnswer, responses((status = 204, description = "It was taken")))]
pub async fn answer(
    State(rest): Shared,
    Path(OfSession { id }): Path<OfSession>,
    Body(given): Body<PermissionAnswer>,
) -> Result<StatusCode> {
    let mut waiting = waiting(rest.engine());
    waiting.retain(|each| *each.chat.id() == id || *each.asker() == id);
    if let Some(Waiting { chat, prompt, .. }) =
        waiting.iter().find(|each| each.prompt.id == given.tool_call_id)
        && chat.desk().answer(&prompt.id, given.choice(prompt)?)
    {
        return Ok(StatusCode::NO_CONTENT);
    }
    let read_only = rest.blocking(move |rest| Ok(rest.engine().read_only(id.as_str()))).await?;
    Err(match read_only.filter(|_| waiting.is_empty()) {
        Some(refusal) => refusal.into(),
        None => ApiError::not_found(
            "no prompt with that toolCallId waits in this session; it may have been answered",
        ),
    })
}

impl PermissionAnswer {
    /// A typing error is refused, and leaves the prompt waiting.
    fn choice(&self, prompt: &Prompt) -> Result<Answer> {
        let offered: Vec<_> = prompt.choices.iter().map(Choice::id).collect();
        match (self.outcome.as_deref(), self.option_id.as_deref()) {
            (Some("cancelled"), _) => {
                Ok(Answer::Failed("the prompt was dismissed without an answer".into()))
            }
            (None | Some("selected"), Some(id)) | (Some(id), None) if offered.contains(&id) => {
                Ok(Answer::Chosen(id.into()))
            }
            _ => Err(ApiError::bad_request(format!(
                "give one optionId of {}, and no outcome that differs",
                offered.join(", ")
            ))),
        }
    }
}
