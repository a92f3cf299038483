//! What is settled for a connection before its first message.

use std::path::{Path, PathBuf};

use coddy_config::{Mode, PermissionMode};
use coddy_engine::Setting;
use serde::{Deserialize, Serialize};

/// Over WebSocket these are the query of `/acp`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub mode: Option<Mode>,
    pub model: Option<String>,
    pub permission_mode: Option<PermissionMode>,
    /// Set by a client on another machine, whose own paths mean nothing here. New sessions work
    /// in this folder, and stored ones stay in theirs. A relative one starts at the host's.
    pub workspace: Option<PathBuf>,
}

impl Terms {
    pub fn folder<'a>(&'a self, asked: &'a Path) -> &'a Path {
        self.workspace.as_deref().unwrap_or(asked)
    }

    /// What a new session starts with.
    pub fn settings(&self) -> impl Iterator<Item = Setting> {
        let (mode, model) = (self.mode.map(Setting::Mode), self.model.clone().map(Setting::Model));
        let permission_mode = self.permission_mode.map(Setting::PermissionModeForNow);
        [mode, model, permission_mode].into_iter().flatten()
    }
}
