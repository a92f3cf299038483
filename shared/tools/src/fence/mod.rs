//! A sandbox on the user's own files, and what it keeps from commands there.

mod changed;
pub(crate) mod git;
mod placeholder;
mod planted;
mod restore_point;
mod rights;
pub(crate) mod slot;
mod survey;
mod watch;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use coddy_catalog::Rules;
use coddy_config::{Config, RealPath, canonical, checkout_of};

use self::placeholder::Placeholder;
pub use self::restore_point::RestorePoint;
use self::slot::Slot;
use self::survey::{Survey, Ward};
pub use self::watch::{AtWork, Found};
use crate::sandbox::{Layout, Mount, Sandbox};
use crate::workspace::entries;
use crate::{Access, Workspace};

/// Under one home, at a time.
const MAX_SANDBOXES: usize = 1_024;
/// A folder's time says nothing about a change that came within the same tick of its clock.
const CLOCK_TICK: Duration = Duration::from_secs(2);
const ATTRIBUTES: &str = "/.gitattributes";

pub struct Fence {
    pub sandbox: Arc<Sandbox>,
    workspace: Arc<Workspace>,
    /// The folders that commands see: the workspace, its checkout and that one's git folders.
    shown: Vec<PathBuf>,
    /// A mount holds only as long as the file under it is the same.
    mounted: BTreeMap<(Ward, PathBuf), Identity>,
    /// The masked paths of which git has been asked whether it tracks them.
    looked_up: HashSet<PathBuf>,
    /// What commands find at [`ATTRIBUTES`].
    attributes: File,
    top_folder: TopFolder,
    placeholders: Vec<Placeholder>,
    _scratch: Slot,
}

/// Tells a file from another that has taken its name.
type Identity = (u64, Option<SystemTime>);

#[derive(Default)]
struct TopFolder {
    modified: Option<SystemTime>,
    /// Each name with its inode.
    entries: HashSet<(OsString, u64)>,
}

impl Fence {
    /// Why no list of guarded paths would make this workspace safe, if that is so.
    pub fn objection(workspace: &Workspace, config: &Config) -> Option<&'static str> {
        let root = workspace.root();
        if holds_users_home(root, config) {
            return Some("the workspace holds your home folder; open a project's folder instead");
        }
        (workspace.writing(root) != Access::Ordinary)
            .then_some("the workspace holds agent configuration; open a project's folder instead")
    }

    /// Sees to what a process that has died left in the workspace.
    pub async fn recover(workspace: &Workspace, config: &Arc<Config>) {
        if RestorePoint::recover(workspace.root(), config).await {
            for place in
                workspace.guarded_places().iter().filter(|it| it.starts_with(workspace.root()))
            {
                if let Ok(Some(placeholder)) = Placeholder::for_place(place) {
                    placeholder.release();
                }
            }
        }
    }

    /// Nothing is guarded before [`Self::survey`].
    pub async fn start(
        workspace: Arc<Workspace>,
        is_read_only: bool,
        config: &Arc<Config>,
    ) -> io::Result<Self> {
        let root = workspace.root().to_owned();
        if !is_read_only && needs_roots_powers(&root) {
            return Err(io::Error::other(
                "the workspace is another user's, and in a sandbox root cannot change it; run \
                 coddy as its owner",
            ));
        }
        let (mut around, mut borrowed) = (Vec::new(), Vec::new());
        if let Some(top) = checkout_of(&root).filter(|top| !holds_users_home(top, config)) {
            around.push(top.to_owned());
            around.extend(git::own_folders(top).into_iter().filter(|it| !it.starts_with(top)));
            borrowed = git::alternates(top);
            borrowed.retain(|store| !around.iter().any(|folder| store.starts_with(folder)));
            around.retain(|folder| *folder != root);
        }
        let scratch = Slot::free(&config.home.dir.join("sandboxes"), MAX_SANDBOXES).next();
        let scratch = scratch.ok_or_else(|| io::Error::other("too many sandboxes are open"))??;
        let mount = |path: &PathBuf| Mount { source: canonical(path), at: path.clone() };
        let for_git = Mount { source: scratch.dir.join("attributes"), at: ATTRIBUTES.into() };
        let mut attributes = File::create(&for_git.source)?;
        let users = git::users_attributes(&config.home).unwrap_or_default();
        attributes.write_all(config.secrets.redact(&users).as_bytes())?;
        let layout = Layout {
            files: root.clone(),
            seen_at: root.clone(),
            read_only: around.iter().chain(&borrowed).map(mount).chain([for_git]).collect(),
            variables: vec![
                ("GIT_CONFIG_COUNT", "1"),
                ("GIT_CONFIG_KEY_0", "core.attributesFile"),
                ("GIT_CONFIG_VALUE_0", ATTRIBUTES),
            ],
            scratch: scratch.dir.real_path()?,
            is_read_only,
            ..Layout::default()
        };
        Ok(Self {
            sandbox: Sandbox::start(layout, config).await?,
            shown: around.into_iter().chain([root]).collect(),
            mounted: BTreeMap::new(),
            looked_up: HashSet::new(),
            attributes,
            top_folder: TopFolder::default(),
            placeholders: Vec::new(),
            _scratch: scratch,
            workspace,
        })
    }

    /// Looks through all that commands see, and guards what it finds.
    pub async fn survey(&mut self, rules: &Arc<Rules>, config: &Arc<Config>) -> io::Result<()> {
        self.mounted.retain(|(_, path), was| identity(path) == Some(*was));
        let root = self.workspace.root();
        let guarded = self.workspace.guarded_places();
        if !self.sandbox.layout().is_read_only {
            for place in guarded.iter().filter(|place| place.starts_with(root)) {
                let is_held = |it: &Placeholder| place.starts_with(&it.path) && it.path.exists();
                if !self.placeholders.iter().any(is_held) {
                    self.placeholders.extend(Placeholder::for_place(place)?);
                }
            }
        }
        self.top_folder.news(root);
        let (mut survey, starts) = (self.new_survey(rules, config), self.shown.clone());
        let held = Vec::from_iter(self.placeholders.iter().map(|it| it.path.clone()));
        let found = tokio::task::spawn_blocking(move || {
            guarded.iter().chain(&held).for_each(|place| survey.fix(place));
            survey.mask_sockets();
            survey.walk_all(&starts).map(|()| survey.found)
        });
        self.mount(found.await??).await
    }

    /// Before each command: sees to what has been replaced, is new in the top folder, or is among
    /// the `written` paths.
    pub async fn check(
        &mut self,
        mut written: Vec<PathBuf>,
        rules: &Arc<Rules>,
        config: &Arc<Config>,
    ) -> io::Result<()> {
        if self.mounted.iter().any(|((_, path), was)| identity(path) != Some(*was)) {
            return self.survey(rules, config).await;
        }
        written.extend(self.top_folder.news(self.workspace.root()));
        written.retain(|path| path.starts_with(self.workspace.root()));
        if written.is_empty() {
            return Ok(());
        }
        let mut survey = self.new_survey(rules, config);
        let found =
            tokio::task::spawn_blocking(move || survey.walk_all(&written).map(|()| survey.found));
        self.mount(found.await??).await
    }

    /// Masks the history of each repository that tracks a masked file, since it holds that too.
    pub async fn mask_histories(&mut self, config: &Arc<Config>) -> io::Result<()> {
        let masked = self.mounted.keys().filter(|(ward, _)| *ward == Ward::Masked);
        let new = Vec::from_iter(masked.map(|it| &it.1).filter(|it| !self.looked_up.contains(*it)));
        if new.is_empty() {
            return Ok(());
        }
        let (stores, new) = (git::stores_that_hold(&new, config).await, new.into_iter().cloned());
        let new = Vec::from_iter(new.chain(stores.clone()));
        self.mount(stores.into_iter().map(|store| (Ward::Masked, store)).collect()).await?;
        self.looked_up.extend(new);
        Ok(())
    }

    /// Makes further paths read-only.
    pub async fn fix(
        &mut self,
        paths: &[PathBuf],
        rules: &Arc<Rules>,
        config: &Arc<Config>,
    ) -> io::Result<()> {
        let mut survey = self.new_survey(rules, config);
        paths.iter().for_each(|path| survey.fix(path));
        self.mount(survey.found).await
    }

    /// What no command can change.
    pub fn fixed(&self) -> Vec<PathBuf> {
        let fixed = self.mounted.keys().filter(|(ward, _)| *ward != Ward::Pinned);
        fixed.map(|(_, path)| path.clone()).collect()
    }

    /// Removes the placeholders. No command may run until the next [`Self::survey`].
    pub fn rest(&mut self) {
        for placeholder in self.placeholders.drain(..) {
            let path = placeholder.path.clone();
            if placeholder.release() {
                self.mounted.retain(|(_, mounted), _| !mounted.starts_with(&path));
            }
        }
    }

    fn new_survey(&self, rules: &Arc<Rules>, config: &Arc<Config>) -> Survey {
        Survey::new(&self.workspace, &self.shown, rules, config)
    }

    async fn mount(&mut self, mut found: BTreeSet<(Ward, PathBuf)>) -> io::Result<()> {
        let masked = found.iter().chain(self.mounted.keys()).filter(|it| it.0 == Ward::Masked);
        let masked = BTreeSet::from_iter(masked.map(|(_, path)| path.clone()));
        let is_read_only = self.sandbox.layout().is_read_only;
        found.retain(|entry @ (ward, path)| {
            let is_hidden = path.ancestors().skip(1).any(|above| masked.contains(above));
            let is_needed = *ward == Ward::Masked || !is_read_only;
            is_needed && !is_hidden && !self.mounted.contains_key(entry)
        });
        if self.mounted.len() + found.len() > survey::MAX_WARDS {
            return Err(survey::too_many_wards());
        }
        let attributes =
            git::attributes(found.iter().filter(|it| it.0 == Ward::Masked).map(|it| &it.1));
        self.attributes.write_all(attributes.as_bytes())?;
        for ward in [Ward::Pinned, Ward::ReadOnly, Ward::Masked] {
            // Looked at first, so that a file which is replaced meanwhile is noticed later.
            let known = |(_, path): &(Ward, PathBuf)| Some((path.clone(), identity(path)?));
            let new = BTreeMap::from_iter(found.iter().filter(|it| it.0 == ward).filter_map(known));
            let paths = Vec::from_iter(new.keys().cloned());
            match ward {
                _ if paths.is_empty() => {}
                Ward::Pinned => self.sandbox.pin(&paths).await?,
                Ward::ReadOnly => self.sandbox.make_read_only(&paths).await?,
                Ward::Masked => self.sandbox.mask(&paths).await?,
            }
            self.mounted.extend(new.into_iter().map(|(path, it)| ((ward, path), it)));
        }
        Ok(())
    }
}

impl TopFolder {
    /// The entries that have come, or were replaced, since the last look.
    fn news(&mut self, root: &Path) -> Vec<PathBuf> {
        let modified = root.metadata().and_then(|it| it.modified()).ok();
        if modified.is_some() && modified == self.modified {
            return Vec::new();
        }
        self.modified = modified.filter(|it| it.elapsed().is_ok_and(|age| age > CLOCK_TICK));
        #[cfg(unix)]
        let inode = std::os::unix::fs::DirEntryExt::ino;
        #[cfg(not(unix))]
        let inode = |_: &std::fs::DirEntry| 0;
        let now = HashSet::from_iter(entries(root).map(|it| (it.file_name(), inode(&it))));
        let news = now.difference(&self.entries).map(|(name, _)| root.join(name)).collect();
        self.entries = now;
        news
    }
}

fn identity(path: &Path) -> Option<Identity> {
    let found = path.symlink_metadata().ok()?;
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&found);
    #[cfg(not(unix))]
    let inode = 0;
    Some((inode, found.created().ok()))
}

/// Whether coddy runs as root, and can write in `folder` only by its capabilities.
fn needs_roots_powers(folder: &Path) -> bool {
    #[cfg(unix)]
    let is_foreign = |it: std::fs::Metadata| {
        use std::os::unix::fs::MetadataExt;
        let writers = if it.gid() == rustix::process::getegid().as_raw() { 0o020 } else { 0o002 };
        rustix::process::geteuid().is_root() && it.uid() != 0 && it.mode() & writers == 0
    };
    #[cfg(not(unix))]
    let is_foreign = |_| false;
    folder.metadata().is_ok_and(is_foreign)
}

fn holds_users_home(folder: &Path, config: &Config) -> bool {
    let home = config.home.user.as_deref().map(canonical);
    folder.parent().is_none() || home.is_some_and(|home| home.starts_with(folder))
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    #[tokio::test]
    async fn no_sandbox_starts_past_the_limit() {
        let mut files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
        files.current = files.current.map(|it| it.max(4 * MAX_SANDBOXES as u64));
        rustix::process::setrlimit(rustix::process::Resource::Nofile, files).unwrap();
        let fixture = Fixture::new();
        let crate::Context { workspace, config, .. } = &fixture.context;
        let _held = Vec::from_iter(Slot::free(&config.home.dir.join("sandboxes"), 1_024));
        let error = Fence::start(workspace.clone(), true, config).await.err().unwrap();
        assert_eq!(error.to_string(), "too many sandboxes are open");
    }
}
