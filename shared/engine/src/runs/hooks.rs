//! The hooks that run in a session around each agent that it starts.

use std::path::PathBuf;

use coddy_catalog::HookEvent;
use coddy_config::text::clip;
use coddy_store::{Event, RunResult, SessionId, Stop, TaskRecord, TaskStatus};
use serde_json::{Value, json};

use super::plan::Plan;
use crate::hooks::{Site, Subject};
use crate::turn::Turn;
use crate::{Session, TurnHandle};

const MAX_REPORT_CHARS: usize = 4_000;
/// The only definition that a detached session takes.
const DETACHED: &str = "general";

/// The prompt, with the hooks' context before it.
pub(crate) async fn before_detached(
    chat: &Session,
    prompt: &str,
    turn: &Turn,
) -> Result<String, String> {
    let mut parts = briefing((DETACHED, chat.id()), prompt, true, turn).await?;
    parts.push(prompt.into());
    Ok(parts.join("\n\n"))
}

/// The hooks' context for an agent, unless one refuses it.
pub(super) async fn briefing(
    (name, id): (&str, &SessionId),
    prompt: &str,
    is_background: bool,
    turn: &Turn,
) -> Result<Vec<String>, String> {
    let fields = || about(name, id, json!({"prompt": prompt, "background": is_background}));
    let ruling = turn.fire(HookEvent::SubagentStart, Subject::Name(name), fields).await;
    if let Some(reason) = ruling.veto() {
        return Err(format!("spawn of subagent {name:?} blocked by hook: {reason}"));
    }
    Ok(ruling.context)
}

pub(super) async fn after_stop(plan: &Plan, task: &TaskRecord, result: &RunResult) {
    let (name, session) = (&plan.terms.definition.name, &*plan.parent);
    let fields = || {
        let transcript = session.bundle.child(plan.child.clone()).transcript_path();
        let stop = Some(&result.stop).filter(|_| result.status != TaskStatus::TimedOut);
        let mut fields = outcome(stop, &result.report, transcript);
        if result.status == TaskStatus::NeedsInput {
            fields["status"] = json!(result.status);
        }
        fields["task_id"] = json!(task.id);
        fields["turns"] = json!(task.agent.as_ref().map(|run| run.turns));
        about(name, &plan.child, fields)
    };
    let site = plan.parents_site();
    site.fire(HookEvent::SubagentStop, Subject::Name(name), fields).await;
}

/// Fires when `first`, the turn that does the task, ends, if the caller is still open.
pub(crate) fn after_detached(chat: &Session, first: TurnHandle, turn: &Turn) {
    if !turn.profile.hooks.has(HookEvent::SubagentStop) {
        return;
    }
    let (caller, config, hooks) =
        (turn.session.clone(), turn.config.clone(), turn.profile.hooks.clone());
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
