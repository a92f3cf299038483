//! The parallel walk under every search, and what it leaves out.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use ignore::{DirEntry, WalkBuilder, WalkState};

use crate::Context;

pub struct Walk<'a> {
    /// Resolved, and already allowed.
    start: &'a Path,
    context: &'a Context,
    pub options: WalkBuilder,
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
}

impl<'a> Walk<'a> {
    pub fn new(start: &'a Path, context: &'a Context) -> Self {
        let mut options = WalkBuilder::new(start);
        // Asking for a repository makes rules from above it stop at its top, as in git. Without
        // one, a `.gitignore` still says what is noise.
        let is_in_repository = start.ancestors().any(|folder| folder.join(".git").exists());
        options.hidden(false).require_git(is_in_repository).current_dir(context.workspace.root());
        Self { start, context, options }
    }

    /// Gives each thread a visitor, and returns how many entries could not be read.
    pub fn run<Visitor>(&self, new_visitor: impl Fn() -> Visitor) -> Result<usize, String>
    where
        Visitor: FnMut(&Entry<'_>) -> io::Result<()> + Send,
    {
        let unreadable = &AtomicUsize::new(0);
        self.options.build_parallel().run(|| {
            let mut visit = new_visitor();
            Box::new(move |found| {
                if self.context.cancel.is_cancelled() {
                    return WalkState::Quit;
                }
                let has_failed = match &found {
                    Ok(found) if found.depth() == 0 && found.path().is_dir() => false,
                    Ok(found) => match self.admit(found) {
                        Some(entry) => visit(&entry).is_err(),
                        None => return WalkState::Skip,
                    },
                    // A bad line in an ignore file is reported here too, and loses nothing.
                    Err(error) => error.is_io(),
                };
                if has_failed {
                    unreadable.fetch_add(1, Ordering::Relaxed);
                }
                WalkState::Continue
            })
        });
        self.context.check_cancelled()?;
        Ok(unreadable.load(Ordering::Relaxed))
    }

    fn admit<'e>(&self, found: &'e DirEntry) -> Option<Entry<'e>> {
        let Context { workspace, unguarded, .. } = self.context;
        let shows = |path: &Path| {
            workspace.shows(path, self.start, *unguarded) && !self.context.hides(path)
        };
        let (path, mut kind) = (found.path(), found.file_type()?);
        if (found.depth() > 0 && found.file_name() == ".git") || !shows(path) {
            return None;
        }
        let mut link = None;
        if kind.is_symlink() {
            let target = workspace.resolve(path).ok().filter(|target| shows(target))?;
            kind = target.metadata().map_or(kind, |metadata| metadata.file_type());
            link = Some(target);
        }
        let relative = path.strip_prefix(self.start).ok()?;
        Some(Entry { path, relative, link, is_file: kind.is_file(), is_folder: kind.is_dir() })
    }
}
