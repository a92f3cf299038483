//! The MCP servers that a client brings to a session.

use agent_client_protocol_schema::v1::{ErrorCode, McpServer as Offer, Result};
use coddy_catalog::{McpOrigin, McpServer};
use coddy_config::text::{clip, printable};
use serde_json::json;

use super::wire::error;

/// Each may be a process.
const MAX_SERVERS: usize = 64;

/// One that cannot be used is logged, and the session opens without it.
pub(super) fn servers(offers: &[Offer]) -> Result<Vec<McpServer>> {
    if offers.len() > MAX_SERVERS {
        let problem = format!("a session takes {MAX_SERVERS} MCP servers at most; turn some off");
        return Err(error(ErrorCode::InvalidParams, problem));
    }
    let parse = |offer: &Offer| {
        let (name, entry) = McpServer::named_entry(json!(offer));
        let skip = |why: String| {
            tracing::warn!("MCP server {} is skipped: {why}", printable(&clip(&name, 60)));
        };
        McpServer::parse(&name, entry, McpOrigin::Client).map_err(skip).ok()
    };
    Ok(offers.iter().filter_map(parse).collect())
}
