//! `/trust`: all that the chat's checkout brings, and its approval.

use std::sync::Arc;

use coddy_admin_api::{AdminServer, checkout_lines, names_by_kind};
use coddy_config::text::fenced;
use futures_util::FutureExt;

use super::commands::Effect;
use super::on_files;
use crate::{EngineError, Result, Session};

const MAX_NAMED: usize = 10;

/// `yes` approves what this chat showed last, and shows it if there is no such thing.
pub(super) fn run(chat: &Arc<Session>, words: &str) -> Result<Effect> {
    super::files(&chat.engine).require_operator()?;
    let shown = match &*words.to_ascii_lowercase() {
        "" => None,
        "yes" | "--yes" => chat.notes.checkout.lock().shown.take(),
        _ => return Err(EngineError::Invalid("write /trust, and then /trust yes".into())),
    };
    let chat = chat.clone();
    let answer = async move {
        let answer = match shown {
            Some(digest) => approve(&chat, digest).await,
            None => show(&chat).await,
        };
        let answer = answer.unwrap_or_else(|error| fenced(&error.to_string()));
        chat.engine.config_source().secrets().redact(&answer).into_owned()
    };
    Ok(Effect::Answer(answer.boxed()))
}

async fn show(chat: &Session) -> Result<String> {
    let cwd = Some(chat.opened_in().to_owned());
    let checkout = on_files(&chat.engine, |files| files.show_checkout(cwd)).await?;
    let mut text = fenced(&checkout_lines(&checkout).join("\n"));
    let waits = checkout.waiting().next().is_some();
    if waits {
        text += "\n`/trust yes` approves exactly this.";
    }
    chat.notes.checkout.lock().shown = waits.then_some(checkout.digest);
    Ok(text)
}

async fn approve(chat: &Session, digest: String) -> Result<String> {
    let cwd = Some(chat.opened_in().to_owned());
    let approved = on_files(&chat.engine, |files| files.trust_checkout(cwd, digest)).await?;
    if approved.is_empty() {
        return Ok("Nothing waits for approval.".into());
    }
    let names = fenced(&names_by_kind(&approved, MAX_NAMED).join("\n"));
    Ok(format!("Approved, from your next prompt on. A change needs a new approval.\n{names}"))
}
