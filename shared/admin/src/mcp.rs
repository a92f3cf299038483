//! The MCP servers of a workspace, as the admin API shows them.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct McpList {
    pub items: Vec<McpRow>,
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct McpRow {
    pub name: String,
    /// `global` for the home's file, `local` for the project's.
    pub scope: String,
    pub transport: String,
    pub state: coddy_catalog::McpState,
    pub digest: String,
    /// What an approval covers. The home's servers have none, since theirs may hold keys.
    pub declaration: Option<serde_json::Value>,
}
