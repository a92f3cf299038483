//! The one session type, and what it owns: its log, its conversation, its mail and its tasks.

mod activity;
pub(crate) mod asking;
mod clients;
mod connector;
mod conversation;
mod disk_queue;
mod engine;
mod feed;
mod kind;
mod meter;
mod notes;
pub(crate) mod omissions;
mod place;
mod provider_state;
pub(crate) mod recovery;
mod roster;
pub(crate) mod sandboxes;
pub(crate) mod servers;
pub(crate) mod settings;
mod silence;
mod survey;
pub(crate) mod tasks;
mod turns;
mod waking;
pub(crate) mod warming;

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use coddy_catalog::{Capabilities, ProjectSettings, ToolFilter};
use coddy_config::{Config, Mode, PermissionMode};
use coddy_store::{Bundle, Cursor, Event, Grant, SessionId, SessionMeta, StoreError};
use coddy_store::{TaskRecord, WorktreePlace};
use coddy_tools::copy::Copy;
use coddy_tools::sandbox::Sandbox;
use coddy_tools::trail::Trail;
use coddy_tools::{Ledger, Workspace};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::activity::Activity;
pub use self::clients::{Absence, Clients};
pub use self::connector::{Carrier, Connector, Guest, GuestFault, News, Opened, Pipes, Wire};
pub(crate) use self::conversation::{Conversation, ForkPoint, Framing, Placed};
pub use self::engine::Engine;
pub(crate) use self::feed::Feed;
use self::feed::Inherited;
pub use self::feed::{Numbered, Subscription};
pub(crate) use self::kind::{Attempt, Child, Deputy, Kind, Leeway, Watcher};
pub(crate) use self::meter::Meter;
pub(crate) use self::notes::{Staging, numbered_todos};
pub(crate) use self::omissions::leave_out;
pub(crate) use self::roster::{Idle, Terms};
pub(crate) use self::sandboxes::{Sandboxing, ToldOfSandbox};
pub use self::settings::{Choices, Setting, Settings};
pub(crate) use self::silence::Awaited;
pub use self::silence::Silence;
pub(crate) use self::survey::Survey;
use self::tasks::Pause;
pub use self::tasks::Tasks;
pub(crate) use self::turns::{AdmittedTurn, Cause, TurnBody, unless_panicked};
pub(crate) use self::turns::{PlaceInLine, answer_with, in_place_of_turn, run_turn, start_turn};
pub use self::turns::{TurnEnd, TurnHandle, Turns};
pub(crate) use self::waking::wake;
use crate::error::or_warn;
use crate::permission::Desk;
use crate::{EngineError, Result};

pub struct Session {
    pub engine: Arc<Engine>,
    pub(crate) kind: Kind,
    pub bundle: Bundle,
    pub(crate) place: place::Place,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) feed: Arc<Feed>,
    pub tasks: Tasks,
    pub(crate) roster: roster::Roster,
    pub(crate) mcp: servers::Servers,
    /// Only those of the root session are used.
    pub(crate) sandboxes: sandboxes::Sandboxes,
    /// A chat's, once it or a child has been about to change the user's files.
    trail: OnceLock<Arc<Trail>>,
    pub(crate) notes: notes::Notes,
    pub(crate) meter: parking_lot::Mutex<Option<Arc<Meter>>>,
    /// Ends the session's turn and all its tasks.
    pub(crate) closing: CancellationToken,
    work: TaskTracker,
    pub choices: Choices,
    pub turns: Turns,
    /// The chat that started this one, if it is detached.
    pub(crate) sponsor: OnceLock<Arc<Session>>,
    /// These two are shared by a whole tree of sessions.
    pub desk: Arc<Desk>,
    pub clients: Arc<Clients>,
}

impl Session {
    pub(crate) fn new(
        engine: Arc<Engine>,
        kind: Kind,
        bundle: Bundle,
        meta: SessionMeta,
        config: &Config,
        workspace: Arc<Workspace>,
    ) -> Arc<Self> {
        let (name, above, (desk, clients)) = match &kind {
            Kind::Child(run) => (
                format!("subagent {} (session {})", run.definition.name, bundle.id()),
                &run.task.stop,
                (run.parent.desk.clone(), run.parent.clients.clone()),
            ),
            _ => (format!("the chat {}", bundle.id()), &engine.draining, Default::default()),
        };
        let inherited = match (&kind, meta.forked_from.clone()) {
            (Kind::Child(run), Some(span)) => {
                Some(Inherited { feed: run.parent.feed.clone(), span })
            }
            _ => None,
        };
        let feed = Arc::new(Feed::new(bundle.clone(), inherited));
        let meter = if let Kind::Child(run) = &kind { run.parent.meter() } else { None };
        Arc::new(Self {
            meter: meter.into(),
            ledger: Arc::new(Ledger::new(&name)),
            closing: above.child_token(),
            tasks: Tasks::new(bundle.tasks()),
            place: place::Place::new(workspace),
            work: TaskTracker::new(),
            choices: Choices::new(bundle.clone(), feed.clone(), meta, config),
            turns: Turns::default(),
            sponsor: OnceLock::new(),
            roster: roster::Roster::default(),
            mcp: servers::Servers::default(),
            sandboxes: sandboxes::Sandboxes::default(),
            trail: OnceLock::new(),
            notes: notes::Notes::default(),
            feed,
            engine,
            kind,
            bundle,
            desk,
            clients,
        })
    }

    pub fn id(&self) -> &SessionId {
        self.bundle.id()
    }

    /// The folder that it was opened in, or that its parent was in.
    pub fn opened_in(&self) -> &Path {
        self.place.origin.root()
    }

    /// The user's settings, with those of the project that its chat was opened in. It reads files.
    pub(crate) fn config(&self) -> Result<Arc<Config>> {
        let own = self.engine.config()?;
        if let Some(deputy) = self.root().deputy() {
            return Ok(Arc::new(deputy.leeway.imposed_on(&own)));
        }
        if let Cow::Owned(changed) = ProjectSettings::load(&own, self.root().opened_in()).config {
            return Ok(Arc::new(changed));
        }
        Ok(own)
    }

    pub(crate) fn workspace(&self) -> Arc<Workspace> {
        self.place.workspace()
    }

    /// False for a child and for a job's session, which can be read and not prompted.
    pub fn is_chat(&self) -> bool {
        matches!(self.kind, Kind::Chat)
    }

    pub(crate) fn run(&self) -> Option<&Child> {
        if let Kind::Child(run) = &self.kind { Some(run) } else { None }
    }

    /// The scheduled job whose runs are this session's tasks.
    pub(crate) fn job(&self) -> Option<&String> {
        if let Kind::Job(id) = &self.kind { Some(id) } else { None }
    }

    pub(crate) fn deputy(&self) -> Option<&Deputy> {
        if let Kind::Deputy(deputy) = &self.kind { Some(deputy) } else { None }
    }

    pub(crate) fn meter(&self) -> Option<Arc<Meter>> {
        self.meter.lock().clone()
    }

    /// For the one who answers the user. An order's own limit takes the setting's place.
    pub(crate) fn max_rounds(&self, config: &Config) -> u32 {
        let is_limited = self.meter().is_some_and(|meter| meter.order.max_turns.is_some());
        if is_limited { 0 } else { config.agent.max_turns }
    }

    pub(crate) fn can_wake(&self) -> bool {
        self.is_chat() && self.clients.all_stay()
    }

    /// The copy outside which this session may not write: its own, or an ancestor's.
    pub(crate) fn copy(&self) -> Option<&Arc<Copy>> {
        self.runs().find_map(|run| run.copy.get())
    }

    /// Where its changes are kept for `/rewind`. Those in a copy are not, nor those of a job.
    pub(crate) fn trail(&self) -> Option<&Arc<Trail>> {
        let chat =
            Some(self.root()).filter(|root| root.job().is_none() && self.copy().is_none())?;
        Some(chat.trail.get_or_init(|| Arc::new(Trail::of(&chat.bundle))))
    }

    /// Stores what its commands have changed so far, if any has run.
    pub(crate) async fn look_at_trail(&self) {
        if let Some(trail) = self.trail.get() {
            Box::pin(trail.look()).await;
        }
    }

    /// The sandbox of that copy.
    pub(crate) fn sandbox(&self) -> Option<Arc<Sandbox>> {
        self.copy().map(|copy| copy.sandbox().clone())
    }

    /// The user's folder that its workspace is, or is a copy of. Definitions, instructions and
    /// approvals come from there, since a child can write anything into a copy.
    pub(crate) fn project(&self) -> Arc<Workspace> {
        match self.run() {
            Some(run) if run.parent.copy().is_some() => run.parent.project(),
            Some(run) if run.copy.get().is_some() => self.place.origin.clone(),
            _ => self.workspace(),
        }
    }

    /// The task of a running child.
    pub fn task(&self) -> Option<TaskRecord> {
        self.run().map(|run| run.task.record())
    }

    /// Ends the run of a child, with all that it started.
    pub fn stop_run(&self) {
        if let Some(run) = self.run() {
            run.task.stop.cancel();
        }
    }

    /// Whether this is a chat with a turn running, or a task other than coddy's own.
    pub fn is_busy_chat(&self) -> bool {
        let has_work = || self.tasks.running().iter().any(|task| !task.record().is_system());
        self.is_chat() && (self.turns.running().is_some() || has_work())
    }

    pub(crate) fn root(&self) -> &Session {
        self.run().map_or(self, |run| run.parent.root())
    }

    pub(crate) fn is_detached(&self) -> bool {
        self.sponsor.get().is_some()
    }

    pub(crate) fn capabilities(&self, config: &Config) -> Capabilities {
        self.capabilities_in(self.choices.read(|meta| meta.mode), config)
    }

    /// A child's are fixed, but for its permission mode. A chat's follow from `mode`, and from its workspace's toolset.
    pub(crate) fn capabilities_in(&self, mode: Mode, config: &Config) -> Capabilities {
        if let Some(run) = self.run() {
            return run.capabilities.following(self.root().permission_mode());
        }
        let bound = config.workspace_toolset(self.opened_in()).map(ToolFilter::of_toolset);
        Capabilities::root(mode, self.permission_mode(), &config.subagents, bound)
    }

    /// The standing grants that hold for this session's calls.
    pub(crate) fn grants(&self) -> Arc<[Grant]> {
        self.grants_for(self.uses_grants(), self.takes_standing_choice())
    }

    /// Not while a definition keeps it in a stricter permission mode than its chat's.
    pub(crate) fn uses_grants(&self) -> bool {
        self.run().is_none_or(|run| run.uses_grants && self.keeps_up(&run.capabilities))
    }

    fn keeps_up(&self, child: &Capabilities) -> bool {
        let of_chat = self.root().choices.permission_mode();
        child.permission_mode_under(of_chat) == of_chat
    }

    /// The same for a child that is not running.
    pub(crate) fn grants_of_child(&self, terms: &Terms) -> Arc<[Grant]> {
        let asks = terms.definition.permission_mode == Some(PermissionMode::Ask);
        let uses_grants = terms.uses_grants && self.keeps_up(&terms.capabilities);
        self.grants_for(uses_grants, !asks && self.takes_standing_choice())
    }

    fn grants_for(&self, uses_grants: bool, takes_standing_choice: bool) -> Arc<[Grant]> {
        let (own, copies) = (self.desk.grants(), &Grant::SandboxedCopies);
        // A detached chat's requests may be shown, and so answered, in another.
        let is_chosen =
            own.contains(copies) || asking::stage_of(self).desk.grants().contains(copies);
        let others = own.iter().filter(|grant| uses_grants && *grant != copies);
        others.chain((is_chosen && takes_standing_choice).then_some(copies)).cloned().collect()
    }

    /// False below a definition that names `permission_mode: ask`, whatever the chat's mode.
    pub(crate) fn takes_standing_choice(&self) -> bool {
        self.runs().all(|run| run.definition.permission_mode != Some(PermissionMode::Ask))
    }

    /// Stops the time of this run, and of each run above it, while the guards live.
    pub(crate) fn pause_clocks(&self) -> Vec<Pause> {
        self.runs().map(|run| run.task.clock.pause()).collect()
    }

    /// This session's run, and each run above it.
    pub(crate) fn runs(&self) -> impl Iterator<Item = &Child> {
        std::iter::successors(self.run(), |run| run.parent.run())
    }

    pub(crate) fn require_chat(&self) -> Result<()> {
        let parent = match &self.kind {
            Kind::Chat => return Ok(()),
            Kind::Job(id) => return Err(EngineError::JobSession(id.clone())),
            Kind::Child(run) => run.parent.id(),
            Kind::StoredChild { parent } => parent,
            Kind::Deputy(_) => return Err(EngineError::UnknownSession(self.id().to_string())),
        };
        Err(EngineError::ReadOnly { child: self.id().clone(), parent: parent.clone() })
    }

    /// The refusal for what cannot join a running turn.
    pub fn require_free(&self) -> Result<()> {
        self.require_chat()?;
        if self.turns.is_busy() { Err(EngineError::Busy(self.id().clone())) } else { Ok(()) }
    }

    pub fn settings(&self, config: &Config) -> Settings {
        self.choices.settings(config)
    }

    pub fn title(&self) -> String {
        self.choices.read(|meta| meta.shown_title().unwrap_or("untitled").to_owned())
    }

    /// A mode, model or level applies from the next turn, and a permission mode at once.
    /// Changes nothing if the model or the level is refused. The model comes before its level.
    pub fn change(&self, settings: impl IntoIterator<Item = Setting>) -> Result<()> {
        let settings = Vec::from_iter(settings);
        if !settings.is_empty() {
            self.require_chat()?;
        }
        self.choices.change(settings, &*self.engine.config()?)?;
        self.desk.review();
        Ok(())
    }

    /// What a call is judged by now. A child follows its chat, as far as its definition allows.
    pub(crate) fn permission_mode(&self) -> PermissionMode {
        let of_chat = self.root().choices.permission_mode();
        self.run().map_or(of_chat, |run| run.capabilities.permission_mode_under(of_chat))
    }

    /// For a chat, which is found there again when it is next opened. `None` is its origin.
    pub(crate) fn move_to(&self, place: Option<WorktreePlace>) -> Result<()> {
        self.place.go_to(place.clone(), &*self.engine.config()?)?;
        Ok(self.choices.update(|meta| meta.worktree_place = place)?)
    }

    /// Where the next event will go.
    pub fn cursor(&self) -> Cursor {
        self.feed.end()
    }

    /// The events after `from`, and those still to come. 0 is the beginning.
    pub fn subscribe(&self, from: Cursor) -> Subscription {
        Subscription::new(self.feed.clone(), from)
    }

    /// Stores an event, and only then lets anyone see it.
    pub(crate) fn record(&self, event: Event) -> Result<(), StoreError> {
        // No model reads a job's session, and its transcript would outgrow the runs that are kept.
        if matches!(self.kind, Kind::Job(_)) {
            self.feed.pass_over(&event);
            return Ok(());
        }
        if let Event::Input(input) = &event {
            self.notes.links.hear(input);
        }
        let event = Arc::new(event);
        self.feed.append(&event)?;
        self.engine.activities.tell(self, &event);
        if let Some(run) = self.run() {
            run.watcher.see(&event);
        }
        for run in self.runs() {
            run.watcher.see_spending(&event);
        }
        tasks::bill::count(self, &event);
        if let Some(meter) = self.meter() {
            meter.see(self, &event);
        }
        Ok(())
    }

    /// For events on a way out, where a failure to store them must not stop the clean-up.
    pub(crate) fn record_or_log(&self, event: Event) {
        or_warn(self.record(event));
    }

    /// Tells the person of a problem with their files, once while the session is open. Past a
    /// screenful, the rest are only logged.
    pub(crate) fn tell_once(&self, problem: &str) -> Result<(), StoreError> {
        let root = self.root();
        let Some(is_new) = root.notes.note_notice(problem) else {
            self.engine.warn_once(problem.to_owned());
            return Ok(());
        };
        if is_new {
            if self.engine.is_new_warning(problem) {
                tracing::warn!(target: crate::NOTICE_TARGET, "{problem}");
            }
            let problem = self.engine.config_source().secrets().redact(problem);
            root.record(Event::Notice(coddy_config::text::printable(&problem).into()))?;
        }
        Ok(())
    }

    /// Starts work that closing the session, and shutting down, wait for.
    pub(crate) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.engine.work.spawn(self.work.track_future(work));
    }

    pub(crate) async fn close(&self) {
        self.closing.cancel();
        self.work.close();
        self.work.wait().await;
        self.sandboxes.close(self).await;
        if let Some(trail) = self.trail.get() {
            Box::pin(trail.close()).await;
        }
    }
}
