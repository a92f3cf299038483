//! The permission desk: where the requests of a whole session tree wait for an answer.

use std::sync::Arc;

use coddy_config::Secrets;
use coddy_config::text::clip;
use coddy_store::{Choice, Grant, PermissionRequest};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

/// The reason for a refusal when a person has chosen Reject.
pub(crate) const REJECTED: &str = "the user rejected this call; do not repeat it";
const MAX_REASON_CHARS: usize = 8_000;

/// What a surface says to a request.
#[derive(Debug, Clone)]
pub enum Answer {
    /// The id of one of the request's choices.
    Chosen(String),
    /// Reject, with the person's words for the model.
    Rejected(String),
    /// Allow, with a grant that the person has named. The request need not have offered it.
    Granted(Grant),
    /// No choice was made, for this reason. It is a refusal.
    Failed(String),
}

#[derive(Default)]
pub struct Desk {
    state: Mutex<State>,
    /// Held while a request is shown, so that a person gets one at a time.
    pub(crate) arbiter: tokio::sync::Mutex<()>,
    reviews: watch::Sender<()>,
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
    /// The grants that would cover it, also those that a child's request does not offer.
    grantable: Vec<Grant>,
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
        drop(state);
        self.review();
    }

    /// Has the calls that wait judged again, since the permission mode or the grants have changed.
    pub(crate) fn review(&self) {
        self.reviews.send_replace(());
    }

    pub(crate) fn reviews(&self) -> watch::Receiver<()> {
        self.reviews.subscribe()
    }

    /// The receiver closes unanswered when there is no approver, now or later.
    pub(crate) fn post(
        &self,
        permission: &PermissionRequest,
        grantable: Vec<Grant>,
        waits_unseen: bool,
    ) -> oneshot::Receiver<Answer> {
        let (reply, answer) = oneshot::channel();
        let mut state = self.state.lock();
        if state.approvers > 0 || waits_unseen {
            state.waiting.push(Waiting {
                permission: permission.clone(),
                grantable,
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

    /// The same, each with the grants that would cover it.
    pub(crate) fn grantable(&self) -> Vec<(PermissionRequest, Vec<Grant>)> {
        let waiting = &self.state.lock().waiting;
        waiting.iter().map(|each| (each.permission.clone(), each.grantable.clone())).collect()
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
    /// A reason counts only with Reject.
    pub fn chosen(id: &str, reason: Option<&str>) -> Self {
        match reason.map(str::trim).filter(|reason| !reason.is_empty()) {
            Some(reason) if id == Choice::Reject.id() => Self::Rejected(reason.into()),
            _ => Self::Chosen(id.into()),
        }
    }

    /// Of the choices, only an allowing one that was offered is consent.
    pub(crate) fn consent(
        self,
        permission: &PermissionRequest,
        secrets: &Secrets,
    ) -> Result<Option<Grant>, String> {
        let id = match self {
            Answer::Chosen(id) => id,
            Answer::Granted(grant) => return Ok(Some(grant)),
            Answer::Rejected(reason) => {
                // Before the cut, which could halve a secret.
                let reason = secrets.redact(&reason);
                let reason = clip(&reason, MAX_REASON_CHARS);
                return Err(format!("{REJECTED}. The user says: {reason}"));
            }
            Answer::Failed(reason) => return Err(reason),
        };
        match permission.choices.iter().find(|choice| choice.id() == id) {
            Some(Choice::Allow) => Ok(None),
            Some(Choice::Always(grant)) => Ok(Some(grant.clone())),
            Some(Choice::Reject) => Err(REJECTED.into()),
            None => {
                let id = clip(&id, 60);
                Err(format!("the answer {id:?} is not one of the options that were offered"))
            }
        }
    }
}
