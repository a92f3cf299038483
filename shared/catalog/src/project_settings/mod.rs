//! The settings that a project commits: `.coddy/config.yaml`, and `permissions.allow` of Claude
//! Code's. What narrows the user's settings applies at once, and the rest after approval.

mod claude;
mod limits;
pub(crate) mod team;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use coddy_config::text::{hex, without_bom};
use coddy_config::{Config, ProjectTrust, canonical, folders_between, project_top};
use sha2::{Digest, Sha256};

use self::limits::Limit;
use crate::file::{is_absent, read_bounded};
use crate::{Project, ReceiptKind, ReceiptStore};

const MAX_FILE_BYTES: u64 = 1 << 20;
/// In the order in which they apply within one folder.
pub(crate) const FILES: [&str; 3] =
    [".claude/settings.json", ".claude/settings.local.json", team::FILE];

pub struct ProjectSettings<'a> {
    /// The user's settings, changed by all that is in force.
    pub config: Cow<'a, Config>,
    /// From the repository's root down to the working folder.
    pub files: Vec<SettingsFile>,
}

pub struct SettingsFile {
    /// The folder that holds `.coddy` or `.claude`. Its approval is kept for this folder, and so
    /// holds in all below it.
    pub folder: PathBuf,
    /// Relative to that folder.
    pub name: &'static str,
    pub digest: String,
    /// Whether what widens is in force.
    pub is_trusted: bool,
    /// Both in words, one for each setting.
    pub widens: Vec<String>,
    pub narrows: Vec<String>,
    /// What it says that has no effect.
    pub problems: Vec<String>,
}

/// One thing that a file asks for.
#[derive(Debug, PartialEq)]
enum Wish {
    /// An entry of `tools.command_allowlist`.
    Command(String),
    /// A command line that takes no further arguments.
    ExactCommand(String),
    /// An entry of `tools.allow`.
    Tool(String),
    LandCheck(String),
    Limit(Limit, f64),
}

#[derive(Debug, Default)]
pub(crate) struct Parsed {
    wishes: Vec<Wish>,
    /// `tools.deny`, which [`crate::Rules`] enforces.
    pub deny: Vec<String>,
    problems: Vec<String>,
}

impl<'a> ProjectSettings<'a> {
    /// `cwd` has no links in it. Each file is read once, so what is approved is what applies.
    pub fn load(config: &'a Config, cwd: &Path) -> Self {
        let mut all = Self { config: Cow::Borrowed(config), files: Vec::new() };
        let folders = project_folders(config, cwd);
        for (folder, name) in folders.into_iter().flat_map(|it| FILES.map(|name| (it, name))) {
            // The rules of a file that cannot be read make every call ask, and say why.
            let Ok(Some(text)) = read(&folder.join(name), config) else { continue };
            let parsed = if name == team::FILE { team::parse(&text) } else { claude::parse(&text) };
            if let Ok(parsed) = parsed {
                all.add(folder, name, hex(&Sha256::digest(&text)), parsed);
            }
        }
        all
    }

    fn add(&mut self, folder: &Path, name: &'static str, digest: String, parsed: Parsed) {
        let Parsed { wishes, mut problems, .. } = parsed;
        let (widening, narrowing): (Vec<_>, Vec<_>) =
            wishes.into_iter().partition(|wish| wish.widens(&self.config));
        let is_trusted = match self.config.tools.project_trust {
            ProjectTrust::Ask if !widening.is_empty() => {
                let store = ReceiptStore::of(ReceiptKind::Settings, &self.config.home);
                let receipts = store.read(&Project::of(folder));
                let receipts = receipts.map_err(|error| problems.push(error.to_string()));
                receipts.is_ok_and(|receipts| receipts.approve(name, &digest))
            }
            policy => policy == ProjectTrust::Allow,
        };
        self.files.push(SettingsFile {
            folder: folder.to_owned(),
            name,
            digest,
            is_trusted,
            widens: widening.iter().map(Wish::describe).collect(),
            narrows: narrowing.iter().map(Wish::describe).collect(),
            problems,
        });
        for wish in narrowing.into_iter().chain(widening.into_iter().filter(|_| is_trusted)) {
            wish.apply(self.config.to_mut());
        }
    }
}

impl SettingsFile {
    pub fn path(&self) -> PathBuf {
        self.folder.join(self.name)
    }
}

impl Wish {
    fn widens(&self, config: &Config) -> bool {
        match self {
            Self::Limit(limit, value) => *value > limit.get(config),
            _ => true,
        }
    }

    fn apply(self, config: &mut Config) {
        match self {
            Self::Command(entry) => config.tools.command_allowlist.push(entry),
            Self::ExactCommand(line) => config.tools.exact_commands.push(line),
            Self::Tool(pattern) => config.tools.allow.push(pattern),
            Self::LandCheck(line) => config.subagents.land_check = Some(line),
            Self::Limit(limit, value) => limit.set(config, value),
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Command(entry) if entry == "*" => "runs unasked: EVERY command".into(),
            Self::Command(entry) => format!("runs unasked, with further arguments: {entry}"),
            Self::ExactCommand(line) => format!("runs unasked: {line}"),
            Self::Tool(pattern) => format!("runs unasked: the tool {pattern}"),
            Self::LandCheck(line) => format!("checks each landing with: {line}"),
            Self::Limit(Limit::Enable, value) => format!("{}: {}", Limit::Enable, *value > 0.0),
            Self::Limit(limit, value) => format!("{limit}: {value}"),
        }
    }
}

/// From the repository's root down to `cwd`. What the user's home holds is their own.
pub(crate) fn project_folders<'a>(config: &Config, cwd: &'a Path) -> Vec<&'a Path> {
    let home = config.home.user.as_deref().map(canonical);
    let mut folders = folders_between(project_top(cwd, &config.home), cwd);
    folders.retain(|&folder| home.as_deref() != Some(folder));
    folders
}

/// The text of a project's settings file. `None` if there is none, or if it is the user's own.
pub(crate) fn read(file: &Path, config: &Config) -> Result<Option<String>, String> {
    let bytes = match read_bounded(file, MAX_FILE_BYTES) {
        Err(error) if is_absent(&error) && !file.is_symlink() => return Ok(None),
        _ if is_users_own(file, config) => return Ok(None),
        read => read.map_err(|error| error.to_string())?,
    };
    let text = without_bom(str::from_utf8(&bytes).map_err(|_| "it is not UTF-8")?);
    Ok(Some(text.to_owned()).filter(|text| !text.trim().is_empty()))
}

fn is_users_own(file: &Path, config: &Config) -> bool {
    let usual = config.home.user.iter().map(|user| user.join(team::FILE));
    let mut own = usual.chain([config.file.clone(), config.home.dir.join("config.yaml")]);
    let file = canonical(file);
    own.any(|own| canonical(&own) == file)
}

#[cfg(test)]
mod tests;
