//! The home folder, `config.yaml`, and the plumbing that every other crate shares.
//!
//! Configuration takes two steps: the file is read into plain values ([`yaml`]), then resolved
//! once into a [`Config`]. A [`ConfigSource`] repeats that when the file changes.

pub mod atomic;
mod edit;
mod env;
pub mod env_file;
mod error;
mod facts;
mod home;
mod load;
mod models;
mod modes;
mod naming;
mod price;
mod repository;
mod runners;
mod secrets;
mod settings;
mod source;
pub mod text;
mod vendors;
pub mod yaml;

use std::path::{Component, Path, PathBuf};

pub use edit::{Change, Difference, Draft, EditError};
pub use env::Env;
pub use error::ConfigError;
pub use facts::{Facts, Lookup, Temperature, ThinkingFormat};
pub use home::Home;
pub use load::Overrides;
pub use models::{ModelConfig, ProviderConfig, Toolset};
pub use modes::{Mode, PermissionMode, ProjectTrust};
pub use naming::Models;
pub use price::{Price, Tariff};
pub use repository::{checkout_of, folders_between, project_top};
pub use runners::{Guards, RunnerSettings};
pub use secrets::{REDACTED, Secret, Secrets};
pub use settings::*;
pub use source::ConfigSource;
pub use vendors::{HOSTED_PROVIDERS, HostedProvider};

pub trait RealPath {
    /// With links resolved. On Windows it lacks the `\\?\` that neither git nor `cmd` understands.
    fn real_path(&self) -> std::io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real_path(&self) -> std::io::Result<PathBuf> {
        dunce::canonicalize(self)
    }
}

/// With links resolved, or as given if it does not exist.
pub fn canonical(path: &Path) -> PathBuf {
    path.real_path().unwrap_or_else(|_| path.to_owned())
}

/// False for what is not there.
pub fn is_older(path: &Path, age: std::time::Duration) -> bool {
    let changed = path.metadata().and_then(|it| it.modified());
    matches!(changed.map(|it| it.elapsed()), Ok(Ok(since)) if since > age)
}

/// Where an absolute `path` would lead if it held no links.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(component),
        }
    }
    plain
}

/// Set in every command that the agent runs. Commands that grant trust refuse to run under it.
pub const AGENT_COMMAND_VARIABLE: &str = "CODDY_AGENT_COMMAND";
