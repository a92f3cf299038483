//! Finds out whether sandboxes work here, by running a command in one.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use coddy_config::{Config, atomic};
use tokio::process::Command;

use super::{Sealed, failed_to, filter, holder};
use crate::sandbox::{Layer, Layout, Network};
use crate::shell::Piped;
use crate::snapshot::remove;

/// A setting of the kernel, its value when it is in the way, and what to do then.
const OBSTACLES: [(&str, &str, &str); 3] = [
    (
        "user/max_user_namespaces",
        "0",
        "user namespaces are turned off; allow them with `sudo sysctl user.max_user_namespaces=15000`",
    ),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "only root may make user namespaces; change that with `sudo sysctl \
         kernel.unprivileged_userns_clone=1`",
    ),
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor restricts user namespaces; give coddy a profile that allows `userns`, or run `sudo \
         sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
    ),
];

const IN_CONTAINER: &str = "this container or service forbids user namespaces or their mounts; with \
    Docker, start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined \
    --security-opt systempaths=unconfined`";
const IN_SANDBOX: &str = "coddy itself runs in a sandbox that allows no other; start it outside";
const OTHERWISE: &str = "a sandbox needs Linux 5.12 or later with user namespaces, and coddy's home \
    on a local file system that overlayfs can write to; update the system, or move CODDY_HOME";

/// An error names the cause and the remedy.
pub async fn try_out(config: &Arc<Config>) -> Result<(), String> {
    if !holder::can_be_started() || !filter::knows_this_processor() {
        return Err("this build cannot make one; use coddy for x86-64, ARM64 or RISC-V".into());
    }
    let explain = |error| format!("{} ({error})", cause(config));
    // In the home, since layers will need its file system.
    let folder = atomic::create_private_dir(&config.home.dir)
        .and_then(|()| config.home.dir.canonicalize())
        .and_then(|home| tempfile::Builder::new().prefix(".sandbox-probe-").tempdir_in(home))
        .map_err(|error| format!("cannot write to coddy's home ({error}); make it writable"))?;
    let outcome = run_in(folder.path(), config).await;
    _ = remove(folder.path());
    outcome.map_err(explain)
}

async fn run_in(folder: &Path, config: &Arc<Config>) -> io::Result<()> {
    let [files, lower, upper, work] = ["files", "lower", "upper", "work"].map(|it| folder.join(it));
    [&files, &lower].into_iter().try_for_each(fs::create_dir)?;
    let layout = Layout {
        seen_at: files.clone(),
        layers: vec![Layer { name: "layer".into(), lower, upper, work }],
        scratch: folder.to_owned(),
        files,
        ..Layout::default()
    };
    let sealed = Sealed::start(&layout, config).await?;
    let run = async {
        let mut command = Command::new("/bin/sh");
        command.env_clear().args(["-c", ": >layer/file"]);
        sealed.confine(&mut command, &layout.seen_at, Network::Loopback)?;
        Piped::spawn(command).map_err(failed_to("enter it"))?.group.wait().await
    };
    let exit = run.await;
    sealed.close().await;
    match exit? {
        exit if exit.success() => Ok(()),
        exit => Err(io::Error::other(format!("a trial command gave {exit}"))),
    }
}

fn cause(config: &Config) -> &'static str {
    let read = |file: &str| fs::read_to_string(format!("/proc/{file}")).unwrap_or_default();
    let obstacle = OBSTACLES
        .into_iter()
        .find(|(name, value, _)| read(&format!("sys/{name}")).trim() == *value);
    let is_contained = read("self/status").contains("Seccomp:\t2")
        || ["/.dockerenv", "/run/.containerenv"].iter().any(|mark| Path::new(mark).exists());
    match obstacle {
        Some(_) if config.env.is_agent_command() && is_contained => IN_SANDBOX,
        Some((.., cause)) => cause,
        None if is_contained => IN_CONTAINER,
        None => OTHERWISE,
    }
}
