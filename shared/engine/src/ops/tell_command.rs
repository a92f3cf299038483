//! `/tell`: the person's words for a running child, which reads them at its next step.

use std::sync::Arc;

use coddy_config::Config;
use coddy_config::text::{clip, fenced};
use coddy_store::{Input, Part, Queued, Sender, SessionId, TaskId, TaskRecord};
use futures_util::FutureExt;

use super::commands::{Effect, first_word};
use super::joining;
use crate::error::or_warn;
use crate::runs::check_size;
use crate::session::tasks::TaskView;
use crate::{EngineError, Result, Session};

const FROM_USER: &str = "[From the user, to you directly]";
const USAGE: &str = "write /tell bg_3 and your message; /tasks lists the running subagents";
/// Of the message, in what the chat's model is told.
const MAX_QUOTED_CHARS: usize = 2_000;

pub(super) fn run(chat: &Arc<Session>, words: &str, attached: &[Part]) -> Result<Effect> {
    let (target, message) = first_word(words);
    let target = target.trim_end_matches([':', ',']).to_owned();
    if message.is_empty() && attached.is_empty() {
        return Err(EngineError::Invalid(USAGE.into()));
    }
    let child = running_child(chat, &target)?;
    let text = format!("{FROM_USER}\n{message}");
    check_size("the message", &text).map_err(EngineError::Invalid)?;
    let mut input = Input::text(Sender::User, text);
    input.parts.extend_from_slice(attached);
    let config = chat.config()?;
    joining::admit(chat, &mut input, &config)?;
    let chat = chat.clone();
    let answer = async move {
        match send(&chat, &child, &target, input, &config).await {
            Ok(()) => format!("Sent. {target} reads it at its next step."),
            Err(why) => fenced(&format!("Nothing was sent: {why}")),
        }
    };
    Ok(Effect::Answer(answer.boxed()))
}

async fn send(
    chat: &Arc<Session>,
    child: &Session,
    target: &str,
    input: Input,
    config: &Arc<Config>,
) -> Result<(), String> {
    let text = Vec::from_iter(input.texts()).join("\n");
    let words = text.strip_prefix(FROM_USER).unwrap_or(&text).trim();
    joining::screen(chat, words, config).await?;
    if !child.turns.post(child, Queued { input, is_follow_up: false }, false)? {
        return Err(format!("{target} is starting or ending; /tasks shows which"));
    }
    // Or the chat's model would take the change of course for the child's mistake.
    let note = format!("The user told {target} directly: {}", clip(words, MAX_QUOTED_CHARS));
    or_warn(chat.bundle.leave_note(&note));
    Ok(())
}

/// `target` is a task of the chat, or the session of a child at any depth.
fn running_child(chat: &Arc<Session>, target: &str) -> Result<Arc<Session>> {
    let (task, child) = if let Ok(id) = target.parse::<TaskId>() {
        (TaskView::of(chat).record(id)?, chat.tasks.get(id).and_then(|task| task.child()))
    } else {
        let child = target.parse::<SessionId>().ok().and_then(|id| chat.tasks.find_child(&id));
        let task = child.as_ref().and_then(|child| child.task());
        (task.ok_or_else(|| EngineError::Invalid(USAGE.into()))?, child)
    };
    if let Some(why) = obstacle(&task) {
        return Err(EngineError::Invalid(format!("{target} {why}")));
    }
    child.ok_or_else(|| {
        let why = "has not started yet, or runs in another coddy process; /tasks shows which";
        EngineError::Invalid(format!("{target} {why}"))
    })
}

fn obstacle(task: &TaskRecord) -> Option<String> {
    let id = task.id;
    let Some(run) = task.agent.as_ref().filter(|run| !run.system) else {
        return Some(format!("is no subagent, and takes no messages; /stop {id} ends it"));
    };
    if task.is_workflow() {
        let chat = &task.session_id;
        return Some(format!(
            "is a workflow; name one of its agents by its session id, from `coddy sessions tree {chat}`"
        ));
    }
    if let Some(next) = run.answered_in {
        return Some(format!("has had its answer and went on as {next}; write /tell {next} …"));
    }
    if task.awaits_answer() {
        return Some(format!(
            "has paused on a question, which the chat answers; send the prompt \"Answer {id}: …\""
        ));
    }
    if task.status.is_unfinished() {
        return None;
    }
    Some(format!(
        "has ended ({}); send the prompt \"Resume {id}: …\", or start afresh with \"@{} …\"",
        task.status, run.name
    ))
}
