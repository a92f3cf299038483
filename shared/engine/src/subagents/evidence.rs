//! What the runtime saw a child do: gathered while it runs, and told after its own words.

use std::collections::HashMap;
use std::fmt::Write;

use coddy_config::text::{clip, printable};
use coddy_store::{Bundle, ChangedFile, Edits, Event, Evidence, FileChange, Journal};
use coddy_store::{Sample, TaskRecord};
use parking_lot::Mutex;

const MAX_SUBJECT_CHARS: usize = 160;
const CLEAN_EXIT: &str = "exit code 0";
const TAG: &str = "evidence";

pub(crate) struct Witness(Mutex<Seen>);

struct Seen {
    journal: Journal,
    has_edits: bool,
    /// The tool and the subject of each running call.
    calls: HashMap<String, (String, String)>,
    evidence: Evidence,
}

impl Witness {
    pub fn new(journal: Journal) -> Self {
        let (calls, evidence) = Default::default();
        Self(Mutex::new(Seen { journal, has_edits: false, calls, evidence }))
    }

    pub fn note(&self, fact: String) {
        self.0.lock().evidence.notes.extend([fact]);
    }

    pub fn advise(&self, next_steps: Vec<String>) {
        self.0.lock().evidence.next_steps = next_steps;
    }

    pub fn edited(&self, change: &FileChange) {
        let seen = &mut *self.0.lock();
        seen.has_edits = true;
        if let Err(error) = seen.journal.add(change) {
            let path = &change.path;
            seen.evidence.notes.extend([format!("An edit of {path:?} is not listed: {error}")]);
        }
    }

    pub fn keep_patch(&self, patch: &str) {
        if let Err(error) = self.0.lock().journal.keep_patch(patch) {
            tracing::warn!("{error}");
        }
    }

    pub fn see(&self, event: &Event) {
        let Seen { calls, evidence, has_edits, .. } = &mut *self.0.lock();
        match event {
            Event::CallStarted { id, card, .. } => {
                calls.insert(id.clone(), (card.tool.clone(), shortened(&card.subject)));
            }
            Event::CallEnded { id, outcome } => {
                let Some((tool, subject)) = calls.remove(id) else { return };
                evidence.refused.extend(outcome.refused.then(|| format!("{tool} {subject}")));
                evidence.failed_commands +=
                    usize::from(outcome.exit.as_ref().is_some_and(|exit| exit != CLEAN_EXIT));
                evidence.commands.extend(outcome.exit.clone().map(|exit| (subject, exit)));
            }
            Event::TaskEnded(task) => {
                let exit = task.exit_code.map(|code| format!("exit code {code}"));
                let mut exit = exit.unwrap_or_else(|| task.status.to_string());
                exit.extend(task.error.iter().map(|error| format!("; {error}")));
                evidence.failed_commands +=
                    usize::from(task.command.is_some() && exit != CLEAN_EXIT);
                evidence.commands.extend(task.command.as_ref().map(|line| (shortened(line), exit)));
                if let Some(below) = task.agent.as_ref().and_then(|run| run.evidence.as_ref()) {
                    *has_edits |= !below.files.is_empty();
                    evidence.commands.absorb(&below.commands);
                    evidence.failed_commands += below.failed_commands;
                    evidence.refused.absorb(&below.refused);
                    evidence.notes.absorb(&below.notes);
                }
            }
            _ => {}
        }
    }

    /// The evidence, and all of its files. Without those `from_git`, the journal gives them.
    pub fn conclude(
        &self,
        from_git: Option<Vec<ChangedFile>>,
        (owner, task): (&Bundle, &TaskRecord),
    ) -> (Evidence, Vec<ChangedFile>) {
        let Seen { evidence, has_edits, .. } = &mut *self.0.lock();
        evidence.is_from_git = from_git.is_some();
        let files = match from_git {
            None if *has_edits => Edits::of(owner, task).and_then(|edits| Ok(edits.files()?)),
            files => Ok(files.unwrap_or_default()),
        };
        let unlisted = files.as_ref().err().map(|error| format!("Edits are not listed: {error}"));
        evidence.notes.extend(unlisted);
        let files = files.unwrap_or_default();
        evidence.files.extend(files.iter().cloned());
        (std::mem::take(evidence), files)
    }
}

/// The middle goes, since the end of a command line can decide its exit code.
fn shortened(subject: &str) -> String {
    let end = subject.char_indices().nth_back(MAX_SUBJECT_CHARS / 4).map_or(0, |(at, _)| at);
    format!("{}{}", clip(&subject[..end], MAX_SUBJECT_CHARS * 3 / 4), &subject[end..])
}

/// The block that follows a report. `closing` is the runtime's last line.
pub(super) fn block(evidence: Option<&Evidence>, closing: &str) -> String {
    let mut text = evidence.map(lines).unwrap_or_default();
    text += closing;
    let text = defused(&printable(&text));
    format!("<{TAG}>\nSeen by coddy, and not written by the subagent.\n{text}\n</{TAG}>")
}

fn lines(evidence: &Evidence) -> String {
    let Evidence { is_from_git, files, commands, failed_commands, refused, notes, next_steps } =
        evidence;
    let title = match (is_from_git, commands.is_empty()) {
        (true, _) => "Changed files, from git",
        (false, true) => "Changed files",
        (false, false) => "Changed by file tools (what commands changed is not seen)",
    };
    let mut text = list(title, files, |ChangedFile { path, lines }| {
        let lines = lines.map(|(added, removed)| format!(" +{added} -{removed}"));
        format!("{:?}{}", shortened(&path.to_string_lossy()), lines.unwrap_or_default())
    });
    let title = match commands.earlier {
        0 => "Commands".into(),
        _ => format!("Commands ({failed_commands} failed in all)"),
    };
    text += &list(&title, commands, |(line, exit)| format!("{exit}: {line:?}"));
    if !refused.is_empty() {
        text += &list("Refused calls", refused, |call| format!("{:?}", call.trim_end()));
    }
    if notes.earlier > 0 {
        let _ = writeln!(text, "{} earlier notes are left out.", notes.earlier);
    }
    for note in notes.latest.iter().chain(next_steps) {
        let _ = writeln!(text, "{}", note.replace('\n', "\\n"));
    }
    text
}

fn list<T>(title: &str, sample: &Sample<T>, show: impl Fn(&T) -> String) -> String {
    let head = match sample.earlier {
        _ if sample.is_empty() => format!("{title}: none\n"),
        0 => format!("{title}:\n"),
        more => format!("{title}, with {more} more left out:\n"),
    };
    sample.latest.iter().fold(head, |text, item| format!("{text}- {}\n", show(item)))
}

/// A child's text, in which nothing can open or close the block.
pub(super) fn defused(text: &str) -> String {
    let mut pieces = text.split('<');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let name = piece.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        let is_tag = name.get(..TAG.len()).is_some_and(|name| name.eq_ignore_ascii_case(TAG));
        text + if is_tag { "&lt;" } else { "<" } + piece
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tag_of_the_block_is_defused() {
        assert_eq!(defused("a<b><Evidence>< /evidence><é"), "a<b>&lt;Evidence>&lt; /evidence><é");
    }

    #[test]
    fn notes_that_are_left_out_are_counted() {
        let mut evidence = Evidence::default();
        evidence.notes.extend((1..=22).map(|n| format!("Note {n}")));
        assert!(lines(&evidence).contains("\n2 earlier notes are left out.\nNote 3\n"));
    }

    #[test]
    fn a_long_command_keeps_its_end() {
        let line = shortened(&format!("make {} || true", "é".repeat(500)));
        assert!(
            line.starts_with("make ") && line.ends_with("|| true") && line.chars().count() < 170
        );
        assert_eq!(shortened("make"), "make");
    }
}
