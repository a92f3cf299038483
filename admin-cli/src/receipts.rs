//! The `receipts` commands: the approvals of every workspace.

use coddy_admin_api::{AdminClient, ReceiptList, ReceiptState, ReceiptStatus};
use coddy_config::text;

use crate::Context;
use crate::output::{Report, Span, Tone};

const DIGEST_CHARS: usize = 13;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the approvals of every workspace, or of --cwd, and mark the stale ones
    List,
    /// Withdraw approvals in one workspace, even if its folder is gone
    Revoke {
        /// The name that `receipts list` shows
        #[arg(required_unless_present = "all")]
        name: Option<String>,
        /// Every name
        #[arg(long, conflicts_with = "name")]
        all: bool,
        /// In every workspace
        #[arg(long)]
        everywhere: bool,
    },
    /// Delete the stale approvals of every workspace, or of --cwd
    Prune {
        /// Show them and delete nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Command {
    pub(crate) async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let (admin, cwd) = (&context.admin, context.cwd.clone());
        let (list, verb) = match self {
            Self::List => return report.show(&admin.list_receipts(cwd).await?, show_list),
            Self::Revoke { name, everywhere, .. } => {
                (admin.revoke_receipts(cwd, name, everywhere).await?, "revoked")
            }
            Self::Prune { dry_run } => {
                let verb = if dry_run { "would prune" } else { "pruned" };
                (admin.prune_receipts(cwd, dry_run).await?, verb)
            }
        };
        report.show(&list, |list, report| show_table(list, verb, report))
    }
}

pub(crate) fn withdrawal(name: &str, was_approved: bool) -> String {
    match was_approved {
        true => format!("Withdrew the approval of {name}."),
        false => format!("{name} had no approval in this workspace."),
    }
}

fn show_list(list: &ReceiptList, report: &mut Report) {
    show_table(list, "total", report);
    let stale = list.items.iter().filter(|item| item.stale).count();
    if stale > 0 {
        report.line(format!("{stale} stale, which `receipts prune` deletes."));
    }
}

fn show_table(list: &ReceiptList, verb: &str, report: &mut Report) {
    let header = ["NAME", "KIND", "STATE", "APPROVED", "DIGEST", "WORKSPACE", "WORKTREE"];
    report.table(header, list.items.iter().map(row));
    report.line(format!("({verb} {})", list.items.len()));
}

fn row(ReceiptStatus { kind, receipt, state, .. }: &ReceiptStatus) -> [Span; 7] {
    let state = match state {
        ReceiptState::Current => Tone::Good.of("current"),
        ReceiptState::Unchecked => Tone::Plain.of("unchecked"),
        ReceiptState::Changed => Tone::Notice.of("stale: changed"),
        ReceiptState::NoDefinition => Tone::Notice.of("stale: no definition"),
        ReceiptState::NoWorkspace => Tone::Notice.of("stale: no workspace"),
    };
    [
        (&receipt.name).into(),
        kind.to_string().into(),
        state,
        receipt.approved_at.as_deref().unwrap_or_default().into(),
        text::clip(&receipt.digest, DIGEST_CHARS).into(),
        (&receipt.workspace).into(),
        receipt.checkout.as_deref().unwrap_or_default().into(),
    ]
}
