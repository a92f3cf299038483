//! A workflow that a person starts. That is their consent, so the run asks for none, and the chat's
//! model hears of it only afterwards.

use std::sync::Arc;

use coddy_admin_api::{AdminError, Failure, WorkflowOrder};
use coddy_catalog::Tool;
use coddy_config::Env;
use coddy_config::text::{clip, fenced, fenced_as, shell_word};
use coddy_store::{Card, Event, Input, Sender, Stop, TaskRecord, TaskStatus};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::runs::Origin;
use crate::session::{Cause, run_turn, settings};
use crate::turn::{Role, StandIn, Turn};
use crate::workflows::direct::run_on_card;
use crate::workflows::script::{self, Launch, Script, Wish};
use crate::{EngineError, Result, Session, TurnHandle};

/// Of the person's words, in the chat's history. The script gets them all.
const MAX_QUOTED_CHARS: usize = 2_000;
const MAX_SHOWN_CHARS: usize = 200_000;

type Ending = (TaskRecord, Value);

/// The workflow would get the user's powers and consent, which that agent does not have.
pub fn require_person_for_workflow(env: &Env) -> Result<(), AdminError> {
    let refusal = "an agent's command cannot start a workflow; call the tool run_workflow, or ask \
                   the user to run this in their own terminal";
    if env.is_agent_command() { Err(Failure::Refused.because(refusal)) } else { Ok(()) }
}

/// Starts it as a turn of `chat`. The future gives its task and what the script returned.
pub fn run_workflow(
    chat: &Arc<Session>,
    order: WorkflowOrder,
) -> Result<impl Future<Output = Result<Ending>> + use<>> {
    chat.require_chat()?;
    chat.choices.refresh()?;
    let (caller, ending) = oneshot::channel();
    let turn = place(chat, order, Some(caller))?;
    Ok(async move {
        let stop = turn.ended().await.stop;
        let why = stop.error().unwrap_or("the workflow was stopped before it began");
        ending.await.map_err(|_| Failure::Failed.because(why).into())
    })
}

/// Without a `caller` who takes the result, the chat shows it.
pub(super) fn place(
    chat: &Arc<Session>,
    order: WorkflowOrder,
    caller: Option<oneshot::Sender<Ending>>,
) -> Result<TurnHandle> {
    require_person_for_workflow(chat.engine.config_source().env())?;
    let config = chat.config()?;
    let mut profile = super::chat_profile(chat, &config)?;
    if matches!(profile.role, Role::Ceded(_)) {
        let problem = "this session belongs to one agent, so it runs no workflow; start a new one";
        return Err(EngineError::Invalid(problem.into()));
    }
    profile.cede_to(Errand { order, caller: caller.into() });
    let turn = Turn::admit(chat.clone(), config, profile)?;
    chat.turns.note_prompt();
    run_turn(chat, turn, Cause::Command)
}

fn wish_of(order: &WorkflowOrder) -> Wish {
    let file = order.file.clone().map(|it| Script::File { path: it.path, source: it.source });
    let as_value = |words: &str| serde_json::from_str(words).unwrap_or_else(|_| words.into());
    Wish {
        script: file.or_else(|| order.name.clone().map(Script::Named)),
        args: order.args.as_deref().map(as_value),
        budget: order.budget,
        background: false,
        resume: order.resume.clone(),
        is_persons: true,
    }
}

/// What the chat's history says that the person did.
fn as_typed(order: &WorkflowOrder) -> String {
    let command = match order {
        WorkflowOrder { resume: Some(run), .. } => format!("/workflows resume {run}"),
        WorkflowOrder { file: Some(file), .. } => format!("coddy run {}", shell_word(&file.path)),
        WorkflowOrder { name, .. } => format!("/{}", name.as_deref().unwrap_or_default()),
    };
    order.args.iter().fold(command, |command, args| format!("{command} {args}"))
}

struct Errand {
    order: WorkflowOrder,
    caller: Mutex<Option<oneshot::Sender<Ending>>>,
}

#[async_trait::async_trait]
impl StandIn for Errand {
    async fn answer(&self, turn: &Turn) -> Result<Stop, Stop> {
        let chat = &turn.session;
        let launch = Launch::prepare(wish_of(&self.order), chat).await.map_err(Stop::Failed)?;
        // Only now, so that the model is never left with an order that came to nothing.
        let line = turn.config.secrets.redact(&as_typed(&self.order)).into_owned();
        let input = Input::text(Sender::User, clip(&line, MAX_QUOTED_CHARS));
        settings::touch(chat, &input.parts, &turn.model.row().model)?;
        chat.record(Event::Input(input))?;
        launch.remarks.iter().try_for_each(|remark| chat.record(Event::Notice(remark.clone())))?;

        let (id, tool) = (format!("workflow-{}", chat.cursor()), Tool::RunWorkflow.name().into());
        let card = Card { tool, subject: launch.spec.name.clone(), location: None };
        let start = script::start(launch, Origin { call_id: Some(&id), ..Origin::of_turn(turn) });
        let run = run_on_card(chat, (&id, card), true, start).await?;
        let (result, task) = (run.result().await, run.task.record());
        let ok = task.status == TaskStatus::Succeeded;
        let stop = match &task.error {
            Some(why) => Stop::Failed(why.clone()),
            None if ok => Stop::EndTurn,
            None => Stop::Cancelled,
        };
        let value = result.and_then(|result| result.value.clone()).unwrap_or_default();
        let caller = self.caller.lock().take();
        match (caller, chat.meter()) {
            (Some(caller), _) => _ = caller.send((task, value)),
            (None, Some(meter)) if ok => meter.answer_with(value),
            (None, _) => chat.record(Event::Notice(shown(&task, &value)))?,
        }
        Ok(stop)
    }
}

fn shown(task: &TaskRecord, result: &Value) -> String {
    match result {
        _ if task.status != TaskStatus::Succeeded => {
            format!("What has finished is kept, and `/workflows resume {}` goes on.", task.id)
        }
        Value::Null => "The workflow has finished, and returned nothing.".into(),
        Value::String(text) => fenced(&clip(text, MAX_SHOWN_CHARS)),
        data => fenced_as("json", &clip(&format!("{data:#}"), MAX_SHOWN_CHARS)),
    }
}
