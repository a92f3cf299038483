//! Writes the events of a child on another machine into its transcript here.

use coddy_store::{Cursor, Event, Stop, StoreError};

use crate::Session;

#[derive(Default)]
pub(super) struct Mirror {
    /// Pairs of a place there and the same place here, wherever the two move apart.
    places: Vec<(Cursor, Cursor)>,
    /// The latest message, which is the child's last if nothing follows.
    pub last_message: String,
    is_message_whole: bool,
    /// The child has stopped at a limit that only this end knows.
    pub halt: Option<Stop>,
}

impl Mirror {
    /// Only what a child's own turn records is taken, so nothing can pose as a grant or a task.
    pub fn take(
        &mut self,
        mut event: Event,
        end_there: Cursor,
        child: &Session,
    ) -> Result<(), StoreError> {
        let Some(run) = child.run() else { return Ok(()) };
        let is_kept = match &mut event {
            Event::Text(text) => {
                if std::mem::take(&mut self.is_message_whole) {
                    self.last_message.clear();
                }
                self.last_message.push_str(text);
                true
            }
            Event::Replied(reply) => {
                self.is_message_whole = !reply.is_cut || !reply.calls.is_empty();
                reply.usage.cost = reply.usage.cost.filter(|cost| *cost >= 0.0);
                true
            }
            Event::Compacted(compacted) => {
                compacted.keep_from = self.here(compacted.keep_from);
                true
            }
            Event::LeftOut(left) => {
                left.messages = self.here(left.messages.start)..self.here(left.messages.end);
                true
            }
            // Its commands in the background have no records here, and are evidence all the same.
            Event::TaskEnded(task) if task.agent.is_none() => {
                run.watcher.see(&event);
                false
            }
            event => matches!(
                event,
                Event::TurnStarted { .. }
                    | Event::Input(_)
                    | Event::Queued(_)
                    | Event::Thought(_)
                    | Event::Retrying(_)
                    | Event::CallStarted { .. }
                    | Event::CallEnded { .. }
                    | Event::Plan(_)
                    | Event::Discarded(_)
                    | Event::Notice(_)
                    | Event::TurnEnded { .. }
            ),
        };
        let goes_on = matches!(&event, Event::Replied(reply) if !reply.calls.is_empty());
        let has_replied = matches!(event, Event::Replied(_));
        if matches!(event, Event::Text(_) | Event::Thought(_) | Event::Replied(_))
            && !run.watcher.has_requested()
        {
            run.watcher.requested(0);
        }
        // Its requests are counted once they are answered, since they are not made here.
        if let Some(meter) = child.meter().filter(|_| has_replied) {
            self.halt = self.halt.take().or(meter.admit_request(child).err());
        }
        if is_kept {
            child.record(event)?;
        }
        self.note(end_there, child.cursor());
        if goes_on
            && let Err(why) =
                child.runs().skip(1).try_for_each(|above| above.watcher.check_budget())
        {
            self.halt = Some(Stop::Failed(why));
        }
        Ok(())
    }

    fn note(&mut self, there: Cursor, here: Cursor) {
        let is_later = self.places.last().is_none_or(|(last, _)| *last < there);
        if is_later && self.here(there) != here {
            self.places.push((there, here));
        }
    }

    fn here(&self, there: Cursor) -> Cursor {
        let before = &self.places[..self.places.partition_point(|(known, _)| *known <= there)];
        before.last().map_or(there, |(known, here)| here.saturating_add(there - known))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_found_again_after_events_that_were_dropped_or_changed() {
        let mut mirror = Mirror::default();
        let ends = [(10, 10), (30, 10), (45, 25), (60, 48), (70, 58)];
        ends.iter().for_each(|&(there, here)| mirror.note(there, here));
        assert_eq!(ends.map(|(there, _)| (there, mirror.here(there))), ends);
        assert_eq!(mirror.places.len(), 2);
    }
}
