//! `trust`: all that a checkout brings, and its approval in one step.

use std::io::{self, IsTerminal, Write};

use coddy_admin_api::{AdminClient, checkout_lines, names_by_kind};
use serde_json::json;

use crate::output::{Report, Tone};
use crate::{Context, Failure};

const MAX_NAMED: usize = 10;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Approve without asking
    #[arg(long, short)]
    yes: bool,
    /// Approve without asking, but only a checkout with this digest
    #[arg(long, value_name = "HEX")]
    digest: Option<String>,
}

impl Arguments {
    /// Shows first, and approves by the digest that it showed, so a file swapped in between fails.
    pub(crate) async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let checkout = context.admin.show_checkout(context.cwd.clone()).await?;
        if !report.is_json() {
            checkout_lines(&checkout).into_iter().for_each(|line| report.line(line));
            report.flush()?;
        }
        let waiting = checkout.waiting().count();
        let mut approved = Vec::new();
        if self.digest.is_some() || (waiting > 0 && (self.yes || confirms(waiting, report)?)) {
            let digest = self.digest.unwrap_or_else(|| checkout.digest.clone());
            approved = context.admin.trust_checkout(context.cwd.clone(), digest).await?;
        } else if waiting > 0 {
            report.failure = Some(Failure::Refused);
        }
        report.show(&json!({"checkout": checkout, "approved": approved}), |_, report| {
            if !approved.is_empty() {
                let names = names_by_kind(&approved, MAX_NAMED).join("; ");
                report.line(
                    Tone::Good.of(format!("Approved {names}. A change needs a new approval.")),
                );
            } else if waiting > 0 {
                report.line(Tone::Notice.of("Nothing was approved. To approve it, add --yes."));
            }
        })
    }
}

/// Only a person at a terminal is asked.
fn confirms(waiting: usize, report: &Report) -> io::Result<bool> {
    if report.is_json() || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Ok(false);
    }
    let what = if waiting == 1 { "it".to_owned() } else { format!("all {waiting}") };
    write!(io::stdout(), "Approve {what}? [y/N] ")?;
    io::stdout().flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(&*answer.trim().to_ascii_lowercase(), "y" | "yes"))
}
