//! The folder that a session works in, and which paths are ordinary from there.

mod caches;
mod in_copy;
mod links;
mod secrets;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_catalog::{AGENT_FOLDERS, COMMON_MCP_FILE, is_agent_configuration};
use coddy_config::{Config, Home, RealPath, checkout_of, without_dots};

use crate::sandbox::Sandbox;
pub use caches::paths_below;
pub(crate) use caches::{is_cache, is_surely_cache, walk_without_caches};
use in_copy::InCopy;
pub(crate) use links::{entries, resolve};
use links::{is_within, links_to};
pub use secrets::is_secret;

const OUTSIDE: Access = Access::Guarded("outside the workspace");
const UNRESOLVED: Access = Access::Guarded("a path that cannot be resolved");
const OWN_FILES: Access = Access::Guarded("coddy's own settings and state");
const SECRETS: Access = Access::Guarded("a file that holds secrets");
const GIT_DATA: Access = Access::Guarded("git's own data");
const AGENT_CONFIGURATION: Access = Access::Guarded("agent configuration");
const TOKEN: Access = Access::Sealed("the host's access token");
const LOGINS: Access = Access::Sealed("the user's logins at MCP servers");
const RECEIPTS: Access = Access::Sealed("the record of what the user has approved");
const READ_ONLY: Access = Access::Sealed("read-only in this copy");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Ordinary,
    /// Asks outside bypass mode. The reason completes "the path is …".
    Guarded(&'static str),
    /// Refused in every mode.
    Sealed(&'static str),
}

#[derive(Debug)]
pub struct Workspace {
    root: PathBuf,
    /// The root as the client spelled it, which is how an editor knows its files.
    opened_as: PathBuf,
    user_home: Option<PathBuf>,
    home: PathBuf,
    token: PathBuf,
    logins: PathBuf,
    /// The places that hold keys: the home, the config file and the home's `.env`.
    private: [PathBuf; 3],
    /// Whether the root is a checkout under `<home>/worktrees`, and so no part of the home.
    is_worktree_in_home: bool,
    sessions: PathBuf,
    /// The user's, and those configured. Links in a project come and go, so these are resolved at each write.
    definition_dirs: Vec<PathBuf>,
    copy: Option<InCopy>,
}

impl Workspace {
    pub fn new(root: &Path, config: &Config) -> io::Result<Self> {
        let opened_as = std::path::absolute(root)?;
        let root = root.real_path()?;
        if !root.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        if root.to_str().is_none() {
            return Err(io::Error::other("its real path is not UTF-8, so it has to be renamed"));
        }
        let real = |path: &Path| links::resolve(path).unwrap_or_else(|_| path.to_owned());
        let home = real(&config.home.dir);
        let config_file = real(&std::path::absolute(&config.file).unwrap_or_else(|_| home.clone()));
        let worktrees = home.join("worktrees");
        let locate = |dir: &String| config.home.locate(dir, &root);
        let users = AGENT_FOLDERS.iter().filter_map(|it| it.users_definitions(&config.home));
        Ok(Self {
            user_home: config.home.user.clone(),
            token: real(&home.join(Home::HOST_TOKEN)),
            logins: real(&home.join(Home::MCP_LOGINS)),
            private: [home.clone(), config_file, real(&home.join(".env"))],
            is_worktree_in_home: root.parent().is_some_and(|it| it.starts_with(&worktrees)),
            sessions: real(&config.sessions_dir()),
            definition_dirs: config.subagents.dirs.iter().map(locate).chain(users).collect(),
            root,
            opened_as,
            home,
            copy: None,
        })
    }

    /// For a session in a copy. `root` is a host path: the sandbox's files, or a folder in them.
    /// Resolved paths stay host paths, and one under [`crate::sandbox::Layout::seen_at`] means
    /// the same path in the copy.
    pub fn in_sandbox(root: &Path, sandbox: &Arc<Sandbox>, config: &Config) -> io::Result<Self> {
        let plain = Self::new(root, config)?;
        let apart = [&plain.home, &plain.sessions].into_iter().chain(&plain.user_home).cloned();
        Ok(Self { copy: Some(InCopy::new(sandbox, apart.collect())), ..plain })
    }

    /// A resolved path as this session's commands see it.
    pub fn seen(&self, path: &Path) -> PathBuf {
        self.sandbox().map_or_else(|| path.to_owned(), |it| it.seen(path))
    }

    /// The user's own path of a resolved one in a copy, by which rules know it.
    pub fn original(&self, path: &Path) -> Option<PathBuf> {
        self.sandbox()?.layout().in_original(path)
    }

    pub(crate) fn sandbox(&self) -> Option<&Arc<Sandbox>> {
        self.copy.as_ref().map(|copy| &copy.sandbox)
    }

    /// Whether a resolved path is in the `/tmp` that only this copy's commands see.
    pub fn is_temporary(&self, path: &Path) -> bool {
        self.copy.as_ref().is_some_and(|copy| copy.is_temporary(path))
    }

    /// Where a resolved path can be opened.
    pub fn on_disk(&self, path: &Path) -> PathBuf {
        self.sandbox().map_or_else(|| path.to_owned(), |it| it.on_disk(path))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Absolute and after links, also for a path that does not exist yet or a dangling link.
    /// `~` expands, and a relative path starts at the root.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let path = self.absolute(path);
        self.copy.as_ref().map_or_else(|| links::resolve(&path), |copy| copy.resolve(&path))
    }

    /// Judges a path both as it was written and after links.
    pub fn reading(&self, path: &Path) -> Access {
        self.resolve(path).map_or(UNRESOLVED, |resolved| self.reading_resolved(path, &resolved))
    }

    /// Judges a path both as it was written and after links.
    pub fn writing(&self, path: &Path) -> Access {
        self.resolve(path).map_or(UNRESOLVED, |resolved| self.writing_resolved(path, &resolved))
    }

    pub(crate) fn reading_resolved(&self, written: &Path, path: &Path) -> Access {
        let holds_secrets = |path: &Path| is_secret(&self.on_disk(path));
        match self.place_of(path) {
            Access::Ordinary if holds_secrets(path) || holds_secrets(&self.absolute(written)) => {
                SECRETS
            }
            access => access,
        }
    }

    /// Judges the resolved `path` by where it lies, whatever it holds.
    fn place_of(&self, path: &Path) -> Access {
        if self.is_token(path) {
            TOKEN
        } else if is_within(path, &self.logins) {
            LOGINS
        } else if self.private_places(path).next().is_some() {
            OWN_FILES
        } else if path.starts_with(&self.root) || self.is_temporary(path) {
            Access::Ordinary
        } else {
            OUTSIDE
        }
    }

    pub(crate) fn writing_resolved(&self, written: &Path, path: &Path) -> Access {
        if self.is_receipt(path) {
            return RECEIPTS;
        }
        if self.copy.as_ref().is_some_and(|copy| copy.is_read_only(path)) {
            return READ_ONLY;
        }
        let reading = self.reading_resolved(written, path);
        if reading != Access::Ordinary || self.is_temporary(path) {
            return reading;
        }
        let written = self.absolute(written);
        let below_root = [&written, path].map(|each| self.relative(each));
        let mut on_the_way = below_root.into_iter().flat_map(Path::ancestors);
        let git = self.root.join(".git");
        if below_root.into_iter().flatten().any(|name| name.eq_ignore_ascii_case(".git"))
            || links_to(&git, 0, path)
            || links_to(&git.join("hooks"), 1, path)
            || self.set_up_for_git().iter().any(|it| is_within(path, it) || links_to(it, 1, path))
        {
            GIT_DATA
        } else if is_within(path, &self.sessions) {
            OWN_FILES
        } else if on_the_way.any(is_agent_configuration) || self.configures_agents(path) {
            AGENT_CONFIGURATION
        } else {
            Access::Ordinary
        }
    }

    /// Like writing. But a link also stands for all that lies behind it.
    pub(crate) fn relocating_resolved(&self, written: &Path, path: &Path) -> Access {
        let holds = |place: &PathBuf| is_within(place, path);
        let may_be_link =
            || !self.on_disk(path).symlink_metadata().is_ok_and(|it| !it.is_symlink());
        match self.writing_resolved(written, path) {
            Access::Ordinary if self.definition_dirs.iter().any(holds) && may_be_link() => {
                AGENT_CONFIGURATION
            }
            access => access,
        }
    }

    /// The hooks path and included settings of the user's checkout. A copy's have no effect on it.
    fn set_up_for_git(&self) -> Vec<PathBuf> {
        let top = checkout_of(&self.root).filter(|_| self.copy.is_none());
        let places = |top| crate::fence::git::configured_places(top, self.user_home.as_deref());
        top.map(places).unwrap_or_default()
    }

    /// What lies in these needs no approval, so what their links lead to is guarded too.
    fn own_folders(&self) -> Vec<PathBuf> {
        let own = [self.home.clone(), self.home.join("workflows")];
        let shared = self.user_home.as_ref().map(|user| user.join(".claude/workflows"));
        own.into_iter().chain(shared).collect()
    }

    /// The places that [`Self::writing`] guards although they may not exist, or have plain names.
    pub(crate) fn guarded_places(&self) -> Vec<PathBuf> {
        let own = self.own_folders();
        let folders = own.iter().chain(&self.definition_dirs);
        let linked =
            folders.flat_map(|it| entries(it)).map(|it| it.path()).filter(|it| it.is_symlink());
        // Holding the place of `.github/agents` would keep commands from making `.github`.
        let named = AGENT_FOLDERS.iter().map(|folder| self.root.join(folder.path));
        let named = named.filter(|place| place.parent() == Some(&self.root) || place.exists());
        let all = named.chain(self.definition_dirs.clone()).chain(linked);
        all.filter_map(|place| resolve(&place).ok()).chain(self.set_up_for_git()).collect()
    }

    /// Where coddy keeps its keys and its state.
    pub(crate) fn own_places(&self) -> Vec<PathBuf> {
        self.private.iter().chain([&self.token, &self.logins, &self.sessions]).cloned().collect()
    }

    /// Whether a search that was allowed to begin at `start` may show the resolved `path`.
    /// Consent to search a folder does not reach the keys that happen to lie under it.
    pub(crate) fn shows(&self, path: &Path, start: &Path, unguarded: bool) -> bool {
        match self.place_of(path) {
            Access::Ordinary => true,
            Access::Sealed(_) => false,
            Access::Guarded(_) => {
                let began_there = |place: &PathBuf| start.starts_with(place);
                let mut places = self.private_places(path).peekable();
                unguarded
                    || path.starts_with(start)
                        && (places.peek().is_none() || places.any(began_there))
            }
        }
    }

    /// Relative to the root when inside it, else as it is.
    pub(crate) fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        match path.strip_prefix(&self.root).or_else(|_| path.strip_prefix(&self.opened_as)) {
            Ok(rest) if rest.as_os_str().is_empty() => Path::new("."),
            Ok(rest) => rest,
            Err(_) => path,
        }
    }

    /// How messages name a resolved path.
    pub(crate) fn shown(&self, path: &Path) -> String {
        self.seen(self.relative(path)).display().to_string()
    }

    /// How `written` is shown to a person: with where it leads, if a link takes it elsewhere.
    pub(crate) fn describe(&self, written: &Path, resolved: &Path) -> String {
        let plain = self.absolute(&without_dots(&self.seen(&self.absolute(written))));
        match (self.shown(&plain), self.shown(resolved)) {
            (seems, is) if seems == is => is,
            (seems, is) => format!("{seems} → {is}"),
        }
    }

    /// A resolved path as the client would spell it.
    pub(crate) fn for_client(&self, path: &Path) -> PathBuf {
        let respell = |rest: &Path| self.opened_as.iter().chain(rest).collect();
        path.strip_prefix(&self.root).map_or_else(|_| path.to_owned(), respell)
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        let path = match (path.strip_prefix("~"), &self.user_home) {
            (Ok(rest), Some(user_home)) => user_home.join(rest),
            _ => self.root.join(path),
        };
        self.copy.as_ref().map(|copy| copy.host(&path)).unwrap_or(path)
    }

    fn private_places(&self, path: &Path) -> impl Iterator<Item = &PathBuf> {
        let is_checkout = self.is_worktree_in_home && path.starts_with(&self.root)
            || self.copy.as_ref().is_some_and(|copy| copy.holds(path));
        let holds = move |place: &&PathBuf| {
            is_within(path, place) && !(is_checkout && **place == self.home)
        };
        self.private.iter().filter(holds)
    }

    /// The name of the entry of the home that `path` is or lies under.
    fn name_in_home<'a>(&self, path: &'a Path) -> Option<&'a OsStr> {
        is_within(path, &self.home).then(|| path.iter().nth(self.home.iter().count()))?
    }

    fn is_token(&self, path: &Path) -> bool {
        let is_token_name = |name: &OsStr| name.eq_ignore_ascii_case(Home::HOST_TOKEN);
        is_within(path, &self.token) || self.name_in_home(path).is_some_and(is_token_name)
    }

    /// Receipts, their locks, and the temporary files that are about to become one.
    fn is_receipt(&self, path: &Path) -> bool {
        let is_receipt_name = |name: &OsStr| {
            let name = name.to_string_lossy().to_ascii_lowercase();
            name.contains("-trust.") || name.starts_with(".tmp")
        };
        self.name_in_home(path).is_some_and(is_receipt_name)
            || entries(&self.home).any(|entry| {
                is_receipt_name(&entry.file_name()) && links_to(&entry.path(), 0, path)
            })
    }

    /// Whether agents are configured from `path`, although it is not named like that.
    fn configures_agents(&self, path: &Path) -> bool {
        let holds_definitions = |dir: &PathBuf| {
            links::resolve(dir).is_ok_and(|dir| is_within(path, &dir)) || links_to(dir, 1, path)
        };
        let is_behind = |place: PathBuf| {
            let is_in_link = place.parent().is_some_and(Path::is_symlink);
            links_to(&place, 2, path) || is_in_link && holds_definitions(&place)
        };
        AGENT_FOLDERS.iter().map(|folder| self.root.join(folder.path)).any(is_behind)
            || links_to(&self.root.join(COMMON_MCP_FILE), 0, path)
            || self.own_folders().iter().any(|folder| links_to(folder, 1, path))
            || self.definition_dirs.iter().any(holds_definitions)
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
