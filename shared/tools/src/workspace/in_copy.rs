//! The paths of a session that works in a copy: they mean what they mean to its commands.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::links::{self, is_within};
use crate::sandbox::Sandbox;

#[derive(Debug)]
pub struct InCopy {
    pub sandbox: Arc<Sandbox>,
    /// coddy's own folders and the user's home. No copy holds them, wherever they lie.
    apart: Vec<PathBuf>,
}

impl InCopy {
    pub fn new(sandbox: &Arc<Sandbox>, apart: Vec<PathBuf>) -> Self {
        Self { sandbox: sandbox.clone(), apart }
    }

    /// The host path of one that commands see, by its name alone.
    pub fn host(&self, path: &Path) -> PathBuf {
        let layout = self.sandbox.layout();
        let holds =
            |folder: &PathBuf| path.starts_with(folder) && !layout.seen_at.starts_with(folder);
        if self.apart.iter().any(holds) {
            return path.to_owned();
        }
        layout.in_files(path).or_else(|| self.in_temporary(path)).unwrap_or_else(|| path.to_owned())
    }

    /// Like [`links::resolve`], and gives a host path.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        links::check_length(path)?;
        Ok(self.host(&self.follow(path, &mut 0)?))
    }

    /// Whether the host's `path` is the session's own: in the copy or in its temporary folder.
    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.sandbox.layout().files) || self.is_temporary(path)
    }

    pub fn is_temporary(&self, path: &Path) -> bool {
        self.sandbox.is_sealed() && path.starts_with(self.sandbox.temporary())
    }

    pub fn is_read_only(&self, path: &Path) -> bool {
        let layout = self.sandbox.layout();
        let mut places = layout.read_only.iter().map(|mount| &mount.at).chain(&layout.masked);
        let original = layout.in_original(path);
        original.is_some_and(|path| {
            places.any(|at| at.starts_with(&layout.seen_at) && is_within(&path, at))
        })
    }

    /// The commands' own `/tmp`, unless only the host's has that name: the user may have named it.
    fn in_temporary(&self, path: &Path) -> Option<PathBuf> {
        let name = path.strip_prefix("/tmp").ok().filter(|_| self.sandbox.is_sealed())?;
        let (first, private) = (name.iter().next()?, self.sandbox.temporary());
        let on_host = Path::new("/tmp").join(first);
        let mut mounted = self.apart.iter().chain([&self.sandbox.layout().seen_at]);
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        let is_private = (exists(&private.join(first)) || !exists(&on_host))
            && !mounted.any(|it| it.starts_with(&on_host));
        is_private.then(|| private.join(name))
    }

    /// Goes one name at a time, as commands see them. The system must follow no link itself.
    fn follow(&self, path: &Path, links_followed: &mut u32) -> io::Result<PathBuf> {
        let layout = self.sandbox.layout();
        let mut seen = PathBuf::new();
        for part in layout.in_original(path).as_deref().unwrap_or(path).components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = seen.pop(),
                _ => seen.push(part),
            }
            if seen == layout.files {
                seen.clone_from(&layout.seen_at);
            }
            match fs::read_link(self.sandbox.on_disk(&self.host(&seen))) {
                Ok(target) => {
                    links::count_link(links_followed)?;
                    seen.pop();
                    seen = self.follow(&seen.join(target), links_followed)?;
                }
                Err(error) if error.kind() == io::ErrorKind::InvalidFilename => return Err(error),
                Err(_) => {}
            }
        }
        Ok(seen)
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::symlink;

    use coddy_config::{Config, Home};

    use super::*;
    use crate::sandbox::{Layout, Mount};
    use crate::{Access, Workspace};

    #[test]
    fn the_user_s_paths_mean_the_copy() {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path().canonicalize().unwrap();
        let (seen_at, home) = (top.join("project"), top.join("project/state"));
        let files = home.join("worktrees/key/slot/files");
        fs::create_dir_all(&files).unwrap();
        symlink(seen_at.join("src"), files.join("absolute")).unwrap();
        symlink("../other", files.join("out")).unwrap();
        symlink("loop", files.join("loop")).unwrap();
        symlink(&top, seen_at.join("only-the-user-s")).unwrap();
        let config = Config { home: Home { dir: home.clone(), user: None }, ..Config::default() };
        let read_only = vec![Mount { source: top.join("guard"), at: seen_at.join("guard") }];
        let layout = Layout {
            files: files.clone(),
            seen_at: seen_at.clone(),
            read_only,
            ..Layout::default()
        };
        let sandbox = Sandbox::unsealed(layout, &Arc::new(config.clone())).unwrap();
        let workspace = Workspace::in_sandbox(&files, &sandbox, &config).unwrap();
        for (written, expected) in [
            (seen_at.join("a"), files.join("a")),
            ("../project/a".into(), files.join("a")),
            ("absolute/a".into(), files.join("src/a")),
            ("only-the-user-s/a".into(), files.join("only-the-user-s/a")),
            ("out/a".into(), top.join("other/a")),
            (home.join("sessions/a"), home.join("sessions/a")),
        ] {
            let resolved = workspace.resolve(&written).unwrap();
            assert_eq!(resolved, expected, "{written:?}");
            assert_eq!(
                workspace.writing(&written) == Access::Ordinary,
                resolved.starts_with(&files)
            );
        }
        assert!(workspace.resolve("loop".as_ref()).is_err());
        assert!(matches!(workspace.writing("guard/run".as_ref()), Access::Sealed(_)));
        assert_eq!(workspace.describe(&seen_at.join("a"), &files.join("a")), "a");
    }
}
