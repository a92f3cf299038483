//! The request to run a workflow, and its words.

use coddy_config::text::one_line;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A surface that does not wrap lines may keep the end of a longer one out of sight.
const WIDE_LINE_CHARS: usize = 160;

/// What a person is asked to allow. A yes covers no command and no landing.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkflowProposal {
    pub name: String,
    pub description: String,
    pub phases: Vec<PlannedPhase>,
    pub source: String,
    /// As JSON.
    pub args: Option<String>,
    /// In output tokens.
    pub budget: Option<u64>,
    pub max_agents: usize,
    /// It goes on from an earlier run, with another script, other arguments or another budget.
    pub is_resumed: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlannedPhase {
    pub title: String,
    pub detail: Option<String>,
}

impl WorkflowProposal {
    /// Plain text, with all but the script. The script's own words cannot begin a line of it.
    pub fn summary(&self) -> String {
        let mut lines = vec![format!("Workflow {}: {}", self.name, one_line(&self.description))];
        if self.is_resumed {
            lines.push("It goes on from an earlier run, whose finished steps are kept.".into());
        }
        for (number, PlannedPhase { title, detail }) in (1..).zip(&self.phases) {
            let detail =
                detail.as_ref().map(|it| format!(" ({})", one_line(it))).unwrap_or_default();
            lines.push(format!("Phase {number}: {}{detail}", one_line(title)));
        }
        lines.extend(self.args.as_ref().map(|args| format!("Arguments: {args}")));
        let tokens =
            self.budget.map_or("no limit on tokens".into(), |it| format!("{it} output tokens"));
        lines.push(format!("Budget: {tokens}, and at most {} agents", self.max_agents));
        lines.join("\n")
    }

    /// It says how much there is to read.
    pub fn script_heading(&self) -> String {
        let lines = self.source.trim_end().lines();
        let widest = lines.clone().map(|line| line.chars().count()).max().unwrap_or(0);
        let extent = match lines.count() {
            1 => "1 line".into(),
            count => format!("{count} lines"),
        };
        match widest > WIDE_LINE_CHARS {
            true => format!("The script, {extent} of up to {widest} characters:"),
            false => format!("The script, {extent}:"),
        }
    }
}
