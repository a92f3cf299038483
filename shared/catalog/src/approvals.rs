//! Whether a project's definition or workflow may run in one workspace.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use coddy_config::text::shell_word;
use coddy_config::{Config, Home, ProjectTrust};

use crate::{Project, ReceiptError, ReceiptKind, ReceiptStore, Receipts, Scope};

#[derive(Debug)]
pub struct Approvals {
    kind: ReceiptKind,
    pub policy: ProjectTrust,
    home: Home,
    cwd: PathBuf,
    workspace: OnceLock<Project>,
}

/// The refusal for the model. Of the file, it tells only the name.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum NotApproved {
    #[error(
        "{kind} {name} comes from a project file that is not approved for this workspace. You \
         cannot approve it. Ask the user to review it and run `{command}` in their own terminal \
         (for a host: with --remote and no --home{}), or to set subagents.project_trust: allow, \
         then try again",
        if *kind == ReceiptKind::Subagent { ", or in Settings → Subagents" } else { "" }
    )]
    NoReceipt { kind: ReceiptKind, name: String, command: String },
    #[error("{kind} {name} comes from a project file, and subagents.project_trust is deny")]
    Denied { kind: ReceiptKind, name: String },
    #[error("{kind} {name} comes from a project file and needs approval, but {error}")]
    Receipts { kind: ReceiptKind, name: String, error: ReceiptError },
}

impl NotApproved {
    /// For the one who can approve.
    pub fn to_person(&self) -> String {
        let Self::NoReceipt { kind, name, command } = self else { return self.to_string() };
        format!(
            "{kind} {name} comes from a project file that is not approved as it is now; `{command}` \
             shows it and approves it (for a host: with --remote and no --home)"
        )
    }
}

impl Approvals {
    pub(crate) fn new(kind: ReceiptKind, config: &Config, cwd: &Path) -> Self {
        Self {
            kind,
            policy: config.subagents.project_trust,
            home: config.home.clone(),
            cwd: cwd.to_owned(),
            workspace: OnceLock::new(),
        }
    }

    pub fn workspace(&self) -> &Project {
        self.workspace.get_or_init(|| Project::of(&self.cwd))
    }

    pub fn store(&self) -> ReceiptStore {
        ReceiptStore::of(self.kind, &self.home)
    }

    pub fn read(&self) -> Result<Receipts, ReceiptError> {
        self.store().read(self.workspace())
    }

    /// The command that approves `name`, from any folder and any shell environment.
    pub fn command(&self, name: &str) -> String {
        let group = if self.kind == ReceiptKind::Workflow { "workflows" } else { "agents" };
        let command = format!("coddy {group} trust {name} --cwd {}", shell_word(&self.cwd));
        if self.home.user.as_ref().is_some_and(|user| user.join(".coddy") == self.home.dir) {
            return command;
        }
        format!("{command} --home {}", shell_word(&self.home.dir))
    }

    pub(crate) fn gates(&self, scope: Scope) -> bool {
        scope == Scope::Project && self.policy != ProjectTrust::Allow
    }

    /// Reads the receipts on every call, so an approval reaches a running agent.
    pub(crate) fn check(&self, scope: Scope, name: &str, digest: &str) -> Result<(), NotApproved> {
        if !self.gates(scope) {
            return Ok(());
        }
        let (kind, name) = (self.kind, name.to_owned());
        if self.policy == ProjectTrust::Deny {
            return Err(NotApproved::Denied { kind, name });
        }
        match self.read() {
            Ok(receipts) if receipts.approve(&name, digest) => Ok(()),
            Ok(_) => Err(NotApproved::NoReceipt { kind, command: self.command(&name), name }),
            Err(error) => Err(NotApproved::Receipts { kind, name, error }),
        }
    }
}
