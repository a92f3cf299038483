//! Giving a slot the files of its source: at the start, and again after a landing that failed.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::Config;
use coddy_store::ChangeSet;
use foldhash::HashSet;
use tokio_util::sync::CancellationToken;

use super::mirror::{self, Mirror, Purpose};
use super::slot::{Record, Slot};
use super::source::{Contents, Origin, Screen};
use super::survey::{paths, stored};
use super::walk::{Found, folders_of, walk};
use super::{Source, blocking, layers};
use crate::git::Listing;
use crate::sandbox::{self, Layer};
use crate::snapshot::{Snapshot, Stat, Tree};

/// A slot, and what it is to be filled with.
struct Filling {
    slot: Arc<Slot>,
    source: Source,
    screen: Arc<Screen>,
    contents: Contents,
    from: Tree,
    to: Tree,
    cancel: CancellationToken,
}

pub(super) async fn start(
    slot: &Arc<Slot>,
    source: &Source,
    config: &Arc<Config>,
    cancel: &CancellationToken,
) -> Result<(Record, Vec<Layer>), String> {
    let (own, token) = (slot.clone(), cancel.clone());
    let left = blocking(move || {
        left_in(&own, &token).or_else(|error| match token.is_cancelled() {
            true => Err(error),
            false => own.clear_files().and_then(|()| left_in(&own, &token)),
        })
    });
    let (listing, left, probed) =
        tokio::join!(list(source, config, cancel), left, sandbox::probe(config));
    let (filling, left) = (Filling::prepare(slot, source, listing?, config, cancel), left?);
    blocking(move || filling()?.start(left, probed.is_ok())).await
}

/// Leaves the copy without `changes`, which the caller has saved.
pub(super) async fn refresh(
    (slot, record): (&Arc<Slot>, Record),
    source: &Source,
    changes: &ChangeSet,
    config: &Arc<Config>,
    cancel: &CancellationToken,
) -> Result<Record, String> {
    let filling =
        Filling::prepare(slot, source, list(source, config, cancel).await?, config, cancel);
    let changed = Vec::from_iter(changes.iter().map(|change| change.path.clone()));
    blocking(move || filling()?.refresh(record, &changed)).await
}

/// Where nothing can be mounted. Returns the time, by the file system, at which they were complete.
pub(super) fn copy_layers(
    slot: &Slot,
    source: &Source,
    screen: &Arc<Screen>,
    names: &[PathBuf],
) -> io::Result<i64> {
    let (top, to) = (source.layers_on_disk(names), Tree::at(&slot.files())?);
    names.iter().try_for_each(|name| to.make_folder(name))?;
    layers::copy_plainly(&top, names, &to.root, &source.files, &screen.for_layers(&top))?;
    let clock = tempfile::tempfile_in(&slot.dir)?.metadata()?;
    Ok(Stat::of(&clock).map_or(0, |it| it.stamp.changed))
}

async fn list(
    source: &Source,
    config: &Arc<Config>,
    cancel: &CancellationToken,
) -> Result<Listing, String> {
    cancel.run_until_cancelled(Box::pin(source.list(config))).await.ok_or("it was cancelled")?
}

/// What the slot's last copy has left.
fn left_in(slot: &Slot, cancel: &CancellationToken) -> io::Result<(Snapshot, Found)> {
    let snapshot = Snapshot::open(&slot.snapshot())?;
    let known = folders_of(snapshot.entries.keys().map(Path::new));
    let tree = Tree::at(&slot.files())?;
    // Only here, where nothing runs that could swap a folder for a link.
    let enters = |name: &Path| {
        reset_mode(&tree.root.join(name));
        known.contains(name.as_os_str())
    };
    reset_mode(&tree.root);
    let found = walk(&tree, Path::new(""), enters, cancel)?;
    Ok((snapshot, found))
}

/// Takes back what the last child did to a folder's rights.
#[cfg_attr(not(unix), allow(unused_variables))]
fn reset_mode(folder: &Path) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        const USUAL: u32 = 0o755;
        let differs =
            |it: std::fs::Metadata| it.is_dir() && it.permissions().mode() & 0o777 != USUAL;
        if folder.symlink_metadata().is_ok_and(differs) {
            // If this fails, so does what needed it.
            _ = std::fs::set_permissions(folder, PermissionsExt::from_mode(USUAL));
        }
    }
}

impl Filling {
    /// The result blocks.
    fn prepare(
        slot: &Arc<Slot>,
        source: &Source,
        listing: Listing,
        config: &Arc<Config>,
        cancel: &CancellationToken,
    ) -> impl FnOnce() -> io::Result<Self> + use<> {
        let (slot, source, config, cancel) =
            (slot.clone(), source.clone(), config.clone(), cancel.clone());
        move || {
            let screen = Arc::new(Screen::of(&source, &config));
            let (from, to) = (Tree::at(&source.files)?, Tree::at(&slot.files())?);
            let contents = screen.choose(listing, &from.root);
            Ok(Self { slot, source, screen, contents, from, to, cancel })
        }
    }

    /// Build output comes first. What the user edits meanwhile is then newer than it.
    fn start(
        self,
        (mut snapshot, found): (Snapshot, Found),
        is_sealed: bool,
    ) -> io::Result<(Record, Vec<Layer>)> {
        let Self { contents, from, to, cancel, .. } = &self;
        let mut layers = Vec::new();
        if is_sealed {
            let top = self.source.layers_on_disk(&contents.layers);
            let withheld = self.screen.for_layers(&top);
            layers = layers::freeze(&top, &contents.layers, &self.slot.layers(), &withheld)?;
        }
        let (ignored, files) =
            (from.stat_all(&contents.ignored, cancel)?, from.stat_all(&contents.files, cancel)?);
        mirror::prune(to, &found, ignored.iter().chain(&files).map(|it| it.0))?;
        let plainly = || copy_layers(&self.slot, &self.source, &self.screen, &contents.layers);
        let plain_since = if is_sealed { None } else { Some(plainly()?) };
        let present = found.files.iter().map(|(name, stat)| (name.as_path(), *stat));
        let mirror = self.mirror(&snapshot, present);
        let ignored = mirror.run(&ignored, Purpose::StartIgnored)?;
        let files = mirror.run(&files, Purpose::Start)?;
        contents.submodules.iter().try_for_each(|name| to.make_folder(name))?;

        let tracked = &contents.files[..contents.tracked];
        let hides_tracked =
            contents.is_denied_tracked || files.withheld.iter().any(|it| tracked.contains(it));
        let record = Record {
            seen_at: self.source.seen_at.clone(),
            repository: self.source.repository(),
            // A commit may hold any secret that the files no longer do.
            has_history: !hides_tracked
                && !self.source.is_sent_away
                && match &self.source.origin {
                    Origin::Checkout(_) => true,
                    Origin::Copy(parent) => parent.record().has_history,
                },
            layers: stored(&contents.layers),
            plain_since,
            submodules: stored(&contents.submodules),
            ignored: stored(ignored.entries.iter().map(|it| &it.0)),
            withheld: stored(self.withheld([files.withheld, ignored.withheld].concat())),
        };
        let mut entries = files.entries;
        entries.extend(ignored.entries);
        snapshot.replace(entries)?;
        Ok((record, layers))
    }

    fn refresh(self, record: Record, changed: &[PathBuf]) -> io::Result<Record> {
        let Self { contents, from, to, cancel, .. } = &self;
        let mut snapshot = Snapshot::open(&self.slot.snapshot())?;
        let files = from.stat_all(&contents.files, cancel)?;
        let wanted: HashSet<&Path> = files.iter().map(|it| it.0).collect();
        let mut ignored: HashSet<_> = paths(&record.ignored).into_iter().collect();
        ignored.retain(|name| !wanted.contains(name.as_path()));
        let had =
            snapshot.entries.keys().map(Path::new).chain(changed.iter().map(PathBuf::as_path));
        for name in had.filter(|it| !wanted.contains(it) && !ignored.contains(*it)) {
            mirror::delete(to, name)?;
        }
        for folder in folders_of(wanted.iter().copied()) {
            to.make_folder(Path::new(folder))?;
        }
        let present = to.stat_all(&contents.files, cancel)?;
        let mut files =
            self.mirror(&snapshot, present.into_iter()).run(&files, Purpose::Refresh)?;
        let kept = ignored.iter().filter_map(|name| Some((name.into(), *snapshot.entry(name)?)));
        files.entries.extend(kept);
        snapshot.replace(files.entries)?;
        let withheld = self.withheld([paths(&record.withheld), files.withheld].concat());
        Ok(Record { ignored: stored(ignored), withheld: stored(withheld), ..record })
    }

    fn mirror<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        present: impl Iterator<Item = (&'a Path, Stat)>,
    ) -> Mirror<'a> {
        let Self { from, to, screen, cancel, .. } = self;
        let present = present.map(|(name, stat)| (name.as_os_str(), stat)).collect();
        Mirror { from, to, snapshot, screen, present, cancel }
    }

    /// With the denied ones, and those that an isolated parent lacks itself.
    fn withheld(&self, mut names: Vec<PathBuf>) -> Vec<PathBuf> {
        names.extend(self.contents.denied.iter().cloned());
        if let Origin::Copy(parent) = &self.source.origin {
            names.extend(parent.withheld());
        }
        names.sort();
        names.dedup();
        names
    }
}
