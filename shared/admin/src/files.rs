//! The admin API over the files of this machine. Each family of methods has a module.

pub(crate) mod checkout;
pub(crate) mod clean;
pub(crate) mod config;
pub(crate) mod definitions;
mod follow;
pub(crate) mod hooks;
pub(crate) mod jobs;
pub(crate) mod landing;
pub(crate) mod mcp;
pub(crate) mod receipts;
pub(crate) mod review;
pub(crate) mod sessions;
pub(crate) mod subagents;
pub(crate) mod workflow_runs;
pub(crate) mod workflows;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_catalog::{Catalog, Jobs, McpCatalog, Project, ReceiptStore, Workflows};
use coddy_config::{Config, ConfigSource};
use coddy_store::Way;
use serde_json::Value;

use crate::*;

/// The workspace that a call names, if it names one.
type Cwd = Option<PathBuf>;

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

    fn require_own_files(&self, paths: &[PathBuf]) -> Result<()> {
        if self.is_confined && !paths.is_empty() {
            return Err(Failure::Usage.because(
                "a host checks only the folders that a workspace reads; leave out the paths, or \
                 check local files without --remote",
            ));
        }
        Ok(())
    }

    fn workspace(&self, cwd: Cwd) -> Result<PathBuf> {
        let named = cwd.or_else(|| self.default_workspace.clone());
        let cwd = named.or_else(|| std::env::current_dir().ok()).unwrap_or_else(|| ".".into());
        if cwd.is_absolute() && cwd.is_dir() { Ok(cwd) } else { Err(AdminError::BadWorkspace(cwd)) }
    }

    /// Gives `work` the configuration in force and the folder of the workspace.
    fn within<T>(&self, cwd: Cwd, work: impl FnOnce(&Config, &Path) -> T) -> Result<T> {
        Ok(work(&*self.config.current()?, &self.workspace(cwd)?))
    }

    /// Tells whether there was an approval to withdraw.
    fn withdraw(&self, kind: ReceiptKind, cwd: &Path, name: &str) -> Result<bool> {
        Ok(ReceiptStore::of(kind, self.config.home()).revoke(&Project::of(cwd), name)?)
    }
}

#[jsonrpsee::core::async_trait]
impl AdminServer for FileAdmin {
    fn show_checkout(&self, cwd: Cwd) -> Result<Checkout> {
        self.within(cwd, Checkout::of)
    }

    fn trust_checkout(&self, cwd: Cwd, digest: String) -> Result<Vec<CheckoutItem>> {
        self.require_operator()?;
        checkout::trust(self, &self.workspace(cwd)?, &digest)
    }

    fn list_subagents(&self, cwd: Cwd) -> Result<SubagentList> {
        self.within(cwd, subagents::list)
    }

    fn trust_subagent(&self, cwd: Cwd, name: String, digest: Option<String>) -> Result<Approval> {
        self.require_operator()?;
        subagents::trust(&self.within(cwd, Catalog::load)?, &name, digest)
    }

    fn untrust_subagent(&self, cwd: Cwd, name: String) -> Result<Revocation> {
        subagents::untrust(&self.within(cwd, Catalog::load)?, &name)
    }

    fn show_subagent(&self, cwd: Cwd, name: String) -> Result<SubagentDetail> {
        self.within(cwd, |config, cwd| subagents::show(config, cwd, &name))?
    }

    fn create_subagent(&self, cwd: Cwd, name: String, scope: Scope) -> Result<Creation> {
        if scope == Scope::User {
            self.require_operator()?;
        }
        let name = definitions::file_safe(&name)?;
        self.within(cwd, |config, cwd| definitions::create(config, cwd, &name, scope))?
    }

    fn check_subagents(&self, cwd: Cwd, paths: Vec<PathBuf>) -> Result<CheckResult> {
        self.require_own_files(&paths)?;
        self.within(cwd, |config, cwd| definitions::check(config, cwd, paths))?
    }

    fn remove_subagent(&self, cwd: Cwd, name: String) -> Result<Removal> {
        self.within(cwd, |config, cwd| definitions::remove(config, cwd, &name))?
    }

    fn list_workflows(&self, cwd: Cwd) -> Result<WorkflowList> {
        self.within(cwd, workflows::list)
    }

    fn show_workflow(&self, cwd: Cwd, name: String) -> Result<WorkflowDetail> {
        workflows::show(&self.within(cwd, Workflows::load)?, &name)
    }

    fn check_workflows(&self, cwd: Cwd, paths: Vec<PathBuf>) -> Result<CheckResult> {
        self.require_own_files(&paths)?;
        self.within(cwd, |config, cwd| workflows::check(config, cwd, paths))?
    }

    fn trust_workflow(
        &self,
        cwd: Cwd,
        name: String,
        digest: Option<String>,
    ) -> Result<WorkflowApproval> {
        self.require_operator()?;
        workflows::trust(&self.within(cwd, Workflows::load)?, &name, digest)
    }

    fn untrust_workflow(&self, cwd: Cwd, name: String) -> Result<bool> {
        workflows::untrust(&self.within(cwd, Workflows::load)?, &name)
    }

    fn workflow_runs(&self, cwd: Cwd, id: Option<String>) -> Result<WorkflowRuns> {
        self.within(cwd, |config, cwd| workflow_runs::list(config, cwd, id.as_deref()))?
    }

    fn list_receipts(&self, cwd: Cwd) -> Result<ReceiptList> {
        receipts::list(self, cwd)
    }

    fn revoke_receipts(
        &self,
        cwd: Cwd,
        name: Option<String>,
        everywhere: bool,
    ) -> Result<ReceiptList> {
        let cwd = match cwd {
            _ if everywhere => None,
            Some(maybe_gone) => Some(maybe_gone),
            None => Some(self.workspace(None)?),
        };
        receipts::revoke(self, cwd, name)
    }

    fn prune_receipts(&self, cwd: Cwd, dry_run: bool) -> Result<ReceiptList> {
        let mut list = receipts::list(self, cwd)?;
        list.items.retain(|item| item.stale);
        if dry_run { Ok(list) } else { receipts::delete(self, list) }
    }

    fn list_mcp(&self, cwd: Cwd) -> Result<McpList> {
        let McpCatalog { servers, problems } = self.within(cwd, McpCatalog::load)?;
        Ok(McpList { items: servers.into_iter().map(mcp::row).collect(), problems })
    }

    fn trust_mcp(&self, cwd: Cwd, name: String, digest: String) -> Result<()> {
        self.require_operator()?;
        self.within(cwd, |config, cwd| mcp::trust(config, cwd, &name, &digest))?
    }

    fn untrust_mcp(&self, cwd: Cwd, name: String) -> Result<bool> {
        let folder = self.within(cwd, |config, cwd| mcp::folder_of(config, cwd, &name))?;
        self.withdraw(ReceiptKind::Mcp, &folder, &name)
    }

    fn list_hooks(&self, cwd: Cwd) -> Result<HookList> {
        self.within(cwd, hooks::list)?
    }

    fn trust_hooks(&self, cwd: Cwd, file: String, digest: Option<String>) -> Result<HookFileRow> {
        self.require_operator()?;
        self.within(cwd, |config, cwd| hooks::trust(config, cwd, &file, digest))?
    }

    fn untrust_hooks(&self, cwd: Cwd, file: String) -> Result<bool> {
        let root = Project::of(&self.workspace(cwd)?).checkout;
        self.withdraw(ReceiptKind::Hooks, &root, &hooks::name_of(&file, &root))
    }

    fn list_jobs(&self, cwd: Cwd) -> Result<JobList> {
        Ok(jobs::list(self, self.within(cwd, Jobs::load)?))
    }

    fn job_runs(&self, cwd: Cwd, job: JobName) -> Result<JobRuns> {
        jobs::runs(self, &self.find_job(cwd, &job)?)
    }

    fn pause_job(&self, cwd: Cwd, job: JobName, paused: bool) -> Result<JobRow> {
        jobs::pause(self, self.find_job(cwd, &job)?, paused)
    }

    fn trust_job(&self, cwd: Cwd, job_id: String, digest: Option<String>) -> Result<JobRow> {
        self.require_operator()?;
        let job = self.find_job(cwd.clone(), &JobName { job_id, scope: Some(Scope::Project) })?;
        jobs::trust(self, &self.workspace(cwd)?, job, digest)
    }

    fn untrust_job(&self, cwd: Cwd, job_id: String) -> Result<bool> {
        self.withdraw(ReceiptKind::Job, &self.workspace(cwd)?, &job_id)
    }

    fn config_path(&self) -> Result<ConfigFile> {
        Ok(config::path(self))
    }

    fn get_config(&self, key: Option<String>) -> Result<Value> {
        Ok(self.config.current()?.shown(key.as_deref())?)
    }

    fn set_config(&self, key: String, value: Value) -> Result<ConfigUpdate> {
        self.require_operator()?;
        let config = self.config.set(&coddy_config::Change::new(&key, value)?)?;
        let value = config.shown(Some(&key)).unwrap_or_default();
        Ok(ConfigUpdate { key, value, check: config::checked(self, &config) })
    }

    fn check_config(&self, cwd: Cwd) -> Result<ConfigCheck> {
        config::check(self, cwd)
    }

    fn list_sessions(&self, query: Query) -> Result<SessionList> {
        sessions::list(self, query)
    }

    fn show_session(&self, id: String) -> Result<SessionDetails> {
        sessions::show(self, &id)
    }

    fn export_session(&self, id: String, omit: Omissions) -> Result<Conversation> {
        let bundle = sessions::find(self, &id)?;
        let row = sessions::meta_of(&bundle)?.into();
        Ok(Conversation::read(&bundle, row, omit, self.config.secrets())?)
    }

    async fn delete_session(&self, id: String) -> Result<SessionDeleted> {
        delete_if_idle(sessions::find(self, &id)?, self.config.current()?).await
    }

    async fn clean(&self, cwd: Cwd, removes: bool) -> Result<Vec<Stored>> {
        clean::clean(self.config.current()?, self.workspace(cwd)?, removes).await
    }

    fn list_tasks(&self, session: String, all: Option<bool>) -> Result<TaskList> {
        let extent = coddy_store::Extent::whole_if(all == Some(true));
        Ok(coddy_store::TaskTree::read(&sessions::find(self, &session)?, extent).into())
    }

    fn task_output(
        &self,
        session: String,
        task: TaskId,
        lines: Option<usize>,
    ) -> Result<TaskOutput> {
        let (owner, task) = sessions::find_task(self, &session, task)?;
        let output = owner.tasks().output(task.id, lines, &*self.config.current()?)?;
        Ok(TaskOutput::of(&owner, task, output))
    }

    async fn task_diff(&self, session: String, task: TaskPath) -> Result<TaskDiff> {
        review::diff(self, &session, task).await
    }

    async fn land_tasks(&self, session: String, request: LandRequest) -> Result<LandingReport> {
        landing::land_tasks(self, &session, request).await
    }

    async fn discard_tasks(&self, session: String, tasks: Vec<TaskPath>) -> Result<Discarded> {
        discard_tasks(self, &session, &tasks).await
    }

    fn undo_task(&self, session: String, task: Option<TaskPath>) -> Result<Undone> {
        undo_edits(self, &session, task, Way::Undo)
    }

    fn redo_task(&self, session: String, task: Option<TaskPath>) -> Result<Undone> {
        undo_edits(self, &session, task, Way::Redo)
    }

    async fn follow_task(&self, session: String, task: TaskId, offset: u64) -> Result<LogPiece> {
        follow::next_piece(self, &session, task, offset).await
    }
}

#[cfg(test)]
mod tests;
