//! The admin API over the files of this machine. Each family of methods has a module.

mod config;
mod definitions;
mod follow;
mod hooks;
mod jobs;
mod mcp;
mod receipts;
mod sessions;
mod subagents;

use std::path::PathBuf;
use std::sync::Arc;

use coddy_config::ConfigSource;
use coddy_store::{Edits, Way};
use serde_json::Value;

pub use self::sessions::{delete_if_idle, undo_edits};
use crate::*;

#[derive(Clone)]
pub struct FileAdmin {
    config: Arc<ConfigSource>,
    default_workspace: Option<PathBuf>,
    is_confined: bool,
}

impl FileAdmin {
    pub fn new(config: Arc<ConfigSource>) -> Self {
        Self { config, default_workspace: None, is_confined: false }
    }

    /// The workspace of calls that name none, in place of the current folder.
    pub fn with_workspace(self, cwd: PathBuf) -> Self {
        Self { default_workspace: Some(cwd), ..self }
    }

    /// For callers on the network, who may not name files to be read.
    pub fn confined(self) -> Self {
        Self { is_confined: true, ..self }
    }

    /// A host or an ACP server that an agent has started grants nothing either.
    pub fn require_operator(&self) -> Result<()> {
        crate::require_operator(self.config.env())
    }

    fn workspace(&self, cwd: Option<PathBuf>) -> Result<PathBuf> {
        let named = cwd.or_else(|| self.default_workspace.clone());
        let cwd = named.or_else(|| std::env::current_dir().ok()).unwrap_or_else(|| ".".into());
        if cwd.is_absolute() && cwd.is_dir() { Ok(cwd) } else { Err(AdminError::BadWorkspace(cwd)) }
    }
}

#[jsonrpsee::core::async_trait]
impl AdminServer for FileAdmin {
    fn list_subagents(&self, cwd: Option<PathBuf>) -> Result<SubagentList> {
        subagents::list(self, cwd)
    }

    fn trust_subagent(
        &self,
        cwd: Option<PathBuf>,
        name: String,
        digest: Option<String>,
    ) -> Result<Approval> {
        self.require_operator()?;
        subagents::trust(self, cwd, name, digest)
    }

    fn untrust_subagent(&self, cwd: Option<PathBuf>, name: String) -> Result<Revocation> {
        subagents::untrust(self, cwd, name)
    }

    fn show_subagent(&self, cwd: Option<PathBuf>, name: String) -> Result<SubagentDetail> {
        subagents::show(self, cwd, &name)
    }

    fn create_subagent(
        &self,
        cwd: Option<PathBuf>,
        name: String,
        scope: Scope,
    ) -> Result<Creation> {
        if scope == Scope::User {
            self.require_operator()?;
        }
        definitions::create(self, cwd, &name, scope)
    }

    fn check_subagents(&self, cwd: Option<PathBuf>, paths: Vec<PathBuf>) -> Result<CheckResult> {
        definitions::check(self, cwd, paths)
    }

    fn remove_subagent(&self, cwd: Option<PathBuf>, name: String) -> Result<Removal> {
        definitions::remove(self, cwd, &name)
    }

    fn list_receipts(&self, cwd: Option<PathBuf>) -> Result<ReceiptList> {
        receipts::list(self, cwd)
    }

    fn revoke_receipts(
        &self,
        cwd: Option<PathBuf>,
        name: Option<String>,
        everywhere: bool,
    ) -> Result<ReceiptList> {
        receipts::revoke(self, cwd, name, everywhere)
    }

    fn prune_receipts(&self, cwd: Option<PathBuf>, dry_run: bool) -> Result<ReceiptList> {
        receipts::prune(self, cwd, dry_run)
    }

    fn list_mcp(&self, cwd: Option<PathBuf>) -> Result<McpList> {
        mcp::list(self, cwd)
    }

    fn trust_mcp(&self, cwd: Option<PathBuf>, name: String, digest: String) -> Result<()> {
        self.require_operator()?;
        mcp::trust(self, cwd, name, &digest)
    }

    fn untrust_mcp(&self, cwd: Option<PathBuf>, name: String) -> Result<bool> {
        receipts::withdraw(self, ReceiptKind::Mcp, &self.workspace(cwd)?, &name)
    }

    fn list_hooks(&self, cwd: Option<PathBuf>) -> Result<HookList> {
        hooks::list(self, cwd)
    }

    fn trust_hooks(
        &self,
        cwd: Option<PathBuf>,
        file: String,
        digest: Option<String>,
    ) -> Result<HookFileRow> {
        self.require_operator()?;
        hooks::trust(self, cwd, &file, digest)
    }

    fn untrust_hooks(&self, cwd: Option<PathBuf>, file: String) -> Result<bool> {
        hooks::untrust(self, cwd, &file)
    }

    fn list_jobs(&self, cwd: Option<PathBuf>) -> Result<JobList> {
        jobs::list(self, cwd)
    }

    fn job_runs(&self, cwd: Option<PathBuf>, job: JobName) -> Result<JobRuns> {
        jobs::runs(self, &self.find_job(cwd, &job)?)
    }

    fn pause_job(&self, cwd: Option<PathBuf>, job: JobName, paused: bool) -> Result<JobRow> {
        jobs::pause(self, self.find_job(cwd, &job)?, paused)
    }

    fn trust_job(
        &self,
        cwd: Option<PathBuf>,
        job_id: String,
        digest: Option<String>,
    ) -> Result<JobRow> {
        self.require_operator()?;
        jobs::trust(self, cwd, job_id, digest)
    }

    fn untrust_job(&self, cwd: Option<PathBuf>, job_id: String) -> Result<bool> {
        receipts::withdraw(self, ReceiptKind::Job, &self.workspace(cwd)?, &job_id)
    }

    fn config_path(&self) -> Result<ConfigFile> {
        Ok(config::path(self))
    }

    fn get_config(&self, key: Option<String>) -> Result<Value> {
        Ok(self.config.current()?.shown(key.as_deref())?)
    }

    fn set_config(&self, key: String, value: Value) -> Result<ConfigUpdate> {
        self.require_operator()?;
        config::set(self, key, value)
    }

    fn check_config(&self, cwd: Option<PathBuf>) -> Result<ConfigCheck> {
        config::check(self, cwd)
    }

    fn list_sessions(&self, query: Query) -> Result<SessionList> {
        sessions::list(self, query)
    }

    fn show_session(&self, id: String) -> Result<SessionDetails> {
        sessions::show(self, &id)
    }

    fn export_session(&self, id: String, omit: Omissions) -> Result<Conversation> {
        sessions::export(self, &id, omit)
    }

    fn delete_session(&self, id: String) -> Result<SessionDeleted> {
        delete_if_idle(&sessions::find(self, &id)?)
    }

    fn list_tasks(&self, session: String) -> Result<TaskList> {
        Ok(sessions::find(self, &session)?.task_tree().into())
    }

    fn task_output(
        &self,
        session: String,
        task: TaskId,
        lines: Option<usize>,
    ) -> Result<TaskOutput> {
        let (owner, task) = sessions::find_task(self, &session, task)?;
        let output = owner.tasks().output(task.id, lines, &*self.config.current()?)?;
        Ok(TaskOutput { task, output })
    }

    fn task_diff(&self, session: String, task: TaskId) -> Result<TaskDiff> {
        let (owner, task) = sessions::find_task(self, &session, task)?;
        let patch = Edits::of(&owner, &task)?.patch()?;
        Ok(TaskDiff { patch: self.config.secrets().redact(&patch).into_owned() })
    }

    fn undo_task(&self, session: String, task: TaskId) -> Result<TaskUndone> {
        Ok(undo_edits(self, &session, task, Way::Undo)?.into())
    }

    fn redo_task(&self, session: String, task: TaskId) -> Result<TaskUndone> {
        Ok(undo_edits(self, &session, task, Way::Redo)?.into())
    }

    async fn follow_task(&self, session: String, task: TaskId, offset: u64) -> Result<LogPiece> {
        follow::next_piece(self, &session, task, offset).await
    }
}

#[cfg(test)]
mod tests;
