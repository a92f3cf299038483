//! Where snapshots of the user's own folders are kept: `<home>/snapshots/<project>/<n>/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use coddy_config::{Config, is_older};

use crate::fence::slot::Slot;
use crate::spare::{Spare, SpareKind};
use crate::workspace::entries;

const FOLDER: &str = "snapshots";
/// It is there from a sandbox's snapshot until its changes have been stored.
pub(crate) const RECORD: &str = "open.json";
const KEPT_UNUSED: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// `kind` ends the name.
pub(crate) fn folder_of(root: &Path, kind: &str, config: &Config) -> PathBuf {
    let name = coddy_store::digest(root.as_os_str().as_encoded_bytes()) + kind;
    config.home.dir.join(FOLDER).join(name)
}

/// One with a record still has to show what a killed process changed.
pub(crate) fn spare_snapshots(config: &Config) -> impl Iterator<Item = Spare> + use<> {
    let slots = entries(&config.home.dir.join(FOLDER)).flat_map(|project| entries(&project.path()));
    slots.map(|it| it.path()).filter(|dir| dir.join("files").exists()).filter_map(|dir| {
        let slot = Slot::take(dir.clone()).ok()?.filter(|_| !dir.join(RECORD).exists())?;
        let remove = move || {
            let held = slot;
            super::remove(&held.dir.join("files"))
        };
        Some(Spare { kind: SpareKind::Snapshot, dir, remove: Box::new(remove) })
    })
}

/// Removes what other projects have long left unused. Taking a slot changes the time of its lock.
pub(crate) fn tidy_before_first_use(project: &Path) {
    let Some(projects) = project.parent().filter(|_| !project.exists()) else { return };
    for slot in entries(projects).flat_map(|project| entries(&project.path())) {
        if is_older(&slot.path().join("lock"), KEPT_UNUSED)
            && let Ok(Some(slot)) = Slot::take(slot.path())
        {
            _ = fs::remove_file(slot.dir.join(RECORD));
            _ = fs::remove_dir_all(slot.dir.join("files"));
        }
    }
}
