//! A turn that asks no model. A script makes its calls, which meet hooks, rules and the gate as a
//! model's would.

use std::path::PathBuf;
use std::sync::Arc;

use coddy_catalog::Tool;
use coddy_config::Config;
use coddy_store::{Card, Event, Outcome, Stop, StoreError, ToolCall};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::permit::permit_step;
use super::step::Step;
use super::{Action, Batch, Call, Profile, Turn, calls, framing, sandboxing};
use crate::permission::Need;
use crate::session::{
    AdmittedTurn, Conversation, ForkPoint, Framing, TurnBody, recovery, unless_panicked,
};
use crate::{Result, Session};

/// `for_forks` is what its children fork, in place of a conversation of its own.
pub(crate) fn admit(
    session: Arc<Session>,
    config: Arc<Config>,
    profile: Profile,
    for_forks: (ForkPoint, Option<Arc<Framing>>),
    work: impl for<'a> FnOnce(&'a Turn) -> BoxFuture<'a, Stop> + Send + 'static,
) -> Result<AdmittedTurn> {
    let mut turn = Turn::new(session, config.clone(), profile)?;
    (turn.fork_point, turn.framing) = for_forks;
    let (settings, cancel) = (turn.settings.clone(), turn.cancel.clone());
    let run: TurnBody = Box::new(|_, conversation| {
        async move {
            if let Err(stop) = begin(&mut turn, conversation).await {
                return stop;
            }
            let stop = unless_panicked(work(&turn)).await.unwrap_or_else(|stop| stop);
            Box::pin(sandboxing::after_turn(&turn, false)).await;
            let ended = Event::TurnEnded { at: coddy_store::now(), stop: stop.clone() };
            turn.session.record(ended).map_or_else(Stop::from, |()| stop)
        }
        .boxed()
    });
    Ok(AdmittedTurn { settings, config, cancel, run })
}

async fn begin(turn: &mut Turn, conversation: &mut Conversation) -> Result<(), Stop> {
    // Nobody here would read a message.
    turn.session.turns.close_mail(&turn.cancel, || true);
    let chat = turn.session.root();
    chat.sandboxes.recover(chat, &turn.config).await;
    recovery::mend(&turn.session, conversation)?;
    framing::gather_mcp_tools(turn).await?;
    framing::equip(turn);
    Ok(turn.session.record(Event::TurnStarted { at: coddy_store::now() })?)
}

pub(crate) fn call<'a>(turn: &'a Turn, id: &'a str, batch: &'a Batch) -> Call<'a> {
    let context = calls::tool_context(turn);
    Call { id, arguments: "{}", hook_permission: None, turn, batch, context }
}

/// How a script's call differs from a model's.
#[async_trait::async_trait]
pub(crate) trait Deed: Sync {
    /// With one, a person is asked in every mode.
    fn reason_to_ask(&self) -> Option<&'static str> {
        None
    }

    /// Once the call is permitted.
    async fn run(&self, action: Box<dyn Action>, call: &Call<'_>) -> Result<Outcome, String> {
        action.run_for_script(call).await
    }
}

pub(crate) struct AsItIs;

impl Deed for AsItIs {}

/// A whole call of `tool`, with its hooks, its permission and its card.
pub(crate) async fn perform(
    call: &Call<'_>,
    tool: Tool,
    arguments: Value,
    deed: &dyn Deed,
) -> Result<Outcome, StoreError> {
    let (name, arguments) = (tool.name().into(), arguments.to_string());
    let asked = ToolCall { id: call.id.into(), name, arguments, provider_id: None };
    let (_, mut outcome) = calls::answer(call.turn, &asked, false, call.batch, Some(deed)).await?;
    let value = outcome.value.take();
    call.turn.session.record(Event::CallEnded { id: asked.id, outcome: outcome.clone() })?;
    Ok(Outcome { value, ..outcome })
}

/// Holds a step to the hooks, the rules and the gate, as a call of `tool`. Returns the arguments
/// that a hook has put in place of these.
pub(crate) async fn permit(
    call: &Call<'_>,
    tool: Tool,
    card: &Card,
    need: Need<'_>,
    arguments: String,
) -> Result<Option<Value>, String> {
    let (turn, mut step) = (call.turn, Step::within(call, tool, arguments));
    let refused = |why: String| {
        if let Some(meter) = turn.session.meter().filter(|_| !turn.cancel.is_cancelled()) {
            meter.refuse(&turn.session, Some(call.id), card, &why);
        }
        why
    };
    step.meet_hooks(turn, turn.profile.tools.accepted(tool)).await.map_err(refused)?;
    permit_step(&step.as_call(call), card, need).await.map_err(refused)?;
    Ok(step.hooked.arguments.as_ref().and_then(|arguments| arguments.parse().ok()))
}

/// The file at `path`, if `read` would show it.
pub(crate) async fn permit_read(call: &Call<'_>, path: &str) -> Result<PathBuf, String> {
    let (file, _) = calls::read_within(call, json!({"path": path, "limit": 1}).to_string()).await?;
    file.filter(|file| file.is_file()).ok_or_else(|| "it is not a file".into())
}
