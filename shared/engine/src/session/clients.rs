//! What the clients of a chat can do. Its children share this, since they reach the same people.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use coddy_catalog::{McpCatalog, McpServer};
use coddy_tools::Editor;
use parking_lot::Mutex;

use crate::permission::Interviewer;

#[derive(Default)]
pub struct Clients {
    leaving: Arc<AtomicUsize>,
    unaskable: Arc<AtomicUsize>,
    shows_output: AtomicBool,
    mcp_servers: Mutex<Vec<McpServer>>,
    editor: Mutex<Option<Arc<dyn Editor>>>,
    interviewer: Mutex<Option<Weak<dyn Interviewer>>>,
}

/// Counts a client that is not there for something, until it is dropped.
pub struct Absence(Arc<AtomicUsize>);

impl Absence {
    fn counted_in(count: &Arc<AtomicUsize>) -> Self {
        count.fetch_add(1, Ordering::Relaxed);
        Self(count.clone())
    }
}

impl Drop for Absence {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Clients {
    /// For a client that leaves when its turn ends, so that nothing promises to wake the model.
    pub fn never_wake(&self) -> Absence {
        Absence::counted_in(&self.leaving)
    }

    /// For a client that cannot be asked. Prompts are refused unless another surface is attached.
    pub fn never_ask(&self) -> Absence {
        Absence::counted_in(&self.unaskable)
    }

    pub(crate) fn all_stay(&self) -> bool {
        self.leaving.load(Ordering::Relaxed) == 0
    }

    pub(crate) fn can_all_be_asked(&self) -> bool {
        self.unaskable.load(Ordering::Relaxed) == 0
    }

    /// From now on, foreground commands emit [`coddy_store::Event::Printed`].
    pub fn show_output(&self) {
        self.shows_output.store(true, Ordering::Relaxed);
    }

    pub(crate) fn shows_output(&self) -> bool {
        self.shows_output.load(Ordering::Relaxed)
    }

    /// The servers that the client brings. They start at the next prompt.
    pub fn set_mcp_servers(&self, servers: Vec<McpServer>) {
        *self.mcp_servers.lock() = servers;
    }

    pub(crate) fn runnable_servers(&self, catalog: &McpCatalog) -> Vec<McpServer> {
        catalog.runnable(&self.mcp_servers.lock())
    }

    /// Lets the file tools see an editor's unsaved buffers.
    pub fn set_editor(&self, editor: Option<Arc<dyn Editor>>) {
        *self.editor.lock() = editor;
    }

    pub(crate) fn editor(&self) -> Option<Arc<dyn Editor>> {
        self.editor.lock().clone()
    }

    /// Lets the model ask questions with a form, for as long as `interviewer` lives.
    pub fn set_interviewer(&self, interviewer: &Arc<dyn Interviewer>) {
        *self.interviewer.lock() = Some(Arc::downgrade(interviewer));
    }

    pub(crate) fn interviewer(&self) -> Option<Arc<dyn Interviewer>> {
        self.interviewer.lock().as_ref()?.upgrade()
    }
}
