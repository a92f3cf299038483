//! Folders of the home that only save time, and are made again when they are needed.

use std::io;
use std::path::{Path, PathBuf};

use coddy_config::Config;

/// Nobody uses it, and nobody can while this lives.
pub struct Spare {
    pub kind: SpareKind,
    pub dir: PathBuf,
    pub(crate) remove: Box<dyn FnOnce() -> io::Result<()>>,
}

#[derive(Debug, Clone, Copy)]
pub enum SpareKind {
    ReceivedProject,
    Copy,
    Snapshot,
}

impl Spare {
    /// Takes them one by one. It blocks.
    pub fn all(config: &Config) -> impl Iterator<Item = Self> {
        crate::parcel::spare_depots(config)
            .chain(crate::copy::spare_slots(config))
            .chain(crate::snapshot::store::spare_snapshots(config))
    }

    pub fn remove(self) -> io::Result<()> {
        (self.remove)()
    }
}

/// Of the files below `dir`. Links are not followed, and what cannot be read is not counted.
pub fn bytes_below(dir: &Path) -> u64 {
    let all = ignore::WalkBuilder::new(dir).standard_filters(false).build().flatten();
    all.filter_map(|it| it.metadata().ok()).filter(|it| it.is_file()).map(|it| it.len()).sum()
}
