//! Whether the text in the editor is what coddy would run, and whether it may.

use std::fmt;
use std::path::PathBuf;

use coddy_catalog::{Catalog, Definition, NotApproved, Scope};
use coddy_config::{Config, ProjectTrust, text};

use super::document::Document;

pub enum Standing {
    Trusted,
    /// The editor shows exactly the saved file, which has this digest.
    NeedsApproval {
        name: String,
        digest: String,
    },
    Unsaved,
    Denied,
    NotLoaded,
    /// Another definition has its name, and is the one that runs.
    ShadowedBy(PathBuf),
    /// With the cause.
    Unknown(String),
}

impl Standing {
    pub fn of(document: &Document, shown: &Definition, config: &Config) -> Self {
        if document.scope == Scope::Project && config.subagents.project_trust == ProjectTrust::Deny
        {
            return Self::Denied;
        }
        let catalog = Catalog::load(config, &document.workspace);
        let path = coddy_config::canonical(&document.path);
        let is_this_file = |each: &Definition| {
            each.path.as_deref().is_some_and(|found| coddy_config::canonical(found) == path)
        };
        let Some(saved) = catalog.definitions().find(|each| is_this_file(each)) else {
            let winner = catalog.get(&shown.name).and_then(|winner| winner.path.clone());
            return winner.map_or(Self::NotLoaded, Self::ShadowedBy);
        };
        if !is_shown(saved, document, config) {
            return Self::Unsaved;
        }
        match catalog.approve(saved) {
            Ok(_) => Self::Trusted,
            Err(NotApproved::NoReceipt { name, .. }) => {
                Self::NeedsApproval { name, digest: saved.digest.clone() }
            }
            Err(NotApproved::Denied { .. }) => Self::Denied,
            Err(NotApproved::Receipts { error, .. }) => Self::Unknown(error.to_string()),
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
            Self::Unsaved => {
                f.write_str("this text differs from the saved file; save or reload it")
            }
            Self::Denied => f.write_str("never runs, as subagents.project_trust is deny"),
            Self::NotLoaded => f.write_str(
                "not loaded in this workspace; save it in .coddy/agents, or name its folder in \
                 subagents.dirs",
            ),
            Self::ShadowedBy(file) => {
                write!(f, "not in use, as its name is taken by {}", file.display())
            }
            Self::Unknown(cause) => write!(f, "unknown: {cause}"),
        }
    }
}
