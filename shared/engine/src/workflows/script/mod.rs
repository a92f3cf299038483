//! A workflow: a run whose work is a script, and whose agents are the tasks of its session.
//!
//! `launch` settles what is to run, and [`start`] hands it to `runs`. There `driver` moves the
//! script on, one result at a time, and keeps the journal. `agent` runs an agent, `nested` finds
//! another workflow, `steps` does the rest, and `board` counts.

mod agent;
mod board;
mod driver;
mod launch;
mod nested;
mod steps;

use std::sync::Arc;
use std::time::Duration;

use coddy_catalog::Approved;
use coddy_config::{Config, Mode, RealPath, Secrets};
use coddy_script::Meta;
use coddy_store::{Bundle, Event, Purpose, RunSpec, SessionId, Stop};
use coddy_store::{WorkflowJournal, WorkflowSpec};
use futures_util::FutureExt;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::oneshot;

pub(crate) use self::launch::{Launch, Script, Wish};
use crate::Session;
use crate::runs::plan::{Plan, parents_capabilities, parents_guidance};
use crate::runs::runner::{Ending, Runner, stop_of};
use crate::runs::{self, KnownChild, Origin, RunHandle, profile};
use crate::session::tasks::{Claim, report};
use crate::session::{Cause, Terms, run_turn};
use crate::turn::scripted;

/// In one process. Each has a thread and a heap of its own.
const MAX_RUNNING: usize = 32;
/// All claim their places under this name, so that one cap counts them.
const ALL_WORKFLOWS: &str = "workflows";

/// Starts a workflow as a task of the chat `origin.parent`. Whoever calls this has the user's yes.
pub(crate) async fn start(launch: Launch, origin: Origin<'_>) -> Result<RunHandle, String> {
    let chat = origin.parent.clone();
    let config = chat.config()?;
    let terms = terms(&origin, &config)?;
    if let Some(turn) = origin.turn.filter(|_| launch.background) {
        turn.check_background()?;
    }
    let (child, journal) = match launch.resumes {
        Some(id) => reopen(&chat, id)?,
        None => (KnownChild::default(), None),
    };
    let claim = Claim::for_command(&ALL_WORKFLOWS.parse()?, &config);
    let slot = chat.engine.slots.claim(Claim { session_cap: MAX_RUNNING, ..claim }).now();
    let slot = slot.map_err(|_| {
        format!("{MAX_RUNNING} workflows are running, which is the limit; wait for one, or stop it")
    })?;
    let settings = origin.turn.map_or_else(|| chat.settings(&config), |turn| turn.settings.clone());
    let spec = RunSpec {
        purpose: Purpose::Workflow,
        description: Some(format!("workflow {}", launch.spec.name)),
        model: settings.model.map(|row| row.model),
        reasoning: settings.reasoning,
        // So that its agents can fork the chat.
        fork: true,
        background: launch.background,
        workflow: Some(launch.spec),
        ..RunSpec::default()
    };
    let runner: Arc<dyn Runner> =
        Arc::new(ScriptRunner { meta: launch.meta, journal: Mutex::new(journal) });
    let (terms, slot, runner, child) = (Some(terms), Some(slot), Some(runner), Some(child));
    runs::start(spec, Origin { terms, slot, runner, child, ..origin }).await
}

fn terms(origin: &Origin, config: &Config) -> Result<Terms, String> {
    let (chat, chats) = (&origin.parent, parents_capabilities(origin, config));
    chat.require_chat()?;
    chats.check_spawning()?;
    // It holds a slot itself, and its agents could wait for that one for ever.
    if chat.is_detached() {
        return Err("a detached session cannot run a workflow; use spawn_agent".into());
    }
    let definition = Approved::workflow()?;
    Ok(Terms {
        capabilities: chats.for_job(&definition, &config.subagents),
        definition,
        uses_grants: true,
        guidance: parents_guidance(origin, config),
        timeout: Duration::ZERO,
    })
}

/// Takes the journal before anything is written, so that of two who resume a run only one does.
fn reopen(chat: &Session, id: SessionId) -> Result<(KnownChild, Option<WorkflowJournal>), String> {
    let bundle = chat.bundle.child(id.clone());
    if !bundle.exists() {
        return Ok((KnownChild { id, ..KnownChild::default() }, None));
    }
    let (journal, meta) = (open_journal(&bundle)?, bundle.meta()?);
    if !meta.cwd.real_path().is_ok_and(|cwd| cwd == chat.workspace().root()) {
        let folder = meta.cwd.display();
        return Err(format!("that workflow worked in {folder}; go on with it from there"));
    }
    Ok((KnownChild { id, meta: Some(meta), ..KnownChild::default() }, Some(journal)))
}

fn open_journal(workflow: &Bundle) -> Result<WorkflowJournal, String> {
    let journal = WorkflowJournal::open(workflow)?;
    journal.ok_or_else(|| "that workflow is running already; wait for it, or stop it".into())
}

struct ScriptRunner {
    meta: Meta,
    /// Of a run that is resumed.
    journal: Mutex<Option<WorkflowJournal>>,
}

#[async_trait::async_trait]
impl Runner for ScriptRunner {
    async fn run(&self, plan: &Plan, child: &Arc<Session>) -> Ending {
        self.returned(plan, child).await.map_or_else(Ending::Stopped, Ending::Returned)
    }
}

impl ScriptRunner {
    async fn returned(&self, plan: &Plan, child: &Arc<Session>) -> Result<Value, Stop> {
        let held = self.journal.lock().take();
        let journal = held.map_or_else(|| open_journal(&child.bundle), Ok).map_err(Stop::Failed)?;
        let (Some(spec), Some(fork)) = (&plan.spec.workflow, &plan.fork) else {
            return Err(Stop::Failed("the run has no script".into()));
        };
        // No turn of the chat may have dialled the servers whose tools its agents get.
        if fork.framing.is_none() && plan.terms.capabilities.mode() != Mode::Ask {
            let gathering = plan.parent.mcp.gather(&plan.parent, &plan.config);
            child.closing.run_until_cancelled(gathering).await.ok_or(Stop::Cancelled)??;
        }
        let (spec, meta): (WorkflowSpec, _) = (spec.clone(), self.meta.clone());
        let (give, given) = oneshot::channel();
        let (profile, config) = (profile::of_child(child, plan, &plan.config), plan.config.clone());
        let for_forks = (fork.point.clone(), fork.framing.clone());
        let turn = scripted::admit(child.clone(), config, profile, for_forks, move |turn| {
            async move {
                let value = match driver::run(turn, spec, &meta, journal).await {
                    Ok(value) => value,
                    Err(stop) => return stop,
                };
                // The report may be cut, and the transcript has it whole.
                let text = report::as_text(&value);
                turn.session.record_or_log(Event::Text(text));
                _ = give.send(value);
                Stop::EndTurn
            }
            .boxed()
        });
        let stop = stop_of(turn.and_then(|turn| run_turn(child, turn, Cause::Command))).await;
        given.await.map_err(|_| stop)
    }
}

/// For all that a script is given or gives, since all of it is stored.
fn redact(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => secrets.redact_in_place(text),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, secrets)),
        Value::Object(fields) => {
            for (mut name, mut field) in std::mem::take(fields) {
                secrets.redact_in_place(&mut name);
                redact(&mut field, secrets);
                fields.insert(name, field);
            }
        }
        _ => {}
    }
}
