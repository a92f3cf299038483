//! What the transcript holds and the model is no longer sent.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use coddy_store::{Compacted, Cursor, Event, LeftOut, Message, Part, Refused, Sender, Stop};

use super::tasks::news::{FROM_CODDY, ROLE_OF_FORK};

const NO_IMAGE: &str = "[An image is left out: the server refused the request that held it.]";
const NO_CONTENT: &str = "[This is left out: the server refused the request that held it.]";

#[derive(Clone, Default)]
pub(crate) struct Omissions {
    /// Each with where it is in the log. A rewind can bring an earlier one back into force.
    compactions: Vec<(Arc<Compacted>, Cursor)>,
    rewound: Vec<Range<Cursor>>,
    /// Prompts that were refused, and the refusals. Sent again, they would fail every later turn.
    pub refused: HashSet<Cursor>,
    pub left_out: Vec<LeftOut>,
    /// Where the person's prompts since the last calls start, and the last reply without calls.
    last_prompts: Vec<Cursor>,
    last_reply: Cursor,
    /// Counts the changes, after each of which the request starts anew.
    pub version: u32,
}

impl Omissions {
    pub fn apply(&mut self, event: &Event, start: Cursor) {
        match event {
            Event::TurnStarted { .. } => self.last_prompts.clear(),
            Event::Input(input) if input.from == Sender::User => self.last_prompts.push(start),
            Event::Replied(replied) if replied.calls.is_empty() => self.last_reply = start,
            Event::Replied(_) => self.last_prompts.clear(),
            Event::TurnEnded { stop: stop @ (Stop::Refusal | Stop::Rejected(_)), .. } => {
                let reply = (*stop == Stop::Refusal).then_some(self.last_reply);
                let since = if reply.is_some() { 0 } else { self.last_reply };
                self.refused.extend(
                    self.last_prompts.drain(..).filter(|&prompt| prompt >= since).chain(reply),
                );
                self.version += 1;
            }
            Event::Compacted(compacted) => {
                self.compactions.push((Arc::new((**compacted).clone()), start));
                self.version += 1;
            }
            Event::Rewound(rewound) => {
                self.rewound.retain(|turns| *turns != rewound.turns);
                self.rewound.extend((!rewound.are_back).then(|| rewound.turns.clone()));
                self.version += 1;
            }
            Event::LeftOut(left_out) => {
                self.left_out.push((**left_out).clone());
                self.version += 1;
            }
            _ => {}
        }
    }

    /// The one that is in force, and where it is in the log.
    pub fn compaction(&self) -> Option<(&Compacted, Cursor)> {
        let (compacted, at) = self.compactions.iter().rfind(|(_, at)| !self.is_rewound(*at))?;
        Some((compacted, *at))
    }

    /// Of the event that starts there.
    pub fn is_rewound(&self, start: Cursor) -> bool {
        self.rewound.iter().any(|turns| turns.contains(&start))
    }

    /// Where the prompt of this turn starts, while no reply has followed it.
    pub fn open_prompt(&self) -> Option<Cursor> {
        self.last_prompts.iter().copied().find(|&prompt| prompt >= self.last_reply)
    }

    /// Takes from the message that starts at `start` what the server of `model` has refused.
    pub fn fit(&self, message: &mut Message, start: Cursor, model: &str) {
        for left_out in &self.left_out {
            if left_out.model == model && left_out.messages.contains(&start) {
                leave_out(left_out.what, message);
            }
        }
    }
}

pub(crate) fn leave_out(what: Refused, message: &mut Message) {
    match (what, message) {
        (Refused::Thinking, Message::Assistant(reply)) => {
            reply.sealed.clear();
            reply.reasoning.clear();
        }
        (Refused::Images, Message::User(parts)) => {
            for part in parts.iter_mut().filter(|part| matches!(part, Part::Image(_))) {
                *part = Part::Text(NO_IMAGE.into());
            }
        }
        (Refused::Images, Message::Results(results)) => {
            for result in results.iter_mut().filter(|result| result.image.is_some()) {
                (result.text, result.image) = (format!("{}\n{NO_IMAGE}", result.text), None);
            }
        }
        (Refused::Content, Message::User(parts)) => {
            // Without its role, a fork would take itself for its parent.
            let role = format!("{FROM_CODDY} {ROLE_OF_FORK}");
            parts.retain(|part| part.as_text().is_some_and(|text| text.starts_with(&role)));
            parts.push(Part::Text(NO_CONTENT.into()));
        }
        (Refused::Content, Message::Results(results)) => {
            for result in results {
                (result.text, result.image) = (NO_CONTENT.into(), None);
            }
        }
        (Refused::Content, Message::Assistant(reply)) => {
            reply.text = NO_CONTENT.into();
            reply.sealed.clear();
            reply.reasoning.clear();
            reply.calls.iter_mut().for_each(|call| call.arguments = "{}".into());
        }
        (Refused::Thinking, _) | (Refused::Images, Message::Assistant(_)) => {}
    }
}
