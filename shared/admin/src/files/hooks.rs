//! Listing hook files, and the receipts of a project's.

use std::path::{Path, PathBuf};

use coddy_catalog::{HookFile, HookTrust, Hooks, Project, ReceiptStore};

use crate::{AdminError, FileAdmin, HookFileRow, HookList, Result};

pub fn list(admin: &FileAdmin, cwd: Option<PathBuf>) -> Result<HookList> {
    let root = Project::of(&admin.workspace(cwd)?).checkout;
    let hooks = Hooks::load(&*admin.config.current()?, &root);
    Ok(HookList { items: hooks.files.iter().map(row).collect::<Result<_, _>>()? })
}

pub fn trust(
    admin: &FileAdmin,
    cwd: Option<PathBuf>,
    file: &str,
    digest: Option<String>,
) -> Result<HookFileRow> {
    let workspace = Project::of(&admin.workspace(cwd)?);
    let name = name_of(file, &workspace.checkout);
    let hooks = Hooks::load(&*admin.config.current()?, &workspace.checkout);
    let refusal = |why: &str| format!("{name} was not approved: {why}");
    let found = hooks.files.iter().find(|it| it.name == name && it.trust != HookTrust::User);
    let unknown = "it is not a project file with hooks; see `hooks list`";
    let file = found.ok_or_else(|| AdminError::NotFound(refusal(unknown)))?;
    if file.hooks.is_empty() {
        return Err(AdminError::Invalid(refusal(&file.problems.join("; "))));
    }
    if file.trust == HookTrust::Denied {
        return Err(AdminError::Denied(refusal("hooks.project_trust is deny")));
    }
    if digest.is_some_and(|given| !given.eq_ignore_ascii_case(&file.digest)) {
        let why = format!("its digest is {}, not the one given", file.digest);
        return Err(AdminError::Conflict(refusal(&why)));
    }
    let approved = HookFileRow { trust: "approved".into(), ..row(file)? };
    ReceiptStore::of_hooks(admin.config.home()).grant(&workspace, &name, &file.digest, [])?;
    Ok(approved)
}

pub fn untrust(admin: &FileAdmin, cwd: Option<PathBuf>, file: &str) -> Result<bool> {
    let workspace = Project::of(&admin.workspace(cwd)?);
    let name = name_of(file, &workspace.checkout);
    Ok(ReceiptStore::of_hooks(admin.config.home()).revoke(&workspace, &name)?)
}

fn name_of(file: &str, root: &Path) -> String {
    let path = root.join(file);
    path.strip_prefix(root).unwrap_or(&path).display().to_string()
}

fn row(file: &HookFile) -> Result<HookFileRow> {
    let row = serde_json::to_value(file).and_then(serde_json::from_value);
    row.map_err(|error| AdminError::Failed(format!("cannot show {}: {error}", file.name)))
}
