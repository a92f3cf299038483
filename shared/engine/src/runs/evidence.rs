//! What the runtime saw a child do: gathered while it runs.

use std::collections::HashMap;

use coddy_catalog::Tool;
use coddy_config::text::tail;
use coddy_store::{Bundle, ChangedFile, Edits, Event, Evidence, FileChange, Journal};
use coddy_store::{TaskRecord, TaskStatus, Verification};
use parking_lot::Mutex;

use crate::session::Attempt;
use crate::session::tasks::evidence::shortened;

const CLEAN_EXIT: &str = "exit code 0";
const MAX_OUTPUT_LINES: usize = 20;
const MAX_OUTPUT_BYTES: usize = 2_000;

pub(super) struct Witness {
    journal: Journal,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    has_edits: bool,
    /// The tool and the subject of each running call.
    calls: HashMap<String, (String, String)>,
    evidence: Evidence,
}

impl Witness {
    pub fn new(journal: Journal) -> Self {
        Self { journal, seen: Mutex::default() }
    }

    pub fn note(&self, fact: String) {
        let notes = &mut self.seen.lock().evidence.notes;
        // A coddy elsewhere also tells what its events have shown here.
        if !notes.latest.contains(&fact) {
            notes.extend([fact]);
        }
    }

    pub fn advise(&self, next_steps: Vec<String>) {
        self.seen.lock().evidence.next_steps = next_steps;
    }

    /// From here on the evidence says whether `command` passed, also if it never runs.
    pub fn await_verification(&self, command: &str) {
        let awaited = Verification { command: shortened(command), ..Verification::default() };
        self.seen.lock().evidence.verification = Some(awaited);
    }

    pub fn verified(&self, attempt: &Attempt) {
        let mut seen = self.seen.lock();
        let Some(verification) = &mut seen.evidence.verification else { return };
        verification.attempts.push(attempt.exit.clone());
        verification.has_passed = attempt.has_passed;
        let output = if attempt.has_passed { "" } else { attempt.output.trim_end() };
        verification.output = tail(output, Some(MAX_OUTPUT_LINES), MAX_OUTPUT_BYTES).to_owned();
    }

    /// For a run whose `verify` ran on another machine.
    pub fn take_verification(&self, reported: Verification) {
        if let Some(ours) = &mut self.seen.lock().evidence.verification {
            let attempts = reported.attempts.iter().take(MAX_OUTPUT_LINES).map(|it| shortened(it));
            (ours.attempts, ours.has_passed) = (attempts.collect(), reported.has_passed);
            ours.output =
                tail(&reported.output, Some(MAX_OUTPUT_LINES), MAX_OUTPUT_BYTES).to_owned();
        }
    }

    pub fn edited(&self, change: &FileChange) {
        self.seen.lock().has_edits = true;
        if let Err(error) = self.journal.add(change) {
            self.note(format!("An edit of {:?} is not listed: {error}", change.path));
        }
    }

    pub fn see(&self, event: &Event) {
        let Seen { calls, evidence, has_edits } = &mut *self.seen.lock();
        match event {
            Event::CallStarted { id, card, .. } => {
                calls.insert(id.clone(), (card.tool.clone(), shortened(&card.subject)));
                if let Some(verification) = &mut evidence.verification {
                    verification.has_passed = false;
                }
            }
            Event::CallEnded { id, outcome } => {
                let Some((tool, subject)) = calls.remove(id) else { return };
                // The list of files counts lines, and does not say that a file has gone.
                let verb = match Tool::named(&tool) {
                    Some(Tool::Move) if outcome.ok => Some("Moved"),
                    Some(Tool::Remove) if outcome.ok => Some("Deleted"),
                    _ => None,
                };
                evidence.notes.extend(verb.map(|verb| format!("{verb}: {subject:?}")));
                evidence.refused.extend(outcome.refused.then(|| format!("{tool} {subject}")));
                if let Some(exit) = &outcome.exit {
                    evidence.last_command_failed = exit != CLEAN_EXIT;
                    evidence.failed_commands += usize::from(exit != CLEAN_EXIT);
                    evidence.commands.extend([(subject, exit.clone())]);
                }
            }
            Event::TaskEnded(task) => {
                let exit = task.exit_code.map(|code| format!("exit code {code}"));
                let mut exit = exit.unwrap_or_else(|| task.status.to_string());
                exit.extend(task.error.iter().map(|error| format!("; {error}")));
                evidence.failed_commands +=
                    usize::from(task.command.is_some() && exit != CLEAN_EXIT);
                // A server that is stopped at the end says nothing about the work.
                if task.command.is_some() && task.status != TaskStatus::Stopped {
                    evidence.last_command_failed = exit != CLEAN_EXIT;
                }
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

    /// The evidence, and all of its files. Without those `from_copy`, the journal gives them.
    pub fn conclude(
        &self,
        from_copy: Option<Vec<ChangedFile>>,
        (owner, task): (&Bundle, &TaskRecord),
    ) -> (Evidence, Vec<ChangedFile>) {
        let mut seen = self.seen.lock();
        let (mut evidence, has_edits) = (std::mem::take(&mut seen.evidence), seen.has_edits);
        drop(seen);
        evidence.is_from_git = from_copy.is_some();
        let files = match from_copy {
            None if has_edits => Edits::of(owner, task).and_then(|edits| Ok(edits.files()?)),
            files => Ok(files.unwrap_or_default()),
        };
        let unlisted = files.as_ref().err().map(|error| format!("Edits are not listed: {error}"));
        evidence.notes.extend(unlisted);
        let files = files.unwrap_or_default();
        evidence.files.extend(files.iter().cloned());
        (evidence, files)
    }
}
