//! A checkout in words, the same in a terminal and in a chat.

use coddy_config::text::{printable, some_of};
use strum::IntoEnumIterator;

use super::{Checkout, CheckoutItem, ItemState};
use crate::ReceiptKind;

/// What a file says is always indented, so it cannot pass for a heading.
pub fn checkout_lines(checkout: &Checkout) -> Vec<String> {
    let in_state = |state| {
        names_by_kind(checkout.items.iter().filter(move |it| it.state == state), usize::MAX)
    };
    let mut waiting = Vec::new();
    for item in checkout.waiting() {
        waiting.push(format!("{} {}", noun(item.kind), item.name));
        for detail in &item.details {
            let mut lines = detail.split('\n');
            waiting.extend(lines.next().map(|first| format!("    {first}")));
            waiting.extend(lines.map(|further| format!("      | {further}")));
        }
    }
    let sections = [
        ("In force without approval:", checkout.in_force.clone()),
        ("Approved:", in_state(ItemState::Trusted)),
        ("Never run, since project_trust is deny:", in_state(ItemState::Denied)),
        ("Found, and not used:", checkout.unusable.clone()),
        ("Waiting for approval:", waiting),
    ];
    let mut lines = Vec::new();
    for (heading, entries) in sections.into_iter().filter(|(_, entries)| !entries.is_empty()) {
        lines.push(heading.to_owned());
        lines.extend(entries.iter().map(|it| format!("  {}", printable(it).replace('\n', "\\n"))));
        lines.push(String::new());
    }
    for (kind, group) in [(ReceiptKind::Subagent, "agents"), (ReceiptKind::Workflow, "workflows")] {
        if checkout.waiting().any(|item| item.kind == kind) {
            lines.push(format!("`coddy {group} show NAME` prints a {kind}'s whole text."));
        }
    }
    lines.push(match checkout.waiting().next() {
        Some(_) => format!("digest: {}", checkout.digest),
        None => "Nothing waits for approval.".into(),
    });
    lines
}

/// For each kind among `items`, a phrase such as `subagents a, b`, with at most `most` names.
pub fn names_by_kind<'a>(
    items: impl IntoIterator<Item = &'a CheckoutItem>,
    most: usize,
) -> Vec<String> {
    let items = Vec::from_iter(items);
    let phrase = |kind| {
        let of_kind = items.iter().filter(|item| item.kind == kind);
        let names = Vec::from_iter(of_kind.map(|item| item.name.clone()));
        let is_plural = names.len() > 1 && !noun(kind).ends_with(" in");
        let noun = format!("{}{}", noun(kind), if is_plural { "s" } else { "" });
        (!names.is_empty()).then(|| format!("{noun} {}", some_of(names.into_iter(), most)))
    };
    ReceiptKind::iter().filter_map(phrase).collect()
}

fn noun(kind: ReceiptKind) -> &'static str {
    match kind {
        ReceiptKind::Subagent => "subagent",
        ReceiptKind::Workflow => "workflow",
        ReceiptKind::Mcp => "MCP server",
        ReceiptKind::Hooks => "hooks in",
        ReceiptKind::Job => "scheduled job",
        ReceiptKind::Settings => "settings in",
    }
}
