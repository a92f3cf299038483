//! One definition in full: the screen of `agents show`, on which `agents trust` approves.

use coddy_admin_api::{LastApproval, Scope, SubagentDetail};

use super::{location, origin, warn_about};
use crate::output::{Report, Tone};

pub fn show(detail: &SubagentDetail, report: &mut Report) {
    show_declaration(detail, report);
    report.line("");
    if detail.role.is_empty() {
        report.line("It has no role text.");
    } else {
        report.line(Tone::Heading.of("Role:"));
        report.quote(&detail.role);
    }
    if detail.item.scope == Scope::Project {
        report.line("");
        show_changes(detail.last_approval.as_ref(), &detail.item.digest, report);
    }
    warn_about(&detail.item, report);
    report.warn_each(&detail.receipt_error);
}

fn show_declaration(detail: &SubagentDetail, report: &mut Report) {
    let item = &detail.item;
    let if_any = |names: &[String]| (!names.is_empty()).then(|| names.join(", "));
    let or_none = |names: &[String]| if_any(names).unwrap_or("(none)".into());
    let if_set = |is_set: bool| is_set.then(|| "true".to_owned());
    let declaration = [
        ("name", Some(item.name.clone())),
        ("description", Some(item.description.clone())),
        ("scope", Some(item.scope.to_string())),
        ("trust", Some(item.trust.to_string())),
        ("file", Some(location(item).to_owned())),
        ("model", item.model.clone()),
        ("reasoning", item.reasoning.clone()),
        ("mode", item.mode.map(|mode| mode.to_string())),
        ("permission_mode", item.permission_mode.map(|mode| mode.to_string())),
        ("tools", item.tools.as_deref().map(or_none)),
        ("disallowed", if_any(&item.disallowed_tools)),
        ("effective built-in tools", Some(or_none(&detail.effective_tools))),
        ("spawns", if_any(&item.spawns)),
        ("max_turns", item.max_turns.map(|turns| turns.to_string())),
        ("timeout_seconds", item.timeout_seconds.map(|seconds| seconds.to_string())),
        ("background", if_set(item.background)),
        ("isolation", item.isolation.clone()),
        ("runner", item.runner.clone()),
        ("write_scope", item.write_scope.as_deref().map(or_none)),
        ("token_budget", item.token_budget.map(|tokens| tokens.to_string())),
        ("cost_budget", item.cost_budget.map(|dollars| dollars.to_string())),
        ("hidden", if_set(item.hidden)),
        ("digest", Some(item.digest.clone())),
    ];
    let shadows = detail.shadows.iter().map(|shadowed| ("shadows", Some(origin(shadowed))));
    for (label, value) in declaration.into_iter().chain(shadows) {
        if let Some(value) = value {
            report.line(format!("{label}: {value}"));
        }
    }
}

pub fn show_changes(last: Option<&LastApproval>, digest: &str, report: &mut Report) {
    let Some(last) = last else {
        return report.line("This name has no earlier approval in this workspace.");
    };
    let time = last.approved_at.as_ref().map(|time| format!(" of {time}")).unwrap_or_default();
    if last.digest == digest {
        return report.line(format!("Unchanged since the approval{time}."));
    }
    report.line(Tone::Notice.of(format!("Changed since the approval{time}:")));
    let Some(diff) = &last.diff else {
        return report.line("There is no copy of the approved text to compare with. Read it all.");
    };
    if diff.is_empty() {
        return report.line("Only its encoding or line ends differ.");
    }
    for line in diff.lines() {
        match line.split_at_checked(1) {
            Some(("-", text)) => report.quoted_line(Tone::Bad, '-', text),
            Some(("+", text)) => report.quoted_line(Tone::Good, '+', text),
            Some((" ", text)) => report.quoted_line(Tone::Plain, '|', text),
            _ => report.line(format!("  {line}")),
        }
    }
}
