//! A server's resources. The model reaches them through two more tools of that server, so that
//! rules, definitions and toolsets treat them like its others.

use coddy_config::text::{clip, one_line};
use rmcp::model::{PaginatedRequestParams, Tool, ToolAnnotations, object};
use rmcp::service::ServiceError;
use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};

use super::tool::Purpose;

pub(crate) const READ_RESOURCE: &str = "read_resource";
const MAX_DESCRIPTION_CHARS: usize = 200;

pub(super) fn tools() -> [(Purpose, Tool); 2] {
    let tool = |name, description, schema| {
        Tool::new(name, description, object(schema))
            .annotate(ToolAnnotations::new().read_only(true))
    };
    let list = tool(
        "list_resources",
        "List this server's resources and URI templates.",
        json!({"type": "object", "properties": {"cursor": {"type": "string"}}}),
    );
    let read = tool(
        READ_RESOURCE,
        "Read one of this server's resources.",
        json!({"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]}),
    );
    [(Purpose::ListResources, list), (Purpose::ReadResource, read)]
}

/// The SDKs announce resources for every server, so only a list tells.
pub(super) async fn has_any(peer: &Peer<RoleClient>) -> bool {
    if peer.peer_info().is_none_or(|info| info.capabilities.resources.is_none()) {
        return false;
    }
    let (fixed, templates) =
        tokio::join!(peer.list_resources(None), peer.list_resource_templates(None));
    fixed.is_ok_and(|page| !page.resources.is_empty() || page.next_cursor.is_some())
        || templates.is_ok_and(|page| !page.resource_templates.is_empty())
}

/// One page, as a tool's result. The first has the templates too.
pub(super) async fn list(
    peer: &Peer<RoleClient>,
    cursor: Option<String>,
) -> Result<Value, ServiceError> {
    let templates = match cursor {
        // Many servers have no such method.
        None => peer.list_all_resource_templates().await.unwrap_or_default(),
        Some(_) => Vec::new(),
    };
    let params = cursor.map(|it| PaginatedRequestParams::default().with_cursor(Some(it)));
    let (fixed, next) = match peer.list_resources(params).await {
        Ok(page) => (page.resources, page.next_cursor),
        Err(ServiceError::McpError(_)) if !templates.is_empty() => (Vec::new(), None),
        Err(error) => return Err(error),
    };
    let all = templates.iter().map(|it| json!(it)).chain(fixed.iter().map(|it| json!(it)));
    let mut lines = Vec::from_iter(all.map(|entry| line(&entry)));
    lines.extend(next.map(|cursor| format!("There are more, at cursor {}", json!(cursor))));
    let text = if lines.is_empty() { "There are none.".into() } else { lines.join("\n") };
    Ok(json!({"content": [{"type": "text", "text": text}]}))
}

fn line(entry: &Value) -> String {
    let field = |key| entry[key].as_str().filter(|it| !it.is_empty());
    let about = field("description").map(|it| clip(it, MAX_DESCRIPTION_CHARS));
    let fields = ["uri", "uriTemplate", "name", "mimeType"].into_iter().filter_map(field);
    Vec::from_iter(fields.chain(about.as_deref()).map(one_line)).join(" | ")
}

/// What was read, as a tool's result.
pub(super) fn as_result(read: &Value) -> Value {
    let block = |content: &Value| match content["mimeType"].as_str().unwrap_or("binary") {
        _ if content["text"].is_string() => json!({"type": "text", "text": content["text"]}),
        kind if kind.starts_with("image/") => json!({"type": "image", "data": content["blob"]}),
        kind => json!({"type": clip(kind, 100)}),
    };
    json!({"content": Vec::from_iter(read["contents"].as_array().into_iter().flatten().map(block))})
}
