//! The catalog of a workspace, and its approvals.

use std::ops::Not;
use std::path::Path;
use std::sync::Arc;

use coddy_catalog::{Approvals, Catalog, Definition, Scope, Skipped};
use coddy_config::{Config, Mode, PermissionMode, ProjectTrust};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AdminError, Failure, LastApproval, Result, SubagentDetail};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "object", rename = "coddy.subagent_list")]
pub struct SubagentList {
    pub workspace: String,
    /// In a linked git worktree, the folder for which approvals are kept.
    pub main_checkout: Option<String>,
    pub policy: ProjectTrust,
    /// In the order of their names.
    pub items: Vec<Subagent>,
    pub skipped: Vec<SkippedFile>,
    /// Why the receipt file approves nothing.
    pub receipt_error: Option<String>,
    /// The command that approves a definition, with `<name>` to fill in.
    pub approval_command: String,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Subagent {
    pub name: String,
    pub description: String,
    pub scope: Scope,
    pub path: Option<String>,
    pub digest: String,
    pub model: Option<String>,
    pub reasoning: Option<String>,
    pub mode: Option<Mode>,
    pub builtin: bool,
    pub hidden: bool,
    pub trust: Trust,
    pub trusted: bool,
    pub needs_approval: bool,
    /// It needs approval, and another text of it has one.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub changed_since_approval: bool,
    pub tools: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disallowed_tools: Vec<String>,
    pub permission_mode: Option<PermissionMode>,
    pub timeout_seconds: Option<u64>,
    pub max_turns: Option<u32>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub background: bool,
    pub isolation: Option<String>,
    pub runner: Option<String>,
    pub write_scope: Option<Vec<String>>,
    pub token_budget: Option<u64>,
    pub cost_budget: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spawns: Vec<String>,
    pub role_bytes: usize,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Trust {
    Trusted,
    NeedsApproval,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkippedFile {
    pub path: String,
    pub cause: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "object", rename = "coddy.subagent")]
pub struct Approval {
    pub item: Subagent,
    /// The file that holds the receipt.
    pub receipt: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "object", rename = "coddy.subagent")]
pub struct Revocation {
    /// Absent when a receipt was all that was left of the definition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<Subagent>,
    /// Whether there was a receipt.
    pub revoked: bool,
}

impl Subagent {
    pub(crate) fn new(definition: &Definition, trusted: bool) -> Self {
        Self {
            name: definition.name.clone(),
            description: definition.description.clone(),
            scope: definition.scope,
            path: definition.path.as_deref().map(path_text),
            digest: definition.digest.clone(),
            model: definition.model.clone(),
            reasoning: definition.reasoning.clone(),
            mode: definition.mode,
            builtin: definition.scope == Scope::Builtin,
            hidden: definition.hidden,
            trust: if trusted { Trust::Trusted } else { Trust::NeedsApproval },
            trusted,
            needs_approval: !trusted,
            changed_since_approval: false,
            tools: definition.shown_tools(),
            disallowed_tools: definition.disallowed_tools.clone(),
            permission_mode: definition.permission_mode,
            timeout_seconds: definition.timeout_seconds,
            max_turns: definition.max_turns,
            background: definition.background,
            write_scope: definition.write_scope.as_ref().map(coddy_catalog::WriteScope::globs),
            token_budget: definition.token_budget,
            cost_budget: definition.cost_budget,
            isolation: definition.isolated.then(|| "worktree".to_owned()),
            runner: definition.runner.clone(),
            spawns: definition.spawns.clone(),
            role_bytes: definition.role.len(),
            warnings: definition.warnings.clone(),
        }
    }
}

impl From<&Skipped> for SkippedFile {
    fn from(Skipped { path, cause }: &Skipped) -> Self {
        Self { path: path_text(path), cause: cause.clone() }
    }
}

/// Paths travel as text, so that one odd file name cannot fail a whole reply.
pub(crate) fn path_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

pub fn list(config: &Config, cwd: &Path) -> SubagentList {
    let catalog = Catalog::load(config, cwd);
    let workspace = catalog.workspace();
    let items = catalog.with_trust().into_iter();
    SubagentList {
        workspace: path_text(&workspace.checkout),
        main_checkout: workspace.is_linked_worktree().then(|| path_text(&workspace.key)),
        policy: catalog.policy(),
        items: items.map(|(definition, trusted)| row(&catalog, definition, trusted)).collect(),
        skipped: catalog.skipped.iter().map(SkippedFile::from).collect(),
        receipt_error: catalog.receipts().read(workspace).err().map(|error| error.to_string()),
        approval_command: catalog.approval_command("<name>"),
    }
}

pub fn show(config: &Config, cwd: &Path, name: &str) -> Result<SubagentDetail> {
    let catalog = Catalog::load(config, cwd);
    let definition = find(&catalog, name)?;
    let shadowed = catalog.shadowed(&definition.name);
    let tools = Catalog::preview(definition, config);
    Ok(SubagentDetail {
        item: item(&catalog, definition),
        effective_tools: tools.into_iter().map(Into::into).collect(),
        shadows: shadowed.into_iter().map(|each| item(&catalog, each)).collect(),
        role: definition.role.clone(),
        source: definition.source.clone(),
        last_approval: LastApproval::of(
            catalog.approvals_for(definition),
            &definition.name,
            &definition.digest,
            &definition.source,
        ),
        receipt_error: catalog.approvals.read().err().map(|error| error.to_string()),
    })
}

pub fn trust(catalog: &Catalog, name: &str, digest: Option<String>) -> Result<Approval> {
    let definition = find(catalog, name)?;
    let mut item = Subagent::new(definition, true);
    if item.scope != Scope::Project {
        let problem = format!("{} is a {} definition and needs no approval", item.name, item.scope);
        return Err(Failure::Usage.because(problem));
    }
    let Subagent { name, digest: actual, path, .. } = &item;
    let warning =
        grant(catalog.approvals_for(definition), name, actual, digest, path, &definition.source)?;
    item.warnings.extend(warning);
    Ok(Approval { item, receipt: path_text(catalog.receipts().file()) })
}

/// Writes the receipt, unless another digest was `shown`. It may return a warning.
pub(super) fn grant(
    approvals: &Approvals,
    name: &str,
    digest: &str,
    shown: Option<String>,
    path: &Option<String>,
    source: &str,
) -> Result<Option<String>> {
    if shown.is_some_and(|shown| !shown.eq_ignore_ascii_case(digest)) {
        return Err(AdminError::StaleDigest(name.into(), digest.into()));
    }
    let store = approvals.store();
    store.grant(approvals.workspace(), name, digest, [("path", path.clone().into())])?;
    let unkept = store.keep_copy(digest, source).err();
    Ok(unkept.map(|error| format!("no copy was kept to compare later versions with: {error}")))
}

pub fn untrust(catalog: &Catalog, name: &str) -> Result<Revocation> {
    let revoked = catalog.revoke(&name.to_ascii_lowercase())?;
    let item = catalog.get(name).map(|each| item(catalog, each));
    if item.is_none() && !revoked {
        return Err(unknown(catalog, name));
    }
    Ok(Revocation { item, revoked })
}

pub fn find<'a>(catalog: &'a Catalog, name: &str) -> Result<&'a Arc<Definition>> {
    catalog.get(name).ok_or_else(|| unknown(catalog, name))
}

pub fn item(catalog: &Catalog, definition: &Arc<Definition>) -> Subagent {
    row(catalog, definition, catalog.approve(definition).is_ok())
}

fn row(catalog: &Catalog, definition: &Definition, trusted: bool) -> Subagent {
    let Definition { name, digest, .. } = definition;
    let receipts = (!trusted).then(|| catalog.approvals_for(definition).read().ok()).flatten();
    let last = receipts.as_ref().and_then(|receipts| receipts.last(name, digest));
    let changed_since_approval = last.is_some_and(|last| last.digest != *digest);
    Subagent { changed_since_approval, ..Subagent::new(definition, trusted) }
}

fn unknown(catalog: &Catalog, name: &str) -> AdminError {
    Failure::NotFound.because(catalog.unknown(name))
}
