//! The saved workflows of a workspace, and their approvals.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_catalog::{Scope, Skipped, Workflow, Workflows};
use coddy_config::{Config, ProjectTrust};
use serde::{Deserialize, Serialize};

use super::definitions::{require_present, unchecked_project};
use super::subagents::{grant, path_text};
use crate::{CheckResult, Failure, Finding, LastApproval, Result, Severity, SkippedFile, Trust};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "object", rename = "coddy.workflow_list")]
pub struct WorkflowList {
    pub workspace: String,
    pub policy: ProjectTrust,
    /// What runs under each name, and after it a project's file that would replace it if approved.
    pub items: Vec<WorkflowRow>,
    pub skipped: Vec<SkippedFile>,
    /// Why the receipt file approves nothing.
    pub receipt_error: Option<String>,
    /// The command that approves a workflow, with `<name>` to fill in.
    pub approval_command: String,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkflowRow {
    pub name: String,
    pub description: String,
    pub when_to_use: Option<String>,
    pub scope: Scope,
    pub path: Option<String>,
    pub digest: String,
    pub trust: Trust,
}

/// All that a person needs to decide on an approval, from one read of the file.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "object", rename = "coddy.workflow")]
pub struct WorkflowDetail {
    pub item: WorkflowRow,
    pub phases: Vec<String>,
    /// Why it would not run.
    pub error: Option<String>,
    /// The workflows of the same name that it replaces once it is approved.
    pub shadows: Vec<WorkflowRow>,
    pub source: String,
    pub last_approval: Option<LastApproval>,
    pub receipt_error: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkflowApproval {
    pub item: WorkflowRow,
    /// The file that holds the receipt.
    pub receipt: String,
    pub warning: Option<String>,
}

impl WorkflowRow {
    fn new(workflow: &Workflow, all: &Workflows) -> Self {
        Self {
            name: workflow.name.clone(),
            description: workflow.description.clone(),
            when_to_use: workflow.when_to_use.clone(),
            scope: workflow.scope,
            path: workflow.path.as_deref().map(path_text),
            digest: workflow.digest.clone(),
            trust: if all.is_trusted(workflow) { Trust::Trusted } else { Trust::NeedsApproval },
        }
    }
}

pub fn list(config: &Config, cwd: &Path) -> WorkflowList {
    let all = Workflows::load(config, cwd);
    let shown = all
        .with_trust()
        .flat_map(|(in_force, _)| [in_force].into_iter().chain(all.waiting_to_replace(in_force)));
    WorkflowList {
        workspace: path_text(&all.approvals.workspace().checkout),
        policy: all.approvals.policy,
        items: shown.map(|workflow| WorkflowRow::new(workflow, &all)).collect(),
        skipped: all.skipped.iter().map(SkippedFile::from).collect(),
        receipt_error: all.approvals.read().err().map(|error| error.to_string()),
        approval_command: all.approvals.command("<name>"),
    }
}

pub fn show(all: &Workflows, name: &str) -> Result<WorkflowDetail> {
    let workflow = find(all, name)?;
    let others = all.files().filter(|it| it.name == workflow.name && !Arc::ptr_eq(it, workflow));
    let checked = coddy_script::check(&workflow.name, &workflow.source);
    let phases = checked.iter().flat_map(|meta| &meta.phases);
    Ok(WorkflowDetail {
        item: WorkflowRow::new(workflow, all),
        phases: phases.map(|phase| phase.title.clone()).collect(),
        error: checked.as_ref().err().map(ToString::to_string),
        shadows: others.map(|other| WorkflowRow::new(other, all)).collect(),
        source: workflow.source.clone(),
        last_approval: LastApproval::of(
            &all.approvals,
            &workflow.name,
            &workflow.digest,
            &workflow.source,
        ),
        receipt_error: all.approvals.read().err().map(|error| error.to_string()),
    })
}

pub fn trust(all: &Workflows, name: &str, shown: Option<String>) -> Result<WorkflowApproval> {
    let workflow = find(all, name)?;
    let item = WorkflowRow { trust: Trust::Trusted, ..WorkflowRow::new(workflow, all) };
    let WorkflowRow { name, scope, digest, path, .. } = &item;
    if *scope != Scope::Project {
        let problem = format!("{name} is a {scope} workflow and needs no approval");
        return Err(Failure::Usage.because(problem));
    }
    let warning = grant(&all.approvals, name, digest, shown, path, &workflow.source)?;
    Ok(WorkflowApproval { item, receipt: path_text(all.approvals.store().file()), warning })
}

/// Tells whether there was an approval to withdraw.
pub fn untrust(all: &Workflows, name: &str) -> Result<bool> {
    let approvals = &all.approvals;
    let was_approved =
        approvals.store().revoke(approvals.workspace(), &name.to_ascii_lowercase())?;
    if was_approved { Ok(true) } else { find(all, name).map(|_| false) }
}

pub fn check(config: &Config, cwd: &Path, paths: Vec<PathBuf>) -> Result<CheckResult> {
    require_present(&paths, cwd)?;
    let mut result = CheckResult::default();
    let mut files: Vec<Result<Arc<Workflow>, Skipped>> = Vec::new();
    if paths.is_empty() {
        result.findings.extend(unchecked_project(config, cwd));
        let all = Workflows::load(config, cwd);
        files.extend(all.files().filter(|it| it.path.is_some()).cloned().map(Ok));
        files.extend(all.skipped.into_iter().map(Err));
    }
    let named = paths.iter().flat_map(|path| Workflow::read_all(path, config, cwd));
    files.extend(named.map(|file| file.map(Arc::new)));
    result.files = files.len();
    for file in files {
        let (path, line, message) = match file {
            Err(Skipped { path, cause }) => (path, None, cause),
            Ok(workflow) => match coddy_script::check(&workflow.name, &workflow.source) {
                Ok(_) => continue,
                Err(fault) => {
                    (workflow.path.clone().unwrap_or_default(), fault.line, fault.message)
                }
            },
        };
        let (path, line) = (path_text(&path), line.unwrap_or(1) as usize);
        result.findings.push(Finding { path, line, severity: Severity::Error, message });
    }
    Ok(result)
}

/// The one that an approval would be about.
fn find<'a>(all: &'a Workflows, name: &str) -> Result<&'a Arc<Workflow>> {
    all.foremost(name).ok_or_else(|| Failure::NotFound.because(all.unknown(name)))
}
