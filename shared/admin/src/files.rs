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

use crate::{AdminError, AdminServer};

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
    pub fn require_operator(&self) -> Result<(), AdminError> {
        crate::require_operator(self.config.env())
    }

    pub fn require_task(&self, session: &str, task: crate::TaskId) -> Result<(), AdminError> {
        sessions::find_task(self, session, task).map(drop)
    }

    fn workspace(&self, cwd: Option<PathBuf>) -> Result<PathBuf, AdminError> {
        let named = cwd.or_else(|| self.default_workspace.clone());
        let cwd = named.or_else(|| std::env::current_dir().ok()).unwrap_or_else(|| ".".into());
        if cwd.is_absolute() && cwd.is_dir() { Ok(cwd) } else { Err(AdminError::BadWorkspace(cwd)) }
    }
}

#[jsonrpsee::core::async_trait]
impl AdminServer for FileAdmin {
    fn list_subagents(&self, cwd: Option<PathBuf>) -> Result<crate::SubagentList, AdminError> {
        subagents::list(self, cwd)
    }

    fn trust_subagent(
        &self,
        cwd: Option<PathBuf>,
        name: String,
        digest: Option<String>,
    ) -> Result<crate::Approval, AdminError> {
        self.require_operator()?;
        subagents::trust(self, cwd, name, digest)
    }

    fn untrust_subagent(
        &self,
        cwd: Option<PathBuf>,
        name: String,
    ) -> Result<crate::Revocation, AdminError> {
        subagents::untrust(self, cwd, name)
    }

    fn show_subagent(
        &self,
        cwd: Option<PathBuf>,
        name: String,
    ) -> Result<crate::SubagentDetail, AdminError> {
        subagents::show(self, cwd, &name)
    }

    fn create_subagent(
        &self,
        cwd: Option<PathBuf>,
        name: String,
        scope: crate::Scope,
    ) -> Result<crate::Creation, AdminError> {
        if scope == crate::Scope::User {
            self.require_operator()?;
        }
        definitions::create(self, cwd, &name, scope)
    }

    fn check_subagents(
        &self,
        cwd: Option<PathBuf>,
        paths: Vec<PathBuf>,
    ) -> Result<crate::CheckResult, AdminError> {
        definitions::check(self, cwd, paths)
    }

    fn remove_subagent(
        &self,
        cwd: Option<PathBuf>,
        name: String,
    ) -> Result<crate::Removal, AdminError> {
        definitions::remove(self, cwd, &name)
    }

    fn list_receipts(&self, cwd: Option<PathBuf>) -> Result<crate::ReceiptList, AdminError> {
        receipts::list(self, cwd)
    }

    fn revoke_receipts(
        &self,
        cwd: Option<PathBuf>,
        name: Option<String>,
        everywhere: bool,
    ) -> Result<crate::ReceiptList, AdminError> {
        receipts::revoke(self, cwd, name, everywhere)
    }

    fn prune_receipts(
        &self,
        cwd: Option<PathBuf>,
        dry_run: bool,
    ) -> Result<crate::ReceiptList, AdminError> {
        receipts::prune(self, cwd, dry_run)
    }

    fn list_mcp(&self, cwd: Option<PathBuf>) -> Result<crate::McpList, AdminError> {
        mcp::list(self, cwd)
    }

    fn trust_mcp(
        &self,
        cwd: Option<PathBuf>,
        name: String,
        digest: String,
    ) -> Result<(), AdminError> {
        self.require_operator()?;
        mcp::trust(self, cwd, name, &digest)
    }

    fn untrust_mcp(&self, cwd: Option<PathBuf>, name: String) -> Result<bool, AdminError> {
        mcp::untrust(self, cwd, &name)
    }

    fn list_hooks(&self, cwd: Option<PathBuf>) -> Result<crate::HookList, AdminError> {
        hooks::list(self, cwd)
    }

    fn trust_hooks(
        &self,
        cwd: Option<PathBuf>,
        file: String,
        digest: Option<String>,
    ) -> Result<crate::HookFileRow, AdminError> {
        self.require_operator()?;
        hooks::trust(self, cwd, &file, digest)
    }

    fn untrust_hooks(&self, cwd: Option<PathBuf>, file: String) -> Result<bool, AdminError> {
        hooks::untrust(self, cwd, &file)
    }

    fn list_jobs(&self, cwd: Option<PathBuf>) -> Result<crate::JobList, AdminError> {
        jobs::list(self, cwd)
    }

    fn job_runs(
        &self,
        cwd: Option<PathBuf>,
        job: crate::JobName,
    ) -> Result<crate::JobRuns, AdminError> {
        jobs::runs(self, &self.find_job(cwd, &job)?)
    }

    fn pause_job(
        &self,
        cwd: Option<PathBuf>,
        job: crate::JobName,
        paused: bool,
    ) -> Result<crate::JobRow, AdminError> {
        jobs::pause(self, self.find_job(cwd, &job)?, paused)
    }

    fn trust_job(
        &self,
        cwd: Option<PathBuf>,
        job_id: String,
        digest: Option<String>,
    ) -> Result<crate::JobRow, AdminError> {
        self.require_operator()?;
        jobs::trust(self, cwd, job_id, digest)
    }

    fn untrust_job(&self, cwd: Option<PathBuf>, job_id: String) -> Result<bool, AdminError> {
        jobs::untrust(self, cwd, &job_id)
    }

    fn config_path(&self) -> Result<crate::ConfigFile, AdminError> {
        Ok(config::path(self))
    }

    fn get_config(&self, key: Option<String>) -> Result<serde_json::Value, AdminError> {
        config::get(self, key)
    }

    fn set_config(
        &self,
        key: String,
        value: serde_json::Value,
    ) -> Result<crate::ConfigUpdate, AdminError> {
        self.require_operator()?;
        config::set(self, key, value)
    }

    fn check_config(&self, cwd: Option<PathBuf>) -> Result<crate::ConfigCheck, AdminError> {
        config::check(self, cwd)
    }

    fn list_sessions(&self, query: crate::Query) -> Result<crate::SessionList, AdminError> {
        sessions::list(self, query)
    }

    fn show_session(&self, id: String) -> Result<crate::SessionDetails, AdminError> {
        sessions::show(self, &id)
    }

    fn export_session(
        &self,
        id: String,
        omit: crate::Omissions,
    ) -> Result<crate::Conversation, AdminError> {
        sessions::export(self, &id, omit)
    }

    fn delete_session(&self, id: String) -> Result<crate::SessionDeleted, AdminError> {
        sessions::delete(self, &id)
    }

    fn list_tasks(&self, session: String) -> Result<crate::TaskList, AdminError> {
        sessions::tasks(self, &session)
    }

    fn task_output(
        &self,
        session: String,
        task: crate::TaskId,
        lines: Option<usize>,
    ) -> Result<crate::TaskOutput, AdminError> {
        sessions::task_output(self, &session, task, lines)
    }

    fn task_diff(
        &self,
        session: String,
        task: crate::TaskId,
    ) -> Result<crate::TaskDiff, AdminError> {
        let patch = sessions::edits(self, &session, task)?.patch()?;
        Ok(crate::TaskDiff { patch: self.config.secrets().redact(&patch).into_owned() })
    }

    fn undo_task(
        &self,
        session: String,
        task: crate::TaskId,
    ) -> Result<crate::TaskUndone, AdminError> {
        self.require_operator()?;
        sessions::undo(self, &session, task, coddy_store::Way::Undo)
    }

    fn redo_task(
        &self,
        session: String,
        task: crate::TaskId,
    ) -> Result<crate::TaskUndone, AdminError> {
        self.require_operator()?;
        sessions::undo(self, &session, task, coddy_store::Way::Redo)
    }

    async fn follow_task(
        &self,
        session: String,
        task: crate::TaskId,
        offset: u64,
    ) -> Result<crate::LogPiece, AdminError> {
        follow::next_piece(self, &session, task, offset).await
    }
}

#[cfg(test)]
mod tests;
