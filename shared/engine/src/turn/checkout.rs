//! Tells a chat's person what in their checkout waits for approval, and what coddy cannot use.

use coddy_admin_api::{Checkout, CheckoutItem, names_by_kind};
use coddy_catalog::may_bring_something;
use coddy_config::text::{clip, one_line, printable};
use coddy_store::{Event, StoreError};

use super::Turn;

const MAX_NAMED: usize = 5;
const MAX_LINE_CHARS: usize = 400;

/// Says only what is news to this chat. It reads many files, so it waits for the first reply.
pub(super) fn tell(turn: &mut Turn) -> Result<(), StoreError> {
    let chat = &turn.session;
    if std::mem::replace(&mut turn.has_told_of_checkout, true)
        || !chat.is_chat()
        || !may_bring_something(&turn.config, chat.opened_in())
    {
        return Ok(());
    }
    // The user's own, since the turn's already has the project's in it.
    let Ok(config) = chat.engine.config() else { return Ok(()) };
    let checkout = Checkout::in_brief(&config, chat.opened_in());
    let key = |item: &CheckoutItem| format!("{} {} {}", item.kind, item.name, item.digest);
    let now = checkout.waiting().map(key).chain(checkout.unusable.iter().cloned()).collect();
    let told = std::mem::replace(&mut chat.notes.checkout.lock().told, now);

    let mut paragraphs = Vec::new();
    let waiting = checkout.waiting().filter(|item| !told.contains(&key(item)));
    let waiting = names_by_kind(waiting, MAX_NAMED);
    if !waiting.is_empty() {
        paragraphs.push(format!(
            "These come with this project, and do not run until you approve them with `/trust` or \
             `coddy trust`:\n\n{}",
            listed(waiting, usize::MAX)
        ));
    }
    let unusable = Vec::from_iter(checkout.unusable.into_iter().filter(|it| !told.contains(it)));
    if !unusable.is_empty() {
        paragraphs.push(format!("Found, and not used:\n\n{}", listed(unusable, MAX_NAMED)));
    }
    if paragraphs.is_empty() {
        return Ok(());
    }
    chat.record(Event::Notice(config.secrets.redact(&paragraphs.join("\n\n")).into_owned()))
}

/// Indented, which is a code block in Markdown and reads well on stderr.
fn listed(lines: Vec<String>, most: usize) -> String {
    let short = |line: &String| clip(&one_line(line), MAX_LINE_CHARS).into_owned();
    let mut shown = Vec::from_iter(lines.iter().take(most).map(short));
    if lines.len() > most {
        shown.push(format!("and {} more, which /trust shows", lines.len() - most));
    }
    format!("    {}", printable(&shown.join("\n    ")))
}
