//! Starting, joining, awaiting and cancelling a session's turn, and handing it mail.
//!
//! Mail is recorded in the transcript first. A running turn finds it there at its next step.

use std::fs::File;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use coddy_config::Config;
use coddy_store::{Cursor, Event, Input, Queued, Sender, Stop, StoreError, TurnLock};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::tasks::{Claim, Slot};
use super::{Conversation, Session, Settings, wake};
use crate::{EngineError, Result};

const MAX_WAITING_MESSAGES: usize = 256;

/// Why a turn starts.
pub(crate) enum Cause {
    Input(Input),
    /// Reports or messages are waiting.
    Mail,
    /// A child was cut off, and goes on where its transcript ends. If that is its final message,
    /// only the checks of it are left.
    GoingOn {
        has_answered: bool,
    },
    /// `/compact`, with the words that followed it.
    Compaction(String),
    /// A person's command or a workflow's script, which may take long or ask. No model is prompted.
    Command,
}

pub(crate) type TurnBody = Box<dyn FnOnce(Cause, &mut Conversation) -> BoxFuture<'_, Stop> + Send>;

/// A turn that is ready to run, as its session sees it.
pub(crate) struct AdmittedTurn {
    pub settings: Settings,
    pub config: Arc<Config>,
    pub cancel: CancellationToken,
    pub run: TurnBody,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TurnEnd {
    pub stop: Stop,
    /// Every event of the turn lies before this.
    pub cursor: Cursor,
}

#[derive(Clone)]
pub struct TurnHandle {
    /// Every event of the turn lies after this.
    pub from: Cursor,
    pub started_at: Timestamp,
    cancel: CancellationToken,
    /// Cancelled once its model has its own prompt, and so can be sent more.
    listens: CancellationToken,
    end: watch::Receiver<Option<TurnEnd>>,
}

#[derive(Default)]
pub struct Turns {
    state: Mutex<State>,
    /// Rung for a message that should cut a wait short.
    mail_came: Notify,
}

#[derive(Default)]
struct State {
    /// Keeps a chat that has had no prompt yet from being tidied away.
    unused_hold: Option<coddy_config::atomic::Locked>,
    running: Option<Running>,
    /// Its user takes it out, and so holds no lock. An empty one serves too: it reads the log anew.
    conversation: Conversation,
    /// Mail has come that should start a turn, unless the running one takes it first.
    wants_waking: bool,
    wakes_in_a_row: u32,
    /// Since the last wake, a task was started or a message came. Only such wakes can go on for
    /// ever, so only they are counted.
    has_new_cause: bool,
    waiting_messages: usize,
    /// One of them is for the next step.
    is_steered: bool,
    /// How often the mail has been read.
    readings: u64,
    /// Cloned for each prompt that was sent during a turn and is not in the mail yet.
    in_line: Arc<()>,
    /// Cancelled when the latest of those leaves the line.
    last_in_line: Option<CancellationToken>,
}

impl State {
    fn require_room(&self) -> Result<(), String> {
        if self.waiting_messages + Arc::strong_count(&self.in_line) > MAX_WAITING_MESSAGES {
            return Err(format!(
                "{MAX_WAITING_MESSAGES} messages already wait for that session, which is the limit"
            ));
        }
        Ok(())
    }
}

/// Keeps the prompts that are sent during a turn in their order.
pub(crate) struct PlaceInLine {
    ahead: Option<CancellationToken>,
    _left: DropGuard,
    _counted: Arc<()>,
}

impl PlaceInLine {
    pub async fn reach_front(&self) {
        if let Some(ahead) = &self.ahead {
            ahead.cancelled().await;
        }
    }
}

struct Running {
    handle: TurnHandle,
    /// A child has none: only its parent drives it, and that holds its own.
    lock: Option<TurnLock>,
    /// Started by mail, so no person is waiting for it.
    is_woken: bool,
    /// A detached chat counts against `subagents.max_concurrent` while it is in a turn.
    _slot: Option<Slot>,
    settings: Settings,
    /// It has looked at its mail for the last time.
    is_ending: bool,
}

impl Running {
    fn takes_mail(&self) -> bool {
        !self.is_ending && !self.handle.cancel.is_cancelled()
    }
}

impl TurnHandle {
    /// Ends this turn, and never a later one.
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// Waits until its model can be sent more. False if it ends first, as one does that asks none.
    pub(crate) async fn comes_to_listen(&self) -> bool {
        tokio::select! {
            biased;
            _ = self.clone().ended() => false,
            () = self.listens.cancelled() => true,
        }
    }

    pub async fn ended(mut self) -> TurnEnd {
        let end = self.end.wait_for(Option::is_some).await.ok().and_then(|end| end.clone());
        end.unwrap_or(TurnEnd { stop: Stop::Interrupted, cursor: 0 })
    }
}

impl Turns {
    /// The turn that a person's prompt finds at work, and whether it runs with these settings.
    /// One that mail started is cancelled instead if it does not, or if hooks must see the prompt.
    pub(crate) fn turn_to_join(
        &self,
        settings: &Settings,
        is_screened: bool,
    ) -> Option<(TurnHandle, bool)> {
        let mut state = self.state.lock();
        let turn = state.running.as_mut().filter(|turn| turn.takes_mail())?;
        let is_alike = turn.settings.frames_like(settings);
        if turn.is_woken && (is_screened || !is_alike) {
            turn.handle.cancel.cancel();
            return None;
        }
        turn.is_woken = false;
        Some((turn.handle.clone(), is_alike))
    }

    /// The running turn, for which a person waits from now on.
    pub(crate) fn attend(&self) -> Option<TurnHandle> {
        let mut state = self.state.lock();
        let turn = state.running.as_mut()?;
        turn.is_woken = false;
        Some(turn.handle.clone())
    }

    pub(crate) fn line_up(&self) -> Result<PlaceInLine> {
        let mut state = self.state.lock();
        state.require_room().map_err(EngineError::Invalid)?;
        let left = CancellationToken::new();
        let ahead = state.last_in_line.replace(left.clone());
        Ok(PlaceInLine { ahead, _left: left.drop_guard(), _counted: state.in_line.clone() })
    }

    /// A person has spoken, so waking counts from zero. Says whether a turn is running.
    pub(crate) fn note_prompt(&self) -> bool {
        let mut state = self.state.lock();
        state.wakes_in_a_row = 0;
        state.running.is_some()
    }

    /// Ends the running turn, with its foreground commands and children. Background tasks go on.
    pub fn cancel(&self) {
        if let Some(running) = &self.state.lock().running {
            running.handle.cancel.cancel();
        }
    }

    pub fn running(&self) -> Option<TurnHandle> {
        self.state.lock().running.as_ref().map(|running| running.handle.clone())
    }

    /// When the running turn began, unless it is winding down.
    pub fn at_work_since(&self) -> Option<Timestamp> {
        let state = self.state.lock();
        state.running.as_ref().filter(|turn| turn.takes_mail()).map(|turn| turn.handle.started_at)
    }

    /// Whether a turn that a person waits for is at work.
    pub(super) fn is_busy(&self) -> bool {
        self.state.lock().running.as_ref().is_some_and(|turn| turn.takes_mail() && !turn.is_woken)
    }

    pub(super) fn unless_running<T>(&self, work: impl FnOnce(&mut Conversation) -> T) -> Option<T> {
        let mut state = self.state.lock();
        state.running.is_none().then(|| work(&mut state.conversation))
    }

    /// Hands a message to the running turn, and says whether there was one. If not, it is kept
    /// for the next turn only when `keeps` is set.
    pub(crate) fn post(
        &self,
        session: &Session,
        message: Queued,
        keeps: bool,
    ) -> Result<bool, String> {
        if let Some(forward) = session.run().and_then(|run| run.forward.get()) {
            return Ok(forward.try_send(message).is_ok());
        }
        if !keeps && self.at_work_since().is_none() {
            return Ok(false);
        }
        if session.job().is_none() {
            session.feed.open()?;
        }
        let mut state = self.state.lock();
        let is_taken = state.running.as_ref().is_some_and(|turn| turn.takes_mail());
        if is_taken || keeps {
            state.require_room()?;
            self.enqueue(&mut state, session, message)?;
        }
        Ok(is_taken)
    }

    /// Puts a prompt in the mail. Returns what [`Self::has_read_since`] takes.
    pub(crate) fn post_prompt(
        &self,
        session: &Session,
        inputs: impl IntoIterator<Item = Input>,
        _place: PlaceInLine,
    ) -> Result<u64> {
        session.feed.open()?;
        let mut state = self.state.lock();
        for input in inputs {
            self.enqueue(&mut state, session, Queued { input, is_follow_up: false })?;
        }
        Ok(state.readings)
    }

    fn enqueue(
        &self,
        state: &mut State,
        session: &Session,
        message: Queued,
    ) -> Result<(), StoreError> {
        let steers = !message.is_follow_up;
        session.record(Event::Queued(message))?;
        (state.waiting_messages, state.has_new_cause) = (state.waiting_messages + 1, true);
        if steers {
            state.is_steered = true;
            self.mail_came.notify_waiters();
        }
        Ok(())
    }

    pub(crate) fn has_read_since(&self, posted: u64) -> bool {
        self.state.lock().readings > posted
    }

    /// Resolves when a message waits for the next step, also one that came before this call.
    pub(crate) async fn steered(&self) {
        let came = self.mail_came.notified();
        if !self.state.lock().is_steered {
            came.await;
        }
    }

    /// From now on, prompts can join the turn with that token.
    pub(crate) fn listen(&self, turn: &CancellationToken) {
        let state = self.state.lock();
        if let Some(running) = state.running.as_ref().filter(|it| it.handle.cancel == *turn) {
            running.handle.listens.cancel();
        }
    }

    /// Called before the mail is read, so that nothing which comes later is overlooked.
    pub(crate) fn open_mail(&self) {
        let mut state = self.state.lock();
        (state.wants_waking, state.is_steered) = (false, false);
        state.readings += 1;
    }

    pub(crate) fn note_delivered(&self, messages: usize) {
        let waiting = &mut self.state.lock().waiting_messages;
        *waiting = waiting.saturating_sub(messages);
    }

    pub(crate) fn note_task_started(&self) {
        self.state.lock().has_new_cause = true;
    }

    /// Stops the turn with that token from taking mail, unless it may have overlooked some.
    pub(crate) fn close_mail(
        &self,
        turn: &CancellationToken,
        has_seen_all: impl Fn() -> bool,
    ) -> bool {
        let mut state = self.state.lock();
        if !has_seen_all() {
            return false;
        }
        if let Some(running) = state.running.as_mut().filter(|it| it.handle.cancel == *turn) {
            running.is_ending = true;
        }
        true
    }

    /// Says whether that takes a new turn.
    pub(super) fn want_waking(&self) -> bool {
        let mut state = self.state.lock();
        state.wants_waking = true;
        state.running.is_none()
    }

    /// `None` if no wake is wanted.
    pub(super) fn wakes_in_a_row(&self) -> Option<u32> {
        let state = self.state.lock();
        state.wants_waking.then_some(state.wakes_in_a_row)
    }

    pub(super) fn hold_while_unused(&self, bundle: &coddy_store::Bundle) {
        let hold = (!bundle.has_messages()).then(|| bundle.lock_folder(File::try_lock_shared));
        self.state.lock().unused_hold = hold.flatten();
    }

    /// Makes `next` the running turn. Returns the one before, if that is still winding down.
    fn occupy(&self, session: &Session, mut next: Running) -> Result<Option<TurnHandle>> {
        // Opened before the mutex and locked under it, so that only a stranger can be holding it.
        let lock_file = session.run().is_none().then(|| session.bundle.turn_lock_file());
        let mut state = self.state.lock();
        next.lock = match (state.running.as_mut(), lock_file) {
            _ if session.closing.is_cancelled() => return Err(EngineError::Draining),
            (Some(last), _) if !next.is_woken && !last.takes_mail() => last.lock.take(),
            (Some(_), _) => return Err(EngineError::Busy(session.id().clone())),
            (None, None) => None,
            (None, Some(file)) => {
                let busy = || EngineError::BusyElsewhere(session.id().clone());
                Some(file?.try_lock(File::try_lock)?.ok_or_else(busy)?)
            }
        };
        state.wants_waking = false;
        let counts = next.is_woken && std::mem::take(&mut state.has_new_cause);
        state.wakes_in_a_row += u32::from(counts);
        Ok(state.running.replace(next).map(|last| last.handle))
    }

    fn vacate(&self, session: &Arc<Session>, turn: &TurnHandle, stop: &Stop, kept: Conversation) {
        self.state.lock().unused_hold.take_if(|_| session.bundle.has_messages());
        let mut state = self.state.lock();
        state.conversation = kept;
        let ended = state.running.take_if(|running| running.handle.cancel == turn.cancel);
        let is_unwatched = ended.is_some_and(|turn| turn.is_woken);
        // After Stop nothing starts by itself: what came meanwhile waits for the next turn.
        let wakes = state.wants_waking && *stop != Stop::Cancelled;
        drop(state);
        if let Some(error) = stop.error().filter(|_| is_unwatched) {
            session.record_or_log(Event::Notice(format!("The turn failed: {error}")));
        }
        if wakes {
            wake(session);
        }
    }
}

/// For a chat. The turn goes on whether or not it is awaited.
pub(crate) fn start_turn(session: &Arc<Session>, cause: Cause) -> Result<TurnHandle> {
    run_turn(session, (session.engine.admit_chat_turn)(session)?, cause)
}

pub(crate) fn run_turn(
    session: &Arc<Session>,
    turn: AdmittedTurn,
    cause: Cause,
) -> Result<TurnHandle> {
    let AdmittedTurn { settings, config, cancel, run } = turn;
    let (announce, end) = watch::channel(None);
    let (from, listens) = (session.cursor(), CancellationToken::new());
    let handle = TurnHandle { from, started_at: coddy_store::now(), cancel, listens, end };
    let is_persons =
        !matches!(cause, Cause::Mail | Cause::Input(Input { from: Sender::Agent { .. }, .. }));
    let mut slot = None;
    if session.is_detached() && !is_persons {
        let claimed = session.engine.slots.claim(Claim::for_detached(&config));
        slot = Some(claimed.now().map_err(EngineError::Full)?);
    }
    let is_woken = matches!(cause, Cause::Mail);
    let running = Running {
        handle: handle.clone(),
        lock: None,
        is_woken,
        _slot: slot,
        settings,
        is_ending: false,
    };
    let previous = session.turns.occupy(session, running)?;
    let (owner, own) = (session.clone(), handle.clone());
    session.spawn(async move {
        if let Some(previous) = previous {
            previous.ended().await;
        }
        let mut conversation = std::mem::take(&mut owner.turns.state.lock().conversation);
        let stop = unless_panicked(run(cause, &mut conversation)).await.unwrap_or_else(|stop| stop);
        owner.turns.vacate(&owner, &own, &stop, conversation);
        announce.send_replace(Some(TurnEnd { stop, cursor: owner.cursor() }));
        let bundle = owner.bundle.clone();
        owner.engine.disk_queue.later(move || bundle.sync());
    });
    Ok(handle)
}

/// What a slash command has in place of a turn.
pub(crate) fn answer_with(
    session: &Arc<Session>,
    answer: impl Future<Output = String> + Send + 'static,
) -> TurnHandle {
    let owner = session.clone();
    in_place_of_turn(session, async move {
        let stop =
            owner.record(Event::Notice(answer.await)).map_or_else(Stop::from, |()| Stop::EndTurn);
        TurnEnd { stop, cursor: owner.cursor() }
    })
}

/// A handle that ends with `work`. Cancelling it ends nothing.
pub(crate) fn in_place_of_turn(
    session: &Session,
    work: impl Future<Output = TurnEnd> + Send + 'static,
) -> TurnHandle {
    let ((announce, end), from) = (watch::channel(None), session.cursor());
    session.spawn(async move {
        announce.send_replace(Some(work.await));
    });
    let (cancel, listens) = Default::default();
    TurnHandle { from, started_at: coddy_store::now(), cancel, listens, end }
}

pub(crate) async fn unless_panicked<T>(work: impl Future<Output = T>) -> Result<T, Stop> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
        Stop::Failed(format!("coddy panicked: {}", text.unwrap_or("no message")))
    })
}
