//! The `workflows` commands.

use std::path::{self, PathBuf};

use coddy_admin_api::{AdminClient, Scope, Trust, WorkflowApproval, WorkflowDetail, WorkflowList};
use coddy_admin_api::{WorkflowRow, WorkflowRun, WorkflowRuns};
use serde_json::json;

use crate::agents::{report_findings, require_digest, show_changes, warn_of_skipped};
use crate::output::{Report, Span, Tone};
use crate::{Context, receipts::withdrawal};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the workflows that a workspace sees, and which of them need approval
    List,
    /// Show a workflow's phases and script, and what has changed since its approval
    Show(Target),
    /// Compile scripts without running them, and report their faults by file and line
    Check {
        /// Files or folders [default: every folder that the workspace reads]
        paths: Vec<PathBuf>,
    },
    /// Show a project's workflow and what has changed in it, then approve what was shown
    Trust {
        #[command(flatten)]
        target: Target,
        /// Refuse unless the file has this SHA-256
        #[arg(long, value_name = "HEX")]
        digest: Option<String>,
    },
    /// Withdraw the approval of a project's workflow
    Untrust(Target),
    /// Show the latest runs in a workspace, with the ids that `coddy run --resume` takes
    Runs,
}

#[derive(Debug, clap::Args)]
pub struct Target {
    /// The name that `workflows list` shows
    name: String,
}

impl Command {
    pub(crate) async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let (admin, cwd) = (&context.admin, context.cwd.clone());
        match self {
            Self::List => report.show(&admin.list_workflows(cwd).await?, show_list),
            Self::Show(Target { name }) => {
                report.show(&admin.show_workflow(cwd, name).await?, show)
            }
            Self::Check { paths } => {
                let paths = paths.iter().map(path::absolute).collect::<Result<_, _>>()?;
                report_findings(&admin.check_workflows(cwd, paths).await?, false, report)
            }
            Self::Trust { target, digest } => trust(target.name, digest, context, report).await,
            Self::Untrust(Target { name }) => {
                let revoked = admin.untrust_workflow(cwd, name.clone()).await?;
                let result = json!({"name": name, "revoked": revoked});
                report.show(&result, |_, report| report.line(withdrawal(&name, revoked)))
            }
            Self::Runs => report.show(&admin.workflow_runs(cwd, None).await?, show_runs),
        }
    }
}

/// Shows first, and approves by the digest that it showed, so a file swapped in between fails.
async fn trust(
    name: String,
    given: Option<String>,
    context: &Context,
    report: &mut Report,
) -> anyhow::Result<()> {
    let shown = context.admin.show_workflow(context.cwd.clone(), name).await?;
    let WorkflowRow { name, scope, digest, .. } = shown.item.clone();
    require_digest(given.as_deref(), &digest, &name, "workflows")?;
    if scope != Scope::Project {
        let note = format!("{name} is a {scope} workflow and needs no approval.");
        return report.show(&json!({"item": shown.item, "note": note}), |_, it| it.line(&note));
    }
    if !report.is_json() {
        show(&shown, report);
        report.flush()?;
    }
    let approval = context.admin.trust_workflow(context.cwd.clone(), name, Some(digest)).await?;
    report.show(&approval, |WorkflowApproval { item, receipt, warning }, report| {
        report.line(format!("receipt: {receipt}"));
        let done = format!("Approved {}. A change to the file needs a new approval.", item.name);
        report.line(Tone::Good.of(done));
        report.warn_each(warning);
    })
}

fn show_list(list: &WorkflowList, report: &mut Report) {
    report.line(format!("Workspace: {}", list.workspace));
    report.line(format!("Project trust: {}", list.policy));
    report.line("");
    report.table(["NAME", "SCOPE", "TRUST", "DESCRIPTION", "PATH"], list.items.iter().map(row));
    report.line(format!("(total {})", list.items.len()));
    if list.items.iter().any(|item| item.trust == Trust::NeedsApproval) {
        report.line("");
        report.line("A project's workflow runs once it is approved. Read the file, then run:");
        report.line(format!("  {}", list.approval_command));
    }
    warn_of_skipped(&list.skipped, report);
    report.warn_each(&list.receipt_error);
}

fn row(item: &WorkflowRow) -> [Span; 5] {
    let tone = if item.trust == Trust::Trusted { Tone::Good } else { Tone::Notice };
    [
        (&item.name).into(),
        item.scope.to_string().into(),
        tone.of(item.trust.to_string()),
        (&item.description).into(),
        location(item).into(),
    ]
}

fn show(detail: &WorkflowDetail, report: &mut Report) {
    let item = &detail.item;
    report.line(format!("name: {}", item.name));
    report.line(format!("description: {}", item.description));
    if let Some(when) = &item.when_to_use {
        report.line(format!("when to use: {when}"));
    }
    if !detail.phases.is_empty() {
        report.line(format!("phases: {}", detail.phases.join(", ")));
    }
    report.line(format!("scope: {}", item.scope));
    report.line(format!("trust: {}", item.trust));
    report.line(format!("file: {}", location(item)));
    report.line(format!("digest: {}", item.digest));
    let verb = if item.trust == Trust::Trusted { "shadows" } else { "would shadow" };
    for other in &detail.shadows {
        report.line(format!("{verb}: the {} workflow {}", other.scope, location(other)));
    }
    report.line("");
    report.line(Tone::Heading.of("Script:"));
    report.quote(&detail.source);
    if item.scope == Scope::Project {
        report.line("");
        show_changes(detail.last_approval.as_ref(), &item.digest, report);
    }
    report.warn_each(detail.error.iter().chain(&detail.receipt_error));
}

fn show_runs(runs: &WorkflowRuns, report: &mut Report) {
    let row = |WorkflowRun { id, name, task, .. }: &WorkflowRun| {
        let (status, started) = (task.status.to_string(), format!("{:.0}", task.started_at));
        [id.clone(), name.clone(), status, started, task.session_id.to_string()]
    };
    report.table(["ID", "WORKFLOW", "STATUS", "STARTED", "SESSION"], runs.items.iter().map(row));
    report.line(format!("(total {})", runs.items.len()));
}

fn location(item: &WorkflowRow) -> &str {
    item.path.as_deref().unwrap_or("(embedded)")
}
