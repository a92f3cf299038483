//! What a copy is made from, and which of its files the copy gets.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_catalog::{Effect, Rules, Tool};
use coddy_config::text::without_bom;
use coddy_config::{Config, canonical};
use coddy_store::WorktreePlace;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Copy, slot};
use crate::PathFilter;
use crate::git::{Listing, Repository, WORKTREES};
use crate::sandbox::Layout;
use crate::snapshot::with_folders;
use crate::workspace::{is_secret, is_surely_cache};

/// Names the secret files that a copy gets all the same, as a `.gitignore` would.
const INCLUDES: &str = ".worktreeinclude";
/// Python trusts what is there by a time in whole seconds, and makes it again in no time.
pub(super) const BYTECODE: &str = "__pycache__";

/// The user's checkout, or the copy of an isolated parent.
#[derive(Clone)]
pub struct Source {
    pub files: PathBuf,
    /// The user's checkout, which is where commands see a sealed copy.
    pub seen_at: PathBuf,
    /// The denied files. It is given paths under `seen_at`.
    pub withheld: PathFilter,
    /// It goes to another agent or machine, so no list lets a secret file in.
    pub is_sent_away: bool,
    /// What the copy's sandbox is to hold besides the copy: mounts, a home and caches.
    pub surroundings: Layout,
    /// The files of a checkout that only coddy changes, and in which all tracked ones are committed.
    pub settled: Option<Arc<Listing>>,
    pub(super) origin: Origin,
}

#[derive(Clone)]
pub(super) enum Origin {
    Checkout(Box<Repository>),
    Copy(Arc<Copy>),
}

/// What a copy is to have. Paths are relative.
#[derive(Default)]
pub(super) struct Contents {
    /// Tracked ones first.
    pub files: Vec<PathBuf>,
    pub tracked: usize,
    pub ignored: Vec<PathBuf>,
    pub layers: Vec<PathBuf>,
    pub submodules: Vec<PathBuf>,
    pub denied: Vec<PathBuf>,
    pub is_denied_tracked: bool,
}

/// Decides what is kept from a copy.
pub(super) struct Screen {
    seen_at: PathBuf,
    denied: PathFilter,
    includes: Gitignore,
    /// coddy's own files, and worktrees, where they lie in the checkout.
    own: Vec<PathBuf>,
    /// Whether the checkout is the user's whole home, of which only the tracked files are a project.
    is_home: bool,
}

/// What a copy is made without.
pub fn denied_files(rules: impl Into<Arc<Rules>>) -> PathFilter {
    let rules = rules.into();
    if !rules.has_paths_for(Tool::Read) {
        return Arc::new(|_| false);
    }
    Arc::new(move |path| rules.on_path(Tool::Read, path).any(|rule| rule.effect == Effect::Deny))
}

impl Source {
    pub fn checkout(repository: Repository, withheld: PathFilter) -> Self {
        let (files, seen_at) = (repository.checkout.clone(), repository.checkout.clone());
        Self::new(Origin::Checkout(Box::new(repository)), files, seen_at, withheld)
    }

    pub fn copy(copy: Arc<Copy>, withheld: PathFilter) -> Self {
        let (files, seen_at) = (copy.files().to_owned(), copy.record().seen_at);
        Self::new(Origin::Copy(copy), files, seen_at, withheld)
    }

    fn new(origin: Origin, files: PathBuf, seen_at: PathBuf, withheld: PathFilter) -> Self {
        let surroundings = Layout::default();
        Self { files, seen_at, withheld, is_sent_away: false, surroundings, settled: None, origin }
    }

    /// The user's git folder.
    pub fn repository(&self) -> PathBuf {
        match &self.origin {
            Origin::Checkout(repository) => repository.common.clone(),
            Origin::Copy(copy) => copy.record().repository,
        }
    }

    /// Where the copy on `branch` would be, for a session that comes from `folder` in here.
    pub fn place_for(&self, branch: &str, folder: &Path, config: &Config) -> WorktreePlace {
        WorktreePlace {
            path: slot::files_of(&self.seen_at, branch, config),
            branch: branch.into(),
            owns_branch: true,
            base: match &self.origin {
                Origin::Checkout(repository) => repository.head.clone(),
                Origin::Copy(_) => String::new(),
            },
            subfolder: folder.strip_prefix(&self.files).unwrap_or(Path::new("")).to_owned(),
            from: folder.to_owned(),
            repository: self.repository(),
            copy_of: Some(self.seen_at.clone()),
        }
    }

    pub(super) async fn list(&self, config: &Arc<Config>) -> Result<Listing, String> {
        match (&self.settled, &self.origin) {
            (Some(listing), _) => Ok(Listing::clone(listing)),
            (None, Origin::Checkout(_)) => Listing::of(&self.files, config).await,
            (None, Origin::Copy(copy)) => copy.list().await,
        }
    }

    /// The files that git does not ignore: those that a copy would get, and the denied ones.
    pub(crate) async fn sort_out(&self, config: &Arc<Config>) -> Result<[Vec<PathBuf>; 2], String> {
        let listing = match &self.origin {
            Origin::Checkout(_) => Listing::without_ignored(&self.files, config).await?,
            Origin::Copy(copy) => {
                let (ignored_files, ignored_folders) = Default::default();
                Listing { ignored_files, ignored_folders, ..copy.list().await? }
            }
        };
        let (source, config) = (self.clone(), config.clone());
        let choose = move || Ok(Screen::of(&source, &config).choose(listing, &source.files));
        super::blocking(choose).await.map(|chosen| [chosen.files, chosen.denied])
    }

    /// The folder under which coddy can read these ignored folders.
    pub(super) fn layers_on_disk(&self, layers: &[PathBuf]) -> PathBuf {
        let Origin::Copy(copy) = &self.origin else { return self.files.clone() };
        let top = |name: &PathBuf| {
            let on_disk = copy.sandbox().on_disk(&self.files.join(name));
            on_disk.ancestors().nth(name.iter().count()).map(Path::to_owned)
        };
        let mut tops = layers.iter().filter_map(top);
        tops.find(|top| *top != self.files).unwrap_or_else(|| self.files.clone())
    }
}

impl Screen {
    pub fn of(source: &Source, config: &Config) -> Self {
        let seen_at = source.seen_at.clone();
        // The user's own list, also for a copy of a copy.
        let list = Some(seen_at.join(INCLUDES)).filter(|it| !source.is_sent_away && it.is_file());
        let list = list.and_then(|it| std::fs::read_to_string(it).ok()).unwrap_or_default();
        let mut includes = GitignoreBuilder::new("");
        for line in without_bom(&list).lines() {
            // git passes over a bad pattern too.
            let _ = includes.add_line(None, line);
        }
        let own = [config.home.dir.clone(), config.sessions_dir(), config.file.clone()];
        let own = own
            .iter()
            .filter_map(|it| canonical(it).strip_prefix(&seen_at).ok().map(Path::to_owned));
        Self {
            denied: source.withheld.clone(),
            includes: includes.build().unwrap_or_else(|_| Gitignore::empty()),
            own: own.filter(|it| it.iter().next().is_some()).chain([WORKTREES.into()]).collect(),
            is_home: config.home.user.iter().any(|home| canonical(home).starts_with(&seen_at)),
            seen_at,
        }
    }

    pub fn is_included(&self, name: &Path) -> bool {
        !self.includes.is_empty()
            && self.includes.matched_path_or_any_parents(name, false).is_ignore()
    }

    pub fn is_denied(&self, name: &Path) -> bool {
        (self.denied)(&self.seen_at.join(name))
    }

    fn is_own(&self, name: &Path) -> bool {
        let begins = |own: &PathBuf| {
            name.as_os_str().as_encoded_bytes().starts_with(own.as_os_str().as_encoded_bytes())
        };
        self.own.iter().any(|own| begins(own) && name.starts_with(own))
    }

    /// For the paths in ignored folders, which lie under `top`.
    pub fn for_layers(self: &Arc<Self>, top: &Path) -> PathFilter {
        let (screen, top) = (self.clone(), top.to_owned());
        Arc::new(move |path| {
            let name = path.strip_prefix(&top).unwrap_or(path);
            screen.is_own(name)
                || screen.is_denied(name)
                || !is_installed(name) && is_secret(path) && !screen.is_included(name)
        })
    }

    pub fn choose(&self, listing: Listing, files: &Path) -> Contents {
        let Listing { tracked, untracked, ignored_files, ignored_folders, submodules } = listing;
        let mut chosen = Contents { submodules, ..Contents::default() };
        let admits = |name: &PathBuf, denied: &mut Vec<PathBuf>| {
            if self.is_own(name) {
                return false;
            }
            let is_denied = self.is_denied(name);
            if is_denied {
                denied.push(name.clone());
            }
            !is_denied
        };
        chosen.files = tracked;
        chosen.files.retain(|name| admits(name, &mut chosen.denied));
        (chosen.tracked, chosen.is_denied_tracked) =
            (chosen.files.len(), !chosen.denied.is_empty());

        let is_wanted = |name: &PathBuf| !self.is_home || self.is_included(name);
        if self.is_home {
            let left_out = untracked.iter().chain(&ignored_files).chain(&ignored_folders);
            let tops = left_out.filter(|it| !is_wanted(it)).filter_map(|it| it.iter().next());
            chosen.denied.extend(HashSet::<_>::from_iter(tops).into_iter().map(PathBuf::from));
        }
        let (mut ignored, mut layers, mut caches) =
            (ignored_files, ignored_folders, HashMap::new());
        for name in untracked.into_iter().filter(is_wanted) {
            // A cache that the user has not told git about is a cache all the same.
            let tracked = &chosen.files[..chosen.tracked];
            let is_cache = |folder: &&Path| {
                *caches.entry(folder.to_path_buf()).or_insert_with(|| {
                    is_surely_cache(&files.join(folder))
                        && !tracked.iter().any(|it| it.starts_with(folder))
                })
            };
            match with_folders(&name).skip(1).filter(is_cache).last() {
                Some(cache) => layers.push(cache.to_owned()),
                None if admits(&name, &mut chosen.denied) => chosen.files.push(name),
                None => {}
            }
        }
        layers.sort();
        layers.dedup_by(|inner, outer| inner.starts_with(outer));
        ignored.retain(|name| !layers.iter().any(|layer| name.starts_with(layer)));
        for names in [&mut ignored, &mut layers] {
            names.retain(|name| {
                is_wanted(name)
                    && !name.iter().any(|it| it == BYTECODE)
                    && admits(name, &mut chosen.denied)
            });
        }
        Contents { ignored, layers, ..chosen }
    }
}

/// A package from a registry is public, whatever its test keys and modules are called.
fn is_installed(name: &Path) -> bool {
    name.iter().any(|part| part == "node_modules" || part == "site-packages")
}
