//! Puts a request before a person, in the chat that shows a session's requests.

use std::sync::atomic::Ordering;

use coddy_store::{Asker, Card, Choice, Event, Grant, PermissionRequest, Purpose, StoreError};
use coddy_tools::wait_in_line;
use tokio_util::sync::CancellationToken;

use super::tasks::Pause;
use super::{Kind, Session};
use crate::permission::Answer;

const IN_A_JOB: &str = "a scheduled job runs unattended, so nobody can approve it; the user can \
                        set permission_mode in the job's file";
const DETACHED: &str =
    "this subagent is running detached, and nobody is connected who could approve it";
const CANNOT_BE_ASKED: &str = "the client of this turn cannot show a prompt; the user can send the \
                               message again as a stream, or from a client that can";
const NO_APPROVER: &str = "nobody is connected who could approve it";

/// A session's turn to ask. While this lives, its run shows that it waits, and its time stands.
pub(crate) struct Asking<'a> {
    /// The chat that shows the request.
    pub stage: &'a Session,
    session: &'a Session,
    cancel: &'a CancellationToken,
    chat_turn_over: &'a CancellationToken,
    /// Keeps other requests back. Once the chat's turn is over one may wait for minutes, so then
    /// it holds up no other.
    floor: Option<tokio::sync::MutexGuard<'a, ()>>,
    /// The grants that would cover its request.
    grantable: Vec<Grant>,
    /// What any yes grants.
    pub implied: Option<Grant>,
    _paused: Vec<Pause>,
}

impl<'a> Asking<'a> {
    /// Waits until earlier requests have been answered. `None` if cancelled meanwhile.
    pub async fn line_up(
        session: &'a Session,
        cancel: &'a CancellationToken,
        chat_turn_over: &'a CancellationToken,
    ) -> Option<Self> {
        if let Some(run) = session.run() {
            run.watcher.set_asking(true);
        }
        let (stage, _paused) = (stage_of(session), session.pause_clocks());
        let mut asking = Self {
            stage,
            session,
            cancel,
            chat_turn_over,
            floor: None,
            grantable: Vec::new(),
            implied: None,
            _paused,
        };
        let floor = chat_turn_over.run_until_cancelled(stage.desk.arbiter.lock());
        asking.floor = wait_in_line(cancel, floor).await?;
        Some(asking)
    }

    /// `id` is the session's own name for what it asks about.
    pub fn request(&mut self, id: &str, card: Card, mut offers: Vec<Grant>) -> PermissionRequest {
        self.grantable.clone_from(&offers);
        let (mut id, run) = (id.to_owned(), self.session.run());
        // A chat's own request needs no name.
        let asker = (self.stage.id() != self.session.id()).then(|| Asker {
            name: match run {
                // All workflows share one definition.
                Some(run) if run.purpose == Purpose::Workflow => run.task.record().label,
                Some(run) => run.definition.name.clone(),
                None => "detached".into(),
            },
            session: self.session.id().clone(),
            task: run.map(|run| run.task.id),
            description: run.map(|run| {
                let (label, tag) =
                    (run.task.record().label, format!("agent {}: ", run.definition.name));
                label.strip_prefix(&tag).unwrap_or(&label).to_owned()
            }),
        });
        if asker.is_some() {
            id = format!("{}:{id}", self.session.id());
            // Any other grant would reach beyond the child that asked for it, so it takes `/allow`.
            offers.retain(|grant| *grant == Grant::SandboxedCopies);
        }
        let always = offers.into_iter().map(Choice::Always);
        let choices = [Choice::Allow].into_iter().chain(always).chain([Choice::Reject]).collect();
        let (reason, preview, combined, workflow) = Default::default();
        PermissionRequest { id, card, asker, reason, preview, combined, workflow, choices }
    }

    /// Shows the request and waits. It is allowed once `is_needless` resolves, unless an answer
    /// came first. The inner error is the reason for a refusal.
    pub async fn ask_until(
        &mut self,
        request: PermissionRequest,
        is_needless: impl Future<Output = ()>,
    ) -> Result<Result<(), String>, StoreError> {
        let (floor, over) = (self.floor.take(), self.chat_turn_over);
        let (stage, id) = (self.stage, request.id.clone());
        let grants = (std::mem::take(&mut self.grantable), self.implied.take());
        let allowing = async {
            is_needless.await;
            stage.desk.answer(&id, Answer::Chosen(Choice::Allow.id().into()));
            std::future::pending().await
        };
        let holding_the_floor = async {
            over.cancelled().await;
            drop(floor);
            std::future::pending().await
        };
        tokio::select! {
            // So that the request is on the desk before anything answers it.
            biased;
            decision = decide(stage, request, grants, self.cancel, over) => decision,
            never = allowing => never,
            never = holding_the_floor => never,
        }
    }
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        if let Some(run) = self.session.run() {
            run.watcher.set_asking(false);
        }
    }
}

/// Its chat, or for a detached chat that nobody has opened, the one that started it.
pub(super) fn stage_of(session: &Session) -> &Session {
    let root = session.root();
    root.sponsor.get().filter(|_| !root.desk.has_approver()).map_or(root, |chat| stage_of(chat))
}

async fn decide(
    stage: &Session,
    permission: PermissionRequest,
    (grantable, implied): (Vec<Grant>, Option<Grant>),
    cancel: &CancellationToken,
    chat_turn_over: &CancellationToken,
) -> Result<Result<(), String>, StoreError> {
    let (desk, is_job) = (&stage.desk, matches!(stage.kind, Kind::Job(_)));
    let can_be_asked = stage.clients.can_all_be_asked();
    let waits_unseen =
        stage.engine.keeps_requests_waiting.load(Ordering::Relaxed) && !is_job && can_be_asked;
    let answer = desk.post(&permission, grantable, waits_unseen);
    let asked = stage.record(Event::Asked(Box::new(permission.clone())));
    let answer = match asked {
        Ok(()) => cancel.run_until_cancelled(answer).await,
        Err(_) => None,
    };
    desk.withdraw(&permission.id);
    asked?;
    let decision = match answer {
        // An answer that crosses a cancel must not start anything.
        _ if cancel.is_cancelled() => Err("the run was cancelled before an answer came".into()),
        Some(Ok(answer)) => answer.consent(&permission, stage.engine.config_source().secrets()),
        _ if is_job => Err(IN_A_JOB.into()),
        _ if chat_turn_over.is_cancelled() => Err(DETACHED.into()),
        _ if !can_be_asked => Err(CANNOT_BE_ASKED.into()),
        _ => Err(NO_APPROVER.into()),
    };
    let grant = decision.clone().ok().and_then(|chosen| chosen.or(implied));
    if let Some(grant) = &grant {
        desk.add_grant(grant);
    }
    stage.record(Event::Settled { id: permission.id, allowed: decision.is_ok(), grant })?;
    Ok(decision.map(drop))
}
