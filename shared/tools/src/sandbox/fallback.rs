//! Confines where a command may write. Reading and the network stay as they are.

use std::io;
use std::path::PathBuf;

use coddy_config::Config;
use tokio::process::Command;

/// What programs write to as a matter of course.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

pub struct Fallback {
    writable: Vec<PathBuf>,
    /// Its commands' `TMPDIR`, removed with it.
    temporary: tempfile::TempDir,
}

impl Fallback {
    pub(crate) fn new(mut writable: Vec<PathBuf>, config: &Config) -> io::Result<Self> {
        let base = config.env.get("TMPDIR").map_or_else(std::env::temp_dir, PathBuf::from);
        let temporary = tempfile::Builder::new().prefix("coddy-").tempdir_in(base)?;
        let home = &config.home;
        let caches = config.tools.sandbox.writable.iter().map(|path| home.locate(path, &home.dir));
        writable
            .extend(caches.chain(DEVICES.map(PathBuf::from)).chain([temporary.path().to_owned()]));
        Ok(Self { writable, temporary })
    }

    pub(crate) fn temporary(&self) -> &std::path::Path {
        self.temporary.path()
    }

    /// False on a system without Landlock, where commands are not confined.
    pub fn is_enforced() -> bool {
        system::ruleset(&[]).is_ok_and(|ruleset| ruleset.is_some())
    }

    /// Runs `work` on a thread that is confined, so that no link can be swapped under it.
    pub(crate) fn run(&self, work: impl FnOnce() -> io::Result<()> + Send) -> io::Result<()> {
        let confined = || {
            system::ruleset(&self.writable)?.map(system::restrict_thread).transpose()?;
            work()
        };
        let ended = std::thread::scope(|scope| scope.spawn(confined).join());
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    pub(crate) fn confine(&self, command: &mut Command) -> io::Result<()> {
        command.env("TMPDIR", self.temporary.path());
        if let Some(ruleset) = system::ruleset(&self.writable)? {
            system::impose(ruleset, command);
        }
        Ok(())
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::os::fd::OwnedFd;

    use landlock::{
        ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, path_beneath_rules,
    };

    use super::*;

    /// Paths that do not exist are passed over.
    pub fn ruleset(writable: &[PathBuf]) -> io::Result<Option<RulesetCreated>> {
        let writes = AccessFs::from_write(ABI::V3);
        let built = || {
            Ruleset::default()
                .handle_access(writes)?
                .create()?
                .add_rules(path_beneath_rules(writable, writes))
        };
        let ruleset = built().map_err(io::Error::other)?;
        Ok(Option::<OwnedFd>::from(ruleset.try_clone()?).map(|_| ruleset))
    }

    pub fn restrict_thread(ruleset: RulesetCreated) -> io::Result<()> {
        ruleset.restrict_self().map(drop).map_err(|_| io::ErrorKind::PermissionDenied.into())
    }

    pub fn impose(ruleset: RulesetCreated, command: &mut Command) {
        let mut ruleset = Some(ruleset);
        let restrict = move || ruleset.take().map_or(Ok(()), restrict_thread);
        // SAFETY: between fork and exec the closure makes two system calls and allocates nothing.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(restrict);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::*;

    pub fn ruleset(_: &[PathBuf]) -> io::Result<Option<()>> {
        Ok(None)
    }

    pub fn restrict_thread((): ()) -> io::Result<()> {
        Ok(())
    }

    pub fn impose((): (), _: &mut Command) {}
}
