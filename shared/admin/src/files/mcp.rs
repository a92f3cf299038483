//! Listing MCP servers, and the receipts of a project's.

use std::path::{Path, PathBuf};

use coddy_catalog::{McpCatalog, McpOrigin, McpServer, McpState, Project, ReceiptStore};
use coddy_config::Config;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{AdminError, Failure, ReceiptKind, Result};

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

pub fn trust(config: &Config, cwd: &Path, name: &str, digest: &str) -> Result<()> {
    let catalog = McpCatalog::load(config, cwd);
    let (server, state) = (catalog.servers.iter())
        .find(|(server, _)| server.origin == McpOrigin::Project && server.name == name)
        .ok_or_else(|| {
            Failure::NotFound.because(format!("the project has no MCP server {name:?}"))
        })?;
    if *state == McpState::Denied {
        let refusal = format!("{name} was not approved: mcp.project_trust is deny");
        return Err(Failure::Refused.because(refusal));
    }
    if server.digest() != digest {
        return Err(AdminError::StaleDigest(name.into(), server.digest()));
    }
    let details = [
        ("transport", json!(server.transport.to_string())),
        ("command", json!(server.command)),
        ("args", json!(server.args)),
        ("env_keys", json!(Vec::from_iter(server.env.keys()))),
        ("url", json!(server.url)),
        ("header_keys", json!(Vec::from_iter(server.headers.keys()))),
        ("reads_env", json!(server.reads_env())),
    ];
    let receipts = ReceiptStore::of(ReceiptKind::Mcp, &config.home);
    Ok(receipts.grant(&Project::of(server.declared_in(cwd)), name, digest, details)?)
}

/// Where the approval of `name` is kept.
pub fn folder_of(config: &Config, cwd: &Path, name: &str) -> PathBuf {
    let servers = McpCatalog::load(config, cwd).servers;
    let found = servers.iter().rfind(|(server, _)| server.name == name);
    found.map_or(cwd, |(server, _)| server.declared_in(cwd)).to_owned()
}

pub fn row((server, state): (McpServer, McpState)) -> McpRow {
    let is_local = server.origin == McpOrigin::Project;
    let declaration = json!({
        "command": server.command,
        "args": server.args,
        "env": server.env,
        "cwd": server.cwd,
        "url": server.url,
        "headers": server.headers,
        "reads_env": server.reads_env(),
    });
    McpRow {
        scope: if is_local { "local" } else { "global" }.into(),
        transport: server.transport.to_string(),
        state,
        digest: server.digest(),
        declaration: is_local.then_some(declaration),
        name: server.name,
    }
}
