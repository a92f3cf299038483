//! The receiver's end: `<home>/worktrees/received-<project>/`, with a git checkout that follows what is sent.
//!
//! Every coddy on the machine shares it. Whoever changes it holds its lock alone, and whoever copies it
//! holds that with others. A kill at any moment leaves what the next one can mend.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use coddy_config::atomic::{self, Durability, Locked};
use coddy_config::{Config, is_older};
use coddy_store::{ChangeSet, StoredPath};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{BUCKETS, Inbox, Label, Listed, Revision, invalid, paths, setup};
use crate::copy::{self, blocking, mirror};
use crate::git::{Git, Listing};
use crate::sandbox::KeptCaches;
use crate::snapshot::{Tree, remove};
use crate::spare::{Spare, SpareKind};
use crate::workspace::entries;

const PREFIX: &str = "received-";
const LOCK: &str = "lock";
/// What the checkout was last made ready for. It is missing while that changes.
const READY: &str = "ready.json";
/// Its files once it was ready, so that no copy has to ask git for them.
const LISTING: &str = "listing";
const BUCKET_LIST: &str = "buckets.json";
/// The paths that may be neither as they were nor as the list says.
const UNSURE: &str = "unsure.json";
/// What the last setup that succeeded went by.
const SET_UP: &str = "setup.json";
const MAX_UNUSED: Duration = Duration::from_secs(14 * 24 * 60 * 60);
const MAX_NAMED: usize = 10;
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
/// Of one project in one process. A host that made a thousand copies at once would answer nobody.
pub(super) const MAX_AT_ONCE: usize = 8;

/// The connection to the sender, as a depot needs it.
#[async_trait::async_trait]
pub trait Supplier: Send {
    /// Brings into `inbox` those of `digests` that it lacks.
    async fn fetch(&mut self, digests: Vec<String>, inbox: &mut Inbox) -> Result<(), String>;
    /// Says what takes the time.
    async fn tell(&mut self, what: String) -> Result<(), String>;
    /// Resolves, with the reason, when the sender no longer waits.
    async fn gone(&mut self) -> String;
}

/// While this lives, the checkout stays as it is.
pub struct Depot {
    dir: PathBuf,
    pub checkout: PathBuf,
    _lock: Locked,
    _turn: Arc<OwnedSemaphorePermit>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Bucket {
    digest: String,
    files: Vec<Listed>,
}

impl Depot {
    /// `project` is the sender's own path of it.
    pub async fn prepare(
        project: &Path,
        label: &Label,
        supplier: &mut dyn Supplier,
        config: &Arc<Config>,
    ) -> Result<Self, String> {
        let turn = tokio::select! {
            biased;
            turn = turns_of(project, config).acquire_owned() => turn.map_err(|it| it.to_string())?,
            why = supplier.gone() => return Err(why),
        };
        let turn = Arc::new(turn);
        let shared = Self::lock(project, File::try_lock_shared, &turn, supplier, config).await?;
        if shared.is_ready_for(label) {
            return Ok(shared);
        }
        drop(shared);
        let depot = Self::lock(project, File::try_lock, &turn, supplier, config).await?;
        if !depot.is_ready_for(label) {
            remove(&depot.dir.join(READY)).map_err(text)?;
            let buckets = depot.follow(&label.root, supplier, config).await?;
            let info = depot.checkout.join(".git/info");
            fs::create_dir_all(&info)
                .and_then(|()| fs::write(info.join("exclude"), &label.ignore_rules))
                .map_err(text)?;
            if let Some(line) = &label.setup {
                depot.set_up((line, &label.root), &buckets, supplier, config).await?;
            }
            let listing = Listing::of(&depot.checkout, config).await?.encode();
            atomic::replace(&depot.dir.join(LISTING), &listing, Durability::Lazy).map_err(text)?;
            depot.write(READY, label).map_err(text)?;
        }
        Ok(depot)
    }

    pub fn listing(&self) -> Option<Listing> {
        // A power cut can leave the file empty, which must not pass for a project without files.
        Listing::decode(&fs::read(self.dir.join(LISTING)).ok().filter(|it| !it.is_empty())?)
    }

    /// What its setup has downloaded.
    pub fn caches(&self) -> KeptCaches {
        KeptCaches { folder: self.dir.join("caches"), is_filled: false }
    }

    /// Asks again and again, since a thread that waited for the lock would be missed by its holder.
    async fn lock(
        project: &Path,
        try_lock: fn(&File) -> Result<(), TryLockError>,
        turn: &Arc<OwnedSemaphorePermit>,
        supplier: &mut dyn Supplier,
        config: &Config,
    ) -> Result<Self, String> {
        let digest = coddy_store::digest(project.as_os_str().as_encoded_bytes());
        // The nodes of a cluster may share a home, and differ in what they can run.
        let name = format!("{PREFIX}{}-{}", std::env::consts::ARCH, &digest[..12]);
        let dir = copy::folder_of_all(config).join(name);
        let title = project.file_name().unwrap_or_default().to_string_lossy();
        let title = title.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "-");
        if !dir.exists() {
            remove_unused(config);
        }
        atomic::create_private_dir(&dir).map_err(text)?;
        let file = atomic::open_private_log(&dir.join(LOCK)).map_err(text)?;
        let mut pause = Duration::from_millis(1);
        loop {
            match try_lock(&file) {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => {
                    return Err(format!("cannot lock {}: {error}", dir.display()));
                }
                Err(TryLockError::WouldBlock) => tokio::select! {
                    () = tokio::time::sleep(pause) => pause = LONGEST_PAUSE.min(pause * 2),
                    why = supplier.gone() => return Err(why),
                },
            }
        }
        _ = file.set_modified(SystemTime::now());
        Ok(Self {
            checkout: dir.join("files").join(title),
            dir,
            _lock: Locked(file),
            _turn: turn.clone(),
        })
    }

    fn is_ready_for(&self, label: &Label) -> bool {
        self.read::<Label>(READY).as_ref() == Some(label) && self.has_git()
    }

    fn has_git(&self) -> bool {
        self.checkout.join(".git/HEAD").exists()
    }

    /// Makes the checkout hold the parcel with this root, as its only commit.
    async fn follow(
        &self,
        root: &str,
        supplier: &mut dyn Supplier,
        config: &Arc<Config>,
    ) -> Result<Vec<Bucket>, String> {
        let known = self.read::<Vec<Bucket>>(BUCKET_LIST);
        let had = match known.filter(|it| it.len() == BUCKETS && self.has_git()) {
            Some(had) => had,
            None => self.start_afresh(config).await?,
        };
        let mut inbox = Inbox::new(self.dir.join("inbox")).map_err(text)?;
        supplier.fetch(vec![root.into()], &mut inbox).await?;
        let digests: Vec<String> = parse(root, &inbox)?;
        if digests.len() != BUCKETS {
            return Err(text(invalid("the list of files is not understood")));
        }
        let changed = digests.iter().zip(&had).filter(|(now, had)| **now != had.digest);
        supplier.fetch(changed.map(|(now, _)| now.clone()).collect(), &mut inbox).await?;
        let bucket = |(digest, had): (String, &Bucket)| match digest == had.digest {
            true => Ok(had.clone()),
            false => parse(&digest, &inbox).map(|files| Bucket { digest, files }),
        };
        let buckets = digests.into_iter().zip(&had).map(bucket).collect::<Result<Vec<_>, _>>()?;

        let revisions = differences(&had, &buckets, self.read(UNSURE).unwrap_or_default());
        if revisions.is_empty() && had.iter().all(|it| !it.digest.is_empty()) {
            return Ok(buckets);
        }
        self.find_moved(&revisions, &had, &mut inbox).map_err(text)?;
        let wanted = revisions.iter().filter_map(|it| it.digest().cloned());
        supplier.fetch(wanted.collect(), &mut inbox).await?;
        let changes = Revision::to_apply(&revisions, &inbox).map_err(text)?;
        self.write(UNSURE, &Vec::from_iter(revisions.iter().map(|it| &it.path))).map_err(text)?;
        let (checkout, applied) = (self.checkout.clone(), changes.clone());
        blocking(move || mirror::apply(&Tree::at(&checkout)?, &applied)).await?;
        self.commit(&changes, config).await?;
        self.write(BUCKET_LIST, &buckets)
            .and_then(|()| remove(&self.dir.join(UNSURE)))
            .map_err(text)?;
        Ok(buckets)
    }

    async fn start_afresh(&self, config: &Arc<Config>) -> Result<Vec<Bucket>, String> {
        let (dir, checkout) = (self.dir.clone(), self.checkout.clone());
        blocking(move || {
            [BUCKET_LIST, SET_UP, UNSURE, "files"]
                .iter()
                .try_for_each(|it| remove(&dir.join(it)))?;
            fs::create_dir_all(&checkout)
        })
        .await?;
        self.git(config).run(&["init", "--quiet", "--template=", "--initial-branch=main"]).await?;
        // This machine's own rules would hide a child's new files.
        self.git(config).run(&["config", "core.excludesFile", ""]).await?;
        Ok(vec![Bucket::default(); BUCKETS])
    }

    /// A file that was renamed or copied is here already.
    fn find_moved(
        &self,
        revisions: &[Revision],
        had: &[Bucket],
        inbox: &mut Inbox,
    ) -> io::Result<()> {
        let mut wanted = HashSet::<_>::from_iter(revisions.iter().filter_map(Revision::digest));
        let tree = Tree::at(&self.checkout)?;
        for Listed(path, ..) in
            had.iter().flat_map(|it| &it.files).filter(|it| wanted.remove(&it.2))
        {
            let path = path.to_path();
            if let Some(Ok(bytes)) = tree.stat(&path).map(|stat| tree.read(&path, &stat)) {
                inbox.put(&bytes)?;
            }
        }
        Ok(())
    }

    /// By name, so that a file which the sender tracks is tracked here, even if a rule ignores it.
    async fn commit(&self, changes: &ChangeSet, config: &Arc<Config>) -> Result<(), String> {
        let git = self.git(config);
        // Only a git that was killed can have left these.
        for lock in [".git/index.lock", ".git/HEAD.lock", ".git/refs/heads/main.lock"] {
            remove(&self.checkout.join(lock)).map_err(text)?;
        }
        for (is_there, how) in [(false, "--force-remove"), (true, "--add")] {
            let paths =
                changes.iter().filter(|it| it.after.is_some() == is_there).map(|it| &it.path);
            let names = Vec::from_iter(
                paths.flat_map(|it| [it.as_os_str().as_encoded_bytes(), b"\0"].concat()),
            );
            if !names.is_empty() {
                let command = [
                    "-c",
                    "core.safecrlf=false",
                    "update-index",
                    how,
                    "--replace",
                    "-z",
                    "--stdin",
                ];
                git.bytes(&command, &names, &[0]).await?;
            }
        }
        let tree = git.run(&["write-tree"]).await?;
        let author = ["-c", "user.name=coddy", "-c", "user.email=coddy@localhost"];
        let command = ["commit-tree", "--no-gpg-sign", "-m", "The project as it was sent", &tree];
        let commit = git.run(&[&author[..], &command].concat()).await?;
        git.run(&["update-ref", "HEAD", &commit]).await.map(drop)
    }

    async fn set_up(
        &self,
        (line, root): (&str, &str),
        buckets: &[Bucket],
        supplier: &mut dyn Supplier,
        config: &Arc<Config>,
    ) -> Result<(), String> {
        let inputs = Some(setup::inputs(line, buckets.iter().flat_map(|it| &it.files)));
        if self.read(SET_UP) == inputs {
            return Ok(());
        }
        remove(&self.dir.join(SET_UP)).map_err(text)?;
        supplier.tell(format!("running its setup: {line}")).await?;
        let (caches, scratch) = (KeptCaches { is_filled: true, ..self.caches() }, self.dir.clone());
        tokio::select! {
            ended = setup::run(line, &self.checkout, (scratch, caches), config) => ended?,
            why = supplier.gone() => return Err(why),
        }
        // Otherwise a child would be checked against a lock file that the user does not have.
        let rewritten = self.git(config).fields(&["ls-files", "-z", "--modified"]).await?;
        if !rewritten.is_empty() {
            let names = coddy_config::text::some_of(rewritten.iter().cloned(), MAX_NAMED);
            supplier.tell(format!("its setup changed {names}, which is taken back")).await?;
            self.write(UNSURE, &rewritten).map_err(text)?;
            self.follow(root, supplier, config).await?;
        }
        self.write(SET_UP, &inputs).map_err(text)
    }

    fn git(&self, config: &Arc<Config>) -> Git {
        // Its settings are ours, so there are no programs to look for.
        Git { may_run_own_programs: true, ..Git::at(&self.checkout, config) }
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.dir.join(name)).ok()?).ok()
    }

    fn write(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        atomic::replace(&self.dir.join(name), &serde_json::to_vec(value)?, Durability::Lazy)
    }
}

fn turns_of(project: &Path, config: &Config) -> Arc<Semaphore> {
    static ALL: Mutex<BTreeMap<[PathBuf; 2], Weak<Semaphore>>> = Mutex::new(BTreeMap::new());
    let mut all = ALL.lock();
    all.retain(|_, turns| turns.strong_count() > 0);
    let known = all.entry([config.home.dir.clone(), project.into()]).or_default();
    let turns = known.upgrade().unwrap_or_else(|| Arc::new(Semaphore::new(MAX_AT_ONCE)));
    *known = Arc::downgrade(&turns);
    turns
}

/// What turns the files of `had` into those of `now`.
fn differences(had: &[Bucket], now: &[Bucket], unsure: Vec<StoredPath>) -> Vec<Revision> {
    let unsure = HashSet::<_>::from_iter(unsure.iter().map(StoredPath::to_path));
    let (mut revisions, mut gone) = (Vec::new(), unsure.clone());
    for (had, now) in
        had.iter().zip(now).filter(|(had, now)| had.digest != now.digest || !unsure.is_empty())
    {
        let mut before = HashMap::<_, _>::from_iter(paths(&had.files).zip(&had.files));
        for (path, file) in paths(&now.files).zip(&now.files) {
            if gone.remove(&path) | (before.remove(&path) != Some(file)) {
                revisions
                    .push(Revision { path: file.0.clone(), file: Some((file.1, file.2.clone())) });
            }
        }
        gone.extend(before.into_keys());
    }
    revisions.extend(gone.iter().map(|path| Revision { path: path.as_path().into(), file: None }));
    revisions
}

fn all(config: &Config) -> impl Iterator<Item = PathBuf> + use<> {
    let all = entries(&copy::folder_of_all(config));
    all.filter(|it| it.file_name().to_string_lossy().starts_with(PREFIX)).map(|it| it.path())
}

pub(crate) fn spare_depots(config: &Config) -> impl Iterator<Item = Spare> {
    all(config).filter_map(|dir| if_spare(dir, config))
}

/// `None` while a child works from it. Its copies go with it.
fn if_spare(dir: PathBuf, config: &Config) -> Option<Spare> {
    let lock = File::open(dir.join(LOCK)).ok().filter(|it| it.try_lock().is_ok()).map(Locked)?;
    let checkout = entries(&dir.join("files")).next()?.path();
    if copy::is_any_in_use(&checkout, config) {
        return None;
    }
    let (own, config) = (dir.clone(), config.clone());
    let remove = move || {
        let _held = lock;
        remove(&own.join(READY)).and_then(|()| remove(&own.join(BUCKET_LIST)))?;
        copy::remove_all_of(&checkout, &config)?;
        // Someone may be waiting for the lock.
        entries(&own).filter(|it| it.file_name() != LOCK).try_for_each(|it| remove(&it.path()))
    };
    Some(Spare { kind: SpareKind::ReceivedProject, dir, remove: Box::new(remove) })
}

/// The depots of projects that nobody has sent for a long time.
fn remove_unused(config: &Config) {
    let old = all(config).filter(|dir| is_older(&dir.join(LOCK), MAX_UNUSED));
    for depot in old.filter_map(|dir| if_spare(dir, config)) {
        _ = depot.remove();
    }
}

fn parse<T: DeserializeOwned>(digest: &str, inbox: &Inbox) -> Result<T, String> {
    let bytes = inbox.content(digest).and_then(|it| it.read()).map_err(text)?;
    serde_json::from_slice(&bytes)
        .map_err(|error| format!("the list of files is not understood: {error}"))
}

fn text(error: io::Error) -> String {
    error.to_string()
}
