//! What the `config` calls answer.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ConfigFile {
    #[schema(value_type = String)]
    pub path: PathBuf,
    pub exists: bool,
}

/// A configuration that loads. One that does not is an error.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ConfigCheck {
    #[serde(flatten)]
    pub file: ConfigFile,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ConfigUpdate {
    pub key: String,
    /// In force from now on. Null for what was removed and has no default.
    pub value: serde_json::Value,
    #[serde(flatten)]
    pub check: ConfigCheck,
}
