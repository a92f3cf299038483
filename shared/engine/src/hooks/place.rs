//! Where a hook runs. Those of a child in a copy go into its sandbox, and so do their scripts.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_catalog::{Hook, HookEvent, HookFile, HookTrust, Hooks};
use coddy_config::{Config, PermissionMode, atomic, canonical};
use coddy_tools::sandbox::{Confinement, Mount, Network, Sandbox};

use super::search_paths;
use crate::Session;

/// A larger program is compared by its size and by this much of its start.
const MAX_COMPARED_BYTES: u64 = 1 << 20;

pub(super) struct Place {
    /// A host path.
    pub folder: PathBuf,
    pub within: Option<Confinement>,
}

impl Place {
    /// `None` if nothing could keep the hook from running a child's unreviewed code unasked.
    pub fn of(hook: &Hook, session: &Session) -> Option<Self> {
        let users = session.root().opened_in().to_owned();
        let Some(sandbox) = session.sandbox().filter(|_| hook.event != HookEvent::Notification)
        else {
            return Some(Self { folder: users, within: None });
        };
        let copy = session.workspace().root().to_owned();
        let folder = match session.permission_mode() {
            _ if sandbox.is_sealed() => copy,
            // There it has the user's scripts, which the child cannot have changed.
            _ if hook.event.guards() => users,
            PermissionMode::Bypass => copy,
            _ => return None,
        };
        Some(Self { folder, within: Some(sandbox.with(Network::Loopback)) })
    }

    pub fn sealed_in(&self) -> Option<&Arc<Sandbox>> {
        self.within.as_ref().map(|it| &it.sandbox).filter(|sandbox| sandbox.is_sealed())
    }

    /// The folder as the hook sees it.
    pub fn seen(&self) -> PathBuf {
        self.sealed_in().map_or_else(|| self.folder.clone(), |it| it.seen(&self.folder))
    }

    /// Whether the hook would run other scripts than those in `users`, the chat's folder.
    pub fn has_other_scripts(&self, file: &HookFile, users: &Path) -> bool {
        let Some(sandbox) = self.sealed_in() else { return false };
        let (seen, scripts) = (self.seen(), file.project_scripts(users));
        let differs = |name: &PathBuf| {
            let own = std::fs::File::open(users.join(name)).and_then(start_of);
            own.ok() != sandbox.open(&seen.join(name)).and_then(start_of).ok()
        };
        let has_new = || file.project_scripts(&self.folder).iter().any(|it| !scripts.contains(it));
        scripts.iter().any(differs) || file.trust == HookTrust::Approved && has_new()
    }
}

fn start_of(file: std::fs::File) -> io::Result<(u64, Vec<u8>)> {
    let (size, mut start) = (file.metadata()?.len(), Vec::new());
    file.take(MAX_COMPARED_BYTES).read_to_end(&mut start)?;
    Ok((size, start))
}

/// What the hooks of `child` need in its sandbox, which shows its folder at `seen`.
pub(crate) fn mounts(hooks: &Hooks, child: &Session, seen: &Path, config: &Config) -> Vec<Mount> {
    let users = child.root().opened_in();
    let in_place = |path: PathBuf| Mount { source: canonical(&path), at: path };
    let mut mounts = Vec::new();
    for file in hooks.files.iter().filter(|file| file.runs() && !file.hooks.is_empty()) {
        for script in file.project_scripts(users) {
            // A link is in the copy too, so it is its target that must not change.
            let source = canonical(&users.join(script));
            let at = source.strip_prefix(users).map_or(source.clone(), |name| seen.join(name));
            mounts.push(Mount { source, at });
        }
        mounts.extend(file.users_scripts(users, &config.home).into_iter().map(in_place));
        if file.trust == HookTrust::User {
            mounts.extend(search_paths::python_startup(config).ok().map(in_place));
        }
        // Its transcript is yet to be begun, so it is the folder that is shown.
        _ = atomic::create_private_dir(child.bundle.dir());
        mounts.push(in_place(child.bundle.dir().to_owned()));
    }
    mounts.retain(|mount| !is_the_systems(&mount.at));
    mounts.sort_by(|one, other| one.at.cmp(&other.at));
    mounts.dedup_by(|one, other| one.at == other.at);
    mounts
}

/// Every sandbox shows these.
fn is_the_systems(path: &Path) -> bool {
    ["/usr/bin", "/usr/sbin", "/usr/local/bin", "/bin", "/sbin"]
        .iter()
        .any(|it| path.starts_with(it))
}
