//! How tool calls, prompts and running children look in an editor.

use std::fmt::Write;

use agent_client_protocol_schema::v1::*;
use coddy_catalog::Tool;
use coddy_config::text::{clip, fence, fenced, fenced_as, printable};
use coddy_store::{Card, Choice, Grant, Outcome, PermissionRequest, TaskRecord, Todo, TodoStatus};

use super::Extras;

const MAX_TITLE_CHARS: usize = 2_000;
const MAX_SHOWN_OUTPUT_CHARS: usize = 16_000;

pub fn kind(card: &Card) -> ToolKind {
    match Tool::named(&card.tool) {
        Some(Tool::Read | Tool::PrintTree) => ToolKind::Read,
        Some(Tool::Glob | Tool::Grep) => ToolKind::Search,
        Some(Tool::WebFetch | Tool::WebSearch) => ToolKind::Fetch,
        Some(Tool::Write | Tool::Edit) => ToolKind::Edit,
        Some(Tool::Move) => ToolKind::Move,
        Some(Tool::Remove) => ToolKind::Delete,
        Some(Tool::RunCommand) => ToolKind::Execute,
        Some(Tool::PlanExit) => ToolKind::SwitchMode,
        Some(Tool::TodoReplace | Tool::TodoAdd | Tool::TodoUpdate | Tool::TodoRead) => {
            ToolKind::Think
        }
        _ => ToolKind::Other,
    }
}

pub fn call(id: &str, card: &Card, status: ToolCallStatus) -> ToolCall {
    let location = card.location.iter().map(|at| ToolCallLocation::new(&at.path).line(at.line));
    ToolCall::new(id.to_owned(), title(card))
        .kind(kind(card))
        .status(status)
        .locations(location.collect())
        .meta(Extras { tool: Some(card.tool.clone()), ..Extras::default() }.meta())
}

/// Editors read most titles as Markdown, and those of commands and edits as they are.
fn title(card: &Card) -> String {
    let subject = shown(&card.subject);
    match Tool::named(&card.tool) {
        _ if subject.is_empty() => shown(&card.tool),
        Some(Tool::Read) => format!("Read {}", code_span(&subject)),
        Some(Tool::PrintTree) => format!("List {}", code_span(&subject)),
        Some(Tool::Glob) => format!("Find {}", code_span(&subject)),
        Some(Tool::Grep) => format!("Search {}", code_span(&subject)),
        Some(Tool::WebFetch) => format!("Fetch {}", code_span(&subject)),
        Some(Tool::WebSearch) => format!("Search the web for {}", code_span(&subject)),
        Some(Tool::Write) => format!("Write {subject}"),
        Some(Tool::Edit) => format!("Edit {subject}"),
        Some(Tool::Move) => format!("Move {}", inert(&subject)),
        Some(Tool::Remove) => format!("Delete {}", inert(&subject)),
        Some(Tool::RunCommand) => subject,
        Some(Tool::SpawnAgent) => inert(&subject),
        _ => format!("{} {}", shown(&card.tool), inert(&subject)),
    }
}

/// The call that a prompt is about, in full: it may be all that the person sees.
pub fn asked_call(permission: &PermissionRequest) -> ToolCall {
    let mut call = call(&permission.id, &permission.card, ToolCallStatus::Pending);
    let subject = shown(&permission.card.subject);
    let is_literal = matches!(call.kind, ToolKind::Execute | ToolKind::Edit);
    call.title = permission.title_with(&if is_literal { subject.clone() } else { inert(&subject) });
    call.content.push(match (&permission.preview, &permission.combined, &permission.workflow) {
        (Some(preview), ..) => diff(preview),
        (_, Some(combined), _) => fenced(&combined.summary).into(),
        (.., Some(workflow)) => fenced(&workflow.summary()).into(),
        _ => fenced(&permission.card.subject).into(),
    });
    if let Some(workflow) = &permission.workflow {
        let script = fenced_as("js", &workflow.source);
        call.content.push(format!("{}\n\n{script}", workflow.script_heading()).into());
    }
    for file in permission.combined.iter().flat_map(|combined| &combined.files) {
        call.content.extend([caption(file), diff(file)]);
    }
    call.content.extend(permission.origin().map(|origin| {
        let mark = Extras { origin: Some(true), ..Extras::default() }.meta();
        ToolCallContent::Content(Content::new(inert(&shown(&origin))).meta(mark))
    }));
    call.content.extend(
        permission.reason.iter().map(|why| format!("Asked because {}.", inert(&shown(why))).into()),
    );
    let (subagent, reason) = (permission.asker.clone(), permission.reason.clone());
    let extras = Extras { subagent, reason, subject: Some(subject), ..Extras::of(&call.meta) };
    call.meta(extras.meta())
}

pub fn permission_request(
    session: &SessionId,
    permission: &PermissionRequest,
) -> RequestPermissionRequest {
    let options = permission.choices.iter().map(|choice| {
        let kind = match choice {
            Choice::Allow => PermissionOptionKind::AllowOnce,
            Choice::Always(_) => PermissionOptionKind::AllowAlways,
            Choice::Reject => PermissionOptionKind::RejectOnce,
        };
        PermissionOption::new(choice.id(), shown(&choice.label()), kind)
    });
    RequestPermissionRequest::new(session.clone(), asked_call(permission).into(), options.collect())
}

/// What a line is for that is asked about on the card of another tool, which has this `title`.
pub fn purpose(tool: &str, title: &str, permission: &PermissionRequest) -> Option<ToolCallContent> {
    let is_sealed = permission.choices.contains(&Choice::Always(Grant::SandboxedCopies));
    let place = if is_sealed { " in a sandboxed copy" } else { "" };
    let when = match Tool::named(tool)? {
        _ if permission.card.tool != Tool::RunCommand.name() => return None,
        Tool::SpawnAgent => format!("to verify the subagent's work when it is done ({title})"),
        Tool::SendMessage => "to verify the resumed subagent's work when it is done".into(),
        Tool::Land => "to check the merged files before they land".into(),
        _ => return None,
    };
    Some(format!("coddy will run this{place}, {when}.").into())
}

pub fn plan(todos: &[Todo]) -> Plan {
    let entry = |todo: &Todo| {
        let status = match todo.status {
            TodoStatus::Pending => PlanEntryStatus::Pending,
            TodoStatus::InProgress => PlanEntryStatus::InProgress,
            TodoStatus::Completed => PlanEntryStatus::Completed,
        };
        PlanEntry::new(printable(&todo.content), PlanEntryPriority::Medium, status)
    };
    Plan::new(todos.iter().map(entry).collect())
}

pub fn result(outcome: &Outcome) -> Vec<ToolCallContent> {
    let output = || fenced(&clip(&outcome.text, MAX_SHOWN_OUTPUT_CHARS)).into();
    vec![outcome.diff.as_ref().map_or_else(output, diff)]
}

/// An editor folds the content of a running call away, so a child's progress goes in the title.
pub fn task_title(task: &TaskRecord) -> String {
    if let Some(command) = &task.command {
        return format!("{}  # {} {}", shown(command), task.id, task.status);
    }
    let mut title = inert(&shown(&task.label));
    if let Some(run) = &task.agent {
        let mut phases = run.workflow.iter().flat_map(|it| &it.phases);
        let state = match &run.activity {
            _ if task.status != coddy_store::TaskStatus::Running => match task.evidence_brief() {
                Some(evidence) => format!("{} · {evidence}", task.state()),
                None => task.state(),
            },
            _ if !run.asking && run.workflow.is_some() => match phases.find(|it| it.is_at_work()) {
                Some(phase) => inert(&shown(&phase.counts())),
                None => task.status.to_string(),
            },
            Some(tool) if run.asking => format!("asks to use {}", shown(tool)),
            Some(tool) => shown(tool),
            None => "thinking".into(),
        };
        let _ = write!(title, " · {state} · {} · {}", run.usage, shown(&run.worker()));
    }
    title
}

/// A message from another agent, without the wrapping that only a model needs.
pub fn agents_message(text: &str) -> String {
    let unwrapped = text.split_once("\n<![CDATA[\n").and_then(|(sender, rest)| {
        let words = rest.strip_suffix("\n]]>")?.replace("]]]]><![CDATA[>", "]]>");
        Some(format!("{sender}\n{words}"))
    });
    fenced(unwrapped.as_deref().unwrap_or(text))
}

/// A workflow's counts and cost, phase by phase.
pub fn phases(task: &TaskRecord) -> Option<ToolCallContent> {
    let progress = task.agent.as_ref()?.workflow.as_ref().filter(|it| !it.phases.is_empty())?;
    Some(fenced(&progress.tallies()).into())
}

fn diff(diff: &coddy_store::Diff) -> ToolCallContent {
    Diff::new(&diff.path, &diff.new).old_text(diff.old.clone()).into()
}

/// Zed draws a diff without its path.
fn caption(diff: &coddy_store::Diff) -> ToolCallContent {
    let name = code_span(&shown(&diff.path.to_string_lossy()));
    let mark = Extras { caption: Some(true), ..Extras::default() }.meta();
    ToolCallContent::Content(Content::new(name).meta(mark))
}

fn shown(text: &str) -> String {
    match text.char_indices().nth(MAX_TITLE_CHARS) {
        Some((end, _)) => {
            format!("{} [… and {} more bytes]", printable(&text[..end]), text.len() - end)
        }
        None => printable(text).into_owned(),
    }
}

/// The text as it is if Markdown would leave it alone, else as code.
fn inert(text: &str) -> String {
    let is_markup = text.contains(['*', '`', '[', '<', '\\', '~', '&', '\n'])
        || text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word.starts_with('_'));
    if is_markup { code_span(text) } else { text.to_owned() }
}

fn code_span(text: &str) -> String {
    let (fence, text) = (fence(text, 1), text.replace('\n', "\\n"));
    if fence.len() == 1 { format!("`{text}`") } else { format!("{fence} {text} {fence}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_in_a_title() {
        for (tool, subject, expected) in [
            ("read", "pkg/__init__.py", "Read `pkg/__init__.py`"),
            ("grep", "a`b", "Search `` a`b ``"),
            ("run_command", "echo \u{1b}[2K*", "echo \\u{1b}[2K*"),
            ("spawn_agent", "agent my_helper: read it", "agent my_helper: read it"),
            ("spawn_agent", "agent a: ![x](http://b)", "`agent a: ![x](http://b)`"),
        ] {
            assert_eq!(
                title(&Card { tool: tool.into(), subject: subject.into(), location: None }),
                expected
            );
        }
    }

    #[test]
    fn a_long_title_and_a_long_result_are_cut() {
        let card = Card { tool: "run_command".into(), subject: "x".repeat(2_001), location: None };
        assert_eq!(title(&card), "x".repeat(2_000) + " [… and 1 more bytes]");
        let shown = result(&Outcome::success("x".repeat(16_001)));
        assert_eq!(shown, [fenced(&("x".repeat(15_999) + "…")).into()]);
    }
}
