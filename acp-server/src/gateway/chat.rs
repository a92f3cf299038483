//! One chat and its session: messages become turns, and the transcript becomes messages.

use std::sync::Arc;
use std::time::Duration;

use coddy_engine::{
    Answer, Approver, EngineError, Numbered, Session, Subscription, TurnEnd, TurnHandle, ops,
};
use coddy_store::{Cursor, Event, Part, Spending};
use futures_util::future::OptionFuture;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::bot::{Bot, MAX_WAITING_LETTERS};
use super::commands::{self, Action};
use super::outbox::Outbox;
use super::service::Tap;
use super::state::Letter;
use super::wording;

/// Between two edits of an answer that is still being written.
const EDIT_PAUSE: Duration = Duration::from_secs(2);

pub enum Signal {
    /// The inbox holds something for this chat.
    Mail,
    /// A message was refused, because too many wait.
    Overflow,
    /// By someone who may answer this chat's prompts.
    Tap(Tap),
}

struct Chat {
    bot: Arc<Bot>,
    outbox: Outbox,
    session: Arc<Session>,
    events: Subscription,
    _approver: Approver,
    /// The events up to here have been looked at.
    seen: Cursor,
    /// The answer that is being streamed, and whether the chat has yet to see some of it.
    answer: String,
    has_news: bool,
    next_edit: Instant,
    /// What the last message started. For a slash command this is no turn of the session.
    started: Option<TurnHandle>,
    /// The running turn has refused a message, which now waits for its end.
    is_held_up: bool,
    /// What was said of the latest end, which a notice or the handle may then report again.
    ending: String,
    spending: Option<Spending>,
}

/// Runs until `signals` closes.
pub async fn run(bot: Arc<Bot>, key: String, mut signals: mpsc::Receiver<Signal>) {
    let Some(record) = bot.store.read(|state| state.chats.get(&key).cloned()) else { return };
    let mut outbox = Outbox::new(bot.clone(), key, record);
    let mut next = open(&bot, &outbox).await;
    let error = loop {
        let mut chat = match next {
            Ok(session) => Chat::attach(bot.clone(), outbox, session).await,
            Err(error) => break error,
        };
        next = match chat.follow(&mut signals).await {
            Ok(Some(other)) => Ok(other),
            Ok(None) => return,
            Err(error) => Err(error),
        };
        outbox = chat.outbox;
    };
    tracing::error!("{}: {error}", outbox.key);
    if !matches!(error, EngineError::Draining) {
        outbox.say(&format!("This chat cannot go on until your next message: {error}")).await;
    }
}

/// The chat's session, or a new one if that is gone.
async fn open(bot: &Bot, outbox: &Outbox) -> Result<Arc<Session>, EngineError> {
    match outbox.record.session.as_ref().map(|id| bot.engine.reopen_session(id)) {
        Some(kept @ (Ok(_) | Err(EngineError::Draining))) => return kept,
        Some(Err(error)) => outbox.say(&format!("This chat starts a new session: {error}")).await,
        None => {}
    }
    bot.engine.new_session(&bot.cwd)
}

impl Chat {
    async fn attach(bot: Arc<Bot>, mut outbox: Outbox, session: Arc<Session>) -> Self {
        let seen = outbox.bind(&session).await;
        for permission in session.desk.waiting() {
            outbox.offer(&permission, seen).await;
        }
        Self {
            bot,
            outbox,
            events: session.subscribe(seen),
            _approver: session.desk.attach_approver(),
            session,
            seen,
            answer: String::new(),
            has_news: false,
            next_edit: Instant::now(),
            started: None,
            is_held_up: false,
            ending: String::new(),
            spending: None,
        }
    }

    /// Returns the session that the chat moves on to, if any.
    async fn follow(
        &mut self,
        signals: &mut mpsc::Receiver<Signal>,
    ) -> Result<Option<Arc<Session>>, EngineError> {
        loop {
            self.catch_up().await?;
            let turn = self.started.clone().or_else(|| self.session.turns.running());
            self.is_held_up &= turn.is_some();
            if let Some(letter) = self.next_letter(turn.is_some()) {
                match self.read(&letter).await? {
                    None => continue,
                    other => return Ok(other),
                }
            }
            tokio::select! {
                events = self.events.next() => self.deliver(events?).await,
                () = sleep_until(self.next_edit), if self.has_news => self.show_progress().await,
                Some(end) = OptionFuture::from(turn.map(TurnHandle::ended)) => self.report_end(end).await?,
                signal = signals.recv() => match signal {
                    Some(Signal::Mail) => {}
                    Some(Signal::Overflow) => {
                        let limit = format!("Not taken: {MAX_WAITING_LETTERS} messages wait.");
                        self.outbox.say(&(limit + " Send it again later.")).await;
                    }
                    Some(Signal::Tap(tap)) => self.answer_prompt(tap).await,
                    None => return self.catch_up().await.map(|()| None),
                },
            }
        }
    }

    async fn catch_up(&mut self) -> Result<(), EngineError> {
        let until = self.session.cursor();
        while self.seen < until {
            let events = self.events.next().await?;
            self.deliver(events).await;
        }
        Ok(())
    }

    /// A turn that fails before it starts leaves no event.
    async fn report_end(&mut self, end: TurnEnd) -> Result<(), EngineError> {
        self.catch_up().await?;
        let failure = end.stop.error().map(|_| wording::ending(&end.stop));
        if let (Some(_), Some(failure)) = (self.started.take(), failure)
            && failure != self.ending
        {
            self.outbox.say(&failure).await;
        }
        Ok(())
    }

    fn next_letter(&self, is_busy: bool) -> Option<Letter> {
        // What a host began now, it might not live to answer.
        if self.bot.engine.is_draining() {
            return None;
        }
        let can_join = !self.is_held_up && self.session.turns.running().is_some();
        let is_due = |letter: &&Letter| !is_busy || can_join && !commands::is_command(&letter.text);
        // Only an urgent one overtakes a message that waits.
        self.bot.store.read(|state| {
            let mut ours = state.inbox.iter().filter(|letter| letter.key == self.outbox.key);
            let first = ours.clone().next().filter(is_due);
            first.or_else(|| ours.find(|letter| commands::is_urgent(&letter.text))).cloned()
        })
    }

    /// Acts on a message. One that no session could take yet stays in the inbox.
    async fn read(&mut self, letter: &Letter) -> Result<Option<Arc<Session>>, EngineError> {
        if letter.from.is_some_and(|from| !self.bot.settings().admins.contains(&from)) {
            self.outbox.strike_off(letter);
            return Ok(None);
        }
        let held = self.bot.engine.find_open(self.session.id());
        if !held.is_some_and(|held| Arc::ptr_eq(&held, &self.session)) {
            // Another surface has closed or deleted it.
            return open(&self.bot, &self.outbox).await.map(Some);
        }
        let action = commands::run(&letter.text, &self.session, &self.bot.cwd, self.spending);
        let outcome = action.and_then(|action| match action {
            Action::Prompt => {
                self.ending.clear();
                let parts = vec![Part::Text(letter.text.clone())];
                self.started = Some(ops::prompt(&self.session, parts)?);
                Ok((String::new(), None))
            }
            Action::Reply(reply) => Ok((reply, None)),
            Action::Move(reply, session) => Ok((reply, Some(session))),
        });
        let (reply, other) = match outcome {
            Ok(outcome) => outcome,
            Err(EngineError::Draining) => return Err(EngineError::Draining),
            Err(EngineError::Busy(_)) => {
                self.is_held_up = true;
                return Ok(None);
            }
            Err(refusal) => (refusal.to_string(), None),
        };
        self.outbox.strike_off(letter);
        if let Some(session) = &other {
            self.outbox.bind(session).await;
        }
        self.outbox.say(&reply).await;
        Ok(other)
    }

    async fn deliver(&mut self, events: Vec<Numbered>) {
        // Someone who was taken off the list hears nothing more, of a running turn either.
        let owner = self.outbox.record.owner;
        let is_listed = owner.is_none_or(|owner| self.bot.settings().admins.contains(&owner));
        for Numbered { event, cursor } in events {
            match &*event {
                _ if !is_listed => {}
                Event::Text(text) => {
                    self.answer.push_str(text);
                    self.has_news = true;
                }
                Event::Replied(_) | Event::Retrying(_) => self.conclude("", cursor).await,
                Event::Notice(notice) if *notice == self.ending => {}
                Event::Notice(notice) => self.conclude(notice, cursor).await,
                Event::TurnEnded { stop, .. } => {
                    self.ending = wording::ending(stop);
                    self.conclude(&self.ending.clone(), cursor).await
                }
                Event::Asked(permission) if self.session.desk.is_waiting(&permission.id) => {
                    self.conclude("", self.seen).await;
                    self.outbox.offer(permission, cursor).await;
                }
                Event::Settled { id, .. } => self.outbox.retire(id, wording::WITHDRAWN).await,
                Event::Spent(spending) => self.spending = Some(*spending),
                _ => {}
            }
            self.seen = cursor;
        }
    }

    async fn show_progress(&mut self) {
        let held_back = self.bot.engine.config_source().secrets().undecided_tail(&self.answer);
        let end = self.answer.floor_char_boundary(self.answer.len() - held_back);
        self.outbox.show(&self.answer[..end]).await;
        (self.has_news, self.next_edit) = (false, Instant::now() + EDIT_PAUSE);
    }

    /// Sends the rest of the answer, and then `remark`, which stands for the event at `cursor`.
    async fn conclude(&mut self, remark: &str, cursor: Cursor) {
        self.has_news = false;
        let answer = std::mem::take(&mut self.answer);
        for (text, end) in [(answer.as_str(), self.seen), (remark, cursor)] {
            if !text.is_empty() {
                self.outbox.show(text).await;
                self.outbox.advance(end);
            }
        }
    }

    async fn answer_prompt(&mut self, tap: Tap) {
        let offer = self.outbox.record.offers.iter().find(|offer| offer.message == tap.message);
        let Some(id) = offer.map(|offer| offer.prompt.clone()) else { return };
        let verdict = if tap.choice == "reject" { "Rejected" } else { "Allowed" };
        let is_first = ops::answer(&self.session, &id, Answer::Chosen(tap.choice));
        self.outbox.retire(&id, if is_first { verdict } else { wording::WITHDRAWN }).await;
    }
}
