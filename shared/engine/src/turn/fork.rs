//! A turn that goes on from its parent's conversation. Its requests open as the parent's did, so
//! that they are read from the cache, and a message tells it what is different for it. What it
//! may call is still up to its own toolbox.

use std::sync::Arc;

use coddy_catalog::Tool;
use coddy_store::{FINDER, ToolSpec};

use super::{Turn, sandboxing, system_prompt};
use crate::session::Framing;

/// A chat's tools do not say so.
const CAN_ASK: &str = "To ask your parent: send_message{id:\"parent\",message,wait:true}\n";

pub(crate) struct Fork {
    /// What frames its parent's requests.
    pub parents: Option<Arc<Framing>>,
    pub role: String,
    /// What its parent said in the reply that started it.
    pub parents_words: String,
}

/// The parent's frame is of use only with the parent's model.
fn parents_framing(turn: &Turn) -> Option<&Framing> {
    let parents = turn.profile.fork.as_ref()?.parents.as_deref();
    parents.filter(|parents| parents.model == *turn.model.row())
}

/// The system prompt and the tools of the parent, where they stand in for the turn's own.
pub(super) fn frame(turn: &Turn) -> Option<(String, Vec<Arc<ToolSpec>>)> {
    let Framing { model, system, tools, .. } = parents_framing(turn)?;
    let known = &turn.session.engine.provider_state;
    let taken = tools.iter().filter(|tool| !known.refuses_tool(&model.model, tool));
    Some((system.clone(), taken.cloned().collect()))
}

/// Whether the provider has just been sent what the turn inherits.
pub(super) fn is_cached(turn: &Turn) -> bool {
    parents_framing(turn).is_some_and(|parents| parents.reasoning == turn.settings.reasoning)
}

/// What a new fork is told first. Its role is a text of its own, which no refusal takes from it.
pub(super) async fn introduction(turn: &Turn) -> Vec<String> {
    let role = role(turn).await;
    let said = turn.profile.fork.iter().map(|fork| &fork.parents_words);
    let said = said.filter(|words| !words.is_empty());
    let said = said.map(|words| format!("The agent went on to say:\n{words}"));
    said.chain(role).collect()
}

/// Who the fork is, and what its own system prompt would have said that its parent's does not.
pub(super) async fn role(turn: &Turn) -> Option<String> {
    let mut words = format!("{}\n", turn.profile.fork.as_ref()?.role);
    let Some(parents) = parents_framing(turn) else { return Some(words) };
    let of_sandbox = sandboxing::instructions(sandboxing::of(turn).await);
    let may_spawn = turn.toolbox.offers(Tool::SpawnAgent);
    let of_background = if may_spawn { system_prompt::about_background(turn) } else { "" };
    let of_place = system_prompt::about_place(turn);
    for own in [system_prompt::about_mode(turn), &of_place, of_sandbox, of_background] {
        if !parents.system.contains(own) {
            words += own;
        }
    }
    if turn.toolbox.offers(Tool::SendMessage) {
        words += CAN_ASK;
    }
    let listed = parents.tools.iter().map(|tool| tool.name.as_str()).filter(|&it| it != FINDER);
    let (kept, lost): (Vec<_>, Vec<_>) = listed.partition(|name| turn.toolbox.may_call(name));
    Some(words + &about_tools(&kept, &lost))
}

/// Names the shorter of the two lists.
fn about_tools(kept: &[&str], lost: &[&str]) -> String {
    if lost.is_empty() {
        String::new()
    } else if kept.is_empty() {
        "You may call none of the listed tools.".into()
    } else if kept.len() < lost.len() {
        format!("Of the listed tools, call only {}.", kept.join(", "))
    } else {
        format!("You may not call {}.", lost.join(", "))
    }
}
