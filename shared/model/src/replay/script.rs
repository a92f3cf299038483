//! The file that a replay provider plays.

use std::path::Path;

use coddy_config::{text, yaml};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::error::{Failure, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Conversation {
    /// A part of the latest user message. Empty, it matches any.
    #[serde(default)]
    pub when: String,
    /// The pause before each word.
    #[serde(default)]
    pub pace_ms: u64,
    pub replies: Vec<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Step {
    pub thought: String,
    pub text: String,
    pub calls: Vec<Call>,
    /// Played instead when a call of the reply before failed or was refused.
    pub if_failed: Option<Box<Step>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Call {
    pub tool: String,
    /// Every scalar in it is a string until the tool's schema gives it a type.
    #[serde(default)]
    pub arguments: Map<String, Value>,
}

pub(super) fn read(file: &Path) -> Result<Vec<Conversation>> {
    let content = std::fs::read_to_string(file).map_err(|error| {
        let cause = format!("cannot read {}: {error}", file.display());
        Failure::fatal(cause, "set this provider's script to a YAML file")
    })?;
    let content = text::without_bom(&content);
    let invalid = |line: usize, problem: String| {
        Failure::fatal(format!("{}:{line}: {problem}", file.display()), "correct the script")
    };
    let tree = yaml::parse(content).map_err(|error| invalid(error.line, error.problem))?;
    serde_path_to_error::deserialize(tree).map_err(|error| {
        invalid(yaml::line_of(content, &yaml::steps(error.path())), error.to_string())
    })
}
