//! Finds the compilers and interpreters that lie outside the system's folders.

use std::collections::{BTreeMap, BTreeSet};
use std::env::split_paths;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use coddy_config::Config;
use coddy_config::text::is_listed;

use super::plan::{Content, Guard, Step};
use super::system;
use crate::sandbox::Layout;

/// Each is a mount, and takes time at every start.
const MAX_PLACES: usize = 256;
const MAX_LINKS: usize = 40;

/// Under the user's home: what programs on the `PATH`, or a project's environment, lead to.
const USUAL: &str = ".rustup .pyenv .local/lib .local/share/uv/python .local/share/mise/installs \
                     .local/share/virtualenvs .cache/pypoetry/virtualenvs .cache/ms-playwright";
/// Variables that name such places, or files of certificates.
const VARIABLES: &str = "RUSTUP_HOME PYENV_ROOT UV_PYTHON_INSTALL_DIR VIRTUAL_ENV CONDA_PREFIX \
    JAVA_HOME GOROOT DOTNET_ROOT ANDROID_HOME ANDROID_SDK_ROOT GEM_HOME PLAYWRIGHT_BROWSERS_PATH \
    LD_LIBRARY_PATH PKG_CONFIG_PATH SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS \
    REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO CARGO_HTTP_CAINFO PIP_CERT";

/// The folder above one of these is an installation, if it holds one of the next.
const PROGRAM_FOLDERS: &str = "bin sbin shims condabin";
const INSTALLATION_MARKS: &str = "lib libexec versions installs install tools gems pyvenv.cfg";
const PROJECT_MARKS: &str = ".git Cargo.toml package.json pyproject.toml go.mod Gemfile";
/// These are installed by cloning, and so look like projects.
const CLONED: &str = "pyenv rbenv nodenv goenv jenv phpenv tfenv asdf nvm flutter emsdk homebrew";
/// Under the user's home: folders that hold much beside programs.
const MIXED: &str = ".local .local/share .config .cache .cargo .gem .docker";
/// Where an installation keeps a login.
const LOGINS: &str =
    "credentials credentials.toml .npmrc etc/npmrc pip.conf .condarc auth.json .env";

pub struct Toolchains<'a> {
    project: &'a Path,
    /// No folder that holds one of these is shown.
    never_whole: Vec<PathBuf>,
    places: BTreeSet<PathBuf>,
    /// The links on the way to them.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl<'a> Toolchains<'a> {
    pub fn find(layout: &'a Layout, config: &Config) -> Self {
        let in_home = |name| Some(config.home.user.as_ref()?.join(name));
        let listed = |name| split_paths(config.env.get(name).unwrap_or_default());
        let never_whole =
            MIXED.split(' ').chain([""]).filter_map(in_home).chain(listed("CARGO_HOME"));
        let never_whole = never_whole.chain([config.home.dir.clone(), layout.seen_at.clone()]);
        let never_whole = never_whole.map(|it| it.canonicalize().unwrap_or(it)).collect();
        let (places, links) = Default::default();
        let mut found = Self { project: &layout.seen_at, never_whole, places, links };
        let named = VARIABLES.split_whitespace().flat_map(listed);
        for place in USUAL.split_whitespace().filter_map(in_home).chain(named) {
            if let Some(real) = found.follow(&place) {
                found.show(&real);
            }
        }
        listed("PATH").for_each(|folder| found.add_program_folder(&folder));
        let in_place = [".venv", "venv", "env"].map(|name| layout.files.join(name));
        let layers = layout.layers.iter().flat_map(|layer| [&layer.lower, &layer.upper]).cloned();
        in_place
            .into_iter()
            .chain(layers)
            .chain(listed("VIRTUAL_ENV"))
            .for_each(|it| found.add_python_of(&it));
        found
    }

    /// Where `path` leads, if something is there. The sandbox gets the links on the way.
    pub fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let mut links = Vec::new();
        let real = trace(path, &mut links).filter(|real| real.to_str().is_some())?;
        self.links.extend(links);
        Some(real)
    }

    pub fn into_plan(self) -> (Vec<Step>, Vec<Guard>) {
        let outermost =
            self.places.iter().filter(|it| !it.parent().is_some_and(|it| self.is_seen(it)));
        let (mut steps, mut guards) = (Vec::new(), Vec::new());
        for place in outermost {
            let content = if place.is_dir() { Content::Screened } else { Content::Shown };
            steps.push(Step::in_place(place, content));
        }
        for place in &self.places {
            let logins = LOGINS.split(' ').map(|name| place.join(name));
            guards.extend(logins.filter(|file| file.is_file()).map(Guard::mask));
        }
        for (at, target) in self.links.iter().filter(|(at, _)| !self.is_seen(at)) {
            steps.push(Step { at: at.clone(), content: Content::Link(target.clone()) });
        }
        (steps, guards)
    }

    fn add_program_folder(&mut self, folder: &Path) {
        let Some(real) = self.follow(folder) else { return };
        let is_packaged = system::holds(&real) && !real.starts_with("/usr/local");
        // Commands can write to the project, so its links say nothing about what may be shown.
        if is_packaged || real.starts_with(self.project) || is_windows_drive(&real) {
            return;
        }
        if !self.show_installation(&real) && !self.show(&real) {
            return;
        }
        for entry in fs::read_dir(&real).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                self.add_linked_program(&entry.path());
            }
        }
    }

    fn add_linked_program(&mut self, link: &Path) {
        let is_program =
            link.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
        let Some(program) = self.follow(link).filter(|it| is_program && !self.is_seen(it)) else {
            return;
        };
        let packages = program.ancestors().filter(|it| it.ends_with("node_modules")).last();
        let is_shown = packages.is_some_and(|it| self.show(it))
            || program.parent().is_some_and(|it| self.show_installation(it));
        if !is_shown {
            self.show(&program);
        }
    }

    /// A command may have written the link, so only a real Python is shown for it.
    fn add_python_of(&mut self, environment: &Path) {
        let mut names = ["bin/python", "bin/python3"].into_iter();
        let target = names
            .find_map(|it| fs::read_link(environment.join(it)).ok().filter(|it| it.is_absolute()));
        let Some(target) = target else { return };
        let Ok(python) = target.canonicalize() else { return };
        let Some(prefix) = python.ancestors().nth(2) else { return };
        let mut libraries = fs::read_dir(prefix.join("lib")).into_iter().flatten().flatten();
        if self.is_seen(prefix)
            || libraries.any(|it| it.path().join("os.py").is_file()) && self.show(prefix)
        {
            self.follow(&target);
        }
    }

    fn show_installation(&mut self, programs: &Path) -> bool {
        let name = programs.file_name().unwrap_or_default().to_string_lossy();
        let above = programs.parent().filter(|_| is_listed(PROGRAM_FOLDERS, &name));
        above.is_some_and(|above| holds_any(above, INSTALLATION_MARKS) && self.show(above))
    }

    /// False if the resolved `place` holds too much to be shown.
    fn show(&mut self, place: &Path) -> bool {
        if system::holds(place) || place.starts_with(self.project) {
            return true;
        }
        let name = place.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_project =
            holds_any(place, PROJECT_MARKS) && !is_listed(CLONED, name.trim_start_matches('.'));
        let is_refused = is_project
            || system::is_top(place)
            || self.never_whole.iter().any(|it| it.starts_with(place))
            || !(place.is_dir() || place.is_file())
            || self.places.len() >= MAX_PLACES;
        if !is_refused {
            self.places.insert(place.to_owned());
        }
        !is_refused
    }

    fn is_seen(&self, path: &Path) -> bool {
        system::holds(path)
            || path.starts_with(self.project)
            || path.ancestors().any(|above| self.places.contains(above))
    }
}

fn holds_any(folder: &Path, names: &str) -> bool {
    names.split(' ').any(|name| folder.join(name).exists())
}

/// WSL puts Windows' folders on the `PATH`. They are slow to read, and their programs run outside.
fn is_windows_drive(path: &Path) -> bool {
    path.strip_prefix("/mnt").is_ok_and(|rest| rest.iter().next().is_some_and(|it| it.len() == 1))
}

/// Like `canonicalize` for an absolute path, but notes each link with its target.
fn trace(path: &Path, links: &mut Vec<(PathBuf, PathBuf)>) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    for part in path.is_absolute().then(|| path.components())? {
        match part {
            Component::ParentDir => _ = real.pop(),
            _ => real.push(part),
        }
        if real.symlink_metadata().ok()?.is_symlink() {
            let target = fs::read_link(&real).ok().filter(|_| links.len() < MAX_LINKS)?;
            real.to_str().and(target.to_str())?;
            links.push((real.clone(), target.clone()));
            real = trace(&real.parent()?.join(target), links)?;
        }
    }
    Some(real)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use coddy_config::{Env, Home};

    use super::*;

    /// `tree` has files, and links as `name>target`. All is relative to the user's home.
    fn shown(path: &str, tree: &str) -> String {
        let dir = tempfile::tempdir().unwrap();
        let user = dir.path().canonicalize().unwrap();
        for entry in tree.split_whitespace() {
            let (name, target) = entry.split_once('>').unwrap_or((entry, ""));
            let file = user.join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            if target.is_empty() {
                fs::write(&file, "").unwrap();
                fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
            } else {
                symlink(user.join(target), file).unwrap();
            }
        }
        let path = std::env::join_paths(path.split(':').map(|it| user.join(it))).unwrap();
        let home = Home { dir: user.join(".coddy"), user: Some(user.clone()) };
        let config = Config { env: Env::from_iter([("PATH", path)]), home, ..Config::default() };
        let layout =
            Layout { files: user.join("app"), seen_at: user.join("app"), ..Layout::default() };
        let (steps, _) = Toolchains::find(&layout, &config).into_plan();
        let mounts = steps.iter().filter(|step| !matches!(step.content, Content::Link(_)));
        Vec::from_iter(mounts.map(|it| it.at.strip_prefix(&user).unwrap().to_str().unwrap()))
            .join(" ")
    }

    #[test]
    fn toolchains_are_shown_and_nothing_around_them() {
        for (path, tree, expected) in [
            (".cargo/bin", ".cargo/bin/cargo .cargo/lib/x .rustup/x", ".cargo/bin .rustup"),
            (".nvm/v1/bin", ".nvm/.git/x .nvm/v1/bin/node .nvm/v1/lib/x", ".nvm/v1"),
            (".rbenv/shims", ".rbenv/.git/x .rbenv/shims/ruby .rbenv/versions/x", ".rbenv"),
            ("go/bin", "go/bin/tool go/src/other/x", "go/bin"),
            ("bin", "bin/tool lib/x", "bin"),
            (":.coddy:.config", "tool .coddy/x .config/x", ""),
            ("other:other/bin", "other/.git/x other/bin/tool other/lib/x", "other/bin"),
            ("bin", "bin/t>uv/t/bin/t uv/t/bin/t uv/t/pyvenv.cfg", "bin uv/t"),
            ("bin", "bin/t>other/t other/t other/private", "bin other/t"),
            ("app/bin", "app/bin/t>other/t other/t", ""),
            ("none", "app/.venv/bin/python>py/bin/python py/bin/python py/lib/python3/os.py", "py"),
            ("none", "app/.venv/bin/python>other/bin/python other/bin/python other/lib/x", ""),
        ] {
            assert_eq!(shown(path, tree), expected, "{path} in {tree}");
        }
    }

    #[test]
    fn only_so_many_places_are_shown() {
        let folders = Vec::from_iter((0..=MAX_PLACES).map(|number| format!("tools-{number}")));
        let tree = folders.join("/tool ") + "/tool";
        assert_eq!(shown(&folders.join(":"), &tree).split(' ').count(), 256);
    }
}
