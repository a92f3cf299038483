//! Tells a mistyped slash command from a prompt that starts with a path.

use std::path::Path;

use coddy_catalog::is_valid_name;
use coddy_config::text::{is_listed, some_of};

use super::slash_commands;
use crate::mcp::PROMPT_PREFIX;
use crate::turn::guidance;
use crate::{EngineError, Result, Session};

const LISTED_COMMANDS: usize = 40;
/// After one of these, the first word was what the sentence is about.
const VERBS: &str = "is isn't are was has does doesn't returns fails gives throws shows crashes \
                     hangs needs should must can't";

/// For a `/name` that is no built-in command or workflow. `words` follow it.
pub(super) fn refuse(chat: &Session, name: &str, words: &str, has_more: bool) -> Result<()> {
    if !is_valid_name(&name.to_ascii_lowercase())
        || name.starts_with(PROMPT_PREFIX)
        || Path::new("/").join(name).exists()
        || guidance::load(chat, &*chat.engine.config()?).skill(name).is_some()
    {
        return Ok(());
    }
    let names = Vec::from_iter(slash_commands(chat).into_iter().map(|[name, ..]| name));
    if names.iter().any(|known| known == name) {
        return Ok(());
    }
    let advice = match nearest(name, words, &names) {
        Some(meant) => format!("did you mean /{meant}?"),
        None if words.is_empty() && !has_more => {
            let all = some_of(names.iter().map(|name| format!("/{name}")), LISTED_COMMANDS);
            format!("there are {all}.")
        }
        None => return Ok(()),
    };
    Err(EngineError::Invalid(format!(
        "/{name} is no command; {advice} To send it to the model, put a word before it"
    )))
}

/// A route such as `/models` is often near a command, so a sentence needs a closer match.
fn nearest<'a>(typed: &str, words: &str, names: &'a [String]) -> Option<&'a str> {
    let (typed, mut words) = (typed.to_ascii_lowercase(), words.split_whitespace());
    let next = words.next();
    if next.is_some_and(|word| is_listed(VERBS, word)) {
        return None;
    }
    let is_sentence = words.next().is_some();
    let allowed = if typed.len() >= if is_sentence { 8 } else { 6 } { 2 } else { 1 };
    let distance = |name: &str| {
        let is_other_word = typed.chars().next() != name.chars().next()
            || typed.strip_suffix('s') == Some(name)
            || name.strip_suffix('s') == Some(typed.as_str());
        let is_cut_short = next.is_none() && typed.len() >= 3 && name.starts_with(&typed);
        match strsim::osa_distance(&typed, name) {
            _ if is_sentence && is_other_word => None,
            edits if edits <= allowed || is_cut_short => Some(edits),
            _ => None,
        }
    };
    let near = names.iter().filter_map(|it| Some((distance(&it.to_ascii_lowercase())?, it)));
    near.min_by_key(|(edits, _)| *edits).map(|(_, name)| name.as_str())
}
