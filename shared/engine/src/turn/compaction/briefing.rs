//! The message that stands for what was compacted: the summary, and the facts that no summary
//! may lose.

use std::fmt::Write;

use coddy_catalog::Tool;
use coddy_config::text::clip;
use coddy_store::{BYTES_PER_TOKEN, Compacted, Mailbox, Message, Part, ToolCall};
use serde_json::Value;

use crate::Session;
use crate::session::Placed;
use crate::session::tasks::news::{FROM_AGENT, FROM_CODDY, FROM_STOP_HOOK};
use crate::turn::Turn;

/// Of the context, for the task in its own words and for kept results.
const TASK_SHARE: u64 = 8;
const KEPT_SHARE: u64 = 5;
/// How the messages open that are not prompts.
const ASIDES: [&str; 3] = [FROM_CODDY, FROM_AGENT, FROM_STOP_HOOK];

pub(super) fn words(parts: &[Part]) -> String {
    let text = |part: &Part| match part {
        Part::Text(text) => text.clone(),
        Part::Image(_) => "[an image]".into(),
        Part::Attachment { uri, text } => format!("[{uri}]\n{text}"),
    };
    parts.iter().map(text).collect::<Vec<_>>().join("\n")
}

/// The latest prompt, unless it is among the messages after the first `old`, which stay. News,
/// hooks and agents' messages add to a task, and do not replace it.
pub(super) fn task(messages: &[Placed], old: usize, earlier: &Compacted) -> Option<String> {
    let mut inputs =
        messages.iter().enumerate().filter_map(|(index, placed)| match &placed.message {
            Message::User(parts) => Some((index, words(parts))),
            _ => None,
        });
    let is_aside = |text: &str| ASIDES.iter().any(|mark| text.starts_with(mark));
    let unless_it_stays = |(index, text)| (index < old).then_some(text);
    if let Some(latest) = inputs.clone().rfind(|(_, text)| !is_aside(text)) {
        return unless_it_stays(latest);
    }
    // A detached session has its task from an agent.
    let from_agent = inputs.find(|(_, text)| text.starts_with(FROM_AGENT));
    earlier.task.clone().or_else(|| from_agent.and_then(unless_it_stays))
}

/// The results among the first `old` messages that the model asked to keep, after those kept
/// before. When they are too many, the oldest go.
pub(super) fn kept(
    messages: &[Placed],
    old: usize,
    mut kept: Vec<String>,
    turn: &Turn,
) -> Vec<String> {
    let arguments = |call: &ToolCall| {
        turn.as_run(&call.name, &call.arguments).parse::<Value>().unwrap_or_default()
    };
    let calls = |placed: &'_ Placed| match &placed.message {
        Message::Assistant(reply) => {
            reply.calls.iter().map(|call| call.meant().into_owned()).collect()
        }
        _ => Vec::new(),
    };
    let wishes =
        messages.iter().flat_map(calls).filter(|call| call.name == Tool::KeepResult.name());
    let wishes: Vec<_> = wishes.map(|call| arguments(&call)).collect();
    for pair in messages[..old].windows(2) {
        let Message::Results(results) = &pair[1].message else { continue };
        for (call, result) in calls(&pair[0]).iter().zip(results).filter(|(_, result)| result.ok) {
            let given = arguments(call);
            let names_it = |wish: &Value| {
                ["path", "pattern", "offset"]
                    .iter()
                    .all(|key| wish[key].is_null() || wish[key] == given[key])
            };
            let is_lookup = matches!(Tool::named(&call.name), Some(Tool::Read | Tool::Grep));
            if is_lookup && (given["keep"] == true || wishes.iter().any(names_it)) {
                kept.push(format!("{} {}\n{}", call.name, call.arguments, result.text));
            }
        }
    }
    let mut room = (turn.context_tokens() / KEPT_SHARE) as usize * BYTES_PER_TOKEN;
    let fitting = kept
        .into_iter()
        .rev()
        .filter(|text| room.checked_sub(text.len()).map(|left| room = left).is_some());
    let mut kept: Vec<_> = fitting.collect();
    kept.reverse();
    kept
}

pub(super) fn write(
    compacted: &Compacted,
    role: &str,
    session: &Session,
    mail: &Mailbox,
    context_tokens: u64,
) -> String {
    let mut text = format!(
        "{FROM_CODDY} The earlier conversation was replaced by these notes. Go on with the work."
    );
    let mut section = |title: &str, body: &str| {
        if !body.is_empty() {
            let _ = write!(text, "\n\n## {title}\n{body}");
        }
    };
    section("Your role", role);
    let task = compacted.task.as_deref().unwrap_or_default();
    section(
        "The latest request",
        &clip(task, (context_tokens / TASK_SHARE) as usize * BYTES_PER_TOKEN),
    );
    section("Notes", &compacted.summary);
    section("Kept results", &compacted.kept.join("\n\n"));
    section("Your todo list", &crate::session::numbered_todos(&session.notes.plan.lock()));
    let running = session.tasks.running().into_iter().map(|task| task.record());
    let running: Vec<_> =
        running.filter(|task| !task.is_system()).map(|task| task.line()).collect();
    section("Tasks that are still running", &running.join("\n"));
    let unread = mail
        .uncollected
        .iter()
        .filter_map(|&id| Some(session.bundle.tasks().record(id).ok()??.line()));
    section(
        "Ended tasks that you have not read (background_output)",
        &unread.collect::<Vec<_>>().join("\n"),
    );
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_prompt_replaces_the_task() {
        for (texts, old, earlier, expected) in [
            (&["One", "Two", "[Stop hook] Test", "[From agent] Hurry"][..], 4, None, Some("Two")),
            (&["One", "Two"], 1, Some("Zero"), None),
            (&[FROM_CODDY, "[From agent] Hurry"], 2, Some("Zero"), Some("Zero")),
            (&["[From agent] Move", "[From agent] Hurry"], 2, None, Some("[From agent] Move")),
        ] {
            let said = |&text: &&str| Message::User(vec![Part::Text(text.into())]);
            let messages: Vec<_> =
                texts.iter().map(said).map(|message| Placed { start: 0, message }).collect();
            let earlier = Compacted { task: earlier.map(String::from), ..Compacted::default() };
            assert_eq!(task(&messages, old, &earlier).as_deref(), expected, "{texts:?}");
        }
    }
}
