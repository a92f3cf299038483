//! Changing one part of `config.yaml`, and showing what is in force.
//!
//! [`Change::apply`] edits text, [`ConfigSource::draft`] also checks the result, and only
//! [`ConfigSource::set`] and [`ConfigSource::commit`] touch the file.

mod change;
mod draft;
mod keys;
mod patch;
mod variables;

use std::io;

pub use self::change::Change;
pub use self::draft::{Difference, Draft};
use crate::atomic::{self, Durability, Locked};
use crate::{Config, ConfigError, ConfigSource};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum EditError {
    #[error("{0:?} is not a key; write one such as subagents.max_depth or models.0.max_tokens")]
    BadKey(String),
    #[error("a command is `set KEY=VALUE` or `delete KEY`")]
    BadCommand,
    #[error(
        "cannot stage {0}: a secret must be a reference such as ${{NAME}}, and no other value may \
         hold a variable or a login; the user can set it with `coddy config set`"
    )]
    NotForAgents(String),
    #[error("nothing was saved, since the file has been changed meanwhile; stage or commit anew")]
    Stale,
    #[error("unknown key {key}; {hint}")]
    UnknownKey { key: String, hint: String },
    #[error("cannot set {key} to 0, since the default of {default} would apply; give 1 or more")]
    ZeroIsDefault { key: String, default: u64 },
    #[error(
        "cannot set subagents.default_timeout_seconds to {seconds}, since no run may take over \
         {ceiling}; raise tools.background.max_timeout_seconds first"
    )]
    OverCeiling { seconds: u64, ceiling: u64 },
    #[error("there is no {key}: the list's length is {length}, and items count from 0")]
    NoSuchItem { key: String, length: usize },
    #[error("cannot set {key}: what holds it is not {expected}")]
    WrongShape { key: String, expected: &'static str },
    #[error(
        "the value holds a redacted secret; give the secret itself, or set the other keys alone"
    )]
    Redacted,
    #[error(
        "cannot set {0} without changing something else, as happens with a value that an anchor \
         shares; edit the file by hand"
    )]
    Entangled(String),
    #[error("line {}: not valid YAML: {}; repair the file by hand", .0.line, .0.problem)]
    Syntax(#[from] crate::yaml::SyntaxError),
    #[error("nothing was changed, since the result would be invalid: {0}")]
    Invalid(ConfigError),
    #[error(transparent)]
    File(#[from] ConfigError),
}

impl ConfigSource {
    /// Makes the change in the file. Changes that come at the same time take turns.
    pub fn set(&self, change: &Change) -> Result<Config, EditError> {
        self.rewrite(|now| {
            let text = self.keeping_variables(change, now)?.apply(now)?;
            let config = self.resolve(&text).map_err(EditError::Invalid)?;
            keys::require_effect(change, &config)?;
            Ok((text, config))
        })
    }

    /// Replaces the file with the text that `edit` makes of it, under the lock.
    fn rewrite<T>(
        &self,
        edit: impl FnOnce(&str) -> Result<(String, T), EditError>,
    ) -> Result<T, EditError> {
        let file = self.file();
        let unwritable = |cause: io::Error| ConfigError::Unwritable {
            file: file.into(),
            cause: cause.to_string(),
        };
        atomic::create_private_dir(&self.home().dir).map_err(unwritable)?;
        let _lock = Locked::beside(&crate::canonical(file)).map_err(unwritable)?;
        let before = self.text()?;
        let (text, result) = edit(&before)?;
        if text != before {
            atomic::replace(file, text.as_bytes(), Durability::Synced).map_err(unwritable)?;
        }
        Ok(result)
    }
}

#[cfg(test)]
mod tests;
