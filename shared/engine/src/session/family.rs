//! A session's place among others: above it, below it and beside it.

use std::sync::Arc;

use coddy_catalog::{Capabilities, ToolFilter};
use coddy_config::{Config, Mode};
use coddy_store::{Asker, Grant, Purpose, SessionId, TaskRecord};
use coddy_tools::git::Worktree;

use super::tasks::Pause;
use super::{Child, Kind, Session};

impl Session {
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

    pub(crate) fn can_wake(&self) -> bool {
        self.is_chat() && self.clients.all_stay()
    }

    /// The worktree outside which this session may not write: its own, or an ancestor's.
    pub(crate) fn confinement(&self) -> Option<&Worktree> {
        self.runs().find_map(|run| run.worktree.get())
    }

    /// At any depth, each before its own children.
    pub fn running_children(&self) -> Vec<Arc<Session>> {
        self.tasks.descendants()
    }

    pub fn running_child(&self, id: &SessionId) -> Option<Arc<Session>> {
        self.tasks.find_child(id)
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
        self.is_chat() && (self.running_turn().is_some() || has_work())
    }

    pub(crate) fn root(&self) -> &Session {
        self.run().map_or(self, |run| run.parent.root())
    }

    /// Where this session's prompts are shown: in its chat, or for a detached chat that nobody
    /// has opened, in the one that started it.
    pub(crate) fn asking_stage(&self) -> &Session {
        let root = self.root();
        root.sponsor
            .get()
            .filter(|_| !root.desk.has_approver())
            .map_or(root, |sponsor| sponsor.asking_stage())
    }

    /// Who is named in a prompt of this session that `stage` shows. A chat's own needs no name.
    pub(crate) fn as_asker_in(&self, stage: &Session) -> Option<Asker> {
        (stage.id() != self.id()).then(|| Asker {
            name: self.run().map_or("detached", |run| &run.definition.name).to_owned(),
            session: self.id().clone(),
            task: self.run().map(|run| run.task.id),
        })
    }

    pub(crate) fn set_sponsor(&self, sponsor: &Arc<Session>) {
        self.sponsor.get_or_init(|| sponsor.clone());
    }

    pub(crate) fn is_detached(&self) -> bool {
        self.sponsor.get().is_some()
    }

    /// Every open chat and running child in this workspace, this session included.
    pub(crate) fn neighbours(&self) -> Vec<Arc<Session>> {
        // What runs unattended reaches only its own family.
        if self.root().job().is_some() {
            return self.root().tasks.descendants();
        }
        let is_here =
            |chat: &Arc<Session>| chat.is_chat() && chat.opened_in() == self.root().opened_in();
        let chats = self.engine.open_sessions().into_iter().filter(is_here);
        let all = chats.flat_map(|chat| [chat.clone()].into_iter().chain(chat.tasks.descendants()));
        all.filter(|other| other.runs().all(|run| run.purpose == Purpose::Delegated)).collect()
    }

    pub(crate) fn capabilities(&self, config: &Config) -> Capabilities {
        let mode = self.choices.lock().meta.mode;
        self.capabilities_in(mode, config)
    }

    /// A child's are fixed. A chat's follow from `mode`, and from its workspace's toolset.
    pub(crate) fn capabilities_in(&self, mode: Mode, config: &Config) -> Capabilities {
        if let Some(run) = self.run() {
            return run.capabilities.capped_at(self.permission_mode());
        }
        let bound = config.workspace_toolset(self.opened_in()).map(ToolFilter::of_toolset);
        Capabilities::root(mode, self.permission_mode(), &config.subagents, bound)
    }

    /// The standing grants that hold for this session's calls.
    pub(crate) fn grants(&self) -> Arc<[Grant]> {
        let uses_grants = self.run().is_none_or(|run| run.uses_grants);
        if uses_grants { self.desk().grants() } else { Arc::default() }
    }

    /// Stops the time of this run, and of each run above it, while the guards live.
    pub(crate) fn pause_clocks(&self) -> Vec<Pause> {
        self.runs().map(|run| run.task.clock.pause()).collect()
    }

    /// This session's run, and each run above it.
    pub(crate) fn runs(&self) -> impl Iterator<Item = &Child> {
        std::iter::successors(self.run(), |run| run.parent.run())
    }
}
