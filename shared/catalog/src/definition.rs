//! What one definition file declares.

mod codex;
mod frontmatter;
mod keys;
mod layout;
mod parse;
mod recovery;
mod restrictions;
mod tool_names;

use std::path::PathBuf;

use coddy_config::{Mode, PermissionMode};
use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

pub(crate) use codex::{is_toml, line_of as line_in_toml};
pub use keys::KEYS;
pub(crate) use layout::Layout;
pub use parse::is_valid_name;
pub(crate) use parse::{MAX_DESCRIPTION_CHARS, Reading, name_from_stem};
pub(crate) use tool_names::{Meaning, meaning};

pub(crate) const MAX_FILE_BYTES: u64 = 256 << 10;

use crate::{CommandScope, Tool, WriteScope};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    Builtin,
    User,
    /// Arrived with the checkout, and follows `subagents.project_trust`.
    Project,
}

/// Read once: trust, tools and role are all decided on this value. `None` inherits.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Definition {
    pub name: String,
    /// One line of at most 200 characters.
    pub description: String,
    pub scope: Scope,
    pub path: Option<PathBuf>,
    /// SHA-256 of the file's bytes, in lowercase hex.
    pub digest: String,
    /// The text of the file.
    pub source: String,
    pub model: Option<String>,
    pub fallback_models: Vec<String>,
    pub reasoning: Option<String>,
    pub mode: Option<Mode>,
    pub permission_mode: Option<PermissionMode>,
    /// An empty list is no tools.
    pub tools: Option<Vec<String>>,
    /// The commands to which `tools` limits its shell.
    pub commands: Option<CommandScope>,
    /// The entries of `tools` that grant nothing, as written.
    pub dropped_tools: Vec<String>,
    pub disallowed_tools: Vec<String>,
    pub spawns: Vec<String>,
    pub max_turns: Option<u32>,
    pub timeout_seconds: Option<u64>,
    pub background: bool,
    pub isolated: bool,
    /// An entry of the user's `runners`.
    pub runner: Option<String>,
    pub write_scope: Option<WriteScope>,
    pub token_budget: Option<u64>,
    /// In US dollars.
    pub cost_budget: Option<f64>,
    pub hidden: bool,
    pub role: String,
    /// What the file says that has no effect.
    pub warnings: Vec<String>,
}

impl Definition {
    /// `tools`, with a limited shell spelled as `run_command(git diff:*)`.
    pub fn shown_tools(&self) -> Option<Vec<String>> {
        let shown = |tool: &String| match &self.commands {
            Some(scope) if tool == Tool::RunCommand.name() => {
                scope.patterns().iter().map(|pattern| format!("{tool}({pattern})")).collect()
            }
            _ => vec![tool.clone()],
        };
        Some(self.tools.as_ref()?.iter().flat_map(shown).collect())
    }
}

/// A file or folder that gave no definition. The cause may quote an unapproved file.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Skipped {
    pub path: PathBuf,
    pub cause: String,
}

#[cfg(test)]
mod tests;
