//! Some children, merged in their order onto the present files.

use std::path::Path;
use std::sync::Arc;

use coddy_store::{ChangeSet, CombinedDiff, TaskPath};

use super::children::Child;
use super::preview::preview;
use super::unsaved::Unsaved;
use super::{Conflict, Destination, LandingReport, Merge};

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
        let mut lines = vec![report.describe("Lands", "Left out")];
        lines.extend(report.check.is_none().then(|| "No check was run.".into()));
        let Destination { root, workspace, config, .. } = destination;
        preview(lines, (root, &self.changes), workspace, &config.secrets)
    }
}
