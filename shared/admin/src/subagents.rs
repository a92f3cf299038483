//! The catalog as clients see it. An absent bound is inherited, and a list never has the role.

use std::ops::Not;
use std::path::Path;

use coddy_catalog::{Definition, Scope};
use coddy_config::{Mode, PermissionMode, ProjectTrust};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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
    pub tools: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disallowed_tools: Vec<String>,
    pub permission_mode: Option<PermissionMode>,
    pub timeout_seconds: Option<u64>,
    pub max_turns: Option<u32>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub background: bool,
    pub isolation: Option<String>,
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
            tools: definition.tools.clone(),
            disallowed_tools: definition.disallowed_tools.clone(),
            permission_mode: definition.permission_mode,
            timeout_seconds: definition.timeout_seconds,
            max_turns: definition.max_turns,
            background: definition.background,
            write_scope: definition.write_scope.as_ref().map(coddy_catalog::WriteScope::globs),
            token_budget: definition.token_budget,
            cost_budget: definition.cost_budget,
            isolation: definition.isolated.then(|| "worktree".to_owned()),
            spawns: definition.spawns.clone(),
            role_bytes: definition.role.len(),
            warnings: definition.warnings.clone(),
        }
    }
}

/// Paths travel as text, so that one odd file name cannot fail a whole reply.
pub(crate) fn path_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
