//! Making the files of a copy, and its snapshot, the same as those of its source.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use coddy_store::{ChangeSet, Content};
use foldhash::{HashMap, HashSet};
use tokio_util::sync::CancellationToken;

use super::source::{BYTECODE, Screen};
use super::walk::{Found, folders_of};
use crate::snapshot::threads::{self, FILES_PER_TURN};
use crate::snapshot::{Entry, Held, MAX_KEPT_BYTES, Mode, Snapshot, Stamp, Stat, Tree};
use crate::snapshot::{naming, remove, unless_gone, with_folders};
use crate::workspace::is_secret;

/// A larger file that git ignores is left out.
const MAX_IGNORED_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// The copy's build output is the source's, so the source's times keep it warm.
    Start,
    /// The same, for files that never land, of which the snapshot needs only a digest.
    StartIgnored,
    /// The copy's build output is its own, and must not pass for newer than what changes.
    Refresh,
}

pub(super) struct Mirror<'a> {
    pub from: &'a Tree,
    pub to: &'a Tree,
    pub snapshot: &'a Snapshot,
    pub screen: &'a Screen,
    /// What the copy has now.
    pub present: HashMap<&'a OsStr, Stat>,
    pub cancel: &'a CancellationToken,
}

#[derive(Default)]
pub(super) struct Mirrored {
    pub entries: Vec<(OsString, Entry)>,
    /// Secret, unreadable or huge.
    pub withheld: Vec<PathBuf>,
}

impl Mirror<'_> {
    /// The folders of `wanted` must exist.
    pub fn run(&self, wanted: &[(&Path, Stat)], purpose: Purpose) -> io::Result<Mirrored> {
        let one =
            |(name, stat): &(&Path, Stat)| self.file(name, stat, purpose).map_err(naming(name));
        let entries = threads::map(wanted, FILES_PER_TURN, self.cancel, one)?;
        let mut mirrored = Mirrored::default();
        for ((name, _), entry) in wanted.iter().zip(entries) {
            match entry {
                Some(entry) => mirrored.entries.push((name.into(), entry)),
                None => {
                    remove(&self.to.root.join(name))?;
                    mirrored.withheld.push(name.into());
                }
            }
        }
        Ok(mirrored)
    }

    fn file(&self, name: &Path, stat: &Stat, purpose: Purpose) -> io::Result<Option<Entry>> {
        let (known, size) = (self.snapshot.entry(name), stat.stamp.size);
        let is_kept = size <= MAX_KEPT_BYTES && purpose != Purpose::StartIgnored;
        let untouched = known.filter(|known| {
            self.present.get(name.as_os_str()).is_some_and(|now| now.stamp == known.stamp)
                && matches!(known.content, Held::Whole { .. }) == is_kept
                // After a refresh, a file may have a later time than its source.
                && (purpose == Purpose::Refresh
                    || stat.mode.is_link()
                    || known.stamp.modified == stat.stamp.modified)
        });
        if let Some(known) = untouched.filter(|known| known.origin == stat.stamp) {
            return Ok(Some(*known));
        }
        let is_secret = !stat.mode.is_link() && is_secret(&self.from.root.join(name));
        let is_huge = purpose == Purpose::StartIgnored && size > MAX_IGNORED_BYTES;
        if (is_secret || is_huge) && !self.screen.is_included(name) {
            return Ok(None);
        }
        // What the list lets in is judged again each time, since the list may change.
        let origin = if is_secret || is_huge { Stamp::default() } else { stat.stamp.if_settled() };
        let modified = match purpose {
            Purpose::Refresh => SystemTime::now(),
            _ => stat.stamp.modified_at(),
        };
        let (content, written) = if size > MAX_KEPT_BYTES {
            let Some(mut file) = unless_gone(self.from.open(name))? else { return Ok(None) };
            let written = self.to.write(name, (stat.mode, modified), &mut file)?;
            (Held::digest_of(&self.to.version(name, &written)?.content), written)
        } else {
            let Some(bytes) = unless_gone(self.from.read(name, stat))? else { return Ok(None) };
            let content = match is_kept {
                true => self.snapshot.contents.keep(&bytes, known.map(|it| it.content))?,
                false => Held::digest_of(&Content::new(&bytes[..])),
            };
            if let Some(same) = untouched.filter(|it| (it.mode, it.content) == (stat.mode, content))
            {
                return Ok(Some(Entry { origin, ..*same }));
            }
            (content, self.to.write(name, (stat.mode, modified), &mut &bytes[..])?)
        };
        if purpose == Purpose::Refresh {
            forget_bytecode(self.to, name)?;
        }
        Ok(Some(Entry { mode: written.mode, content, stamp: written.stamp.if_settled(), origin }))
    }
}

/// Removes from `tree` whatever is not one of `wanted`, and makes the folders that those need.
pub(super) fn prune<'a>(
    tree: &Tree,
    found: &Found,
    wanted: impl Iterator<Item = &'a Path> + Clone,
) -> io::Result<()> {
    let mut folders = folders_of(wanted.clone());
    let files: HashSet<&OsStr> = wanted.map(Path::as_os_str).collect();
    let unwanted = found.files.iter().map(|it| &it.0).filter(|it| !files.contains(it.as_os_str()));
    unwanted.chain(&found.passed_over).try_for_each(|name| remove(&tree.root.join(name)))?;
    for folder in &found.folders {
        if !folders.remove(folder.as_os_str()) {
            remove(&tree.root.join(folder))?;
        }
    }
    folders.iter().try_for_each(|folder| tree.make_folder(Path::new(folder)))
}

/// Gives `tree` the later side of each change, with the present time.
pub(crate) fn apply(tree: &Tree, changes: &ChangeSet) -> io::Result<()> {
    for change in changes.iter().filter(|change| change.after.is_none()) {
        delete(tree, &change.path)?;
    }
    for change in changes.iter() {
        let (name, Some(after)) = (&change.path, &change.after) else { continue };
        tree.make_folder(name.parent().unwrap_or(Path::new("")))?;
        let mode = Mode::of(after, tree.stat(name).map(|it| it.mode));
        let bytes = after.content.read().map_err(naming(name))?;
        tree.write(name, (mode, SystemTime::now()), &mut &bytes[..]).map_err(naming(name))?;
        forget_bytecode(tree, name)?;
    }
    Ok(())
}

/// With the folders that this leaves empty.
pub(super) fn delete(tree: &Tree, name: &Path) -> io::Result<()> {
    if name.parent().is_some_and(|it| tree.holds_folder(it)) && tree.stat(name).is_some() {
        remove(&tree.root.join(name))?;
        forget_bytecode(tree, name)?;
        for folder in with_folders(name).skip(1) {
            if std::fs::remove_dir(tree.root.join(folder)).is_err() {
                break;
            }
        }
    }
    Ok(())
}

/// Python would miss a change that keeps the size and falls in the same second.
fn forget_bytecode(tree: &Tree, name: &Path) -> io::Result<()> {
    let folder = name.with_file_name(BYTECODE);
    if name.extension().is_none_or(|it| it != "py") || !tree.holds_folder(&folder) {
        return Ok(());
    }
    for entry in std::fs::read_dir(tree.root.join(folder))? {
        let path = entry?.path();
        if path.file_prefix() == name.file_prefix() {
            remove(&path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use coddy_store::{Change, FileKind, Version};

    use super::*;
    use crate::testing::Fixture;

    fn written(path: &str, text: &str) -> Change {
        let after = Some(Version::new(FileKind::File, Content::new(text.as_bytes())));
        Change { path: path.into(), before: None, after }
    }

    #[test]
    fn what_is_applied_is_newer_than_any_build_of_it() {
        let fixture = Fixture::new();
        fixture.file("a.py", "x = 1");
        let [own, other] =
            ["a", "b"].map(|it| fixture.file(&format!("__pycache__/{it}.x.pyc"), ""));
        let built = fixture.file("built", "").metadata().unwrap().modified().unwrap();
        let changes = ChangeSet::from_iter([written("a.py", "x = 2")]);
        apply(&Tree::at(&fixture.path("")).unwrap(), &changes).unwrap();
        assert!(fixture.path("a.py").metadata().unwrap().modified().unwrap() > built);
        assert_eq!([own.exists(), other.exists()], [false, true]);
    }

    #[test]
    fn nothing_is_applied_through_a_link() {
        let fixture = Fixture::new();
        let outside = fixture.file("../outside/a", "theirs");
        fixture.link("file", "../outside/a");
        ["written", "deleted"].iter().for_each(|name| fixture.link(name, "../outside"));
        let deletion = ChangeSet::from_iter([written("deleted/a", "theirs")]).reversed();
        let writes = [written("file", "ours"), written("written/a", "ours")];
        let changes = deletion.iter().cloned().chain(writes).collect();
        apply(&Tree::at(&fixture.path("")).unwrap(), &changes).unwrap();
        assert_eq!(std::fs::read_to_string(outside).unwrap(), "theirs");
        assert_eq!([fixture.text("file"), fixture.text("written/a")], ["ours", "ours"]);
    }
}
