//! What is left of a sandbox without namespaces. A command may write only to its own files and
//! to caches, and cannot read the files that its copy was made of. The rest stays in its reach.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};
use std::{fs, io};

use coddy_config::Config;
use tokio::process::Command;

use super::{Layout, caches, landlock};

/// What programs write to as a matter of course.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];
/// An activated environment names the user's own files in these.
const PROJECT_VARIABLES: [&str; 4] = ["PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH"];

pub struct Fallback {
    writable: Vec<PathBuf>,
    /// What may be read of the user's checkout. `None` if all of it may.
    readable: Option<Vec<PathBuf>>,
    /// Its commands' `TMPDIR`, removed with it.
    temporary: tempfile::TempDir,
}

impl Fallback {
    pub fn new(layout: &Layout, config: &Config) -> io::Result<Self> {
        let base = config.env.get("TMPDIR").map_or_else(std::env::temp_dir, PathBuf::from);
        let temporary = tempfile::Builder::new().prefix("coddy-").tempdir_in(base)?;
        let shared = [caches::folders, caches::bookkeeping, caches::really_writable];
        let mut writable = shared.map(|list| list(config)).concat();
        writable.extend(layout.writable.iter().cloned().chain(DEVICES.map(PathBuf::from)));
        writable.push(temporary.path().to_owned());
        if !layout.is_read_only {
            writable.push(layout.files.clone());
        }
        // A home holds the toolchains too.
        let holds_home =
            config.home.user.as_ref().is_some_and(|it| it.starts_with(&layout.seen_at));
        let readable = (layout.files != layout.seen_at && !holds_home).then(|| {
            let listed = config.tools.sandbox.readable.iter();
            let listed = listed.map(|path| config.home.locate(path, &layout.seen_at));
            let mounted = layout.read_only.iter().map(|mount| mount.source.clone());
            listed.chain(mounted).chain([layout.files.clone()]).collect()
        });
        Ok(Self { writable, readable, temporary })
    }

    pub fn temporary(&self) -> &Path {
        self.temporary.path()
    }

    pub fn confine(&self, command: &mut Command, layout: &Layout) -> io::Result<()> {
        command.env("TMPDIR", self.temporary.path());
        point_at_copy(command, layout);
        // Otherwise a test that still finds the user's code would pass without a word.
        let readable =
            self.readable.as_ref().map(|it| [all_but(&layout.seen_at), it.clone()].concat());
        landlock::limit_files(command, &self.writable, readable.as_deref())
    }
}

fn point_at_copy(command: &mut Command, layout: &Layout) {
    let moved = |path: PathBuf| layout.in_files(&path).unwrap_or(path);
    let named = command.as_std().get_envs();
    let named = named.filter(|(name, _)| PROJECT_VARIABLES.iter().any(|it| name == it));
    let changed = Vec::from_iter(named.filter_map(|(name, value)| {
        Some((name.to_owned(), join_paths(split_paths(value?).map(moved)).ok()?))
    }));
    command.envs(changed);
}

/// Landlock can only allow, so this names all that lies beside the way to `folder`.
fn all_but(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.ancestors().skip(1).flat_map(fs::read_dir).flatten().flatten();
    let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    real.map(|entry| entry.path()).filter(|path| !folder.starts_with(path)).collect()
}
