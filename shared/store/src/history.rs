//! The fold from events to the messages that a model is sent.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem;

use crate::{
    Card, Event, Grant, Mailbox, Message, Outcome, Reply, Sender, SessionId, Stop, TaskId,
    ToolCall, ToolResult, Usage,
};

pub const NO_RECORDED_RESULT: &str = "This call has no recorded result: the run was interrupted, \
                                      and the call may or may not have run. Check the current \
                                      state before you make it again.";

#[derive(Debug, Default)]
pub struct History {
    /// The reply being streamed.
    reply: Reply,
    /// The calls of the last reply, until all of them have a result.
    open_calls: Vec<OpenCall>,
    /// Where in `open_calls` each call without a result is.
    unanswered: HashMap<String, usize>,
    /// Children's calls that are shown in this session and have not ended: the id, and whose it is.
    /// The prompt of this session's own landing is one too, and nobody's.
    pub open_relays: Vec<(String, Option<SessionId>)>,
    /// The calls of this turn that no model made and that have not ended.
    open_cards: BTreeSet<String>,
    used_ids: HashSet<String>,
    in_turn: bool,
    /// How many have started.
    pub turns: u32,
    /// A person has spoken in this turn.
    pub is_prompted: bool,
    pub mail: Mailbox,
    pub plan: Vec<crate::Todo>,
    /// The pages of guidance that have come since the last compaction.
    pub guidance: HashSet<std::path::PathBuf>,
    /// How many bytes of each task's output the model has been shown, and still has.
    pub logs_read: HashMap<TaskId, u64>,
    pub grants: Vec<Grant>,
    /// The size of the last request and its reply.
    pub context_tokens: u64,
    pub replies: u32,
    /// Of this session and the tasks whose end is in the log.
    usage: Usage,
}

#[derive(Debug)]
struct OpenCall {
    name: String,
    was_shown: bool,
    result: ToolResult,
}

impl History {
    /// Takes the next event, and hands over each message that it completes.
    pub fn apply(&mut self, event: &Event, mut emit: impl FnMut(Message)) {
        let is_repeat =
            matches!(event, Event::TaskEnded(task) if !self.mail.unended.contains(&task.id));
        if let Some(usage) = event.usage().filter(|_| !is_repeat) {
            self.usage += usage;
        }
        match event {
            Event::TurnStarted { .. } => {
                self.turns += 1;
                (self.in_turn, self.is_prompted) = (true, false)
            }
            Event::Input(input) => {
                self.flush(&mut emit);
                self.is_prompted |= input.from == Sender::User;
                self.guidance.extend(input.guidance.iter().cloned());
                emit(Message::User(input.parts.clone()));
            }
            Event::Text(text) => self.reply.text.push_str(text),
            Event::Thought(text) => self.reply.reasoning.push_str(text),
            Event::Replied(replied) => {
                self.flush_results(&mut emit);
                self.replies += 1;
                self.context_tokens = replied.usage.total_tokens();
                replied.calls.iter().for_each(|call| self.open(call));
                emit(Message::Assistant(Reply {
                    model: replied.model.clone(),
                    sealed: replied.sealed.clone(),
                    calls: replied.calls.clone(),
                    ..mem::take(&mut self.reply)
                }));
            }
            Event::Plan(plan) => self.plan.clone_from(plan),
            Event::Compacted(compacted) => {
                self.guidance.clear();
                self.logs_read.clear();
                // An estimate, until the next reply brings the provider's count.
                let kept = self.context_tokens.saturating_sub(compacted.usage.input_tokens);
                self.context_tokens = kept + crate::tokens_in(compacted.briefing.len());
            }
            Event::Rewound(_) => {
                self.guidance.clear();
                self.logs_read.clear();
            }
            Event::LeftOut(left) if left.what == crate::Refused::Content => self.logs_read.clear(),
            Event::TaskStarted(id) => drop(self.logs_read.remove(id)),
            Event::Retrying(_) => self.flush(&mut emit),
            Event::CallStarted { id, .. } => {
                if let Some(&index) = self.unanswered.get(id) {
                    self.open_calls[index].was_shown = true;
                } else {
                    self.open_cards.insert(id.clone());
                }
            }
            Event::CallEnded { id, outcome } => {
                self.open_cards.remove(id);
                self.guidance.extend(outcome.guidance.iter().cloned());
                self.logs_read.extend(outcome.read_to.iter().map(|mark| (mark.task, mark.bytes)));
                if let Some(index) = self.unanswered.remove(id) {
                    let result = &mut self.open_calls[index].result;
                    (result.ok, result.text) = (outcome.ok, outcome.text.clone());
                    result.image = outcome.image.clone();
                }
                if self.unanswered.is_empty() {
                    self.flush_results(&mut emit);
                }
            }
            Event::Asked(prompt) if prompt.asker.is_some() || prompt.combined.is_some() => {
                let asker = prompt.asker.as_ref().map(|by| by.session.clone());
                self.open_relays.push((prompt.id.clone(), asker));
            }
            Event::Settled { grant, .. } => self.grants.extend(grant.clone()),
            Event::RelayEnded { id, .. } => self.open_relays.retain(|(open, _)| open != id),
            Event::TurnEnded { .. } => {
                self.flush(&mut emit);
                self.in_turn = false;
                self.open_cards.clear();
            }
            _ => {}
        }
        self.mail.apply(event);
    }

    /// For a fork: takes over what is in the model's context, but no task, grant or cost.
    pub fn inherit(&mut self, parents: Self) {
        (self.used_ids, self.guidance) = (parents.used_ids, parents.guidance);
    }

    /// What the session and all its descendants have spent. `so_far` answers for a task that
    /// has not ended.
    pub fn usage(&self, so_far: impl Fn(TaskId) -> Usage) -> Usage {
        self.mail.unended.iter().map(|&id| so_far(id)).chain([self.usage]).sum()
    }

    /// Gives each call an id that no other call of the session has.
    pub fn make_ids_unique(&self, calls: &mut [ToolCall]) {
        let mut in_reply = HashSet::new();
        for call in calls {
            let given = mem::take(&mut call.id);
            let stem = if given.is_empty() { "call" } else { &given };
            let (mut id, mut number) = (given.clone(), self.used_ids.len() + in_reply.len());
            while id.is_empty() || self.used_ids.contains(&id) || in_reply.contains(&id) {
                number += 1;
                id = format!("{stem}_{number}");
            }
            // A server that numbers each reply's calls from zero expects its own ids back.
            if id != given && !given.is_empty() && in_reply.insert(given.clone()) {
                call.provider_id = Some(given);
            }
            in_reply.insert(id.clone());
            call.id = id;
        }
    }

    /// The events that end every call which has no result.
    pub fn close_calls(&self, reason: &str) -> Vec<Event> {
        let mut events = Vec::new();
        for call in self.open_calls.iter().filter(|c| self.unanswered.contains_key(&c.result.id)) {
            let id = call.result.id.clone();
            if !call.was_shown {
                let card = Card { tool: call.name.clone(), ..Card::default() };
                events.push(Event::CallStarted { id: id.clone(), card, asks: false });
            }
            events.push(Event::CallEnded { id, outcome: Outcome::failure(reason) });
        }
        events
    }

    /// The events that end a turn which its process did not live to end.
    pub fn close_turn(&self) -> Vec<Event> {
        let ended = Event::TurnEnded { at: crate::now(), stop: Stop::Interrupted };
        let mut events = self.close_calls(NO_RECORDED_RESULT);
        let outcome = Outcome::failure(NO_RECORDED_RESULT);
        let close = |id: &String| Event::CallEnded { id: id.clone(), outcome: outcome.clone() };
        events.extend(self.open_cards.iter().map(close));
        events.extend(self.in_turn.then_some(ended));
        events
    }

    /// Whether text has been streamed that no reply has closed.
    pub fn is_mid_reply(&self) -> bool {
        !self.reply.text.is_empty()
    }

    /// What has come of the reply that is being streamed.
    pub fn streamed_text(&self) -> &str {
        &self.reply.text
    }

    /// Whether the log stops in the middle of something.
    pub fn is_unfinished(&self) -> bool {
        self.in_turn || !self.open_relays.is_empty() || !self.mail.unended.is_empty()
    }

    fn open(&mut self, call: &ToolCall) {
        self.used_ids.insert(call.id.clone());
        self.unanswered.insert(call.id.clone(), self.open_calls.len());
        let (id, provider_id) = (call.id.clone(), call.provider_id.clone());
        let result = ToolResult { id, provider_id, ..ToolResult::default() };
        self.open_calls.push(OpenCall {
            name: call.meant().name.clone(),
            was_shown: false,
            result,
        });
    }

    /// Whatever the log lacks, no call goes without a result and no streamed text is lost.
    fn flush(&mut self, emit: &mut impl FnMut(Message)) {
        self.flush_results(emit);
        let text = mem::take(&mut self.reply).text;
        if !text.is_empty() {
            emit(Message::Assistant(Reply { text, ..Reply::default() }));
        }
    }

    fn flush_results(&mut self, emit: &mut impl FnMut(Message)) {
        for (_, index) in self.unanswered.drain() {
            self.open_calls[index].result.text = NO_RECORDED_RESULT.into();
        }
        if !self.open_calls.is_empty() {
            emit(Message::Results(self.open_calls.drain(..).map(|call| call.result).collect()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Input, Replied};

    fn calls(ids: &[&str]) -> Vec<ToolCall> {
        ids.iter().map(|id| ToolCall { id: id.to_string(), ..ToolCall::default() }).collect()
    }

    fn replied(ids: &[&str]) -> Event {
        Event::Replied(Replied { calls: calls(ids), ..Replied::default() })
    }

    fn ended(id: &str) -> Event {
        Event::CallEnded { id: id.into(), outcome: Outcome::success(format!("{id} done")) }
    }

    fn fold(events: &[Event]) -> (History, Vec<String>) {
        let (mut history, mut lines) = (History::default(), Vec::new());
        for event in events {
            history.apply(event, |message| match message {
                Message::User(_) => lines.push("user".into()),
                Message::Assistant(reply) => lines.push(format!("said {:?}", reply.text)),
                Message::Results(results) => lines.extend(results.into_iter().map(|r| r.text)),
            });
        }
        (history, lines)
    }

    #[test]
    fn results_keep_the_order_of_their_calls() {
        let (_, lines) = fold(&[replied(&["a", "b"]), ended("b"), ended("a")]);
        assert_eq!(lines, ["said \"\"", "a done", "b done"]);
    }

    #[test]
    fn a_log_cut_anywhere_closes_to_a_history_with_every_result() {
        let log = [
            Event::TurnStarted { at: crate::now() },
            Event::Input(Input::text(Sender::User, "go")),
            Event::Text("Look".into()),
            replied(&["a", "b"]),
            ended("b"),
        ];
        let expected: [&[&str]; 5] = [
            &[],
            &["user"],
            &["user", "said \"Look\""],
            &["user", "said \"Look\"", NO_RECORDED_RESULT, NO_RECORDED_RESULT],
            &["user", "said \"Look\"", NO_RECORDED_RESULT, "b done"],
        ];
        for (last, expected) in expected.iter().enumerate() {
            let closing = fold(&log[..=last]).0.close_turn();
            let (closed, lines) = fold(&[&log[..=last], &closing].concat());
            assert_eq!(lines, *expected);
            assert_eq!(closed.close_turn(), []);
        }
    }

    #[test]
    fn missing_and_repeated_ids_become_unique() {
        let mut next = calls(&["old", "old", "", "new", "new"]);
        fold(&[replied(&["old"])]).0.make_ids_unique(&mut next);
        let ids: HashSet<_> = next.iter().map(|call| call.id.as_str()).chain(["old", ""]).collect();
        let echoed: Vec<_> = next.iter().map(|call| call.provider_id.as_deref()).collect();
        assert_eq!((ids.len(), next[3].id.as_str()), (7, "new"));
        assert_eq!(echoed, [Some("old"), None, None, None, None]);
    }
}
