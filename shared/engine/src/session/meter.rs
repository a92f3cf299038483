//! Counts what one order spends and is refused, at any depth, and ends it at its limits.

use std::collections::HashMap;
use std::sync::Arc;

use coddy_config::text::clip;
use coddy_store::{
    Breach, Card, Event, Order, Purpose, RefusedCall, SessionId, Stop, Summary, Term,
};
use parking_lot::Mutex;
use serde_json::Value;

use super::Session;
use super::tasks::report;

const MAX_LISTED_REFUSALS: usize = 1_000;
const MAX_INPUT_BYTES: usize = 16 << 10;
const MAX_TEXT_CHARS: usize = 2_000;

/// A chat has one while the order's turn runs. A child keeps the one that its parent had.
pub(crate) struct Meter {
    pub order: Order,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    summary: Summary,
    has_turn: bool,
    has_replied: bool,
    /// The next text begins another answer.
    is_answer_whole: bool,
    /// A model whose reply came without a cost.
    unpriced: Option<String>,
    open_calls: HashMap<(SessionId, String), OpenCall>,
}

#[derive(Default)]
struct OpenCall {
    tool: String,
    subject: String,
    arguments: String,
}

impl Meter {
    pub fn new(order: Order) -> Arc<Self> {
        Arc::new(Self { order, state: Mutex::default() })
    }

    pub fn has_limit(&self) -> bool {
        let Order { max_turns, max_tokens, max_budget_usd, .. } = self.order;
        max_turns.is_some() || max_tokens.is_some() || max_budget_usd.is_some()
    }

    pub fn summary(&self) -> Summary {
        let state = self.state.lock();
        let mut summary = state.summary.clone();
        if state.unpriced.is_some() {
            summary.usage.cost = None;
        }
        summary
    }

    /// Counts a request before it is made, so that children who race cannot pass the limit.
    /// At a limit the work is stopped, as the user would stop it, and so can be resumed.
    pub fn admit_request(self: &Arc<Self>, session: &Session) -> Result<(), Stop> {
        let mut state = self.state.lock();
        let Some(breach) = state.breach_of(&self.order) else {
            state.summary.turns += 1;
            return Ok(());
        };
        state.summary.breach.get_or_insert(breach);
        drop(state);
        if let Some(outermost) = session.runs().last() {
            outermost.task.stop.cancel();
        }
        let chat = session.root();
        if chat.meter().is_some_and(|current| Arc::ptr_eq(&current, self)) {
            chat.turns.cancel();
        }
        Err(Stop::Cancelled)
    }

    /// For a turn whose answer is a workflow's result, which no model has said.
    pub fn answer_with(&self, value: Value) {
        let summary = &mut self.state.lock().summary;
        summary.answer = report::as_text(&value);
        summary.value = Some(value);
    }

    /// The same for the report of a subagent that the prompt named.
    pub fn answer_in_words(&self, report: String) {
        self.state.lock().summary.answer = report;
    }

    pub fn forget_failed_request(&self) {
        let turns = &mut self.state.lock().summary.turns;
        *turns = turns.saturating_sub(1);
    }

    /// For a refusal that no outcome shows as one: of a run, or of a script's step. `card` says
    /// what it was, if no `call` has.
    pub fn refuse(&self, session: &Session, call: Option<&str>, card: &Card, why: &str) {
        let secrets = session.engine.config_source().secrets();
        let card = Card { subject: secrets.redact(&card.subject).into(), ..card.clone() };
        let why = &secrets.redact(why);
        let (mut state, id) = (self.state.lock(), call.unwrap_or_default().to_owned());
        let key = (session.id().clone(), id);
        let call = state.open_calls.remove(&key).unwrap_or_else(|| OpenCall {
            tool: card.tool.clone(),
            subject: clip(&card.subject, MAX_TEXT_CHARS).into(),
            ..OpenCall::default()
        });
        state.refuse(key, call, why);
    }

    pub fn see(&self, session: &Session, event: &Event) {
        let state = &mut *self.state.lock();
        let key = |id: &String| (session.id().clone(), id.clone());
        // One that the user started as a slash command has no model to tell its result.
        let is_answering_workflow = !state.has_replied
            && matches!(event, Event::Text(_))
            && session.run().is_some_and(|run| run.purpose == Purpose::Workflow);
        if session.is_chat() || is_answering_workflow {
            state.has_replied |= matches!(event, Event::Replied(_));
            state.follow_answer(event);
        }
        match event {
            // Its requests have been counted one by one.
            Event::TaskEnded(_) => return,
            Event::Replied(reply) => {
                if reply.usage.cost.is_none() && !reply.model.is_empty() {
                    state.unpriced.get_or_insert_with(|| reply.model.clone());
                }
                for call in reply.calls.iter().filter(|it| it.arguments.len() <= MAX_INPUT_BYTES) {
                    let open = state.open_calls.entry(key(&call.id)).or_default();
                    open.arguments.clone_from(&call.meant().arguments);
                }
            }
            Event::CallStarted { id, card, .. } => {
                let open = state.open_calls.entry(key(id)).or_default();
                open.tool.clone_from(&card.tool);
                open.subject = clip(&card.subject, MAX_TEXT_CHARS).into();
            }
            Event::CallEnded { id, outcome } => {
                if let Some(call) = state.open_calls.remove(&key(id)).filter(|_| outcome.refused) {
                    state.refuse(key(id), call, &outcome.text);
                }
            }
            _ => {}
        }
        state.summary.usage += event.usage().unwrap_or_default();
    }
}

impl State {
    fn follow_answer(&mut self, event: &Event) {
        match event {
            Event::Text(text) => {
                if std::mem::take(&mut self.is_answer_whole) {
                    self.summary.answer.clear();
                }
                self.summary.answer.push_str(text);
            }
            Event::Replied(reply) => {
                self.is_answer_whole = !reply.is_cut || !reply.calls.is_empty()
            }
            // A slash command answers with a notice.
            Event::Notice(text) if !self.has_turn => self.summary.answer.clone_from(text),
            Event::TurnStarted { .. } => {
                (self.summary.answer, self.has_turn) = (String::new(), true)
            }
            _ => {}
        }
    }

    fn refuse(
        &mut self,
        (session_id, tool_use_id): (SessionId, String),
        call: OpenCall,
        why: &str,
    ) {
        self.summary.refused_count += 1;
        if self.summary.refused.len() < MAX_LISTED_REFUSALS {
            self.summary.refused.push(RefusedCall {
                session_id,
                tool_use_id,
                tool_name: call.tool,
                tool_input: serde_json::from_str(&call.arguments).unwrap_or_default(),
                subject: call.subject,
                reason: clip(why, MAX_TEXT_CHARS).into(),
            });
        }
    }

    /// Why no further request may be made.
    fn breach_of(&self, order: &Order) -> Option<Breach> {
        let Summary { turns, usage, breach, .. } = &self.summary;
        if breach.is_some() {
            return breach.clone();
        }
        let reached = |of, limit: String| {
            let message = format!("the run reached {limit}, with {usage}, and was stopped");
            Some(Breach { of, message })
        };
        if let Some(limit) = order.max_turns.filter(|limit| turns >= limit) {
            return reached(Term::Turns, format!("--max-turns {limit}"));
        }
        if let Some(limit) = order.max_tokens.filter(|&limit| usage.total_tokens() >= limit) {
            return reached(Term::Tokens, format!("--max-tokens {limit}"));
        }
        let limit = order.max_budget_usd?;
        if usage.cost >= Some(limit) {
            return reached(Term::Budget, format!("--max-budget-usd {limit}"));
        }
        let message = format!(
            "--max-budget-usd cannot be kept, since a reply of {} has no cost; set \
             models[].price, or use --max-tokens",
            self.unpriced.as_ref()?
        );
        Some(Breach { of: Term::Budget, message })
    }
}
