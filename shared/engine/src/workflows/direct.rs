//! A chat that one definition answers. Each prompt is a run of the same child, and the chat's own
//! model is never asked.

use coddy_store::{AGENT_CARD, Card, Cursor, Event, Input, Order, Outcome, Part, Purpose};
use coddy_store::{Replied, RunSpec, Sender, Stop, StoreError, TaskStatus};

use crate::runs::{self, Origin};
use crate::session::tasks::TaskView;
use crate::turn::{StandIn, Turn};

pub(crate) struct Direct {
    pub agent: String,
    pub order: Order,
    /// The turn's prompt lies after this.
    pub since: Cursor,
}

#[async_trait::async_trait]
impl StandIn for Direct {
    async fn answer(&self, turn: &Turn) -> Result<Stop, Stop> {
        let Some(prompt) = self.prompt(turn)? else { return Ok(Stop::EndTurn) };
        let (chat, spec) = (&turn.session, self.spec(prompt, turn));
        let id = format!("{AGENT_CARD}-{}", self.since);
        let card = Card { tool: AGENT_CARD.into(), subject: self.agent.clone(), location: None };
        chat.record(Event::CallStarted { id: id.clone(), card, asks: false })?;
        let origin = Origin { call_id: Some(&id), ..Origin::of_turn(turn) };
        let run = match runs::start(spec, origin).await {
            Ok(run) => run,
            Err(why) => {
                chat.record(Event::CallEnded { id, outcome: Outcome::failure(&why) })?;
                return Err(Stop::Failed(why));
            }
        };
        let (result, task) = (run.result().await, run.task.record());
        let ok = task.status == TaskStatus::Succeeded;
        let outcome =
            Outcome { ok, text: task.line(), reports: vec![task.id], ..Outcome::default() };
        chat.record(Event::CallEnded { id, outcome })?;
        if let Some(result) = result.filter(|result| !result.report.is_empty()) {
            let text = result.value.as_ref().map_or(result.report.clone(), ToString::to_string);
            chat.record(Event::Text(text))?;
            chat.record(Event::Replied(Replied::default()))?;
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

impl Direct {
    /// As the chat took it, with the files that it mentions. A turn that mail started has none.
    fn prompt(&self, turn: &Turn) -> Result<Option<Input>, StoreError> {
        let mut prompt = None;
        turn.session.feed.for_each(self.since..Cursor::MAX, &mut |event, _| {
            if let Event::Input(input @ Input { from: Sender::User, .. }) = event {
                prompt = Some(input.clone());
            }
        })?;
        Ok(prompt)
    }

    fn spec(&self, input: Input, turn: &Turn) -> RunSpec {
        let runs = TaskView::for_model(&turn.session).list().into_iter().filter_map(|it| it.agent);
        let mut has_worked = runs.filter(|run| {
            run.name == self.agent
                && turn.session.bundle.child(run.session_id.clone()).has_messages()
        });
        let is_attached = |part: &Part| part.as_text().is_none();
        RunSpec {
            purpose: Purpose::Direct,
            agent: Some(self.agent.clone()),
            prompt: Vec::from_iter(input.texts()).join("\n\n"),
            attachments: input.parts.into_iter().filter(is_attached).collect(),
            resume: has_worked.next_back().map(|run| run.session_id.to_string()),
            model: self.order.model.clone(),
            output_schema: self.order.output_schema.clone(),
            ..RunSpec::default()
        }
    }
}
