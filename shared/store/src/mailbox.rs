//! What a session's model has yet to be told. It is a fold over the transcript, so a report is
//! delivered exactly once, whatever restarts in between.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Event, Input, TaskId, TaskRecord, TaskStatus};

#[derive(Debug, Default)]
pub struct Mailbox {
    /// Tasks whose start is in the log and whose end is not.
    pub unended: BTreeSet<TaskId>,
    /// Tasks whose outcome the model is owed.
    pub reports: BTreeMap<TaskId, TaskRecord>,
    /// Ended tasks that the model was to collect itself, and has not.
    pub uncollected: BTreeSet<TaskId>,
    pub messages: Vec<Queued>,
    /// A result can be collected a moment before its end is logged.
    collected_early: BTreeSet<TaskId>,
}

/// A message that waits for the next step, or for the model to finish what it is doing.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Queued {
    pub input: Input,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_follow_up: bool,
}

impl Mailbox {
    pub fn is_empty(&self) -> bool {
        self.reports.is_empty() && self.messages.is_empty()
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::TaskStarted(id) => drop(self.unended.insert(*id)),
            Event::TaskEnded(task) if task.is_system() => drop(self.unended.remove(&task.id)),
            Event::TaskEnded(task) if self.unended.remove(&task.id) => {
                let is_quiet = task.background && !task.notify_on_finish;
                let is_owed = !is_quiet
                    || matches!(task.status, TaskStatus::Orphaned | TaskStatus::NeedsInput);
                match self.collected_early.remove(&task.id) {
                    true => {}
                    false if is_owed => drop(self.reports.insert(task.id, (**task).clone())),
                    false => drop(self.uncollected.insert(task.id)),
                }
            }
            Event::Queued(queued) => self.messages.push(queued.clone()),
            Event::Input(input) => {
                self.deliver(&input.reports);
                if let Some(at) = self.messages.iter().position(|each| each.input == *input) {
                    self.messages.remove(at);
                }
            }
            Event::CallEnded { outcome, .. } => self.deliver(&outcome.reports),
            Event::Rewound(rewound) if !rewound.are_back => {
                self.deliver(&rewound.tasks);
                // Typed into a turn that is gone.
                self.messages.retain(|waiting| waiting.input.from != crate::Sender::User);
            }
            _ => {}
        }
    }

    fn deliver(&mut self, tasks: &[TaskId]) {
        for id in tasks {
            self.reports.remove(id);
            self.uncollected.remove(id);
            self.collected_early.extend(self.unended.get(id));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Outcome;

    #[test]
    fn a_report_is_owed_until_it_is_delivered_or_collected() {
        let id = TaskId(1);
        let ended = |status, notify_on_finish| {
            let task = TaskRecord { id, status, notify_on_finish, ..TaskRecord::default() };
            Event::TaskEnded(Box::new(TaskRecord { background: true, ..task }))
        };
        let outcome = Outcome { reports: vec![id], ..Outcome::default() };
        let collected = Event::CallEnded { id: "call".into(), outcome };
        let loud = ended(TaskStatus::Succeeded, true);
        for (events, owed) in [
            (vec![loud.clone()], 1),
            (vec![loud.clone(), collected.clone()], 0),
            (vec![collected.clone(), loud.clone()], 0),
            (vec![loud.clone(), collected, loud], 0),
            (vec![ended(TaskStatus::Succeeded, false)], 0),
            (vec![ended(TaskStatus::Orphaned, false)], 1),
            (vec![ended(TaskStatus::NeedsInput, false)], 1),
        ] {
            let mut mailbox = Mailbox::default();
            [Event::TaskStarted(id)].iter().chain(&events).for_each(|event| mailbox.apply(event));
            assert_eq!(mailbox.reports.len(), owed, "{events:?}");
        }
    }
}
