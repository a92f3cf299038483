//! Prints what happens in the demo, and puts its prompts to the person.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};

use agent_client_protocol_schema::v1::*;
use coddy_catalog::Tool;
use coddy_config::text::printable;
use coddy_store::{Choice, Diff, Grant, Verification};

use crate::acp::Extras;
use crate::client::{Decision, Screen, content_text, text_of};

/// The review's one command.
const SAMPLE_TESTS: &str = "[subagent reviewer] Run: run_command: sh test.sh";

pub(super) struct Narrator {
    /// The model's words are the demo's own.
    is_scripted: bool,
    /// What each child was last seen doing, by its spawn call.
    children: HashMap<ToolCallId, String>,
    is_mid_line: bool,
}

impl Narrator {
    pub fn new(is_scripted: bool) -> Self {
        Self { is_scripted, children: HashMap::new(), is_mid_line: false }
    }

    fn line(&mut self, text: &str) -> io::Result<()> {
        let gap = if std::mem::take(&mut self.is_mid_line) { "\n\n" } else { "" };
        writeln!(io::stdout(), "{gap}{}", printable(text))
    }

    fn follow(&mut self, update: ToolCallUpdate) -> io::Result<()> {
        if let (Some(task), Some(title)) = (Extras::of(&update.meta).task, &update.fields.title) {
            let activity = task.agent.as_ref().map(|run| (&run.activity, run.asking));
            let doing = format!("{} {activity:?}", task.status);
            let has_changed =
                self.children.insert(update.tool_call_id, doing.clone()) != Some(doing);
            return if has_changed { self.line(&format!("  {title}")) } else { Ok(()) };
        }
        let Extras { tool, task, .. } = Extras::of(&update.meta);
        let is_landing = tool.as_deref() == Some(Tool::Land.name());
        // Of a child's result, the first piece is its report.
        if (is_landing || self.children.contains_key(&update.tool_call_id))
            && let Some(text) = update.fields.content.iter().flatten().find_map(content_text)
        {
            let verification = task.as_ref().and_then(|it| it.evidence()?.verification.as_ref());
            let verdict = verification.map(Verification::summary).unwrap_or_default();
            self.line(&format!("\n{}\n", quoted(&format!("{text}\n{verdict}"))))?;
        }
        Ok(())
    }
}

fn shown(content: &ToolCallContent) -> Option<String> {
    let ToolCallContent::Diff(diff) = content else {
        return content_text(content).map(str::to_owned);
    };
    let name = diff.path.file_name().unwrap_or_default().to_string_lossy();
    let (old, new) = (diff.old_text.clone(), diff.new_text.clone());
    Some(format!("{name}\n{}", Diff { path: diff.path.clone(), old, new }.hunks()))
}

fn quoted(text: &str) -> String {
    let lines = text.trim().lines().filter(|line| !line.starts_with("```"));
    Vec::from_iter(lines.map(|line| format!("  │ {line}"))).join("\n")
}

impl Screen for Narrator {
    fn show(&mut self, update: SessionUpdate) -> io::Result<()> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                self.is_mid_line = true;
                write!(io::stdout(), "{}", printable(text_of(&chunk)))
                    .and_then(|()| io::stdout().flush())
            }
            // One that waits is shown with its prompt.
            SessionUpdate::ToolCall(call) if call.status != ToolCallStatus::Pending => {
                self.line(&format!("→ {}", call.title))
            }
            SessionUpdate::ToolCallUpdate(update) => self.follow(update),
            _ => Ok(()),
        }
    }

    async fn decide(&mut self, request: RequestPermissionRequest) -> Decision {
        let ToolCallUpdate { fields, meta, .. } = request.tool_call;
        let (title, extras) = (fields.title.unwrap_or_default(), Extras::of(&meta));
        let standing = Choice::Always(Grant::SandboxedCopies);
        let is_sandboxed = request.options.iter().any(|option| option.name == standing.label());
        let lands = extras.tool.as_deref() == Some(Tool::Land.name());
        let (yes, question) = match is_sandboxed {
            true => (standing.id(), standing.label()),
            false => (Choice::Allow.id(), "Allow it".into()),
        };
        // A real model's words could do anything, so unasked they reach only the sample.
        let is_harmless = self.is_scripted || is_sandboxed || lands || title == SAMPLE_TESTS;
        let mut say = |text: &str| self.line(text).map_err(|error| error.to_string());
        say(&format!("\n? {title}"))?;
        // The title has the gist of the first piece, unless that is a landing's or a diff.
        let pieces = fields.content.unwrap_or_default();
        let is_told = !lands && !matches!(pieces.first(), Some(ToolCallContent::Diff(_)));
        for text in pieces.iter().skip(usize::from(is_told)).filter_map(shown) {
            say(&quoted(&text))?;
        }
        if !io::stdin().is_terminal() {
            let answer = if is_harmless { "yes" } else { "no" };
            say(&format!("  {question}? With no terminal to ask, the demo says {answer}.\n"))?;
            return is_harmless
                .then(|| yes.into())
                .ok_or_else(|| "nobody can approve it in this demo".into());
        }
        let _ = write!(io::stdout(), "  {question}? [y/N] ").and_then(|()| io::stdout().flush());
        let typed = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
        let is_yes =
            matches!(typed, Ok(Some(Ok(line))) if line.trim().to_lowercase().starts_with('y'));
        Ok(if is_yes { yes } else { Choice::Reject.id() }.into())
    }
}
