//! A finished child as a person reads it: its own words, what coddy saw, and what to do next.

use std::fmt::Write;

use agent_client_protocol_schema::v1::ToolCallContent;
use coddy_config::text::{clip, fenced, fenced_as, printable};
use coddy_store::{Bundle, ChangedFile, Evidence, LandingState, TaskRecord};

use super::cards;

const MAX_SHOWN_REPORT_CHARS: usize = 16_000;

/// Each is a block of its own, so that no report can swallow or imitate what follows it.
pub fn drawn(task: &TaskRecord, owner: &Bundle) -> Vec<ToolCallContent> {
    let words = owner.tasks().run(task.id).result().map(|result| match &result.value {
        Some(value) if !value.is_string() => {
            fenced_as("json", &clip(&format!("{value:#}"), MAX_SHOWN_REPORT_CHARS))
        }
        _ => printable(&clip(&result.report, MAX_SHOWN_REPORT_CHARS)).into_owned(),
    });
    let error = task.error.as_ref().map(|error| fenced(&format!("Error: {error}")));
    // Only a chat takes commands.
    let next_step = owner.parent().is_none().then(|| next_step(task)).flatten();
    let texts = [error, words, task.evidence().and_then(seen), next_step];
    let texts = texts.into_iter().flatten().filter(|text| !text.is_empty());
    texts.map(Into::into).chain(cards::phases(task)).collect()
}

fn seen(evidence: &Evidence) -> Option<String> {
    let mut lines = String::new();
    for ChangedFile { path, lines: counts } in &evidence.files.latest {
        let counts = counts.map(|(added, removed)| format!("  +{added} -{removed}"));
        let _ = writeln!(lines, "{}{}", path.display(), counts.unwrap_or_default());
    }
    for (command, exit) in &evidence.commands.latest {
        let _ = writeln!(lines, "$ {command}  # {exit}");
    }
    for call in &evidence.refused.latest {
        let _ = writeln!(lines, "not allowed: {call}");
    }
    if let Some(verification) = &evidence.verification {
        lines += &(verification.summary() + &verification.output);
    }
    let brief = evidence.brief().map_or(String::new(), |brief| format!(" {brief}"));
    (!lines.is_empty())
        .then(|| format!("**Seen by coddy:**{brief}\n\n{}", fenced(lines.trim_end())))
}

fn next_step(task: &TaskRecord) -> Option<String> {
    let (run, id) = (task.agent.as_ref()?, task.id);
    if run.changed_files.is_empty() {
        return None;
    }
    let review = format!("`/diff {id}` shows its changes");
    let choices = format!("{review}, `/land {id}` merges them and `/discard {id}` drops them.");
    Some(match &run.landing {
        None if run.undone => "Its changes were taken back.".into(),
        None if run.worktree.is_none() => format!("{review}, and `/undo {id}` takes them back."),
        None => format!("Its work is not in your files yet. {choices}"),
        Some(landing) => match landing.state {
            LandingState::Landed => format!("Landed. {review}, and `/undo {id}` takes them back."),
            LandingState::NotLanded => format!("{}\n\n{choices}", fenced(&landing.to_string())),
            LandingState::Undone => format!("Its landing was taken back. {choices}"),
            LandingState::Discarded => "Its work was discarded.".into(),
        },
    })
}
