//! The `hooks` commands: what a workspace's hook files would run, and their approvals.

use coddy_admin_api::{AdminClient, HookFileRow, HookTrust};
use serde_json::json;

use crate::Context;
use crate::output::{Report, Tone};
use crate::receipts::withdrawal;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show each hooks file of the workspace, its commands, and whether it may run
    List,
    /// Approve a project's hooks file, with the scripts that it names, as they are now
    Trust {
        /// The file as `hooks list` shows it
        file: String,
        /// Refuse unless it has this digest
        #[arg(long)]
        digest: Option<String>,
    },
    /// Withdraw the approval of a project's hooks file
    Untrust {
        /// The file as `hooks list` shows it
        file: String,
    },
}

impl Command {
    pub(crate) async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let (admin, cwd) = (&context.admin, context.cwd.clone());
        match self {
            Self::List => report.show(&admin.list_hooks(cwd).await?, |list, report| {
                list.items.iter().for_each(|file| show(file, report));
                report.line(format!("(total {})", list.items.len()));
            }),
            Self::Trust { file, digest } => {
                let row = admin.trust_hooks(cwd, file, digest).await?;
                report.show(&json!({"approved": row.file, "digest": row.digest}), |_, report| {
                    show_content(&row, report);
                    report.line(Tone::Good.of(format!(
                        "Approved {}. A change to it or its scripts needs a new approval.",
                        row.file
                    )));
                })
            }
            Self::Untrust { file } => {
                let revoked = admin.untrust_hooks(cwd, file.clone()).await?;
                report.show(&json!({"file": file, "revoked": revoked}), |_, report| {
                    report.line(withdrawal(&file, revoked));
                })
            }
        }
    }
}

fn show(file: &HookFileRow, report: &mut Report) {
    let (tone, reason) = match file.trust {
        HookTrust::User | HookTrust::Approved => (Tone::Good, ""),
        HookTrust::Allowed => (Tone::Good, " by hooks.project_trust"),
        HookTrust::Denied => (Tone::Notice, " by hooks.project_trust"),
        HookTrust::NeedsApproval => (Tone::Notice, ""),
    };
    report.line(tone.of(format!("{}: {}{reason}", file.file, file.trust)));
    show_content(file, report);
}

fn show_content(file: &HookFileRow, report: &mut Report) {
    for hook in &file.hooks {
        report.line(format!("  {} {}", hook.event, hook.matcher).trim_end());
        let args = hook.args.as_ref().map(|args| format!(" {args:?}")).unwrap_or_default();
        report.quote(&format!("{}{args}", hook.command));
    }
    file.scripts.iter().for_each(|script| report.line(format!("  script: {}", script.display())));
    report.line(format!("  digest: {}", file.digest));
    file.problems.iter().for_each(|problem| report.warn(format!("{}: {problem}", file.file)));
}
