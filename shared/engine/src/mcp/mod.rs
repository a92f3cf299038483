//! The MCP servers of a session. A chat dials its own when a turn starts, to learn their tools. A
//! child takes the tools from its parent, and dials a server for itself at its first call.

mod call;
mod client;
mod dial;
#[cfg(test)]
mod tests;
mod tool;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use coddy_catalog::{McpCatalog, McpServer, McpState};
use coddy_config::{Config, Mode};
use coddy_store::StoreError;
use futures_util::future::join_all;
use parking_lot::Mutex;
use rmcp::{Peer, RoleClient};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::dial::{dial, list_tools};
pub(crate) use self::tool::McpTool;
use crate::Session;
use crate::turn::Turn;

/// How long a person waits for the servers that a prompt starts. A slower one joins at a later prompt.
const FIRST_WAIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Servers {
    of_client: Mutex<Vec<McpServer>>,
    links: Mutex<Vec<Arc<Link>>>,
    tools: Mutex<Vec<Arc<McpTool>>>,
}

/// One session's own connection to one server.
struct Link {
    server: McpServer,
    stop: CancellationToken,
    peer: tokio::sync::Mutex<Option<Peer<RoleClient>>>,
    /// Holds the task that fills `listing`, while it runs.
    starting: TaskTracker,
    listing: OnceLock<Result<Vec<Arc<McpTool>>, String>>,
}

impl Servers {
    /// As of the start of the latest turn.
    pub fn tools(&self) -> Vec<Arc<McpTool>> {
        self.tools.lock().clone()
    }

    /// For a session that leaves the folder in which they run.
    pub fn end_all(&self) {
        self.links.lock().drain(..).for_each(|link| link.stop.cancel());
    }
}

impl Session {
    /// The servers that the client brings. They start at the next prompt.
    pub fn set_mcp_servers(&self, servers: Vec<McpServer>) {
        *self.mcp.of_client.lock() = servers;
    }

    fn runnable_servers(&self, catalog: &McpCatalog) -> Vec<McpServer> {
        catalog.runnable(&self.root().mcp.of_client.lock())
    }

    /// Print mode, a job, a detached session and a plain HTTP request may get no later prompt.
    fn is_unwatched(&self) -> bool {
        !self.can_wake() || self.has_unaskable_client() || self.is_detached()
    }

    /// The session's link to `server`, and whether it is new.
    fn link(&self, server: &McpServer) -> (Arc<Link>, bool) {
        let mut links = self.mcp.links.lock();
        if let Some(link) = links.iter().find(|link| link.server == *server) {
            return (link.clone(), false);
        }
        let link = Arc::new(Link {
            server: server.clone(),
            stop: self.closing.child_token(),
            peer: tokio::sync::Mutex::default(),
            starting: TaskTracker::new(),
            listing: OnceLock::new(),
        });
        links.push(link.clone());
        (link, true)
    }
}

/// A session may be forgotten without being closed.
impl Drop for Link {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

impl Link {
    /// Dials if there is no connection yet, or no longer one.
    async fn peer(
        &self,
        session: &Arc<Session>,
        config: &Config,
    ) -> Result<Peer<RoleClient>, String> {
        let mut known = self.peer.lock().await;
        if let Some(peer) = known.as_ref().filter(|peer| !peer.is_transport_closed()) {
            return Ok(peer.clone());
        }
        let catalog = McpCatalog::load(config, session.workspace().root());
        if !session.runnable_servers(&catalog).contains(&self.server) {
            return Err("its declaration has changed, or is no longer approved".into());
        }
        Ok(known.insert(dial(&self.server, session, config, &self.stop).await?).clone())
    }

    async fn list(
        &self,
        session: &Arc<Session>,
        config: &Config,
    ) -> Result<Vec<Arc<McpTool>>, String> {
        let peer = self.peer(session, config).await?;
        let info = peer.peer_info();
        let instructions = info.as_ref().and_then(|info| info.instructions.as_deref());
        McpTool::all_of(&self.server, instructions, list_tools(&peer).await?)
    }
}

impl Turn {
    /// Settles the MCP tools of this turn.
    pub(crate) async fn gather_mcp_tools(&self) -> Result<(), StoreError> {
        let session = &self.session;
        // A job's session has no tools to hand down, so its run finds them as a chat does.
        let tools = match session.delegation.as_ref().filter(|run| run.parent.job.is_none()) {
            Some(run) if run.worktree.get().is_some() => {
                let catalog = McpCatalog::load(&self.config, session.workspace().root());
                let (declared, mut tools) =
                    (session.runnable_servers(&catalog), run.parent.mcp.tools());
                tools.retain(|tool| declared.contains(&tool.server));
                tools
            }
            Some(run) => run.parent.mcp.tools(),
            None if self.settings.mode == Mode::Ask => Vec::new(),
            None => {
                let catalog = McpCatalog::load(&self.config, session.workspace().root());
                self.report_catalog(&catalog)?;
                let servers = session.runnable_servers(&catalog);
                for server in &servers {
                    for caution in server.cautions(&self.config, session.workspace().root()) {
                        session.tell_once(&format!("MCP server {} {caution}", server.name))?;
                    }
                }
                let links = self.connect(&servers).await;
                self.tools_of(&links)?
            }
        };
        *session.mcp.tools.lock() = tools;
        Ok(())
    }

    fn report_catalog(&self, catalog: &McpCatalog) -> Result<(), StoreError> {
        catalog.problems.iter().try_for_each(|problem| self.session.tell_once(problem))?;
        let waiting = catalog.servers.iter().filter(|(_, state)| *state == McpState::NeedsApproval);
        for (server, _) in waiting {
            let name = &server.name;
            self.session.tell_once(&format!(
                "MCP server {name} comes with this project and is not started. To approve it, run \
                 `coddy mcp trust {name}` in a terminal."
            ))?;
        }
        Ok(())
    }

    /// Ends the servers that are no longer wanted, and starts the new ones side by side.
    async fn connect(&self, wanted: &[McpServer]) -> Vec<Arc<Link>> {
        let is_stale = |link: &mut Arc<Link>| !wanted.contains(&link.server);
        self.session.mcp.links.lock().extract_if(.., is_stale).for_each(|link| link.stop.cancel());
        let (mut links, mut awaited) = (Vec::new(), Vec::new());
        let is_unwatched = self.session.is_unwatched();
        for server in wanted {
            let (link, is_new) = self.session.link(server);
            links.push(link.clone());
            let starting = link.starting.clone();
            if is_new {
                let (session, config) = (self.session.clone(), self.config.clone());
                self.session.spawn(starting.track_future(async move {
                    let listing = link.stop.run_until_cancelled(link.list(&session, &config)).await;
                    if listing.is_some_and(|all| link.listing.get_or_init(|| all).is_err()) {
                        link.stop.cancel();
                    }
                }));
            }
            starting.close();
            if is_new || is_unwatched {
                awaited.push(starting);
            }
        }
        let started = join_all(awaited.iter().map(TaskTracker::wait));
        if is_unwatched {
            // Each step of a start has a limit of its own.
            self.cancel.run_until_cancelled(started).await;
        } else if !awaited.is_empty() {
            self.cancel.run_until_cancelled(timeout(FIRST_WAIT, started)).await;
        }
        links
    }

    fn tools_of(&self, links: &[Arc<Link>]) -> Result<Vec<Arc<McpTool>>, StoreError> {
        let mut tools = Vec::new();
        for link in links {
            let name = &link.server.name;
            match link.listing.get() {
                Some(Ok(listed)) => tools.extend(listed.iter().cloned()),
                Some(Err(why)) => {
                    self.session.tell_once(&format!("MCP server {name} is skipped: {why}"))?
                }
                None => self.session.tell_once(&format!(
                    "MCP server {name} is still starting. Its tools join at a later prompt."
                ))?,
            }
        }
        Ok(tools)
    }
}
