//! Finds what a server minds in a request that it refuses, so that no history ends a session.
//!
//! A refused request costs nothing, so each suspect is simply left out of the real request, and
//! the omission is recorded only if the server then takes it. Probes, which hold no history, tell
//! a fault of the history from one of the tools, the settings or the prompt.

use std::ops::Range;
use std::sync::Arc;

use coddy_config::text::clip;
use coddy_model::{Completion, ErrorKind, ModelError};
use coddy_store::{Cursor, Event, LeftOut, Message, Part, Refused, Stop, ToolSpec};

use super::Turn;
use super::compaction::{Compactor, Extent, Trigger};
use super::reply::{self, Listener};
use crate::session::tasks::news::FROM_AGENT;
use crate::session::{Conversation, Placed, leave_out};

/// For the search among the tools of MCP servers. Those still in doubt after it are left out.
const MAX_TOOL_PROBES: usize = 24;
const GREETING: &str = "Say OK.";

pub(super) enum Refitted {
    Answered(Completion),
    /// Tools were taken away, and the request has to be framed anew.
    Reframed,
    /// The server minds the prompt itself.
    PromptRefused(ModelError),
    Failed(ModelError),
}

/// How the search ends early.
enum End {
    With(Box<Refitted>),
    Stopped(Stop),
}

impl<T: Into<Stop>> From<T> for End {
    fn from(stop: T) -> Self {
        Self::Stopped(stop.into())
    }
}

fn end<T>(refitted: Refitted) -> Result<T, End> {
    Err(End::With(Box::new(refitted)))
}

pub(super) struct Refit<'a> {
    turn: &'a Turn,
    conversation: &'a mut Conversation,
    messages: Vec<Placed>,
    error: ModelError,
}

impl<'a> Refit<'a> {
    /// `error` is a refusal, or an overflow for which compaction has found no room.
    pub async fn run(
        turn: &'a Turn,
        conversation: &'a mut Conversation,
        error: ModelError,
    ) -> Result<Refitted, Stop> {
        let messages = conversation.messages(&turn.session.feed)?;
        let mut refit = Self { turn, conversation, messages, error };
        match refit.search().await {
            Ok(()) => Ok(Refitted::Failed(refit.error)),
            Err(End::With(refitted)) => Ok(*refitted),
            Err(End::Stopped(stop)) => Err(stop),
        }
    }

    /// From the omissions that lose least to those that lose most.
    async fn search(&mut self) -> Result<(), End> {
        let is_overflow = self.error.kind == ErrorKind::ContextOverflow;
        let everything = self.stretch(0..self.messages.len());
        let new_images = self.images(self.stretch(self.first_unseen()..self.messages.len()));
        let images = self.images(everything.clone());
        let thinking = self.thinking(everything).filter(|_| !is_overflow);
        let both: Vec<_> = images.iter().chain(&thinking).cloned().collect();
        let mut suspects = [new_images, images, thinking].map(Vec::from_iter).to_vec();
        suspects.push(both.clone());
        suspects.retain(|omissions| !omissions.is_empty());
        suspects.dedup();
        for omissions in suspects {
            self.try_without(&omissions, None).await?;
        }
        if !is_overflow {
            self.find_refused_tools().await?;
        }

        let prompt = self.open_prompt();
        let is_first = self.conversation.compaction().is_none()
            && (prompt == Some(0) || self.messages.len() == 1);
        let is_attended = self.turn.is_persons() && prompt.is_some();
        if is_first && !is_attended && !is_overflow {
            return Ok(());
        }
        let tools = self.conversation.framing()?.tools.clone();
        if !self.takes(&tools, &[greeting()]).await? {
            if is_overflow {
                let cause = format!(
                    "{}. {}",
                    self.error,
                    Compactor::new(self.turn, self.conversation).lack_of_room()
                );
                return Err(Stop::ProviderFailed(cause).into());
            }
            return Ok(());
        }
        if let Some(prompt) = prompt {
            let mut alone = self.messages[prompt].message.clone();
            leave_out(Refused::Images, &mut alone);
            if !is_first && !self.takes(&tools, &[alone]).await? {
                return end(Refitted::PromptRefused(self.error.clone()));
            }
        }
        // A gateway passes on one bad moment of its upstream as a refusal.
        if !is_overflow {
            self.try_without(&[], None).await?;
        }
        if is_first && prompt.is_some() {
            return end(Refitted::PromptRefused(self.error.clone()));
        }
        if is_first || (is_overflow && !self.turn.config.compaction.enable) {
            return Ok(());
        }

        if !is_overflow {
            self.try_compacted(Extent::OlderPart, &both).await?;
        }
        let (unseen, until) = (self.first_unseen(), prompt.unwrap_or(self.messages.len()));
        self.try_without_content(unseen..until).await?;
        self.try_compacted(Extent::All, &both).await?;
        // The server has never been sent its own last reply, and may refuse to summarise it too.
        let Some(reply) = unseen.checked_sub(1) else { return Ok(()) };
        self.try_without_content(reply..until).await
    }

    async fn try_without_content(&self, messages: Range<usize>) -> Result<(), End> {
        if messages.is_empty() {
            return Ok(());
        }
        self.try_without(&[self.omission(Refused::Content, self.stretch(messages))], None).await
    }

    /// The first of the messages that have come since the server last took a request.
    fn first_unseen(&self) -> usize {
        let is_reply = |placed: &Placed| matches!(placed.message, Message::Assistant(_));
        self.messages.iter().rposition(is_reply).map_or(0, |reply| reply + 1)
    }

    /// For a child, an agent's message is one too: without it, the run would only seem to succeed.
    fn open_prompt(&self) -> Option<usize> {
        if let Some(start) = self.conversation.omissions.open_prompt() {
            return self.messages.iter().rposition(|placed| placed.start == start);
        }
        self.turn.session.run()?;
        let Message::User(parts) = &self.messages.last()?.message else { return None };
        matches!(parts.first(), Some(Part::Text(text)) if text.starts_with(FROM_AGENT))
            .then_some(self.messages.len() - 1)
    }

    /// Where in the transcript these messages start.
    fn stretch(&self, messages: Range<usize>) -> Range<Cursor> {
        match &self.messages[messages] {
            [] => 0..0,
            [first, .., last] | [first @ last] => first.start..last.start + 1,
        }
    }

    fn omission(&self, what: Refused, messages: Range<Cursor>) -> LeftOut {
        LeftOut { model: self.turn.model.row().model.clone(), what, messages }
    }

    /// Narrowed to the messages that hold one, so that equal omissions compare equal.
    fn images(&self, within: Range<Cursor>) -> Option<LeftOut> {
        let holds_image = |placed: &&Placed| match &placed.message {
            Message::User(parts) => parts.iter().any(|part| matches!(part, Part::Image(_))),
            Message::Results(results) => results.iter().any(|result| result.image.is_some()),
            Message::Assistant(_) => false,
        };
        let first =
            self.messages.iter().filter(holds_image).find(|it| within.contains(&it.start))?;
        Some(self.omission(Refused::Images, first.start..within.end))
    }

    fn thinking(&self, within: Range<Cursor>) -> Option<LeftOut> {
        let model = &self.turn.model.row().model;
        let holds_thinking = |placed: &&Placed| matches!(&placed.message, Message::Assistant(reply) if reply.model == *model && !reply.sealed.is_empty());
        let mut earlier = self.conversation.omissions.left_out.iter();
        let was_refused = earlier.any(|it| it.what == Refused::Thinking && it.model == *model);
        match self.messages.iter().filter(holds_thinking).count() {
            0 => None,
            // It refuses even the one reply since, so it would refuse each later one too.
            1 if was_refused => Some(self.omission(Refused::Thinking, 0..Cursor::MAX)),
            _ => Some(self.omission(Refused::Thinking, within)),
        }
    }

    async fn try_compacted(&mut self, extent: Extent, omissions: &[LeftOut]) -> Result<(), End> {
        let draft = Compactor::new(self.turn, self.conversation)
            .draft_for_trial(&self.messages, extent)
            .await;
        let compacted = match draft {
            Ok(Some(compacted)) => compacted,
            Ok(None) | Err(Stop::ProviderFailed(_)) => return Ok(()),
            Err(stop) => return Err(stop.into()),
        };
        let (summary, usage) = (compacted.summary.clone(), compacted.usage);
        let (event, before) =
            (Event::Compacted(Box::new(compacted)), self.conversation.compaction().cloned());
        let mut tried = self.try_without(&[], Some(&event)).await;
        if tried.is_ok() && !omissions.is_empty() {
            tried = self.try_without(omissions, Some(&event)).await;
        }
        self.conversation.catch_up(&self.turn.session.feed)?;
        if self.conversation.compaction() == before.as_ref() {
            self.turn.session.record(Event::Discarded(usage))?;
        } else {
            Compactor::new(self.turn, self.conversation).settle(Trigger::Size, &summary).await?;
        }
        tried
    }

    /// Makes the real request. The search goes on only if the server refuses this one too.
    async fn try_without(
        &self,
        omissions: &[LeftOut],
        compaction: Option<&Event>,
    ) -> Result<(), End> {
        let (turn, model) = (self.turn, &self.turn.model.row().model);
        let mut events = Vec::from_iter(compaction.cloned());
        events.extend(omissions.iter().cloned().map(Box::new).map(Event::LeftOut));
        let request = self.conversation.request_after(&events, &turn.session.feed)?;
        let keep = || {
            events.into_iter().try_for_each(|event| turn.session.record(event))?;
            for omission in omissions {
                let what = match omission.what {
                    Refused::Images => "Images are",
                    Refused::Thinking => "Earlier thinking is",
                    Refused::Content => "The latest results or messages are",
                };
                let note = format!("{what} left out of the request, which {model} refused.");
                turn.note(&note, &self.error, model)?;
            }
            Ok(())
        };
        let listener = &mut Listener::Conversation { once_taken: Some(Box::new(keep)) };
        let attempt = reply::request(turn, &turn.model, &request, listener).await?;
        let is_taken = matches!(listener, Listener::Conversation { once_taken: None });
        match attempt {
            Ok(reply) => end(Refitted::Answered(reply)),
            Err(error) if is_refusal(&error) && !is_taken => Ok(()),
            Err(error) => end(Refitted::Failed(error)),
        }
    }

    /// Only the tools of MCP servers are suspects: without its own, the agent could do nothing.
    async fn find_refused_tools(&self) -> Result<(), End> {
        let (all, greeting) = (&self.conversation.framing()?.tools, &[greeting()]);
        let is_own = |tool: &Arc<ToolSpec>| self.turn.toolbox.find_mcp(&tool.name).is_none();
        let (mut taken, foreign): (Vec<_>, Vec<_>) = all.iter().cloned().partition(is_own);
        if foreign.is_empty()
            || self.takes(all, greeting).await?
            || !self.takes(&taken, greeting).await?
        {
            return Ok(());
        }
        let is_named = |tool: &Arc<ToolSpec>| self.error.message.contains(&tool.name);
        let (named, others): (Vec<_>, Vec<_>) = foreign.into_iter().partition(is_named);
        let (mut doubted, mut refused) = (vec![&named[..], &others[..]], Vec::new());
        let mut probes = 0;
        while let Some(group) = doubted.pop() {
            if group.is_empty() || probes == MAX_TOOL_PROBES {
                refused.extend_from_slice(group);
                continue;
            }
            probes += 1;
            let with_group = [&taken, group].concat();
            if self.takes(&with_group, greeting).await? {
                taken = with_group;
            } else if let [tool] = group {
                refused.push(tool.clone());
            } else {
                let (front, back) = group.split_at(group.len() / 2);
                doubted.extend([back, front]);
            }
        }
        if refused.is_empty() {
            return Ok(());
        }
        let (turn, model) = (self.turn, &self.turn.model.row().model);
        let names = refused.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>().join(", ");
        let note = format!("Tools that {model} refuses are left out: {}.", clip(&names, 400));
        turn.note(&note, &self.error, model)?;
        turn.session.engine.provider_state.learn_refused_tools(model, refused);
        end(Refitted::Reframed)
    }

    /// Whether the server takes a request with these tools and messages. Its reply is not read.
    async fn takes(&self, tools: &[Arc<ToolSpec>], messages: &[Message]) -> Result<bool, End> {
        let (model, framing) = (&self.turn.model, self.conversation.framing()?);
        let tools: Vec<_> = tools.iter().map(|tool| ToolSpec::clone(tool)).collect();
        let mut request = model.open_request(&framing.system, &tools, framing.reasoning.as_deref());
        messages.iter().for_each(|message| request.push(message));
        match reply::request(self.turn, model, &request, &mut Listener::Probe).await? {
            Ok(_) => Ok(true),
            Err(error) if is_refusal(&error) => Ok(false),
            Err(error) => end(Refitted::Failed(error)),
        }
    }
}

fn greeting() -> Message {
    Message::User(vec![Part::Text(GREETING.into())])
}

fn is_refusal(error: &ModelError) -> bool {
    matches!(error.kind, ErrorKind::Refused | ErrorKind::ContextOverflow)
}
