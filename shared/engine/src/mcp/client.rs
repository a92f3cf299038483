//! What coddy tells a server of itself: its name, and the workspace as the one root.

// Revision 2026-07-28 deprecates roots, but they still work and servers ask for them.
#![expect(deprecated)]

use std::path::Path;

use coddy_catalog::{McpServer, McpTransport};
use reqwest::Url;
use rmcp::model::{ClientConfig, Implementation, ListRootsResult, ProtocolVersion, Root};
use rmcp::service::RequestContext;
use rmcp::{ClientHandler, ErrorData, RoleClient};

use super::dial::Opening;

#[derive(Clone, Default)]
pub(crate) struct Roots(Option<Url>);

pub(crate) struct Client {
    pub opening: Opening,
    pub roots: Roots,
}

impl Roots {
    /// A server on another machine has no use for a path on this one.
    pub fn of(server: &McpServer, workspace: &Path) -> Self {
        let is_program = server.transport == McpTransport::Stdio;
        Self(Url::from_file_path(workspace).ok().filter(|_| is_program))
    }

    pub fn list(&self) -> ListRootsResult {
        ListRootsResult::new(self.0.iter().map(|url| Root::new(url.as_str())).collect())
    }
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let mut client = ClientConfig::default();
        client.client_info = Implementation::new("coddy", env!("CARGO_PKG_VERSION"));
        client.capabilities.roots = self.roots.0.is_some().then(Default::default);
        if matches!(self.opening, Opening::Initialize) {
            client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        }
        client
    }

    async fn list_roots(
        &self,
        _: RequestContext<RoleClient>,
    ) -> Result<ListRootsResult, ErrorData> {
        Ok(self.roots.list())
    }
}
