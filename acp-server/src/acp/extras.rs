//! `_meta.coddy`, where we put what ACP has no field for.

use agent_client_protocol_schema::v1::*;
use coddy_store::{Asker, TaskId, TaskRecord, Usage};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

/// What coddy adds to an ACP message, under `_meta.coddy`. A key that does not apply is left out.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Extras {
    /// On a call and each of its updates.
    pub tool: Option<String>,
    /// The task that a call has started.
    pub task: Option<Box<TaskRecord>>,
    /// On a permission request: the child that asks.
    pub subagent: Option<Asker>,
    /// On a permission request: the command, path or pattern that the call acts on.
    pub subject: Option<String>,
    /// On a permission request: why it asks, beyond the kind of call. On a rejecting answer: the
    /// user's words for the model.
    pub reason: Option<String>,
    /// On a call that asked, and was not allowed.
    pub refused: Option<bool>,
    /// On the last update of a command: how it ended.
    pub exit: Option<String>,
    /// On a chunk whose words are coddy's and not the model's.
    pub notice: Option<bool>,
    /// On a notice: the tasks whose end the model is told.
    pub reports: Option<Vec<TaskId>>,
    /// On a permission request's text that only repeats `subagent`.
    pub origin: Option<bool>,
    /// On a permission request's text that only names the file of the diff after it.
    pub caption: Option<bool>,
    /// On `usage_update`: of the session and its children.
    pub usage: Option<Usage>,
    /// On the capabilities of a client that leaves when its turn ends.
    pub unattended: Option<bool>,
    /// On the capabilities of a client that can take all agents of a workflow as child sessions.
    pub every_child: Option<bool>,
    /// On the agent's capabilities: the coddys that it can work for have the same value.
    pub delegation: Option<String>,
}

impl Extras {
    pub fn of(meta: &Option<Meta>) -> Self {
        let ours = meta.as_ref().and_then(|meta| meta.get("coddy"));
        ours.and_then(|ours| Self::deserialize(ours).ok()).unwrap_or_default()
    }

    pub fn meta(&self) -> Meta {
        let mut ours = json!(self);
        if let Some(keys) = ours.as_object_mut() {
            keys.retain(|_, value| !value.is_null());
        }
        Meta::from_iter([("coddy".to_owned(), ours)])
    }
}

/// Ends a call whose own end will never come.
pub fn abandoned(id: String, extras: Extras) -> SessionUpdate {
    let failed = ToolCallUpdateFields::new().status(ToolCallStatus::Failed);
    SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, failed).meta(extras.meta()))
}
