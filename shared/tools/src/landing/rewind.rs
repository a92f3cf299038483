//! What a chat's last turns did to the user's files, shown or taken back. Everything here blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use coddy_config::{Config, canonical};
use coddy_store::{Applied, Bundle, Change, ChangeSet, CombinedDiff, Cursor, ReviewError, Step};
use jiff::Timestamp;

use super::transaction::{Record, Transaction};
use super::undo::{applied_in, marked, refused, write};
use super::{Merge, preview::preview};
use crate::Workspace;
use crate::trail::common_folder;

pub struct TurnChanges {
    /// What the paths start from.
    pub root: PathBuf,
    /// What may have changed besides, in words.
    pub gaps: BTreeSet<String>,
    /// Oldest first, each with whether someone else may have made it.
    changes: Vec<(Change, bool)>,
    steps: Vec<Step>,
    landings: Vec<(Bundle, Applied)>,
}

/// What a rewind, or the undoing of one, has written.
pub struct Rewound {
    pub root: PathBuf,
    pub changes: ChangeSet,
    /// Where the turns are in the transcript. Empty if only files were taken back.
    pub turns: Range<Cursor>,
}

impl TurnChanges {
    pub fn none(folder: &Path) -> Self {
        let (gaps, changes, steps, landings) = Default::default();
        Self { root: folder.into(), gaps, changes, steps, landings }
    }

    /// The steps and landings of that time which are still in force.
    pub fn within(
        time: Range<Timestamp>,
        chat: &Bundle,
        folder: &Path,
        config: &Config,
    ) -> Result<Self, ReviewError> {
        let mut steps = Step::all(chat, time.start);
        steps.retain(|it| it.at < time.end && it.undone_at.is_none() && it.rewound.is_none());
        let mut landings = landings_of(chat, config);
        landings.retain(|(_, it)| time.contains(&it.at) && it.undone_at.is_none());
        let (mut sets, mut gaps) = (Vec::new(), BTreeSet::new());
        for step in &steps {
            gaps.extend(step.gaps.iter().cloned());
            let unsure = BTreeSet::from_iter(step.unsure.iter().map(|it| it.to_path()));
            match step.changes()? {
                Some(changes) => sets.push((step.at, &step.root, changes, unsure)),
                None => _ = gaps.insert("older changes, which are no longer kept".into()),
            }
        }
        for (_, landing) in &landings {
            sets.push((landing.at, &landing.root, landing.changes()?, BTreeSet::new()));
        }
        sets.retain(|(_, _, changes, _)| !changes.is_empty());
        sets.sort_by_key(|(at, ..)| *at);
        let root = common_folder(folder, sets.iter().map(|(_, root, ..)| root.as_path()));
        let mut changes = Vec::new();
        for (_, own_root, set, unsure) in &sets {
            let Ok(below) = own_root.strip_prefix(&root) else { continue };
            for change in set.iter() {
                let path = below.join(&change.path);
                changes.push((Change { path, ..change.clone() }, unsure.contains(&change.path)));
            }
        }
        Ok(Self { root, gaps, changes, steps, landings })
    }

    pub fn patch(&self) -> String {
        layers(self.changes.iter().map(|it| &it.0)).iter().map(ChangeSet::patch).collect()
    }

    /// The files that someone else may have changed.
    pub fn unsure_files(&self) -> Vec<PathBuf> {
        let layers = layers(self.changes.iter().filter(|it| it.1).map(|it| &it.0));
        let paths = layers.iter().flat_map(ChangeSet::iter).map(|it| it.path.clone());
        Vec::from_iter(BTreeSet::from_iter(paths))
    }

    /// What taking those back would do. `lines` begin the summary.
    pub fn unsure_preview(
        &self,
        lines: Vec<String>,
        at: &Workspace,
        config: &Config,
    ) -> CombinedDiff {
        let layers = layers(self.changes.iter().filter(|it| it.1).map(|it| &it.0));
        let latest_first = layers.iter().rev().flat_map(ChangeSet::iter).cloned();
        let back = ChangeSet::from_iter(latest_first).reversed();
        preview(lines, (&self.root, &back), at, &config.secrets)
    }

    pub fn leave_unsure(&mut self) {
        self.changes.retain(|(_, is_unsure)| !is_unsure);
    }

    /// Leaves a file or folder, given in full, as it is. Says whether it had changed.
    pub fn leave(&mut self, path: &Path) -> bool {
        let count = self.changes.len();
        self.changes.retain(|(change, _)| !self.root.join(&change.path).starts_with(path));
        self.changes.len() < count
    }

    /// Three ways, and all of it or none. `turns` is stored for [`undo_rewind`].
    pub fn take_back(
        self,
        turns: Range<Cursor>,
        chat: &Bundle,
        config: &Config,
    ) -> Result<Rewound, ReviewError> {
        let transaction = Transaction::begin(&config.sessions_dir()).map_err(ReviewError::Busy)?;
        let mut merge = Merge::onto(&self.root);
        for layer in layers(self.changes.iter().map(|it| &it.0)).iter().rev() {
            merge.add(&layer.reversed()).map_err(refused)?;
        }
        let (root, changes, now) = (self.root, merge.changes(), Timestamp::now());
        if changes.is_empty() && turns.is_empty() {
            return Ok(Rewound { root, changes, turns });
        }
        let mut rewind = Step::new(chat, &root, now)?;
        rewind.rewound = Some(turns.clone());
        let written = rewind.hold(&changes).map_err(ReviewError::from).and_then(|_| {
            let mut records = marks(self.steps, self.landings, Some(now))?;
            records.push(Record::new(rewind.path(), &rewind));
            write(&transaction, chat, (&root, &changes), records)
        });
        written.inspect_err(|_| rewind.remove())?;
        Ok(Rewound { root, changes, turns })
    }
}

/// Takes back the latest rewind that is in force, if there is one.
pub fn undo_rewind(chat: &Bundle, config: &Config) -> Result<Option<Rewound>, ReviewError> {
    let transaction = Transaction::begin(&config.sessions_dir()).map_err(ReviewError::Busy)?;
    let mut steps = Step::all(chat, Timestamp::UNIX_EPOCH);
    let is_latest = |step: &Step| step.rewound.is_some() && step.undone_at.is_none();
    let Some(at) = steps.iter().rposition(is_latest) else { return Ok(None) };
    let rewind = steps.remove(at);
    let too_old = || ReviewError::Failed("what that rewind took back is no longer kept".into());
    let mut merge = Merge::onto(&rewind.root);
    merge.add(&rewind.changes()?.ok_or_else(too_old)?.reversed()).map_err(refused)?;
    let mut landings = landings_of(chat, config);
    landings.retain(|(_, landing)| landing.undone_at == Some(rewind.at));
    steps.retain(|step| step.undone_at == Some(rewind.at));
    let (root, turns) = (rewind.root.clone(), rewind.rewound.clone().unwrap_or_default());
    let mut records = marks(steps, landings, None)?;
    records.extend(marks(vec![rewind], Vec::new(), Some(Timestamp::now()))?);
    let changes = merge.changes();
    write(&transaction, chat, (&root, &changes), records)?;
    Ok(Some(Rewound { root, changes, turns }))
}

/// Those that reached the user's files, and not a child's copy.
fn landings_of(chat: &Bundle, config: &Config) -> Vec<(Bundle, Applied)> {
    let (mut landings, home) = (applied_in(chat, true), canonical(&config.home.dir));
    landings.retain(|(owner, it)| {
        it.task.is_some() && (owner.id() == chat.id() || !it.root.starts_with(&home))
    });
    landings
}

fn marks(
    steps: Vec<Step>,
    landings: Vec<(Bundle, Applied)>,
    undone_at: Option<Timestamp>,
) -> Result<Vec<Record>, ReviewError> {
    let mut records = Vec::new();
    for mut step in steps {
        step.undone_at = undone_at;
        records.push(Record::new(step.path(), &step));
    }
    for (owner, landing) in landings {
        records.extend(marked(&owner, landing, undone_at)?);
    }
    Ok(records)
}

/// Joins each change to the one before it in its file, unless someone has edited the file between
/// them. A set has each file once, so what is left lies in several, the latest in the last.
fn layers<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<ChangeSet> {
    let mut files = BTreeMap::<&Path, Vec<Change>>::new();
    for change in changes {
        let runs = files.entry(&change.path).or_default();
        match runs.last_mut() {
            Some(last) if last.after == change.before => last.after = change.after.clone(),
            // A command's step repeats a landing that was made while it ran.
            Some(last) if last.after == change.after => {}
            _ => runs.push(change.clone()),
        }
    }
    let mut layers = Vec::new();
    while files.values().any(|runs| !runs.is_empty()) {
        layers.push(files.values_mut().filter_map(Vec::pop).collect());
    }
    layers.reverse();
    layers
}
