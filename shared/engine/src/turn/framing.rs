//! What frames a turn's requests, and the few things that may change it while the turn runs.

use std::sync::Arc;

use coddy_catalog::{CONFIGURE_SKILL, Skill};
use coddy_config::{Mode, ModelConfig};
use coddy_store::Stop;

use super::{Toolbox, Turn, guidance, system_prompt};
use crate::session::{Conversation, Framing};

/// Asked for by a tool, and taken up before the next request.
#[derive(Default)]
pub(crate) struct FrameChange {
    pub mode: Option<Mode>,
    /// The session has entered or left a worktree.
    pub has_moved: bool,
    /// With its reasoning level.
    pub model: Option<(ModelConfig, Option<String>)>,
}

impl Turn {
    pub fn reframe(&self, edit: impl FnOnce(&mut FrameChange)) {
        edit(self.frame_change.lock().get_or_insert_default());
    }

    pub(super) async fn gather_mcp_tools(&self) -> Result<(), Stop> {
        let servers = &self.session.mcp;
        match &self.profile.mcp_tools {
            Some(tools) => servers.inherit(tools.clone()),
            None if self.settings.mode == Mode::Ask => servers.inherit(Vec::new()),
            None => {
                let gathering = servers.gather(&self.session, &self.config);
                self.cancel.run_until_cancelled(gathering).await.ok_or(Stop::Cancelled)??;
            }
        }
        Ok(())
    }

    /// Each change here resets the provider's cache, so nothing else may make one.
    pub(super) async fn frame_request(
        &mut self,
        conversation: &mut Conversation,
    ) -> Result<(), Stop> {
        conversation.catch_up(&self.session.feed)?;
        let configures = conversation.history().guidance.contains(&Skill::key(CONFIGURE_SKILL));
        let change = self.frame_change.get_mut().take();
        let Some(change) =
            change.or_else(|| (configures != self.toolbox.configures).then(FrameChange::default))
        else {
            return Ok(());
        };
        if change.has_moved {
            self.rules = Arc::new(guidance::load_rules(&self.session, &self.config));
            self.profile.guidance = Arc::new(guidance::load(&self.session, &self.config));
            Box::pin(self.gather_mcp_tools()).await?;
        }
        self.settings.mode = change.mode.unwrap_or(self.settings.mode);
        if let Some((row, reasoning)) = change.model {
            let model = self.session.engine.providers.model(&self.config, &row.model);
            self.model = model.map_err(|error| Stop::ProviderFailed(error.message))?;
            (self.settings.model, self.settings.reasoning) = (Some(row), reasoning);
        }
        let learned = self.cancel.run_until_cancelled(Box::pin(self.model.learn_context())).await;
        learned.ok_or(Stop::Cancelled)?;
        let capabilities = self.session.capabilities_in(self.settings.mode, &self.config);
        self.toolbox =
            Toolbox::new(self.profile.tools, capabilities, self.model.row(), &self.config);
        let (known, mut tools) = (&self.session.engine.provider_state, self.session.mcp.tools());
        tools.retain(|tool| !known.refuses_tool(&self.model.row().model, &tool.spec));
        self.toolbox.admit_mcp(tools);
        self.toolbox.configures = configures;
        let mut folders = self.session.opened_in().ancestors();
        self.toolbox.is_in_repository = folders.any(|folder| folder.join(".git").exists());
        self.toolbox.has_skills = self.profile.guidance.skills.iter().any(|skill| !skill.is_hidden);
        self.toolbox.can_interview = self.session.clients().interviewer().is_some();
        let framing = Framing {
            model: self.model.row().clone(),
            provider: self.model.provider().clone(),
            reasoning: self.settings.reasoning.clone(),
            system: self.config.secrets.redact(&system_prompt::write(self)).into_owned(),
            tools: self.toolbox.specs(),
        };
        conversation.frame(&self.model, framing);
        self.session.notes.restore(conversation.history());
        Ok(())
    }
}
