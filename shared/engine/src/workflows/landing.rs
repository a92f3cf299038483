//! Landing from inside a session, where a person can be asked.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use coddy_catalog::Tool;
use coddy_config::Config;
use coddy_store::{Card, Event, Outcome, PermissionRequest, Purpose, ReviewError, TaskPath};
use coddy_tools::Access;
use coddy_tools::landing::{Approver, Destination, Lander, LandingReport, Proposal, Rider, Ruling};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::Session;
use crate::permission::{Need, Verdict};
use crate::session::asking::Asking;
use crate::turn::{self, Call, announce_permission_request};

/// The session that lands, and what ends its wait.
pub(crate) struct Setting<'a> {
    pub session: &'a Session,
    pub config: &'a Arc<Config>,
    pub cancel: &'a CancellationToken,
    pub chat_turn_over: &'a CancellationToken,
}

impl Setting<'_> {
    pub async fn land(
        &self,
        tasks: &[TaskPath],
        check: Option<&str>,
        approver: &dyn Approver,
        rider: Option<&Rider>,
    ) -> Result<LandingReport, ReviewError> {
        let Self { session, config, cancel, .. } = *self;
        // A workflow lands for its chat, which can then take that back as any other landing.
        let is_workflow = session.run().is_some_and(|run| run.purpose == Purpose::Workflow);
        let session = if is_workflow { session.root() } else { session };
        let source = crate::runs::isolation::source_for(session, config).await;
        let source = source.map_err(ReviewError::Failed)?;
        // No editor has the files of a copy open.
        let editor = session.clients.editor().filter(|_| session.copy().is_none());
        let destination = Destination::new(source, session.workspace(), config.clone());
        let (owner, editor) = (&session.bundle, editor.as_deref());
        let sandboxes = &session.root().sandboxes;
        sandboxes.before_landing(session, config).await;
        let lander = Lander { owner, destination, approver, editor, cancel, rider };
        let report = lander.land(tasks, check).await;
        sandboxes.note_write(session.workspace().root()).await;
        report
    }

    /// The prompt has a card of its own, which keeps the diff in sight afterwards.
    pub async fn ask(
        &self,
        tool: &str,
        Proposal { subject, reason, diff }: Proposal,
        call: Option<&Call<'_>>,
        is_allowed_by_now: impl Fn() -> bool + Sync,
    ) -> Result<(), String> {
        static PROMPTS: AtomicU64 = AtomicU64::new(0);
        let mut reviews = self.session.desk.reviews();
        let is_needless = async {
            while !is_allowed_by_now() {
                _ = reviews.changed().await;
            }
        };
        let line = Asking::line_up(self.session, self.cancel, self.chat_turn_over);
        let mut asking = line.await.ok_or("the run was cancelled")?;
        let id = format!("landing-{}-{}", self.session.cursor(), PROMPTS.fetch_add(1, Relaxed));
        let card = Card { tool: tool.into(), subject, location: None };
        let request = PermissionRequest {
            reason: reason.map(|why| self.config.secrets.redact(&why).into_owned()),
            combined: Some(diff),
            ..asking.request(&id, card, Vec::new())
        };
        if let Some(call) = call {
            announce_permission_request(call, &request).await;
        }
        let id = request.id.clone();
        let decision = asking.ask_until(request, is_needless).await?;
        asking.stage.record_or_log(Event::RelayEnded { id, ok: decision.is_ok(), ran: None });
        decision
    }
}

/// Lands for a model or a script, as far as their own commands and writes would be allowed. The
/// error is what the call comes to instead.
pub(crate) async fn land_for_call(
    call: &Call<'_>,
    tasks: &[TaskPath],
    check: Option<&str>,
    rider: Option<&Rider>,
) -> Result<LandingReport, Box<Outcome>> {
    let refused = |why| Outcome::refusal(format!("The check was not run: {why}"));
    let check = match check.or(call.turn.config.subagents.land_check.as_deref()) {
        Some(line) => Some(turn::permit_command(call, line).await.map_err(refused)?),
        None => None,
    };
    let setting = Setting {
        session: &call.turn.session,
        config: &call.turn.config,
        cancel: &call.turn.cancel,
        chat_turn_over: &call.turn.lineage.chat_turn_over,
    };
    let approver =
        AsWrites { call, setting: &setting, asking: Mutex::default(), has_rider: rider.is_some() };
    setting.land(tasks, check.as_deref(), &approver, rider).await.map_err(|error| {
        let refused = matches!(error, ReviewError::Refused(_));
        Box::new(Outcome { refused, ..Outcome::failure(error.to_string()) })
    })
}

/// Judges each path as the caller's `write` would be.
struct AsWrites<'a> {
    call: &'a Call<'a>,
    setting: &'a Setting<'a>,
    /// The writes that need a yes.
    asking: Mutex<HashMap<PathBuf, Access>>,
    /// That may have a reason of its own to ask.
    has_rider: bool,
}

impl AsWrites<'_> {
    fn verdict(&self, path: &Path, access: Access) -> Verdict {
        let card = Card { tool: Tool::Write.name().into(), ..Card::default() };
        turn::judge(self.call, &card, Need::Write(path, access))
    }

    fn is_allowed_by_now(&self) -> bool {
        let is_allowed =
            |(path, access): (&PathBuf, &Access)| self.verdict(path, *access) == Verdict::Allow;
        !self.has_rider && self.asking.lock().iter().all(is_allowed)
    }
}

#[async_trait::async_trait]
impl Approver for AsWrites<'_> {
    fn judge(&self, path: &Path, access: Access) -> Ruling {
        match self.verdict(path, access) {
            Verdict::Allow => Ruling::Allow,
            Verdict::Ask { reason, .. } => {
                self.asking.lock().insert(path.into(), access);
                Ruling::Ask(reason)
            }
            Verdict::Refuse(why) => Ruling::Refuse(why),
        }
    }

    async fn ask(&self, proposal: Proposal) -> Result<(), String> {
        self.setting
            .ask(Tool::Land.name(), proposal, Some(self.call), || self.is_allowed_by_now())
            .await
    }
}
