//! Lists of tool patterns: an exact name, `*`, or `prefix*`.

use serde::{Deserialize, Serialize};

use crate::Definition;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolFilter {
    /// `None` admits every tool.
    pub(crate) allow: Option<Vec<String>>,
    pub(crate) deny: Vec<String>,
}

impl ToolFilter {
    pub(crate) fn of_definition(definition: &Definition) -> Self {
        Self { allow: definition.tools.clone(), deny: definition.disallowed_tools.clone() }
    }

    /// Most agents have no `mv` and `rm` to name, so those come and go with `write` and `edit`.
    pub fn admits(&self, name: &str) -> bool {
        let is_allowed = |name| self.allow.as_ref().is_none_or(|allow| any_matches(allow, name));
        let is_denied = |name| any_matches(&self.deny, name);
        if !matches!(name, "mv" | "rm") {
            return is_allowed(name) && !is_denied(name);
        }
        (is_allowed(name) || is_allowed("write") && is_allowed("edit"))
            && ![name, "write", "edit"].into_iter().any(is_denied)
    }

    /// Whether its list asks for the tool, by name or by prefix, and does not just take all.
    pub fn asks_for(&self, name: &str) -> bool {
        self.allow.iter().flatten().any(|pattern| pattern != "*" && matches(pattern, name))
    }

    /// Whether its list spells the tool's name out.
    pub fn names(&self, name: &str) -> bool {
        self.allow.iter().flatten().any(|entry| entry == name)
    }

    pub(crate) fn patterns(&self) -> impl Iterator<Item = &str> {
        self.allow.iter().flatten().chain(&self.deny).map(String::as_str)
    }
}

pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

pub fn any_matches(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, name))
}

/// The tools of MCP servers are named `server__tool`.
pub(crate) fn is_mcp_name(name: &str) -> bool {
    name.split_once("__").is_some_and(|(server, tool)| !server.is_empty() && !tool.is_empty())
}
