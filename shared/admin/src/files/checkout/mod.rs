//! All that a checkout brings, and its approval in one step.

mod inventory;
mod wording;

use std::cell::LazyCell;
use std::path::Path;

use coddy_catalog::{Catalog, Project, ProjectSettings, ReceiptStore, Workflows};
use coddy_config::Config;
use coddy_config::text::hex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::wording::{checkout_lines, names_by_kind};
use super::subagents::{self, path_text};
use super::workflows;
use crate::{AdminError, AdminServer, FileAdmin, ReceiptKind, Result};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "object", rename = "coddy.checkout")]
pub struct Checkout {
    pub workspace: String,
    /// Of all the items. It is the same in every clone.
    pub digest: String,
    /// What needs approval, whether or not it has it.
    pub items: Vec<CheckoutItem>,
    /// What is in force without approval.
    pub in_force: Vec<String>,
    /// What was found and cannot be used, each with the reason.
    pub unusable: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckoutItem {
    pub kind: ReceiptKind,
    /// For hooks and settings, the path from the workspace to the file.
    pub name: String,
    pub digest: String,
    pub state: ItemState,
    /// What it would do.
    pub details: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemState {
    Trusted,
    NeedsApproval,
    /// By a `project_trust` setting.
    Denied,
}

impl Checkout {
    /// Everything, for a person who is about to decide.
    pub fn of(config: &Config, cwd: &Path) -> Self {
        let cwd = &Project::of(cwd).checkout;
        let mut checkout = Self::in_brief(config, cwd);
        inventory::add_the_rest(&mut checkout, config, cwd);
        checkout
    }

    /// Without what is in force, and without the problems that a turn tells of as it meets them.
    /// `cwd` has no links in it.
    pub fn in_brief(config: &Config, cwd: &Path) -> Self {
        let mut checkout = Self { workspace: path_text(cwd), ..Self::default() };
        inventory::add_items(&mut checkout, config, cwd);
        for (path, why) in coddy_catalog::unread_files(config, cwd) {
            checkout.unusable.push(format!("{}: {why}", seen_from(cwd, &path)));
        }
        let mut hash = Sha256::new();
        for CheckoutItem { kind, name, digest, .. } in &checkout.items {
            hash.update(format!("{kind}\0{name}\0{digest}\0"));
        }
        Self { digest: hex(&hash.finalize()), ..checkout }
    }

    pub fn waiting(&self) -> impl Iterator<Item = &CheckoutItem> {
        self.items.iter().filter(|item| item.state == ItemState::NeedsApproval)
    }
}

/// Approves and returns what waits, each by its own digest, if the whole is what was `shown`.
pub fn trust(admin: &FileAdmin, cwd: &Path, shown: &str) -> Result<Vec<CheckoutItem>> {
    let (config, cwd) = (&*admin.config.current()?, &Project::of(cwd).checkout);
    let checkout = Checkout::in_brief(config, cwd);
    if !checkout.digest.eq_ignore_ascii_case(shown) {
        return Err(AdminError::StaleDigest("what this checkout brings".into(), checkout.digest));
    }
    let definitions = LazyCell::new(|| Catalog::load(config, cwd));
    let scripts = LazyCell::new(|| Workflows::load(config, cwd));
    for CheckoutItem { kind, name, digest, .. } in checkout.waiting().cloned() {
        let folder = Some(cwd.clone());
        match kind {
            ReceiptKind::Subagent => _ = subagents::trust(&definitions, &name, Some(digest))?,
            ReceiptKind::Workflow => _ = workflows::trust(&scripts, &name, Some(digest))?,
            ReceiptKind::Mcp => admin.trust_mcp(folder, name, digest)?,
            ReceiptKind::Hooks => _ = admin.trust_hooks(folder, name, Some(digest))?,
            ReceiptKind::Job => _ = admin.trust_job(folder, name, Some(digest))?,
            ReceiptKind::Settings => trust_settings(config, cwd, &name, &digest)?,
        }
    }
    let approved = |item: &CheckoutItem| CheckoutItem { state: ItemState::Trusted, ..item.clone() };
    Ok(checkout.waiting().map(approved).collect())
}

fn trust_settings(config: &Config, cwd: &Path, name: &str, digest: &str) -> Result<()> {
    let files = ProjectSettings::load(config, cwd).files;
    let found = files.iter().find(|file| seen_from(cwd, &file.path()) == name);
    let Some(file) = found.filter(|file| file.digest == digest) else {
        let now = found.map_or("none", |file| &file.digest);
        return Err(AdminError::StaleDigest(name.into(), now.into()));
    };
    let store = ReceiptStore::of(ReceiptKind::Settings, &config.home);
    Ok(store.grant(&Project::of(&file.folder), file.name, digest, [])?)
}

/// The way from `cwd` to `path`.
fn seen_from(cwd: &Path, path: &Path) -> String {
    let mut ways = cwd.ancestors().enumerate().filter_map(|(steps, folder)| {
        Some("../".repeat(steps) + &path_text(path.strip_prefix(folder).ok()?))
    });
    ways.next().unwrap_or_else(|| path_text(path))
}
