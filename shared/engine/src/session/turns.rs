//! Starting, joining, awaiting and cancelling a session's turn.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use coddy_config::Config;
use coddy_store::{Cursor, Event, Input, Queued, Sender, Stop, TurnLock};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::tasks::{Claim, Slot};
use super::{Kind, Session, Settings};
use crate::{EngineError, Result};

/// Why a turn starts.
pub(crate) enum Cause {
    Input(Input),
    /// Reports or messages are waiting.
    Mail,
    /// `/compact`, with the words that followed it.
    Compaction(String),
}

/// A turn that is ready to run, as its session sees it.
pub(crate) struct AdmittedTurn {
    pub settings: Settings,
    pub config: Arc<Config>,
    pub cancel: CancellationToken,
    pub run: Box<dyn FnOnce(Cause) -> BoxFuture<'static, Stop> + Send>,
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
    end: watch::Receiver<Option<TurnEnd>>,
}

#[derive(Default)]
pub(super) struct Turns {
    pub running: Option<Running>,
    /// Mail has come that should start a turn, unless the running one takes it first.
    pub wants_waking: bool,
    pub wakes_in_a_row: u32,
    /// Since the last wake, a task was started or a message came. Only such wakes can go on for
    /// ever, so only they are counted.
    pub has_new_cause: bool,
    pub waiting_messages: usize,
}

pub(super) struct Running {
    handle: TurnHandle,
    /// A child has none: only its parent drives it, and that holds its own.
    lock: Option<TurnLock>,
    /// Started by mail, so no person is waiting for it.
    is_woken: bool,
    /// A detached chat counts against `subagents.max_concurrent` while it is in a turn.
    _slot: Option<Slot>,
    settings: Settings,
    /// It has looked at its mail for the last time.
    pub is_ending: bool,
}

impl Running {
    pub fn is(&self, turn_cancel: &CancellationToken) -> bool {
        self.handle.cancel == *turn_cancel
    }

    pub fn takes_mail(&self) -> bool {
        !self.is_ending && !self.handle.cancel.is_cancelled()
    }
}

impl TurnHandle {
    /// Ends this turn, and never a later one.
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    pub async fn ended(mut self) -> TurnEnd {
        let end = self.end.wait_for(Option::is_some).await.ok().and_then(|end| end.clone());
        end.unwrap_or(TurnEnd { stop: Stop::Interrupted, cursor: 0 })
    }
}

impl Session {
    /// Hands a person's prompt to a turn that mail started, if one runs that can take it. Such a
    /// turn is cancelled instead if the person has changed what a turn runs with, or if hooks
    /// must see the prompt.
    pub(crate) fn join_woken_turn(
        &self,
        input: Input,
        settings: &Settings,
        needs_own_turn: bool,
    ) -> Result<Option<TurnHandle>> {
        let mut turns = self.turns.lock();
        let woken = turns.running.as_mut().filter(|turn| turn.is_woken && turn.takes_mail());
        let Some(woken) = woken else { return Ok(None) };
        if needs_own_turn || !woken.settings.frames_like(settings) {
            woken.handle.cancel.cancel();
            return Ok(None);
        }
        self.record(Event::Queued(Queued { input, is_follow_up: false }))?;
        self.mail_came.notify_waiters();
        woken.is_woken = false;
        Ok(Some(woken.handle.clone()))
    }

    /// A person has spoken, so waking counts from zero. Says whether a turn is running.
    pub(crate) fn note_prompt(&self) -> bool {
        let mut turns = self.turns.lock();
        turns.wakes_in_a_row = 0;
        turns.running.is_some()
    }

    /// Ends the running turn, with its foreground commands and children. Background tasks go on.
    pub fn cancel(&self) {
        if let Some(running) = &self.turns.lock().running {
            running.handle.cancel.cancel();
        }
    }

    pub fn running_turn(&self) -> Option<TurnHandle> {
        self.turns.lock().running.as_ref().map(|running| running.handle.clone())
    }

    /// When the running turn began, unless it is winding down.
    pub fn at_work_since(&self) -> Option<Timestamp> {
        let turns = self.turns.lock();
        turns.running.as_ref().filter(|turn| turn.takes_mail()).map(|turn| turn.handle.started_at)
    }

    /// The refusal that a prompt would get now, for a surface that changes settings first.
    pub fn require_free(&self) -> Result<()> {
        self.require_chat()?;
        match &self.turns.lock().running {
            Some(turn) if turn.takes_mail() && !turn.is_woken => {
                Err(EngineError::Busy(self.id().clone()))
            }
            _ => Ok(()),
        }
    }

    /// For a chat. The turn goes on whether or not it is awaited.
    pub(crate) fn start_turn(self: &Arc<Self>, cause: Cause) -> Result<TurnHandle> {
        self.run_turn((self.engine.admit_chat_turn)(self)?, cause)
    }

    pub(crate) fn run_turn(
        self: &Arc<Self>,
        turn: AdmittedTurn,
        cause: Cause,
    ) -> Result<TurnHandle> {
        let AdmittedTurn { settings, config, cancel, run } = turn;
        let (announce, end) = watch::channel(None);
        let handle =
            TurnHandle { from: self.cursor(), started_at: coddy_store::now(), cancel, end };
        let is_persons =
            !matches!(cause, Cause::Mail | Cause::Input(Input { from: Sender::Agent { .. }, .. }));
        let claim = || self.engine.slots.claim(Claim::for_detached(&config)).now();
        let slot = (self.is_detached() && !is_persons)
            .then(claim)
            .transpose()
            .map_err(EngineError::Full)?;
        self.occupy(&handle, matches!(cause, Cause::Mail), slot, settings)?;
        let (session, own) = (self.clone(), handle.clone());
        self.spawn(async move {
            let stop = unless_panicked(run(cause)).await.unwrap_or_else(|stop| stop);
            session.vacate(&own, &stop);
            announce.send_replace(Some(TurnEnd { stop, cursor: session.cursor() }));
            let bundle = session.bundle.clone();
            session.engine.disk_queue.later(move || bundle.sync());
        });
        Ok(handle)
    }

    /// Makes `handle` the running turn. It may follow one that is still winding down.
    fn occupy(
        &self,
        handle: &TurnHandle,
        is_woken: bool,
        slot: Option<Slot>,
        settings: Settings,
    ) -> Result<()> {
        let mut turns = self.turns.lock();
        let lock = match turns.running.as_mut() {
            _ if self.closing.is_cancelled() => return Err(EngineError::Draining),
            Some(last) if !is_woken && !last.takes_mail() => last.lock.take(),
            Some(_) => return Err(EngineError::Busy(self.id().clone())),
            None if self.run().is_some() => None,
            None => {
                let busy = || EngineError::BusyElsewhere(self.id().clone());
                Some(self.bundle.lock_turn()?.ok_or_else(busy)?)
            }
        };
        turns.running = Some(Running {
            handle: handle.clone(),
            lock,
            is_woken,
            _slot: slot,
            settings,
            is_ending: false,
        });
        turns.wants_waking = false;
        let counts = is_woken && std::mem::take(&mut turns.has_new_cause);
        turns.wakes_in_a_row += u32::from(counts);
        Ok(())
    }

    fn vacate(self: &Arc<Self>, handle: &TurnHandle, stop: &Stop) {
        let mut turns = self.turns.lock();
        let ended = turns.running.take_if(|running| running.is(&handle.cancel));
        let is_unwatched = ended.is_some_and(|turn| turn.is_woken);
        // After Stop nothing starts by itself: what came meanwhile waits for the next turn.
        let wakes = turns.wants_waking && *stop != Stop::Cancelled;
        drop(turns);
        if let Some(error) = stop.error().filter(|_| is_unwatched) {
            self.record_or_log(Event::Notice(format!("The turn failed: {error}")));
        }
        if wakes {
            self.wake();
        }
    }

    /// What a slash command has in place of a turn.
    pub(crate) fn answer_with(
        self: &Arc<Self>,
        answer: impl Future<Output = String> + Send + 'static,
    ) -> TurnHandle {
        let (announce, end) = watch::channel(None);
        let (session, from) = (self.clone(), self.cursor());
        self.spawn(async move {
            let stop = session
                .record(Event::Notice(answer.await))
                .map_or_else(Stop::from, |()| Stop::EndTurn);
            announce.send_replace(Some(TurnEnd { stop, cursor: session.cursor() }));
        });
        TurnHandle { from, started_at: coddy_store::now(), cancel: CancellationToken::new(), end }
    }

    pub(crate) fn require_chat(&self) -> Result<()> {
        let parent = match &self.kind {
            Kind::Chat => return Ok(()),
            Kind::Job(id) => return Err(EngineError::JobSession(id.clone())),
            Kind::Child(run) => run.parent.id(),
            Kind::StoredChild { parent } => parent,
        };
        Err(EngineError::ReadOnly { child: self.id().clone(), parent: parent.clone() })
    }
}

pub(crate) async fn unless_panicked<T>(work: impl Future<Output = T>) -> Result<T, Stop> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
        Stop::Failed(format!("coddy panicked: {}", text.unwrap_or("no message")))
    })
}
