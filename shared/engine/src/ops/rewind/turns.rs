//! The turns that a person began, as a chat's log has them. One that a report woke belongs to the
//! turn before it.

use coddy_store::{Cursor, Event, Sender, StoreError, TaskId, Todo};
use jiff::Timestamp;

use crate::Session;
use crate::session::omissions::Omissions;

#[derive(Default)]
pub(super) struct Log {
    /// Those that have not been rewound.
    pub turns: Vec<Begun>,
    pub end: Cursor,
    omissions: Omissions,
    /// These have their places too.
    plans: Vec<(Cursor, Vec<Todo>)>,
    started: Vec<(Cursor, TaskId)>,
    reported: Vec<(Cursor, TaskId)>,
}

pub(super) struct Begun {
    pub start: Cursor,
    pub at: Timestamp,
    pub prompt: String,
}

impl Log {
    pub fn of(chat: &Session) -> Result<Self, StoreError> {
        let mut log = Self { end: chat.feed.inherited().end, ..Self::default() };
        let (mut unclaimed, mut has_reply) = (None, false);
        chat.feed.for_each(log.end..Cursor::MAX, &mut |event, end| {
            let start = std::mem::replace(&mut log.end, end);
            let mut claim = |prompt| {
                log.turns.extend(unclaimed.take().map(|at| Begun { prompt, ..at }));
            };
            match event {
                Event::Input(input) if input.from == Sender::User => {
                    claim(Vec::from_iter(input.texts()).join("\n"));
                }
                // A workflow that the person ran.
                Event::CallStarted { .. } if !has_reply => claim(String::new()),
                Event::TurnStarted { at } => {
                    unclaimed = Some(Begun { start, at: *at, prompt: String::new() });
                    has_reply = false;
                }
                Event::Replied(_) => has_reply = true,
                Event::Plan(plan) => log.plans.push((start, plan.clone())),
                Event::TaskStarted(id) => log.started.push((start, *id)),
                Event::Rewound(_) => log.omissions.apply(event, start),
                _ => {}
            }
            let reports = match event {
                Event::Input(input) => &input.reports[..],
                Event::CallEnded { outcome, .. } => &outcome.reports,
                _ => &[],
            };
            log.reported.extend(reports.iter().map(|id| (start, *id)));
        })?;
        log.turns.retain(|turn| !log.omissions.is_rewound(turn.start));
        Ok(log)
    }

    pub fn tasks_since(&self, start: Cursor) -> Vec<TaskId> {
        self.started.iter().filter(|(at, _)| *at >= start).map(|(_, id)| *id).collect()
    }

    /// Tasks from before `start` whose end the model has heard of since.
    pub fn older_reports_since(&self, start: Cursor) -> Vec<TaskId> {
        let own = self.tasks_since(start);
        let since = self.reported.iter().filter(|(at, id)| *at >= start && !own.contains(id));
        since.map(|(_, id)| *id).collect()
    }

    /// The todo list as it stood there.
    pub fn plan_at(&self, place: Cursor) -> Vec<Todo> {
        let earlier = self.plans.iter().rfind(|(at, _)| *at < place);
        earlier.map(|(_, plan)| plan.clone()).unwrap_or_default()
    }
}
