//! The `_coddy/…` methods: what our own clients need and ACP lacks.

use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol_schema::v1::*;
use coddy_admin_api::{AdminError, AdminServer, FileAdmin};
use coddy_engine::Session;
use coddy_store::{Cursor, TaskId};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Agent;
use super::errors::{error, refusal};
use super::wire::params;

const MAX_BUSY_CHATS: usize = 64;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OfSession {
    session_id: String,
    #[serde(default)]
    cursor: Cursor,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OfTask {
    session_id: String,
    task_id: TaskId,
    tail: Option<usize>,
}

#[derive(Deserialize)]
struct OfWorkspace {
    cwd: PathBuf,
}

#[derive(Deserialize)]
struct OfDefinition {
    name: String,
}

/// A client must say what it showed.
#[derive(Deserialize)]
struct Consent {
    name: String,
    digest: String,
}

#[derive(Default, Deserialize)]
struct OfSettings {
    key: Option<String>,
}

#[derive(Deserialize)]
struct NewSetting {
    key: String,
    // Without this, a value that was left out would be null and remove the key.
    #[serde(deserialize_with = "Value::deserialize")]
    value: Value,
}

impl Agent {
    /// False when there is no such method.
    pub(super) fn extension(
        &self,
        id: &RequestId,
        method: &str,
        raw: Option<&RawValue>,
    ) -> Result<bool> {
        match method {
            "_coddy/tasks/list" => self.peer.respond(id, self.list_tasks(params(raw)?)),
            "_coddy/tasks/output" => self.peer.respond(id, self.task_output(params(raw)?)),
            "_coddy/tasks/stop" => {
                let OfTask { session_id, task_id, .. } = params(raw)?;
                let tasks = self.engine.tasks(&session_id).map_err(refusal)?;
                self.later(id, async move {
                    Ok(json!({"task": tasks.stop(task_id).await.map_err(refusal)?}))
                });
            }
            "_coddy/tasks/diff" => {
                let OfTask { session_id, task_id, .. } = params(raw)?;
                self.administer(id, move |admin| admin.task_diff(session_id, task_id));
            }
            "_coddy/tasks/undo" => {
                let OfTask { session_id, task_id, .. } = params(raw)?;
                let tasks = self.engine.tasks(&session_id).map_err(refusal)?;
                self.later(id, async move {
                    let undone =
                        tasks.undo(task_id, coddy_store::Way::Undo).await.map_err(refusal)?;
                    Ok(json!({"files": undone.files, "kept": undone.kept}))
                });
            }
            "_coddy/session/state" => self.peer.respond(id, self.state(params(raw)?)),
            "_coddy/sessions/busy" => self.peer.respond(id, Ok(self.busy_chats())),
            "_coddy/transcript" => self.peer.respond(id, self.transcript(params(raw)?)),
            "_coddy/agents/list" => {
                let cwd = self.workspace(raw)?;
                self.administer(id, |admin| admin.list_subagents(cwd));
            }
            "_coddy/agents/show" => {
                let (cwd, OfDefinition { name }) = (self.workspace(raw)?, params(raw)?);
                self.administer(id, |admin| admin.show_subagent(cwd, name));
            }
            "_coddy/agents/trust" => {
                let (cwd, Consent { name, digest }) = (self.workspace(raw)?, params(raw)?);
                self.administer(id, |admin| admin.trust_subagent(cwd, name, Some(digest)));
            }
            "_coddy/agents/untrust" => {
                let (cwd, OfDefinition { name }) = (self.workspace(raw)?, params(raw)?);
                self.administer(id, |admin| admin.untrust_subagent(cwd, name));
            }
            "_coddy/jobs/list" if !self.engine.config().is_ok_and(|it| it.scheduler.enable) => {
                self.peer.respond(id, Ok(json!({"jobs": [], "warnings": []})));
            }
            "_coddy/jobs/list" => {
                let cwd = self.workspace(raw)?;
                self.administer(id, |admin| admin.list_jobs(cwd));
            }
            "_coddy/settings/get" => {
                let OfSettings { key } = params::<Option<_>>(raw)?.unwrap_or_default();
                self.administer(id, |admin| Ok(json!({"value": admin.get_config(key)?})));
            }
            "_coddy/settings/set" => {
                let NewSetting { key, value } = params(raw)?;
                self.administer(id, |admin| admin.set_config(key, value));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The folder that a new session with this `cwd` would work in.
    fn workspace(&self, raw: Option<&RawValue>) -> Result<Option<PathBuf>> {
        let OfWorkspace { cwd } = params(raw)?;
        Ok(Some(self.terms.folder(&cwd).to_owned()))
    }

    /// The admin API waits for locks and the disk, so it gets a thread of its own.
    fn administer<T: Serialize + Send + 'static>(
        &self,
        id: &RequestId,
        call: impl FnOnce(FileAdmin) -> Result<T, AdminError> + Send + 'static,
    ) {
        let admin = FileAdmin::new(self.engine.config_source().clone());
        let outcome = tokio::task::spawn_blocking(|| call(admin));
        self.later(id, async {
            outcome.await.map_err(Error::into_internal_error)?.map_err(admin_refusal)
        });
    }

    fn busy_chats(&self) -> Value {
        let chats = self.engine.open_sessions().into_iter().filter(|chat| chat.is_busy_chat());
        let row = |chat: Arc<Session>| {
            let cwd = chat.opened_in().to_string_lossy();
            json!({"sessionId": chat.id(), "cwd": cwd})
        };
        json!({"sessions": chats.take(MAX_BUSY_CHATS).map(row).collect::<Vec<_>>()})
    }

    fn state(&self, request: OfSession) -> Result<Value> {
        let bundle = self.engine.find(&request.session_id).map_err(refusal)?;
        let meta = bundle.meta().map_err(|error| refusal(error.into()))?;
        let turn = self.engine.find_open(bundle.id()).and_then(|open| open.at_work_since());
        Ok(json!({
            "cwd": meta.cwd.to_string_lossy(),
            "title": meta.shown_title(),
            "parentSessionId": bundle.parent(),
            "jobId": meta.scheduler_job_id,
            "inTurn": turn.is_some(),
        }))
    }

    fn list_tasks(&self, request: OfSession) -> Result<Value> {
        let tree = self.engine.tasks(&request.session_id).map_err(refusal)?.tree();
        Ok(json!({"tasks": tree.into_iter().map(|(_, task)| task).collect::<Vec<_>>()}))
    }

    fn task_output(&self, request: OfTask) -> Result<Value> {
        let read = || {
            let tasks = self.engine.tasks(&request.session_id)?;
            let task = tasks.record(request.task_id)?;
            let output = tasks.output(task.id, request.tail, &*self.engine.config()?)?;
            Ok(json!({"task": task, "output": output}))
        };
        read().map_err(refusal)
    }

    fn transcript(&self, request: OfSession) -> Result<Value> {
        let bundle = self.engine.find(&request.session_id).map_err(refusal)?;
        let entries = bundle.read(request.cursor).map_err(|error| refusal(error.into()))?;
        let cursor = entries.last().map_or(request.cursor, |last| last.end);
        let events: Vec<_> = entries.into_iter().map(|entry| entry.event).collect();
        Ok(json!({"events": events, "cursor": cursor, "parentSessionId": bundle.parent()}))
    }
}

fn admin_refusal(refused: AdminError) -> Error {
    let code = match refused.status() {
        400 | 422 => ErrorCode::InvalidParams,
        403 | 409 => ErrorCode::InvalidRequest,
        404 => ErrorCode::ResourceNotFound,
        _ => ErrorCode::InternalError,
    };
    error(code, refused.to_string()).data(json!({"status": refused.status()}))
}
