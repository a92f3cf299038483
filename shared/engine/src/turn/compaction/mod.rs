//! Compaction: when a request nears the model's context, its older part becomes a summary.
//! The transcript keeps everything.

mod briefing;
mod summary;

use coddy_config::text::count;
use coddy_model::Model;
use coddy_store::{Compacted, Event, Message, Stop, tokens_in};

use super::{Progress, Turn};
use crate::session::{Conversation, Placed};

/// Of the context: what the latest messages may keep for themselves.
const TAIL_SHARE: u64 = 4;
/// Of the context: the least that is worth a summary before any refusal.
const WORTHWHILE_SHARE: u64 = 8;
/// No model is taken to have less, however often it overflows.
const MIN_CONTEXT_TOKENS: u64 = 2_048;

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

impl Turn {
    pub fn context_tokens(&self) -> u64 {
        self.context_of(&self.model)
    }

    /// The known size, or less if the provider has refused a smaller request.
    fn context_of(&self, model: &Model) -> u64 {
        let learned = self.session.engine.provider_state.known_context(&model.row().model);
        model.context_tokens().min(learned.unwrap_or(u64::MAX))
    }

    pub(super) fn lack_of_room(&self, conversation: &Conversation) -> String {
        format!(
            "The context of {} is too small: coddy's instructions and tools alone take about {} \
             tokens. To make room, {}",
            self.model.row().model,
            count(conversation.opening_tokens()),
            self.model.context_remedy(),
        )
    }

    /// Compacts if that is due. A request that cannot fit is not sent: a server might cut it.
    pub(super) async fn ensure_room(
        &self,
        progress: &mut Progress,
        conversation: &mut Conversation,
    ) -> Result<(), Stop> {
        let settings = &self.config.compaction;
        let (_, tokens) = conversation.prompt(&self.session.feed)?;
        if conversation.opening_tokens() >= self.model.context_tokens() {
            return Err(Stop::ProviderFailed(self.lack_of_room(conversation)));
        }
        let is_due = tokens.saturating_mul(100)
            >= self.context_tokens().saturating_mul(settings.threshold_percent);
        if !(settings.enable && settings.auto_enable && is_due) || progress.cannot_compact {
            return Ok(());
        }
        let (messages, context) =
            (conversation.messages(&self.session.feed)?, self.context_tokens());
        let old = tail_start(&messages, context / TAIL_SHARE, usize::MAX);
        // When instructions and the latest messages fill the context, a summary frees nothing.
        let freed: u64 = messages[..old].iter().map(|placed| placed.message.tokens()).sum();
        if freed < context / WORTHWHILE_SHARE {
            return Ok(());
        }
        match Box::pin(self.compact(conversation, &messages, old, Trigger::Size)).await {
            // What a compacted model reads again is new to it.
            Ok(_) => progress.repetition.forget(),
            // The request may well still fit.
            Err(Stop::ProviderFailed(problem)) => {
                progress.cannot_compact = true;
                self.session.record(Event::Notice(format!("Going on as it is: {problem}")))?;
            }
            Err(stop) => return Err(stop),
        }
        Ok(())
    }

    /// After the provider has refused the request as too long. False when nothing can be dropped.
    pub(super) async fn make_room(&self, conversation: &mut Conversation) -> Result<bool, Stop> {
        let (prompt, tokens) = conversation.prompt(&self.session.feed)?;
        // A request that images made too large says nothing about the model's context.
        let by_size = tokens_in(prompt.bytes());
        if by_size <= tokens.saturating_mul(2) {
            self.note_overflow(&self.model.row().model, tokens.max(by_size));
        }
        let messages = conversation.messages(&self.session.feed)?;
        let old = self.extent_in(&messages, tokens, Extent::OlderPart);
        Ok(self.config.compaction.enable
            && self.compact(conversation, &messages, old, Trigger::Size).await?)
    }

    /// How many messages of a refused request of `tokens` go. It has to shrink, however little of
    /// the context it takes.
    fn extent_in(&self, messages: &[Placed], tokens: u64, extent: Extent) -> usize {
        let budget = match extent {
            Extent::OlderPart => tokens.min(self.context_tokens()) / TAIL_SHARE,
            Extent::All => 0,
        };
        tail_start(messages, budget, usize::MAX)
    }

    /// A compaction that is not recorded yet, for a request that was refused in unknown words.
    pub(super) async fn draft_compaction(
        &self,
        conversation: &mut Conversation,
        messages: &[Placed],
        extent: Extent,
    ) -> Result<Option<Compacted>, Stop> {
        if !self.config.compaction.enable {
            return Ok(None);
        }
        let (_, tokens) = conversation.prompt(&self.session.feed)?;
        let old = self.extent_in(messages, tokens, extent);
        self.draft(conversation, messages, old, Trigger::Size).await
    }

    pub(super) async fn compact_on_command(
        &self,
        conversation: &mut Conversation,
        focus: &str,
    ) -> Result<Stop, Stop> {
        let settings = &self.config.compaction;
        if !settings.enable {
            return self.explain(Stop::EndTurn, "Compaction is turned off (compaction.enable).");
        }
        conversation.catch_up(&self.session.feed)?;
        let messages = conversation.messages(&self.session.feed)?;
        let budget = self.context_tokens() / TAIL_SHARE;
        let old = tail_start(&messages, budget, settings.keep_recent_turns);
        match self.compact(conversation, &messages, old, Trigger::Command(focus)).await? {
            true => Ok(Stop::EndTurn),
            false => self.explain(Stop::EndTurn, "There is nothing to compact yet."),
        }
    }

    fn note_overflow(&self, model: &str, tokens: u64) {
        self.session
            .engine
            .provider_state
            .learn_context(model, (tokens / 4 * 3).max(MIN_CONTEXT_TOKENS));
    }

    /// Summarises the first `old` of `messages`. False when there are none, or a hook objects.
    async fn compact(
        &self,
        conversation: &mut Conversation,
        messages: &[Placed],
        old: usize,
        trigger: Trigger<'_>,
    ) -> Result<bool, Stop> {
        let Some(compacted) = self.draft(conversation, messages, old, trigger).await? else {
            return Ok(false);
        };
        let summary = compacted.summary.clone();
        self.session.record(Event::Compacted(Box::new(compacted)))?;
        self.settle_compaction(conversation, trigger, &summary).await?;
        Ok(true)
    }

    /// What follows a compaction that has been recorded.
    pub(super) async fn settle_compaction(
        &self,
        conversation: &mut Conversation,
        trigger: Trigger<'_>,
        summary: &str,
    ) -> Result<(), Stop> {
        conversation.catch_up(&self.session.feed)?;
        self.session.notes.restore(conversation.history());
        self.after_compaction(trigger, summary).await;
        Ok(())
    }

    async fn draft(
        &self,
        conversation: &mut Conversation,
        messages: &[Placed],
        old: usize,
        trigger: Trigger<'_>,
    ) -> Result<Option<Compacted>, Stop> {
        let (old, tail) = messages.split_at(old);
        if old.is_empty() || !self.may_compact(trigger).await? {
            return Ok(None);
        }
        let keep_from = tail.first().map_or(conversation.cursor(), |first| first.start);
        let earlier = conversation.compaction().cloned().unwrap_or_default();
        let task = briefing::task(messages, old.len(), &earlier);
        let focus = if let Trigger::Command(focus) = trigger { focus } else { "" };
        let brief = summary::Brief { task: task.as_deref().unwrap_or_default(), focus };
        let (summary, usage) = summary::write(self, &earlier.summary, old, brief).await?;
        let mut compacted = Compacted {
            keep_from,
            kept: briefing::kept(messages, old.len(), earlier.kept, self),
            briefing: String::new(),
            summary,
            task,
            usage,
        };
        conversation.catch_up(&self.session.feed)?;
        compacted.briefing = briefing::write(
            &compacted,
            &self.session,
            &conversation.history().mail,
            self.context_tokens(),
        );
        Ok(Some(compacted))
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
