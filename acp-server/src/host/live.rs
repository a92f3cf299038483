//! The `Live` half of the admin API, over the engine.
//!
//! The files are asked first, so an unknown session or task is refused in the same words as
//! without a host.

use std::path::PathBuf;
use std::sync::Arc;

use coddy_admin_api::{AdminError, AdminServer, FileAdmin, JobName, LiveServer, PromptList};
use coddy_admin_api::{SessionDeleted, TaskList, TaskOutput, WaitingPrompt};
use coddy_config::text::clip;
use coddy_engine::{Answer, EngineError, Session, TaskView};
use coddy_store::{Choice, TaskId, TaskRecord};

use super::Host;

pub struct LiveAdmin {
    pub host: Arc<Host>,
    pub files: FileAdmin,
}

#[async_trait::async_trait]
impl LiveServer for LiveAdmin {
    fn host_workspace(&self) -> Result<PathBuf, AdminError> {
        Ok(self.host.cwd.clone())
    }

    async fn delete_open_session(&self, id: String) -> Result<SessionDeleted, AdminError> {
        let deleted = self.files.delete_session(id)?;
        self.host.engine.close_session(&deleted.id).await;
        Ok(deleted)
    }

    fn list_live_tasks(&self, session: String) -> Result<TaskList, AdminError> {
        match session.parse().ok().and_then(|id| self.host.engine.find_open(&id)) {
            Some(_) => Ok(self.host.engine.tasks(&session).map_err(refusal)?.tree().into()),
            None => self.files.list_tasks(session),
        }
    }

    fn live_task_output(
        &self,
        session: String,
        task: TaskId,
        lines: Option<usize>,
    ) -> Result<TaskOutput, AdminError> {
        let tasks = self.tasks_with(&session, task)?;
        let read = || {
            let output = tasks.output(task, lines, &*self.host.engine.config()?)?;
            Ok(TaskOutput { task: tasks.record(task)?, output })
        };
        read().map_err(refusal)
    }

    async fn stop_task(&self, session: String, task: TaskId) -> Result<TaskRecord, AdminError> {
        self.tasks_with(&session, task)?.stop(task).await.map_err(refusal)
    }

    fn run_job(&self, cwd: Option<PathBuf>, job: JobName) -> Result<TaskRecord, AdminError> {
        self.host.run_job(&self.files, cwd, &job)
    }

    fn list_prompts(&self) -> Result<PromptList, AdminError> {
        let mut chats = self.host.engine.open_sessions();
        chats.sort_by(|one, other| one.id().as_str().cmp(other.id().as_str()));
        Ok(PromptList { prompts: chats.iter().flat_map(|chat| waiting_in(chat)).collect() })
    }

    fn answer_prompt(
        &self,
        session: String,
        prompt: String,
        allow: bool,
    ) -> Result<WaitingPrompt, AdminError> {
        if allow {
            self.files.require_operator()?;
        }
        let choice = if allow { Choice::Allow } else { Choice::Reject };
        let answer = || {
            let chat = self.host.engine.find_open(&session.parse().ok()?)?;
            let waiting = waiting_in(&chat).find(|each| each.prompt.id == prompt)?;
            chat.desk().answer(&prompt, Answer::Chosen(choice.id().into())).then_some(waiting)
        };
        answer().ok_or_else(|| {
            AdminError::NotFound(format!(
                "no prompt {} waits in session {}, so nothing was answered; see `prompts list`",
                clip(&prompt, 120),
                clip(&session, 60)
            ))
        })
    }
}

impl LiveAdmin {
    /// The tasks of a session that has this one.
    fn tasks_with(&self, session: &str, task: TaskId) -> Result<TaskView, AdminError> {
        self.files.require_task(session, task)?;
        self.host.engine.tasks(session).map_err(refusal)
    }
}

fn waiting_in(chat: &Session) -> impl Iterator<Item = WaitingPrompt> {
    let prompts = chat.desk().waiting().into_iter();
    prompts.map(|prompt| WaitingPrompt { session: chat.id().clone(), prompt })
}

fn refusal(error: EngineError) -> AdminError {
    let kind = match error {
        EngineError::UnknownSession(_) | EngineError::UnknownTask(_) => AdminError::NotFound,
        EngineError::TaskElsewhere(_) => AdminError::Conflict,
        _ => AdminError::Failed,
    };
    kind(error.to_string())
}
