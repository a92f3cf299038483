//! Which files a checkout has, and which of them git ignores. No file's content is read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::{Config, RealPath};

use super::program::Git;
use super::repository::WORKTREES;
use crate::snapshot::os_string;

const SUBMODULE_MODE: &[u8] = b"160000 ";

/// Paths are relative to the folder that was listed. A tracked file may have been deleted.
#[derive(Debug, Clone, Default)]
pub struct Listing {
    pub tracked: Vec<PathBuf>,
    /// With all that is not ignored in submodules and nested repositories.
    pub untracked: Vec<PathBuf>,
    pub ignored_files: Vec<PathBuf>,
    pub ignored_folders: Vec<PathBuf>,
    /// Their folders, which git wants to be there even when they are empty.
    pub submodules: Vec<PathBuf>,
}

impl Listing {
    /// Fails outside a repository.
    pub async fn of(folder: &Path, config: &Arc<Config>) -> Result<Self, String> {
        Self::ask(folder, true, config).await
    }

    /// In half the time.
    pub async fn without_ignored(folder: &Path, config: &Arc<Config>) -> Result<Self, String> {
        Self::ask(folder, false, config).await
    }

    async fn ask(folder: &Path, with_ignored: bool, config: &Arc<Config>) -> Result<Self, String> {
        let mut all = Self::default();
        let mut left = vec![PathBuf::new()];
        while let Some(inner) = left.pop() {
            let is_outermost = inner.as_os_str().is_empty();
            let git = Git::at(&folder.join(&inner), config);
            let (found, nested) = match Self::of_one(&git, with_ignored).await {
                Ok(listed) => listed,
                Err(error) if is_outermost => return Err(error),
                Err(_) => (Self::walking(&folder.join(&inner)), Vec::new()),
            };
            let within = |names: Vec<PathBuf>| names.into_iter().map(|name| inner.join(name));
            for name in within([nested, found.submodules.clone()].concat()) {
                let path = folder.join(&name);
                // Also false where a link leads there, or above it.
                let is_real = |top: PathBuf| path.real_path().is_ok_and(|it| it == top.join(&name));
                if !folder.real_path().is_ok_and(is_real) {
                    continue;
                }
                // With a broken `.git`, git answers for the repository around, and names this again.
                if name != inner && path.join(".git").exists() {
                    left.push(name);
                } else {
                    all.untracked
                        .extend(Self::walking(&path).untracked.iter().map(|it| name.join(it)));
                }
            }
            if is_outermost {
                all = Self { untracked: [found.untracked, all.untracked].concat(), ..found };
                continue;
            }
            all.untracked.extend(within(found.tracked).chain(within(found.untracked)));
            all.ignored_files.extend(within(found.ignored_files));
            all.ignored_folders.extend(within(found.ignored_folders));
            all.submodules.extend(within(found.submodules));
        }
        Ok(all)
    }

    /// For a folder that git does not answer for. Its ignore files hold, and caches are left out.
    pub fn walking(folder: &Path) -> Self {
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.standard_filters(false).git_ignore(true).require_git(false).filter_entry(|it| {
            let is_folder = it.file_type().is_some_and(|kind| kind.is_dir());
            it.file_name() != ".git" && !(is_folder && crate::workspace::is_surely_cache(it.path()))
        });
        let files =
            walk.build().flatten().filter(|it| it.file_type().is_some_and(|it| !it.is_dir()));
        let names = files.filter_map(|it| it.path().strip_prefix(folder).ok().map(Path::to_owned));
        Self { untracked: names.collect(), ..Self::default() }
    }

    /// Each path after the number of its list, and before a NUL.
    pub(crate) fn encode(mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (number, list) in (b'0'..).zip(self.lists()) {
            for name in list {
                bytes.push(number);
                bytes.extend(name.as_os_str().as_encoded_bytes());
                bytes.push(0);
            }
        }
        bytes
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let mut listing = Self::default();
        for field in fields(bytes) {
            let (number, name) = field.split_first()?;
            listing.lists().get_mut(usize::from(number.checked_sub(b'0')?))?.push(path(name));
        }
        Some(listing)
    }

    fn lists(&mut self) -> [&mut Vec<PathBuf>; 5] {
        let Self { tracked, untracked, ignored_files, ignored_folders, submodules } = self;
        [tracked, untracked, ignored_files, ignored_folders, submodules]
    }

    /// With the repositories inside it that are no submodules.
    async fn of_one(git: &Git, with_ignored: bool) -> Result<(Self, Vec<PathBuf>), String> {
        let common = ["ls-files", "-z", "--others", "--exclude-standard"];
        let seen = [&common[..], &["-t", "--stage", "--cached"]].concat();
        let ignored = [&common[..], &["--ignored", "--directory"]].concat();
        let ignored = async {
            if with_ignored { git.bytes(&ignored, b"", &[0]).await } else { Ok(Vec::new()) }
        };
        let (seen, ignored) = tokio::join!(git.bytes(&seen, b"", &[0]), ignored);
        let (mut found, mut nested) = (Self::default(), Vec::new());
        for entry in fields(&seen?) {
            if let Some(name) = entry.strip_prefix(b"? ") {
                match name.strip_suffix(b"/") {
                    Some(folder) if path(folder).starts_with(WORKTREES) => {}
                    Some(folder) => nested.push(path(folder)),
                    None => found.untracked.push(path(name)),
                }
            } else if let Some(tab) = memchr::memchr(b'\t', entry) {
                let is_submodule = entry.get(2..).is_some_and(|it| it.starts_with(SUBMODULE_MODE));
                let list = if is_submodule { &mut found.submodules } else { &mut found.tracked };
                list.push(path(&entry[tab + 1..]));
            }
        }
        // A path with a conflict is listed once for each side.
        found.tracked.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
        found.submodules.dedup();
        found.add_ignored(&Vec::from_iter(fields(&ignored?)));
        found.ignored_folders.retain(|name| !name.starts_with(WORKTREES));
        Ok((found, nested))
    }

    /// Before a folder's entries, git also names the folder if it only happens to hold nothing but
    /// ignored files. That one counts as ignored if it says so itself, as a virtualenv does.
    fn add_ignored(&mut self, mut sorted: &[&[u8]]) {
        while let Some((name, rest)) = sorted.split_first() {
            sorted = rest;
            let Some(folder) = name.strip_suffix(b"/") else {
                self.ignored_files.push(path(name));
                continue;
            };
            let (inside, after) =
                rest.split_at(rest.iter().take_while(|it| it.starts_with(name)).count());
            if inside.is_empty() || inside.iter().any(|it| &it[name.len()..] == b".gitignore") {
                self.ignored_folders.push(path(folder));
                sorted = after;
            }
        }
    }
}

/// Those of `names` below `files` that would be ignored in the repository with this git folder.
/// The ignore files are those of `files`, whose own `.git` is not looked at.
pub(crate) async fn ignored_among(
    names: &[PathBuf],
    (files, git_dir): (&Path, &Path),
    config: &Arc<Config>,
) -> Result<Vec<PathBuf>, String> {
    // With `./`, a name that begins with a colon is not read as an instruction.
    let line = |name: &PathBuf| [b"./", name.as_os_str().as_encoded_bytes(), b"\0"].concat();
    let asked = Vec::from_iter(names.iter().flat_map(line));
    if asked.is_empty() {
        return Ok(Vec::new());
    }
    let git = Git { git_dir: Some(git_dir.to_owned()), ..Git::at(files, config) };
    let answer =
        git.bytes(&["check-ignore", "--no-index", "-z", "--stdin"], &asked, &[0, 1]).await?;
    Ok(fields(&answer).map(|name| path(name.strip_prefix(b"./").unwrap_or(name))).collect())
}

pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(0, output)
        .map(move |end| &output[std::mem::replace(&mut start, end + 1)..end])
}

/// With the system's own separator, since snapshots compare paths as text.
pub(super) fn path(bytes: &[u8]) -> PathBuf {
    let path = PathBuf::from(os_string(bytes.to_vec()));
    if cfg!(windows) { path.components().collect() } else { path }
}
