//! One definition in full, and the results of writing, checking and deleting definition files.

use coddy_catalog::Severity;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Subagent;

/// All that a person needs to decide on an approval, from one read of the file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SubagentDetail {
    pub item: Subagent,
    /// The built-in tools that it gets from a parent that has them all.
    pub effective_tools: Vec<String>,
    /// The definitions of the same name that it replaces.
    pub shadows: Vec<Subagent>,
    pub role: String,
    /// The text of the file.
    pub source: String,
    pub last_approval: Option<LastApproval>,
    /// Why the receipt file approves nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt_error: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LastApproval {
    pub digest: String,
    pub approved_at: Option<String>,
    /// The text that was approved, if a copy was kept.
    pub source: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Creation {
    pub path: String,
    pub shadows: Option<Subagent>,
    pub shadowed_by: Option<Subagent>,
    /// Present when it needs approval.
    pub approval_command: Option<String>,
    /// Why the catalog does not read it.
    pub warning: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub removed: Subagent,
    /// The definition that has the name now.
    pub unshadowed: Option<Subagent>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    /// How many were checked.
    pub files: usize,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub path: String,
    /// Counted from 1.
    pub line: usize,
    pub severity: Severity,
    pub message: String,
}

impl CheckResult {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}
