//! What the `_coddy/…` methods take and answer, where the admin API has no type for it.

use std::path::PathBuf;

use agent_client_protocol_schema::v1::{ContentBlock, SessionConfigOption, StopReason};
use coddy_store::{Event, Order, SessionId, Summary, TaskId, TaskRecord};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
pub struct NoParams {}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OfSession {
    pub session_id: String,
    #[serde(default)]
    pub cursor: u64,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OfTasks {
    pub session_id: String,
    /// Every agent of a workflow, and not only the running, first failed and latest ones.
    #[serde(default)]
    pub all: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OfTask {
    pub session_id: String,
    pub task_id: TaskId,
    pub tail: Option<usize>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToLand {
    pub session_id: String,
    #[serde(flatten)]
    pub request: coddy_admin_api::LandRequest,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToDiscard {
    pub session_id: String,
    /// An empty list is every isolated child that has ended.
    pub tasks: Vec<coddy_store::TaskPath>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToUndo {
    pub session_id: String,
    /// Without it, the latest landing or the latest turn's sandboxed commands.
    pub task_id: Option<coddy_store::TaskPath>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ToFind {
    pub cwd: PathBuf,
    pub query: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FoundFiles {
    /// Relative to the folder, and the best first.
    pub paths: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToMove {
    pub session_id: String,
    pub cwd: PathBuf,
}

/// `session/prompt`, with an order.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToRun {
    pub session_id: String,
    #[schema(value_type = Vec<Value>)]
    pub prompt: Vec<ContentBlock>,
    #[serde(default)]
    pub order: Order,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToRunCommand {
    pub session_id: String,
    pub command: String,
}

/// How the command itself ended is on its card.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RanCommand {
    #[schema(value_type = String)]
    pub stop_reason: StopReason,
}

/// A turn that failed has an `error` in place of a `stopReason`, and its summary all the same.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ran {
    #[schema(value_type = Option<String>)]
    pub stop_reason: Option<StopReason>,
    pub error: Option<String>,
    pub summary: Summary,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToRunWorkflow {
    pub session_id: String,
    #[serde(flatten)]
    pub order: coddy_admin_api::WorkflowOrder,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WorkflowEnd {
    pub task: TaskRecord,
    /// What the script returned, if the task succeeded.
    pub result: Value,
    /// Those of its agents that worked in a copy.
    pub isolated: Vec<TaskRecord>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct OfRuns {
    pub cwd: PathBuf,
    /// Only this run, in whichever workspace.
    pub id: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct OfWorkspace {
    pub cwd: PathBuf,
}

#[derive(Deserialize, ToSchema)]
pub struct OfDefinition {
    pub cwd: PathBuf,
    pub name: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OfJob {
    pub cwd: PathBuf,
    pub job_id: String,
    /// Without it, the home's job of that id, else the project's.
    pub scope: Option<coddy_admin_api::Scope>,
}

/// A client must say what it showed.
#[derive(Deserialize, ToSchema)]
pub struct Consent {
    pub cwd: PathBuf,
    pub name: String,
    pub digest: String,
}

#[derive(Deserialize, ToSchema)]
pub struct OfSetting {
    pub key: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct NewSetting {
    pub key: String,
    // Without this, a value that was left out would be null and remove the key.
    #[serde(deserialize_with = "Value::deserialize")]
    pub value: Value,
}

#[derive(Serialize, ToSchema)]
pub struct SettingValue {
    pub value: Value,
    /// The same with its variables, such as `${HOME}`, as the file has them.
    pub written: Value,
}

/// Each task is followed by the tasks of its child.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct SessionTasks {
    pub tasks: Vec<TaskRecord>,
    /// Agents of workflows that are not listed.
    #[serde(default)]
    pub omitted: usize,
}

#[derive(Serialize, ToSchema)]
pub struct StoppedTask {
    pub task: TaskRecord,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionState {
    pub cwd: String,
    pub title: Option<String>,
    pub parent_session_id: Option<SessionId>,
    pub job_id: Option<String>,
    pub in_turn: bool,
    /// Nothing is at `cwd` any more.
    pub folder_is_gone: bool,
    /// Of an open chat: its pickers as they are now.
    #[schema(value_type = Option<Vec<Value>>)]
    pub config_options: Option<Vec<SessionConfigOption>>,
    /// Of an open chat: why a prompt would find no model, or no key for it.
    pub needs_model: Option<String>,
    pub silence: Option<ModelSilence>,
}

/// The request of a session or of a descendant that has gone longest without a sign of its model.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelSilence {
    pub model: String,
    /// The label of the run that waits, if that is a child's.
    pub run: Option<String>,
    pub seconds: u64,
    /// Until the request is given up, if it has a limit.
    pub seconds_left: Option<u64>,
    /// Until the next try, if there is to be one.
    pub retry_in_seconds: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub struct BusyChats {
    pub sessions: Vec<BusyChat>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BusyChat {
    pub session_id: SessionId,
    pub cwd: String,
    /// A permission request waits there.
    pub asks: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TranscriptPage {
    #[schema(value_type = Vec<Value>)]
    pub events: Vec<Event>,
    pub cursor: u64,
    pub parent_session_id: Option<SessionId>,
}
