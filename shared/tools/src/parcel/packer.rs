//! The sender's end: the user's files as they were at one moment, and the work that comes back for them.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use coddy_config::Config;
use coddy_store::{Change, ChangeSet, Content, FileKind, Version};
use tokio_util::sync::CancellationToken;

use super::{
    BUCKETS, Inbox, Label, Listed, MAX_BYTES, MAX_FILES, Revision, Store, bucket_of, invalid, paths,
};
use crate::copy::{Source, blocking, ignore_rules};
use crate::snapshot::threads::{self, FILES_PER_TURN};
use crate::snapshot::{MAX_KEPT_BYTES, Stamp, Stat, Tree, unless_gone, with_folders};
use crate::workspace::is_secret;

/// Reads a file again only when it has changed.
#[derive(Default)]
pub struct Packer(tokio::sync::Mutex<Option<Latest>>);

struct Latest {
    folder: PathBuf,
    begun: Instant,
    parcel: Arc<Parcel>,
    known: Arc<Known>,
}

/// By relative path.
type Known = HashMap<OsString, Packed>;

#[derive(Clone)]
struct Packed {
    stamp: Stamp,
    bucket: usize,
    listed: Listed,
}

pub struct Parcel {
    /// The digest of the list of its buckets.
    root: String,
    ignore_rules: String,
    /// Denied, secret, unreadable or huge.
    pub withheld: Vec<PathBuf>,
    pub store: Arc<Store>,
    buckets: Vec<String>,
}

impl Packer {
    /// The files of `folder`'s checkout as they are now, or a moment later. Callers that wait together
    /// share one parcel, and only one of them has its `source` made.
    pub async fn pack(
        &self,
        folder: &Path,
        source: impl Future<Output = Result<Source, String>>,
        config: &Arc<Config>,
    ) -> Result<Arc<Parcel>, String> {
        let asked = Instant::now();
        let mut latest = self.0.lock().await;
        let same = latest.as_ref().filter(|it| it.folder == folder);
        if let Some(fresh) = same.filter(|it| it.begun > asked) {
            return Ok(fresh.parcel.clone());
        }
        let (begun, source) = (Instant::now(), source.await?);
        let (store, known) = match same {
            Some(same) => (same.parcel.store.clone(), same.known.clone()),
            None => (Arc::new(Store::new(config).map_err(|it| it.to_string())?), Arc::default()),
        };
        let (names, ignore_rules) =
            tokio::try_join!(source.sort_out(config), ignore_rules(&source.files, config))?;
        let (parcel, known) =
            blocking(move || pack(&source.files, names, ignore_rules, store, &known)).await?;
        let (folder, parcel, known) = (folder.to_owned(), Arc::new(parcel), Arc::new(known));
        Ok(latest.insert(Latest { folder, begun, parcel, known }).parcel.clone())
    }
}

fn pack(
    root: &Path,
    [names, mut withheld]: [Vec<PathBuf>; 2],
    ignore_rules: String,
    store: Arc<Store>,
    known: &Known,
) -> io::Result<(Parcel, Known)> {
    let (tree, never) = (Tree::at(root)?, CancellationToken::new());
    let found = tree.stat_all(&names, &never)?;
    let sizes = found.iter().map(|(_, stat)| stat.stamp.size);
    if found.len() > MAX_FILES || sizes.filter(|&it| it <= MAX_KEPT_BYTES).sum::<u64>() > MAX_BYTES
    {
        return Err(io::Error::other(format!(
            "the project has more than {MAX_FILES} files or {} GiB, which is the limit for \
             another machine; have git ignore what need not go",
            MAX_BYTES >> 30
        )));
    }
    let one = |(name, stat): &(&Path, Stat)| match known.get(name.as_os_str()) {
        Some(same) if same.stamp == stat.stamp => Ok(Some(same.clone())),
        _ => pack_file(&tree, name, stat, &store),
    };
    let (mut buckets, mut now) = (vec![Vec::new(); BUCKETS], Known::with_capacity(found.len()));
    let all = threads::map(&found, FILES_PER_TURN, &never, one)?;
    for ((name, _), packed) in found.iter().zip(&all) {
        match packed {
            Some(packed) => buckets[packed.bucket].push((name.as_os_str(), &packed.listed)),
            None => withheld.push(name.into()),
        }
    }
    let keep = |bucket: &mut Vec<(_, &Listed)>| {
        // git lists a file elsewhere once it is tracked.
        bucket.sort_unstable_by_key(|(name, _)| *name);
        store.keep(&serde_json::to_vec(&Vec::from_iter(bucket.iter().map(|it| it.1)))?)
    };
    let buckets = buckets.iter_mut().map(keep).collect::<io::Result<Vec<_>>>()?;
    now.extend(found.iter().zip(all).filter_map(|((name, _), it)| Some((name.into(), it?))));
    let root = store.keep(&serde_json::to_vec(&buckets)?)?;
    withheld.sort();
    Ok((Parcel { root, ignore_rules, withheld, store, buckets }, now))
}

fn pack_file(tree: &Tree, name: &Path, stat: &Stat, store: &Store) -> io::Result<Option<Packed>> {
    let is_secret = !stat.mode.is_link() && is_secret(&tree.root.join(name));
    if is_secret || stat.stamp.size > MAX_KEPT_BYTES {
        return Ok(None);
    }
    let stamp = stat.stamp.if_settled();
    let Some(bytes) = unless_gone(tree.read(name, stat))? else { return Ok(None) };
    let listed = Listed(name.into(), stat.mode.kind(), store.keep(&bytes)?);
    Ok(Some(Packed { stamp, bucket: bucket_of(name), listed }))
}

impl Parcel {
    pub fn label(&self, setup: Option<String>) -> Label {
        Label { root: self.root.clone(), ignore_rules: self.ignore_rules.clone(), setup }
    }

    /// What `revisions` change in these files. The earlier side of each is ours, whatever the other
    /// end had. It fails for a list that no tree could have given. It blocks.
    pub fn changes(&self, revisions: &[Revision], inbox: &Inbox) -> io::Result<ChangeSet> {
        let (mut files, mut changes) = (Files { parcel: self, read: HashMap::new() }, Vec::new());
        for revision in revisions {
            let path = revision.path.to_path();
            if !ChangeSet::admits(&path) || path.as_os_str().as_encoded_bytes().contains(&0) {
                return Err(invalid(format!("{path:?} is no path inside the project")));
            }
            let version = |(kind, digest): (FileKind, String)| {
                self.store.read(&digest).map(|bytes| Version::new(kind, Content::new(bytes)))
            };
            let before = files.at(&path)?.map(version).transpose()?;
            changes.push(Change { path, before, after: revision.version(inbox)? });
        }
        // Below a link, a file would be written wherever that leads. Some disks ignore letter case.
        let folded = |path: &Path| path.to_string_lossy().to_lowercase();
        let written = || changes.iter().filter(|it| it.after.is_some()).map(|it| it.path.as_path());
        let no_folders = HashSet::<_>::from_iter(written().map(folded));
        let named = HashSet::<_>::from_iter(changes.iter().map(|it| it.path.as_path()));
        for path in written() {
            for folder in with_folders(path).skip(1) {
                if no_folders.contains(&folded(folder))
                    || !named.contains(folder) && files.at(folder)?.is_some()
                {
                    return Err(invalid(format!(
                        "{path:?} lies below {folder:?}, which is no folder"
                    )));
                }
            }
        }
        Ok(changes.into_iter().collect())
    }
}

/// Looks paths up in a parcel, and reads each bucket once.
struct Files<'a> {
    parcel: &'a Parcel,
    read: HashMap<usize, HashMap<PathBuf, Listed>>,
}

impl Files<'_> {
    fn at(&mut self, path: &Path) -> io::Result<Option<(FileKind, String)>> {
        let bucket = match self.read.entry(bucket_of(path)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let bytes = self.parcel.store.read(&self.parcel.buckets[*place.key()])?;
                let files: Vec<Listed> = serde_json::from_slice(&bytes)?;
                place.insert(paths(&files).zip(files.iter().cloned()).collect())
            }
        };
        Ok(bucket.get(path).map(|Listed(_, kind, digest)| (*kind, digest.clone())))
    }
}
