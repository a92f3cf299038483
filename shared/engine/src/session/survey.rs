//! A look at the state of a chat's checkout, which git takes while other work goes on.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use coddy_config::{Config, checkout_of};
use coddy_tools::git::Status;
use tokio_util::task::AbortOnDropHandle;

/// In a large checkout git takes every core, so a request that is about to go out gets a start.
const HEAD_START: Duration = Duration::from_millis(30);

/// Dropping it ends git.
pub(crate) struct Survey {
    pub folder: PathBuf,
    pub checkout: PathBuf,
    pub began: Instant,
    pub is_quick: bool,
    answer: AbortOnDropHandle<Result<Status, String>>,
}

impl Survey {
    /// `None` outside a repository.
    pub fn start(folder: &Path, config: &Arc<Config>) -> Option<Self> {
        let checkout = checkout_of(folder)?.to_owned();
        let (place, config) = (folder.to_owned(), config.clone());
        let runtime = tokio::runtime::Handle::try_current().ok()?;
        let is_quick = Status::is_quick_in(&checkout);
        let answer = runtime.spawn(async move {
            if !is_quick {
                tokio::time::sleep(HEAD_START).await;
            }
            Status::of(&place, &config).await
        });
        let answer = AbortOnDropHandle::new(answer);
        Some(Self { folder: folder.to_owned(), checkout, began: Instant::now(), is_quick, answer })
    }

    /// Gives itself back if git is still at work after `patience`. `None` is a git that failed.
    pub async fn finish(mut self, patience: Duration) -> Result<Option<Status>, Self> {
        // Even a timer of no time takes a millisecond.
        if patience.is_zero() && !self.answer.is_finished() {
            return Err(self);
        }
        match tokio::time::timeout(patience, &mut self.answer).await {
            Ok(Ok(Ok(status))) => Ok(Some(status)),
            Ok(Ok(Err(problem))) => {
                tracing::debug!("the model is not told the state of git: {problem}");
                Ok(None)
            }
            Ok(Err(_)) => Ok(None),
            Err(_) => Err(self),
        }
    }
}
