//! Listing, reading and stopping tasks, and deleting sessions: the files, and what is live.

use std::sync::Arc;
use std::time::Duration;

use coddy_admin_api::{
    AdminError, Failure, FileAdmin, SessionDeleted, TaskList, TaskOutput, delete_if_idle,
};
use coddy_store::{Extent, TaskId, TaskRecord};

use crate::{Engine, Result};

/// How long a deletion waits for what it has cancelled.
const SETTLE_WAIT: Duration = Duration::from_secs(15);

/// The admin API over this engine's files.
pub fn files(engine: &Engine) -> FileAdmin {
    FileAdmin::new(engine.config_source().clone())
}

/// For what needs nothing live, such as a diff or an undo. It waits for locks and the disk, so it
/// gets a thread of its own.
pub fn on_files<T, F>(engine: &Engine, call: F) -> impl Future<Output = Result<T>> + use<T, F>
where
    T: Send + 'static,
    F: FnOnce(FileAdmin) -> Result<T, AdminError> + Send + 'static,
{
    let files = files(engine);
    let outcome = engine.work.spawn_blocking(|| call(files));
    async { Ok(outcome.await.map_err(panicked)??) }
}

pub fn list_tasks(engine: &Engine, session: &str, extent: Extent) -> Result<TaskList> {
    if let Some(outcome) = coddy_tools::landing::recover(&engine.config()?.sessions_dir()) {
        engine.warn_once(outcome);
    }
    Ok(engine.tasks(session)?.tree(extent).into())
}

pub fn task_output(
    engine: &Engine,
    session: &str,
    id: TaskId,
    lines: Option<usize>,
) -> Result<TaskOutput> {
    let tasks = engine.tasks(session)?;
    let (task, output) = (tasks.record(id)?, tasks.output(id, lines, &*engine.config()?)?);
    Ok(TaskOutput::of(&engine.find(session)?, task, output))
}

/// Resolves once the task has ended. One that had ended before is left as it is.
pub fn stop_task(
    engine: &Engine,
    session: &str,
    id: TaskId,
) -> impl Future<Output = Result<TaskRecord>> + use<> {
    let tasks = engine.tasks(session);
    async move { tasks?.stop(id).await }
}

/// Stops what this process runs in a session, and removes the session with its children. Nothing
/// is removed while something in it does not stop, or runs in another process.
pub async fn delete_session(engine: &Arc<Engine>, id: &str) -> Result<SessionDeleted> {
    let (engine, bundle) = (engine.clone(), engine.find(id)?);
    let deletion = async move {
        let stopped = async {
            if let Some(child) = engine.find_open(bundle.id())
                && let Some(run) = child.run()
            {
                run.task.stop.cancel();
                run.task.finished().await;
            }
            engine.close_session(bundle.id()).await;
        };
        if tokio::time::timeout(SETTLE_WAIT, stopped).await.is_err() {
            return Err(AdminError::AtWork(bundle.id().clone()).into());
        }
        Ok(engine.work.track_future(delete_if_idle(bundle, engine.config()?)).await?)
    };
    // Apart from its caller, so that a client that leaves does not leave the session half closed.
    tokio::spawn(deletion).await.map_err(panicked)?
}

fn panicked(error: tokio::task::JoinError) -> AdminError {
    Failure::Failed.because(error)
}
