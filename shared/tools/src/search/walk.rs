//! The parallel walk under every search, and what it leaves out.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use ignore::{WalkBuilder, WalkState};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::catch_all::CatchAll;
use crate::{Context, git};

/// How many repositories of one search are asked for their tracked files.
const MAX_REPOSITORIES: usize = 64;

pub struct Walk<'a> {
    /// Resolved, and already allowed.
    start: &'a Path,
    /// Where the start can be opened. The walk's own paths begin with it.
    top: PathBuf,
    context: &'a Context,
    pub options: WalkBuilder,
    pub max_depth: Option<usize>,
    pub shows_hidden: bool,
    pub shows_ignored: bool,
}

pub struct Entry<'a> {
    pub path: &'a Path,
    /// Below the start. Empty if the start is this very file.
    pub relative: &'a Path,
    /// Where it leads, if it is a link. The walk does not go into linked folders.
    pub link: Option<PathBuf>,
    pub is_file: bool,
    pub is_folder: bool,
}

impl Entry<'_> {
    pub fn resolved(&self) -> &Path {
        self.link.as_deref().unwrap_or(self.path)
    }

    /// Whether it belongs to an installed package. Where git is not told to ignore those, their
    /// results come last, or they would crowd out the project's own.
    pub fn is_installed(&self) -> bool {
        self.relative.iter().any(|name| name == "node_modules" || name == "site-packages")
    }
}

/// What a walk could not look at.
pub struct Missed {
    pub unreadable: usize,
    pub untracked: bool,
}

impl<'a> Walk<'a> {
    pub fn new(start: &'a Path, context: &'a Context) -> Self {
        let top = context.workspace.on_disk(start);
        let options = WalkBuilder::new(&top);
        Self {
            start,
            top,
            context,
            options,
            max_depth: None,
            shows_hidden: true,
            shows_ignored: false,
        }
    }

    /// Gives each thread a visitor. A tracked file may be visited twice.
    pub fn run<Visitor>(mut self, new_visitor: impl Fn() -> Visitor) -> Result<Missed, String>
    where
        Visitor: FnMut(&Entry<'_>) -> io::Result<()> + Send,
    {
        // Asking for a repository makes rules from above it stop at its top, as in git. Without
        // one, a `.gitignore` still says what is noise.
        let is_in_layer = self.top != self.start;
        let is_in_repository =
            !is_in_layer && self.start.ancestors().any(|folder| folder.join(".git").exists());
        self.options.standard_filters(!self.shows_ignored).require_git(is_in_repository);
        self.options.hidden(!self.shows_hidden).max_depth(self.max_depth);
        self.options.current_dir(self.context.workspace.root());
        if is_in_layer {
            // All of it is ignored, and its path on disk does not lead to its parents.
            self.options.standard_filters(false).hidden(!self.shows_hidden);
        }
        let follows_rules = !self.shows_ignored && !is_in_layer && self.start.is_dir();
        let catch_all = if follows_rules {
            CatchAll::lift(self.start, &mut self.options)
        } else {
            CatchAll::default()
        };
        // Git answers while the walk goes on.
        let answers = Mutex::new(Vec::new());
        let runtime = Handle::current();
        let ask_git = |folder: &Path| {
            let mut answers = answers.lock();
            if follows_rules && answers.len() < MAX_REPOSITORIES {
                // In a copy, commands may have written the settings that git reads.
                let sandbox = self.context.workspace.sandbox();
                answers.push(runtime.spawn(git::tracked_but_ignored(
                    folder.to_owned(),
                    sandbox.filter(|it| folder.starts_with(&it.layout().files)).cloned(),
                    self.context.config.clone(),
                )));
            }
        };
        if is_in_repository {
            ask_git(self.start);
        }
        let unreadable = AtomicUsize::new(0);
        self.options.build_parallel().run(|| {
            let mut visit = new_visitor();
            let (walk, catch_all, ask_git, unreadable) = (&self, &catch_all, &ask_git, &unreadable);
            Box::new(move |found| {
                if walk.context.cancel.is_cancelled() {
                    return WalkState::Quit;
                }
                let has_failed = match &found {
                    Ok(found) if found.depth() == 0 && found.path().is_dir() => false,
                    Ok(found) if found.depth() > 0 && found.file_name() == ".git" => {
                        if let Some(nested) = found.path().parent().filter(|it| *it != walk.start) {
                            ask_git(nested);
                        }
                        return WalkState::Skip;
                    }
                    Ok(found) => {
                        let path = walk.host_path(found.path());
                        match found.file_type().and_then(|kind| walk.admit(&path, kind)) {
                            Some(entry) if !catch_all.ignores(entry.path, entry.is_folder) => {
                                visit(&entry).is_err()
                            }
                            _ => return WalkState::Skip,
                        }
                    }
                    // A bad line in an ignore file is reported here too, and loses nothing.
                    Err(error) => error.is_io(),
                };
                if has_failed {
                    unreadable.fetch_add(1, Ordering::Relaxed);
                }
                WalkState::Continue
            })
        });
        let unreadable =
            unreadable.into_inner() + self.visit_tracked(answers.into_inner(), new_visitor())?;
        self.context.check_cancelled()?;
        Ok(Missed { unreadable, untracked: catch_all.hides_untracked })
    }

    fn host_path<'p>(&self, found: &'p Path) -> Cow<'p, Path> {
        if self.top.as_os_str() == self.start.as_os_str() {
            return found.into();
        }
        self.start
            .iter()
            .chain(found.iter().skip(self.top.iter().count()))
            .collect::<PathBuf>()
            .into()
    }

    /// Visits the files that git names and the folders on the way. Returns how many failed.
    fn visit_tracked(
        &self,
        answers: Vec<JoinHandle<Vec<PathBuf>>>,
        mut visit: impl FnMut(&Entry<'_>) -> io::Result<()>,
    ) -> Result<usize, String> {
        let (mut unreadable, mut entered) = (0, BTreeSet::new());
        let wait =
            |answer| Handle::current().block_on(self.context.cancel.run_until_cancelled(answer));
        for file in answers.into_iter().filter_map(wait).flatten().flatten() {
            self.context.check_cancelled()?;
            let mut path = self.start.to_owned();
            let names = file.strip_prefix(self.start).into_iter().flatten();
            for name in names.take(self.max_depth.unwrap_or(usize::MAX)) {
                path.push(name);
                if entered.contains(&path) {
                    continue;
                }
                // An index can hold any name.
                let is_left_out = name == ".."
                    || name == ".git"
                    || !self.shows_hidden && name.as_encoded_bytes().starts_with(b".");
                let kind = path.symlink_metadata().ok().filter(|_| !is_left_out);
                let Some(entry) = kind.and_then(|it| self.admit(&path, it.file_type())) else {
                    break;
                };
                unreadable += usize::from(visit(&entry).is_err());
                if entry.link.is_some() || !entry.is_folder {
                    break;
                }
                entered.insert(path.clone());
            }
        }
        Ok(unreadable)
    }

    fn admit<'e>(&self, path: &'e Path, mut kind: FileType) -> Option<Entry<'e>> {
        let Context { workspace, unguarded, .. } = self.context;
        let shows = |path: &Path| {
            workspace.shows(path, self.start, *unguarded) && !self.context.hides(path)
        };
        if !shows(path) {
            return None;
        }
        let mut link = None;
        if kind.is_symlink() {
            let target = workspace.resolve(path).ok().filter(|target| shows(target))?;
            kind =
                workspace.on_disk(&target).metadata().map_or(kind, |metadata| metadata.file_type());
            link = Some(target);
        }
        let relative = path.strip_prefix(self.start).ok()?;
        Some(Entry { path, relative, link, is_file: kind.is_file(), is_folder: kind.is_dir() })
    }
}
