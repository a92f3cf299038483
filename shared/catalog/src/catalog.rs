//! The definitions that one workspace sees, and which of them may run.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::{Config, Mode, PermissionMode, ProjectTrust};
use serde::{Deserialize, Serialize};

use crate::builtin::BUILTINS;
use crate::{
    AGENT_FOLDERS, Approvals, Capabilities, Definition, NotApproved, Project, ReceiptError,
    ReceiptKind, ReceiptStore, Scope, Skipped, Tool, discovery,
};

#[derive(Debug)]
pub struct Catalog {
    definitions: BTreeMap<String, Arc<Definition>>,
    /// Those that a later folder replaced, lowest priority first.
    shadowed: Vec<Arc<Definition>>,
    pub skipped: Vec<Skipped>,
    pub approvals: Approvals,
    /// Those of each folder from the repository's root down to the workspace's parent.
    above: Vec<(PathBuf, Approvals)>,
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

/// What a coddy on another machine needs of a definition that the user has approved.
#[derive(Serialize, Deserialize)]
pub struct HandedRole {
    pub name: String,
    pub scope: Scope,
    pub role: String,
    pub model: Option<String>,
    pub fallback_models: Vec<String>,
    pub reasoning: Option<String>,
    /// It, or one above it, names `permission_mode: ask`.
    pub always_asks: bool,
    pub max_turns: u32,
}

impl Approved {
    /// Only the operator's own connection can hand one over.
    pub fn handed(handed: HandedRole) -> Result<Self, String> {
        let HandedRole { name, scope, role, model, fallback_models, reasoning, .. } = handed;
        if !crate::is_valid_name(&name) {
            return Err("the subagent's name is not valid".into());
        }
        Ok(Self(Arc::new(Definition {
            name,
            scope,
            role,
            model,
            fallback_models,
            reasoning,
            permission_mode: handed.always_asks.then_some(PermissionMode::Ask),
            max_turns: Some(handed.max_turns),
            ..Definition::clone(&*Self::plain_job()?)
        })))
    }

    /// The role of the memory run.
    pub fn memory() -> Option<Self> {
        crate::builtin::MEMORY.clone().map(Self)
    }

    /// What a scheduled job runs under when it names no subagent. It is in no catalog.
    pub fn plain_job() -> Result<Self, String> {
        Self::outside_catalog("job", include_bytes!("builtin/job.md"))
    }

    /// What a workflow's session runs under, and so what narrows all of its agents.
    pub fn workflow() -> Result<Self, String> {
        Self::outside_catalog("workflow", include_bytes!("builtin/workflow.md"))
    }

    fn outside_catalog(name: &str, file: &[u8]) -> Result<Self, String> {
        let reading = Definition::read(file, name, Scope::Builtin, None);
        reading.into_result().map(|definition| Self(definition.into()))
    }
}

#[cfg(test)]
impl Approved {
    pub(crate) fn unchecked(definition: Definition) -> Self {
        Self(Arc::new(definition))
    }
}

impl Catalog {
    /// Never fails: whatever gives no definition is in [`Self::skipped`].
    pub fn load(config: &Config, cwd: &Path) -> Self {
        let builtins = BUILTINS.iter().map(|each| (each.name.clone(), each.clone()));
        let mut definitions: BTreeMap<_, _> = builtins.collect();
        let (mut shadowed, mut skipped) = (Vec::new(), Vec::new());
        for folder in discovery::folders(config, cwd) {
            folder.walk_definitions(|path, _, reading| match reading.into_result() {
                Ok(found) => shadowed.extend(definitions.insert(found.name.clone(), found.into())),
                Err(cause) => skipped.push(Skipped { path, cause }),
            });
        }
        let approvals_in = |folder: &Path| Approvals::new(ReceiptKind::Subagent, config, folder);
        let above = discovery::folders_above(config, cwd);
        let above = above.iter().map(|folder| (folder.clone(), approvals_in(folder))).collect();
        Self { definitions, shadowed, skipped, approvals: approvals_in(cwd), above }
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
        self.approvals.policy
    }

    pub fn workspace(&self) -> &Project {
        self.approvals.workspace()
    }

    pub fn receipts(&self) -> ReceiptStore {
        self.approvals.store()
    }

    /// Where an approval of `definition` is kept: with the folder that brings it, so that it holds
    /// in all of that folder's subfolders.
    pub fn approvals_for(&self, definition: &Definition) -> &Approvals {
        let brings_it = |folder: &Path| {
            let below = definition.path.as_ref().and_then(|path| path.strip_prefix(folder).ok());
            let mut places = AGENT_FOLDERS.iter().flat_map(|each| each.definitions);
            below.is_some_and(|below| places.any(|place| below.starts_with(place)))
        };
        let found = self.above.iter().find(|(folder, _)| brings_it(folder));
        found.map_or(&self.approvals, |(_, approvals)| approvals)
    }

    /// The approvals that count in this workspace, its own first.
    pub fn approvals_in_force(&self) -> impl Iterator<Item = &Approvals> {
        std::iter::once(&self.approvals).chain(self.above.iter().map(|(_, approvals)| approvals))
    }

    /// Withdraws every approval of `name` that counts here, and tells whether there was one.
    pub fn revoke(&self, name: &str) -> Result<bool, ReceiptError> {
        self.approvals_in_force().try_fold(false, |was_approved, each| {
            Ok(each.store().revoke(each.workspace(), name)? || was_approved)
        })
    }

    /// Reads the receipts on every call, so an approval reaches a running agent.
    pub fn approve(&self, definition: &Arc<Definition>) -> Result<Approved, NotApproved> {
        let Definition { scope, name, digest, .. } = &**definition;
        if !self.above.iter().any(|(_, above)| above.check(*scope, name, digest).is_ok()) {
            self.approvals.check(*scope, name, digest)?;
        }
        Ok(Approved(definition.clone()))
    }

    /// Every definition with whether it is trusted, on at most one read of the receipts for each folder.
    pub fn with_trust(&self) -> Vec<(&Arc<Definition>, bool)> {
        let receipts =
            LazyCell::new(|| Vec::from_iter(self.approvals_in_force().flat_map(Approvals::read)));
        let is_trusted = |each: &Definition| {
            !self.approvals.gates(each.scope)
                || receipts.iter().any(|all| all.approve(&each.name, &each.digest))
        };
        self.definitions().map(|each| (each, is_trusted(each))).collect()
    }

    /// The command that approves `name`, from any folder and any shell environment.
    pub fn approval_command(&self, name: &str) -> String {
        self.approvals.command(name)
    }

    /// What to say when [`Self::get`] finds nothing.
    pub fn unknown(&self, name: &str) -> String {
        let visible = self.definitions().filter(|each| !each.hidden).map(|each| each.name.clone());
        let known = Vec::from_iter(visible).join(", ");
        let hint = discovery::hint_for_unknown(self.policy(), &self.skipped, "agents");
        format!("unknown subagent {name:?}; the known ones are: {known}{hint}")
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
