//! Where a session's stdio server runs.

use std::path::PathBuf;

use coddy_catalog::McpServer;
use coddy_config::Config;
use coddy_tools::sandbox::Confinement;

use super::Roots;

/// The variables that a server in a sandbox may name. The child could read any other's value.
const HARMLESS_VARIABLES: [&str; 3] = ["HOME", "USER", "PATH"];

pub(crate) struct Venue {
    /// A host path.
    pub workspace: PathBuf,
    pub within: Option<Confinement>,
}

impl Venue {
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
