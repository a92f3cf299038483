//! The MCP servers of a session. A chat dials its own when a turn starts, to learn their tools. A
//! child takes the tools from its parent, and dials a server for itself at its first call.

use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, SystemTime};

use coddy_catalog::{McpCatalog, McpOrigin, McpServer, McpState, McpTransport};
use coddy_config::Config;
use coddy_store::{Event, StoreError};
use coddy_tools::sandbox::Network;
use futures_util::future::join_all;
use parking_lot::Mutex;
use rmcp::{Peer, RoleClient};
use serde_json::Value;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Session;
use crate::mcp::{McpPrompt, McpTool, Request, Venue, dial, logged_in_at, with_remedy};

/// How long a person waits for the servers that a prompt starts. A slower one joins at a later prompt.
const FIRST_WAIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Servers {
    links: Mutex<Vec<Arc<Link>>>,
    tools: Mutex<Vec<Arc<McpTool>>>,
}

/// Only a server that is sealed in with a copy may work on it, and so run the child's code.
fn venue(server: &McpServer, session: &Session) -> Venue {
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
    /// The slash commands of its prompts. No turn waits for them.
    menu: OnceLock<Vec<[String; 3]>>,
    /// The login that it was last dialled with.
    logged_in_at: Mutex<Option<SystemTime>>,
}

impl Servers {
    /// As of the start of the latest turn.
    pub fn tools(&self) -> Vec<Arc<McpTool>> {
        self.tools.lock().clone()
    }

    /// The name, description and hint of each prompt of the servers that have started.
    pub fn menu(&self) -> Vec<[String; 3]> {
        self.links.lock().iter().filter_map(|link| link.menu.get()).flatten().cloned().collect()
    }

    /// For a session that leaves the folder in which they run.
    pub fn end_all(&self) {
        for link in self.links.lock().drain(..) {
            link.stop.cancel();
        }
    }

    /// For a child, which takes its tools from its parent, and for ask mode, which has none.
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
                    let why = with_remedy(why.clone(), &link.server);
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

    /// The answer has the form of a tool's result.
    pub async fn ask(
        &self,
        server: &McpServer,
        request: Request,
        session: &Arc<Session>,
        config: &Config,
    ) -> Result<Value, String> {
        let roots = venue(server, session).roots(server);
        let link = self.link(server, session);
        let answer = async { request.send(&link.peer(session, config).await?, &roots).await };
        answer.await.map_err(|cause| with_remedy(cause, server))
    }

    pub async fn prompts_of(
        &self,
        server: &McpServer,
        session: &Arc<Session>,
        config: &Config,
    ) -> Result<Vec<McpPrompt>, String> {
        self.link(server, session).prompts(session, config).await
    }

    /// Ends each connection that `is_wanted` no more, or whose login has changed.
    pub fn end_stale(
        &self,
        is_wanted: impl Fn(&McpServer) -> bool,
        session: &Session,
        config: &Config,
    ) {
        let links = self.links.lock().clone();
        for link in links {
            let login = logged_in_at(&link.server, &venue(&link.server, session), config);
            if !is_wanted(&link.server) || login != *link.logged_in_at.lock() {
                link.stop.cancel();
                self.links.lock().retain(|other| !Arc::ptr_eq(other, &link));
                if link.menu.get().is_some() {
                    session.feed.show(Event::CommandsChanged);
                }
            }
        }
    }

    /// Ends the servers that are no longer wanted, and starts the new ones side by side.
    async fn connect(
        &self,
        wanted: &[McpServer],
        session: &Arc<Session>,
        config: &Arc<Config>,
    ) -> Vec<Arc<Link>> {
        self.end_stale(|server| wanted.contains(server), session, config);
        let (mut links, mut awaited) = (Vec::new(), Vec::new());
        // Print mode, a job, a detached session and a plain HTTP request may get no later prompt.
        let is_unwatched =
            !session.can_wake() || !session.clients.can_all_be_asked() || session.is_detached();
        for server in wanted {
            let link = self.link(server, session);
            links.push(link.clone());
            let starting = link.starting.clone();
            let is_new = starting.close();
            if is_new {
                session.spawn(link.start(starting.token(), session.clone(), config.clone()));
            }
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

    /// The session's link to `server`.
    fn link(&self, server: &McpServer, session: &Session) -> Arc<Link> {
        let mut links = self.links.lock();
        if let Some(link) = links.iter().find(|link| link.server == *server) {
            return link.clone();
        }
        let link = Arc::new(Link {
            server: server.clone(),
            stop: session.closing.child_token(),
            peer: tokio::sync::Mutex::default(),
            starting: TaskTracker::new(),
            listing: OnceLock::new(),
            menu: OnceLock::new(),
            logged_in_at: Mutex::default(),
        });
        links.push(link.clone());
        link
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
        if let Some(Err(why)) = self.listing.get() {
            return Err(why.clone());
        }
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
        let venue = venue(&self.server, session);
        let login = logged_in_at(&self.server, &venue, config);
        *self.logged_in_at.lock() = login;
        let connection = dial(&self.server, &venue, config, &self.stop).await?;
        let peer = known.insert(connection.peer().clone()).clone();
        let idle_seconds =
            if session.run().is_none() { config.mcp.idle_timeout_seconds } else { 0 };
        let unused = unused_for(Duration::from_secs(idle_seconds), Arc::downgrade(session));
        session.spawn(connection.keep(self.stop.clone(), unused));
        Ok(peer)
    }

    /// Lists the tools while it holds `starting`, and then the prompts.
    async fn start(
        self: Arc<Self>,
        starting: TaskTrackerToken,
        session: Arc<Session>,
        config: Arc<Config>,
    ) {
        let tools =
            async { McpTool::list(&self.server, &self.peer(&session, &config).await?).await };
        let Some(listing) = self.stop.run_until_cancelled(tools).await else { return };
        if self.listing.get_or_init(|| listing).is_err() {
            return self.stop.cancel();
        }
        drop(starting);
        match self.stop.run_until_cancelled(self.prompts(&session, &config)).await {
            Some(Ok(prompts)) if !prompts.is_empty() => {
                self.menu.get_or_init(|| prompts.iter().map(McpPrompt::menu_entry).collect());
                session.feed.show(Event::CommandsChanged);
            }
            Some(Err(why)) => {
                tracing::warn!("MCP server {} offers no prompts: {why}", self.server.name)
            }
            _ => {}
        }
    }

    async fn prompts(
        &self,
        session: &Arc<Session>,
        config: &Config,
    ) -> Result<Vec<McpPrompt>, String> {
        let all =
            async { McpPrompt::all_of(&self.server, &self.peer(session, config).await?).await };
        all.await.map_err(|cause| with_remedy(cause, &self.server))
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
