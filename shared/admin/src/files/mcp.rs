//! Listing MCP servers, and the receipts of a project's.

use std::path::PathBuf;

use coddy_catalog::{McpCatalog, McpOrigin, McpServer, McpState, Project, ReceiptStore};
use serde_json::json;

use crate::{AdminError, FileAdmin, McpList, McpRow, Result};

pub fn list(admin: &FileAdmin, cwd: Option<PathBuf>) -> Result<McpList> {
    let McpCatalog { servers, problems } =
        McpCatalog::load(&*admin.config.current()?, &admin.workspace(cwd)?);
    Ok(McpList { items: servers.into_iter().map(row).collect(), problems })
}

pub fn trust(admin: &FileAdmin, cwd: Option<PathBuf>, name: String, digest: &str) -> Result<()> {
    let cwd = admin.workspace(cwd)?;
    let catalog = McpCatalog::load(&*admin.config.current()?, &cwd);
    let (server, state) = (catalog.servers.iter())
        .find(|(server, _)| server.origin == McpOrigin::Project && server.name == name)
        .ok_or_else(|| AdminError::NotFound(format!("the project has no MCP server {name:?}")))?;
    if *state == McpState::Denied {
        let refusal = format!("{name} was not approved: mcp.project_trust is deny");
        return Err(AdminError::Denied(refusal));
    }
    if server.digest() != digest {
        return Err(AdminError::StaleDigest { name, digest: server.digest() });
    }
    let details = [
        ("transport", json!(server.transport.name())),
        ("command", json!(server.command)),
        ("args", json!(server.args)),
        ("env_keys", json!(Vec::from_iter(server.env.keys()))),
        ("url", json!(server.url)),
        ("header_keys", json!(Vec::from_iter(server.headers.keys()))),
        ("reads_env", json!(server.reads_env())),
    ];
    Ok(ReceiptStore::of_mcp(admin.config.home()).grant(
        &Project::of(&cwd),
        &name,
        digest,
        details,
    )?)
}

fn row((server, state): (McpServer, McpState)) -> McpRow {
    let is_local = server.origin == McpOrigin::Project;
    let state = match state {
        McpState::Trusted => "trusted",
        McpState::NeedsApproval => "needs_approval",
        McpState::Denied => "denied",
        McpState::Disabled => "disabled",
    };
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
        transport: server.transport.name().into(),
        state: state.into(),
        digest: server.digest(),
        declaration: is_local.then_some(declaration),
        name: server.name,
    }
}
