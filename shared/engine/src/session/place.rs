//! Where a session works: in the folder that it started in, in a git worktree, or in a copy.

use std::sync::Arc;

use coddy_config::Config;
use coddy_store::WorktreePlace;
use coddy_tools::Workspace;
use coddy_tools::sandbox::Sandbox;
use parking_lot::Mutex;

use crate::{EngineError, Result};

pub(crate) struct Place {
    pub origin: Arc<Workspace>,
    moved: Mutex<Option<(WorktreePlace, Arc<Workspace>)>>,
}

impl Place {
    pub fn new(origin: Arc<Workspace>) -> Self {
        Self { origin, moved: Mutex::default() }
    }

    pub fn workspace(&self) -> Arc<Workspace> {
        self.moved.lock().as_ref().map_or(&self.origin, |(_, workspace)| workspace).clone()
    }

    pub fn worktree(&self) -> Option<WorktreePlace> {
        self.moved.lock().as_ref().map(|(place, _)| place.clone())
    }

    /// `None` is the origin.
    pub fn go_to(&self, place: Option<WorktreePlace>, config: &Config) -> Result<()> {
        let open = |place: WorktreePlace| match Workspace::new(&place.folder(), config) {
            Ok(workspace) => Ok((place, Arc::new(workspace))),
            Err(cause) => Err(EngineError::Workspace { cwd: place.folder(), cause }),
        };
        *self.moved.lock() = place.map(open).transpose()?;
        Ok(())
    }

    pub fn go_into(
        &self,
        copy: WorktreePlace,
        sandbox: &Arc<Sandbox>,
        config: &Config,
    ) -> Result<()> {
        let workspace = Workspace::in_sandbox(&copy.folder(), sandbox, config)
            .map_err(|cause| EngineError::Workspace { cwd: copy.folder(), cause })?;
        *self.moved.lock() = Some((copy, Arc::new(workspace)));
        Ok(())
    }
}
