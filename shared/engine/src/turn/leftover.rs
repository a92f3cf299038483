//! Where the transcript of a child that was cut off stands, so that it can go on with no new prompt.

use coddy_store::{Bundle, Event, Input, Sender, Stop, StoreError, Usage};

use crate::session::Cause;
use crate::session::tasks::news::FROM_CODDY;

const INTERRUPTED: &str = "You were interrupted in your last message, and no tool call of it ran. \
                           Go on with your task. If that was your final message, give it again, \
                           whole.";

#[derive(Default)]
pub(crate) struct Leftover {
    /// It has been given its task.
    pub is_prompted: bool,
    pub usage: Usage,
    /// Its last turn failed through no fault of the provider's.
    pub verdict: Option<Stop>,
    last: Last,
}

#[derive(Default, PartialEq)]
enum Last {
    /// A prompt or results, which the model has yet to answer.
    #[default]
    Unanswered,
    /// Text that no whole reply has closed.
    Fragment,
    /// A reply with neither text nor calls.
    Blank,
    FinalMessage,
}

impl Leftover {
    pub fn of(child: &Bundle) -> Result<Self, StoreError> {
        let mut leftover = Self::default();
        child.for_each_event(|event| leftover.take(event))?;
        Ok(leftover)
    }

    fn take(&mut self, event: Event) {
        self.usage += event.usage().unwrap_or_default();
        match event {
            Event::TurnStarted { .. } => self.verdict = None,
            Event::Input(input) => {
                self.is_prompted |= input.from == Sender::User;
                if self.last != Last::Fragment {
                    self.last = Last::Unanswered;
                }
            }
            Event::Text(text) if !text.trim().is_empty() => self.last = Last::Fragment,
            Event::Replied(reply) if !reply.calls.is_empty() => self.last = Last::Unanswered,
            Event::Replied(reply) if self.last == Last::Fragment && !reply.is_cut => {
                self.last = Last::FinalMessage;
            }
            Event::Replied(_) if self.last != Last::Fragment => self.last = Last::Blank,
            Event::TurnEnded {
                stop: stop @ (Stop::Failed(_) | Stop::MaxTurns | Stop::MaxTokens | Stop::Refusal),
                ..
            } => self.verdict = Some(stop),
            _ => {}
        }
    }

    /// What starts its next turn. `news` is what has changed around it.
    pub fn cause(&self, news: &[String]) -> Cause {
        let is_broken = matches!(self.last, Last::Fragment | Last::Blank);
        let texts = news.iter().map(String::as_str).chain(is_broken.then_some(INTERRUPTED));
        let text = Vec::from_iter(texts).join("\n\n");
        if text.is_empty() {
            return Cause::GoingOn { has_answered: self.last == Last::FinalMessage };
        }
        Cause::Input(Input::text(Sender::Runtime, format!("{FROM_CODDY} {text}")))
    }
}

#[cfg(test)]
mod tests {
    use coddy_store::{Replied, ToolCall};

    use super::*;

    #[test]
    fn only_a_message_that_broke_off_is_asked_for_again() {
        // An input, text, a whole reply, a cut one, and one with a call.
        let event = |letter| match letter {
            'i' => Event::Input(Input::text(Sender::User, "go")),
            't' => Event::Text("words".into()),
            'r' => Event::Replied(Replied::default()),
            'x' => Event::Replied(Replied { is_cut: true, ..Replied::default() }),
            _ => Event::Replied(Replied { calls: vec![ToolCall::default()], ..Replied::default() }),
        };
        for (events, expected) in [
            ("i", "asks"),
            ("it", "tells"),
            ("ir", "tells"),
            ("itc", "asks"),
            ("itr", "ends"),
            ("itri", "asks"),
            ("itxi", "tells"),
            ("itxitr", "ends"),
        ] {
            let mut leftover = Leftover::default();
            events.chars().for_each(|letter| leftover.take(event(letter)));
            let next = match leftover.cause(&[]) {
                Cause::GoingOn { has_answered: true } => "ends",
                Cause::GoingOn { has_answered: false } => "asks",
                _ => "tells",
            };
            assert_eq!(next, expected, "{events}");
        }
    }
}
