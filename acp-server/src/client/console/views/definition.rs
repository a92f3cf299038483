//! A subagent's definition, which a person reads and then approves or withdraws.

use coddy_admin_api::{Scope, Subagent, SubagentDetail, SubagentList};
use coddy_config::text::one_line;
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Content, SCROLL_KEYS, View};
use crate::client::console::input::{Choice, Picker};
use crate::client::console::page::Page;
use crate::client::console::transcript::Voice;
use crate::client::console::{Console, chat, keys, rows};

pub struct Definition {
    item: Box<Subagent>,
    page: Page,
}

/// Those that wait for approval come first.
pub fn pick_definition(console: &mut Console) {
    let request = json!({"cwd": console.cwd.to_string_lossy()});
    console.agent.fetch("_coddy/agents/list", request, |console, mut list: SubagentList| {
        for skipped in list.skipped {
            let problem = format!("{} was skipped: {}", skipped.path, skipped.cause);
            console.chat.transcript.say(Voice::Problem, &problem);
        }
        list.items.retain(|item| !item.hidden || item.scope == Scope::Project);
        list.items.sort_by_key(|item| !item.needs_approval);
        let choice = |item: &Subagent| Choice {
            value: item.name.clone(),
            label: item.name.clone(),
            detail: format!("{} · {}", standing(item), one_line(&item.description)),
        };
        let choices = list.items.iter().map(choice).collect();
        console.picker = Some(Picker::new("Subagents", choices, open));
    });
}

fn standing(item: &Subagent) -> String {
    match item.scope {
        _ if item.needs_approval => "needs approval".into(),
        Scope::Project if item.trusted => "approved".into(),
        scope => scope.to_string(),
    }
}

fn open(console: &mut Console, name: Option<String>) {
    let Some(name) = name else { return };
    let request = json!({"cwd": console.cwd.to_string_lossy(), "name": name});
    console.agent.fetch("_coddy/agents/show", request, |console, detail: SubagentDetail| {
        let page = Page::new(lines(&detail));
        console.views.push(View::Definition(Definition { item: Box::new(detail.item), page }));
    });
}

fn lines(detail: &SubagentDetail) -> Vec<Line<'static>> {
    let item = &detail.item;
    let mut lines = Vec::from_iter(item.path.iter().map(|path| format!("File: {path}").into()));
    lines.push(format!("Its built-in tools: {}", detail.effective_tools.join(", ")).into());
    let replaced = |it: &Subagent| format!("It replaces the {} subagent of this name.", it.scope);
    let warnings = item.warnings.iter().chain(&detail.receipt_error).cloned();
    lines.extend(detail.shadows.iter().map(replaced).chain(warnings).map(|it| it.yellow().into()));
    if let Some(last) = detail.last_approval.as_ref().filter(|last| last.digest != item.digest) {
        lines.extend([Line::default(), "Changed since it was approved".yellow().bold().into()]);
        lines.extend(last.source.iter().flat_map(|before| rows::changes(before, &detail.source)));
    }
    lines.push(Line::default());
    // Behind a mark, so that no line of the file can pass for the console's own.
    let source = rows::plain(&detail.source, Style::new());
    lines.extend(source.into_iter().map(|line| rows::led_by("│ ".dim(), line)));
    lines
}

pub fn press(console: &mut Console, key: KeyEvent) {
    let Some(View::Definition(Definition { item, page })) = console.views.last_mut() else {
        return;
    };
    let name = item.name.clone();
    // By the digest of what was shown, so a file that has changed since is refused.
    let request =
        json!({"cwd": console.cwd.to_string_lossy(), "name": name, "digest": item.digest});
    let (question, method, outcome) = match keys::typed(key) {
        Some('a') if item.needs_approval && !page.has_shown_end => {
            page.scroll.press(KeyCode::PageDown);
            return console.remark = Some("Read it to its end, and press a again.".into());
        }
        Some('a') if item.needs_approval => (
            format!("Approve {name}?"),
            "_coddy/agents/trust",
            format!("Approved `{name}`. A change to the file needs a new approval."),
        ),
        Some('w') if item.scope == Scope::Project => (
            format!("Withdraw every approval of {name}?"),
            "_coddy/agents/untrust",
            format!("`{name}` has no approval now."),
        ),
        _ => return page.scroll.press(key.code),
    };
    console.confirm(question, move |console| {
        console.agent.fetch(method, request, move |console, IgnoredAny| {
            console.views.clear();
            chat::pause_text(console);
            console.chat.transcript.say(Voice::Note, &outcome);
        });
    });
}

impl Definition {
    pub(super) fn content(&mut self, room: (u16, usize)) -> Content {
        let title = format!("{} · {}", self.item.name, standing(&self.item));
        Content::of_page(&title, &mut self.page, room)
    }

    pub(super) fn keys(&self) -> &'static str {
        match self.item.scope {
            _ if self.item.needs_approval => "↑ ↓ PgUp PgDn · a approve",
            Scope::Project => "↑ ↓ PgUp PgDn · w withdraw the approval",
            _ => SCROLL_KEYS,
        }
    }
}
