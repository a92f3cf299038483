//! The permission desk: where the requests of a whole session tree wait for an answer.

use std::sync::Arc;

use coddy_store::{Choice, Grant, PermissionRequest};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

/// The reason for a refusal when a person has chosen Reject.
pub(crate) const REJECTED: &str = "the user rejected this call; do not repeat it";

/// What a surface says to a request.
#[derive(Debug, Clone)]
pub enum Answer {
    /// The id of one of the request's choices.
    Chosen(String),
    /// No choice was made, for this reason. It is a refusal.
    Failed(String),
}

#[derive(Default)]
pub struct Desk {
    state: Mutex<State>,
    /// Held while a request is shown, so that a person gets one at a time.
    pub(crate) arbiter: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    waiting: Vec<Waiting>,
    approvers: usize,
    grants: Arc<[Grant]>,
}

impl State {
    /// Answers the requests that offer the standing choice for copies, once that has been made.
    fn allow_covered(&mut self) {
        let grant = &Grant::SandboxedCopies;
        if self.grants.contains(grant) {
            for covered in self.waiting.extract_if(.., |each| each.permission.offers(grant)) {
                _ = covered.reply.send(Answer::Chosen(Choice::Allow.id().into()));
            }
        }
    }
}

/// A request owns its reply channel, so it can be answered only once.
struct Waiting {
    permission: PermissionRequest,
    since: Timestamp,
    reply: oneshot::Sender<Answer>,
    /// It goes on waiting while no surface shows it.
    waits_unseen: bool,
}

/// A surface that can show requests. When the last one is dropped, waiting requests are refused,
/// unless someone may still come to answer them.
pub struct Approver(Arc<Desk>);

impl Drop for Approver {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.approvers -= 1;
        if state.approvers == 0 {
            state.waiting.retain(|each| each.waits_unseen);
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
        if !state.grants.contains(grant) {
            state.grants = state.grants.iter().chain([grant]).cloned().collect();
        }
        state.allow_covered();
    }

    /// The receiver closes unanswered when there is no approver, now or later.
    pub(crate) fn post(
        &self,
        permission: &PermissionRequest,
        waits_unseen: bool,
    ) -> oneshot::Receiver<Answer> {
        let (reply, answer) = oneshot::channel();
        let mut state = self.state.lock();
        if state.approvers > 0 || waits_unseen {
            state.waiting.push(Waiting {
                permission: permission.clone(),
                since: coddy_store::now(),
                reply,
                waits_unseen,
            });
            // The choice may have been made since the request was judged.
            state.allow_covered();
        }
        answer
    }

    /// Returns the channel on which it could have been answered.
    pub(crate) fn withdraw(&self, id: &str) -> Option<oneshot::Sender<Answer>> {
        let waiting = &mut self.state.lock().waiting;
        Some(waiting.remove(waiting.iter().position(|each| each.permission.id == id)?).reply)
    }

    pub fn attach_approver(self: &Arc<Self>) -> Approver {
        self.state.lock().approvers += 1;
        Approver(self.clone())
    }

    /// The requests that wait for an answer, oldest first.
    pub fn waiting(&self) -> Vec<PermissionRequest> {
        self.state.lock().waiting.iter().map(|each| each.permission.clone()).collect()
    }

    pub fn is_waiting(&self, id: &str) -> bool {
        self.waiting_since(id).is_some()
    }

    pub fn waiting_since(&self, id: &str) -> Option<Timestamp> {
        let state = self.state.lock();
        state.waiting.iter().find(|each| each.permission.id == id).map(|each| each.since)
    }

    pub(crate) fn answer(&self, id: &str, answer: Answer) -> bool {
        self.withdraw(id).is_some_and(|reply| reply.send(answer).is_ok())
    }
}

impl Answer {
    /// Only an allowing choice that was offered is consent.
    pub(crate) fn consent(self, permission: &PermissionRequest) -> Result<Option<Grant>, String> {
        let id = match self {
            Answer::Chosen(id) => id,
            Answer::Failed(reason) => return Err(reason),
        };
        match permission.choices.iter().find(|choice| choice.id() == id) {
            Some(Choice::Allow) => Ok(None),
            Some(Choice::Always(grant)) => Ok(Some(grant.clone())),
            Some(Choice::Reject) => Err(REJECTED.into()),
            None => {
                let id = coddy_config::text::clip(&id, 60);
                Err(format!("the answer {id:?} is not one of the options that were offered"))
            }
        }
    }
}
