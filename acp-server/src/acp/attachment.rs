//! A session as one client follows it: its events go out in order, and its prompts are asked.

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol_schema::v1::*;
use coddy_config::PermissionMode;
use coddy_engine::{Absence, Answer, Approver, Interviewer, Numbered, Session, Subscription, ops};
use coddy_store::{Cursor, Event, PermissionRequest, StoreError, WorkflowProgress};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;

use super::children::Children;
use super::errors::refusal;
use super::interview::Forms;
use super::options;
use super::own_prompts::OwnPrompts;
use super::updates::{MAX_SHOWN_STEPS, Updates};
use super::wire::{Peer, error};

const MAX_WAITING_OPENINGS: usize = 8;

/// The request that opened the session. It is answered when the replay, if any, is over.
pub enum Opening {
    New(RequestId),
    /// The only one with a replay.
    Load(RequestId),
    Resume(RequestId),
}

impl Opening {
    fn request(&self) -> &RequestId {
        let (Self::New(id) | Self::Load(id) | Self::Resume(id)) = self;
        id
    }
}

pub struct Attachment {
    pub session: Arc<Session>,
    /// Its client is a script, which leaves when its turn ends.
    pub is_unattended: bool,
    peer: Arc<Peer>,
    openings: mpsc::Sender<Opening>,
    /// `None` while an opening request is being answered.
    delivered: watch::Sender<Option<Cursor>>,
    pub own_prompts: Arc<OwnPrompts>,
    following: Mutex<Option<Following>>,
}

struct Following {
    _pump: AbortOnDropHandle<()>,
    _approver: Option<Approver>,
    _unattended: Option<Unattended>,
    _interviewer: Option<(Arc<dyn Interviewer>, DropGuard)>,
}

/// A one-off run: nothing wakes the model meanwhile, and its permission flag ends with it.
struct Unattended {
    session: Arc<Session>,
    /// The mode that it found, which may be another client's flag and so must not be widened.
    found: Option<PermissionMode>,
    _absence: Absence,
}

impl Unattended {
    fn new(session: Arc<Session>) -> Self {
        let config = session.engine.config().ok();
        let found = config.map(|config| session.settings(&config).permission_mode);
        Self { found, _absence: session.clients.never_wake(), session }
    }
}

impl Drop for Unattended {
    fn drop(&mut self) {
        if let Ok(config) = self.session.engine.config() {
            self.session.choices.reset_permission_mode(&config, self.found);
        }
    }
}

impl Attachment {
    pub fn new(
        session: Arc<Session>,
        peer: Arc<Peer>,
        opening: Opening,
        client: &ClientCapabilities,
    ) -> Self {
        let is_unattended = super::Extras::of(&client.meta).unattended == Some(true);
        let output_flag = client.meta.as_ref().and_then(|meta| meta.get("terminal_output"));
        let shows_output = output_flag.is_some_and(|flag| flag == true);
        if shows_output {
            session.clients.show_output();
        }
        let wants_all = super::Extras::of(&client.meta).every_child == Some(true);
        let children = (client.subagents.is_some() && session.is_chat())
            .then(|| Children::new(session.clone(), peer.clone(), shows_output, wants_all));
        let own_prompts = Arc::<OwnPrompts>::default();
        let (openings, requested) = mpsc::channel(MAX_WAITING_OPENINGS);
        let (delivered, cursor) = (watch::Sender::new(None), session.cursor());
        let pump = Pump {
            events: session.subscribe(cursor),
            updates: updates_of(&session, &peer, shows_output),
            children,
            shows_output,
            pickers: Vec::new(),
            session: session.clone(),
            peer: peer.clone(),
            cursor,
            own_prompts: own_prompts.clone(),
            asks_old_requests: session.is_chat() && !is_unattended,
            asking: HashMap::new(),
        };
        let _pump = AbortOnDropHandle::new(tokio::spawn(pump.run(requested, delivered.clone())));
        let _approver = session.is_chat().then(|| session.desk.attach_approver());
        let _unattended = is_unattended.then(|| Unattended::new(session.clone()));
        let offers_forms = client.elicitation.as_ref().is_some_and(|offer| offer.form.is_some());
        let _interviewer = offers_forms.then(|| {
            let (id, left) = (session.id().to_string(), CancellationToken::new());
            let forms: Arc<dyn Interviewer> =
                Arc::new(Forms { peer: peer.clone(), session: id, left: left.clone() });
            session.clients.set_interviewer(&forms);
            (forms, left.drop_guard())
        });
        let following = Mutex::new(Some(Following { _pump, _approver, _unattended, _interviewer }));
        let attachment =
            Self { session, is_unattended, peer, openings, delivered, own_prompts, following };
        attachment.reopen(opening);
        attachment
    }

    /// One pump serves a session however often it is opened, so nothing is sent twice.
    pub fn reopen(&self, opening: Opening) {
        // One step, or a pump on another thread could finish in between and be overwritten.
        self.delivered.send_modify(|delivered| match self.openings.try_send(opening) {
            Ok(()) => *delivered = None,
            Err(unsent) => {
                let problem = "the session is still loading; wait for that response";
                let busy = error(ErrorCode::InvalidRequest, problem);
                self.peer.refuse(unsent.into_inner().request(), busy);
            }
        });
    }

    /// Resolves when every event before `cursor` is on its way, so that a response can follow.
    pub async fn delivered(&self, cursor: Cursor) {
        let mut delivered = self.delivered.subscribe();
        tokio::select! {
            _ = delivered.wait_for(|&delivered| delivered >= Some(cursor)) => {}
            () = self.openings.closed() => {}
        }
    }

    pub fn leave(&self) {
        self.following.lock().take();
    }

    pub async fn caught_up(&self) {
        self.delivered(self.session.cursor()).await;
    }
}

/// The task that takes the session's events to the client.
struct Pump {
    session: Arc<Session>,
    peer: Arc<Peer>,
    events: Subscription,
    updates: Updates,
    /// `None` for a client that gets the flat form.
    children: Option<Children>,
    shows_output: bool,
    /// As they were last sent. A key or a change to the config can outdate them.
    pickers: Vec<SessionConfigOption>,
    cursor: Cursor,
    own_prompts: Arc<OwnPrompts>,
    /// A one-off run would refuse them, and they wait for a person.
    asks_old_requests: bool,
    /// The prompts on this client's screen. Dropping one stops listening for its answer.
    asking: HashMap<String, AbortOnDropHandle<()>>,
}

/// Events of the child at that place in `Children`, or with `None` of the session itself.
type Batch = (Option<usize>, Vec<Numbered>);

impl Pump {
    async fn run(
        mut self,
        mut openings: mpsc::Receiver<Opening>,
        delivered: watch::Sender<Option<Cursor>>,
    ) {
        loop {
            tokio::select! {
                biased;
                Some(opening) = openings.recv() => self.open(opening).await,
                batch = self.next() => match batch {
                    Ok(batch) => self.forward(batch).await,
                    Err(error) => return tracing::error!("{error}"),
                },
            }
            delivered.send_modify(|now| *now = openings.is_empty().then_some(self.cursor));
        }
    }

    async fn open(&mut self, opening: Opening) {
        let replayed = if let Opening::Load(_) = opening { self.replay().await } else { Ok(()) };
        self.updates.is_replaying = false;
        let session_id = matches!(opening, Opening::New(_)).then(|| self.updates.session.clone());
        let options = replayed.and_then(|()| options::of(&self.session));
        self.pickers = options.iter().flat_map(|now| now.config_options.clone()).collect();
        let response = options.map(|options| options::Options { session_id, ..options });
        self.peer.respond(opening.request(), response);
        self.updates.send(options::commands(&self.session));
        self.children.iter_mut().for_each(Children::confirm);
        if self.asks_old_requests {
            self.ask_what_waits().await;
        }
    }

    /// A prompt may be newer than the replay, and its call must be announced before it.
    async fn ask_what_waits(&mut self) {
        let mut waiting = self.session.desk.waiting();
        if !waiting.is_empty() && self.catch_up().await.is_ok() {
            if let Some(children) = &mut self.children {
                children.catch_up().await;
            }
            waiting.retain(|permission| self.session.desk.is_waiting(&permission.id));
            waiting.iter().for_each(|permission| self.ask(permission));
        }
    }

    /// The client starts from nothing, so it is also asked again what it was asked before.
    async fn replay(&mut self) -> Result<()> {
        (self.events, self.cursor) = (self.session.subscribe(0), 0);
        self.updates = updates_of(&self.session, &self.peer, self.shows_output);
        self.updates.is_replaying = true;
        self.children.iter_mut().for_each(Children::begin_replay);
        self.asking.clear();
        let replayed = self.catch_up().await;
        if let Some(children) = &mut self.children {
            children.end_replay().await;
        }
        replayed.map_err(|error| refusal(error.into()))
    }

    async fn catch_up(&mut self) -> std::result::Result<(), StoreError> {
        let until = self.session.cursor();
        while self.cursor < until {
            let batch = self.next().await?;
            self.forward(batch).await;
        }
        Ok(())
    }

    /// Cancel-safe.
    async fn next(&mut self) -> std::result::Result<Batch, StoreError> {
        self.peer.room_for_updates().await;
        let Some(children) = &mut self.children else {
            return Ok((None, self.events.next().await?));
        };
        tokio::select! {
            events = self.events.next() => Ok((None, events?)),
            Some((child, events)) = children.next() => Ok((Some(child), events)),
        }
    }

    async fn forward(&mut self, (child, events): Batch) {
        if let (Some(child), Some(children)) = (child, &mut self.children) {
            return children.forward(child, events).await;
        }
        for numbered in events {
            self.cursor = numbered.cursor;
            let secrets = self.session.engine.config_source().secrets();
            self.updates.is_prompting =
                !self.updates.is_replaying && self.own_prompts.cover(&numbered.event, secrets);
            let is_taken = match &mut self.children {
                Some(children) => children.takes(None, &numbered).await,
                None => false,
            };
            if !is_taken {
                self.updates.translate(&numbered.event);
            }
            match &*numbered.event {
                _ if self.updates.is_replaying => {}
                Event::Asked(permission) if self.session.desk.is_waiting(&permission.id) => {
                    self.ask(permission)
                }
                Event::Settled { id, .. } => drop(self.asking.remove(id)),
                Event::SettingsChanged => self.show_settings(),
                Event::CommandsChanged => self.updates.send(options::commands(&self.session)),
                Event::TurnStarted { .. } if self.has_old_pickers() => self.show_settings(),
                _ => {}
            }
        }
    }

    fn ask(&mut self, permission: &PermissionRequest) {
        if self.asking.contains_key(&permission.id) {
            return;
        }
        let child = self.children.as_mut().and_then(|children| children.asker(permission));
        let (updates, shown) = child.unwrap_or_else(|| (&mut self.updates, permission.clone()));
        let response = self.peer.request("session/request_permission", updates.request(&shown));
        let (session, id) = (self.session.clone(), permission.id.clone());
        let answering = tokio::spawn(async move {
            ops::answer(&session, &id, answer(response.await));
        });
        self.asking.insert(permission.id.clone(), AbortOnDropHandle::new(answering));
    }

    fn has_old_pickers(&self) -> bool {
        options::of(&self.session).is_ok_and(|now| now.config_options != self.pickers)
    }

    fn show_settings(&mut self) {
        if let Ok(now) = options::of(&self.session) {
            self.pickers.clone_from(&now.config_options);
            let mode = CurrentModeUpdate::new(now.modes.current_mode_id);
            self.updates.send(SessionUpdate::CurrentModeUpdate(mode));
            let pickers = ConfigOptionUpdate::new(now.config_options);
            self.updates.send(SessionUpdate::ConfigOptionUpdate(pickers));
        }
    }
}

fn updates_of(session: &Session, peer: &Arc<Peer>, shows_output: bool) -> Updates {
    let mut updates = Updates::new(peer.clone(), session.id().to_string().into(), shows_output)
        .drawing(session.bundle.clone());
    if WorkflowProgress::of(&session.bundle).is_some() {
        updates.limit_steps(MAX_SHOWN_STEPS);
    }
    updates
}

fn answer(response: Result<Value>) -> Answer {
    let response = match response {
        Ok(response) => response,
        Err(error) => return Answer::Failed(coddy_config::text::clip(&error.message, 300).into()),
    };
    // Some clients leave out the inner object.
    let outcome = if response["outcome"].is_object() { &response["outcome"] } else { &response };
    let reason = [&response, outcome].map(|it| it["_meta"]["coddy"]["reason"].as_str());
    match (outcome["outcome"].as_str(), outcome["optionId"].as_str()) {
        (Some("selected"), Some(id)) => Answer::chosen(id, reason[0].or(reason[1])),
        (Some("cancelled"), _) => {
            Answer::Failed("the prompt was dismissed without an answer".into())
        }
        _ => Answer::Failed("the client's answer chose no option".into()),
    }
}
