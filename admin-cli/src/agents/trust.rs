//! `agents trust` and `agents untrust`.

use coddy_admin_api::{AdminClient, Approval, Revocation, Scope, SkippedFile, SubagentDetail};
use serde::Serialize;

use super::{review, warn_of_skipped};
use crate::output::{Report, Tone};
use crate::receipts::withdrawal;
use crate::{Context, Failure};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The name that `agents list` shows
    #[arg(required_unless_present = "all")]
    name: Option<String>,
    /// Refuse unless the file has this SHA-256
    #[arg(long, value_name = "HEX")]
    digest: Option<String>,
    /// Every project definition that needs approval
    #[arg(long, conflicts_with_all = ["name", "digest"])]
    all: bool,
}

#[derive(Default, Serialize)]
struct Outcome {
    approved: Vec<Approved>,
    skipped: Vec<SkippedFile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Serialize)]
struct Approved {
    #[serde(flatten)]
    shown: SubagentDetail,
    receipt: String,
}

impl Arguments {
    pub(crate) async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let mut outcome = Outcome::default();
        let mut names = Vec::from_iter(self.name);
        if self.all {
            let list = context.admin.list_subagents(context.cwd.clone()).await?;
            let waiting = list.items.into_iter().filter(|item| item.needs_approval);
            names.extend(waiting.map(|item| item.name));
            outcome.skipped = list.skipped;
            outcome.note = names.is_empty().then(|| "No definition needs approval.".into());
        }
        for name in names {
            let shown = context.admin.show_subagent(context.cwd.clone(), name).await?;
            let (name, scope, digest) = (&shown.item.name, shown.item.scope, &shown.item.digest);
            require_digest(self.digest.as_deref(), digest, name, "agents")?;
            if scope != Scope::Project {
                let note = format!("{name} is a {scope} definition and needs no approval.");
                outcome.note = Some(note);
                continue;
            }
            if !report.is_json() && !outcome.approved.is_empty() {
                report.line("");
            }
            outcome.approved.push(approve(shown, context, report).await?);
        }
        report.show(&outcome, |outcome, report| {
            outcome.note.iter().for_each(|note| report.line(note));
            warn_of_skipped(&outcome.skipped, report);
        })
    }
}

/// `group` is the family of commands that shows `name`.
pub fn require_digest(
    given: Option<&str>,
    digest: &str,
    name: &str,
    group: &str,
) -> anyhow::Result<()> {
    if given.is_some_and(|given| !given.eq_ignore_ascii_case(digest)) {
        anyhow::bail!(Failure::Conflict.because(format!(
            "{name} was not approved: its digest is {digest}, not the one given; review it again \
             with `{group} show {name}`"
        )));
    }
    Ok(())
}

/// Shows first, and approves by the digest that it showed, so a file swapped in between fails.
async fn approve(
    shown: SubagentDetail,
    context: &Context,
    report: &mut Report,
) -> anyhow::Result<Approved> {
    if !report.is_json() {
        review::show(&shown, report);
        report.flush()?;
    }
    let (name, digest) = (shown.item.name.clone(), shown.item.digest.clone());
    let Approval { item, receipt } =
        context.admin.trust_subagent(context.cwd.clone(), name, Some(digest)).await?;
    if !report.is_json() {
        let name = &item.name;
        report.line(format!("receipt: {receipt}"));
        report.line(
            Tone::Good.of(format!("Approved {name}. A change to the file needs a new approval.")),
        );
        let added = item.warnings.iter().skip(shown.item.warnings.len());
        added.for_each(|warning| report.warn(warning));
    }
    Ok(Approved { shown: SubagentDetail { item, ..shown }, receipt })
}

pub fn show_revocation(name: &str, Revocation { item, revoked }: &Revocation, report: &mut Report) {
    report.line(withdrawal(name, *revoked));
    match item.as_ref().filter(|item| item.trusted).map(|item| item.scope) {
        Some(Scope::Project) => report.line("It still runs: subagents.project_trust is allow."),
        Some(scope) => {
            report.line(format!("It still runs: a {scope} definition needs no approval."))
        }
        None => {}
    }
}
