//! Listing hook files, and the receipts of a project's.

use std::path::{Path, PathBuf};

use coddy_catalog::{HookFile, HookTrust, Hooks, Project, ReceiptStore};
use coddy_config::Config;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Failure, ReceiptKind, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HookList {
    pub items: Vec<HookFileRow>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HookFileRow {
    pub file: String,
    pub trust: crate::HookTrust,
    pub digest: String,
    pub scripts: Vec<PathBuf>,
    pub hooks: Vec<HookRow>,
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HookRow {
    pub event: String,
    pub matcher: String,
    pub command: String,
    pub args: Option<Vec<String>>,
    #[serde(flatten)]
    pub options: Map<String, Value>,
}

pub fn list(config: &Config, cwd: &Path) -> Result<HookList> {
    let hooks = Hooks::load(config, &Project::of(cwd).checkout);
    Ok(HookList { items: hooks.files.iter().map(row).collect::<Result<_, _>>()? })
}

pub fn trust(
    config: &Config,
    cwd: &Path,
    file: &str,
    shown: Option<String>,
) -> Result<HookFileRow> {
    let workspace = Project::of(cwd);
    let name = name_of(file, &workspace.checkout);
    let hooks = Hooks::load(config, &workspace.checkout);
    let refusal = |why: &str| format!("{name} was not approved: {why}");
    let found = hooks.files.iter().find(|it| it.name == name && it.trust != HookTrust::User);
    let unknown = "it is not a project file with hooks; see `hooks list`";
    let file = found.ok_or_else(|| Failure::NotFound.because(refusal(unknown)))?;
    if file.hooks.is_empty() {
        return Err(Failure::Invalid.because(refusal(&file.problems.join("; "))));
    }
    if file.trust == HookTrust::Denied {
        return Err(Failure::Refused.because(refusal("hooks.project_trust is deny")));
    }
    if shown.is_some_and(|given| !given.eq_ignore_ascii_case(&file.digest)) {
        let why = format!("its digest is {}, not the one given", file.digest);
        return Err(Failure::Conflict.because(refusal(&why)));
    }
    let approved = HookFileRow { trust: HookTrust::Approved, ..row(file)? };
    ReceiptStore::of(ReceiptKind::Hooks, &config.home).grant(
        &workspace,
        &name,
        &file.digest,
        [],
    )?;
    Ok(approved)
}

pub fn name_of(file: &str, root: &Path) -> String {
    let path = root.join(file);
    path.strip_prefix(root).unwrap_or(&path).display().to_string()
}

fn row(file: &HookFile) -> Result<HookFileRow> {
    let row = serde_json::to_value(file).and_then(serde_json::from_value);
    row.map_err(|error| Failure::Failed.because(format!("cannot show {}: {error}", file.name)))
}
