//! How a tool call is shown to a person, whatever the surface.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Card {
    pub tool: String,
    /// What the call acts on: a command, a path, a pattern or a task.
    pub subject: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Location {
    pub path: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// A change to a file: both texts whole, or for a large file the changed lines in context.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    pub path: PathBuf,
    /// `None` for a new file.
    pub old: Option<String>,
    pub new: String,
}

impl Diff {
    pub fn hunks(&self) -> String {
        crate::lines::hunks(self.old.as_deref().unwrap_or_default(), &self.new)
    }
}

/// The changes to many files that one answer allows, as far as a prompt can hold them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CombinedDiff {
    /// Plain text: who lands and who does not, the check's result, and what no diff shows.
    pub summary: String,
    pub files: Vec<Diff>,
}

/// What a call came to.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub ok: bool,
    /// What the model is told.
    pub text: String,
    pub image: Option<crate::Image>,
    /// For the person only.
    pub diff: Option<Diff>,
    /// For the edit journal. They are not stored here.
    #[serde(skip)]
    pub changes: Vec<crate::FileChange>,
    /// What a workflow's script gets, in place of the text. Its journal stores that.
    #[serde(skip)]
    pub value: Option<Box<serde_json::Value>>,
    /// It decides whether `write` may replace that file later.
    pub seen: Option<Box<crate::Seen>>,
    /// How a command ended.
    pub exit: Option<String>,
    /// The call was not allowed to run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub refused: bool,
    /// The tasks whose outcome this delivers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reports: Vec<crate::TaskId>,
    /// How far this shows a task's output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_to: Option<Box<LogMark>>,
    /// The pages of guidance that this brings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub guidance: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogMark {
    pub task: crate::TaskId,
    pub bytes: u64,
}

impl Outcome {
    pub fn success(text: impl Into<String>) -> Self {
        Self { ok: true, text: text.into(), ..Self::default() }
    }

    pub fn refusal(text: impl Into<String>) -> Self {
        Self { refused: true, ..Self::failure(text) }
    }

    pub fn failure(text: impl Into<String>) -> Self {
        Self { ok: false, text: text.into(), ..Self::default() }
    }
}
