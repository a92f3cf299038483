//! Where a session's stdio server runs.

use std::path::PathBuf;

use coddy_catalog::{McpOrigin, McpServer, McpTransport};
use coddy_config::Config;
use coddy_tools::sandbox::{Confinement, Network};

use super::Roots;
use crate::Session;

/// The variables that a server in a sandbox may name. The child could read any other's value.
const HARMLESS_VARIABLES: [&str; 3] = ["HOME", "USER", "PATH"];

pub(crate) struct Venue {
    /// A host path.
    pub workspace: PathBuf,
    pub within: Option<Confinement>,
}

impl Venue {
    /// Only a server that is sealed in with a copy may work on it, and so run the child's code.
    pub fn of(server: &McpServer, session: &Session) -> Self {
        let is_projects =
            server.origin == McpOrigin::Project && server.transport == McpTransport::Stdio;
        let (owner, within) = match session.sandbox() {
            None => (session, None),
            Some(it) if it.is_sealed() && is_projects => {
                (session, Some(it.with(Network::Loopback)))
            }
            Some(_) => (session.root(), None),
        };
        Self { workspace: owner.workspace().root().to_owned(), within }
    }

    /// Whether a child in a copy would reach the user's own files through the server.
    pub fn is_beyond_copy(server: &McpServer, session: &Session) -> bool {
        server.transport == McpTransport::Stdio
            && session.sandbox().is_some()
            && Self::of(server, session).within.is_none()
    }

    pub fn roots(&self, server: &McpServer) -> Roots {
        Roots::of(server, &self.seen())
    }

    pub fn expand(&self, server: &McpServer, config: &Config) -> McpServer {
        let is_passed = |name: &str| self.within.is_none() || HARMLESS_VARIABLES.contains(&name);
        server.expanded(config, &self.seen(), &is_passed)
    }

    fn seen(&self) -> PathBuf {
        let seen = self.within.as_ref().map(|it| it.sandbox.seen(&self.workspace));
        seen.unwrap_or_else(|| self.workspace.clone())
    }
}
