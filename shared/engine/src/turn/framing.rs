//! What frames a turn's requests, and the few things that may change it while the turn runs.

use std::sync::Arc;

use coddy_catalog::{CONFIGURE_SKILL, Skill};
use coddy_config::{Mode, ModelConfig, checkout_of};
use coddy_store::Stop;

use super::demand::lists::Lists;
use super::{Toolbox, Turn, fork, guidance, sandboxing, system_prompt};
use crate::session::{Conversation, Framing};

/// Asked for by a tool, a fallback or a refit, and taken up before the next request.
#[derive(Default)]
pub(crate) struct FrameChange {
    pub mode: Option<Mode>,
    /// The session has entered or left a worktree.
    pub has_moved: bool,
    /// With its reasoning level.
    pub model: Option<(ModelConfig, Option<String>)>,
}

pub(super) async fn gather_mcp_tools(turn: &Turn) -> Result<(), Stop> {
    let servers = &turn.session.mcp;
    match &turn.profile.mcp_tools {
        Some(tools) => servers.inherit(tools.clone()),
        None if turn.settings.mode == Mode::Ask => servers.inherit(Vec::new()),
        None => {
            let gathering = servers.gather(&turn.session, &turn.config);
            turn.cancel.run_until_cancelled(gathering).await.ok_or(Stop::Cancelled)??;
        }
    }
    Ok(())
}

/// Settles what the turn may call, for its mode, model and servers of now.
pub(super) fn equip(turn: &mut Turn) {
    let capabilities = turn.session.capabilities_in(turn.settings.mode, &turn.config);
    turn.toolbox = Toolbox::new(turn.profile.tools, capabilities, turn.model.row(), &turn.config);
    let (known, mut tools) = (&turn.session.engine.provider_state, turn.session.mcp.tools());
    tools.retain(|tool| !known.refuses_tool(&turn.model.row().model, &tool.spec));
    turn.toolbox.admit_mcp(tools);
    turn.toolbox.is_in_repository = checkout_of(turn.session.opened_in()).is_some();
    turn.toolbox.has_skills = turn.profile.guidance.skills.iter().any(|skill| !skill.is_hidden);
    turn.toolbox.can_interview = turn.session.clients.interviewer().is_some();
}

/// Each change here resets the provider's cache, so nothing else may make one.
pub(super) async fn frame_request(
    turn: &mut Turn,
    conversation: &mut Conversation,
) -> Result<(), Stop> {
    conversation.catch_up(&turn.session.feed)?;
    let configures = conversation.history().guidance.contains(&Skill::key(CONFIGURE_SKILL));
    turn.toolbox.configures = configures;
    let Some(change) = turn.frame_change.get_mut().take() else { return Ok(()) };
    if change.has_moved {
        turn.objection.take();
        turn.rules = Arc::new(guidance::load_rules(&turn.session, &turn.config));
        turn.profile.guidance = Arc::new(guidance::load(&turn.session, &turn.config));
        Box::pin(gather_mcp_tools(turn)).await?;
    }
    turn.settings.mode = change.mode.unwrap_or(turn.settings.mode);
    if let Some((row, reasoning)) = change.model {
        let model = turn.session.engine.providers.model(&turn.config, &row.model);
        turn.model = model.map_err(|error| Stop::ProviderFailed(error.message))?;
        (turn.settings.model, turn.settings.reasoning) = (Some(row), reasoning);
    }
    let learned = turn.cancel.run_until_cancelled(Box::pin(turn.model.learn_context())).await;
    learned.ok_or(Stop::Cancelled)?;
    equip(turn);
    turn.toolbox.configures = configures;
    turn.toolbox.sandboxing = sandboxing::for_frame(turn).await;
    turn.toolbox.lists = Lists::of(turn);
    let (system, tools) = fork::frame(turn).unwrap_or_else(|| {
        let system = turn.config.secrets.redact(&system_prompt::write(turn)).into_owned();
        (system, turn.toolbox.specs())
    });
    let framing = Arc::new(Framing {
        model: turn.model.row().clone(),
        provider: turn.model.provider().clone(),
        reasoning: turn.settings.reasoning.clone(),
        system,
        tools,
    });
    conversation.frame(&turn.model, framing.clone());
    turn.framing = Some(framing);
    turn.session.notes.restore(conversation.history());
    Ok(())
}
