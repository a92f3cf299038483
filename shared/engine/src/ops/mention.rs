//! `@reviewer …` at the start of a prompt, which that subagent answers in place of the chat's model.

use std::sync::Arc;

use coddy_catalog::{Catalog, is_valid_name};
use coddy_store::{Input, Part, Sender};

use super::commands::first_word;
use super::order::{agent_of, require_runnable, running_order};
use crate::session::{Cause, run_turn};
use crate::turn::{Turn, guidance};
use crate::workflows::direct::Direct;
use crate::{EngineError, Result, Session, TurnHandle};

/// Names a subagent even where a file or a rule has its name.
const EXPLICIT: &str = "agent-";

/// `None` unless the prompt opens with a subagent's name.
pub(super) fn run(chat: &Arc<Session>, parts: &[Part]) -> Result<Option<TurnHandle>> {
    let [Part::Text(text), attached @ ..] = parts else { return Ok(None) };
    let Some(line) = text.trim_start().strip_prefix('@') else { return Ok(None) };
    let (word, task) = first_word(line);
    let typed = word.trim_end_matches([':', ',']);
    let (name, config) = (typed.to_ascii_lowercase(), chat.config()?);
    if !is_valid_name(&name) || !config.subagents.enable || agent_of(chat).is_some() {
        return Ok(None);
    }
    let catalog = Catalog::load(&config, chat.project().root());
    let found = catalog.get(&name).or_else(|| catalog.get(name.strip_prefix(EXPLICIT)?));
    let Some(agent) = found.map(|definition| definition.name.clone()) else { return Ok(None) };
    let is_rule = || !guidance::load(chat, &config).mentioned_in(&format!("@{typed}")).is_empty();
    if chat.workspace().root().join(typed).exists() || is_rule() {
        return Ok(None);
    }
    require_runnable(chat, &catalog, &agent, &config)?;
    if task.is_empty() && attached.is_empty() {
        return Err(EngineError::Invalid(format!("say after @{typed} what it is to do")));
    }
    chat.require_free()?;
    let order = running_order(chat);
    let direct = Direct { agent, order, since: chat.cursor(), mention: Some(format!("@{word}")) };
    let mut profile = super::chat_profile(chat, &config)?;
    profile.cede_to(direct);
    let turn = Turn::admit(chat.clone(), config, profile)?;
    // A turn that mail started is the model's, so the prompt cannot join it.
    if chat.turns.note_prompt() {
        chat.turns.cancel();
    }
    run_turn(chat, turn, Cause::Input(Input::new(Sender::User, parts.to_vec()))).map(Some)
}
