//! The `_coddy/…` methods: what our own clients need and ACP lacks.

mod shapes;

use std::future::ready;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol_schema::v1::{Error, RequestId, Result};
use coddy_admin_api::{AdminServer, Approval, ConfigUpdate, JobList, JobName, undo_edits};
use coddy_admin_api::{Discarded, Failure, LandingReport, WorkflowRuns};
use coddy_admin_api::{Revocation, SubagentDetail, SubagentList, TaskDiff, TaskOutput};
use coddy_engine::ops::{self, on_files};
use coddy_engine::{Engine, EngineError};
use coddy_store::{Extent, TaskRecord, Undone, Way};
use futures_util::{FutureExt, TryFutureExt};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa::openapi::{RefOr, Schema};

pub use self::shapes::*;
use super::errors::{refusal, stop_reason};
use super::updates::Updates;
use super::wire::{Peer, params};
use super::{Agent, session_state};

/// Adds the schemas of a type and of its parts to a list, and returns the type's name.
pub type Describe = fn(&mut Vec<(String, RefOr<Schema>)>) -> String;

/// One table gives the dispatch and the description, so that they cannot differ. A body starts the
/// work, and its value is the future of the reply.
macro_rules! methods {
    ($agent:ident, $engine:ident; $($name:literal($given:tt: $params:ty) -> $reply:ty $body:block)*) => {
        /// The name, the parameters and the reply of each method.
        pub const METHODS: &[(&str, Describe, Describe)] =
            &[$(($name, describe::<$params>, describe::<$reply>)),*];

        /// False when there is no such method.
        pub(super) fn serve(
            $agent: &Agent,
            id: &RequestId,
            method: &str,
            raw: Option<&RawValue>,
        ) -> Result<bool> {
            let raw = raw.filter(|raw| raw.get() != "null");
            let $engine = &$agent.engine;
            match method {
                $($name => {
                    let $given: $params = params(raw)?;
                    $agent.later::<$reply>(id, $body.map_err(refusal));
                })*
                _ => return Ok(false),
            }
            Ok(true)
        }
    };
}

methods! {
    agent, engine;
    "_coddy/tasks/list"(of: OfTasks) -> SessionTasks {
        let (own, extent) = (engine.clone(), Extent::whole_if(of.all));
        // A thousand records take long enough to hold up a console's keys.
        let read = ops::on_files(engine, move |_| Ok(ops::list_tasks(&own, &of.session_id, extent)));
        async move {
            let list = read.await??;
            let tasks = list.tasks.into_iter().map(|row| row.task).collect();
            Ok(SessionTasks { tasks, omitted: list.omitted })
        }
    }
    "_coddy/tasks/output"(of: OfTask) -> TaskOutput {
        ready(ops::task_output(engine, &of.session_id, of.task_id, of.tail))
    }
    "_coddy/tasks/stop"(of: OfTask) -> StoppedTask {
        ops::stop_task(engine, &of.session_id, of.task_id).map_ok(|task| StoppedTask { task })
    }
    "_coddy/tasks/diff"(of: OfTask) -> TaskDiff {
        let files = ops::files(engine);
        async move { Ok(files.task_diff(of.session_id, of.task_id.into()).await?) }
    }
    "_coddy/tasks/land"(of: ToLand) -> LandingReport {
        let files = ops::files(engine);
        async move { Ok(files.land_tasks(of.session_id, of.request).await?) }
    }
    "_coddy/tasks/discard"(of: ToDiscard) -> Discarded {
        let files = ops::files(engine);
        async move { Ok(files.discard_tasks(of.session_id, of.tasks).await?) }
    }
    "_coddy/tasks/undo"(of: ToUndo) -> Undone {
        on_files(engine, move |files| undo_edits(&files, &of.session_id, of.task_id, Way::Undo))
    }
    "_coddy/session/run"(request: ToRun) -> Ran {
        agent.run_order(request)?.map(Ok::<_, EngineError>)
    }
    "_coddy/session/shell"(request: ToRunCommand) -> RanCommand {
        let attachment = agent.attachment(&request.session_id.into())?;
        let turn = ops::run_shell(&attachment.session, request.command).map_err(refusal)?;
        async move {
            let end = turn.ended().await;
            attachment.delivered(end.cursor).await;
            let failed = |error: Error| EngineError::from(Failure::Failed.because(error.message));
            stop_reason(end.stop).map(|stop_reason| RanCommand { stop_reason }).map_err(failed)
        }
    }
    "_coddy/session/state"(of: OfSession) -> SessionState {
        ready(session_state::of(engine, &of.session_id))
    }
    "_coddy/session/read"(of: OfSession) -> SessionState {
        replay(engine.clone(), agent.peer.clone(), of)
    }
    "_coddy/session/move"(to: ToMove) -> SessionState {
        let cwd = agent.terms.folder(&to.cwd).to_owned();
        let engine = engine.clone();
        async move {
            ops::move_chat(&engine, &to.session_id, cwd).await?;
            session_state::of(&engine, &to.session_id)
        }
    }
    "_coddy/sessions/busy"(_: NoParams) -> BusyChats {
        ready(Ok(session_state::busy_chats(engine)))
    }
    "_coddy/transcript"(of: OfSession) -> TranscriptPage {
        ready(transcript(engine, of))
    }
    "_coddy/files/find"(of: ToFind) -> FoundFiles {
        let folder = agent.terms.folder(&of.cwd).to_owned();
        agent.file_finder.find(engine, folder, of.query).map_ok(|paths| FoundFiles { paths })
    }
    "_coddy/agents/list"(of: OfWorkspace) -> SubagentList {
        let cwd = workspace(agent, &of.cwd);
        on_files(engine, |files| files.list_subagents(cwd))
    }
    "_coddy/agents/show"(of: OfDefinition) -> SubagentDetail {
        let cwd = workspace(agent, &of.cwd);
        on_files(engine, |files| files.show_subagent(cwd, of.name))
    }
    "_coddy/agents/trust"(of: Consent) -> Approval {
        let cwd = workspace(agent, &of.cwd);
        on_files(engine, |files| files.trust_subagent(cwd, of.name, Some(of.digest)))
    }
    "_coddy/agents/untrust"(of: OfDefinition) -> Revocation {
        let cwd = workspace(agent, &of.cwd);
        on_files(engine, |files| files.untrust_subagent(cwd, of.name))
    }
    "_coddy/workflows/run"(request: ToRunWorkflow) -> WorkflowEnd {
        let attachment = agent.attachment(&request.session_id.into())?;
        let prompting = attachment.own_prompts.open(&[]);
        let running = agent.started(ops::run_workflow(&attachment.session, request.order))?;
        async move {
            let ended = running.await;
            attachment.caught_up().await;
            drop(prompting);
            let (task, result) = ended?;
            let isolated = isolated_agents(&attachment.session.engine, &task);
            Ok::<_, EngineError>(WorkflowEnd { task, result, isolated })
        }
    }
    "_coddy/workflows/runs"(of: OfRuns) -> WorkflowRuns {
        let cwd = workspace(agent, &of.cwd);
        on_files(engine, |files| files.workflow_runs(cwd, of.id))
    }
    "_coddy/jobs/list"(of: OfWorkspace) -> JobList {
        let cwd = workspace(agent, &of.cwd);
        let is_on = engine.config().is_ok_and(|config| config.scheduler.enable);
        on_files(engine, move |files| if is_on { files.list_jobs(cwd) } else { Ok(JobList::default()) })
    }
    "_coddy/jobs/run"(of: OfJob) -> TaskRecord {
        let (cwd, runner) = (workspace(agent, &of.cwd), engine.clone());
        let name = JobName { job_id: of.job_id, scope: of.scope };
        on_files(engine, move |files| ops::run_job(&runner, &files, cwd, &name))
    }
    "_coddy/settings/get"(of: OfSetting) -> SettingValue {
        let source = engine.config_source().clone();
        on_files(engine, move |files| {
            let written = source.as_written(of.key.as_deref())?;
            Ok(SettingValue { value: files.get_config(of.key)?, written })
        })
    }
    "_coddy/settings/set"(new: NewSetting) -> ConfigUpdate {
        on_files(engine, |files| files.set_config(new.key, new.value))
    }
}

pub fn describe<T: ToSchema>(schemas: &mut Vec<(String, RefOr<Schema>)>) -> String {
    schemas.push((T::name().into(), T::schema()));
    T::schemas(schemas);
    T::name().into()
}

/// The folder that a new session with this `cwd` would work in.
fn workspace(agent: &Agent, cwd: &Path) -> Option<PathBuf> {
    Some(agent.terms.folder(cwd).to_owned())
}

fn isolated_agents(engine: &Engine, workflow: &TaskRecord) -> Vec<TaskRecord> {
    let own = workflow.agent.as_ref().map(|run| run.session_id.as_str());
    let listed = own.and_then(|id| ops::list_tasks(engine, id, Extent::Whole).ok());
    let agents = listed.into_iter().flat_map(|list| list.tasks).map(|row| row.task);
    agents.filter(|task| task.agent.as_ref().is_some_and(|run| run.worktree.is_some())).collect()
}

/// Sends a session's history without opening it, and so needs no folder.
async fn replay(
    engine: Arc<Engine>,
    peer: Arc<Peer>,
    of: OfSession,
) -> Result<SessionState, EngineError> {
    let (bundle, mut cursor) = (engine.find(&of.session_id)?, 0);
    let mut updates =
        Updates::new(peer.clone(), of.session_id.clone().into(), false).drawing(bundle.clone());
    updates.is_replaying = true;
    loop {
        peer.room_for_updates().await;
        let entries = bundle.read(cursor)?;
        entries.iter().for_each(|entry| updates.translate(&entry.event));
        let Some(last) = entries.last() else { return session_state::of(&engine, &of.session_id) };
        cursor = last.end;
    }
}

fn transcript(engine: &Engine, of: OfSession) -> Result<TranscriptPage, EngineError> {
    let bundle = engine.find(&of.session_id)?;
    let entries = bundle.read(of.cursor)?;
    Ok(TranscriptPage {
        cursor: entries.last().map_or(of.cursor, |last| last.end),
        events: entries.into_iter().map(|entry| entry.event).collect(),
        parent_session_id: bundle.parent().cloned(),
    })
}
