//! The little of a session's history that its running calls need, kept where they can reach it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use coddy_store::{Event, History, StoreError, Todo};
use parking_lot::Mutex;

use crate::actions::config::Staging;

const MAX_NOTICES: usize = 20;

#[derive(Default)]
pub(crate) struct Notes {
    pub links: crate::web::Links,
    pub rules: Mutex<coddy_catalog::SeenRules>,
    pub staging: Mutex<Staging>,
    plan: Mutex<Vec<Todo>>,
    /// The pages of guidance that are in the model's context.
    told: Mutex<HashSet<PathBuf>>,
    notices: Mutex<HashSet<String>>,
    /// What `SessionStart` hooks gave and the model has not read. `None` before they have run.
    pub opening_context: Mutex<Option<Vec<String>>>,
    /// What the system prompt says. It is decided once, so clients that come and go reset no cache.
    pub is_promised_waking: OnceLock<bool>,
    /// The number of the latest turn, from 1.
    pub turn: Mutex<u32>,
}

impl Notes {
    pub fn restore(&self, history: &History) {
        self.plan.lock().clone_from(&history.plan);
        self.told.lock().clone_from(&history.guidance);
    }

    pub fn plan(&self) -> Vec<Todo> {
        self.plan.lock().clone()
    }

    pub fn set_plan(&self, plan: &[Todo]) {
        *self.plan.lock() = plan.to_vec();
    }

    pub fn was_told(&self, page: &Path) -> bool {
        self.told.lock().contains(page)
    }

    /// False when it had been told already.
    pub fn tell(&self, page: &Path) -> bool {
        self.told.lock().insert(page.to_owned())
    }
}

impl super::Session {
    /// Tells the person of a problem with their files, once while the session is open. Past a
    /// screenful, the rest are only logged.
    pub(crate) fn tell_once(&self, problem: &str) -> Result<(), StoreError> {
        let root = self.root();
        let mut notices = root.notes.notices.lock();
        if notices.len() >= MAX_NOTICES {
            self.engine.warn_once(problem.to_owned());
        } else if notices.insert(problem.to_owned()) {
            if self.engine.is_new_warning(problem) {
                tracing::warn!(target: crate::NOTICE_TARGET, "{problem}");
            }
            let problem = self.engine.config_source().secrets().redact(problem);
            root.record(Event::Notice(coddy_config::text::printable(&problem).into()))?;
        }
        Ok(())
    }
}
