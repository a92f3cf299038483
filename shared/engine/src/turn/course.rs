//! What frames a turn's requests, and the few things that may change it while the turn runs.

use std::sync::Arc;

use coddy_catalog::{CONFIGURE_SKILL, Skill};
use coddy_config::{Mode, ModelConfig};
use coddy_store::Stop;

use super::{Toolbox, Turn, system_prompt};
use crate::permission::rules;
use crate::session::{Conversation, Framing};

/// Asked for by a tool, and taken up before the next request.
#[derive(Default)]
pub(crate) struct Course {
    pub mode: Option<Mode>,
    /// The session has entered or left a worktree.
    pub has_moved: bool,
    /// With its reasoning level.
    pub model: Option<(ModelConfig, Option<String>)>,
}

impl Turn {
    pub fn change_course(&self, change: impl FnOnce(&mut Course)) {
        change(self.course.lock().get_or_insert_default());
    }

    /// Each change here resets the provider's cache, so nothing else may make one.
    pub(super) async fn keep_course(
        &mut self,
        conversation: &mut Conversation,
    ) -> Result<(), Stop> {
        conversation.catch_up(&self.session.feed)?;
        let configures = conversation.history().guidance.contains(&Skill::key(CONFIGURE_SKILL));
        let course = self.course.get_mut().take();
        let Some(course) =
            course.or_else(|| (configures != self.toolbox.configures).then(Course::default))
        else {
            return Ok(());
        };
        if course.has_moved {
            self.rules = Arc::new(rules::load(&self.session, &self.config));
            self.guidance = Arc::new(self.session.load_guidance(&self.config));
            Box::pin(self.gather_mcp_tools()).await?;
        }
        self.settings.mode = course.mode.unwrap_or(self.settings.mode);
        if let Some((row, reasoning)) = course.model {
            let model = self.session.engine.providers.model(&self.config, &row.model);
            self.model = model.map_err(|error| Stop::ProviderFailed(error.message))?;
            (self.settings.model, self.settings.reasoning) = (Some(row), reasoning);
        }
        let learned = self.cancel.run_until_cancelled(Box::pin(self.model.learn_context())).await;
        learned.ok_or(Stop::Cancelled)?;
        let capabilities = self.session.capabilities_in(self.settings.mode, &self.config);
        self.toolbox = Toolbox::new(capabilities, self.model.row(), &self.config);
        let (lanes, mut tools) = (&self.session.engine.lanes, self.session.mcp.tools());
        tools.retain(|tool| !lanes.refuses_tool(&self.model.row().model, &tool.spec));
        self.toolbox.admit_mcp(tools);
        self.toolbox.configures = configures;
        let mut folders = self.session.origin.root().ancestors();
        self.toolbox.is_in_repository = folders.any(|folder| folder.join(".git").exists());
        self.toolbox.has_skills = self.guidance.skills.iter().any(|skill| !skill.is_hidden);
        self.toolbox.can_interview = self.session.interviewer().is_some();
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
