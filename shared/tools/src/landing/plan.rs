//! Some children, merged in their order onto the present files.

use std::path::Path;
use std::sync::Arc;

use coddy_store::{ChangeSet, CombinedDiff, Diff, TaskPath};

use super::children::Child;
use super::report::shown;
use super::unsaved::Unsaved;
use super::{Conflict, Destination, LandingReport, Merge};

/// Of one prompt. `/diff` shows the rest.
const MAX_SHOWN_FILES: usize = 50;
const MAX_SHOWN_BYTES: usize = 256 << 10;
const MAX_REMARKS: usize = 100;

#[derive(Default)]
pub struct Plan {
    /// Each with what it changes on top of those before it.
    pub merged: Vec<(Arc<Child>, ChangeSet)>,
    pub conflicting: Vec<(Arc<Child>, Vec<Conflict>)>,
    /// From the files on disk to the result.
    pub changes: ChangeSet,
}

impl Plan {
    /// It blocks.
    pub fn of(children: &[Arc<Child>], root: &Path, unsaved: &Unsaved) -> Self {
        let (mut merge, mut plan) = (Merge::onto(root), Self::default());
        for (path, text) in &unsaved.0 {
            merge.include_unsaved(path, text);
        }
        for child in children {
            match merge.add(&child.work.changes) {
                Ok(step) => plan.merged.push((child.clone(), step)),
                Err(conflicts) => plan.conflicting.push((child.clone(), conflicts)),
            }
        }
        let is_touched = |path: &Path| plan.merged.iter().any(|(_, step)| step.get(path).is_some());
        let changes = merge.changes().iter().filter(|it| is_touched(&it.path)).cloned().collect();
        Self { changes, ..plan }
    }

    pub fn children(&self) -> Vec<Arc<Child>> {
        self.merged.iter().map(|(child, _)| child.clone()).collect()
    }

    pub fn tasks(&self) -> Vec<TaskPath> {
        self.merged.iter().map(|(child, _)| child.run.path).collect()
    }

    /// For the prompt. `report` is what would come of it.
    pub fn diff(&self, report: &LandingReport, destination: &Destination) -> CombinedDiff {
        let secrets = &destination.config.secrets;
        let (mut files, mut remarks, mut bytes) = (Vec::<Diff>::new(), Vec::new(), 0);
        for change in self.changes.iter() {
            let has_room = files.len() < MAX_SHOWN_FILES && bytes < MAX_SHOWN_BYTES;
            let texts = has_room.then(|| change.texts()).flatten();
            let unshown = match &texts {
                Some(_) => None,
                None if has_room => Some("binary or too large to show"),
                None => Some("not shown here; /diff shows it"),
            };
            let said = Vec::from_iter(change.remark().into_iter().chain(unshown));
            if !said.is_empty() {
                remarks.push(format!("{}: {}", shown(&change.path), said.join(", ")));
            }
            let Some(texts) = texts else { continue };
            let [old, new] =
                texts.map(|it| secrets.redact(&String::from_utf8_lossy(&it)).into_owned());
            let path = destination.workspace.for_client(&destination.root.join(&change.path));
            let path = path.to_string_lossy().into_owned().into();
            let diff = crate::files::diff::diff(path, change.before.as_ref().map(|_| &*old), &new);
            bytes += diff.new.len() + diff.old.as_ref().map_or(0, String::len);
            files.push(diff);
        }
        if remarks.len() > MAX_REMARKS {
            let more = remarks.drain(MAX_REMARKS..).count();
            remarks.push(format!("and {more} more files"));
        }
        let mut lines = vec![report.describe("Lands", "Left out")];
        lines.extend(report.check.is_none().then(|| "No check was run.".into()));
        lines.extend(remarks);
        CombinedDiff { summary: secrets.redact(&lines.join("\n")).into_owned(), files }
    }
}
