//! Landing from inside a session, where a person can be asked.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use coddy_catalog::Tool;
use coddy_config::Config;
use coddy_store::{Card, Event, PermissionRequest, ReviewError, TaskId};
use coddy_tools::landing::{Approver, Destination, Lander, LandingReport, Proposal};
use tokio_util::sync::CancellationToken;

use crate::Session;
use crate::session::asking::Asking;
use crate::turn::{Call, announce_permission_request};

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
        tasks: &[TaskId],
        check: Option<&str>,
        approver: &dyn Approver,
    ) -> Result<LandingReport, ReviewError> {
        let Self { session, config, cancel, .. } = *self;
        let source = crate::runs::isolation::source_for(session, config).await;
        let source = source.map_err(ReviewError::Failed)?;
        // No editor has the files of a copy open.
        let editor = session.clients.editor().filter(|_| session.copy().is_none());
        let destination = Destination::new(source, session.workspace(), config.clone());
        let (owner, editor) = (&session.bundle, editor.as_deref());
        let sandboxes = &session.root().sandboxes;
        sandboxes.before_landing(session, config).await;
        let lander = Lander { owner, destination, approver, editor, cancel };
        let report = lander.land(tasks, check).await;
        sandboxes.note_write(session.workspace().root()).await;
        report
    }

    /// The prompt has a card of its own, which keeps the diff in sight afterwards.
    pub async fn ask(
        &self,
        Proposal { subject, reason, diff }: Proposal,
        call: Option<&Call<'_>>,
    ) -> Result<(), String> {
        static PROMPTS: AtomicU64 = AtomicU64::new(0);
        let line = Asking::line_up(self.session, self.cancel, self.chat_turn_over);
        let mut asking = line.await.ok_or("the run was cancelled")?;
        let id = format!("landing-{}-{}", self.session.cursor(), PROMPTS.fetch_add(1, Relaxed));
        let card = Card { tool: Tool::Land.name().into(), subject, location: None };
        let request = PermissionRequest {
            reason: reason.map(|why| self.config.secrets.redact(&why).into_owned()),
            combined: Some(diff),
            ..asking.request(&id, card, Vec::new())
        };
        if let Some(call) = call {
            announce_permission_request(call, &request).await;
        }
        let id = request.id.clone();
        let decision = asking.ask(request).await?;
        asking.stage.record_or_log(Event::RelayEnded { id, ok: decision.is_ok() });
        decision
    }
}
