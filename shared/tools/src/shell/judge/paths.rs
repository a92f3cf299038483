//! The paths that arguments could name. Any argument may be a path, so each is taken for one.

use std::cell::Cell;
use std::path::{Component, Path, PathBuf};

use super::bare::{BRING_FILES, NEVER_RUN_GIT, is_checkout, is_in_bare_repository};
use super::is_listed;
use super::parse::Command;
use super::word::Word;
use crate::workspace::{is_secret, walk_without_caches};

/// A line that takes more paths and folder entries than this to judge asks instead.
const MAX_LOOKUPS: usize = 20_000;

/// Each `cd` doubles the folders that a line may be in.
const MAX_FOLDERS: usize = 16;

/// What comes before a path inside a word: `--file=a`, `@a`, `a,b`, `file:a`.
const SEPARATORS: [char; 4] = ['=', '@', ',', ':'];

/// Where the shell may be at some point of a line, and what is guarded from there.
pub(super) struct Places<'a> {
    /// A `cd` can fail or be skipped, so the folders before it stay possible.
    folders: Vec<PathBuf>,
    user_home: Option<&'a Path>,
    is_guarded: &'a dyn Fn(&Path) -> bool,
    lookups_left: Cell<usize>,
    /// Of the command that is being judged.
    may_run_git: bool,
    /// After an earlier command, any folder but the top of a checkout may be a bare repository.
    has_new_files: bool,
}

impl<'a> Places<'a> {
    pub fn new(
        cwd: &Path,
        user_home: Option<&'a Path>,
        is_guarded: &'a dyn Fn(&Path) -> bool,
    ) -> Self {
        Self {
            folders: vec![cwd.to_owned()],
            user_home,
            is_guarded,
            lookups_left: MAX_LOOKUPS.into(),
            may_run_git: true,
            has_new_files: false,
        }
    }

    /// Turns to `command`. False if it could run git in a bare repository.
    pub fn admit(&mut self, command: &Command) -> bool {
        if command.name() == "git" {
            if self.has_new_files && !self.folders.iter().all(|folder| is_checkout(folder)) {
                return false;
            }
            let subcommand = command.arguments.iter().find(|word| !word.text.starts_with('-'));
            self.has_new_files |= subcommand.is_some_and(|word| is_listed(BRING_FILES, &word.text));
        }
        self.may_run_git = !is_listed(NEVER_RUN_GIT, &command.program.text);
        !(self.may_run_git && self.folders.iter().any(|folder| is_in_bare_repository(folder)))
    }

    /// Notes where `command` leaves the shell. False when that cannot be told.
    pub fn follow(&mut self, command: &Command) -> bool {
        match (command.program.text.as_str(), command.arguments.as_slice()) {
            ("cd", [target]) if !target.is_glob => self.enter(&target.text).is_some(),
            ("cd" | "pushd" | "popd", _) => false,
            _ => true,
        }
    }

    /// After a `cd`, `./build` is another program than the one that was allowed.
    pub fn may_have_replaced(&self, program: &Word) -> bool {
        self.folders.len() > 1
            && program.text.contains('/')
            && !program.text.starts_with(['/', '~'])
    }

    /// The words, each glob followed by all that it may match. `None` if one names a guarded path.
    pub fn expand_unguarded(&self, words: &[Word]) -> Option<Vec<Word>> {
        let mut expanded = Vec::new();
        for word in words {
            self.require_unguarded(&word.text)?;
            expanded.push(word.clone());
            for folder in self.folders.iter().filter(|_| word.is_glob) {
                for text in self.matches(folder, &word.text)? {
                    self.require_unguarded(&text)?;
                    expanded.push(Word { text, is_glob: true });
                }
            }
        }
        Some(expanded)
    }

    /// Whether the program `name` would print from a secret file that no argument names.
    pub fn searches_secrets(&self, name: &str, arguments: &[Word]) -> bool {
        self.searches(name, arguments, &is_secret)
    }

    /// The same for any files. Also true when there are too many to look at.
    pub fn searches(&self, name: &str, arguments: &[Word], is_hit: &dyn Fn(&Path) -> bool) -> bool {
        let words = || arguments.iter().map(|word| word.text.as_str());
        let has = |letters: &[char], long: &[&str]| {
            words().any(|word| match word.strip_prefix("--") {
                Some(flag) => long.iter().any(|start| flag.starts_with(start)),
                None => word.starts_with('-') && word.contains(letters),
            })
        };
        let sees_all = match name {
            "rg" | "ag" => has(&['u', '.', 'g'], &["hid", "no-ignore", "unres", "glob", "iglob"]),
            "git" if words().any(|word| word == "grep") && has(&[], &["no-ind", "unt"]) => true,
            "diff" if words().any(|word| self.folders_named(word).next().is_some()) => true,
            "ack" | "rgrep" => true,
            _ if is_listed("grep egrep fgrep ggrep", name) && has(&['r', 'd'], &["rec", "dir"]) => {
                true
            }
            _ => return false,
        };
        // The first operand is the pattern, and the value of a flag may look like a folder.
        let operands: Vec<_> = words().filter(|word| !word.starts_with('-')).collect();
        let mut starts: Vec<_> =
            operands.iter().flat_map(|word| self.folders_named(word)).collect();
        let ends_in_path = matches!(operands[..], [_, .., last] if self.folders.iter().all(|it| it.join(last).exists()));
        if !ends_in_path {
            starts.extend(self.folders.iter().cloned());
        }
        let is_hit = |path: &Path| super::endings::may_open(name, arguments, path) && is_hit(path);
        starts.iter().any(|start| {
            let walk = walk_without_caches(start).standard_filters(!sees_all).build();
            walk.flatten().any(|it| self.count_lookup().is_none() || is_hit(it.path()))
        })
    }

    fn folders_named(&self, word: &str) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().filter_map(move |it| self.locate(it, word)).filter(|it| it.is_dir())
    }

    fn enter(&mut self, target: &str) -> Option<()> {
        // `cd link/..` undoes the link, whereas the same path in an argument follows it.
        let goes_up = Path::new(target).components().any(|part| part == Component::ParentDir);
        if goes_up || target.starts_with('-') || self.folders.len() >= MAX_FOLDERS {
            return None;
        }
        let entered = self.folders.iter().map(|folder| self.locate(folder, target));
        self.folders.extend(entered.collect::<Option<Vec<_>>>()?);
        Some(())
    }

    fn require_unguarded(&self, word: &str) -> Option<()> {
        for path in paths_in(word).filter(|path| !matches!(*path, "" | "/dev/null")) {
            for folder in &self.folders {
                self.count_lookup()?;
                // The shell leaves the `~` of `--file=~/a` alone, and the program may or may not.
                let located = self.locate(folder, path)?;
                let is_guarded = (self.is_guarded)(&located)
                    || (self.may_run_git && is_in_bare_repository(&located))
                    || (path.starts_with('~') && (self.is_guarded)(&folder.join(path)));
                if is_guarded {
                    return None;
                }
            }
        }
        Some(())
    }

    /// At least what `glob` matches from `folder`, spelled as the shell would pass it.
    fn matches(&self, folder: &Path, glob: &str) -> Option<Vec<String>> {
        let mut found = vec![String::new()];
        for part in glob.split_inclusive('/') {
            let pattern = part.trim_end_matches('/');
            let slash = &part[pattern.len()..];
            let mut longer = Vec::new();
            for parent in &found {
                let names = self.names_matching(&self.locate(folder, parent)?, pattern)?;
                longer.extend(names.iter().map(|name| format!("{parent}{name}{slash}")));
            }
            found = longer;
        }
        Some(found)
    }

    /// Compares only the text before the first wildcard and after the last. What lies between
    /// depends on the shell and its locale, so it is taken to match.
    fn names_matching(&self, folder: &Path, pattern: &str) -> Option<Vec<String>> {
        let Some((start, rest)) = pattern.split_once(['*', '?', '[']) else {
            return Some(vec![pattern.to_owned()]);
        };
        let end = rest.rsplit(['*', '?', '[', ']']).next().unwrap_or_default();
        let listed = folder.read_dir().into_iter().flatten().flatten();
        let mut names = Vec::new();
        // Before bash 5.2, and in `/bin/sh`, `.*` matches `..`.
        for name in listed.map(|entry| entry.file_name()).chain([".".into(), "..".into()]) {
            self.count_lookup()?;
            let text = name.to_string_lossy();
            let is_hidden = text.starts_with('.') && start.is_empty();
            if !is_hidden && text.starts_with(start) && text.ends_with(end) {
                // A folder that is really named `~` would be mistaken for the home.
                names.push(name.into_string().ok().filter(|name| name != "~")?);
            }
        }
        Some(names)
    }

    fn locate(&self, folder: &Path, path: &str) -> Option<PathBuf> {
        match path.strip_prefix('~') {
            None => Some(folder.join(path)),
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                Some(self.user_home?.join(rest.trim_start_matches('/')))
            }
            Some(_) => None,
        }
    }

    fn count_lookup(&self) -> Option<()> {
        self.lookups_left.get().checked_sub(1).map(|left| self.lookups_left.set(left))
    }
}

/// Every part of `word` that a program might open.
fn paths_in(word: &str) -> impl Iterator<Item = &str> {
    // In `-abc/d`, any of the letters may be the one that takes the rest as its value.
    let bundle = word.strip_prefix('-').unwrap_or_default();
    let letters = bundle.bytes().take_while(u8::is_ascii_alphanumeric).count();
    let after_letters = (1..=letters).map(move |count| &bundle[count..]);
    let after_separators = word.match_indices(SEPARATORS).map(|(at, _)| &word[at + 1..]);
    let tails = [word].into_iter().chain(after_letters).chain(after_separators);
    tails.flat_map(|tail| [tail].into_iter().chain(tail.split_once(SEPARATORS).map(|cut| cut.0)))
}
