//! The definitions that one workspace sees, and which of them may run.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use coddy_config::text::shell_word;
use coddy_config::{Config, Home, Mode, PermissionMode, ProjectTrust};

use crate::builtin::BUILTINS;
use crate::{
    Capabilities, Definition, Project, ReceiptError, ReceiptKind, ReceiptStore, Scope, Skipped,
    Tool, discovery,
};

#[derive(Debug)]
pub struct Catalog {
    definitions: BTreeMap<String, Arc<Definition>>,
    /// Those that a later folder replaced, lowest priority first.
    shadowed: Vec<Arc<Definition>>,
    pub skipped: Vec<Skipped>,
    policy: ProjectTrust,
    home: Home,
    cwd: PathBuf,
    workspace: OnceLock<Project>,
}

/// A definition that passed the trust check.
#[derive(Debug, Clone)]
pub struct Approved(Arc<Definition>);

impl Deref for Approved {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.0
    }
}

impl Approved {
    /// The role of the memory run.
    pub fn memory() -> Option<Self> {
        crate::builtin::MEMORY.clone().map(Self)
    }

    /// What a scheduled job runs under when it names no subagent. It is in no catalog.
    pub fn plain_job() -> Result<Self, String> {
        let reading =
            Definition::read(include_bytes!("builtin/job.md"), "job", Scope::Builtin, None);
        reading.into_result().map(|definition| Self(definition.into()))
    }
}

#[cfg(test)]
impl Approved {
    pub(crate) fn unchecked(definition: Definition) -> Self {
        Self(Arc::new(definition))
    }
}

/// The refusal for the model. Of the file, it tells only the name.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum NotApproved {
    #[error(
        "subagent {name} comes from a project file that is not approved for this workspace. You \
         cannot approve it. Ask the user to review it and run `{command}` in their own terminal \
         (for a host: with --remote and no --home, or in Settings → Subagents), or to set \
         subagents.project_trust: allow, then try again"
    )]
    NoReceipt { name: String, command: String },
    #[error("subagent {name} comes from a project file, and subagents.project_trust is deny")]
    Denied { name: String },
    #[error("subagent {name} comes from a project file and needs approval, but {error}")]
    Receipts { name: String, error: ReceiptError },
}

impl Catalog {
    /// Never fails: whatever gives no definition is in [`Self::skipped`].
    pub fn load(config: &Config, cwd: &Path) -> Self {
        let builtins = BUILTINS.iter().map(|each| (each.name.clone(), each.clone()));
        let mut definitions: BTreeMap<_, _> = builtins.collect();
        let (mut shadowed, mut skipped) = (Vec::new(), Vec::new());
        for folder in discovery::folders(config, cwd) {
            folder.walk(|path, _, reading| match reading.into_result() {
                Ok(found) => shadowed.extend(definitions.insert(found.name.clone(), found.into())),
                Err(cause) => skipped.push(Skipped { path, cause }),
            });
        }
        Self {
            definitions,
            shadowed,
            skipped,
            policy: config.subagents.project_trust,
            home: config.home.clone(),
            cwd: cwd.to_owned(),
            workspace: OnceLock::new(),
        }
    }

    /// In the order of their names.
    pub fn definitions(&self) -> impl Iterator<Item = &Arc<Definition>> {
        self.definitions.values()
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Definition>> {
        self.definitions.get(&name.to_ascii_lowercase())
    }

    /// The definitions that the one called `name` replaces, the next in line first.
    pub fn shadowed(&self, name: &str) -> Vec<&Arc<Definition>> {
        self.shadowed.iter().rev().filter(|each| each.name.eq_ignore_ascii_case(name)).collect()
    }

    /// The built-in tools that `definition` would get from an unrestricted chat in agent mode.
    pub fn preview(definition: &Definition, config: &Config) -> Vec<&'static str> {
        let chat = Capabilities::root(Mode::Agent, PermissionMode::Bypass, &config.subagents, None);
        let child = chat.narrow_unapproved(definition, &config.subagents);
        Tool::ALL.iter().map(|tool| tool.name()).filter(|name| child.allows(name)).collect()
    }

    pub fn policy(&self) -> ProjectTrust {
        self.policy
    }

    pub fn workspace(&self) -> &Project {
        self.workspace.get_or_init(|| Project::of(&self.cwd))
    }

    pub fn receipts(&self) -> ReceiptStore {
        ReceiptStore::of(ReceiptKind::Subagent, &self.home)
    }

    /// Reads the receipts on every call, so an approval reaches a running agent.
    pub fn approve(&self, definition: &Arc<Definition>) -> Result<Approved, NotApproved> {
        if self.is_gated(definition) {
            let name = definition.name.clone();
            if self.policy == ProjectTrust::Deny {
                return Err(NotApproved::Denied { name });
            }
            match self.receipts().read(self.workspace()) {
                Ok(receipts) if receipts.approve(&name, &definition.digest) => {}
                Ok(_) => {
                    let command = self.approval_command(&name);
                    return Err(NotApproved::NoReceipt { name, command });
                }
                Err(error) => return Err(NotApproved::Receipts { name, error }),
            }
        }
        Ok(Approved(definition.clone()))
    }

    /// Every definition with whether it is trusted, on at most one read of the receipts.
    pub fn with_trust(&self) -> Vec<(&Arc<Definition>, bool)> {
        let receipts = LazyCell::new(|| self.receipts().read(self.workspace()).ok());
        let is_trusted = |each: &Definition| {
            !self.is_gated(each)
                || receipts.as_ref().is_some_and(|all| all.approve(&each.name, &each.digest))
        };
        self.definitions().map(|each| (each, is_trusted(each))).collect()
    }

    /// The command that approves `name`, from any folder and any shell environment.
    pub fn approval_command(&self, name: &str) -> String {
        let command = format!("coddy agents trust {name} --cwd {}", shell_word(&self.cwd));
        if self.home.user.as_ref().is_some_and(|user| user.join(".coddy") == self.home.dir) {
            return command;
        }
        format!("{command} --home {}", shell_word(&self.home.dir))
    }

    fn is_gated(&self, definition: &Definition) -> bool {
        definition.scope == Scope::Project && self.policy != ProjectTrust::Allow
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
