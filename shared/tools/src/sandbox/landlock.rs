//! Linux's Landlock, which needs no namespace. Where it is missing, nothing here has an effect.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, BitFlags, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use tokio::process::Command;

pub fn is_enforced() -> bool {
    enforced(files(&[], None)).is_ok_and(|ruleset| ruleset.is_some())
}

/// Without `readable`, everything is. Paths that do not exist are passed over.
pub fn limit_files(
    command: &mut Command,
    writable: &[PathBuf],
    readable: Option<&[PathBuf]>,
) -> io::Result<()> {
    impose(files(writable, readable), command)
}

/// From now on this thread can write only under `folder`.
pub fn limit_thread(folder: &Path) -> io::Result<()> {
    restrict(enforced(files(&[folder.to_owned()], None))?)
}

/// Those that the command makes itself stay in reach.
pub fn deny_abstract_sockets(command: &mut Command) -> io::Result<()> {
    impose(Ruleset::default().scope(Scope::AbstractUnixSocket).and_then(Ruleset::create), command)
}

fn files(
    writable: &[PathBuf],
    readable: Option<&[PathBuf]>,
) -> Result<RulesetCreated, RulesetError> {
    let mut handled = AccessFs::from_write(ABI::V3);
    let reading = BitFlags::from(AccessFs::ReadFile);
    handled.set(reading, readable.is_some());
    Ruleset::default()
        .handle_access(handled)?
        .create()?
        .add_rules(path_beneath_rules(writable, handled))?
        .add_rules(path_beneath_rules(readable.unwrap_or_default(), reading))
}

fn enforced(built: Result<RulesetCreated, RulesetError>) -> io::Result<Option<RulesetCreated>> {
    let ruleset = built.map_err(io::Error::other)?;
    Ok(Option::<OwnedFd>::from(ruleset.try_clone()?).map(|_| ruleset))
}

fn restrict(ruleset: Option<RulesetCreated>) -> io::Result<()> {
    match ruleset.map(RulesetCreated::restrict_self) {
        Some(Err(_)) => Err(io::ErrorKind::PermissionDenied.into()),
        _ => Ok(()),
    }
}

#[expect(unsafe_code, reason = "there is no safe way to act between fork and exec")]
fn impose(built: Result<RulesetCreated, RulesetError>, command: &mut Command) -> io::Result<()> {
    let mut ruleset = enforced(built)?;
    // SAFETY: the closure makes two system calls and allocates nothing.
    unsafe { command.pre_exec(move || restrict(ruleset.take())) };
    Ok(())
}
