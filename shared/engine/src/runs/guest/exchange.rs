//! One prompt to another maker's agent: records what it says of its work, and relays what it asks.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use coddy_store::{Card, Diff, Event, Outcome, Part, Replied, Stop, ToolCall, Usage};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::Halt;
use crate::runs::MAX_TRANSCRIPT_BYTES;
use crate::runs::relay::{Asker, Relay, Wish, bypassed};
use crate::turn::Turn;
use crate::{Guest, News};

/// For its last words and its bill, after a stop.
const CANCEL_WAIT: Duration = Duration::from_secs(1);
const MAX_OPEN_CALLS: usize = 1_000;

pub(super) struct Exchange<'a> {
    guest: &'a mut dyn Guest,
    turn: &'a Turn,
    asker: &'a Asker,
    runner: &'a str,
    model: &'a str,
    /// Makes the ids of its calls differ from those of every other exchange.
    prefix: u64,
    open_calls: HashSet<String>,
    asking: FuturesUnordered<BoxFuture<'a, (String, Relay<'a>)>>,
    answered: HashMap<String, Relay<'a>>,
    /// The end of what it has said, which may be the start of a secret.
    held_back: String,
}

impl<'a> Exchange<'a> {
    pub fn new(
        guest: &'a mut dyn Guest,
        turn: &'a Turn,
        asker: &'a Asker,
        (runner, model): (&'a str, &'a str),
    ) -> Self {
        let (open_calls, asking, answered, held_back) = Default::default();
        let prefix = turn.session.cursor();
        Self { guest, turn, asker, runner, model, prefix, open_calls, asking, answered, held_back }
    }

    pub async fn run(mut self, parts: &[Part]) -> Result<Stop, Halt> {
        self.turn.profile.watcher.iter().for_each(|watcher| watcher.requested(0));
        self.guest.prompt(parts);
        let cancel = &self.turn.cancel;
        let ended = match cancel.run_until_cancelled(self.follow()).await {
            Some(ended) => ended,
            None => {
                self.guest.cancel();
                self.asking.clear();
                _ = tokio::time::timeout(CANCEL_WAIT, self.follow()).await;
                Ok(Stop::Cancelled)
            }
        };
        for id in std::mem::take(&mut self.open_calls) {
            self.end_call(&id, Outcome::failure(coddy_store::NO_RECORDED_RESULT))?;
        }
        ended
    }

    async fn follow(&mut self) -> Result<Stop, Halt> {
        loop {
            let news = tokio::select! {
                Some((id, relay)) = self.asking.next() => {
                    self.guest.answer(&id, relay.refusal.is_none());
                    self.answered.insert(id, relay);
                    continue;
                }
                news = self.guest.next() => news.map_err(Halt::Guest)?,
            };
            let is_too_much = self.open_calls.len() + self.asking.len() > MAX_OPEN_CALLS
                || self.turn.session.cursor() > MAX_TRANSCRIPT_BYTES;
            if is_too_much {
                return Err(Halt::Ours(Stop::Failed(format!(
                    "the runner {} has over {MAX_OPEN_CALLS} open calls or has said over {} MiB, \
                     which is the limit",
                    self.runner,
                    MAX_TRANSCRIPT_BYTES >> 20
                ))));
            }
            if let Some(stop) = self.take(news)? {
                return Ok(stop);
            }
        }
    }

    fn take(&mut self, news: News) -> Result<Option<Stop>, Halt> {
        let (session, secrets) = (&self.turn.session, &self.turn.config.secrets);
        match news {
            News::Text(text) => {
                let mut text = std::mem::take(&mut self.held_back) + &text;
                secrets.redact_in_place(&mut text);
                self.held_back = text.split_off(text.len() - secrets.undecided_tail(&text));
                if !text.is_empty() {
                    session.record(Event::Text(text))?;
                }
            }
            News::Thought(text) => session.record(Event::Thought(secrets.redact(&text).into()))?,
            News::Plan(plan) => session.record(Event::Plan(plan))?,
            News::CallStarted { id, mut card } => {
                secrets.redact_in_place(&mut card.subject);
                let arguments = serde_json::json!({"subject": card.subject}).to_string();
                let call = ToolCall {
                    id: self.ours(&id),
                    name: card.tool.clone(),
                    arguments,
                    provider_id: None,
                };
                // Without a model's name it counts as no request that lacks a price.
                self.end_reply(Replied { calls: vec![call], ..Replied::default() })?;
                session.record(Event::CallStarted { id: self.ours(&id), card, asks: false })?;
                self.open_calls.insert(id);
            }
            News::Asks { id, card, preview } => self.ask(id, card, preview),
            News::CallEnded { id, outcome } if self.open_calls.remove(&id) => {
                self.end_call(&id, outcome)?
            }
            News::CallEnded { .. } => {}
            News::Ended { stop, usage } => return self.finish(stop, usage).map(Some),
        }
        Ok(None)
    }

    /// Nothing but bypass answers for the user: what it does next is not what our gate could judge.
    fn ask(&mut self, id: String, card: Card, preview: Option<Diff>) {
        let (asker, child) = (self.asker, &*self.turn.session);
        let is_barred =
            card.tool == "edit" && self.turn.capabilities(&self.turn.config).is_read_only();
        if is_barred || self.turn.cancel.is_cancelled() {
            return self.guest.answer(&id, false);
        }
        let reason =
            format!("{} asks for it, and has the network; it works in a copy", self.runner);
        let asked = format!("{}-{}", self.ours(&id), child.cursor());
        let wish = Wish { id: asked, card, reason, preview, ..Wish::default() };
        self.asking.push(async move { (id, asker.ask(wish, bypassed(child)).await) }.boxed());
    }

    fn end_call(&mut self, id: &str, mut outcome: Outcome) -> Result<(), Halt> {
        self.turn.config.secrets.redact_in_place(&mut outcome.text);
        if let Some(relay) = self.answered.remove(id) {
            if let Some(why) = &relay.refusal {
                outcome = Outcome::refusal(format!("permission not granted: {why}"));
            }
            relay.close(&outcome);
        }
        Ok(self.turn.session.record(Event::CallEnded { id: self.ours(id), outcome })?)
    }

    fn finish(&mut self, stop: Stop, usage: Usage) -> Result<Stop, Halt> {
        let is_cut = stop != Stop::EndTurn;
        self.end_reply(Replied { model: self.model.into(), usage, is_cut, ..Replied::default() })?;
        let ended = |how: &str| Stop::Failed(format!("the runner {} {how}", self.runner));
        Ok(match stop {
            // Some agents take a refused call for the end of their turn.
            Stop::Cancelled if !self.turn.cancel.is_cancelled() => ended("gave its work up"),
            Stop::MaxTurns => ended("reached its own limit of requests"),
            Stop::MaxTokens => ended("reached its own limit of tokens"),
            stop => stop,
        })
    }

    fn end_reply(&mut self, reply: Replied) -> Result<(), Halt> {
        let rest = Some(std::mem::take(&mut self.held_back)).filter(|it| !it.is_empty());
        let mut events = rest.map(Event::Text).into_iter().chain([Event::Replied(reply)]);
        Ok(events.try_for_each(|event| self.turn.session.record(event))?)
    }

    fn ours(&self, id: &str) -> String {
        format!("{}-{}", self.prefix, &coddy_store::digest(id.as_bytes())[..12])
    }
}
