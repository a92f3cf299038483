//! What a session keeps in memory for its turns and calls, with the little they need of its history.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use coddy_config::{Change, Draft};
use coddy_store::{History, LogMark, TaskId, Todo, TodoStatus};
use parking_lot::Mutex;

const MAX_NOTICES: usize = 20;

#[derive(Default)]
pub(crate) struct Notes {
    pub links: crate::web::Links,
    pub rules: Mutex<coddy_catalog::SeenRules>,
    pub checkout: Mutex<CheckoutNotes>,
    pub staging: Mutex<Staging>,
    pub plan: Mutex<Vec<Todo>>,
    /// The pages of guidance that are in the model's context.
    told: Mutex<HashSet<PathBuf>>,
    /// How many bytes of each task's output are in it, or were passed over as cut.
    pub logs_read: Mutex<HashMap<TaskId, u64>>,
    notices: Mutex<HashSet<String>>,
    /// What `SessionStart` hooks gave and the model has not read. `None` before they have run.
    pub opening_context: Mutex<Option<Vec<String>>>,
    /// What the system prompt says. It is decided once, so clients that come and go reset no cache.
    pub is_promised_waking: OnceLock<bool>,
    pub told_of_sandbox: Mutex<Option<super::ToldOfSandbox>>,
    /// The number of the latest turn, from 1.
    pub turn: Mutex<u32>,
    pub git: Mutex<GitNotes>,
    /// What a child has asked its parent, and ends its run on.
    pub question: Mutex<Option<String>>,
    /// The provider has refused what this session sent, and may well take another's requests.
    pub is_refused_for_content: AtomicBool,
    pub awaited: Mutex<Option<super::Awaited>>,
    /// When each runner was last refused. It is held while a person is asked about one.
    pub refused_runners: tokio::sync::Mutex<HashMap<String, (std::time::Instant, String)>>,
    pub packer: coddy_tools::parcel::Packer,
}

#[derive(Default)]
pub(crate) struct GitNotes {
    /// Its answer has not been passed on to the model.
    pub survey: Option<super::Survey>,
    /// What the model was last told.
    pub told: String,
    /// git has once kept a first request waiting in vain.
    pub is_slow: bool,
}

#[derive(Default)]
pub(crate) struct CheckoutNotes {
    /// What the person knows to wait for approval, or to be of no use.
    pub told: HashSet<String>,
    /// The digest of what `/trust` showed last.
    pub shown: Option<String>,
}

impl Notes {
    pub fn restore(&self, history: &History) {
        self.plan.lock().clone_from(&history.plan);
        self.told.lock().clone_from(&history.guidance);
        self.logs_read.lock().clone_from(&history.logs_read);
    }

    pub fn log_read(&self, task: TaskId) -> u64 {
        self.logs_read.lock().get(&task).copied().unwrap_or(0)
    }

    /// The mark belongs in the call's outcome, by which it outlasts the process.
    pub fn mark_log(&self, task: TaskId, bytes: u64) -> Box<LogMark> {
        self.logs_read.lock().insert(task, bytes);
        Box::new(LogMark { task, bytes })
    }

    /// Whether the notice is new, or `None` when there have been too many.
    pub fn note_notice(&self, notice: &str) -> Option<bool> {
        let mut notices = self.notices.lock();
        (notices.len() < MAX_NOTICES).then(|| notices.insert(notice.to_owned()))
    }

    pub fn was_told(&self, page: &Path) -> bool {
        self.told.lock().contains(page)
    }

    /// False when it had been told already.
    pub fn tell(&self, page: &Path) -> bool {
        self.told.lock().insert(page.to_owned())
    }
}

/// Changes to the config that the model has staged. They last while the session is open.
#[derive(Default)]
pub(crate) struct Staging {
    pub changes: Vec<Change>,
    pub last_commit: Option<Draft>,
}

pub(crate) fn numbered_todos(plan: &[Todo]) -> String {
    let mark = |status| match status {
        TodoStatus::Pending => ' ',
        TodoStatus::InProgress => '~',
        TodoStatus::Completed => 'x',
    };
    let lines = plan
        .iter()
        .enumerate()
        .map(|(index, todo)| format!("{index}. [{}] {}", mark(todo.status), todo.content));
    lines.collect::<Vec<_>>().join("\n")
}
