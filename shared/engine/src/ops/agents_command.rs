//! `/agents`: the subagents that a chat can run, and those that wait for approval.

use std::sync::Arc;

use coddy_catalog::Catalog;
use coddy_config::text::fenced;

use super::commands::Effect;
use crate::{Result, Session};

/// Of each list.
const LISTED_ROWS: usize = 50;

pub(super) fn run(chat: &Arc<Session>, _: &str) -> Result<Effect> {
    let config = chat.config()?;
    if !config.subagents.enable {
        return Ok(Effect::answer("Subagents are off: `subagents.enable` is false.".into()));
    }
    let catalog = Catalog::load(&config, chat.project().root());
    let (mut ready, mut waiting) = (Vec::new(), Vec::new());
    for (definition, is_trusted) in catalog.with_trust() {
        if !is_trusted {
            // Only its name, which can hold nothing but a name.
            waiting.push(catalog.approval_command(&definition.name));
        } else if !definition.hidden {
            ready.push(format!("@{}  {}", definition.name, definition.description));
        }
    }
    let mut text = format!("Start a prompt with a name to run that subagent:\n{}", listed(ready));
    if !waiting.is_empty() {
        text += &format!("\nThese wait for approval, in your terminal:\n{}", listed(waiting));
    }
    if !catalog.skipped.is_empty() {
        let count = catalog.skipped.len();
        text += &format!("\nFiles or folders left out: {count}. `coddy agents list` says why.");
    }
    Ok(Effect::answer(text))
}

fn listed(mut lines: Vec<String>) -> String {
    if lines.len() > LISTED_ROWS {
        let more = lines.split_off(LISTED_ROWS).len();
        lines.push(format!("and {more} more, which `coddy agents list` shows"));
    }
    fenced(&lines.join("\n"))
}
