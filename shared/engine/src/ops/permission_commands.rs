//! `/allow` and `/deny`: answers to a waiting permission request that its buttons cannot give.

use std::sync::Arc;

use coddy_admin_api::require_operator;
use coddy_config::text::{clip, fenced, printable, some_of};
use coddy_store::{Choice, Grant, PermissionRequest};

use super::commands::Effect;
use super::permissions::answer;
use crate::{Answer, EngineError, Result, Session};

const NONE_WAITS: &str = "no permission request waits in this chat";
const MAX_SHOWN_CHARS: usize = 200;
const LISTED_GRANTS: usize = 10;

/// Rejects the request that has waited longest.
pub(super) fn deny(chat: &Arc<Session>, reason: &str) -> Result<Effect> {
    let rejection = Answer::chosen(Choice::Reject.id(), Some(reason));
    let oldest = chat.desk.waiting().into_iter().next();
    let request = oldest.filter(|it| answer(chat, &it.id, rejection)).ok_or_else(|| {
        EngineError::Invalid(format!("{NONE_WAITS}; send your words without /deny"))
    })?;
    Ok(say(&format!("Rejected: {}", title(&request))))
}

pub(super) fn allow(chat: &Arc<Session>, words: &str) -> Result<Effect> {
    require_operator(chat.engine.config_source().env())?;
    let waiting = chat.desk.grantable();
    let (request, grant) = choose(&waiting, words).map_err(EngineError::Invalid)?;
    let caveat = request.asker.as_ref().filter(|asker| {
        let child = chat.tasks.find_child(&asker.session);
        *grant != Grant::SandboxedCopies && !child.is_some_and(|child| child.uses_grants())
    });
    // The others that it covers are answered when the grant has been made.
    if !answer(chat, &request.id, Answer::Granted(grant.clone())) {
        return Err(EngineError::Invalid("it was just answered, so nothing was granted".into()));
    }
    let mut text = format!("Allowed: {}\nGranted for this chat: {}", title(request), extent(grant));
    if let Some(asker) = caveat {
        let name = &asker.name;
        text +=
            &format!("\nThe subagent {name} does not use the chat's grants, so it will ask again.");
    }
    Ok(say(&text))
}

/// The grant that `words` name, or else the widest, if all the requests agree on that.
fn choose<'a>(
    waiting: &'a [(PermissionRequest, Vec<Grant>)],
    words: &str,
) -> Result<(&'a PermissionRequest, &'a Grant), String> {
    let (oldest, _) = waiting.first().ok_or_else(|| {
        format!("{NONE_WAITS}; tools.command_allowlist allows a command beforehand")
    })?;
    let all = || waiting.iter().flat_map(|(it, grants)| grants.iter().rev().map(move |g| (it, g)));
    let chosen = match words {
        "" => {
            all().next().filter(|(_, widest)| waiting.iter().all(|(_, its)| its.contains(widest)))
        }
        _ => all().find(|(_, grant)| name(grant) == words),
    };
    chosen.ok_or_else(|| {
        let mut lines = Vec::new();
        for line in all().map(|(_, grant)| format!("\"/allow {}\"", printable(&name(grant)))) {
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        if lines.is_empty() {
            let title = title(oldest);
            return format!("no grant can cover \"{}\"; answer it with Allow", printable(&title));
        }
        format!("say which grant you mean: {}", some_of(lines.into_iter(), LISTED_GRANTS))
    })
}

/// What a person writes after `/allow` to choose it.
fn name(grant: &Grant) -> String {
    match grant {
        Grant::Read(path) | Grant::Write(path) => path.display().to_string(),
        Grant::Command { line, .. } => line.trim().into(),
        Grant::Programs { entries, .. } => entries.join(", "),
        Grant::SandboxedCopies => "copies".into(),
        Grant::Runner { name, .. } => name.clone(),
    }
}

fn extent(grant: &Grant) -> String {
    match grant {
        Grant::Read(path) => format!("reading {}", path.display()),
        Grant::Write(path) => format!("writing {}", path.display()),
        Grant::Command { line, cwd } => format!("exactly `{line}`, in {}", cwd.display()),
        Grant::Programs { entries, .. } => {
            format!("`{}`, with any further arguments that are not risky", entries.join("` and `"))
        }
        Grant::SandboxedCopies => "all edits and commands in subagents' sandboxed copies".into(),
        Grant::Runner { name, .. } => format!("sending the project to the runner {name}"),
    }
}

fn title(request: &PermissionRequest) -> String {
    request.title_with(&clip(&request.card.subject, MAX_SHOWN_CHARS))
}

fn say(text: &str) -> Effect {
    Effect::answer(fenced(&printable(text)))
}
