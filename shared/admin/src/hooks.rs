//! The hook files of a workspace, as the admin API shows them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HookList {
    pub items: Vec<HookFileRow>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HookFileRow {
    pub file: String,
    pub trust: crate::HookTrust,
    pub digest: String,
    pub scripts: Vec<PathBuf>,
    pub hooks: Vec<HookRow>,
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HookRow {
    pub event: String,
    pub matcher: String,
    pub command: String,
    pub args: Option<Vec<String>>,
    #[serde(flatten)]
    pub options: Map<String, Value>,
}
