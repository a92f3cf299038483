//! What the operator picks for a session: mode, permission mode, model and reasoning level.

use std::sync::Arc;

use coddy_config::text::{clip, one_line};
use coddy_config::{Config, Mode, ModelConfig, PermissionMode};
use coddy_store::{Event, Part, SessionMeta, StoreError, WorktreePlace};

use crate::{EngineError, Result, Session};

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
pub(crate) struct Choices {
    pub meta: SessionMeta,
    /// The permission mode in force. It is stored only when a person picks it.
    permission_mode: PermissionMode,
}

impl Choices {
    /// The configuration gives only the starting mode, and a flag never widens a stored choice.
    pub fn new(meta: SessionMeta, config: &Config) -> Self {
        let permission_mode = match (meta.session_permission_mode, config.permission_flag) {
            (Some(picked), flag) => flag.map_or(picked, |flag| flag.min(picked)),
            (None, flag) => flag.unwrap_or(config.tools.permission_mode),
        };
        Self { meta, permission_mode }
    }
}

impl Session {
    pub fn settings(&self, config: &Config) -> Settings {
        let Choices { meta, permission_mode } = &*self.choices.lock();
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

    pub fn title(&self) -> String {
        self.choices.lock().meta.shown_title().unwrap_or("untitled").to_owned()
    }

    /// A mode, model or level applies from the next turn, a permission mode from the next call.
    pub fn change(&self, setting: Setting) -> Result<()> {
        self.require_chat()?;
        let config = self.engine.config()?;
        match setting {
            Setting::Mode(mode) => self.update_meta(|meta| meta.mode = mode)?,
            Setting::PermissionMode(mode) => {
                self.update_meta(|meta| meta.session_permission_mode = Some(mode))?;
                self.choices.lock().permission_mode = mode;
            }
            Setting::PermissionModeForNow(mode) => self.choices.lock().permission_mode = mode,
            Setting::Model(id) => {
                let row = self.model_named(&id, &config)?;
                self.update_meta(|meta| meta.selected_model_id = Some(row.model.clone()))?;
            }
            Setting::KnownModel(id) => {
                self.update_meta(|meta| meta.selected_model_id = Some(id))?
            }
            Setting::Title(title) => {
                self.update_meta(|meta| meta.title_pinned = Some(shortened(&title)))?
            }
            Setting::Reasoning(level) => {
                let model = self.settings(&config).model.unwrap_or_default();
                model.reasoning(Some(&level)).map_err(EngineError::Invalid)?;
                self.update_meta(|meta| meta.selected_reasoning = Some(level))?;
            }
        }
        self.feed.show(Event::SettingsChanged);
        Ok(())
    }

    /// Changes nothing if the model or the level is refused. The model comes before its level.
    pub fn change_all(&self, settings: Vec<Setting>) -> Result<()> {
        let config = self.engine.config()?;
        let mut model = self.settings(&config).model.unwrap_or_default();
        for setting in &settings {
            match setting {
                Setting::Model(id) => model = self.model_named(id, &config)?,
                Setting::KnownModel(id) => model = config.catalog().row(id.clone()),
                Setting::Reasoning(level) => {
                    model.reasoning(Some(level)).map_err(EngineError::Invalid)?;
                }
                _ => {}
            }
        }
        settings.into_iter().try_for_each(|setting| self.change(setting))
    }

    fn model_named(&self, id: &str, config: &Config) -> Result<ModelConfig> {
        Ok(config.catalog().find(id, self.settings(config).model.as_ref())?)
    }

    /// Ends a [`Setting::PermissionModeForNow`], as if the session had just been opened, but
    /// leaves the mode no wider than `ceiling`.
    pub fn reset_permission_mode(&self, config: &Config, ceiling: Option<PermissionMode>) {
        let mut choices = self.choices.lock();
        let fresh = Choices::new(choices.meta.clone(), config).permission_mode;
        choices.permission_mode = ceiling.map_or(fresh, |ceiling| ceiling.min(fresh));
    }

    /// For a client whose flag must hold in a session that it did not start. Nothing is stored.
    pub fn narrow_permission_mode(&self, ceiling: PermissionMode) {
        let mut choices = self.choices.lock();
        if ceiling < choices.permission_mode {
            choices.permission_mode = ceiling;
            drop(choices);
            self.feed.show(Event::SettingsChanged);
        }
    }

    /// What a call is judged by now. A child never gets wider than it began, and it narrows
    /// when the operator narrows the chat.
    pub(crate) fn permission_mode(&self) -> PermissionMode {
        let of_chat = self.root().choices.lock().permission_mode;
        let own = self.run().map(|run| run.capabilities.permission_mode());
        own.map_or(of_chat, |own| own.min(of_chat))
    }

    /// A job's file decides, and not the mode that chats start in.
    pub(crate) fn set_job_permissions(&self, mode: PermissionMode) {
        self.choices.lock().permission_mode = mode;
    }

    /// Notes that a chat was used and with which model, and names it after its first prompt.
    pub(crate) fn touch(self: &Arc<Self>, prompt: &[Part], model: &str) -> Result<(), StoreError> {
        let earlier = self.choices.lock().meta.selected_model_id.clone();
        if let Some(gone) = earlier.as_ref().filter(|&earlier| earlier != model) {
            self.record(Event::Notice(format!(
                "The provider of {gone} is no longer configured, so {model} answers."
            )))?;
        }
        let title = prompt.iter().filter_map(Part::as_text).find_map(|text| {
            let line = text.lines().find(|line| !line.trim().is_empty())?;
            Some(shortened(line))
        });
        let (session, model) = (self.clone(), model.to_owned());
        self.engine.disk_queue.later(move || {
            session.update_meta(|meta| {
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

    /// For a chat, which is found there again when it is next opened. `None` is its origin.
    pub(crate) fn move_to(&self, place: Option<WorktreePlace>) -> Result<()> {
        self.place.go_to(place.clone(), &*self.engine.config()?)?;
        Ok(self.update_meta(|meta| meta.worktree_place = place)?)
    }

    /// Takes in what another process has chosen for this session.
    pub(crate) fn refresh_settings(&self) -> Result<(), StoreError> {
        self.update_meta(|_| {})
    }

    /// Starts from the file, so that only what `change` touches is overwritten.
    pub(super) fn update_meta(
        &self,
        change: impl FnOnce(&mut SessionMeta),
    ) -> Result<(), StoreError> {
        let _saving = self.saving.lock();
        let stored = self.bundle.meta()?;
        let mut meta = stored.clone();
        change(&mut meta);
        let mut choices = self.choices.lock();
        if meta != stored {
            meta.cwd.clone_from(&choices.meta.cwd);
        }
        let picks = |meta: &SessionMeta| {
            (meta.mode, meta.session_permission_mode, meta.selected_model_id.clone())
        };
        if picks(&stored) != picks(&choices.meta) {
            self.feed.show(Event::SettingsChanged);
        }
        if stored.session_permission_mode != choices.meta.session_permission_mode {
            let picked = stored.session_permission_mode.unwrap_or_default();
            choices.permission_mode = choices.permission_mode.min(picked);
        }
        choices.meta = SessionMeta { cwd: choices.meta.cwd.clone(), ..meta.clone() };
        drop(choices);
        if meta == stored { Ok(()) } else { self.bundle.save_meta(&meta) }
    }
}

fn shortened(title: &str) -> String {
    clip(&one_line(&clip(title, 4 * MAX_TITLE_CHARS)), MAX_TITLE_CHARS).into_owned()
}
