//! The MCP servers of a session. A chat dials its own when a turn starts, to learn their tools. A
//! child takes the tools from its parent, and dials a server for itself at its first call.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use coddy_catalog::{McpCatalog, McpOrigin, McpServer, McpState, McpTransport};
use coddy_config::Config;
use coddy_store::StoreError;
use coddy_tools::sandbox::Network;
use futures_util::future::join_all;
use parking_lot::Mutex;
use rmcp::{Peer, RoleClient};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Session;
use crate::mcp::{McpTool, Venue, dial, list_tools};

/// How long a person waits for the servers that a prompt starts. A slower one joins at a later prompt.
const FIRST_WAIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Servers {
    links: Mutex<Vec<Arc<Link>>>,
    tools: Mutex<Vec<Arc<McpTool>>>,
}

/// Only a server that is sealed in with a copy may work on it, and so run the child's code.
pub(crate) fn venue(server: &McpServer, session: &Session) -> Venue {
    let is_projects =
        server.origin == McpOrigin::Project && server.transport == McpTransport::Stdio;
    let (owner, within) = match session.sandbox() {
        None => (session, None),
        Some(it) if it.is_sealed() && is_projects => (session, Some(it.with(Network::Loopback))),
        Some(_) => (session.root(), None),
    };
    Venue { workspace: owner.workspace().root().to_owned(), within }
}

/// Whether a child in a copy would reach the user's own files through the server.
pub(crate) fn is_beyond_copy(server: &McpServer, session: &Session) -> bool {
    server.transport == McpTransport::Stdio
        && session.sandbox().is_some()
        && venue(server, session).within.is_none()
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
        for link in self.links.lock().drain(..) {
            link.stop.cancel();
        }
    }

    /// For a child, which takes its tools from its parent.
    pub fn inherit(&self, tools: Vec<Arc<McpTool>>) {
        *self.tools.lock() = tools;
    }

    /// Starts the servers that `session` is to have, and takes their tools.
    pub async fn gather(
        &self,
        session: &Arc<Session>,
        config: &Arc<Config>,
    ) -> Result<(), StoreError> {
        let catalog = McpCatalog::load(config, session.project().root());
        catalog.problems.iter().try_for_each(|problem| session.tell_once(problem))?;
        let waiting = catalog.servers.iter().filter(|(_, state)| *state == McpState::NeedsApproval);
        // A chat hears of them with all else that waits in its folder.
        let is_told = session.is_chat() && session.project().root() == session.opened_in();
        for (server, _) in waiting.filter(|_| !is_told) {
            let name = &server.name;
            session.tell_once(&format!(
                "MCP server {name} comes with this project and is not started. To approve it, run \
                 `coddy mcp trust {name}` in a terminal."
            ))?;
        }
        let wanted = session.clients.runnable_servers(&catalog);
        for server in &wanted {
            for caution in server.cautions(config, session.workspace().root()) {
                session.tell_once(&format!("MCP server {} {caution}", server.name))?;
            }
        }
        let links = self.connect(&wanted, session, config).await;
        let mut tools = Vec::new();
        for link in &links {
            let name = &link.server.name;
            match link.listing.get() {
                Some(Ok(listed)) => tools.extend(listed.iter().cloned()),
                Some(Err(why)) => {
                    session.tell_once(&format!("MCP server {name} is skipped: {why}"))?
                }
                None => session.tell_once(&format!(
                    "MCP server {name} is still starting. Its tools join at a later prompt."
                ))?,
            }
        }
        *self.tools.lock() = tools;
        Ok(())
    }

    pub async fn peer(
        &self,
        server: &McpServer,
        session: &Arc<Session>,
        config: &Config,
    ) -> Result<Peer<RoleClient>, String> {
        self.link(server, session).0.peer(session, config).await
    }

    /// Ends the servers that are no longer wanted, and starts the new ones side by side.
    async fn connect(
        &self,
        wanted: &[McpServer],
        session: &Arc<Session>,
        config: &Arc<Config>,
    ) -> Vec<Arc<Link>> {
        let is_stale = |link: &mut Arc<Link>| !wanted.contains(&link.server);
        for link in self.links.lock().extract_if(.., is_stale) {
            link.stop.cancel();
        }
        let (mut links, mut awaited) = (Vec::new(), Vec::new());
        // Print mode, a job, a detached session and a plain HTTP request may get no later prompt.
        let is_unwatched =
            !session.can_wake() || !session.clients.can_all_be_asked() || session.is_detached();
        for server in wanted {
            let (link, is_new) = self.link(server, session);
            links.push(link.clone());
            let starting = link.starting.clone();
            if is_new {
                let (owner, config) = (session.clone(), config.clone());
                session.spawn(starting.track_future(async move {
                    let listing = link.stop.run_until_cancelled(link.list(&owner, &config)).await;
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
            started.await;
        } else if !awaited.is_empty() {
            let _ = timeout(FIRST_WAIT, started).await;
        }
        links
    }

    /// The session's link to `server`, and whether it is new.
    fn link(&self, server: &McpServer, session: &Session) -> (Arc<Link>, bool) {
        let mut links = self.links.lock();
        if let Some(link) = links.iter().find(|link| link.server == *server) {
            return (link.clone(), false);
        }
        let link = Arc::new(Link {
            server: server.clone(),
            stop: session.closing.child_token(),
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
        let open = |known: &Option<Peer<_>>| known.clone().filter(|it| !it.is_transport_closed());
        if let Some(peer) = open(&*self.peer.lock().await) {
            return Ok(peer);
        }
        let catalog = McpCatalog::load(config, session.project().root());
        if !session.clients.runnable_servers(&catalog).contains(&self.server) {
            return Err("its declaration has changed, or is no longer approved".into());
        }
        let mut known = self.peer.lock().await;
        if let Some(peer) = open(&known) {
            return Ok(peer);
        }
        let connection =
            dial(&self.server, &venue(&self.server, session), config, &self.stop).await?;
        let peer = known.insert(connection.peer().clone()).clone();
        let idle_seconds =
            if session.run().is_none() { config.mcp.idle_timeout_seconds } else { 0 };
        let unused = unused_for(Duration::from_secs(idle_seconds), Arc::downgrade(session));
        session.spawn(connection.keep(self.stop.clone(), unused));
        Ok(peer)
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

/// A server may hold state, such as an open browser, so a chat that someone has open keeps it.
async fn unused_for(period: Duration, chat: Weak<Session>) {
    if period.is_zero() {
        return std::future::pending().await;
    }
    let cursor = || chat.upgrade().map(|chat| chat.cursor());
    loop {
        let before = cursor();
        sleep(period).await;
        // The one reference is the engine's.
        if chat.strong_count() <= 1 && cursor() == before {
            return;
        }
    }
}
