//! Writing, checking and deleting definition files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use coddy_catalog::{Approvals, Catalog, Scope, check_path, definition_dirs};
use coddy_config::{Config, ProjectTrust, atomic};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::subagents::{find, item, path_text};
use crate::{Failure, Result, Severity, Subagent};

/// All that a person needs to decide on an approval, from one read of the file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SubagentDetail {
    pub item: Subagent,
    /// The built-in tools that it gets from a parent that has them all.
    pub effective_tools: Vec<String>,
    /// The definitions of the same name that it replaces.
    pub shadows: Vec<Subagent>,
    pub role: String,
    /// The text of the file.
    pub source: String,
    pub last_approval: Option<LastApproval>,
    /// Why the receipt file approves nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt_error: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LastApproval {
    pub digest: String,
    pub approved_at: Option<String>,
    /// The text that was approved, if a copy was kept.
    pub source: Option<String>,
    /// The hunks from that text to the present one. It is empty if no line differs.
    pub diff: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Creation {
    pub path: String,
    pub shadows: Option<Subagent>,
    pub shadowed_by: Option<Subagent>,
    /// Present when it needs approval.
    pub approval_command: Option<String>,
    /// Why the catalog does not read it.
    pub warning: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub removed: Subagent,
    /// The definition that has the name now.
    pub unshadowed: Option<Subagent>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    /// How many were checked.
    pub files: usize,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub path: String,
    /// Counted from 1.
    pub line: usize,
    pub severity: Severity,
    pub message: String,
}

impl LastApproval {
    pub(super) fn of(approvals: &Approvals, name: &str, digest: &str, now: &str) -> Option<Self> {
        let receipt = approvals.read().ok()?.last(name, digest)?.clone();
        let source = approvals.store().copy(&receipt.digest);
        let plain = |text: &str| Vec::from_iter(text.lines()).join("\n") + "\n";
        let diff = source.as_ref().map(|then| coddy_store::lines::hunks(&plain(then), &plain(now)));
        Some(Self { digest: receipt.digest, approved_at: receipt.approved_at, source, diff })
    }
}

impl CheckResult {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

const STARTER: &str = include_str!("starter.md");

pub fn create(config: &Config, cwd: &Path, name: &str, scope: Scope) -> Result<Creation> {
    let path = match scope {
        Scope::Project => cwd.join(".coddy/agents"),
        Scope::User => config.home.dir.join("agents"),
        Scope::Builtin => return Err(Failure::Usage.because("a built-in has no file")),
    }
    .join(format!("{name}.md"));
    let taken = |path: &Path| {
        let path = path.display();
        Failure::Conflict.because(format!("{path} exists already; edit it, or choose another name"))
    };

    let before = Catalog::load(config, cwd);
    let mut named = before.get(name).into_iter().chain(before.shadowed(name));
    if let Some(peer) = named.find(|each| each.scope == scope).and_then(|each| each.path.as_ref()) {
        return Err(taken(peer));
    }
    write_starter(&path, &config.home.dir).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists if path.symlink_metadata().is_ok() => taken(&path),
        _ => Failure::Failed.because(format!("cannot write {}: {error}", path.display())),
    })?;

    let after = Catalog::load(config, cwd);
    let path = path_text(&path);
    let [previous, current] =
        [&before, &after].map(|catalog| catalog.get(name).map(|each| item(catalog, each)));
    let has_the_name = current != previous;
    let is_waiting = has_the_name && current.as_ref().is_some_and(|each| each.needs_approval);
    let is_unread =
        !has_the_name && scope == Scope::Project && after.policy() == ProjectTrust::Deny;
    Ok(Creation {
        path,
        shadows: previous.filter(|_| has_the_name),
        shadowed_by: current.filter(|_| !has_the_name && !is_unread),
        approval_command: is_waiting.then(|| after.approval_command(name)),
        warning: is_unread.then(|| "subagents.project_trust is deny, so it is not read".into()),
    })
}

/// The name becomes a path.
pub fn file_safe(name: &str) -> Result<String> {
    if coddy_catalog::is_valid_name(name) {
        return Ok(name.to_ascii_lowercase());
    }
    Err(Failure::Usage.because(format!(
        "{name:?} cannot be a name; use at most 80 letters, digits, _ and -, and start with a \
         letter or digit"
    )))
}

fn write_starter(path: &Path, home: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) if folder.starts_with(home) => atomic::create_private_dir(folder)?,
        folder => folder.map_or(Ok(()), fs::create_dir_all)?,
    }
    File::create_new(path)?.write_all(STARTER.as_bytes())
}

pub(super) fn require_present(paths: &[PathBuf], cwd: &Path) -> Result<()> {
    match paths.iter().find(|path| cwd.join(path).symlink_metadata().is_err()) {
        Some(path) => Err(Failure::NotFound.because(format!("cannot find {}", path.display()))),
        None => Ok(()),
    }
}

pub(super) fn unchecked_project(config: &Config, cwd: &Path) -> Option<Finding> {
    (config.subagents.project_trust == ProjectTrust::Deny).then(|| Finding {
        path: path_text(cwd),
        line: 1,
        severity: Severity::Warning,
        message: "project files are not checked, as subagents.project_trust is deny".into(),
    })
}

pub fn check(config: &Config, cwd: &Path, mut paths: Vec<PathBuf>) -> Result<CheckResult> {
    require_present(&paths, cwd)?;
    let mut result = CheckResult::default();
    if paths.is_empty() {
        result.findings.extend(unchecked_project(config, cwd));
        paths.extend(definition_dirs(config, cwd).into_iter().map(|(folder, _)| folder));
    }
    for (file, found) in paths.iter().flat_map(|path| check_path(path, config, cwd)) {
        result.files += 1;
        result.findings.extend(found.into_iter().map(|diagnostic| Finding {
            path: path_text(&file),
            line: diagnostic.line,
            severity: diagnostic.severity,
            message: diagnostic.message,
        }));
    }
    Ok(result)
}

pub fn remove(config: &Config, cwd: &Path, name: &str) -> Result<Removal> {
    let before = Catalog::load(config, cwd);
    let definition = find(&before, name)?;
    let Some(path) = &definition.path else {
        return Err(Failure::Usage.because(format!(
            "{name} is built in and cannot be removed; `agents new {name}` shadows it"
        )));
    };
    let undeletable = |error| format!("cannot delete {}: {error}", path.display());
    fs::remove_file(path).map_err(|error| Failure::Failed.because(undeletable(error)))?;
    let after = Catalog::load(config, cwd);
    let unshadowed = after.get(name).map(|next| item(&after, next));
    Ok(Removal { removed: item(&before, definition), unshadowed })
}
