//! A session's conversation in the shape of OpenAI's messages.

use axum::Json;
use coddy_admin_api::{Parentage, SessionRow};
use coddy_store::{History, Message, Part, SessionId, ToolCall};
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::{OfSession, Path};
use super::{Reply, Shared};

#[derive(Serialize, ToSchema)]
#[serde(tag = "object", rename = "coddy.messages", rename_all = "camelCase")]
pub struct Messages {
    session_id: SessionId,
    model: Option<String>,
    selected_model_id: Option<String>,
    messages_rev: usize,
    messages: Vec<MessageRow>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    read_only: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    subagent: Option<Parentage>,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "role", rename_all = "snake_case")]
enum MessageRow {
    User {
        content: String,
    },
    Assistant {
        content: String,
        #[serde(skip_serializing_if = "String::is_empty")]
        reasoning: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<FunctionCall>,
    },
    Tool {
        tool_call_id: String,
        content: String,
    },
}

#[derive(Serialize, ToSchema)]
struct FunctionCall {
    id: String,
    r#type: &'static str,
    function: Function,
}

#[derive(Serialize, ToSchema)]
struct Function {
    name: String,
    arguments: String,
}

/// The conversation of a chat or a child, running or finished.
#[utoipa::path(get, path = "/coddy/sessions/{id}/messages", params(OfSession),
    responses((status = 200, description = "coddy.messages", body = Messages)))]
pub async fn messages(rest: Shared, Path(of): Path<OfSession>) -> Reply<Messages> {
    rest.blocking(move |rest| {
        let (bundle, config) = (rest.engine().find(of.id.as_str())?, rest.engine().config()?);
        let (meta, mut history, mut messages) = (bundle.meta()?, History::default(), Vec::new());
        bundle.for_each_event(|event| history.apply(&event, |each| messages.extend(rows(each))))?;
        let default_model = config.default_model().ok().map(|row| row.model.clone());
        Ok(Json(Messages {
            session_id: of.id,
            model: meta.selected_model_id.clone().or(default_model),
            selected_model_id: meta.selected_model_id.clone(),
            messages_rev: messages.len(),
            messages,
            read_only: meta.parent_session_id.is_some(),
            subagent: SessionRow::from(meta).subagent,
        }))
    })
    .await
}

/// Each result is a message of its own.
fn rows(message: Message) -> Vec<MessageRow> {
    match message {
        Message::User(parts) => {
            let texts = parts.into_iter().map(|part| match part {
                Part::Text(text) => text,
                Part::Image(image) => format!("[{}]", image.media_type),
                Part::Attachment { uri, text } => format!("{uri}:\n{text}"),
            });
            vec![MessageRow::User { content: texts.collect::<Vec<_>>().join("\n\n") }]
        }
        Message::Assistant(reply) => {
            let call = |ToolCall { id, name, arguments, .. }| FunctionCall {
                id,
                r#type: "function",
                function: Function { name, arguments },
            };
            let (content, reasoning) = (reply.text, reply.reasoning);
            let tool_calls = reply.calls.into_iter().map(call).collect();
            vec![MessageRow::Assistant { content, reasoning, tool_calls }]
        }
        Message::Results(results) => results
            .into_iter()
            .map(|each| MessageRow::Tool { tool_call_id: each.id, content: each.text })
            .collect(),
    }
}
