//! The permission bits in a workspace, so that a careless `chmod -R` can be taken back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use coddy_store::RightsChange;

use crate::snapshot::Snapshot;

/// What an undo gives a folder that it makes anew.
const USUAL_FOLDER: u32 = 0o755;
const OWNER: u32 = 0o700;
const OTHERS_READ_OR_WRITE: u32 = 0o066;

/// By relative path. Links have none.
#[derive(Default)]
pub(super) struct Rights {
    pub files: Vec<(PathBuf, u32)>,
    pub folders: Vec<(PathBuf, u32)>,
}

impl Rights {
    /// From `files` and `folders` to these, each folder before what lies in it.
    pub fn since(self, files: &Snapshot, folders: Vec<(PathBuf, u32)>) -> Vec<RightsChange> {
        let mut all = BTreeMap::from_iter(folders.into_iter().map(|it| (it.0, (Some(it.1), None))));
        for (name, now) in self.folders {
            all.entry(name).or_default().1 = Some(now);
        }
        all.retain(|_, sides| match *sides {
            (None, Some(new)) => new & OWNER != OWNER,
            (Some(gone), None) => gone != USUAL_FOLDER,
            (before, after) => before != after,
        });
        for (name, now) in self.files {
            let was = files.entry(&name).map(|it| it.mode).filter(|it| !it.is_link());
            if let Some(was) = was.filter(|was| was.0 != now & 0o777) {
                all.insert(name, (Some(was.0), Some(now)));
            }
        }
        let change = |(name, (before, after)): (PathBuf, _)| RightsChange {
            path: Path::new(&name).into(),
            before,
            after,
        };
        all.into_iter().map(change).collect()
    }
}

/// Whether taking it back lets others in.
pub(super) fn has_closed(change: &RightsChange) -> bool {
    change.before.zip(change.after).is_some_and(|(was, now)| was & !now & OTHERS_READ_OR_WRITE != 0)
}
