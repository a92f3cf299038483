//! The `Live` half of the admin API: the engine's operations under their RPC names.

use std::path::PathBuf;
use std::sync::Arc;

use coddy_admin_api::{
    AdminError, Failure, FileAdmin, JobName, LiveServer, PromptList, SessionDeleted,
};
use coddy_admin_api::{TaskList, TaskOutput, WaitingPrompt};
use coddy_engine::{Answer, ops};
use coddy_store::{Choice, TaskId, TaskRecord};

use super::Host;

type Result<T> = std::result::Result<T, AdminError>;

pub struct LiveAdmin {
    pub host: Arc<Host>,
    pub files: FileAdmin,
}

#[async_trait::async_trait]
impl LiveServer for LiveAdmin {
    fn host_workspace(&self) -> Result<PathBuf> {
        Ok(self.host.cwd.clone())
    }

    async fn delete_open_session(&self, id: String) -> Result<SessionDeleted> {
        Ok(ops::delete_session(&self.host.engine, checked(&id)?).await?)
    }

    fn list_live_tasks(&self, session: String, all: Option<bool>) -> Result<TaskList> {
        let extent = coddy_store::Extent::whole_if(all == Some(true));
        Ok(ops::list_tasks(&self.host.engine, checked(&session)?, extent)?)
    }

    fn live_task_output(
        &self,
        id: String,
        task: TaskId,
        tail: Option<usize>,
    ) -> Result<TaskOutput> {
        Ok(ops::task_output(&self.host.engine, checked(&id)?, task, tail)?)
    }

    async fn stop_task(&self, session: String, task: TaskId) -> Result<TaskRecord> {
        Ok(ops::stop_task(&self.host.engine, checked(&session)?, task).await?)
    }

    fn run_job(&self, cwd: Option<PathBuf>, job: JobName) -> Result<TaskRecord> {
        self.host.run_job(&self.files, cwd, &job)
    }

    fn list_prompts(&self) -> Result<PromptList> {
        Ok(PromptList { prompts: ops::waiting(&self.host.engine).into_iter().map(row).collect() })
    }

    fn answer_prompt(
        &self,
        session: String,
        id: String,
        allow: bool,
        reason: Option<String>,
    ) -> Result<WaitingPrompt> {
        let choice = if allow { Choice::Allow } else { Choice::Reject };
        let answer = Answer::chosen(choice.id(), reason.as_deref());
        Ok(row(ops::find_and_answer(&self.host.engine, &session, &id, answer)?))
    }
}

/// What cannot be an id is a usage error, as it is without a host.
fn checked(id: &str) -> Result<&str> {
    id.parse::<coddy_store::SessionId>().map(|_| id).map_err(|why| Failure::Usage.because(why))
}

fn row(waiting: ops::Waiting) -> WaitingPrompt {
    WaitingPrompt { session: waiting.chat.id().clone(), prompt: waiting.prompt }
}
