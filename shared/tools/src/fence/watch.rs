//! Who changed which of the user's files. The kernel does not say, so they are looked through
//! whenever a command starts or ends, and each change is put down to whoever was at work.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::changed::Changed;
use super::planted::{self, Disabled};
use crate::snapshot::{Stamp, Stat, rights_of};
use crate::workspace::{entries, is_surely_cache};

/// During a longer command, the user may well have gone on working.
const BRIEF: Duration = Duration::from_secs(5);

/// Of several at a time, the last counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AtWork {
    User,
    /// A sandboxed command that nobody waits for.
    Background,
    /// A command outside the sandbox.
    Host,
    Command,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Author {
    User,
    Agent,
    /// Both, or it cannot be told.
    Unsure,
}

/// The git folders and agent configuration that a look found unguarded.
#[derive(Default)]
pub struct Found {
    /// The user made or allowed these.
    pub to_guard: Vec<PathBuf>,
    pub disabled: Vec<Disabled>,
}

/// All its paths are absolute.
pub(super) struct Watch {
    root: PathBuf,
    user_home: Option<PathBuf>,
    left_out: HashSet<PathBuf>,
    /// A folder has no stamp.
    stamps: HashMap<PathBuf, Option<Stamp>>,
    folder_rights: HashMap<PathBuf, u32>,
    authors: HashMap<PathBuf, Author>,
    at_work: AtWork,
    last_look: Instant,
    /// Without it, each look is a walk.
    changed: Option<Changed>,
    /// Each `.git` and agent folder that is not left out.
    guarded_names: Vec<PathBuf>,
}

impl Watch {
    pub fn begin(
        root: &Path,
        left_out: HashSet<PathBuf>,
        at_work: AtWork,
        user_home: Option<PathBuf>,
    ) -> Self {
        let mut watch = Self {
            root: root.to_owned(),
            user_home,
            left_out,
            stamps: HashMap::default(),
            folder_rights: HashMap::default(),
            authors: HashMap::default(),
            at_work,
            last_look: Instant::now(),
            changed: Changed::new(),
            guarded_names: Vec::new(),
        };
        watch.walk();
        watch
    }

    /// From now on `next` is at work. No command can have made or changed what is `trusted`.
    pub fn look(&mut self, next: AtWork, trusted: &[PathBuf]) -> Found {
        let (was, lasted) = (std::mem::replace(&mut self.at_work, next), self.last_look.elapsed());
        let author = match was {
            AtWork::User => Author::User,
            AtWork::Host | AtWork::Command if lasted < BRIEF => Author::Agent,
            _ => Author::Unsure,
        };
        let mut suspects = self.catch_up(author);
        self.last_look = Instant::now();
        suspects.retain(|path| !trusted.iter().any(|it| it.starts_with(path)));
        if matches!(was, AtWork::User | AtWork::Host) {
            return Found { to_guard: suspects, disabled: Vec::new() };
        }
        let disable =
            |path: &PathBuf| planted::disable(path, &self.root, self.user_home.as_deref());
        let disabled = Vec::from_iter(suspects.iter().filter_map(disable));
        if !disabled.is_empty() {
            self.catch_up(author);
        }
        Found { to_guard: Vec::new(), disabled }
    }

    /// Looks at one file, before or after a file tool writes it.
    pub fn look_at(&mut self, path: &Path, is_written: bool) {
        if self.restamp(path) {
            let other = if self.at_work == AtWork::User { Author::User } else { Author::Unsure };
            self.credit(path, if is_written { Author::Agent } else { other });
        }
    }

    pub fn author_of(&self, path: &Path) -> Author {
        self.authors.get(path).copied().unwrap_or(Author::Unsure)
    }

    fn credit(&mut self, path: &Path, author: Author) {
        let known = self.authors.entry(path.to_owned()).or_insert(author);
        if *known != author {
            *known = Author::Unsure;
        }
    }

    /// Returns what git or an agent might take settings from.
    fn catch_up(&mut self, author: Author) -> Vec<PathBuf> {
        let touched = self.changed.as_ref().and_then(Changed::files);
        let changed =
            match touched.filter(|all| !all.iter().any(|it| planted::has_guarded_name(it))) {
                Some(mut files) => {
                    files.retain(|path| !self.left_out.contains(path) && self.restamp(path));
                    Vec::from_iter(files)
                }
                None => self.walk(),
            };
        changed.iter().for_each(|path| self.credit(path, author));
        let bare = changed.iter().filter_map(|it| planted::bare_head(it, &self.root));
        Vec::from_iter(BTreeSet::from_iter(bare.chain(self.guarded_names.clone())))
    }

    /// Says whether the file has changed.
    fn restamp(&mut self, path: &Path) -> bool {
        let now = path.symlink_metadata().ok().and_then(|it| Stat::of(&it)).map(|it| it.stamp);
        self.stamps.insert(path.to_owned(), now).flatten() != now
    }

    /// Returns the files that have changed, and the folders whose rights have.
    fn walk(&mut self) -> Vec<PathBuf> {
        let mut before = std::mem::take(&mut self.stamps);
        self.stamps.reserve(before.len());
        self.guarded_names.clear();
        let (mut left, mut changed) = (vec![self.root.clone()], Vec::new());
        while let Some(folder) = left.pop() {
            self.changed = self.changed.take().and_then(|it| it.add(&folder));
            if let Ok(now) = folder.symlink_metadata().map(|it| rights_of(&it))
                && self.folder_rights.insert(folder.clone(), now).is_some_and(|was| was != now)
            {
                changed.push(folder.clone());
            }
            for entry in entries(&folder) {
                let (path, Ok(found)) = (entry.path(), entry.metadata()) else { continue };
                if self.left_out.contains(&path) {
                    continue;
                }
                if planted::has_guarded_name(&path) {
                    self.guarded_names.push(path.clone());
                }
                let (was, now) = (before.remove(&path), Stat::of(&found).map(|it| it.stamp));
                let is_new_cache = found.is_dir() && was.is_none() && is_surely_cache(&path);
                if is_new_cache || entry.file_name() == ".git" {
                    continue;
                }
                if found.is_dir() {
                    left.push(path.clone());
                }
                if was.flatten() != now {
                    changed.push(path.clone());
                }
                self.stamps.insert(path, now);
            }
        }
        changed.extend(before.into_iter().filter_map(|(path, stamp)| stamp.map(|_| path)));
        changed
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    #[test]
    fn each_change_is_put_down_to_whoever_was_at_work() {
        check_authors(true);
        check_authors(false);
    }

    #[test]
    fn past_so_many_folders_each_look_is_a_walk() {
        let it = Fixture::new();
        (0..8_192).for_each(|number| std::fs::create_dir(it.path(&number.to_string())).unwrap());
        assert!(
            Watch::begin(&it.path(""), HashSet::default(), AtWork::User, None).changed.is_none()
        );
    }

    fn check_authors(has_events: bool) {
        let it = Fixture::new();
        it.file("removed", "");
        let mut watch = Watch::begin(&it.path(""), HashSet::default(), AtWork::Command, None);
        watch.changed.take_if(|_| !has_events);
        let mut size = 0;
        let mut stretch = |watch: &mut Watch, names: &[&str], lasted, next| {
            size += 1;
            names.iter().for_each(|name| drop(it.file(name, "x".repeat(size))));
            watch.last_look = Instant::now() - lasted;
            watch.look(next, &[]);
        };
        stretch(&mut watch, &["command", "new/deep", "then-user"], Duration::ZERO, AtWork::User);
        std::fs::remove_file(it.path("removed")).unwrap();
        it.file("user-then-tool", "");
        for name in ["tool", "user-then-tool"] {
            watch.look_at(&it.path(name), false);
            watch.look_at(&it.file(name, "written"), true);
        }
        stretch(
            &mut watch,
            &["user", "new/user", "then-user", "then-command"],
            BRIEF,
            AtWork::Command,
        );
        stretch(&mut watch, &["then-command"], Duration::ZERO, AtWork::Command);
        stretch(&mut watch, &["slow"], BRIEF, AtWork::Background);
        stretch(&mut watch, &["background"], Duration::ZERO, AtWork::User);
        for (names, author) in [
            ("command new/deep tool", Author::Agent),
            ("user new/user removed", Author::User),
            ("then-user then-command user-then-tool slow background", Author::Unsure),
        ] {
            for name in names.split(' ') {
                assert_eq!(watch.authors[&it.path(name)], author, "{name}");
            }
        }
    }
}
