//! `agents new`, `agents check` and `agents remove`.

use std::path::{self, PathBuf};

use coddy_admin_api::{AdminClient, CheckResult, Creation, Removal, Severity};

use super::{location, origin};
use crate::output::{Report, Tone};
use crate::{Context, Failure};

pub fn show_creation(creation: &Creation, report: &mut Report) {
    report.line(format!("Created {}", creation.path));
    if let Some(shadowed) = &creation.shadows {
        report.line(format!("It shadows {}.", origin(shadowed)));
    }
    if let Some(winner) = &creation.shadowed_by {
        report.line(format!("In this workspace it is shadowed by {}.", origin(winner)));
    }
    if let Some(command) = &creation.approval_command {
        report.line("Edit it, then approve it:");
        report.line(format!("  {command}"));
    }
    report.warn_each(&creation.warning);
}

pub fn show_removal(Removal { removed, unshadowed }: &Removal, report: &mut Report) {
    report.line(format!("Deleted {}", location(removed)));
    if let Some(next) = unshadowed {
        let wait = if next.needs_approval { ", which needs approval" } else { "" };
        report.line(format!("{} is now {}{wait}.", next.name, origin(next)));
    }
}

pub async fn check(
    paths: &[PathBuf],
    is_strict: bool,
    context: &Context,
    report: &mut Report,
) -> anyhow::Result<()> {
    let paths = paths.iter().map(path::absolute).collect::<Result<_, _>>()?;
    let result = context.admin.check_subagents(context.cwd.clone(), paths).await?;
    report_findings(&result, is_strict, report)
}

pub fn report_findings(
    result: &CheckResult,
    is_strict: bool,
    report: &mut Report,
) -> anyhow::Result<()> {
    if result.count(Severity::Error) > 0 || (is_strict && result.count(Severity::Warning) > 0) {
        report.failure = Some(Failure::Invalid);
    }
    report.show(result, show_findings)
}

fn show_findings(result: &CheckResult, report: &mut Report) {
    for finding in &result.findings {
        let (tone, label) = match finding.severity {
            Severity::Error => (Tone::Bad, "error"),
            Severity::Warning => (Tone::Notice, "warning"),
            Severity::Hint => (Tone::Plain, "hint"),
        };
        let (path, line, message) = (&finding.path, finding.line, &finding.message);
        report.line(tone.of(format!("{path}:{line}: {label}: {message}")));
    }
    let [errors, warnings] = [Severity::Error, Severity::Warning].map(|each| result.count(each));
    report.line(format!("(files {}, errors {errors}, warnings {warnings})", result.files));
}
