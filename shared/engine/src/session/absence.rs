//! Clients that are not there for what comes later: a woken turn, or a permission prompt.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Session;

#[derive(Default)]
pub(super) struct Absences {
    from_wakes: AtomicUsize,
    from_prompts: AtomicUsize,
}

/// Holds until it is dropped.
pub struct Absence {
    session: Arc<Session>,
    count: fn(&Absences) -> &AtomicUsize,
}

impl Session {
    /// For a client that leaves when its turn ends, so that nothing promises to wake the model.
    pub fn never_wake(self: &Arc<Self>) -> Absence {
        self.absent(|absences| &absences.from_wakes)
    }

    /// For a client that cannot be asked. Prompts are refused unless another surface is attached.
    pub fn never_ask(self: &Arc<Self>) -> Absence {
        self.absent(|absences| &absences.from_prompts)
    }

    pub(crate) fn can_wake(&self) -> bool {
        self.delegation.is_none()
            && self.job.is_none()
            && self.absences.from_wakes.load(Ordering::Relaxed) == 0
    }

    /// Whether a prompt waits although no surface shows it.
    pub(crate) fn keeps_prompts(&self) -> bool {
        self.engine.keeps_prompts.load(Ordering::Relaxed)
            && self.job.is_none()
            && !self.has_unaskable_client()
    }

    pub(crate) fn has_unaskable_client(&self) -> bool {
        self.absences.from_prompts.load(Ordering::Relaxed) > 0
    }

    fn absent(self: &Arc<Self>, count: fn(&Absences) -> &AtomicUsize) -> Absence {
        count(&self.absences).fetch_add(1, Ordering::Relaxed);
        Absence { session: self.clone(), count }
    }
}

impl Drop for Absence {
    fn drop(&mut self) {
        (self.count)(&self.session.absences).fetch_sub(1, Ordering::Relaxed);
    }
}
