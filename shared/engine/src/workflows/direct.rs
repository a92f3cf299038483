//! A prompt that a definition answers in place of the chat's model. In a chat that belongs to it,
//! each prompt is a run of the same child. A prompt that only names it gets a new one.

use coddy_config::text::printable;
use coddy_store::{AGENT_CARD, Card, Cursor, Event, Input, Order, Outcome, Part, Purpose};
use coddy_store::{Replied, RunSpec, Sender, Stop, StoreError, TaskStatus};

use crate::Session;
use crate::runs::{self, Origin, RunHandle};
use crate::session::tasks::TaskView;
use crate::turn::{StandIn, Turn};

pub(crate) struct Direct {
    pub agent: String,
    pub order: Order,
    /// The turn's prompt lies after this.
    pub since: Cursor,
    /// The `@name` that opens the prompt, in a chat whose model goes on afterwards.
    pub mention: Option<String>,
}

#[async_trait::async_trait]
impl StandIn for Direct {
    async fn answer(&self, turn: &Turn) -> Result<Stop, Stop> {
        let Some(prompt) = self.prompt(turn)? else { return Ok(Stop::EndTurn) };
        let (chat, spec) = (&turn.session, self.spec(prompt, turn));
        let id = format!("{AGENT_CARD}-{}", self.since);
        let card = Card { tool: AGENT_CARD.into(), subject: self.agent.clone(), location: None };
        let start = runs::start(spec, Origin { call_id: Some(&id), ..Origin::of_turn(turn) });
        let run = run_on_card(chat, (&id, card), self.mention.is_some(), start).await?;
        let (result, task) = (run.result().await, run.task.record());
        if self.mention.is_some() {
            let task = task.id;
            turn.tell_model(&format!(
                "That prompt went to the subagent as {task}, not to you. The user sees its report."
            ))?;
        }
        if let Some(result) = result.filter(|result| !result.report.is_empty()) {
            let text = result.value.as_ref().map_or(result.report.clone(), ToString::to_string);
            self.show(text, chat)?;
        }
        let stop = result.map(|result| result.stop.clone());
        Ok(match (stop, task.error) {
            (Some(stop @ (Stop::NeedsKey(_) | Stop::Refusal)), _) | (Some(stop), None) => stop,
            (Some(stop @ (Stop::MaxTurns | Stop::MaxTokens)), Some(why)) => {
                chat.record(Event::Notice(why))?;
                stop
            }
            (_, why) => Stop::Failed(why.unwrap_or_else(|| "the run gave no result".into())),
        })
    }
}

/// Shows a run that no model has called for as a call of the chat, and waits for its end. With
/// `is_news`, the chat's model gets the report at its next turn.
pub(crate) async fn run_on_card(
    chat: &Session,
    (id, card): (&str, Card),
    is_news: bool,
    start: impl Future<Output = Result<RunHandle, String>>,
) -> Result<RunHandle, Stop> {
    chat.record(Event::CallStarted { id: id.into(), card, asks: false })?;
    let run = start.await;
    let outcome = match &run {
        Ok(run) => {
            run.task.finished().await;
            let task = run.task.record();
            let reports = if is_news { Vec::new() } else { vec![task.id] };
            let ok = task.status == TaskStatus::Succeeded;
            Outcome { ok, text: task.line(), reports, ..Outcome::default() }
        }
        Err(why) => Outcome::failure(why),
    };
    chat.record(Event::CallEnded { id: id.into(), outcome })?;
    run.map_err(Stop::Failed)
}

impl Direct {
    fn show(&self, report: String, chat: &Session) -> Result<(), StoreError> {
        if self.mention.is_none() {
            chat.record(Event::Text(report))?;
            return chat.record(Event::Replied(Replied::default()));
        }
        // As a reply, the chat's model would take the child's words for its own.
        match chat.meter() {
            Some(meter) => meter.answer_in_words(report),
            None => chat.record(Event::Notice(printable(&report).into_owned()))?,
        }
        Ok(())
    }

    /// As the chat took it, with the files that it mentions. A turn that mail started has none.
    fn prompt(&self, turn: &Turn) -> Result<Option<Input>, StoreError> {
        let mut prompt: Option<Input> = None;
        turn.session.feed.for_each(self.since..Cursor::MAX, &mut |event, _| {
            if let Event::Input(input @ Input { from: Sender::User, .. }) = event {
                match &mut prompt {
                    // A stopped turn may have left some, which are for the chat's agent too.
                    Some(kept) if self.mention.is_none() => kept.parts.extend(input.parts.clone()),
                    _ => prompt = Some(input.clone()),
                }
            }
        })?;
        Ok(prompt)
    }

    fn spec(&self, input: Input, turn: &Turn) -> RunSpec {
        let runs = TaskView::for_model(&turn.session).list().into_iter().filter_map(|it| it.agent);
        let mut has_worked = runs.filter(|run| {
            self.mention.is_none()
                && run.name == self.agent
                && turn.session.bundle.child(run.session_id.clone()).has_messages()
        });
        let is_attached = |part: &Part| part.as_text().is_none();
        let text = Vec::from_iter(input.texts()).join("\n\n");
        let task = self.mention.as_deref().and_then(|name| text.trim_start().strip_prefix(name));
        RunSpec {
            purpose: Purpose::Direct,
            agent: Some(self.agent.clone()),
            prompt: task.map_or(text.as_str(), str::trim_start).to_owned(),
            attachments: input.parts.into_iter().filter(is_attached).collect(),
            resume: has_worked.next_back().map(|run| run.session_id.to_string()),
            model: self.order.model.clone(),
            output_schema: self.order.output_schema.clone(),
            ..RunSpec::default()
        }
    }
}
