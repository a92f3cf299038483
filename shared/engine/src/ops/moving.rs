//! Lets a chat whose folder has been moved or deleted go on in another.

use std::path::PathBuf;

use coddy_store::SessionMeta;

use crate::{Engine, EngineError, Result};

/// The chat is closed afterwards, and opens in `cwd`.
pub async fn move_chat(engine: &Engine, id: &str, cwd: PathBuf) -> Result<()> {
    let bundle = engine.find(id)?;
    let meta = bundle.meta()?;
    if let Some(refusal) = engine.read_only(id) {
        return Err(refusal);
    }
    if let Some(job) = meta.scheduler_job_id {
        return Err(EngineError::JobSession(job));
    }
    if meta.cwd.is_dir() {
        return Err(EngineError::Invalid(format!(
            "the chat's folder {} is still there; start a new chat to work in another",
            meta.cwd.display()
        )));
    }
    engine.admit(&cwd)?;
    if engine.find_open(bundle.id()).is_some_and(|chat| chat.is_busy_chat()) {
        return Err(EngineError::Invalid(
            "a turn or a task still runs in this chat; stop it first".into(),
        ));
    }
    engine.close_session(bundle.id()).await;
    Ok(bundle.save_meta(&SessionMeta { cwd, ..bundle.meta()? })?)
}
