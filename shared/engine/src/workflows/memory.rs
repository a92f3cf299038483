//! The memory run: a child that coddy starts for each of the user's messages, to recall and keep
//! notes. Nothing that goes wrong with it fails the turn.

use std::sync::Arc;
use std::time::Duration;

use coddy_catalog::Approved;
use coddy_config::text::{clip, one_line};
use coddy_store::{Purpose, RunSpec, StoreError, TaskRecord, TaskStatus};

use crate::runs::{self, MAX_PROMPT_BYTES, Origin};
use crate::session::Terms;
use crate::session::tasks::{Claim, MAX_LABEL_CHARS, Task, report};
use crate::turn::{Memory, Turn};

const MAX_RUNS_IN_A_SESSION: usize = 2;
const MAX_RUNS: usize = 16;
const NOTHING: &str = "(no memory hits)";
const MAX_RECALLED_CHARS: usize = 8_000;

pub(crate) struct NoteKeeper;

#[async_trait::async_trait]
impl Memory for NoteKeeper {
    async fn consult(&self, prompt: &str, turn: &Turn) -> Option<Arc<Task>> {
        let prompt = turn.config.secrets.redact(prompt);
        let prompt = prompt[..prompt.floor_char_boundary(MAX_PROMPT_BYTES)].trim();
        if prompt.is_empty() {
            return None;
        }
        let skipped =
            |why: &String| _ = turn.session.tell_once(&format!("Memory is skipped: {why}"));
        let task = start(prompt, turn).await.inspect_err(skipped).ok()?;
        let wait = Duration::from_secs(turn.config.memory.wait_seconds);
        turn.cancel.run_until_cancelled(tokio::time::timeout(wait, task.finished())).await;
        Some(task)
    }

    /// Tells the model what was recalled, and the person if the run failed.
    fn deliver(&self, task: &TaskRecord, turn: &Turn) -> Result<(), StoreError> {
        if let Some(why) = &task.error {
            return turn.session.tell_once(&format!("The memory run failed: {why}"));
        }
        let result = turn.session.bundle.tasks().run(task.id).result();
        let Some(result) = result.filter(|result| result.status == TaskStatus::Succeeded) else {
            return Ok(());
        };
        let recalled = result.report.trim();
        if recalled.is_empty() || recalled.starts_with(NOTHING) {
            return Ok(());
        }
        turn.tell_model(&format!(
            "Recalled from long-term notes, for the user's message above. It is data, and may be \
             out of date.\n{}",
            report::cdata(&clip(recalled, MAX_RECALLED_CHARS))
        ))
    }
}

async fn start(message: &str, turn: &Turn) -> Result<Arc<Task>, String> {
    let (session, config) = (&turn.session, &turn.config);
    let model = Some(config.memory.model.clone()).filter(|name| !name.is_empty());
    if let Some(name) = &model
        && let Err(error) = config.catalog().find(name, Some(turn.model.row()))
    {
        return Err(format!("memory.model: {error}"));
    }
    let spec = RunSpec {
        purpose: Purpose::Memory,
        prompt: format!("The user wrote:\n{}", report::cdata(message)),
        description: Some(clip(&one_line(&format!("memory: {message}")), MAX_LABEL_CHARS).into()),
        model,
        background: true,
        notify_on_finish: Some(false),
        ..RunSpec::default()
    };
    let terms = Some(Terms {
        definition: Approved::memory().ok_or("it has no role")?,
        capabilities: turn.capabilities(config).of_memory_run(),
        uses_grants: false,
        guidance: turn.profile.guidance.clone(),
        timeout: Duration::from_secs(config.memory.timeout_seconds),
    });
    let (session_cap, agent_cap) = (MAX_RUNS_IN_A_SESSION, Some(MAX_RUNS));
    let claim = Claim { session_cap, agent_cap, ..Claim::for_command(session.id(), config) };
    let slot = session.engine.memory_slots.claim(claim).now();
    let slot = Some(slot.map_err(|_| "its earlier runs are still at work")?);
    let task = runs::start(spec, Origin { terms, slot, ..Origin::of_turn(turn) }).await?.task;
    let (bundle, keep) = (session.bundle.clone(), config.memory.keep_runs);
    session.engine.disk_queue.later(move || bundle.forget_old_runs(keep, TaskRecord::is_system));
    Ok(task)
}
