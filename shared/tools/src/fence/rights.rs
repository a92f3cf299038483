//! The permission bits in a workspace, so that a careless `chmod -R` can be taken back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use coddy_store::RightsChange;

use crate::landing::set_rights;
use crate::snapshot::{Snapshot, rights_of};

/// What an undo gives a folder that it makes anew.
const USUAL_FOLDER: u32 = 0o755;
const OWNER: u32 = 0o700;
const LIST_FOLDER: u32 = 0o500;
const READ_FILE: u32 = 0o400;

/// By relative path. Links have none.
#[derive(Default)]
pub(super) struct Rights {
    pub files: Vec<(PathBuf, u32)>,
    pub folders: Vec<(PathBuf, u32)>,
}

impl Rights {
    /// From `files` and `folders` to these, each folder before what lies in it.
    pub fn since(
        self,
        files: &Snapshot,
        folders: Vec<(PathBuf, u32)>,
        opened: &Opened,
    ) -> Vec<RightsChange> {
        let mut all = BTreeMap::from_iter(folders.into_iter().map(|it| (it.0, (Some(it.1), None))));
        for (name, now) in self.folders {
            let now = opened.closed.get(&name).copied().unwrap_or(now);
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

/// What commands have closed to its owner, open until this is dropped. It would pass for deleted.
pub(super) struct Opened {
    root: PathBuf,
    /// With the rights that it gets back.
    closed: BTreeMap<PathBuf, u32>,
}

impl Opened {
    /// Those that could be listed `before`, which has each ahead of what lies in it.
    pub fn folders(root: &Path, before: &[(PathBuf, u32)]) -> Self {
        let mut opened = Self { root: root.into(), closed: BTreeMap::new() };
        for (name, _) in before.iter().filter(|(_, was)| was & LIST_FOLDER == LIST_FOLDER) {
            if let Some(found) = root.join(name).symlink_metadata().ok().filter(|it| it.is_dir()) {
                opened.open(name, rights_of(&found), LIST_FOLDER);
            }
        }
        opened
    }

    /// Those that could be read for the snapshot.
    pub fn files(&mut self, now: &Rights, before: &Snapshot) {
        for (name, rights) in now.files.iter().filter(|(name, _)| before.entry(name).is_some()) {
            self.open(name, *rights, READ_FILE);
        }
    }

    fn open(&mut self, name: &Path, rights: u32, needed: u32) {
        if cfg!(unix) && rights & needed != needed {
            set_rights(&self.root, name, rights | needed);
            self.closed.insert(name.into(), rights);
        }
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        self.closed.iter().rev().for_each(|(name, rights)| set_rights(&self.root, name, *rights));
    }
}
