//! What only a running host can know or do.

use std::path::PathBuf;

use coddy_store::{PermissionRequest, SessionId, TaskId, TaskRecord};
use jsonrpsee::proc_macros::rpc;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{JobName, RpcResult, SessionDeleted, TaskList, TaskOutput};

/// The limit of one response over HTTP, on both ends.
pub const MAX_RESPONSE_BYTES: u32 = 256 << 20;

/// A method that has the wire name of one in `Admin` takes its place on a host, so a client makes
/// the same call wherever it is answered.
#[rpc(server, client)]
pub trait Live {
    /// Where a relative workspace starts.
    #[method(name = "host_workspace")]
    fn host_workspace(&self) -> RpcResult<PathBuf>;

    /// What the host runs in the session is stopped first.
    #[method(name = "sessions_delete")]
    async fn delete_open_session(&self, id: String) -> RpcResult<SessionDeleted>;

    /// Running tasks are read from memory, which is ahead of their files.
    #[method(name = "tasks_list", blocking)]
    fn list_live_tasks(&self, session: String, all: Option<bool>) -> RpcResult<TaskList>;

    #[method(name = "tasks_output", blocking)]
    fn live_task_output(
        &self,
        session: String,
        task: TaskId,
        lines: Option<usize>,
    ) -> RpcResult<TaskOutput>;

    /// Answers once the task has ended. One that had ended before is left as it is.
    #[method(name = "tasks_stop")]
    async fn stop_task(&self, session: String, task: TaskId) -> RpcResult<TaskRecord>;

    /// Starts a run of a scheduled job now.
    #[method(name = "jobs_run", blocking)]
    fn run_job(&self, cwd: Option<PathBuf>, job: JobName) -> RpcResult<TaskRecord>;

    #[method(name = "prompts_list")]
    fn list_prompts(&self) -> RpcResult<PromptList>;

    /// Allows one call, or rejects it with any `reason` for the model. The first answer from any surface wins.
    #[method(name = "prompts_answer", blocking)]
    fn answer_prompt(
        &self,
        session: String,
        prompt: String,
        allow: bool,
        reason: Option<String>,
    ) -> RpcResult<WaitingPrompt>;
}

/// By session, and within one the oldest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PromptList {
    pub prompts: Vec<WaitingPrompt>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WaitingPrompt {
    /// The chat in which it is shown.
    pub session: SessionId,
    #[serde(flatten)]
    pub prompt: PermissionRequest,
}
