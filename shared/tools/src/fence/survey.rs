//! The walk that finds what commands must not read or change among the user's files.

use std::collections::BTreeSet;
use std::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_catalog::{Effect, Rules, Tool, is_agent_configuration};
use coddy_config::{Config, RealPath};

use super::git;
use crate::Workspace;
use crate::workspace::{entries, is_secret, is_surely_cache, resolve};

/// Each is a mount, and is looked at before each command.
pub(super) const MAX_WARDS: usize = 1_000;
const MAX_PATHS: usize = 2_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ward {
    /// A folder that cannot be renamed, which would take what is guarded in it to another path.
    Pinned,
    ReadOnly,
    Masked,
}

pub(super) struct Survey {
    pub found: BTreeSet<(Ward, PathBuf)>,
    root: PathBuf,
    shown: Vec<PathBuf>,
    private: Vec<PathBuf>,
    rules: Arc<Rules>,
    config: Arc<Config>,
    has_path_rules: bool,
    max_paths: usize,
}

pub(super) fn too_many_wards() -> io::Error {
    io::Error::other(format!(
        "it has over {MAX_WARDS} secret, denied or guarded paths; deny whole folders, or open a \
         smaller one"
    ))
}

impl Survey {
    pub fn new(
        workspace: &Workspace,
        shown: &[PathBuf],
        rules: &Arc<Rules>,
        config: &Arc<Config>,
    ) -> Self {
        Self {
            found: BTreeSet::new(),
            root: workspace.root().to_owned(),
            shown: shown.to_vec(),
            private: workspace.own_places(),
            has_path_rules: rules.has_paths_for(Tool::Read) || rules.has_paths_for(Tool::Write),
            max_paths: MAX_PATHS,
            rules: rules.clone(),
            config: config.clone(),
        }
    }

    /// Makes `path` read-only, and where it leads if it is a link.
    pub fn fix(&mut self, path: &Path) {
        for path in resolve(path).ok().as_deref().into_iter().chain([path]) {
            let is_fixed = |above: &Path| self.found.contains(&(Ward::ReadOnly, above.to_owned()));
            if path.starts_with(&self.root) && !path.ancestors().any(is_fixed) {
                self.found.insert((Ward::ReadOnly, path.to_owned()));
                self.pin_above(path);
            }
        }
    }

    /// The system's own list, which also has those in folders that the walk passes over.
    pub fn mask_sockets(&mut self) {
        let table = std::fs::read("/proc/net/unix").unwrap_or_default();
        for line in String::from_utf8_lossy(&table).lines() {
            let path = line.find(" /").map(|at| Path::new(&line[at + 1..]));
            if let Some(path) =
                path.filter(|it| it.metadata().is_ok_and(|it| is_special(it.file_type())))
            {
                self.mask(path);
            }
        }
    }

    pub fn walk_all(&mut self, starts: &[PathBuf]) -> io::Result<()> {
        let is_inner = |path: &Path| starts.iter().any(|it| it != path && path.starts_with(it));
        let outer = starts.iter().filter(|path| !is_inner(path));
        let with_kind =
            |it: &PathBuf| Some((it.clone(), it.symlink_metadata().ok()?.file_type(), false));
        let mut left = Vec::from_iter(outer.filter_map(with_kind));
        for _ in 0..=self.max_paths {
            let Some((path, kind, is_in_cache)) = left.pop() else { return Ok(()) };
            if self.judge(&path, kind, is_in_cache) {
                let is_in_cache =
                    is_in_cache || !self.leads_to_root(&path) && is_surely_cache(&path);
                // Keys in there are the samples of some library, but a rule holds everywhere.
                if !is_in_cache || self.has_path_rules {
                    let below =
                        entries(&path).filter_map(|it| Some((it.path(), it.file_type().ok()?)));
                    left.extend(below.map(|(path, kind)| (path, kind, is_in_cache)));
                }
            }
            if self.found.len() > MAX_WARDS {
                return Err(too_many_wards());
            }
        }
        Err(io::Error::other(format!("it has over {MAX_PATHS} files; open a smaller folder")))
    }

    /// Says whether it is a folder to go into.
    fn judge(&mut self, path: &Path, kind: FileType, is_in_cache: bool) -> bool {
        let is_denied = |tool| {
            let mut rules = self.has_path_rules.then(|| self.rules.on_path(tool, path));
            rules.as_mut().and_then(Iterator::next).is_some_and(|rule| rule.effect == Effect::Deny)
        };
        if is_denied(Tool::Read) || self.private.iter().any(|place| place == path) {
            self.mask(path);
            self.pin_above(path);
            return false;
        }
        if is_denied(Tool::Write) {
            self.fix(path);
        }
        if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git")) {
            self.fix_repository(path);
            return false;
        }
        if is_agent_configuration(path) && !self.leads_to_root(path) {
            self.fix_with_links(path, 2);
        }
        if is_special(kind) || !kind.is_dir() && !is_in_cache && is_secret(path) {
            self.mask(path);
        }
        kind.is_dir()
    }

    fn leads_to_root(&self, path: &Path) -> bool {
        self.root.starts_with(path)
    }

    fn fix_repository(&mut self, entry: &Path) {
        self.fix(entry);
        let Some(top) = entry.parent() else { return };
        for folder in git::folders(top) {
            self.fix(&folder);
            self.fix_with_links(&folder.join("hooks"), 1);
        }
        for place in git::configured_places(top, self.config.home.user.as_deref()) {
            self.fix_with_links(&place, 1);
        }
    }

    fn fix_with_links(&mut self, path: &Path, depth: u32) {
        self.fix(path);
        if depth > 0 {
            for below in entries(path).filter(|it| it.file_type().is_ok_and(|it| !it.is_file())) {
                self.fix_with_links(&below.path(), depth - 1);
            }
        }
    }

    /// Of a link it masks the target. What commands do not see needs no mask.
    fn mask(&mut self, path: &Path) {
        let is_shown = |path: &PathBuf| self.shown.iter().any(|folder| path.starts_with(folder));
        if let Some(real) = path.real_path().ok().filter(is_shown) {
            self.found.insert((Ward::Masked, real));
        }
    }

    fn pin_above(&mut self, path: &Path) {
        let is_inside = |folder: &&Path| folder.starts_with(&self.root) && *folder != self.root;
        let above = path.ancestors().skip(1).take_while(is_inside);
        self.found.extend(above.map(|folder| (Ward::Pinned, folder.to_owned())));
    }
}

/// A socket or a pipe, which leads to a program outside.
fn is_special(kind: FileType) -> bool {
    !kind.is_dir() && !kind.is_file() && !kind.is_symlink()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    fn walked(fixture: &Fixture, max_paths: usize) -> Result<usize, String> {
        let (context, shown) = (&fixture.context, [fixture.context.workspace.root().to_owned()]);
        let survey = Survey::new(&context.workspace, &shown, &Arc::default(), &context.config);
        let mut survey = Survey { max_paths, ..survey };
        survey.walk_all(&shown).map(|()| survey.found.len()).map_err(|error| error.to_string())
    }

    #[test]
    fn too_many_masks_are_an_error() {
        let fixture = Fixture::new();
        (0..MAX_WARDS).for_each(|number| drop(fixture.file(&format!("{number}.env"), "")));
        assert_eq!(walked(&fixture, MAX_PATHS), Ok(1_000));
        fixture.file(".env", "");
        assert!(walked(&fixture, MAX_PATHS).unwrap_err().contains("over 1000 secret"));
    }

    #[test]
    fn a_walk_that_is_cut_short_is_an_error() {
        let fixture = Fixture::new();
        fixture.file("src/a", "");
        assert_eq!(walked(&fixture, 3), Ok(0));
        assert!(walked(&fixture, 2).unwrap_err().contains("over 2000000 files"));
    }
}
