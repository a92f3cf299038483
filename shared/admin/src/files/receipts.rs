//! The receipts of every workspace, and whether each still approves anything.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use coddy_catalog::{Catalog, HookTrust, Hooks, Jobs, McpCatalog, McpOrigin, Scope};
use coddy_catalog::{Project, ProjectSettings, Receipt, ReceiptStore, Workflows};
use coddy_config::{Config, ProjectTrust, canonical, folders_between, project_top};
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::subagents::path_text;
use crate::{Failure, FileAdmin, ReceiptKind, Result};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "object", rename = "coddy.receipt_list")]
pub struct ReceiptList {
    pub items: Vec<ReceiptStatus>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReceiptStatus {
    pub kind: ReceiptKind,
    #[serde(flatten)]
    pub receipt: Receipt,
    pub state: ReceiptState,
    pub stale: bool,
}

/// From the most alive to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReceiptState {
    Current,
    /// The workspace cannot be read, or the policy forbids it.
    Unchecked,
    Changed,
    NoDefinition,
    NoWorkspace,
}

/// The name and digest of all that a project declares of one kind.
type Declared = Vec<(String, String)>;

pub fn list(admin: &FileAdmin, cwd: Option<PathBuf>) -> Result<ReceiptList> {
    let config = admin.config.current()?;
    // An approval of a subagent or of settings also holds in the subfolders of the one that it is kept for.
    let keys = cwd.map(|cwd| {
        let cwd = canonical(&cwd);
        let folders = folders_between(project_top(&cwd, &config.home), &cwd);
        Vec::from_iter(folders.into_iter().map(key_of))
    });
    let mut items = Vec::new();
    for kind in ReceiptKind::iter() {
        let mut projects = HashMap::new();
        let status = |receipt: Receipt| {
            // An approval given in a linked worktree counts in the main checkout too.
            let folders = receipt.checkout.iter().chain([&receipt.workspace]);
            let states = folders.map(|folder| {
                let read = || declared(kind, &config, folder.as_ref());
                match projects.entry(folder.clone()).or_insert_with(read) {
                    Ok(declared) => state_in(declared, &receipt),
                    Err(state) => *state,
                }
            });
            let state = states.min().unwrap_or(ReceiptState::Unchecked);
            ReceiptStatus { kind, receipt, state, stale: state > ReceiptState::Unchecked }
        };
        let all = ReceiptStore::of(kind, &config.home).all()?.into_iter();
        let chosen = all.filter(|receipt| match &keys {
            Some(keys) if matches!(kind, ReceiptKind::Subagent | ReceiptKind::Settings) => {
                keys.contains(&receipt.workspace)
            }
            Some(keys) => keys.last() == Some(&receipt.workspace),
            None => true,
        });
        items.extend(chosen.map(status));
    }
    Ok(ReceiptList { items })
}

pub fn revoke(
    admin: &FileAdmin,
    cwd: Option<PathBuf>,
    name: Option<String>,
) -> Result<ReceiptList> {
    let mut list = list(admin, cwd)?;
    if let Some(name) = name {
        list.items.retain(|item| item.receipt.name.eq_ignore_ascii_case(&name));
        if list.items.is_empty() {
            return Err(Failure::NotFound.because(format!(
                "{name:?} has no receipt there; `receipts list` shows each one's workspace, which \
                 --cwd selects"
            )));
        }
    }
    delete(admin, list)
}

/// Only these very receipts, so an approval given in the meantime stays.
pub fn delete(admin: &FileAdmin, list: ReceiptList) -> Result<ReceiptList> {
    for items in list.items.chunk_by(|a, b| a.kind == b.kind) {
        let store = ReceiptStore::of(items[0].kind, admin.config.home());
        store.remove(&items.iter().map(|item| &item.receipt).collect())?;
    }
    Ok(list)
}

/// A folder that is gone is resolved as far as it still exists.
fn key_of(cwd: &Path) -> String {
    let existing = cwd.ancestors().find(|each| each.exists()).unwrap_or(cwd);
    let mut key = Project::of(existing).key;
    key.extend(cwd.iter().skip(existing.iter().count()));
    path_text(&key)
}

fn declared(kind: ReceiptKind, config: &Config, folder: &Path) -> Result<Declared, ReceiptState> {
    if !folder.try_exists().map_err(|_| ReceiptState::Unchecked)? {
        return Err(ReceiptState::NoWorkspace);
    }
    match kind {
        ReceiptKind::Subagent if config.subagents.project_trust != ProjectTrust::Deny => {
            let catalog = Catalog::load(config, folder);
            let all = catalog.definitions().flat_map(|it| [vec![it], catalog.shadowed(&it.name)]);
            let own = all.flatten().filter(|it| it.scope == Scope::Project);
            Ok(own.map(|it| (it.name.clone(), it.digest.clone())).collect())
        }
        ReceiptKind::Mcp if config.mcp.project_trust != ProjectTrust::Deny => {
            let all = McpCatalog::load(config, folder).servers.into_iter();
            let own = all.filter(|(it, _)| it.origin == McpOrigin::Project);
            Ok(own.map(|(it, _)| (it.name.clone(), it.digest())).collect())
        }
        ReceiptKind::Hooks
            if config.hooks.enable && config.hooks.project_trust != ProjectTrust::Deny =>
        {
            let all = Hooks::load(config, folder).files.into_iter();
            let own = all.filter(|it| it.trust != HookTrust::User);
            Ok(own.map(|it| (it.name, it.digest)).collect())
        }
        ReceiptKind::Job if config.scheduler.project_trust != ProjectTrust::Deny => {
            let all = Jobs::load(config, folder).jobs.into_iter();
            let own = all.filter(|it| it.scope == Scope::Project);
            Ok(own.map(|it| (it.id, it.digest)).collect())
        }
        ReceiptKind::Workflow if config.subagents.project_trust != ProjectTrust::Deny => {
            let all = Workflows::load(config, folder);
            let own = all.files().filter(|it| it.scope == Scope::Project);
            Ok(own.map(|it| (it.name.clone(), it.digest.clone())).collect())
        }
        ReceiptKind::Settings if config.tools.project_trust != ProjectTrust::Deny => {
            let all = ProjectSettings::load(config, folder).files.into_iter();
            let own = all.filter(|it| it.folder == folder);
            Ok(own.map(|it| (it.name.into(), it.digest)).collect())
        }
        _ => Err(ReceiptState::Unchecked),
    }
}

fn state_in(declared: &Declared, receipt: &Receipt) -> ReceiptState {
    let named = declared.iter().filter(|(name, _)| name.eq_ignore_ascii_case(&receipt.name));
    let states = named.map(|(_, digest)| {
        if *digest == receipt.digest { ReceiptState::Current } else { ReceiptState::Changed }
    });
    states.min().unwrap_or(ReceiptState::NoDefinition)
}
