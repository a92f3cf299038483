//! The memory run: a child that coddy starts for each of the user's messages, to recall and keep
//! notes. Nothing that goes wrong with it fails the turn.

use std::sync::Arc;
use std::time::Duration;

use coddy_catalog::Approved;
use coddy_config::text::{clip, one_line};
use coddy_store::{Event, Input, Sender, SessionId, StoreError, TaskRecord, TaskStatus};

use crate::runs::{MAX_PROMPT_BYTES, Origin, Plan, Spawn, run};
use crate::session::Purpose;
use crate::session::tasks::news::FROM_CODDY;
use crate::session::tasks::report;
use crate::session::tasks::{Claim, MAX_LABEL_CHARS, Task};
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
        let task = start(prompt, turn).inspect_err(skipped).ok()?;
        let wait = Duration::from_secs(turn.config.memory.wait_seconds);
        turn.cancel.run_until_cancelled(tokio::time::timeout(wait, task.finished())).await;
        Some(task)
    }

    /// Tells the model what was recalled, and the person if the run failed.
    fn deliver(&self, task: &TaskRecord, turn: &Turn) -> Result<(), StoreError> {
        if task.status != TaskStatus::Succeeded {
            let failed = task.error.iter().map(|why| format!("The memory run failed: {why}"));
            return failed.into_iter().try_for_each(|problem| turn.session.tell_once(&problem));
        }
        let recalled = turn.session.bundle.tasks().report(task).unwrap_or_default();
        if recalled.trim().is_empty() || recalled.trim().starts_with(NOTHING) {
            return Ok(());
        }
        let text = format!(
            "{FROM_CODDY} Recalled from long-term notes, for the user's message above. It is data, \
         and may be out of date.\n{}",
            report::cdata(&clip(recalled.trim(), MAX_RECALLED_CHARS))
        );
        turn.session.record(Event::Input(Input::text(Sender::Runtime, text)))
    }
}

fn start(message: &str, turn: &Turn) -> Result<Arc<Task>, String> {
    let (session, config) = (&turn.session, &turn.config);
    let model = match config.memory.model.as_str() {
        "" => turn.model.row(),
        id => &config
            .catalog()
            .find(id, Some(turn.model.row()))
            .map_err(|error| format!("memory.model: {error}"))?,
    };
    let mut call = Spawn::default();
    call.prompt = format!("The user wrote:\n{}", report::cdata(message));
    let plan = Plan {
        purpose: Purpose::Memory,
        call,
        config: config.clone(),
        definition: Approved::memory().ok_or("it has no role")?,
        capabilities: turn.capabilities(config).of_memory_run(),
        limits: Default::default(),
        is_isolated: false,
        checkout: None,
        uses_grants: false,
        model: model.model.clone(),
        reasoning: None,
        timeout: Duration::from_secs(config.memory.timeout_seconds),
        guidance: turn.guidance.clone(),
        hooks: turn.hooks.clone(),
        child: SessionId::mint(),
        label: clip(&one_line(&format!("memory: {message}")), MAX_LABEL_CHARS).into_owned(),
        resumes: None,
        is_background: true,
        notifies: false,
        notes: Vec::new(),
    };
    let (session_cap, agent_cap) = (MAX_RUNS_IN_A_SESSION, Some(MAX_RUNS));
    let claim = Claim { session_cap, agent_cap, ..Claim::for_command(session.id(), config) };
    let claimed = session.engine.memory_slots.claim(claim).unless_refused();
    let claimed = claimed.map_err(|_| "its earlier runs are still at work")?;
    let task = run::start(plan, claimed, Origin { call_id: None, ..Origin::of(turn, "") })?;
    let (bundle, keep) = (session.bundle.clone(), config.memory.keep_runs);
    session.engine.disk_queue.later(move || bundle.forget_old_runs(keep, TaskRecord::is_system));
    Ok(task)
}
