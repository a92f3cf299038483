//! What came of a landing, for a model, a person or a program.

use std::fmt::Write;
use std::path::Path;

use coddy_config::text::{clip, printable, some_of};
use coddy_store::{ChangedFile, TaskPath};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// For each child. The JSON has them all.
const MAX_LISTED_FILES: usize = 20;
/// In one line about many.
const MAX_NAMED_TASKS: usize = 20;
const MAX_NAME_CHARS: usize = 200;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LandingReport {
    pub landed: Vec<LandedChild>,
    pub left_out: Vec<LeftOutChild>,
    /// On what landed. If nothing did, on the files without any child, where it fails there too.
    pub check: Option<CheckRun>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LandedChild {
    pub task: TaskPath,
    pub label: String,
    pub files: Vec<ChangedFile>,
    /// Why its copy and its branch stay.
    pub kept: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LeftOutChild {
    pub task: TaskPath,
    pub label: String,
    pub why: String,
    /// The run of the check that it broke.
    pub check: Option<CheckRun>,
    /// It is told of the problem when it is resumed, and can mend it.
    pub can_mend: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CheckRun {
    pub command: String,
    pub passed: bool,
    /// Such as `exit code 1`.
    pub ending: String,
    /// Its last lines.
    pub output: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Discarded {
    pub tasks: Vec<TaskPath>,
}

impl Discarded {
    pub fn names(&self) -> String {
        names(&self.tasks)
    }

    pub fn text(&self) -> String {
        match self.tasks.is_empty() {
            true => "Nothing to discard: no isolated subagent has left work behind.".into(),
            false => format!("Discarded, with copy and branch: {}", self.names()),
        }
    }
}

impl LandingReport {
    /// Some child was meant, and none has landed.
    pub fn has_failed(&self) -> bool {
        self.landed.is_empty() && !self.left_out.is_empty()
    }

    /// For a person, when it is done.
    pub fn text(&self) -> String {
        self.describe("Landed", "Not landed")
    }

    pub fn text_for_model(&self) -> String {
        let mut text = self.text();
        if !self.landed.is_empty() {
            text += "\nThe changes are in the files, uncommitted.";
        }
        // A workflow's agents are not the model's to resume.
        for child in self.left_out.iter().filter(|it| it.can_mend && it.task.agent.is_none()) {
            let _ = write!(
                text,
                "\nTo mend {0}, call spawn_agent with {{\"resume\": \"{0}\", \"prompt\": \"Make \
                 your work land.\"}}: it gets the present files and the problem. Then land again.",
                child.task
            );
        }
        text
    }

    pub(super) fn describe(&self, landed: &str, left_out: &str) -> String {
        let mut lines = Vec::new();
        for LandedChild { task, label, files, kept } in &self.landed {
            lines.push(format!("{landed}: {task} ({}): {}", inline(label), listed(files)));
            lines.extend(kept.iter().map(|why| format!("  Its copy stays: {}", inline(why))));
        }
        for LeftOutChild { task, label, why, check, .. } in &self.left_out {
            lines.push(format!("{left_out}: {task} ({}): {why}", inline(label)));
            lines.extend(check.iter().flat_map(CheckRun::quoted_output));
        }
        if let Some(check) = &self.check {
            let (command, ending) = (inline(&check.command), &check.ending);
            if check.passed {
                lines.push(format!("The check passed on the merged files: {command}"));
                let last = check.output.lines().rfind(|line| !line.trim().is_empty());
                lines.extend(last.map(|line| format!("  | {}", inline(line))));
            } else {
                lines.push(format!("The check fails without any subagent ({ending}): {command}"));
                lines.extend(check.quoted_output());
            }
        }
        if lines.is_empty() {
            return "Nothing to land: no isolated subagent has ended with work that is not landed."
                .into();
        }
        lines.join("\n")
    }
}

impl CheckRun {
    fn quoted_output(&self) -> impl Iterator<Item = String> {
        self.output.lines().map(|line| format!("  | {}", printable(line)))
    }
}

fn listed(files: &[ChangedFile]) -> String {
    let name = |file: &ChangedFile| match file.lines {
        Some((added, removed)) => format!("{} +{added} -{removed}", shown(&file.path)),
        None => shown(&file.path),
    };
    let mut names = Vec::from_iter(files.iter().take(MAX_LISTED_FILES).map(name));
    match files.len() {
        0 => names.push("its changes were there already".into()),
        all if all > MAX_LISTED_FILES => names.push(format!("{} more", all - MAX_LISTED_FILES)),
        _ => {}
    }
    names.join(", ")
}

pub(super) fn names(tasks: &[TaskPath]) -> String {
    some_of(tasks.iter().map(TaskPath::to_string), MAX_NAMED_TASKS)
}

/// A path on one line, whatever a child has named it.
pub(super) fn shown(path: &Path) -> String {
    inline(&clip(&path.to_string_lossy(), MAX_NAME_CHARS))
}

fn inline(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}
