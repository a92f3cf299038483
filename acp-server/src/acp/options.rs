//! A session's settings as ACP's modes and pickers, and its slash commands.

use agent_client_protocol_schema::v1::SessionConfigOptionCategory as Category;
use agent_client_protocol_schema::v1::*;
use coddy_config::{Mode, PermissionMode};
use coddy_engine::Session;
use serde::Serialize;

/// What the responses to `session/new`, `session/load` and `session/resume` have in common.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    pub modes: SessionModeState,
    pub config_options: Vec<SessionConfigOption>,
}

const MODES: [(Mode, &str, &str); 3] = [
    (Mode::Agent, "Agent", "Reads, changes files, runs commands and delegates"),
    (Mode::Plan, "Plan", "Investigates and proposes, without the tools that change files"),
    (Mode::Ask, "Ask", "Only reads"),
];

const PERMISSION_MODES: [(PermissionMode, &str, &str); 4] = [
    (PermissionMode::Ask, "Ask first", "Asks before edits and commands"),
    (
        PermissionMode::AcceptEdits,
        "Accept edits",
        "Edits the workspace unasked, and asks before commands",
    ),
    (
        PermissionMode::Sandbox,
        "Sandbox",
        "Edits the workspace and runs sandboxed commands unasked, and asks to leave the sandbox",
    ),
    (PermissionMode::Bypass, "Bypass", "Does not ask"),
];

pub fn of(session: &Session) -> Result<Options> {
    let config = session.engine.config().map_err(super::errors::refusal)?;
    let now = session.settings(&config);
    let described = |id: &'static str, name: &str, about: &str| {
        SessionConfigSelectOption::new(id, name).description(about)
    };
    let plain = |id: &str| SessionConfigSelectOption::new(id.to_owned(), id);
    let picker = |id: &'static str, name: &str, category, current: &str, choices: Vec<_>| {
        SessionConfigOption::select(id, name, current.to_owned(), choices).category(category)
    };

    let modes = MODES.map(|(mode, name, about)| described(mode.as_str(), name, about));
    let mut pickers = vec![picker("mode", "Mode", Category::Mode, now.mode.as_str(), modes.into())];
    if let Some(model) = &now.model {
        let mut ids = config.catalog().offered();
        if !ids.contains(&model.model) {
            ids.push(model.model.clone());
        }
        let models = ids.iter().map(|id| plain(id)).collect();
        pickers.push(picker("model", "Model", Category::Model, &model.model, models));
        let (mut levels, current) = (model.levels(), now.reasoning.as_deref().unwrap_or("default"));
        if !levels.is_empty() {
            levels.insert(0, "default");
            // `/reasoning off` works even where the model's row does not list it.
            levels.extend((!levels.contains(&current)).then_some(current));
            let levels = levels.into_iter().map(plain).collect();
            pickers.push(picker("reasoning", "Reasoning", Category::ThoughtLevel, current, levels));
        }
    }
    let permissions =
        PERMISSION_MODES.map(|(mode, name, about)| described(mode.as_str(), name, about));
    let (category, current) =
        (Category::Other("_permission_mode".into()), now.permission_mode.as_str());
    pickers.push(picker("permission_mode", "Permissions", category, current, permissions.into()));

    let modes =
        MODES.map(|(mode, name, about)| SessionMode::new(mode.as_str(), name).description(about));
    let modes = SessionModeState::new(now.mode.as_str(), modes.into());
    Ok(Options { session_id: None, modes, config_options: pickers })
}

pub fn commands(session: &Session) -> SessionUpdate {
    let commands =
        coddy_engine::ops::slash_commands(session).into_iter().map(|[name, description, hint]| {
            let input = (!hint.is_empty())
                .then(|| AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(hint)));
            AvailableCommand::new(name, coddy_config::text::printable(&description)).input(input)
        });
    SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands.collect()))
}
