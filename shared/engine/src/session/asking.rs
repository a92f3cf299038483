//! Puts a prompt before a person, in the chat that shows a session's prompts.

use std::sync::atomic::Ordering;

use coddy_store::{Event, Prompt, StoreError};
use tokio_util::sync::CancellationToken;

use super::{Kind, Session};

const IN_A_JOB: &str = "a scheduled job runs unattended, so nobody can approve it; the user can \
                        set permission_mode in the job's file";
const DETACHED: &str =
    "this subagent is running detached, and nobody is connected who could approve it";
const CANNOT_BE_ASKED: &str = "the client of this turn cannot show a prompt; the user can send the \
                               message again as a stream, or from a client that can";
const NO_APPROVER: &str = "nobody is connected who could approve it";

/// Shows a prompt in the chat `stage` and waits. The inner error is the reason for a refusal.
pub(crate) async fn ask(
    stage: &Session,
    prompt: Prompt,
    cancel: &CancellationToken,
    chat_turn_over: &CancellationToken,
) -> Result<Result<(), String>, StoreError> {
    let (desk, is_job) = (stage.desk(), matches!(stage.kind, Kind::Job(_)));
    let can_be_asked = stage.clients().can_all_be_asked();
    let waits_unseen =
        stage.engine.keeps_prompts.load(Ordering::Relaxed) && !is_job && can_be_asked;
    let answer = desk.post(&prompt, waits_unseen);
    let asked = stage.record(Event::Asked(Box::new(prompt.clone())));
    let answer = match asked {
        Ok(()) => cancel.run_until_cancelled(answer).await,
        Err(_) => None,
    };
    desk.withdraw(&prompt.id);
    asked?;
    let decision = match answer {
        // An answer that crosses a cancel must not start anything.
        _ if cancel.is_cancelled() => Err("the run was cancelled before an answer came".into()),
        Some(Ok(answer)) => answer.consent(&prompt),
        _ if is_job => Err(IN_A_JOB.into()),
        _ if chat_turn_over.is_cancelled() => Err(DETACHED.into()),
        _ if !can_be_asked => Err(CANNOT_BE_ASKED.into()),
        _ => Err(NO_APPROVER.into()),
    };
    let grant = decision.clone().ok().flatten();
    if let Some(grant) = &grant {
        desk.add_grant(grant);
    }
    stage.record(Event::Settled { id: prompt.id, allowed: decision.is_ok(), grant })?;
    Ok(decision.map(drop))
}
