//! The sender's end: the user's files as they were at one moment, and the work that comes back for them.

use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use coddy_config::Config;
use coddy_store::{Change, ChangeSet, Content, FileKind, SessionId, Version};
use foldhash::{HashMap, HashSet};
use tokio_util::sync::CancellationToken;

use super::{
    BUCKETS, Inbox, Label, Listed, MAX_BYTES, MAX_FILES, Revision, Store, bucket_of, invalid, paths,
};
use crate::copy::{Source, blocking, ignore_rules};
use crate::snapshot::{MAX_KEPT_BYTES, Stamp, Stat, Tree, threads, unless_gone, with_folders};
use crate::workspace::is_secret;

const BUCKETS_PER_TURN: usize = 16;

/// Reads a file again only when it has changed.
#[derive(Default)]
pub struct Packer(tokio::sync::Mutex<Option<Latest>>);

struct Latest {
    folder: PathBuf,
    /// Its rules decided what is withheld.
    sender: SessionId,
    begun: Instant,
    parcel: Arc<Parcel>,
    known: Arc<Known>,
}

/// A bucket in which nothing has changed is shared with the parcel before.
type Known = Vec<Arc<Bucket>>;

struct Bucket {
    /// Of its list.
    digest: String,
    /// By relative path.
    files: HashMap<OsString, Packed>,
}

#[derive(Clone)]
struct Packed {
    stamp: Stamp,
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
    /// The files of `folder`'s checkout as they were at some time after `since`. Children of one
    /// `sender` that wait together share one parcel, and only one of them has its `source` made.
    pub async fn pack(
        &self,
        (folder, sender, since): (&Path, &SessionId, Instant),
        source: impl Future<Output = Result<Source, String>>,
        config: &Arc<Config>,
    ) -> Result<Arc<Parcel>, String> {
        let mut latest = self.0.lock().await;
        let same = latest.as_ref().filter(|it| it.folder == folder);
        if let Some(fresh) = same.filter(|it| it.begun >= since && it.sender == *sender) {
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
        Ok(latest
            .insert(Latest { folder, sender: sender.clone(), begun, parcel, known })
            .parcel
            .clone())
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
    let mut sorted = Vec::from_iter((0..BUCKETS).map(|number| (known.get(number), Vec::new())));
    found.iter().for_each(|file| sorted[bucket_of(file.0)].1.push(file));
    let one = |(before, files): &(Option<&Arc<_>>, Vec<&(&Path, Stat)>)| {
        pack_bucket(&tree, files, *before, &store)
    };
    let (now, left_out): (Known, Vec<_>) =
        threads::map(&sorted, BUCKETS_PER_TURN, &never, one)?.into_iter().unzip();
    let buckets = Vec::from_iter(now.iter().map(|bucket| bucket.digest.clone()));
    let root = store.keep(&serde_json::to_vec(&buckets)?)?;
    withheld.extend(left_out.into_iter().flatten());
    withheld.sort();
    Ok((Parcel { root, ignore_rules, withheld, store, buckets }, now))
}

/// With those of `found` that are left out.
fn pack_bucket(
    tree: &Tree,
    found: &[&(&Path, Stat)],
    before: Option<&Arc<Bucket>>,
    store: &Store,
) -> io::Result<(Arc<Bucket>, Vec<PathBuf>)> {
    let unchanged = |name: &Path, stat: &Stat| {
        before?.files.get(name.as_os_str()).filter(|it| it.stamp == stat.stamp)
    };
    if let Some(before) = before.filter(|it| it.files.len() == found.len())
        && found.iter().all(|(name, stat)| unchanged(name, stat).is_some())
    {
        return Ok((before.clone(), Vec::new()));
    }
    let (mut files, mut left_out) = (Vec::<(OsString, _)>::new(), Vec::new());
    for (name, stat) in found {
        let packed = match unchanged(name, stat) {
            Some(same) => Some(same.clone()),
            None => pack_file(tree, name, stat, store)?,
        };
        match packed {
            Some(packed) => files.push((name.into(), packed)),
            None => left_out.push(name.into()),
        }
    }
    // git lists a file elsewhere once it is tracked.
    files.sort_unstable_by(|one, other| one.0.cmp(&other.0));
    let list = serde_json::to_vec(&Vec::from_iter(files.iter().map(|it| &it.1.listed)))?;
    let bucket = Bucket { digest: store.keep(&list)?, files: files.into_iter().collect() };
    Ok((Arc::new(bucket), left_out))
}

fn pack_file(tree: &Tree, name: &Path, stat: &Stat, store: &Store) -> io::Result<Option<Packed>> {
    let is_secret = !stat.mode.is_link() && is_secret(&tree.root.join(name));
    if is_secret || stat.stamp.size > MAX_KEPT_BYTES {
        return Ok(None);
    }
    let stamp = stat.stamp.if_settled();
    let Some(bytes) = unless_gone(tree.read(name, stat))? else { return Ok(None) };
    let listed = Listed(name.into(), stat.mode.kind(), store.keep(&bytes)?);
    Ok(Some(Packed { stamp, listed }))
}

impl Parcel {
    pub fn label(&self, setup: Option<String>) -> Label {
        Label { root: self.root.clone(), ignore_rules: self.ignore_rules.clone(), setup }
    }

    /// What `revisions` change in these files. The earlier side of each is ours, whatever the other
    /// end had. It fails for a list that no tree could have given. It blocks.
    pub fn changes(&self, revisions: &[Revision], inbox: &Inbox) -> io::Result<ChangeSet> {
        let (mut files, mut changes) =
            (Files { parcel: self, read: HashMap::default() }, Vec::new());
        for revision in revisions {
            // In one spelling, since `a/` and `a//b` are compared as text below.
            let path = PathBuf::from_iter(revision.path.to_path().components());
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
