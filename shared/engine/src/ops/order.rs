//! A prompt from a script: with an agent, a schema or limits, and a summary at its end.

use std::sync::Arc;

use coddy_catalog::Catalog;
use coddy_config::Config;
use coddy_store::{Breach, Order, Part, Stop, Summary, Term};

use crate::runs::plan;
use crate::session::Meter;
use crate::turn::Profile;
use crate::turn::output::{NO_FIT, Output};
use crate::workflows::direct::Direct;
use crate::{EngineError, Result, Session, TurnEnd};

/// The turn starts before this returns. Its limits hold until the future has ended.
pub fn place_order(
    chat: &Arc<Session>,
    parts: Vec<Part>,
    order: Order,
) -> Result<impl Future<Output = (TurnEnd, Summary)> + use<>> {
    chat.require_free()?;
    chat.choices.refresh()?;
    let output = output_of(&order)?;
    if let Some(name) = &order.agent {
        assign(chat, &name.trim().to_lowercase())?;
    }
    // A turn that mail started knows nothing of the order, so the prompt must not join it.
    chat.turns.cancel();
    let metering = Metering::begin(chat, order);
    // An agent's run announces the schema itself.
    let announced = output.as_ref().filter(|_| agent_of(chat).is_none());
    let postscript = announced.map(|output| output.announcement());
    let turn = super::prompt_with(chat, parts, super::Author::Script { postscript })?;
    Ok(async move {
        let end = turn.ended().await;
        let mut summary = metering.meter.summary();
        drop(metering);
        match (&end.stop, output) {
            (Stop::EndTurn, Some(output)) => {
                summary.value = output.read(&summary.answer);
                if summary.value.is_none() {
                    let message = "the answer does not fit the schema".into();
                    summary.breach.get_or_insert(Breach { of: Term::Schema, message });
                }
            }
            (Stop::Failed(why), Some(_)) if why.starts_with(NO_FIT) => {
                summary.breach = Some(Breach { of: Term::Schema, message: why.clone() });
            }
            _ => {}
        }
        (end, summary)
    })
}

/// Gives a chat's turn what the session's agent and the running order ask for.
pub(super) fn apply(chat: &Session, profile: &mut Profile) -> Result<()> {
    let order = running_order(chat);
    match agent_of(chat) {
        Some(agent) => {
            profile.cede_to(Direct { agent, order, since: chat.cursor(), mention: None });
        }
        None => profile.output = output_of(&order)?,
    }
    Ok(())
}

/// Without one, an order that asks for nothing.
pub(super) fn running_order(chat: &Session) -> Order {
    chat.meter().map(|meter| meter.order.clone()).unwrap_or_default()
}

pub(super) fn agent_of(chat: &Session) -> Option<String> {
    chat.choices.read(|meta| meta.answered_by.clone())
}

fn output_of(order: &Order) -> Result<Option<Arc<Output>>> {
    let unusable = |why| EngineError::Invalid(format!("--json-schema cannot be used: {why}"));
    order.output_schema.clone().map(Output::compile).transpose().map_err(unusable)
}

/// For good, so that going on with a session never widens its powers.
fn assign(chat: &Session, name: &str) -> Result<()> {
    let refuse = |whose: &str| {
        let id = chat.id();
        Err(EngineError::Invalid(format!(
            "session {id} belongs to {whose}; leave out --agent to go on with it, or start a new one"
        )))
    };
    match agent_of(chat) {
        Some(agent) if agent == name => return Ok(()),
        Some(agent) => return refuse(&format!("the agent {agent}")),
        None if chat.bundle.has_messages() => return refuse("no agent"),
        None => {}
    }
    let config = chat.config()?;
    require_runnable(chat, &Catalog::load(&config, chat.project().root()), name, &config)?;
    Ok(chat.choices.update(|meta| meta.answered_by = Some(name.to_owned()))?)
}

pub(super) fn require_runnable(
    chat: &Session,
    catalog: &Catalog,
    name: &str,
    config: &Config,
) -> Result<()> {
    let found = plan::find(catalog, name, &chat.capabilities(config));
    let approved = catalog.approve(found.map_err(EngineError::Invalid)?);
    approved.map_err(|refusal| EngineError::Invalid(refusal.to_person()))?;
    Ok(())
}

/// The chat has the meter while this lives.
struct Metering {
    chat: Arc<Session>,
    meter: Arc<Meter>,
}

impl Metering {
    fn begin(chat: &Arc<Session>, order: Order) -> Self {
        let meter = Meter::new(order);
        *chat.meter.lock() = Some(meter.clone());
        Self { chat: chat.clone(), meter }
    }
}

impl Drop for Metering {
    fn drop(&mut self) {
        self.chat.meter.lock().take_if(|current| Arc::ptr_eq(current, &self.meter));
    }
}
