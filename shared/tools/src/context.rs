//! What a session lends to a tool for one call.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use coddy_config::Config;
use tokio_util::sync::CancellationToken;

use crate::sandbox::Sandbox;
use crate::{Ledger, Workspace};

pub(crate) const CANCELLED: &str = "The call was cancelled.";

/// Work on fewer bytes than this takes less time than handing it to another thread.
const INLINE_BYTES: u64 = 64 * 1024;

/// The client's open buffers.
#[async_trait]
pub trait Editor: Send + Sync {
    /// The text of a file as the editor has it. `None` means that the disk is to be used.
    async fn read(&self, path: &Path) -> Option<String>;
    async fn write(&self, path: &Path, text: &str) -> Result<(), String>;
}

/// Is given absolute paths.
pub type PathFilter = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

#[derive(Clone)]
pub struct Context {
    pub workspace: Arc<Workspace>,
    pub config: Arc<Config>,
    /// The session's folder for output that was cut. It is created on first use, and reading
    /// under it is ordinary.
    pub spill_dir: Arc<Path>,
    /// Those of the sessions that a fork has its conversation from, which it reads as freely.
    pub inherited_spill_dirs: Vec<std::path::PathBuf>,
    pub editor: Option<Arc<dyn Editor>>,
    /// Bypass mode: searches need not skip guarded paths.
    pub unguarded: bool,
    /// Files and folders that searches and listings leave out in every mode. A link is judged at
    /// both ends.
    pub hidden: Option<PathFilter>,
    /// The size of the model's context, of which one result may take a quarter.
    pub context_tokens: u64,
    pub ledger: Arc<Ledger>,
    /// For a session in a worktree of its own.
    pub sandbox: Option<Arc<Sandbox>>,
    pub cancel: CancellationToken,
}

impl Context {
    pub(crate) fn hides(&self, path: &Path) -> bool {
        self.hidden.as_ref().is_some_and(|is_hidden| {
            is_hidden(path) || self.workspace.original(path).is_some_and(|it| is_hidden(&it))
        })
    }

    pub(crate) fn check_cancelled(&self) -> Result<(), String> {
        if self.cancel.is_cancelled() { Err(CANCELLED.into()) } else { Ok(()) }
    }

    /// Runs `work` off the async threads.
    pub async fn offload<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        let context = self.clone();
        let ended = tokio::task::spawn_blocking(move || work(&context)).await;
        ended.map_err(|error| format!("The tool failed: {error}"))?
    }

    /// Runs `work`, which handles about `bytes` bytes, in place if that is little.
    pub(crate) async fn offload_if_large<T: Send + 'static>(
        &self,
        bytes: u64,
        work: impl FnOnce(&Self) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        if bytes <= INLINE_BYTES { work(self) } else { self.offload(work).await }
    }
}
