//! Which folders hold definitions or workflows, whose they are, and which files in them count.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use coddy_config::{
    Config, ProjectTrust, SubagentSettings, canonical, folders_between, project_top, without_dots,
};
use walkdir::{DirEntry, WalkDir};

use crate::builtin::BUILTINS;
use crate::definition::{Layout, MAX_FILE_BYTES, Reading, is_toml};
use crate::{AGENT_FOLDERS, AgentFolder, Definition, Scope, Skipped, file};

// For one folder with its subfolders.
const MAX_SKIPPED: usize = 500;
// The same, for each definition that `subagents.max_definitions` allows.
const ENTRIES_PER_DEFINITION: usize = 50;
const KIB_PER_DEFINITION: usize = 64;
const MARKS_PER_DEFINITION: usize = 500;

/// What the walk of one folder has cost so far.
#[derive(Default)]
struct Spent {
    skipped: usize,
    entries: usize,
    bytes: usize,
    /// Punctuation in frontmatter, which is what YAML takes its time over.
    marks: usize,
}

/// What came of one file of the kind that a walk looks for.
pub(crate) trait Declaration {
    const NOUN: &str;
    const EXTENSIONS: &[&str];
    const MAX_BYTES: u64;
    /// What to do in place of linking to a folder.
    const FOR_LINKED_FOLDER: &str;

    fn read(bytes: &[u8], path: &Path, is_nested: bool, scope: Scope) -> Self;
    fn unread(cause: String) -> Self;
    /// `None` if the file is skipped.
    fn name(&self) -> Option<&str>;
    fn reject(&mut self, cause: String);
    fn marks(_bytes: &[u8]) -> usize {
        0
    }
    fn is_candidate(path: &Path) -> bool {
        has_extension(path, Self::EXTENSIONS)
    }
}

impl Declaration for Reading {
    const NOUN: &str = "definition";
    const EXTENSIONS: &[&str] = &["md"];
    const MAX_BYTES: u64 = MAX_FILE_BYTES;
    const FOR_LINKED_FOLDER: &str = "name it in subagents.dirs";

    fn read(bytes: &[u8], path: &Path, is_nested: bool, scope: Scope) -> Self {
        Definition::read(bytes, &default_name(path, is_nested), scope, Some(path.into()))
    }

    fn unread(cause: String) -> Self {
        Self::failed(cause)
    }

    fn name(&self) -> Option<&str> {
        self.definition.as_ref().map(|definition| definition.name.as_str())
    }

    fn reject(&mut self, cause: String) {
        self.findings.at("").error(cause);
        self.definition = None;
    }

    fn marks(bytes: &[u8]) -> usize {
        let layout = str::from_utf8(bytes).ok().and_then(|file| Layout::of(file).ok());
        let keys = layout.map_or("", |layout| layout.keys);
        keys.bytes().filter(|c| b",:-?\n".contains(c)).count()
    }

    /// Outside Codex's folder, a TOML file is more likely some script's settings.
    fn is_candidate(path: &Path) -> bool {
        has_extension(path, Self::EXTENSIONS)
            || is_toml(path) && path.iter().any(|name| name == ".codex")
    }
}

impl Spent {
    fn on_file<D: Declaration>(&mut self, bytes: &[u8], reading: &D) {
        self.marks += D::marks(bytes);
        self.skipped += usize::from(reading.name().is_none());
        self.bytes += bytes.len();
    }
}

pub(crate) struct Folder<'a> {
    pub path: PathBuf,
    canonical: PathBuf,
    pub scope: Scope,
    /// It is another agent's, and no setting names it.
    is_foreign: bool,
    settings: &'a SubagentSettings,
    /// The workspace, when it lies inside this folder. Its files are still the project's.
    workspace_inside: Option<PathBuf>,
}

/// A folder that is read with no setting.
pub(crate) struct Usual {
    pub path: PathBuf,
    pub scope: Scope,
    pub is_foreign: bool,
}

/// The folders from the repository's root down to the one that holds `cwd`.
pub(crate) fn folders_above(config: &Config, cwd: &Path) -> Vec<PathBuf> {
    let cwd = canonical(cwd);
    let folders = folders_between(project_top(&cwd, &config.home), &cwd);
    folders.into_iter().filter(|folder| *folder != cwd).map(Into::into).collect()
}

/// The folders of definitions that exist and may be read, lowest priority first.
pub(crate) fn folders<'a>(config: &'a Config, cwd: &Path) -> Vec<Folder<'a>> {
    let mut levels = folders_above(config, cwd);
    levels.push(cwd.to_owned());
    let mut usual = Vec::new();
    // Other agents' folders share one rank, so that the nearest wins whatever its maker.
    for rank in AGENT_FOLDERS.chunk_by(|one, next| one.is_foreign() && next.is_foreign()) {
        let is_foreign = rank.iter().all(AgentFolder::is_foreign);
        let users = rank.iter().filter_map(|folder| folder.users_definitions(&config.home));
        usual.extend(users.map(|path| Usual { path, scope: Scope::User, is_foreign }));
        for level in &levels {
            let paths = rank.iter().flat_map(|folder| folder.definitions).map(|it| level.join(it));
            usual.extend(paths.map(|path| Usual { path, scope: Scope::Project, is_foreign }));
        }
    }
    folders_among(usual, &config.subagents.dirs, config, cwd)
}

/// An `extra` folder has the scope of the place where it lies.
pub(crate) fn folders_among<'a>(
    usual: impl IntoIterator<Item = Usual>,
    extra: &[String],
    config: &'a Config,
    cwd: &Path,
) -> Vec<Folder<'a>> {
    let (home, settings) = (&config.home, &config.subagents);
    let usual = usual.into_iter().map(|it| (it.path, Some(it.scope), it.is_foreign));
    let extra = extra.iter().map(|dir| (home.locate(dir, cwd), None, false));
    let present: Vec<_> = usual.chain(extra).filter(|(path, ..)| !is_absent(path)).collect();
    if present.is_empty() {
        return Vec::new();
    }

    let workspace = project_around(cwd, config);
    let own = present.iter().filter(|(_, scope, _)| *scope == Some(Scope::User));
    let own: Vec<_> = own.map(|(path, ..)| canonical(path)).collect();
    let reads_project = config.subagents.project_trust != ProjectTrust::Deny;
    let mut folders: Vec<Folder> = Vec::new();
    for (path, default_scope, is_foreign) in present {
        let canonical = canonical(&path);
        let is_own = own.contains(&canonical);
        let is_project = !is_own
            && (default_scope == Some(Scope::Project)
                || canonical.starts_with(&workspace)
                || leads_through(&path, &workspace));
        // A session in the user's home finds their own folders a second time.
        let is_own_again = is_own && default_scope == Some(Scope::Project);
        if is_own_again || (is_project && !reads_project) {
            continue;
        }
        let scope = if is_project { Scope::Project } else { Scope::User };
        folders.retain(|earlier| earlier.canonical != canonical);
        let inside = workspace.strip_prefix(&canonical).ok().filter(|_| !is_own);
        let workspace_inside = inside.map(|rest| path.join(rest));
        folders.push(Folder { path, canonical, scope, is_foreign, workspace_inside, settings });
    }
    folders
}

/// All that came with the checkout lies under this.
fn project_around(cwd: &Path, config: &Config) -> PathBuf {
    project_top(&canonical(cwd), &config.home).to_owned()
}

/// Any other failure is left for the walk to report.
fn is_absent(path: &Path) -> bool {
    path.metadata().is_err_and(|error| file::is_absent(&error))
}

/// Whether `path` is spelled as a place in the workspace, wherever its links lead from there.
fn leads_through(path: &Path, workspace: &Path) -> bool {
    without_dots(path).ancestors().any(|ancestor| canonical(ancestor).starts_with(workspace))
}

impl<'a> Folder<'a> {
    /// Any folder or single file, with the scope that the loader gives it or would give it.
    pub fn at(path: &Path, config: &'a Config, cwd: &Path) -> Self {
        let (canonical, workspace) = (canonical(path), project_around(cwd, config));
        let mut around = folders(config, cwd);
        around.retain(|folder| canonical.starts_with(&folder.canonical));
        let is_own =
            around.iter().any(|it| it.scope == Scope::User && it.workspace_inside.is_none());
        let is_foreign = around.last().is_some_and(|folder| folder.is_foreign);
        let is_project =
            !is_own && (canonical.starts_with(&workspace) || leads_through(path, &workspace));
        let inside = workspace.strip_prefix(&canonical).ok().filter(|_| !is_own);
        let workspace_inside = inside.map(|rest| path.join(rest));
        let scope = if is_project { Scope::Project } else { Scope::User };
        Self {
            path: path.into(),
            canonical,
            scope,
            is_foreign,
            workspace_inside,
            settings: &config.subagents,
        }
    }

    /// It is read whatever the policy on projects says.
    pub fn named_by_person(path: PathBuf, config: &'a Config) -> Self {
        let (canonical, settings) = (canonical(&path), &config.subagents);
        Self {
            path,
            canonical,
            scope: Scope::User,
            is_foreign: false,
            workspace_inside: None,
            settings,
        }
    }

    fn reads_project(&self) -> bool {
        self.settings.project_trust != ProjectTrust::Deny
    }

    /// As [`Self::walk`]. What was written for another agent does not get a built-in's name.
    pub fn walk_definitions(&self, mut visit: impl FnMut(PathBuf, &[u8], Reading)) {
        self.walk(|path, bytes, mut reading: Reading| {
            let is_builtin = |name: &&str| BUILTINS.iter().any(|each| each.name == *name);
            if let Some(name) = reading.name().filter(|_| self.is_foreign).filter(is_builtin) {
                reading.reject(format!(
                    "the built-in {name} keeps its name; rename this one, or move it to \
                     .coddy/agents to replace the built-in"
                ));
            }
            visit(path, bytes, reading);
        });
    }

    /// Gives `visit` each file with its bytes, in lexical order. The first to claim a name wins.
    pub fn walk<D: Declaration>(&self, mut visit: impl FnMut(PathBuf, &[u8], D)) {
        if self.scope == Scope::Project && !self.reads_project() {
            let cause = "it is not opened, as subagents.project_trust is deny";
            return visit(self.path.clone(), &[], D::unread(cause.into()));
        }
        if !self.path.is_dir() {
            let (bytes, reading) = self.read_file(&self.path, looks_nested(&self.path));
            return visit(self.path.clone(), &bytes, reading);
        }
        let mut claimed = HashMap::new();
        let mut spent = Spent::default();
        // Siblings differ only in their last part, so whole paths sort as their names do.
        let walk = WalkDir::new(&self.path)
            .min_depth(1)
            .sort_by(|one, other| one.path().as_os_str().cmp(other.path().as_os_str()));
        let entries = walk.into_iter().filter_entry(|entry| self.is_visible(entry));
        for entry in entries {
            let is_candidate = entry
                .as_ref()
                .is_ok_and(|it| !it.file_type().is_dir() && D::is_candidate(it.path()));
            let loaded = if is_candidate { claimed.len() } else { 0 };
            if let Some(cause) = self.limit_reached(D::NOUN, loaded, &spent) {
                return visit(self.path.clone(), &[], D::unread(cause));
            }
            spent.entries += 1;
            let (path, (bytes, mut reading)): (_, (_, D)) = match entry {
                Ok(entry) if is_candidate => {
                    (entry.path().to_owned(), self.read_file(entry.path(), entry.depth() > 1))
                }
                Ok(entry) if entry.path_is_symlink() => match entry.path().metadata() {
                    Ok(target) if target.is_dir() => {
                        let cause =
                            format!("a linked folder is not entered; {}", D::FOR_LINKED_FOLDER);
                        (entry.into_path(), unread(cause))
                    }
                    Ok(_) => continue,
                    Err(error) => (entry.into_path(), unread(error)),
                },
                Ok(_) => continue,
                Err(error) => {
                    let cause = error.io_error().map_or(error.to_string(), ToString::to_string);
                    (error.path().unwrap_or(&self.path).to_owned(), unread(cause))
                }
            };
            claim(&mut claimed, &path, &mut reading);
            spent.on_file(&bytes, &reading);
            visit(path, &bytes, reading);
        }
    }

    fn limit_reached(&self, noun: &str, loaded: usize, spent: &Spent) -> Option<String> {
        const RAISE: &str = "raise subagents.max_definitions";
        // A lower setting leaves the other bounds as they are.
        let room = self.settings.max_definitions.max(SubagentSettings::default().max_definitions);
        let limits = [
            (loaded, self.settings.max_definitions, "NOUNs", RAISE),
            (spent.skipped, MAX_SKIPPED, "skipped files", "move out what is not a NOUN"),
            (spent.entries, room.saturating_mul(ENTRIES_PER_DEFINITION), "entries", RAISE),
            (spent.marks, room.saturating_mul(MARKS_PER_DEFINITION), "YAML separators", RAISE),
            (spent.bytes >> 10, room.saturating_mul(KIB_PER_DEFINITION), "KiB", RAISE),
        ];
        let (_, max, what, remedy) = limits.iter().find(|(count, max, ..)| count >= max)?;
        Some(format!("reading stopped after {max} {what}; {remedy}").replace("NOUN", noun))
    }

    fn scope_of(&self, path: &Path) -> Scope {
        let is_inside = self.workspace_inside.as_ref().is_some_and(|root| path.starts_with(root));
        if is_inside { Scope::Project } else { self.scope }
    }

    fn is_visible(&self, entry: &DirEntry) -> bool {
        !entry.file_name().as_encoded_bytes().starts_with(b".")
            && (self.reads_project() || self.scope_of(entry.path()) != Scope::Project)
    }

    fn read_file<D: Declaration>(&self, path: &Path, is_nested: bool) -> (Vec<u8>, D) {
        file::read_bounded(path, D::MAX_BYTES).map_or_else(unread, |bytes| {
            let reading = D::read(&bytes, path, is_nested, self.scope_of(path));
            (bytes, reading)
        })
    }
}

fn unread<D: Declaration>(cause: impl ToString) -> (Vec<u8>, D) {
    (Vec::new(), D::unread(cause.to_string()))
}

/// Why a name may be missing, in brackets. `group` is the command that lists what there is.
pub(crate) fn hint_for_unknown(policy: ProjectTrust, skipped: &[Skipped], group: &str) -> String {
    if policy == ProjectTrust::Deny {
        " (subagents.project_trust is deny, so project files are not read)".into()
    } else if skipped.is_empty() {
        String::new()
    } else {
        format!(" (some files were skipped, and `coddy {group} list` says why)")
    }
}

/// The file's stem, or for an `AGENT.md` in a subfolder the name of that folder.
pub(crate) fn default_name(path: &Path, is_nested: bool) -> Cow<'_, str> {
    let is_bundle =
        is_nested && path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("AGENT.md"));
    let name = if is_bundle { path.parent().and_then(Path::file_name) } else { path.file_stem() };
    name.unwrap_or_default().to_string_lossy()
}

/// For a file that is named on its own, without the folder of definitions that holds it.
pub(crate) fn looks_nested(path: &Path) -> bool {
    path.parent()
        .and_then(Path::file_name)
        .is_some_and(|folder| folder != "agents" && folder != "agent")
}

fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    let extension = path.extension().unwrap_or_default();
    wanted.iter().any(|it| extension.eq_ignore_ascii_case(it))
}

fn claim(claimed: &mut HashMap<String, PathBuf>, path: &Path, reading: &mut impl Declaration) {
    let Some(name) = reading.name() else { return };
    let first = claimed.entry(name.to_owned()).or_insert_with(|| path.to_owned());
    if first != path {
        reading.reject(format!("the name {name} is already taken by {}", first.display()));
    }
}
