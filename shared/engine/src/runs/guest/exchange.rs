//! One prompt to another maker's agent: records what it says of its work, and relays what it asks.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use coddy_store::{Card, Cursor, Diff, Event, Outcome, Part, Replied, Stop, ToolCall, Usage};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::Halt;
use crate::runs::MAX_TRANSCRIPT_BYTES;
use crate::runs::relay::{Asker, Relay, Wish, bypassed};
use crate::turn::{Turn, not_granted};
use crate::{Guest, News};

/// For its last words and its bill, after a stop.
const CANCEL_WAIT: Duration = Duration::from_secs(1);
const MAX_OPEN_CALLS: usize = 1_000;
/// Some agents take a refused call for the end of their turn, and would leave no report.
const GO_ON: &str = "That call was not allowed. Do not try it in another way. Do what you can \
                     without it, and finish with your report.";
const MAX_GO_ONS: usize = 10;

pub(super) struct Exchange<'a> {
    guest: &'a mut dyn Guest,
    turn: &'a Turn,
    asker: &'a Asker,
    runner: &'a str,
    model: &'a str,
    /// Makes the ids of its calls differ from those of every other prompt.
    prefix: u64,
    open_calls: HashSet<String>,
    asking: FuturesUnordered<BoxFuture<'a, (String, Answer<'a>)>>,
    answered: HashMap<String, Answer<'a>>,
    /// It has said nothing since a call was refused.
    is_rebuffed: bool,
    /// The end of what it has said, which may be the start of a secret.
    held_back: String,
}

#[derive(Default)]
struct Answer<'a> {
    relays: Vec<Relay<'a>>,
    refusal: Option<String>,
}

impl<'a> Exchange<'a> {
    pub fn new(
        guest: &'a mut dyn Guest,
        turn: &'a Turn,
        asker: &'a Asker,
        (runner, model): (&'a str, &'a str),
    ) -> Self {
        let (prefix, open_calls, asking, answered, is_rebuffed, held_back) = Default::default();
        Self {
            guest,
            turn,
            asker,
            runner,
            model,
            prefix,
            open_calls,
            asking,
            answered,
            is_rebuffed,
            held_back,
        }
    }

    pub async fn run(mut self, parts: &[Part]) -> Result<Stop, Halt> {
        let mut stop = self.prompt(parts).await?;
        for _ in 0..MAX_GO_ONS {
            let has_paused = self.is_rebuffed && matches!(stop, Stop::EndTurn | Stop::Cancelled);
            if !has_paused || self.turn.cancel.is_cancelled() {
                break;
            }
            stop = self.prompt(&[Part::Text(GO_ON.into())]).await?;
        }
        let ended = |how: &str| Stop::Failed(format!("the runner {} {how}", self.runner));
        Ok(match stop {
            Stop::Cancelled if !self.turn.cancel.is_cancelled() => ended("gave its work up"),
            Stop::MaxTurns => ended("reached its own limit of requests"),
            Stop::MaxTokens => ended("reached its own limit of tokens"),
            stop => stop,
        })
    }

    async fn prompt(&mut self, parts: &[Part]) -> Result<Stop, Halt> {
        (self.prefix, self.is_rebuffed) = (self.turn.session.cursor(), false);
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
        self.asking.clear();
        for id in std::mem::take(&mut self.open_calls) {
            self.end_call(&id, Outcome::failure(coddy_store::NO_RECORDED_RESULT))?;
        }
        ended
    }

    async fn follow(&mut self) -> Result<Stop, Halt> {
        loop {
            let news = tokio::select! {
                Some((id, answer)) = self.asking.next() => {
                    self.answer(id, answer);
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
                self.is_rebuffed &= text.trim().is_empty();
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
            News::Asks { id, questions } => self.ask(id, questions),
            News::CallEnded { id, outcome } if self.open_calls.remove(&id) => {
                self.end_call(&id, outcome)?
            }
            News::CallEnded { .. } => {}
            News::Ended { stop, usage } => {
                self.finish(&stop, usage)?;
                return Ok(Some(stop));
            }
        }
        Ok(None)
    }

    /// Nothing but bypass answers for the user: what it does next is not what our gate could judge.
    fn ask(&mut self, id: String, questions: Vec<(Card, Option<Diff>)>) {
        if let Some(why) = self.bar_to(&questions) {
            return self.answer(id, Answer { refusal: Some(why.into()), ..Answer::default() });
        }
        let (asker, child) = (self.asker, &*self.turn.session);
        let reason =
            format!("{} asks for it, and has the network; it works in a copy", self.runner);
        let asked = format!("{}-{}", self.ours(&id), child.cursor());
        let asking = async move {
            let mut answer = Answer::default();
            for (number, (card, preview)) in questions.into_iter().enumerate() {
                let (id, reason) = (format!("{asked}-{number}"), reason.clone());
                let wish = Wish { id, card, reason, preview, ..Wish::default() };
                let relay = asker.ask(wish, bypassed(child)).await;
                answer.refusal.clone_from(&relay.refusal);
                answer.relays.push(relay);
                if answer.refusal.is_some() {
                    break;
                }
            }
            (id, answer)
        };
        self.asking.push(asking.boxed());
    }

    /// Why the user is not even asked.
    fn bar_to(&self, questions: &[(Card, Option<Diff>)]) -> Option<&'static str> {
        let edits = questions.iter().any(|(card, _)| card.tool == "edit");
        if questions.is_empty() {
            Some("the agent offers no way to allow it only once")
        } else if edits && self.turn.capabilities(&self.turn.config).is_read_only() {
            Some("the subagent is read-only")
        } else {
            self.turn.cancel.is_cancelled().then_some("the run was cancelled")
        }
    }

    fn answer(&mut self, id: String, answer: Answer<'a>) {
        self.guest.answer(&id, answer.refusal.is_none());
        self.is_rebuffed |= answer.refusal.is_some();
        if self.open_calls.contains(&id) {
            self.answered.insert(id, answer);
        }
    }

    fn end_call(&mut self, id: &str, mut outcome: Outcome) -> Result<(), Halt> {
        self.turn.config.secrets.redact_in_place(&mut outcome.text);
        let Answer { relays, refusal } = self.answered.remove(id).unwrap_or_default();
        if let Some(why) = refusal {
            outcome = Outcome::refusal(not_granted(why));
        }
        relays.into_iter().for_each(|relay| relay.close(&outcome));
        Ok(self.turn.session.record(Event::CallEnded { id: self.ours(id), outcome })?)
    }

    fn finish(&mut self, stop: &Stop, mut usage: Usage) -> Result<(), Halt> {
        if let Some(total) = &mut usage.cost {
            *total = (*total - self.billed()?).max(0.0);
        }
        let is_cut = *stop != Stop::EndTurn && !self.is_rebuffed;
        self.end_reply(Replied { model: self.model.into(), usage, is_cut, ..Replied::default() })
    }

    /// The dollars on the child's bill, with those of its earlier runs.
    fn billed(&self) -> Result<f64, Halt> {
        let mut dollars = 0.0;
        self.turn.session.feed.for_each(0..Cursor::MAX, &mut |event, _| {
            dollars += event.usage().and_then(|it| it.cost).unwrap_or(0.0);
        })?;
        Ok(dollars)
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
