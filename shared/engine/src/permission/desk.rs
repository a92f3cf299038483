//! The permission desk: where the prompts of a whole session tree wait for an answer.

use std::sync::Arc;

use coddy_store::{Choice, Event, Grant, Prompt, StoreError};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::Session;

const IN_A_JOB: &str = "a scheduled job runs unattended, so nobody can approve it; the user can \
                        set permission_mode in the job's file";
const DETACHED: &str =
    "this subagent is running detached, and nobody is connected who could approve it";
const CANNOT_BE_ASKED: &str = "the client of this turn cannot show a prompt; the user can send the \
                               message again as a stream, or from a client that can";
const NO_APPROVER: &str = "nobody is connected who could approve it";

/// What a surface says to a prompt.
#[derive(Debug, Clone)]
pub enum Answer {
    /// The id of one of the prompt's choices.
    Chosen(String),
    /// No choice was made, for this reason. It is a refusal.
    Failed(String),
}

#[derive(Default)]
pub(crate) struct Desk {
    state: Mutex<State>,
    /// Held while a prompt is shown, so that a person gets one at a time.
    pub arbiter: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    waiting: Vec<Waiting>,
    approvers: usize,
    grants: Arc<[Grant]>,
}

/// A prompt owns its reply channel, so it can be answered only once.
struct Waiting {
    prompt: Prompt,
    since: Timestamp,
    reply: oneshot::Sender<Answer>,
}

/// A surface that can show prompts. When the last one is dropped, waiting prompts are refused.
pub struct Approver(Arc<Session>);

impl Drop for Approver {
    fn drop(&mut self) {
        let mut state = self.0.desk().state.lock();
        state.approvers -= 1;
        if state.approvers == 0 && !self.0.keeps_prompts() {
            state.waiting.clear();
        }
    }
}

impl Desk {
    pub fn grants(&self) -> Arc<[Grant]> {
        self.state.lock().grants.clone()
    }

    pub fn has_approver(&self) -> bool {
        self.state.lock().approvers > 0
    }

    pub fn set_grants(&self, grants: &[Grant]) {
        self.state.lock().grants = grants.into();
    }

    pub fn add_grant(&self, grant: &Grant) {
        let mut state = self.state.lock();
        state.grants = state.grants.iter().chain([grant]).cloned().collect();
    }

    /// The receiver closes unanswered when there is no approver, now or later.
    fn post(&self, prompt: &Prompt, waits_unseen: bool) -> oneshot::Receiver<Answer> {
        let (reply, answer) = oneshot::channel();
        let mut state = self.state.lock();
        if state.approvers > 0 || waits_unseen {
            state.waiting.push(Waiting {
                prompt: prompt.clone(),
                since: coddy_store::now(),
                reply,
            });
        }
        answer
    }

    fn take(&self, id: &str) -> Option<Waiting> {
        let waiting = &mut self.state.lock().waiting;
        Some(waiting.remove(waiting.iter().position(|each| each.prompt.id == id)?))
    }
}

impl Session {
    pub fn attach_approver(self: &Arc<Self>) -> Approver {
        self.desk().state.lock().approvers += 1;
        Approver(self.clone())
    }

    /// The prompts of this session and its descendants that wait for an answer, oldest first.
    pub fn waiting_prompts(&self) -> Vec<Prompt> {
        self.desk().state.lock().waiting.iter().map(|each| each.prompt.clone()).collect()
    }

    pub fn is_waiting(&self, id: &str) -> bool {
        self.waiting_since(id).is_some()
    }

    pub fn waiting_since(&self, id: &str) -> Option<Timestamp> {
        let state = self.desk().state.lock();
        state.waiting.iter().find(|each| each.prompt.id == id).map(|each| each.since)
    }

    /// The first answer wins. False when the prompt no longer waits.
    pub fn answer(&self, id: &str, answer: Answer) -> bool {
        self.desk().take(id).is_some_and(|waiting| waiting.reply.send(answer).is_ok())
    }

    /// Shows a prompt in this chat and waits. The inner error is the reason for a refusal.
    pub(crate) async fn ask(
        &self,
        prompt: Prompt,
        cancel: &CancellationToken,
        chat_turn_over: &CancellationToken,
    ) -> Result<Result<(), String>, StoreError> {
        let desk = self.desk();
        let answer = desk.post(&prompt, self.keeps_prompts());
        let asked = self.record(Event::Asked(Box::new(prompt.clone())));
        let answer = match asked {
            Ok(()) => cancel.run_until_cancelled(answer).await,
            Err(_) => None,
        };
        desk.take(&prompt.id);
        asked?;
        let decision = match answer {
            // An answer that crosses a cancel must not start anything.
            _ if cancel.is_cancelled() => Err("the run was cancelled before an answer came".into()),
            Some(Ok(answer)) => consent(&prompt, answer),
            _ if self.job.is_some() => Err(IN_A_JOB.into()),
            _ if chat_turn_over.is_cancelled() => Err(DETACHED.into()),
            _ if self.has_unaskable_client() => Err(CANNOT_BE_ASKED.into()),
            _ => Err(NO_APPROVER.into()),
        };
        let grant = decision.clone().ok().flatten();
        grant.iter().for_each(|grant| desk.add_grant(grant));
        self.record(Event::Settled { id: prompt.id, allowed: decision.is_ok(), grant })?;
        Ok(decision.map(drop))
    }
}

/// Only an allowing choice that was offered is consent.
fn consent(prompt: &Prompt, answer: Answer) -> Result<Option<Grant>, String> {
    let id = match answer {
        Answer::Chosen(id) => id,
        Answer::Failed(reason) => return Err(reason),
    };
    match prompt.choices.iter().find(|choice| choice.id() == id) {
        Some(Choice::Allow) => Ok(None),
        Some(Choice::Always(grant)) => Ok(Some(grant.clone())),
        Some(Choice::Reject) => Err("the user rejected this call; do not repeat it".into()),
        None => {
            let id = coddy_config::text::clip(&id, 60);
            Err(format!("the answer {id:?} is not one of the options that were offered"))
        }
    }
}
