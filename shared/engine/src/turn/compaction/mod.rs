//! Compaction: when a request nears the model's context, its older part becomes a summary.
//! The transcript keeps everything.

mod briefing;
mod summary;

use coddy_catalog::HookEvent;
use coddy_config::text::count;
use coddy_store::{Compacted, Event, Message, Stop, tokens_in};
use serde_json::json;

use super::{Progress, Turn};
use crate::hooks::Subject;
use crate::session::{Conversation, Placed};

/// Of the context: what the latest messages may keep for themselves.
const TAIL_SHARE: u64 = 4;
/// Of the context: the least that is worth a summary before any refusal.
const WORTHWHILE_SHARE: u64 = 8;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trigger<'a> {
    /// The request is near the limit, or was refused as over it.
    Size,
    /// `/compact`, with the person's words on what matters.
    Command(&'a str),
}

/// How much of a refused request is to become a summary.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    OlderPart,
    /// All but input that the model has not answered.
    All,
}

pub(super) struct Compactor<'a> {
    turn: &'a Turn,
    conversation: &'a mut Conversation,
}

impl<'a> Compactor<'a> {
    pub fn new(turn: &'a Turn, conversation: &'a mut Conversation) -> Self {
        Self { turn, conversation }
    }

    pub fn lack_of_room(&self) -> String {
        format!(
            "The context of {} is too small: coddy's instructions and tools alone take about {} \
             tokens. To make room, {}",
            self.turn.model.row().model,
            count(self.conversation.opening_tokens()),
            self.turn.model.context_remedy(),
        )
    }

    /// Compacts if that is due. A request that cannot fit is not sent: a server might cut it.
    pub async fn ensure_room(&mut self, progress: &mut Progress) -> Result<(), Stop> {
        let settings = &self.turn.config.compaction;
        let (_, tokens) = self.conversation.next_request(&self.turn.session.feed)?;
        if self.conversation.opening_tokens() >= self.turn.model.context_tokens() {
            return Err(Stop::ProviderFailed(self.lack_of_room()));
        }
        let is_due = tokens.saturating_mul(100)
            >= self.turn.context_tokens().saturating_mul(settings.threshold_percent);
        if !(settings.enable && settings.auto_enable && is_due) || progress.cannot_compact {
            return Ok(());
        }
        let (messages, context) =
            (self.conversation.messages(&self.turn.session.feed)?, self.turn.context_tokens());
        let old = tail_start(&messages, context / TAIL_SHARE, usize::MAX);
        // When instructions and the latest messages fill the context, a summary frees nothing.
        let freed: u64 = messages[..old].iter().map(|placed| placed.message.tokens()).sum();
        if freed < context / WORTHWHILE_SHARE {
            return Ok(());
        }
        match Box::pin(self.compact(&messages, old, Trigger::Size)).await {
            // What a compacted model reads again is new to it.
            Ok(_) => progress.repetition.forget(),
            // The request may well still fit.
            Err(Stop::ProviderFailed(problem)) => {
                progress.cannot_compact = true;
                self.turn.session.record(Event::Notice(format!("Going on as it is: {problem}")))?;
            }
            Err(stop) => return Err(stop),
        }
        Ok(())
    }

    /// After the provider has refused the request as too long. False when nothing can be dropped.
    pub async fn make_room(&mut self) -> Result<bool, Stop> {
        let (request, tokens) = self.conversation.next_request(&self.turn.session.feed)?;
        // A request that images made too large says nothing about the model's context.
        let by_size = tokens_in(request.bytes());
        if by_size <= tokens.saturating_mul(2) {
            let providers = &self.turn.session.engine.provider_state;
            providers.note_overflow(&self.turn.model.row().model, tokens.max(by_size));
        }
        let messages = self.conversation.messages(&self.turn.session.feed)?;
        let old = self.extent_in(&messages, tokens, Extent::OlderPart);
        Ok(self.turn.config.compaction.enable
            && self.compact(&messages, old, Trigger::Size).await?)
    }

    /// How many messages of a refused request of `tokens` go. It has to shrink, however little of
    /// the context it takes.
    fn extent_in(&self, messages: &[Placed], tokens: u64, extent: Extent) -> usize {
        let budget = match extent {
            Extent::OlderPart => tokens.min(self.turn.context_tokens()) / TAIL_SHARE,
            Extent::All => 0,
        };
        tail_start(messages, budget, usize::MAX)
    }

    /// A compaction that is not recorded yet, for a request that was refused in unknown words.
    pub async fn draft_for_trial(
        &mut self,
        messages: &[Placed],
        extent: Extent,
    ) -> Result<Option<Compacted>, Stop> {
        if !self.turn.config.compaction.enable {
            return Ok(None);
        }
        let (_, tokens) = self.conversation.next_request(&self.turn.session.feed)?;
        let old = self.extent_in(messages, tokens, extent);
        self.draft(messages, old, Trigger::Size).await
    }

    pub async fn on_command(&mut self, focus: &str) -> Result<Stop, Stop> {
        let settings = &self.turn.config.compaction;
        if !settings.enable {
            return self
                .turn
                .explain(Stop::EndTurn, "Compaction is turned off (compaction.enable).");
        }
        self.conversation.catch_up(&self.turn.session.feed)?;
        let messages = self.conversation.messages(&self.turn.session.feed)?;
        let budget = self.turn.context_tokens() / TAIL_SHARE;
        let old = tail_start(&messages, budget, settings.keep_recent_turns);
        match self.compact(&messages, old, Trigger::Command(focus)).await? {
            true => Ok(Stop::EndTurn),
            false => self.turn.explain(Stop::EndTurn, "There is nothing to compact yet."),
        }
    }

    /// Summarises the first `old` of `messages`. False when there are none, or a hook objects.
    async fn compact(
        &mut self,
        messages: &[Placed],
        old: usize,
        trigger: Trigger<'_>,
    ) -> Result<bool, Stop> {
        let Some(compacted) = self.draft(messages, old, trigger).await? else {
            return Ok(false);
        };
        let summary = compacted.summary.clone();
        self.turn.session.record(Event::Compacted(Box::new(compacted)))?;
        self.settle(trigger, &summary).await?;
        Ok(true)
    }

    /// What follows a compaction that has been recorded.
    pub async fn settle(&mut self, trigger: Trigger<'_>, summary: &str) -> Result<(), Stop> {
        self.conversation.catch_up(&self.turn.session.feed)?;
        self.turn.session.notes.restore(self.conversation.history());
        let (name, _) = describe(trigger);
        let fields = || json!({"trigger": name, "summary": summary, "compact_summary": summary});
        self.turn.fire(HookEvent::PostCompact, Subject::Name(name), fields).await;
        Ok(())
    }

    async fn draft(
        &mut self,
        messages: &[Placed],
        old: usize,
        trigger: Trigger<'_>,
    ) -> Result<Option<Compacted>, Stop> {
        let (old, tail) = messages.split_at(old);
        if old.is_empty() || !self.may_compact(trigger).await? {
            return Ok(None);
        }
        let keep_from = tail.first().map_or(self.conversation.place(), |first| first.start);
        let earlier = self.conversation.compaction().cloned().unwrap_or_default();
        let task = briefing::task(messages, old.len(), &earlier);
        let (asked, (_, focus)) = (task.as_deref().unwrap_or_default(), describe(trigger));
        let (summary, usage) =
            summary::write(self.turn, &earlier.summary, old, asked, focus).await?;
        let mut compacted = Compacted {
            keep_from,
            kept: briefing::kept(messages, old.len(), earlier.kept, self.turn),
            briefing: String::new(),
            summary,
            task,
            usage,
        };
        self.conversation.catch_up(&self.turn.session.feed)?;
        compacted.briefing = briefing::write(
            &compacted,
            &super::fork::role(self.turn).await.unwrap_or_default(),
            &self.turn.session,
            &self.conversation.history().mail,
            self.turn.context_tokens(),
        );
        Ok(Some(compacted))
    }

    /// A vetoed `/compact` ends its turn here.
    async fn may_compact(&self, trigger: Trigger<'_>) -> Result<bool, Stop> {
        let (name, focus) = describe(trigger);
        let fields = || json!({"trigger": name, "custom_instructions": focus});
        let ruling = self.turn.fire(HookEvent::PreCompact, Subject::Name(name), fields).await;
        let Some(reason) = ruling.veto() else { return Ok(true) };
        let notice = format!("Compaction blocked by hook: {reason}");
        if trigger != Trigger::Size {
            self.turn.site().tell(&notice);
            return Err(Stop::EndTurn);
        }
        self.turn.session.tell_once(&notice)?;
        Ok(false)
    }
}

fn describe(trigger: Trigger<'_>) -> (&'static str, &str) {
    match trigger {
        Trigger::Size => ("auto", ""),
        Trigger::Command(focus) => ("manual", focus),
    }
}

/// Where the part that stays begins: the latest messages that fit `budget` and `turns`. Calls
/// stay with their results. Input that the model has not answered always stays, and results that
/// it has not seen may take twice the budget.
fn tail_start(messages: &[Placed], budget: u64, turns: usize) -> usize {
    let is_input = |placed: &Placed| matches!(placed.message, Message::User(_));
    let mut start =
        messages.len() - messages.iter().rev().take_while(|placed| is_input(placed)).count();
    let (mut tokens, mut inputs) = (0, 0);
    // The first message always goes, or a short but full conversation could never shrink.
    for (index, placed) in messages.iter().enumerate().skip(1).rev() {
        tokens += placed.message.tokens();
        let is_unseen = index + 2 >= messages.len()
            && matches!(messages[messages.len() - 1].message, Message::Results(_));
        if tokens > budget * (1 + u64::from(is_unseen)) || inputs >= turns {
            break;
        }
        inputs += usize::from(is_input(placed));
        if !matches!(placed.message, Message::Results(_)) {
            start = start.min(index);
        }
    }
    start
}

#[cfg(test)]
mod tests {
    use coddy_store::{Part, Reply, ToolResult};

    use super::*;

    #[test]
    fn the_tail_fits_its_budget_and_never_parts_a_call_from_its_result() {
        // Each letter is a message of 100 tokens: a user's, an assistant's, or results.
        let message = |kind| match (kind, "x".repeat(400)) {
            ('u', text) => Message::User(vec![Part::Text(text)]),
            ('a', text) => Message::Assistant(Reply { text, ..Reply::default() }),
            (_, text) => Message::Results(vec![ToolResult { text, ..ToolResult::default() }]),
        };
        for (kinds, budget, turns, expected) in [
            ("uararar", 350, 9, "ar"),
            ("uararar", 450, 9, "arar"),
            ("uararar", 110, 9, "ar"),
            ("uararar", 50, 9, ""),
            ("uauu", 50, 9, "uu"),
            ("uauaua", 9999, 2, "uaua"),
            ("u", 9999, 9, "u"),
        ] {
            let messages: Vec<_> =
                kinds.chars().map(|kind| Placed { start: 0, message: message(kind) }).collect();
            assert_eq!(
                &kinds[tail_start(&messages, budget, turns)..],
                expected,
                "{kinds} {budget}"
            );
        }
    }
}
