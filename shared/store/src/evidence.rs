//! What the runtime saw a child do, as opposed to what the child says.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Evidence {
    /// The files are what git shows, and not only what the file tools changed.
    pub is_from_git: bool,
    pub files: Sample<ChangedFile>,
    /// Each with how it ended.
    #[schema(value_type = Sample<Vec<String>>)]
    pub commands: Sample<(String, String)>,
    pub failed_commands: usize,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub last_command_failed: bool,
    pub refused: Sample<String>,
    /// Facts about the run's surroundings: its worktree and its sandbox.
    pub notes: Sample<String>,
    /// For its parent alone.
    pub next_steps: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
}

impl Evidence {
    /// What speaks against a run that says it is done. A `verify` has the last word.
    pub fn doubt(&self) -> Option<&'static str> {
        match &self.verification {
            Some(verification) => (!verification.has_passed).then_some("verify did not pass"),
            None => self.last_command_failed.then_some("last command failed"),
        }
    }

    /// `2 files changed, 1 of 3 commands failed`
    pub fn brief(&self) -> Option<String> {
        let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let mut facts = Vec::new();
        if !self.files.is_empty() {
            facts.push(counted(self.files.count(), "file") + " changed");
        }
        match (self.failed_commands, self.commands.count()) {
            (_, 0) => {}
            (0, all) => facts.push(counted(all, "command")),
            (failed, all) => facts.push(format!("{failed} of {} failed", counted(all, "command"))),
        }
        if !self.refused.is_empty() {
            facts.push(counted(self.refused.count(), "call") + " refused");
        }
        if self.verification.as_ref().is_some_and(|it| it.has_passed) {
            facts.push("verified".into());
        }
        (!facts.is_empty()).then(|| facts.join(", "))
    }
}

/// What came of a run's `verify`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Verification {
    pub command: String,
    /// How each ended.
    pub attempts: Vec<String>,
    /// Whether the last one passed, with no call of the child after it.
    pub has_passed: bool,
    /// The end of what the last one printed, if it failed.
    pub output: String,
}

impl Verification {
    /// The verdict, and on lines of their own the attempts that led to it.
    pub fn summary(&self) -> String {
        let Self { command, attempts, has_passed, .. } = self;
        let verdict = if *has_passed { "passed" } else { "did not pass" };
        // A pass at the first attempt needs no list.
        let listed = if *has_passed && attempts.len() == 1 { &[][..] } else { attempts };
        let lines = (1..).zip(listed).map(|(number, exit)| format!("- attempt {number}: {exit}\n"));
        format!("Verify {command:?} {verdict}\n{}", String::from_iter(lines))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChangedFile {
    pub path: PathBuf,
    /// Added and removed. `None` for a binary or a very large file.
    pub lines: Option<(u32, u32)>,
}

/// The latest few of something, and how many there were before those.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sample<T> {
    pub latest: Vec<T>,
    pub earlier: usize,
}

const SAMPLE_SIZE: usize = 20;

impl<T> Default for Sample<T> {
    fn default() -> Self {
        Self { latest: Vec::new(), earlier: 0 }
    }
}

impl<T> Extend<T> for Sample<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        self.latest.extend(items);
        self.earlier += self.latest.drain(..self.latest.len().saturating_sub(SAMPLE_SIZE)).count();
    }
}

impl<T: Clone> Sample<T> {
    pub fn is_empty(&self) -> bool {
        self.latest.is_empty()
    }

    pub fn count(&self) -> usize {
        self.latest.len() + self.earlier
    }

    pub fn absorb(&mut self, other: &Self) {
        self.earlier += other.earlier;
        self.extend(other.latest.iter().cloned());
    }
}
