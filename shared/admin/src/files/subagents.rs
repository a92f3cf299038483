//! The catalog of a workspace, and its approvals.

use std::path::Path;
use std::sync::Arc;

use coddy_catalog::{Catalog, Definition, Scope, Skipped};
use coddy_config::{Config, ProjectTrust};

use crate::subagents::path_text;
use crate::{AdminError, Approval, Failure, LastApproval, Result, Revocation};
use crate::{SkippedFile, Subagent, SubagentDetail, SubagentList};

pub fn list(config: &Config, cwd: &Path) -> SubagentList {
    let catalog = Catalog::load(config, cwd);
    let workspace = catalog.workspace();
    let skipped = |it: &Skipped| SkippedFile { path: path_text(&it.path), cause: it.cause.clone() };
    let items = catalog.with_trust().into_iter();
    SubagentList {
        workspace: path_text(&workspace.checkout),
        main_checkout: workspace.is_linked_worktree().then(|| path_text(&workspace.key)),
        policy: catalog.policy(),
        items: items.map(|(definition, trusted)| Subagent::new(definition, trusted)).collect(),
        skipped: catalog.skipped.iter().map(skipped).collect(),
        receipt_error: catalog.receipts().read(workspace).err().map(|error| error.to_string()),
        approval_command: catalog.approval_command("<name>"),
    }
}

pub fn show(config: &Config, cwd: &Path, name: &str) -> Result<SubagentDetail> {
    let catalog = Catalog::load(config, cwd);
    let definition = find(&catalog, name)?;
    let store = catalog.receipts();
    let receipts = store.read(catalog.workspace());
    let last =
        receipts.as_ref().ok().and_then(|all| all.last(&definition.name, &definition.digest));
    let shadowed = catalog.shadowed(&definition.name);
    let tools = Catalog::preview(definition, config);
    Ok(SubagentDetail {
        item: item(&catalog, definition),
        effective_tools: tools.into_iter().map(Into::into).collect(),
        shadows: shadowed.into_iter().map(|each| item(&catalog, each)).collect(),
        role: definition.role.clone(),
        source: definition.source.clone(),
        last_approval: last.map(|receipt| LastApproval {
            source: store.copy(&receipt.digest),
            digest: receipt.digest.clone(),
            approved_at: receipt.approved_at.clone(),
        }),
        receipt_error: receipts.as_ref().err().map(ToString::to_string),
    })
}

pub fn trust(catalog: &Catalog, name: &str, digest: Option<String>) -> Result<Approval> {
    let definition = find(catalog, name)?;
    let mut item = Subagent::new(definition, true);
    if item.scope != Scope::Project {
        let problem = format!("{} is a {} definition and needs no approval", item.name, item.scope);
        return Err(Failure::Usage.because(problem));
    }
    if digest.is_some_and(|shown| !shown.eq_ignore_ascii_case(&item.digest)) {
        return Err(AdminError::StaleDigest(item.name, item.digest));
    }
    let receipts = catalog.receipts();
    let details = [("path", item.path.clone().into())];
    receipts.grant(catalog.workspace(), &item.name, &item.digest, details)?;
    if let Err(error) = receipts.keep_copy(&item.digest, &definition.source) {
        item.warnings.push(format!("no copy was kept to compare later versions with: {error}"));
    }
    Ok(Approval { item, receipt: path_text(receipts.file()) })
}

pub fn untrust(catalog: &Catalog, name: &str) -> Result<Revocation> {
    let revoked = catalog.receipts().revoke(catalog.workspace(), &name.to_ascii_lowercase())?;
    let item = catalog.get(name).map(|each| item(catalog, each));
    if item.is_none() && !revoked {
        return Err(unknown(catalog, name));
    }
    Ok(Revocation { item, revoked })
}

pub fn find<'a>(catalog: &'a Catalog, name: &str) -> Result<&'a Arc<Definition>> {
    catalog.get(name).ok_or_else(|| unknown(catalog, name))
}

pub fn item(catalog: &Catalog, definition: &Arc<Definition>) -> Subagent {
    Subagent::new(definition, catalog.approve(definition).is_ok())
}

fn unknown(catalog: &Catalog, name: &str) -> AdminError {
    let hint = if catalog.policy() == ProjectTrust::Deny {
        " (subagents.project_trust is deny, so project files are not read)"
    } else if catalog.skipped.is_empty() {
        ""
    } else {
        " (some files were skipped, and `coddy agents list` says why)"
    };
    let visible = catalog.definitions().filter(|each| !each.hidden).map(|each| each.name.clone());
    let known = Vec::from_iter(visible).join(", ");
    let problem = format!("unknown subagent {name:?}; the known ones are: {known}{hint}");
    Failure::NotFound.because(problem)
}
