//! Decides what a sandbox's commands see, and makes the folders that this needs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use coddy_config::{Config, atomic, without_dots};

use super::plan::{Content, Guard, Plan, Step};
use super::toolchains::Toolchains;
use super::{settings, system};
use crate::sandbox::layout::moved;
use crate::sandbox::{KeptCaches, Layer, Layout, Mount, Ward, caches};
use crate::snapshot::remove;

/// The name of the commands' `/tmp` in the sandbox's own folder.
pub const TEMPORARY: &str = "tmp";

/// In the user's home. They are in sight only where that is the workspace, or is listed as readable.
const KEYS: &str = ".ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .npmrc .pypirc \
                    .password-store .config/gh .config/gcloud .cargo/credentials \
                    .cargo/credentials.toml .local/share/keyrings .claude .codex";

struct View<'a> {
    layout: &'a Layout,
    config: &'a Config,
    own: &'a Path,
    steps: Vec<Step>,
    guards: Vec<Guard>,
}

/// `own` is emptied, and then holds all that is private.
pub fn plan(layout: &Layout, own: &Path, config: &Config) -> io::Result<Plan> {
    if layout.seen_at.parent().is_none() {
        return Err(io::Error::other(
            "a sandbox cannot hold the whole disk; open a project's folder",
        ));
    }
    remove(own)?;
    atomic::create_private_dir(own)?;
    let mut view =
        View { layout, config, own, steps: system::steps(), guards: system::masks().collect() };
    view.add_private("/tmp".as_ref(), TEMPORARY)?;
    view.add_private("/var/tmp".as_ref(), "var-tmp")?;
    view.add_home()?;
    view.add_listed();
    view.add_project()?;
    view.hide_what_came_along()?;
    let (stage, View { mut steps, guards, .. }) = (view.folder("root")?, view);
    move_past_links(&mut steps);
    // Of two steps for one place, the later is seen.
    steps.sort_by_key(|step| step.at.iter().count());
    Ok(Plan { stage, steps, guards })
}

/// The holder follows no link, so a place that is named through one moves to where that leads.
fn move_past_links(steps: &mut [Step]) {
    let links = Vec::from_iter(steps.iter().filter_map(|Step { at, content }| match content {
        Content::Link(target) => Some((at.clone(), without_dots(&at.parent()?.join(target)))),
        _ => None,
    }));
    for step in steps.iter_mut().filter(|step| !matches!(step.content, Content::Link(_))) {
        for _ in 0..links.len() {
            let Some(at) = links.iter().find_map(|(link, target)| moved(&step.at, link, target))
            else {
                break;
            };
            step.at = at;
        }
    }
}

impl View<'_> {
    fn folder(&self, name: &str) -> io::Result<PathBuf> {
        let folder = self.own.join(name);
        fs::create_dir(&folder).map(|()| folder)
    }

    fn add(&mut self, at: &Path, content: Content) {
        self.steps.push(Step { at: at.to_owned(), content });
    }

    /// A folder that starts empty, and that nobody else sees.
    fn add_private(&mut self, at: &Path, name: &str) -> io::Result<()> {
        let folder = self.folder(name)?;
        self.add(at, Content::Writable(folder));
        Ok(())
    }

    /// An empty home with the toolchains, their settings and their caches.
    fn add_home(&mut self) -> io::Result<()> {
        let (layout, config) = (self.layout, self.config);
        let mut tools = Toolchains::find(layout, config);
        let user = config.home.user.as_ref().and_then(|home| tools.follow(home));
        let user = user.filter(|home| home.parent().is_some() && !system::is_top(home));
        if let Some(user) = &user {
            match &layout.home {
                Some(kept) => {
                    atomic::create_private_dir(kept)?;
                    self.add(user, Content::Writable(kept.clone()));
                }
                None => self.add_private(user, "home")?,
            }
        }
        let is_apart = |path: &PathBuf| {
            !path.starts_with(&layout.seen_at)
                && user.as_ref().is_none_or(|it| !it.starts_with(path))
        };
        // Cargo's home holds its login, and a build folder that is shared would hold others' code.
        for name in ["CARGO_HOME", "CARGO_TARGET_DIR"] {
            let folder = config.env.get(name).and_then(|it| tools.follow(it.as_ref()));
            if let Some(folder) = folder.filter(is_apart) {
                self.add_private(&folder, name)?;
                if folder.join("bin").is_dir() {
                    self.steps.push(Step::in_place(folder.join("bin"), Content::Screened));
                }
            }
        }
        let shared = caches::really_writable(config);
        for (number, cache) in caches::folders(config).iter().enumerate() {
            let is_private =
                |it: &PathBuf| is_apart(it) && !shared.iter().any(|all| it.starts_with(all));
            let found = tools.follow(cache);
            let at = found.clone().unwrap_or_else(|| cache.clone());
            if is_private(&at) {
                self.add_cache(&at, found.filter(|it| it.is_dir()), number)?;
            }
        }
        let mut texts = settings::without_secrets(layout, config);
        texts.extend(settings::name_servers());
        for (file, text) in texts {
            if let Some(file) = tools.follow(&file).filter(is_apart) {
                self.add(&file, Content::Text(text));
            }
        }
        let (steps, guards) = tools.into_plan();
        self.steps.extend(steps);
        self.guards.extend(guards);
        Ok(())
    }

    /// `users` is the host's own, if there is one.
    fn add_cache(&mut self, at: &Path, users: Option<PathBuf>, number: usize) -> io::Result<()> {
        let mut lower = users;
        if let Some(KeptCaches { folder, is_filled }) = &self.layout.caches {
            let kept = folder.join(coddy_store::digest(at.as_os_str().as_encoded_bytes()));
            if *is_filled {
                fs::create_dir_all(&kept)?;
                self.add(at, Content::Writable(kept));
                return Ok(());
            }
            let has_any = crate::workspace::entries(&kept).next().is_some();
            lower = has_any.then_some(kept).or(lower);
        }
        if let Some(lower) = lower {
            let upper = self.folder(&format!("upper-{number}"))?;
            let work = self.folder(&format!("work-{number}"))?;
            self.add(at, Content::Overlay { lower, upper, work, is_cache: true });
        }
        Ok(())
    }

    /// What the user's settings add.
    fn add_listed(&mut self) {
        let (config, project) = (self.config, &self.layout.seen_at);
        let readable =
            config.tools.sandbox.readable.iter().map(|it| config.home.locate(it, project));
        let readable = readable.map(|path| (path, Content::Screened as fn(_) -> _));
        let writable = caches::really_writable(config).into_iter();
        for (path, content) in readable.chain(writable.map(|path| (path, Content::Writable as _))) {
            let Ok(real) = path.canonicalize() else { continue };
            // A mount there would put the user's own files into a copy.
            if !real.starts_with(project) && real.parent().is_some() {
                let spelled = without_dots(&path);
                if spelled != real && !spelled.starts_with(project) {
                    self.add(&spelled, Content::Link(real.clone()));
                }
                self.steps.push(Step::in_place(real, content));
            }
        }
    }

    fn add_project(&mut self) -> io::Result<()> {
        let Layout { files, seen_at, is_read_only, layers, writable, read_only, masked, .. } =
            self.layout;
        let content = if *is_read_only { Content::Shown } else { Content::Writable };
        self.add(seen_at, content(files.clone()));
        if !files.starts_with(seen_at) {
            self.add(files, Content::Link(seen_at.clone()));
        }
        for Layer { name, lower, upper, work } in layers.iter().cloned() {
            remove(&work)?;
            [&upper, &work].into_iter().try_for_each(fs::create_dir_all)?;
            self.add(&seen_at.join(name), Content::Overlay { lower, upper, work, is_cache: false });
        }
        let writable = writable.iter().filter(|folder| folder.exists());
        self.steps.extend(writable.map(|folder| Step::in_place(folder, Content::Writable)));
        for Mount { source, at } in read_only {
            let in_project = at.strip_prefix(seen_at).ok();
            if in_project.is_none_or(|name| files.join(name) != *source) && source.exists() {
                self.add(at, Content::Shown(source.clone()));
            }
            self.guards.extend(in_project.map(|_| Guard::new(Ward::ReadOnly, at)));
        }
        self.guards.extend(masked.iter().map(Guard::mask));
        // Renaming a folder would take the mounts in it along, and free their names.
        let guarded = masked.iter().chain(read_only.iter().map(|mount| &mount.at));
        let folders = BTreeSet::from_iter(guarded.flat_map(|path| path.ancestors().skip(1)));
        let movable = folders.into_iter().filter(|it| it.starts_with(seen_at) && it != seen_at);
        self.guards.extend(movable.map(|folder| Guard::new(Ward::Pinned, folder)));
        Ok(())
    }

    /// Keys and sockets in the folders that are shown for another reason.
    fn hide_what_came_along(&mut self) -> io::Result<()> {
        let Config { home, file, .. } = self.config;
        let mut secrets = vec![file.clone(), home.dir.join(".env"), home.host_token_file()];
        secrets.extend([home.mcp_logins_dir(), self.config.sessions_dir()]);
        let in_home = |name| Some(home.user.as_ref()?.join(name));
        secrets.extend(KEYS.split_whitespace().filter_map(in_home));
        let secrets = secrets.iter().filter_map(|path| path.canonicalize().ok());
        // The user has listed a socket or its folder as writable to let commands use it.
        let shared = caches::really_writable(self.config);
        let is_shared = |it: &PathBuf| shared.iter().any(|folder| it.starts_with(folder));
        let sockets = system::sockets().into_iter().filter(|it| !is_shared(it));
        let found = Vec::from_iter(secrets.chain(sockets).filter(|path| self.comes_along(path)));
        self.guards.extend(found.into_iter().map(Guard::mask));
        let state = home.dir.canonicalize().unwrap_or_default();
        if self.comes_along(&state) && state != self.layout.seen_at {
            // Not a mask, since the layout may show folders in it.
            self.add_private(&state, "state")?;
            self.guards.push(Guard::new(Ward::ReadOnly, state));
        }
        Ok(())
    }

    /// Whether the host's `path` is seen as a part of a folder above it.
    fn comes_along(&self, path: &Path) -> bool {
        let is_mount = |step: &&Step| !matches!(step.content, Content::Link(_));
        let above = self.steps.iter().filter(is_mount).filter(|step| path.starts_with(&step.at));
        above.max_by_key(|step| step.at.iter().count()).is_some_and(|Step { at, content }| {
            matches!(content, Content::Shown(it) | Content::Screened(it) | Content::Writable(it) if it == at)
                && at != path
        })
    }
}
