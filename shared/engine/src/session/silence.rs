//! A model that keeps a session waiting, for a surface that wants to say so.

use std::time::Duration;

use coddy_model::Quiet;

use super::Session;

/// The latest request of a session.
pub(crate) struct Awaited {
    pub model: String,
    pub quiet: Quiet,
    /// Before the next try, should this one time out. `None` if it is the last.
    pub pause: Option<Duration>,
}

pub struct Silence {
    pub model: String,
    /// The label of the run that waits, if that is a child's.
    pub run: Option<String>,
    pub so_far: Duration,
    /// Until the request is given up. `None` if there is no limit.
    pub left: Option<Duration>,
    /// From then until the next try, if there is to be one.
    pub pause: Option<Duration>,
}

impl Silence {
    /// Among the requests of a session and of its descendants.
    pub fn longest_in(session: &Session) -> Option<Self> {
        let below = session.tasks.descendants();
        let all = below.iter().map(|child| &**child).chain([session]).filter_map(silence_of);
        all.max_by_key(|silence| silence.so_far)
    }
}

fn silence_of(session: &Session) -> Option<Silence> {
    let run = session.task().map(|task| task.label);
    let awaited = session.notes.awaited.lock();
    let Awaited { model, quiet, pause } = awaited.as_ref()?;
    let (so_far, left) = quiet.lasted_and_left()?;
    Some(Silence { model: model.clone(), run, so_far, left, pause: *pause })
}
