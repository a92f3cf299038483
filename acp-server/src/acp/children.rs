//! A chat's descendants as ACP's child sessions, for a client that advertises `subagents`.
//!
//! Each transcript is sent in order. Where an event depends on another session's, such as the
//! end of a run or a child's prompt, that session is first read from the disk to its end.

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol_schema::v1::*;
use coddy_config::text::{one_line, printable};
use coddy_engine::{Numbered, Session};
use coddy_store::{
    Bundle, Cursor, Event, Input, PermissionRequest, Sender, TaskRecord, TaskStatus,
};
use futures_util::StreamExt;
use futures_util::stream::{self, AbortHandle, BoxStream, SelectAll};

use super::updates::{MAX_SHOWN_STEPS, Sink, Updates};
use super::wire::{Peer, error};
use super::{Extras, content};

pub struct Children {
    chat: Arc<Session>,
    peer: Arc<Peer>,
    shows_output: bool,
    /// The client takes every agent of a running workflow.
    wants_all: bool,
    is_replaying: bool,
    /// A parent comes before its children.
    all: Vec<Child>,
    by_id: HashMap<String, usize>,
    /// Places of workflows' agents that have ended, for later ones to take.
    vacant: Vec<usize>,
    live: SelectAll<BoxStream<'static, (usize, Vec<Numbered>)>>,
}

struct Child {
    bundle: Bundle,
    /// Its latest run.
    task: TaskRecord,
    updates: Updates,
    cursor: Cursor,
    /// False while its transcript is at runs from before this client came.
    is_shown: bool,
    following: Option<AbortHandle>,
    /// Of a workflow: how many of its agents the client has been told of.
    shown_agents: usize,
}

impl Children {
    pub fn new(chat: Arc<Session>, peer: Arc<Peer>, shows_output: bool, wants_all: bool) -> Self {
        let (all, by_id, vacant, live) = Default::default();
        Self { chat, peer, shows_output, wants_all, is_replaying: false, all, by_id, vacant, live }
    }

    pub fn begin_replay(&mut self) {
        (self.all, self.by_id, self.vacant, self.live) = Default::default();
        self.is_replaying = true;
    }

    /// Sends the rest of the history. An orphan's transcript never tells of its children's end.
    pub async fn end_replay(&mut self) {
        self.catch_up().await;
        for at in (0..self.all.len()).rev() {
            let Child { task, bundle, .. } = &self.all[at];
            if task.status.is_unfinished()
                && let Some(tasks) = bundle.parent_tasks()
                && let Ok(Some(stored)) = tasks.record(task.id)
                && stored.status == TaskStatus::Orphaned
            {
                self.end(&stored).await;
            }
        }
        self.is_replaying = false;
    }

    /// A client forgets every state when it opens a session, so each is sent after the response.
    pub fn confirm(&mut self) {
        for at in 0..self.all.len() {
            if !self.vacant.contains(&at) {
                self.follow(at);
                self.announce(at);
            }
        }
        for running in self.chat.tasks.descendants() {
            if let Some(task) = running.task()
                && self.place_of(&task).is_none()
                && self.knows(&task.session_id)
            {
                let at = self.add(running.bundle.clone(), task);
                (self.all[at].cursor, self.all[at].is_shown) = (running.cursor(), true);
                self.follow(at);
                self.announce(at);
            }
        }
    }

    /// Waits for the events of some child. Cancel-safe.
    pub async fn next(&mut self) -> Option<(usize, Vec<Numbered>)> {
        self.live.next().await
    }

    pub async fn forward(&mut self, at: usize, events: Vec<Numbered>) {
        let id = self.all[at].bundle.id().clone();
        for numbered in events {
            let child = &mut self.all[at];
            // It has been read to its end meanwhile, and has given up its place.
            if *child.bundle.id() != id {
                return;
            }
            if numbered.event.is_stored() && numbered.cursor <= child.cursor {
                continue;
            }
            child.cursor = child.cursor.max(numbered.cursor);
            child.is_shown |= matches!(*numbered.event,
                Event::TurnStarted { at: began } if began >= child.task.started_at);
            if child.is_shown && !Box::pin(self.takes(Some(at), &numbered)).await {
                let updates = &mut self.all[at].updates;
                updates.is_replaying = self.is_replaying;
                updates.translate(&numbered.event);
            }
        }
    }

    /// Sees an event of a child, or with `None` of the chat. True when nothing is left to send.
    pub async fn takes(&mut self, owner: Option<usize>, numbered: &Numbered) -> bool {
        let bundle = owner.map_or(&self.chat.bundle, |at| &self.all[at].bundle).clone();
        match &*numbered.event {
            Event::TaskStarted(id) if self.takes_agent(owner, MAX_SHOWN_STEPS) => {
                if let Ok(Some(task)) = bundle.tasks().record(*id) {
                    self.start(&bundle, task);
                }
            }
            Event::TaskProgress(task) => self.progress(task),
            Event::TaskEnded(task) => {
                // Past the limit, an agent that fails is still worth a session.
                let is_new_failure =
                    matches!(task.status, TaskStatus::Failed | TaskStatus::TimedOut)
                        && task.agent.as_ref().is_some_and(|run| run.phase.is_some())
                        && self.place_of(task).is_none();
                if is_new_failure && self.takes_agent(owner, 2 * MAX_SHOWN_STEPS) {
                    self.start(&bundle, (**task).clone());
                }
                self.end(task).await
            }
            Event::Input(input) => return self.receive(&bundle, input, numbered.cursor).await,
            Event::Asked(permission) if permission.asker.is_some() => {
                self.catch_up().await;
                return self.caller(&permission.id).is_some();
            }
            Event::Settled { id, allowed: true, .. } => {
                if let Some((updates, call)) = self.caller(id) {
                    updates.allow(call);
                }
            }
            _ => {}
        }
        false
    }

    /// The session that asks, and the prompt as that session knows it.
    pub fn asker(
        &mut self,
        permission: &PermissionRequest,
    ) -> Option<(&mut Updates, PermissionRequest)> {
        let (updates, call) = self.caller(&permission.id)?;
        Some((updates, PermissionRequest { id: call.to_owned(), ..permission.clone() }))
    }

    /// Sends all that the running children have stored, which may announce more of them.
    pub async fn catch_up(&mut self) {
        let mut at = 0;
        while let Some(child) = self.all.get(at) {
            if child.task.status.is_unfinished() {
                self.read_to_end(at).await;
            }
            at += 1;
        }
    }

    async fn read_to_end(&mut self, at: usize) {
        loop {
            self.peer.room_for_updates().await;
            let Child { bundle, cursor, .. } = &self.all[at];
            let entries = bundle.read(*cursor).inspect_err(|error| tracing::warn!("{error}"));
            let events: Vec<_> = entries.into_iter().flatten().map(Numbered::from).collect();
            if events.is_empty() {
                return;
            }
            self.forward(at, events).await;
        }
    }

    /// Whether another child of `owner` is announced. Those of a workflow are counted.
    fn takes_agent(&mut self, owner: Option<usize>, most: usize) -> bool {
        let is_unlimited = self.wants_all && !self.is_replaying;
        let owner = owner.map(|at| &mut self.all[at]);
        let Some(workflow) = owner.filter(|it| is_workflow(&it.task) && !is_unlimited) else {
            return true;
        };
        let has_room = workflow.shown_agents < most;
        workflow.shown_agents += usize::from(has_room);
        has_room
    }

    fn start(&mut self, parent: &Bundle, mut task: TaskRecord) {
        let Some(run) = &task.agent else { return };
        let bundle = parent.child(run.session_id.clone());
        // The record may be ahead of the transcript.
        if !task.status.is_unfinished() {
            task.status = TaskStatus::Running;
        }
        let at = self.place_of(&task).unwrap_or_else(|| self.add(bundle, task.clone()));
        self.all[at].task = task;
        self.follow(at);
        self.announce(at);
    }

    fn progress(&mut self, task: &TaskRecord) {
        let Some(at) = self.place_of(task) else { return };
        let child = &mut self.all[at];
        if child.task.id == task.id && child.task.status.is_unfinished() {
            let (before, is_counted) =
                (child.state(), is_workflow(task) && task.tool_call_id.is_none());
            child.task = task.clone();
            // A task is stored a moment before its session is there.
            self.follow(at);
            // A workflow that no call started has no card for its counts.
            if self.all[at].state() != before || is_counted {
                self.announce(at);
            }
        }
    }

    async fn end(&mut self, task: &TaskRecord) {
        let Some(at) = self.place_of(task) else { return };
        self.read_to_end(at).await;
        let child = &mut self.all[at];
        child.task = task.clone();
        child.following.take().inspect(|following| following.abort());
        if self.chat.tasks.find_child(child.bundle.id()).is_none() {
            child.updates.close_calls();
        }
        let result = child.bundle.parent_tasks().and_then(|tasks| tasks.run(task.id).result());
        if let Some(result) = result.filter(|result| !result.report.is_empty()) {
            let message = SessionMessage::new(format!("report-{}", task.id))
                .sender_session_id(child.updates.session.clone())
                .content(vec![result.report.into()]);
            self.deliver(&task.session_id, message);
        }
        self.announce(at);
        let is_scripted = task.agent.as_ref().is_some_and(|run| run.phase.is_some());
        if is_scripted && self.wants_all && !self.is_replaying {
            self.by_id.remove(self.all[at].bundle.id().as_str());
            self.vacant.push(at);
        }
    }

    /// False for input that is no other session's message.
    async fn receive(&mut self, recipient: &Bundle, input: &Input, cursor: Cursor) -> bool {
        let sender = match (&input.from, recipient.parent()) {
            (Sender::Agent { session, .. }, _) | (Sender::User, Some(session)) => session,
            _ => return false,
        };
        if !self.knows(sender) {
            self.catch_up().await;
        }
        let message = SessionMessage::new(format!("input-{cursor}"))
            .sender_session_id(self.knows(sender).then(|| SessionId::new(sender.as_str())))
            .content(input.parts.iter().map(content::to_block).collect::<Vec<_>>());
        self.deliver(recipient.id(), message);
        true
    }

    fn deliver(&self, recipient: &coddy_store::SessionId, message: SessionMessage) {
        let message = message.recipient_session_id(SessionId::new(recipient.as_str()));
        self.send(recipient, SessionUpdate::SessionMessage(message));
    }

    fn announce(&self, at: usize) {
        let child @ Child { task, .. } = &self.all[at];
        let Some(run) = &task.agent else { return };
        let cancel = child.following.as_ref().map(|_| SessionCancelCapabilities::new());
        // ACP has no groups, so the phase leads the title.
        let title = match run.phase.as_deref().filter(|phase| !phase.is_empty()) {
            Some(phase) => format!("{} · {}", one_line(phase), task.label),
            None => task.label.clone(),
        };
        let update = SubagentUpdate::new(child.updates.session.clone())
            .title(printable(&title).into_owned())
            .description(printable(&format!("{} on {}", run.name, run.model)).into_owned())
            .capabilities(SubagentSessionCapabilities::new().cancel(cancel))
            .state(child.state())
            .cwd(run.worktree.clone().filter(|path| task.status.is_unfinished() || path.exists()))
            .meta(Extras { task: Some(Box::new(task.clone())), ..Extras::default() }.meta());
        self.send(&task.session_id, SessionUpdate::SubagentUpdate(update));
    }

    fn send(&self, session: &coddy_store::SessionId, update: SessionUpdate) {
        self.peer.take(SessionNotification::new(session.to_string(), update));
    }

    fn follow(&mut self, at: usize) {
        let child = &mut self.all[at];
        if !self.is_replaying
            && child.following.is_none()
            && child.task.status.is_unfinished()
            && let Some(session) = self.chat.tasks.find_child(child.bundle.id())
        {
            let batches =
                stream::unfold(session.subscribe(child.cursor), move |mut events| async move {
                    Some(((at, events.next().await.ok()?), events))
                });
            let (batches, following) = stream::abortable(batches);
            child.following = Some(following);
            self.live.push(batches.boxed());
        }
    }

    fn add(&mut self, bundle: Bundle, task: TaskRecord) -> usize {
        let id = bundle.id().to_string();
        let mut updates = Updates::new(self.peer.clone(), id.clone().into(), self.shows_output)
            .drawing(bundle.clone());
        if is_workflow(&task) {
            let is_unlimited = self.wants_all && !self.is_replaying;
            updates.limit_steps(if is_unlimited { usize::MAX } else { MAX_SHOWN_STEPS });
        }
        let parent = self.by_id.get(task.session_id.as_str()).copied();
        let vacant = self.vacant.iter().position(|&at| Some(at) > parent);
        let at = vacant.map_or(self.all.len(), |found| self.vacant.swap_remove(found));
        let child = Child {
            bundle,
            task,
            updates,
            cursor: 0,
            is_shown: false,
            following: None,
            shown_agents: 0,
        };
        match self.all.get_mut(at) {
            Some(ended) => *ended = child,
            None => self.all.push(child),
        }
        self.by_id.insert(id, at);
        at
    }

    fn knows(&self, session: &coddy_store::SessionId) -> bool {
        session == self.chat.id() || self.by_id.contains_key(session.as_str())
    }

    fn place_of(&self, task: &TaskRecord) -> Option<usize> {
        self.by_id.get(task.agent.as_ref()?.session_id.as_str()).copied()
    }

    /// In the chat's transcript a child's call is `<child session>:<call>`.
    fn caller<'a>(&mut self, id: &'a str) -> Option<(&mut Updates, &'a str)> {
        let (session, call) = id.split_once(':')?;
        Some((&mut self.all[*self.by_id.get(session)?].updates, call))
    }
}

fn is_workflow(task: &TaskRecord) -> bool {
    task.agent.as_ref().is_some_and(|run| run.workflow.is_some())
}

impl Child {
    fn state(&self) -> StateUpdate {
        let idle = |reason| StateUpdate::Idle(IdleStateUpdate::new().stop_reason(reason));
        let Self { task, following, .. } = self;
        match task.status {
            // A question is for the parent's model, so the user has nothing to do.
            TaskStatus::Succeeded | TaskStatus::NeedsInput => idle(Some(IdleStopReason::EndTurn)),
            TaskStatus::Stopped => idle(Some(IdleStopReason::Cancelled)),
            TaskStatus::Failed | TaskStatus::TimedOut | TaskStatus::Orphaned => {
                let why = task.error.as_deref().unwrap_or("coddy exited while it ran");
                let failure = error(ErrorCode::InternalError, why);
                idle(Some(ErrorStopReason::new().error(failure).into()))
            }
            // It runs in another process, or this client is behind it.
            _ if following.is_none() => StateUpdate::Unknown(UnknownStateUpdate::new()),
            TaskStatus::Queued => idle(None),
            TaskStatus::Running if task.agent.as_ref().is_some_and(|run| run.asking) => {
                StateUpdate::RequiresAction(RequiresActionStateUpdate::new())
            }
            TaskStatus::Running => StateUpdate::Running(RunningStateUpdate::new()),
        }
    }
}
