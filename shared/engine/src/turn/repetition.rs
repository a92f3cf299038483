//! Notices a model that goes round in circles: the same call, the same result, and nothing new
//! in between.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use coddy_catalog::Tool;
use coddy_store::{Outcome, ToolCall};

const REPEATS_UNTIL_TOLD: u32 = 3;
const REPEATS_UNTIL_STOPPED: u32 = 7;

pub(super) const WARNING: &str = "You have made the same call four times and got the same result. \
    Do something else, or say what stops you. To wait for a change, wait inside one command. If you \
    keep repeating it, you will be stopped.";
pub(super) const STOPPED: &str = "the model kept making one call that kept giving one result, \
    even after it was told; give it a hint, or choose another model";

/// The digest of a call and its result.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Exchange(u64);

impl Exchange {
    /// Waiting for a task again and again is how long work is followed, so it does not count.
    pub fn of(call: &ToolCall, outcome: &Outcome) -> Option<Self> {
        if outcome.ok && call.name == Tool::BackgroundWait.name() {
            return None;
        }
        let image = outcome.image.as_ref().map(|image| &image.base64);
        let mut hasher = DefaultHasher::new();
        (&call.name, &call.arguments, &outcome.text, image).hash(&mut hasher);
        Some(Self(hasher.finish()))
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Response {
    None,
    Warn,
    Stop,
}

/// Of one turn.
#[derive(Default)]
pub(super) struct Repetition {
    seen: HashSet<Exchange>,
    /// In how many rounds each has come again, since the last one that brought something new.
    repeats: HashMap<Exchange, u32>,
    has_warned: bool,
}

impl Repetition {
    pub fn forget(&mut self) {
        self.seen.clear();
    }

    pub fn after_round(&mut self, exchanges: Vec<Exchange>) -> Response {
        let exchanges = HashSet::from_iter(exchanges);
        if exchanges.is_empty() || !exchanges.is_subset(&self.seen) {
            self.seen.extend(exchanges);
            self.repeats.clear();
            self.has_warned = false;
            return Response::None;
        }
        let mut most = 0;
        for exchange in exchanges {
            let repeats = self.repeats.entry(exchange).or_default();
            *repeats += 1;
            most = most.max(*repeats);
        }
        if most >= REPEATS_UNTIL_STOPPED {
            Response::Stop
        } else if most >= REPEATS_UNTIL_TOLD && !std::mem::replace(&mut self.has_warned, true) {
            Response::Warn
        } else {
            Response::None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rounds_that_bring_nothing_new_count() {
        // A word is a round, and a letter a call with its result.
        for (rounds, expected) in [
            ("a a a a a a a a", "...w...s"),
            ("a b a b a b a b", "......w."),
            ("aaaaaaaaa aa", ".."),
            ("a b a c a d a e a f a", "..........."),
            ("a a a a b a a a", "...w...w"),
            ("a b c d a b c d", "........"),
        ] {
            let mut repetition = Repetition::default();
            let responses = rounds.split(' ').map(|round| {
                match repetition.after_round(round.bytes().map(|it| Exchange(it.into())).collect())
                {
                    Response::None => '.',
                    Response::Warn => 'w',
                    Response::Stop => 's',
                }
            });
            assert_eq!(responses.collect::<String>(), expected, "{rounds}");
        }
    }
}
