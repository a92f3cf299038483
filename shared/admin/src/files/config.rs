//! Reading, checking and changing `config.yaml`.

use std::path::{Path, PathBuf};

use coddy_catalog::{ProjectSettings, Rules};
use coddy_config::{Config, ConfigError, EditError};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AdminError, Failure, FileAdmin, Result};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ConfigFile {
    pub path: PathBuf,
    pub exists: bool,
}

/// A configuration that loads. One that does not is an error.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ConfigCheck {
    #[serde(flatten)]
    pub file: ConfigFile,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ConfigUpdate {
    pub key: String,
    /// In force from now on. Null for what was removed and has no default.
    pub value: serde_json::Value,
    #[serde(flatten)]
    pub check: ConfigCheck,
}

pub fn path(admin: &FileAdmin) -> ConfigFile {
    let path = admin.config.file().to_owned();
    ConfigFile { exists: path.exists(), path }
}

pub fn check(admin: &FileAdmin, cwd: Option<PathBuf>) -> Result<ConfigCheck> {
    let config = admin.config.read().map_err(|error| match error {
        ConfigError::Invalid { .. } => Failure::Invalid.because(error),
        _ => error.into(),
    })?;
    let mut check = checked(admin, &config);
    let cwd = admin.workspace(cwd)?;
    check.warnings.extend(missing_paths(&config, &cwd));
    check.warnings.extend(project_problems(&config, &coddy_config::canonical(&cwd)));
    let misnamed = config.file.with_extension("yml");
    if !check.file.exists && misnamed.exists() {
        let warning = format!("{} is not read; rename it to config.yaml", misnamed.display());
        check.warnings.push(warning);
    }
    Ok(check)
}

/// What fails only when it is used, or silently does nothing, is told of here.
pub fn checked(admin: &FileAdmin, config: &Config) -> ConfigCheck {
    let unserved = config.models.iter().filter_map(|model| config.provider_of(model).err());
    let mut warnings = config.warnings.clone();
    warnings.extend(unserved.map(|error| error.to_string()));
    warnings.extend(config.toolsets.iter().flat_map(coddy_catalog::check_toolset));
    warnings.extend(config.tools.command_allowlist.iter().filter_map(|entry| {
        let command = entry.trim().strip_suffix('*')?.trim_end_matches([' ', ':']);
        (!command.is_empty()).then(|| {
            format!(
                "tools.command_allowlist: the * in {entry:?} is no wildcard; write {command:?}, \
                 which covers further arguments"
            )
        })
    }));
    warnings.dedup();
    ConfigCheck { file: path(admin), warnings }
}

fn project_problems(config: &Config, cwd: &Path) -> Vec<String> {
    let mut problems = Rules::load(config, &[cwd], &mut Default::default()).problems;
    for file in ProjectSettings::load(config, cwd).files {
        let path = file.path();
        problems.extend(file.problems.iter().map(|it| format!("{}: {it}", path.display())));
    }
    problems
}

fn missing_paths(config: &Config, cwd: &Path) -> Vec<String> {
    let workspaces = config.workspaces.iter().map(|entry| ("workspaces", &entry.path));
    let dirs = config.subagents.dirs.iter().map(|dir| ("subagents.dirs", dir));
    let files = config.instructions.files.iter().map(|file| ("instructions.files", file));
    let missing = workspaces.chain(dirs).chain(files).filter_map(|(key, written)| {
        let path = config.home.locate(written, cwd);
        (!path.exists()).then(|| format!("{key}: {} does not exist", path.display()))
    });
    missing.collect()
}

impl From<EditError> for AdminError {
    fn from(error: EditError) -> Self {
        use EditError::*;
        let kind = match error {
            BadKey(_) | BadCommand | NotForAgents(_) | WrongShape { .. } => Failure::Usage,
            UnknownKey { .. } | NoSuchItem { .. } => Failure::NotFound,
            Entangled(_) | Stale => Failure::Conflict,
            Redacted | Syntax(_) | Invalid(_) => Failure::Invalid,
            ZeroIsDefault { .. } | OverCeiling { .. } => Failure::Invalid,
            File(_) => Failure::Failed,
        };
        kind.because(error)
    }
}
