//! What all sessions of a process share, and their way in and out of memory.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use coddy_config::{Config, ConfigSource};
use coddy_model::Providers;
use coddy_store::{Bundle, Page, Query, SessionId, SessionMeta, Sessions};
use coddy_tools::Workspace;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::activity::Activities;
use super::disk_queue::DiskQueue;
use super::provider_state::ProviderState;
use super::tasks::{Slots, TaskView};
use super::{AdmittedTurn, Connector, Kind, recovery};
use crate::error::or_warn;
use crate::{EngineError, Result, Session};

const KEPT_CHATS: usize = 64;
const MAX_OPEN_CHATS: usize = 4096;
/// An editor may load an empty thread again days later.
const UNUSED_CHAT_AGE: Duration = Duration::from_secs(14 * 24 * 60 * 60);
const MAX_REMEMBERED_WARNINGS: usize = 1024;

/// Admits a chat's next turn. It is handed in, since the turn loop stands above the sessions.
pub(crate) type ChatTurns = fn(&Arc<Session>) -> Result<AdmittedTurn>;

pub struct Engine {
    pub(super) admit_chat_turn: ChatTurns,
    config: Arc<ConfigSource>,
    chats: Mutex<HashMap<SessionId, Arc<Session>>>,
    warned: Mutex<HashSet<String>>,
    /// Those that earlier versions stored.
    old_children: OnceLock<HashSet<SessionId>>,
    pub(crate) providers: Providers,
    pub activities: Activities,
    /// For a host: someone may come to answer a request, although no surface shows it now.
    pub keeps_requests_waiting: AtomicBool,
    pub(crate) provider_state: ProviderState,
    pub(crate) slots: Slots,
    /// Memory runs take no slot from the model's own tasks.
    pub(crate) memory_slots: Slots,
    /// Apart from `slots`, so that a server takes no child's place.
    pub(crate) command_slots: Slots,
    /// By name. A runner's children take no place of this machine's.
    pub(crate) runner_slots: Mutex<HashMap<String, Slots>>,
    /// Without one, no runner can be used.
    pub connector: OnceLock<&'static dyn Connector>,
    pub(crate) disk_queue: DiskQueue,
    /// Every turn, run and disk job, so that shutdown can wait for them.
    pub(crate) work: TaskTracker,
    /// The root of the tree of cancellation tokens.
    pub(crate) draining: CancellationToken,
}

impl Engine {
    pub(crate) fn new(config: Arc<ConfigSource>, admit_chat_turn: ChatTurns) -> Arc<Self> {
        let work = TaskTracker::new();
        Arc::new(Self {
            admit_chat_turn,
            config,
            chats: Mutex::default(),
            warned: Mutex::default(),
            old_children: OnceLock::new(),
            providers: Providers::default(),
            activities: Activities::default(),
            keeps_requests_waiting: AtomicBool::new(false),
            provider_state: ProviderState::default(),
            slots: Slots::default(),
            memory_slots: Slots::default(),
            command_slots: Slots::default(),
            runner_slots: Mutex::default(),
            connector: OnceLock::new(),
            disk_queue: DiskQueue::new(work.clone()),
            work,
            draining: CancellationToken::new(),
        })
    }

    pub fn config(&self) -> Result<Arc<Config>> {
        Ok(self.config.current()?)
    }

    pub fn config_source(&self) -> &Arc<ConfigSource> {
        &self.config
    }

    pub fn new_session(self: &Arc<Self>, cwd: &Path) -> Result<Arc<Session>> {
        self.new_session_named(SessionId::mint(), cwd)
    }

    /// Opens a session in the folder that it last worked in.
    pub fn reopen_session(self: &Arc<Self>, id: &str) -> Result<Arc<Session>> {
        let bundle = self.find(id)?;
        let cwd = bundle.meta()?.cwd;
        // A child is only read, so it does not matter that its worktree may be gone.
        let existing = cwd.ancestors().find(|folder| folder.is_dir());
        self.open_session(id, existing.filter(|_| bundle.parent().is_some()).unwrap_or(&cwd))
    }

    /// For a client that names its sessions itself.
    pub fn reopen_or_start(self: &Arc<Self>, id: SessionId, cwd: &Path) -> Result<Arc<Session>> {
        let store = self.store()?;
        let may_exist = store.chat(id.clone()).exists() || self.may_be_a_childs(&id, &store);
        match may_exist.then(|| self.reopen_session(id.as_str())) {
            None | Some(Err(EngineError::UnknownSession(_))) => self.new_session_named(id, cwd),
            Some(opened) => opened,
        }
    }

    /// It takes a look into every chat to be sure, so most names are ruled out here.
    fn may_be_a_childs(&self, id: &SessionId, store: &Sessions) -> bool {
        let find_old = || {
            let children = store.all().into_iter().filter(|it| it.parent().is_some());
            children.map(|it| it.id().clone()).filter(|id| !id.has_checksum()).collect()
        };
        id.looks_minted()
            && (id.has_checksum() || self.old_children.get_or_init(find_old).contains(id))
    }

    pub fn new_session_named(self: &Arc<Self>, id: SessionId, cwd: &Path) -> Result<Arc<Session>> {
        let workspace = self.admit(cwd)?;
        let meta = SessionMeta::new(id, cwd.to_owned());
        let bundle = self.store()?.chat(meta.id.clone());
        if bundle.exists() {
            return Err(EngineError::Invalid(format!("session {} exists already", meta.id)));
        }
        bundle.create(&meta)?;
        let config = self.config()?;
        let survey = super::Survey::start(workspace.root(), &config);
        let session = Session::new(self.clone(), Kind::Chat, bundle, meta, &config, workspace);
        session.notes.git.lock().survey = survey;
        recovery::settle_landing(&session)?;
        Ok(self.keep(session))
    }

    /// The session in memory, or else from the disk, to go on in `cwd`. A child opens read-only.
    pub fn open_session(self: &Arc<Self>, id: &str, cwd: &Path) -> Result<Arc<Session>> {
        let workspace = self.admit(cwd)?;
        let bundle = self.find(id)?;
        let mended = bundle.mend_meta(cwd)?;
        let session = match self.find_open(bundle.id()) {
            Some(running) if running.run().is_some() => return Ok(running),
            Some(open) if open.closing.is_cancelled() => return Err(EngineError::Draining),
            Some(open) if open.opened_in() != workspace.root() => {
                let (id, root) = (open.id(), open.opened_in().display());
                return Err(EngineError::Invalid(format!(
                    "session {id} is open in {root}; close it first to move it"
                )));
            }
            Some(open) => open,
            None => {
                let meta = SessionMeta { cwd: cwd.to_owned(), ..bundle.meta()? };
                let kind = Kind::of_stored(&bundle, &meta);
                Session::new(self.clone(), kind, bundle, meta, &*self.config()?, workspace)
            }
        };
        session.choices.refresh()?;
        if session.turns.running().is_none() {
            // A chat goes back into its worktree, unless that is gone or it was opened elsewhere.
            let place = session.choices.read(|meta| meta.worktree_place.clone());
            let place = place.filter(|it| session.is_chat() && it.from == session.opened_in());
            let config = self.config()?;
            session.place.go_to(place, &config).or_else(|_| session.place.go_to(None, &config))?;
        }
        recovery::restore(&session)?;
        recovery::settle_landing(&session)?;
        mended.iter().try_for_each(|notice| session.tell_once(notice))?;
        Ok(self.keep(session))
    }

    /// The refusal for a prompt to that session, if it is a child.
    pub fn read_only(&self, id: &str) -> Option<EngineError> {
        let bundle = self.find(id).ok()?;
        Some(EngineError::ReadOnly { child: bundle.id().clone(), parent: bundle.parent()?.clone() })
    }

    pub fn list_sessions(&self, query: &Query) -> Result<Page> {
        query.cwd.as_deref().map(require_absolute).transpose()?;
        let page = self.store()?.list(query);
        for error in &page.unreadable {
            self.warn_once(error.to_string());
        }
        Ok(page)
    }

    /// The tasks of a chat or a child, open or not.
    pub(crate) fn tasks(&self, session: &str) -> Result<TaskView> {
        match session.parse().ok().and_then(|id| self.find_open(&id)) {
            Some(live) => Ok(TaskView::of(&live)),
            None => Ok(TaskView { bundle: self.find(session)?, live: None, hides_system: false }),
        }
    }

    /// Stops everything that runs in a session and forgets it. Its bundle stays.
    /// It starts to close at once, and has closed when the future resolves.
    pub fn close_session(&self, id: &SessionId) -> impl Future<Output = ()> + use<> {
        let open = self.chats.lock().get(id).cloned();
        if let Some(session) = &open {
            session.closing.cancel();
        }
        async move {
            if let Some(session) = open {
                session.close().await;
                session.engine.disk_queue.flush().await;
                let mut chats = session.engine.chats.lock();
                chats.retain(|_, chat| !Arc::ptr_eq(chat, &session));
            }
        }
    }

    pub fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }

    /// Stops every turn and task, and waits until what they leave is on the disk.
    pub async fn shutdown(&self) {
        self.draining.cancel();
        self.work.close();
        self.work.wait().await;
        let chats = std::mem::take(&mut *self.chats.lock());
        // Whoever leaves an unused chat takes the old ones away, so that nobody else pays for the look.
        if chats.values().any(|chat| chat.bundle.is_unused())
            && let Ok(store) = self.store()
        {
            or_warn(store.tidy(UNUSED_CHAT_AGE));
        }
    }

    /// For what is found anew at every turn, such as a definition that was skipped.
    pub(crate) fn warn_once(&self, warning: String) {
        if self.is_new_warning(&warning) {
            tracing::warn!("{warning}");
        }
    }

    pub(crate) fn is_new_warning(&self, warning: &str) -> bool {
        let mut warned = self.warned.lock();
        warned.len() < MAX_REMEMBERED_WARNINGS && warned.insert(warning.to_owned())
    }

    pub(crate) fn store(&self) -> Result<Sessions> {
        Ok(Sessions::at(self.config()?.sessions_dir()))
    }

    pub fn open_sessions(&self) -> Vec<Arc<Session>> {
        self.chats.lock().values().cloned().collect()
    }

    pub(crate) fn is_in_turn(&self, id: &SessionId) -> bool {
        self.find_open(id).is_some_and(|session| session.turns.running().is_some())
    }

    /// Why `folder` must stay, if another session or any command of this process works in it.
    pub(crate) fn use_of(&self, folder: &Path, except: &SessionId) -> Option<String> {
        let chats = self.open_sessions().into_iter().filter(|chat| chat.is_chat());
        let mut all = chats.flat_map(|chat| chat.tasks.descendants().into_iter().chain([chat]));
        all.find_map(|other| {
            let id = other.id();
            if id != except && other.workspace().root().starts_with(folder) {
                return Some(format!("session {id} works in it"));
            }
            let mut tasks = other.tasks.running().into_iter().map(|task| task.record());
            let task = tasks.find(|task| task.cwd.iter().any(|cwd| cwd.starts_with(folder)))?;
            Some(format!("the command {} runs in it", task.id))
        })
    }

    /// Takes back a session that could not be started.
    pub(crate) fn discard(&self, session: &Session) {
        self.chats.lock().remove(session.id());
        or_warn(session.bundle.delete());
    }

    /// A running child, or else a session that was opened.
    pub fn find_open(&self, id: &SessionId) -> Option<Arc<Session>> {
        let chats = self.open_sessions();
        let running = chats.iter().find_map(|chat| chat.tasks.find_child(id));
        running.or_else(|| chats.into_iter().find(|chat| chat.id() == id))
    }

    /// The bundle of a chat or a child.
    pub fn find(&self, id: &str) -> Result<Bundle> {
        let store = self.store()?;
        let open = std::iter::once_with(|| self.open_sessions()).flatten();
        let likely = open.map(|session| session.bundle.clone());
        let found = id.parse().ok().and_then(|id| store.find_near(&id, likely));
        found.ok_or_else(|| EngineError::UnknownSession(coddy_config::text::clip(id, 60).into()))
    }

    pub(crate) fn admit(&self, cwd: &Path) -> Result<Arc<Workspace>> {
        require_absolute(cwd)?;
        if self.forget_unused() >= MAX_OPEN_CHATS {
            return Err(EngineError::TooManySessions(MAX_OPEN_CHATS));
        }
        let workspace = Workspace::new(cwd, &*self.config()?);
        workspace
            .map(Arc::new)
            .map_err(|cause| EngineError::Workspace { cwd: cwd.to_owned(), cause })
    }

    /// Drops sessions that nobody follows and in which nothing runs, once there are many. They
    /// open again from the disk. Returns how many are left.
    fn forget_unused(&self) -> usize {
        let mut chats = self.chats.lock();
        if chats.len() >= KEPT_CHATS {
            chats.retain(|_, chat| Arc::strong_count(chat) > 1);
        }
        chats.len()
    }

    fn keep(&self, session: Arc<Session>) -> Arc<Session> {
        session.turns.hold_while_unused(&session.bundle);
        self.chats.lock().entry(session.id().clone()).or_insert(session).clone()
    }
}

fn require_absolute(cwd: &Path) -> Result<()> {
    if cwd.is_absolute() { Ok(()) } else { Err(EngineError::RelativeCwd(cwd.to_owned())) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn unused_sessions_make_room_and_only_so_many_are_open() {
        let dir = tempfile::tempdir().unwrap();
        let engine = crate::tests::replaying(dir.path(), "", &serde_json::Value::Null);
        let held = engine.new_session(dir.path()).unwrap();
        (0..64).for_each(|_| drop(engine.new_session(dir.path()).unwrap()));
        assert_eq!(engine.open_sessions().len(), 2);

        engine.chats.lock().extend((1..4096).map(|_| (SessionId::mint(), held.clone())));
        let refusal = engine.new_session(dir.path()).err().unwrap().to_string();
        assert_eq!(refusal, "4096 sessions are open, which is the limit; close one first");
    }
}
