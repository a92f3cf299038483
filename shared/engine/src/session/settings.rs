//! What the operator picks for a session: mode, permission mode, model and reasoning level.

use std::sync::Arc;

use coddy_config::text::{clip, one_line};
use coddy_config::{Config, Mode, ModelConfig, PermissionMode};
use coddy_store::{Bundle, Event, Part, SessionMeta, StoreError};
use parking_lot::Mutex;

use super::{Feed, Session};
use crate::{EngineError, Result};

const MAX_TITLE_CHARS: usize = 60;

/// The choices in force: the session's own, and for the rest the configuration's.
#[derive(Debug, Clone)]
pub struct Settings {
    pub mode: Mode,
    pub permission_mode: PermissionMode,
    /// `None` while no model is configured.
    pub model: Option<ModelConfig>,
    /// `None` leaves the level to the provider.
    pub reasoning: Option<String>,
}

impl Settings {
    pub(crate) fn summary(&self) -> String {
        format!(
            "Model: {}, reasoning: {}, permissions: {}",
            self.model.as_ref().map_or("none", |model| &model.model),
            self.reasoning.as_deref().unwrap_or("default"),
            self.permission_mode
        )
    }

    /// Compares what is fixed for a whole turn.
    pub(super) fn frames_like(&self, other: &Self) -> bool {
        (self.mode, &self.model, &self.reasoning) == (other.mode, &other.model, &other.reasoning)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Setting {
    Mode(Mode),
    PermissionMode(PermissionMode),
    /// Not stored: the effect of a flag, which ends with the run that it was given to.
    PermissionModeForNow(PermissionMode),
    Model(String),
    /// A `provider/id` that is known to exist, though neither the config nor the table has it.
    KnownModel(String),
    Reasoning(String),
    Title(String),
}

impl Setting {
    /// From the names that pickers and slash commands share.
    pub fn parse(key: &str, value: &str) -> Result<Self> {
        let value = clip(value, 200);
        let parsed = match key {
            "mode" => value.parse().map(Self::Mode),
            "permission_mode" => value.parse().map(Self::PermissionMode),
            "_permission_mode_for_now" => value.parse().map(Self::PermissionModeForNow),
            "model" => Ok(Self::Model(value.into())),
            "reasoning" => Ok(Self::Reasoning(value.into())),
            _ => Err(format!(
                "{:?} is not one of mode, model, reasoning, permission_mode",
                clip(key, 60)
            )),
        };
        parsed.map_err(EngineError::Invalid)
    }
}

/// `session.json`, and what holds beside it in this process.
pub struct Choices {
    bundle: Bundle,
    feed: Arc<Feed>,
    /// Counts the updates, and keeps their writes in order.
    updates: Mutex<u64>,
    state: Mutex<State>,
}

struct State {
    meta: SessionMeta,
    /// The permission mode in force. It is stored only when a person picks it.
    permission_mode: PermissionMode,
}

impl Choices {
    pub(super) fn new(bundle: Bundle, feed: Arc<Feed>, meta: SessionMeta, config: &Config) -> Self {
        let state = Mutex::new(State { permission_mode: starting_mode(&meta, config), meta });
        Self { bundle, feed, updates: Mutex::default(), state }
    }

    pub(crate) fn read<T>(&self, look: impl FnOnce(&SessionMeta) -> T) -> T {
        look(&self.state.lock().meta)
    }

    pub(super) fn settings(&self, config: &Config) -> Settings {
        let State { meta, permission_mode } = &*self.state.lock();
        let chosen =
            meta.selected_model_id.as_deref().and_then(|id| config.model_or_implicit(id).ok());
        let model = chosen.or_else(|| config.default_model().ok().cloned());
        let level = |model: &ModelConfig| {
            let chosen = model.reasoning(meta.selected_reasoning.as_deref());
            chosen.or_else(|_| model.reasoning(None)).ok().flatten()
        };
        Settings {
            mode: meta.mode,
            permission_mode: *permission_mode,
            reasoning: model.as_ref().and_then(level),
            model,
        }
    }

    pub(super) fn change(&self, mut settings: Vec<Setting>, config: &Config) -> Result<()> {
        let mut model = self.settings(config).model;
        for setting in &mut settings {
            match setting {
                Setting::Model(id) => {
                    let row = config.catalog().find(id, model.as_ref())?;
                    (*id, model) = (row.model.clone(), Some(row));
                }
                Setting::KnownModel(id) => model = Some(config.catalog().row(id.clone())),
                Setting::Reasoning(level) => {
                    let model = model.clone().unwrap_or_default();
                    model.reasoning(Some(level)).map_err(EngineError::Invalid)?;
                }
                _ => {}
            }
        }
        for setting in settings {
            match setting {
                Setting::Mode(mode) => self.update(|meta| meta.mode = mode)?,
                Setting::PermissionMode(mode) => {
                    self.update(|meta| meta.session_permission_mode = Some(mode))?;
                    self.set_permission_mode(mode);
                }
                Setting::PermissionModeForNow(mode) => self.set_permission_mode(mode),
                Setting::Model(id) | Setting::KnownModel(id) => {
                    self.update(|meta| meta.selected_model_id = Some(id))?
                }
                Setting::Title(title) => {
                    self.update(|meta| meta.title_pinned = Some(shortened(&title)))?
                }
                Setting::Reasoning(level) => {
                    self.update(|meta| meta.selected_reasoning = Some(level))?
                }
            }
            self.feed.show(Event::SettingsChanged);
        }
        Ok(())
    }

    pub(super) fn permission_mode(&self) -> PermissionMode {
        self.state.lock().permission_mode
    }

    pub(crate) fn set_permission_mode(&self, mode: PermissionMode) {
        self.state.lock().permission_mode = mode;
    }

    /// Ends a [`Setting::PermissionModeForNow`], as if the session had just been opened, but
    /// leaves the mode no wider than `ceiling`.
    pub fn reset_permission_mode(&self, config: &Config, ceiling: Option<PermissionMode>) {
        let mut state = self.state.lock();
        let fresh = starting_mode(&state.meta, config);
        state.permission_mode = ceiling.map_or(fresh, |ceiling| ceiling.min(fresh));
    }

    /// For a client whose flag must hold in a session that it did not start. Nothing is stored.
    pub fn narrow_permission_mode(&self, ceiling: PermissionMode) {
        let mut state = self.state.lock();
        if ceiling < state.permission_mode {
            state.permission_mode = ceiling;
            self.feed.show(Event::SettingsChanged);
        }
    }

    /// Takes in what another process has chosen for this session.
    pub(crate) fn refresh(&self) -> Result<(), StoreError> {
        self.update(|_| {})
    }

    /// Starts from the file, so that only what `change` touches is overwritten.
    pub(crate) fn update(&self, change: impl FnOnce(&mut SessionMeta)) -> Result<(), StoreError> {
        // The file is read under no lock, and read again if another update came between.
        let (stored, mut updates) = loop {
            let before = *self.updates.lock();
            let (stored, updates) = (self.bundle.meta()?, self.updates.lock());
            if *updates == before {
                break (stored, updates);
            }
        };
        *updates += 1;
        let mut meta = stored.clone();
        change(&mut meta);
        let mut state = self.state.lock();
        if meta != stored {
            meta.cwd.clone_from(&state.meta.cwd);
        }
        let picks = |meta: &SessionMeta| {
            (meta.mode, meta.session_permission_mode, meta.selected_model_id.clone())
        };
        if picks(&stored) != picks(&state.meta) {
            self.feed.show(Event::SettingsChanged);
        }
        if stored.session_permission_mode != state.meta.session_permission_mode {
            let picked = stored.session_permission_mode.unwrap_or_default();
            state.permission_mode = state.permission_mode.min(picked);
        }
        state.meta = SessionMeta { cwd: state.meta.cwd.clone(), ..meta.clone() };
        drop(state);
        if meta == stored { Ok(()) } else { self.bundle.save_meta(&meta) }
    }
}

/// The configuration gives only the starting mode, and a flag never widens a stored choice.
fn starting_mode(meta: &SessionMeta, config: &Config) -> PermissionMode {
    match (meta.session_permission_mode, config.permission_flag) {
        (Some(picked), flag) => flag.map_or(picked, |flag| flag.min(picked)),
        (None, flag) => flag.unwrap_or(config.tools.permission_mode),
    }
}

/// Notes that a chat was used and with which model, and names it after its first prompt.
pub(crate) fn touch(chat: &Arc<Session>, prompt: &[Part], model: &str) -> Result<(), StoreError> {
    let earlier = chat.choices.read(|meta| meta.selected_model_id.clone());
    if let Some(gone) = earlier.as_ref().filter(|&earlier| earlier != model) {
        chat.record(Event::Notice(format!(
            "The provider of {gone} is no longer configured, so {model} answers."
        )))?;
    }
    let title = prompt.iter().filter_map(Part::as_text).find_map(|text| {
        let line = text.lines().find(|line| !line.trim().is_empty())?;
        Some(shortened(line))
    });
    let (session, model) = (chat.clone(), model.to_owned());
    chat.engine.disk_queue.later(move || {
        session.choices.update(|meta| {
            meta.updated_at = Some(coddy_store::now());
            if meta.selected_model_id == earlier {
                meta.selected_model_id = Some(model);
            }
            if meta.shown_title().is_none() {
                meta.title = title;
            }
        })
    });
    Ok(())
}

fn shortened(title: &str) -> String {
    clip(&one_line(&clip(title, 4 * MAX_TITLE_CHARS)), MAX_TITLE_CHARS).into_owned()
}
