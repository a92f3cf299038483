//! `agents list`.

use coddy_admin_api::{Subagent, SubagentList};
use coddy_config::text;

use super::{location, warn_about, warn_of_skipped};
use crate::output::{Report, Span, Tone};

const MAX_FLAG_CHARS: usize = 80;

pub fn show(list: &SubagentList, report: &mut Report) {
    report.line(format!("Workspace: {}", list.workspace));
    if let Some(main) = &list.main_checkout {
        report.line(format!("Approvals are kept for the main checkout: {main}"));
    }
    report.line(format!("Project trust: {}", list.policy));
    report.line("");
    let header = ["NAME", "SCOPE", "TRUST", "FLAGS", "DESCRIPTION", "PATH"];
    report.table(header, list.items.iter().map(row));
    report.line(format!("(total {})", list.items.len()));

    let waiting = list.items.iter().filter(|item| item.needs_approval).count();
    if waiting > 0 {
        let subject = if waiting == 1 { "definition needs" } else { "definitions need" };
        report.line("");
        report.line(format!("{waiting} project {subject} approval. Read the file, then run:"));
        report.line(format!("  {}", list.approval_command));
    }
    warn_of_skipped(&list.skipped, report);
    list.items.iter().for_each(|item| warn_about(item, report));
    report.warn_each(&list.receipt_error);
}

fn row(item: &Subagent) -> [Span; 6] {
    let flags = [
        item.hidden.then(|| "hidden".to_owned()),
        item.model.as_ref().map(|model| format!("model={}", text::clip(model, MAX_FLAG_CHARS))),
        item.runner.as_ref().map(|runner| format!("runner={runner}")),
        item.mode.map(|mode| format!("mode={mode}")),
    ];
    let trust = if item.trusted { Tone::Good } else { Tone::Notice };
    [
        (&item.name).into(),
        item.scope.to_string().into(),
        trust.of(item.trust.to_string()),
        flags.into_iter().flatten().collect::<Vec<_>>().join(",").into(),
        (&item.description).into(),
        location(item).into(),
    ]
}
