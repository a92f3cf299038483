//! The hooks that run in a session around each agent that it starts.

use std::path::PathBuf;

use coddy_catalog::HookEvent;
use coddy_config::text::clip;
use coddy_store::{Event, SessionId, Stop};
use serde_json::{Value, json};

use super::Observer;
use super::plan::Plan;
use crate::hooks::{Site, Subject};
use crate::session::Child;
use crate::turn::Turn;
use crate::{Session, TurnHandle};

const MAX_REPORT_CHARS: usize = 4_000;
/// The only definition that a detached session takes.
const DETACHED: &str = "general";

/// The plan, with the hooks' context before its task, unless one refuses it.
pub(crate) async fn before_start(mut plan: Plan, turn: &Turn) -> Result<Plan, String> {
    let agent = (&*plan.definition.name, &plan.child);
    plan.call.prompt = briefed(agent, &plan.call.prompt, plan.is_background, turn).await?;
    Ok(plan)
}

pub(crate) async fn before_detached(
    chat: &Session,
    prompt: &str,
    turn: &Turn,
) -> Result<String, String> {
    briefed((DETACHED, chat.id()), prompt, true, turn).await
}

async fn briefed(
    (name, id): (&str, &SessionId),
    prompt: &str,
    is_background: bool,
    turn: &Turn,
) -> Result<String, String> {
    let fields = || about(name, id, json!({"prompt": prompt, "background": is_background}));
    let mut ruling = turn.fire(HookEvent::SubagentStart, Subject::Name(name), fields).await;
    if let Some(reason) = ruling.veto() {
        return Err(format!("spawn of subagent {name:?} blocked by hook: {reason}"));
    }
    ruling.context.push(prompt.into());
    Ok(ruling.context.join("\n\n"))
}

pub(crate) async fn after_stop(plan: &Plan, run: &Child, observer: &Observer, stop: Option<&Stop>) {
    let (name, session) = (&plan.definition.name, &*run.parent);
    let fields = || {
        let transcript = session.bundle.child(plan.child.clone()).transcript_path();
        let mut fields = outcome(stop, &observer.report(), transcript);
        fields["task_id"] = json!(run.task.id);
        fields["turns"] = json!(run.task.record().agent.map(|agent| agent.turns));
        about(name, &plan.child, fields)
    };
    let site = Site { session, config: &plan.config, hooks: &plan.hooks, cancel: &session.closing };
    site.fire(HookEvent::SubagentStop, Subject::Name(name), fields).await;
}

/// Fires when `first`, the turn that does the task, ends, if the caller is still open.
pub(crate) fn after_detached(chat: &Session, first: TurnHandle, turn: &Turn) {
    if !turn.hooks.has(HookEvent::SubagentStop) {
        return;
    }
    let (caller, config, hooks) = (turn.session.clone(), turn.config.clone(), turn.hooks.clone());
    let bundle = chat.bundle.clone();
    turn.session.spawn(async move {
        let cancel = &caller.closing;
        let Some(end) = cancel.run_until_cancelled(first.ended()).await else { return };
        let fields = || {
            let mut report = String::new();
            _ = bundle.for_each_event(|event| match event {
                Event::Text(text) => report.push_str(&text),
                Event::CallEnded { .. } => report.clear(),
                _ => {}
            });
            about(
                DETACHED,
                bundle.id(),
                outcome(Some(&end.stop), &report, bundle.transcript_path()),
            )
        };
        let site = Site { session: &caller, config: &config, hooks: &hooks, cancel };
        site.fire(HookEvent::SubagentStop, Subject::Name(DETACHED), fields).await;
    });
}

/// `fields`, and who the agent is, under our names and Claude Code's.
fn about(name: &str, id: &SessionId, mut fields: Value) -> Value {
    (fields["agent_name"], fields["agent_type"]) = (json!(name), json!(name));
    (fields["agent_session_id"], fields["agent_id"]) = (json!(id), json!(id));
    fields
}

fn outcome(stop: Option<&Stop>, report: &str, transcript: PathBuf) -> Value {
    let status = match stop {
        Some(Stop::EndTurn) => "end_turn",
        Some(Stop::Cancelled | Stop::Interrupted) => "cancelled",
        _ => "failed",
    };
    let report = clip(report, MAX_REPORT_CHARS);
    json!({
        "status": status,
        "report": report,
        "last_assistant_message": report,
        "agent_transcript_path": transcript.to_string_lossy(),
        "stop_hook_active": false,
    })
}
