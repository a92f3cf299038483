//! The administration API of coddy, and its implementation over files.
//!
//! `Admin` gives the server, the remote client and the local calls of the admin commands. `Live`
//! adds what only a host can do.

mod conversation;
mod error;
mod files;
mod live;
mod task_lines;

use std::path::PathBuf;

use jsonrpsee::proc_macros::rpc;

pub use coddy_catalog::{HookTrust, JobTrust, ReceiptKind, Scope, Severity};
pub use coddy_store::{Query, TaskId, TaskPath, TaskStatus, Undone, Usage};
pub use coddy_tools::landing::{Discarded, LandingReport, tasks_named};
pub use conversation::{Conversation, Omissions, Passage, PassageKind};
pub use error::{AdminError, Failure, require_operator};
pub use files::FileAdmin;
pub use files::checkout::{Checkout, CheckoutItem, ItemState, checkout_lines, names_by_kind};
pub use files::clean::{Stored, StoredKind};
pub use files::config::{ConfigCheck, ConfigFile, ConfigUpdate};
pub use files::definitions::{
    CheckResult, Creation, Finding, LastApproval, Removal, SubagentDetail,
};
pub use files::hooks::{HookFileRow, HookList, HookRow};
pub use files::jobs::{JobList, JobName, JobRow, JobRuns};
pub use files::landing::{LandRequest, discard_tasks, tell_of_landing};
pub use files::mcp::{McpList, McpRow};
pub use files::receipts::{ReceiptList, ReceiptState, ReceiptStatus};
pub use files::review::undo_edits;
pub use files::sessions::{LogPiece, TaskDiff, TaskList, TaskOutput, TaskRow, delete_if_idle};
pub use files::sessions::{Parentage, SessionDeleted, SessionDetails, SessionList, SessionRow};
pub use files::subagents::{Approval, Revocation, SkippedFile, Subagent, SubagentList, Trust};
pub use files::workflow_runs::{
    ScriptFile, WorkflowOrder, WorkflowRun, WorkflowRuns, workflow_runs_in,
};
pub use files::workflows::{WorkflowApproval, WorkflowDetail, WorkflowList, WorkflowRow};
pub use live::{LiveClient, LiveServer, MAX_RESPONSE_BYTES, PromptList, WaitingPrompt};
pub use task_lines::task_lines;

type Result<T, E = AdminError> = std::result::Result<T, E>;
/// The `rpc` macro takes a result without its error type only under this name.
type RpcResult<T> = Result<T>;

/// `cwd` is the absolute path of a workspace; without one, the server uses its own. The methods
/// block on files and locks.
#[rpc(server, client)]
pub trait Admin {
    /// All that a workspace's files bring, and what of it waits for approval.
    #[method(name = "checkout_show", blocking)]
    fn show_checkout(&self, cwd: Option<PathBuf>) -> RpcResult<Checkout>;

    /// Approves and returns all that waits, if the checkout still has this digest.
    #[method(name = "checkout_trust", blocking)]
    fn trust_checkout(&self, cwd: Option<PathBuf>, digest: String) -> RpcResult<Vec<CheckoutItem>>;

    #[method(name = "subagents_list", blocking)]
    fn list_subagents(&self, cwd: Option<PathBuf>) -> RpcResult<SubagentList>;

    /// Approves a project definition. With a `digest`, only if the file still has it.
    #[method(name = "subagents_trust", blocking)]
    fn trust_subagent(
        &self,
        cwd: Option<PathBuf>,
        name: String,
        digest: Option<String>,
    ) -> RpcResult<Approval>;

    /// Withdraws every approval of a name, even if its file is gone.
    #[method(name = "subagents_untrust", blocking)]
    fn untrust_subagent(&self, cwd: Option<PathBuf>, name: String) -> RpcResult<Revocation>;

    /// A definition with its role, what it shadows and its last approval.
    #[method(name = "subagents_show", blocking)]
    fn show_subagent(&self, cwd: Option<PathBuf>, name: String) -> RpcResult<SubagentDetail>;

    /// Writes a starter definition, and overwrites nothing.
    #[method(name = "subagents_create", blocking)]
    fn create_subagent(
        &self,
        cwd: Option<PathBuf>,
        name: String,
        scope: Scope,
    ) -> RpcResult<Creation>;

    /// Lints files and folders; without any, every folder that the workspace reads.
    #[method(name = "subagents_check", blocking)]
    fn check_subagents(&self, cwd: Option<PathBuf>, paths: Vec<PathBuf>) -> RpcResult<CheckResult>;

    /// Deletes the file of the definition that has the name now.
    #[method(name = "subagents_remove", blocking)]
    fn remove_subagent(&self, cwd: Option<PathBuf>, name: String) -> RpcResult<Removal>;

    #[method(name = "workflows_list", blocking)]
    fn list_workflows(&self, cwd: Option<PathBuf>) -> RpcResult<WorkflowList>;

    /// A workflow with its script, what it shadows and its last approval.
    #[method(name = "workflows_show", blocking)]
    fn show_workflow(&self, cwd: Option<PathBuf>, name: String) -> RpcResult<WorkflowDetail>;

    /// Compiles files and folders; without any, every folder that the workspace reads.
    #[method(name = "workflows_check", blocking)]
    fn check_workflows(&self, cwd: Option<PathBuf>, paths: Vec<PathBuf>) -> RpcResult<CheckResult>;

    /// Approves a project's workflow. With a `digest`, only if the file still has it.
    #[method(name = "workflows_trust", blocking)]
    fn trust_workflow(
        &self,
        cwd: Option<PathBuf>,
        name: String,
        digest: Option<String>,
    ) -> RpcResult<WorkflowApproval>;

    /// Tells whether there was an approval to withdraw.
    #[method(name = "workflows_untrust", blocking)]
    fn untrust_workflow(&self, cwd: Option<PathBuf>, name: String) -> RpcResult<bool>;

    /// The latest runs in a workspace, or the one with this `id`.
    #[method(name = "workflows_runs", blocking)]
    fn workflow_runs(&self, cwd: Option<PathBuf>, id: Option<String>) -> RpcResult<WorkflowRuns>;

    /// Without a `cwd`, those of every workspace.
    #[method(name = "receipts_list", blocking)]
    fn list_receipts(&self, cwd: Option<PathBuf>) -> RpcResult<ReceiptList>;

    /// Deletes and returns the receipts of one name, or of all. The folder may be gone.
    #[method(name = "receipts_revoke", blocking)]
    fn revoke_receipts(
        &self,
        cwd: Option<PathBuf>,
        name: Option<String>,
        everywhere: bool,
    ) -> RpcResult<ReceiptList>;

    /// Deletes and returns the stale receipts; without a `cwd`, those of every workspace.
    #[method(name = "receipts_prune", blocking)]
    fn prune_receipts(&self, cwd: Option<PathBuf>, dry_run: bool) -> RpcResult<ReceiptList>;

    #[method(name = "mcp_list", blocking)]
    fn list_mcp(&self, cwd: Option<PathBuf>) -> RpcResult<McpList>;

    /// Approves a project's MCP server, if it still has this digest.
    #[method(name = "mcp_trust", blocking)]
    fn trust_mcp(&self, cwd: Option<PathBuf>, name: String, digest: String) -> RpcResult<()>;

    /// Tells whether there was an approval to withdraw.
    #[method(name = "mcp_untrust", blocking)]
    fn untrust_mcp(&self, cwd: Option<PathBuf>, name: String) -> RpcResult<bool>;

    #[method(name = "hooks_list", blocking)]
    fn list_hooks(&self, cwd: Option<PathBuf>) -> RpcResult<HookList>;

    /// Approves a project's hooks file. With a `digest`, only if the file still has it.
    #[method(name = "hooks_trust", blocking)]
    fn trust_hooks(
        &self,
        cwd: Option<PathBuf>,
        file: String,
        digest: Option<String>,
    ) -> RpcResult<HookFileRow>;

    /// Tells whether there was an approval to withdraw.
    #[method(name = "hooks_untrust", blocking)]
    fn untrust_hooks(&self, cwd: Option<PathBuf>, file: String) -> RpcResult<bool>;

    #[method(name = "jobs_list", blocking)]
    fn list_jobs(&self, cwd: Option<PathBuf>) -> RpcResult<JobList>;

    #[method(name = "jobs_runs", blocking)]
    fn job_runs(&self, cwd: Option<PathBuf>, job: JobName) -> RpcResult<JobRuns>;

    /// Pauses or resumes a job, and leaves its file as it is.
    #[method(name = "jobs_pause", blocking)]
    fn pause_job(&self, cwd: Option<PathBuf>, job: JobName, paused: bool) -> RpcResult<JobRow>;

    /// Approves a project's job. With a `digest`, only if the file still has it.
    #[method(name = "jobs_trust", blocking)]
    fn trust_job(
        &self,
        cwd: Option<PathBuf>,
        job_id: String,
        digest: Option<String>,
    ) -> RpcResult<JobRow>;

    /// Tells whether there was an approval to withdraw.
    #[method(name = "jobs_untrust", blocking)]
    fn untrust_job(&self, cwd: Option<PathBuf>, job_id: String) -> RpcResult<bool>;

    #[method(name = "config_path", blocking)]
    fn config_path(&self) -> RpcResult<ConfigFile>;

    /// The value in force for a dotted key, or all of them, without secrets.
    #[method(name = "config_get", blocking)]
    fn get_config(&self, key: Option<String>) -> RpcResult<serde_json::Value>;

    /// An object merges with what is there, and null removes the key.
    #[method(name = "config_set", blocking)]
    fn set_config(&self, key: String, value: serde_json::Value) -> RpcResult<ConfigUpdate>;

    #[method(name = "config_check", blocking)]
    fn check_config(&self, cwd: Option<PathBuf>) -> RpcResult<ConfigCheck>;

    #[method(name = "sessions_list", blocking)]
    fn list_sessions(&self, query: Query) -> RpcResult<SessionList>;

    #[method(name = "sessions_show", blocking)]
    fn show_session(&self, id: String) -> RpcResult<SessionDetails>;

    #[method(name = "sessions_export", blocking)]
    fn export_session(&self, id: String, omit: Omissions) -> RpcResult<Conversation>;

    /// Removes a session with its children. A host first stops what it runs in it.
    #[method(name = "sessions_delete")]
    async fn delete_session(&self, id: String) -> RpcResult<SessionDeleted>;

    /// What takes room in the home and in projects. With `removes`, what holds no work is removed.
    #[method(name = "storage_clean")]
    async fn clean(&self, cwd: Option<PathBuf>, removes: bool) -> RpcResult<Vec<Stored>>;

    /// Without `all`, a workflow has only its running, first failed and latest agents.
    #[method(name = "tasks_list", blocking)]
    fn list_tasks(&self, session: String, all: Option<bool>) -> RpcResult<TaskList>;

    #[method(name = "tasks_output", blocking)]
    fn task_output(
        &self,
        session: String,
        task: TaskId,
        lines: Option<usize>,
    ) -> RpcResult<TaskOutput>;

    /// A subagent's file edits as a unified diff.
    #[method(name = "tasks_diff")]
    async fn task_diff(&self, session: String, task: TaskPath) -> RpcResult<TaskDiff>;

    /// Merges the work of a chat's isolated children into its files. It takes as long as the check.
    #[method(name = "tasks_land")]
    async fn land_tasks(&self, session: String, request: LandRequest) -> RpcResult<LandingReport>;

    /// Deletes the work of isolated children; without `tasks`, of all that have ended.
    #[method(name = "tasks_discard")]
    async fn discard_tasks(&self, session: String, tasks: Vec<TaskPath>) -> RpcResult<Discarded>;

    /// Takes a subagent's file edits back: all of them, or after a conflict none. Without a `task`,
    /// it takes back the session's latest landing or sandboxed commands.
    #[method(name = "tasks_undo", blocking)]
    fn undo_task(&self, session: String, task: Option<TaskPath>) -> RpcResult<Undone>;

    /// Restores the edits that an undo took back.
    #[method(name = "tasks_redo", blocking)]
    fn redo_task(&self, session: String, task: Option<TaskPath>) -> RpcResult<Undone>;

    /// The log from a byte offset on. It waits a while if there is nothing new.
    #[method(name = "tasks_follow")]
    async fn follow_task(&self, session: String, task: TaskId, offset: u64) -> RpcResult<LogPiece>;
}
