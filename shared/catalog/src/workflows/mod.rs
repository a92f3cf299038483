//! The saved workflows that one workspace sees, and which of them may run. Nothing here runs or
//! compiles a script.

mod header;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use coddy_config::Config;
use coddy_config::text::{clip, hex, one_line, some_of};
use sha2::{Digest, Sha256};

use self::header::Header;
use crate::definition::{MAX_DESCRIPTION_CHARS, name_from_stem};
use crate::discovery::{self, Declaration, Folder};
use crate::{Approvals, NotApproved, ReceiptKind, Receipts, Scope, Skipped, file, is_valid_name};

const MAX_NAMES_IN_ERROR: usize = 30;

const BUNDLED_FILES: &[&str] = &[
    include_str!("../builtin/workflows/best-of.js"),
    include_str!("../builtin/workflows/map.js"),
    include_str!("../builtin/workflows/review.js"),
];

static BUNDLED: LazyLock<Vec<Arc<Workflow>>> = LazyLock::new(|| {
    let read = |text: &&str| Workflow::parse(text.as_bytes(), "", Scope::Builtin, None).ok();
    BUNDLED_FILES.iter().filter_map(read).map(Arc::new).collect()
});

/// Read once: what is approved is what runs.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct Workflow {
    pub name: String,
    /// One line. Like `when_to_use`, it is for no model and no menu until the file is approved.
    pub description: String,
    pub when_to_use: Option<String>,
    pub scope: Scope,
    pub path: Option<PathBuf>,
    /// SHA-256 of the file's bytes, in lowercase hex.
    pub digest: String,
    pub source: String,
}

/// A workflow that passed the trust check.
#[derive(Debug, Clone)]
pub struct ApprovedWorkflow(Arc<Workflow>);

impl Deref for ApprovedWorkflow {
    type Target = Workflow;

    fn deref(&self) -> &Workflow {
        &self.0
    }
}

#[derive(Debug)]
pub struct Workflows {
    /// The files of each name, lowest priority first.
    by_name: BTreeMap<String, Vec<Arc<Workflow>>>,
    pub skipped: Vec<Skipped>,
    pub approvals: Approvals,
    /// As they were when first needed. [`Self::approve`] reads them anew.
    receipts: OnceLock<Option<Receipts>>,
}

impl Workflows {
    /// Never fails: whatever gives no workflow is in [`Self::skipped`].
    pub fn load(config: &Config, cwd: &Path) -> Self {
        Self::read(config, cwd, |_, _| true)
    }

    /// Those that may run, for a menu. Where none is approved, a project's folders are not opened,
    /// so a checkout cannot slow the start of a session.
    pub fn runnable(config: &Config, cwd: &Path) -> Vec<Arc<Workflow>> {
        let all = Self::read(config, cwd, |scope, approvals| {
            !approvals.gates(scope) || approvals.read().is_ok_and(|all| !all.is_empty())
        });
        all.with_trust().filter(|(_, is_trusted)| *is_trusted).map(|(it, _)| it.clone()).collect()
    }

    fn read(config: &Config, cwd: &Path, opens: fn(Scope, &Approvals) -> bool) -> Self {
        let approvals = Approvals::new(ReceiptKind::Workflow, config, cwd);
        let home = &config.home;
        let places = [
            (home.user.as_ref().map(|user| user.join(".claude/workflows")), Scope::User),
            (Some(cwd.join(".claude/workflows")), Scope::Project),
            (Some(home.dir.join("workflows")), Scope::User),
            (Some(cwd.join(".coddy/workflows")), Scope::Project),
        ];
        let (mut found, mut skipped) = (BUNDLED.clone(), Vec::new());
        let places = places.into_iter().filter_map(|(path, scope)| {
            Some(discovery::Usual { path: path?, scope, is_foreign: false })
        });
        let folders = discovery::folders_among(places, &[], config, cwd);
        for folder in folders.iter().filter(|folder| opens(folder.scope, &approvals)) {
            folder.walk(|path, _, reading: Result<Workflow, String>| match reading {
                Ok(workflow) => found.push(workflow.into()),
                Err(cause) => skipped.push(Skipped { path, cause }),
            });
        }
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for workflow in found {
            by_name.entry(workflow.name.clone()).or_default().push(workflow);
        }
        Self { by_name, skipped, approvals, receipts: OnceLock::new() }
    }

    /// What runs under `name`. A project's file that was never approved replaces no other. One that
    /// has changed since keeps its place and is refused, so that no other script runs in its stead.
    pub fn get(&self, name: &str) -> Option<&Arc<Workflow>> {
        let counts = |it: &&Arc<Workflow>| {
            !self.approvals.gates(it.scope)
                || self.receipts().is_none_or(|all| all.last(&it.name, &it.digest).is_some())
        };
        let mut files = self.named(name).iter().rev();
        files.clone().find(counts).or_else(|| files.next())
    }

    /// The file that has `name` once it is approved.
    pub fn foremost(&self, name: &str) -> Option<&Arc<Workflow>> {
        self.named(name).last()
    }

    /// The project's file that is passed over for `workflow` because it was never approved.
    pub fn waiting_to_replace(&self, workflow: &Arc<Workflow>) -> Option<&Arc<Workflow>> {
        self.foremost(&workflow.name).filter(|it| !Arc::ptr_eq(it, workflow))
    }

    /// A workflow with exactly this text, by preference one that may run.
    pub fn with_source(&self, source: &str) -> Option<&Arc<Workflow>> {
        self.files().filter(|it| it.source == source).max_by_key(|it| self.is_trusted(it))
    }

    /// Every file, by name and then lowest priority first.
    pub fn files(&self) -> impl Iterator<Item = &Arc<Workflow>> {
        self.by_name.values().flatten()
    }

    /// What [`Self::get`] gives for each name, and whether it may run.
    pub fn with_trust(&self) -> impl Iterator<Item = (&Arc<Workflow>, bool)> {
        self.by_name.keys().filter_map(|name| self.get(name)).map(|it| (it, self.is_trusted(it)))
    }

    pub fn is_trusted(&self, workflow: &Workflow) -> bool {
        !self.approvals.gates(workflow.scope)
            || self.receipts().is_some_and(|all| all.approve(&workflow.name, &workflow.digest))
    }

    pub fn approve(&self, workflow: &Arc<Workflow>) -> Result<ApprovedWorkflow, NotApproved> {
        self.approvals.check(workflow.scope, &workflow.name, &workflow.digest)?;
        Ok(ApprovedWorkflow(workflow.clone()))
    }

    /// What to say when [`Self::get`] finds nothing. It quotes no file.
    pub fn unknown(&self, name: &str) -> String {
        let (trusted, waiting): (Vec<_>, Vec<_>) = self.with_trust().partition(|(_, is)| *is);
        let mut known = some_of(trusted.iter().map(|(it, _)| it.name.clone()), MAX_NAMES_IN_ERROR);
        if !waiting.is_empty() {
            known += &format!("; `coddy workflows list` has {} that need approval", waiting.len());
        }
        let hint = discovery::hint_for_unknown(self.approvals.policy, &self.skipped, "workflows");
        let name = clip(name, MAX_DESCRIPTION_CHARS);
        format!("unknown workflow {name:?}; the known ones are: {known}{hint}")
    }

    fn named(&self, name: &str) -> &[Arc<Workflow>] {
        self.by_name.get(&name.to_ascii_lowercase()).map_or(&[], Vec::as_slice)
    }

    fn receipts(&self) -> Option<&Receipts> {
        self.receipts.get_or_init(|| self.approvals.read().ok()).as_ref()
    }
}

impl Workflow {
    pub const MAX_FILE_BYTES: u64 = 512 << 10;

    /// Any file or folder, as the loader would read it.
    pub fn read_all(path: &Path, config: &Config, cwd: &Path) -> Vec<Result<Self, Skipped>> {
        let mut all = Vec::new();
        let folder = Folder::named_by_person(cwd.join(path), config);
        folder.walk(|path, _, reading: Result<Self, String>| {
            all.push(reading.map_err(|cause| Skipped { path, cause }));
        });
        all
    }

    /// A file that a person has named, which is their consent to run it.
    pub fn read_file(path: &Path) -> Result<Self, String> {
        let bytes = file::read_bounded(path, Self::MAX_FILE_BYTES).map_err(|it| it.to_string())?;
        Declaration::read(&bytes, path, false, Scope::User)
    }

    fn parse(bytes: &[u8], stem: &str, scope: Scope, path: Option<&Path>) -> Result<Self, String> {
        let source = str::from_utf8(bytes).or(Err("it is not UTF-8 text; save it as UTF-8"))?;
        let header = Header::of(source)?;
        let written = header.name.map(|name| name.trim().to_ascii_lowercase());
        let name = written.into_iter().chain([name_from_stem(stem)]).find(|it| is_valid_name(it));
        let line = |text: String| clip(&one_line(&text), MAX_DESCRIPTION_CHARS).into_owned();
        Ok(Self {
            name: name.ok_or("set meta.name to a name of letters, digits, `_` and `-`")?,
            description: line(header.description.unwrap_or_default()),
            when_to_use: header.when_to_use.map(line),
            scope,
            path: path.map(Path::to_owned),
            digest: hex(&Sha256::digest(bytes)),
            source: source.to_owned(),
        })
    }
}

impl Declaration for Result<Workflow, String> {
    const NOUN: &str = "workflow";
    const EXTENSIONS: &[&str] = &["js", "mjs"];
    const MAX_BYTES: u64 = Workflow::MAX_FILE_BYTES;
    const FOR_LINKED_FOLDER: &str = "link to its files";

    fn read(bytes: &[u8], path: &Path, _is_nested: bool, scope: Scope) -> Self {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        Workflow::parse(bytes, &stem, scope, Some(path))
    }

    fn unread(cause: String) -> Self {
        Err(cause)
    }

    fn name(&self) -> Option<&str> {
        self.as_ref().ok().map(|workflow| workflow.name.as_str())
    }

    fn reject(&mut self, cause: String) {
        *self = Err(cause);
    }
}
