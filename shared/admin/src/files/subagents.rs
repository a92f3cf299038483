//! The catalog of a workspace, and its approvals.

use std::path::PathBuf;
use std::sync::Arc;

use coddy_catalog::{Catalog, Definition, Scope};
use coddy_config::ProjectTrust;

use crate::subagents::path_text;
use crate::{
    AdminError, Approval, FileAdmin, LastApproval, Result, Revocation, Subagent, SubagentDetail,
    SubagentList,
};

pub fn list(admin: &FileAdmin, cwd: Option<PathBuf>) -> Result<SubagentList> {
    let catalog = catalog(admin, cwd)?;
    let workspace = catalog.workspace();
    let items = catalog.with_trust().into_iter();
    Ok(SubagentList {
        workspace: path_text(&workspace.checkout),
        main_checkout: workspace.is_linked_worktree().then(|| path_text(&workspace.key)),
        policy: catalog.policy(),
        items: items.map(|(definition, trusted)| Subagent::new(definition, trusted)).collect(),
        skipped: catalog.skipped().iter().map(Into::into).collect(),
        receipt_error: catalog.receipts().read(workspace).err().map(|error| error.to_string()),
        approval_command: catalog.approval_command("<name>"),
    })
}

pub fn show(admin: &FileAdmin, cwd: Option<PathBuf>, name: &str) -> Result<SubagentDetail> {
    let config = admin.config.current()?;
    let catalog = Catalog::load(&config, &admin.workspace(cwd)?);
    let definition = find(&catalog, name)?;
    let store = catalog.receipts();
    let receipts = store.read(catalog.workspace());
    let last =
        receipts.as_ref().ok().and_then(|all| all.last(&definition.name, &definition.digest));
    let shadowed = catalog.shadowed(&definition.name);
    let tools = Catalog::preview(definition, &config);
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

pub fn trust(
    admin: &FileAdmin,
    cwd: Option<PathBuf>,
    name: String,
    digest: Option<String>,
) -> Result<Approval> {
    let catalog = catalog(admin, cwd)?;
    let definition = find(&catalog, &name)?;
    let mut item = Subagent::new(definition, true);
    if item.scope != Scope::Project {
        return Err(AdminError::NeedsNoApproval { name: item.name, scope: item.scope });
    }
    if digest.is_some_and(|shown| !shown.eq_ignore_ascii_case(&item.digest)) {
        return Err(AdminError::StaleDigest { name: item.name, digest: item.digest });
    }
    let receipts = catalog.receipts();
    let details = [("path", item.path.clone().into())];
    receipts.grant(catalog.workspace(), &item.name, &item.digest, details)?;
    if let Err(error) = receipts.keep_copy(&item.digest, &definition.source) {
        item.warnings.push(format!("no copy was kept to compare later versions with: {error}"));
    }
    Ok(Approval { item, receipt: path_text(receipts.file()) })
}

pub fn untrust(admin: &FileAdmin, cwd: Option<PathBuf>, name: String) -> Result<Revocation> {
    let catalog = catalog(admin, cwd)?;
    let revoked = catalog.receipts().revoke(catalog.workspace(), &name.to_ascii_lowercase())?;
    let item = catalog.get(&name).map(|each| item(&catalog, each));
    if item.is_none() && !revoked {
        return Err(unknown(&catalog, name));
    }
    Ok(Revocation { item, revoked })
}

pub fn find<'a>(catalog: &'a Catalog, name: &str) -> Result<&'a Arc<Definition>> {
    catalog.get(name).ok_or_else(|| unknown(catalog, name.to_owned()))
}

pub fn item(catalog: &Catalog, definition: &Arc<Definition>) -> Subagent {
    Subagent::new(definition, catalog.approve(definition).is_ok())
}

fn unknown(catalog: &Catalog, name: String) -> AdminError {
    let hint = if catalog.policy() == ProjectTrust::Deny {
        Some("subagents.project_trust is deny, so project files are not read")
    } else if catalog.skipped().is_empty() {
        None
    } else {
        Some("some files were skipped, and `coddy agents list` says why")
    };
    let visible = catalog.definitions().filter(|each| !each.hidden).map(|each| each.name.clone());
    AdminError::UnknownSubagent { name, visible: visible.collect(), hint }
}

pub fn catalog(admin: &FileAdmin, cwd: Option<PathBuf>) -> Result<Catalog> {
    Ok(Catalog::load(&*admin.config.current()?, &admin.workspace(cwd)?))
}
