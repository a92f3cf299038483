//! Whether the text in the editor is what coddy would run, and whether it may.

use std::fmt;

use coddy_catalog::{Catalog, Definition, NotApproved, Scope};
use coddy_config::{Config, ProjectTrust, text};

use super::document::Document;

const UNSAVED: &str = "this text differs from the saved file; save or reload it";
const DENIED: &str = "never runs, as subagents.project_trust is deny";
const NOT_LOADED: &str =
    "not loaded in this workspace; save it in .coddy/agents, or name its folder in subagents.dirs";

pub enum Standing {
    Trusted,
    /// The editor shows exactly the saved file, which has this digest.
    NeedsApproval {
        name: String,
        digest: String,
    },
    /// With the reason why it cannot be approved as it is shown.
    Blocked(String),
}

impl Standing {
    pub fn of(document: &Document, shown: &Definition, config: &Config) -> Self {
        if document.scope == Scope::Project && config.subagents.project_trust == ProjectTrust::Deny
        {
            return Self::Blocked(DENIED.into());
        }
        let catalog = Catalog::load(config, &document.workspace);
        let path = coddy_config::canonical(&document.path);
        let is_this_file = |each: &Definition| {
            each.path.as_deref().is_some_and(|found| coddy_config::canonical(found) == path)
        };
        let Some(saved) = catalog.definitions().find(|each| is_this_file(each)) else {
            let winner = catalog.get(&shown.name).and_then(|winner| winner.path.as_ref());
            let taken =
                winner.map(|it| format!("not in use, as its name is taken by {}", it.display()));
            return Self::Blocked(taken.unwrap_or(NOT_LOADED.into()));
        };
        if !is_shown(saved, document, config) {
            return Self::Blocked(UNSAVED.into());
        }
        match catalog.approve(saved) {
            Ok(_) => Self::Trusted,
            Err(NotApproved::NoReceipt { name, .. }) => {
                Self::NeedsApproval { name, digest: saved.digest.clone() }
            }
            Err(NotApproved::Denied { .. }) => Self::Blocked(DENIED.into()),
            Err(NotApproved::Receipts { error, .. }) => Self::Blocked(format!("unknown: {error}")),
        }
    }
}

/// Editors keep a byte order mark in the file and out of the text.
fn is_shown(saved: &Definition, document: &Document, config: &Config) -> bool {
    ["", "\u{feff}"].iter().any(|mark| {
        let file = format!("{mark}{}", text::without_bom(&document.text));
        let checked = coddy_catalog::check(&document.path, file.as_bytes(), document.scope, config);
        checked.definition.is_some_and(|shown| shown.digest == saved.digest)
    })
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Trusted => f.write_str("trusted"),
            Self::NeedsApproval { .. } => f.write_str("needs approval, which a code action gives"),
            Self::Blocked(reason) => f.write_str(reason),
        }
    }
}
