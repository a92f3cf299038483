//! A permission request, as every surface is told of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Card, CombinedDiff, Diff, SessionId, TaskId};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PermissionRequest {
    /// The id of the call. A child's is `<child session>:<call>`, unique in the whole tree.
    pub id: String,
    pub card: Card,
    /// The subagent that asks, when it is not the session itself.
    pub asker: Option<Asker>,
    /// What makes this call ask, beyond its kind.
    pub reason: Option<String>,
    pub preview: Option<Diff>,
    /// Of a landing, in place of a preview.
    pub combined: Option<CombinedDiff>,
    /// Of a workflow, in place of a preview.
    pub workflow: Option<crate::WorkflowProposal>,
    pub choices: Vec<Choice>,
}

impl PermissionRequest {
    /// The `reason` of a request to run a workflow's command a second time.
    pub const CUT_OFF: &str =
        "it was cut off in an earlier run, and may have done part of its work";

    /// What would change, for a surface that shows only text.
    pub fn change_as_text(&self) -> Option<String> {
        if let Some(workflow) = &self.workflow {
            let (summary, heading) = (workflow.summary(), workflow.script_heading());
            return Some(format!("{summary}\n\n{heading}\n{}", workflow.source.trim_end()));
        }
        let Some(CombinedDiff { summary, files }) = &self.combined else {
            return self.preview.as_ref().map(Diff::hunks);
        };
        let file = |diff: &Diff| format!("\n--- {:?}\n{}", diff.path, diff.hunks());
        Some(format!("{summary}\n{}", String::from_iter(files.iter().map(file))))
    }

    pub fn offers(&self, grant: &Grant) -> bool {
        self.choices.iter().any(|choice| matches!(choice, Choice::Always(it) if it == grant))
    }

    /// Which child asks, as a line of plain text.
    pub fn origin(&self) -> Option<String> {
        let Asker { task, description, .. } = self.asker.as_ref()?;
        Some(format!("From {}: {}", (*task)?, description.as_ref()?))
    }

    /// Some clients show nothing else, so the title holds the whole command.
    pub fn title(&self) -> String {
        self.title_with(&self.card.subject)
    }

    /// The title around a subject that a surface has made safe to show.
    pub fn title_with(&self, subject: &str) -> String {
        let asker = self.asker.as_ref().map(|asker| format!("[subagent {}] ", asker.name));
        format!("{}Run: {}: {subject}", asker.unwrap_or_default(), self.card.tool)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Asker {
    pub name: String,
    pub session: SessionId,
    /// A detached session is no task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    /// What its task is about, which tells it from siblings of the same name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Allow,
    Always(Grant),
    Reject,
}

/// A standing permission, which lasts as long as its session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Read(PathBuf),
    Write(PathBuf),
    /// This very command line, in this folder.
    Command {
        line: String,
        cwd: PathBuf,
    },
    /// Allowlist entries, in this workspace.
    Programs {
        entries: Vec<String>,
        workspace: PathBuf,
    },
    /// Edits in the copies of isolated subagents, and commands that are sealed in those.
    SandboxedCopies,
    /// Sending the project to a runner, while its entry leads where it did then.
    Runner {
        name: String,
        digest: String,
    },
}

impl Choice {
    pub fn id(&self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Always(Grant::Programs { .. }) => "allow_always_program",
            Self::Always(_) => "allow_always",
            Self::Reject => "reject",
        }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Allow => "Allow".into(),
            Self::Always(Grant::Read(_) | Grant::Write(_)) => "Always allow this path".into(),
            Self::Always(Grant::Command { .. }) => "Always allow this command".into(),
            Self::Always(Grant::Programs { entries, .. }) => {
                format!("Always allow {}", entries.join(", "))
            }
            Self::Always(Grant::SandboxedCopies) => {
                "Always allow work in sandboxed copies, in this chat".into()
            }
            Self::Always(Grant::Runner { name, .. }) => format!("Always allow the runner {name}"),
            Self::Reject => "Reject".into(),
        }
    }
}
