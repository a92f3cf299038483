//! The user's own hook runs in the workspace, but must not find a program or module there by chance.

use std::env::{join_paths, split_paths};
use std::ffi::OsString;
use std::path::PathBuf;
use std::{fs, io};

use coddy_config::Config;
use coddy_config::atomic::{self, Durability};

const PYTHON_STARTUP: &str = include_str!("sitecustomize.py");

/// The variables to set. A relative entry of a search path would start at the workspace.
pub(super) fn without_the_workspace(config: &Config) -> Vec<(&'static str, OsString)> {
    let mut variables = vec![("NoDefaultCurrentDirectoryInExePath", "1".into())];
    let startup = python_startup(config).ok();
    if startup.is_none() {
        variables.push(("PYTHONSAFEPATH", "1".into()));
    }
    for name in ["PATH", "PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB"] {
        let mut inherited = config.env.inherited();
        let found =
            inherited.find(|(it, value)| *it == name && !config.secrets.withholds(it, value));
        let folders = found.into_iter().flat_map(|(_, value)| split_paths(value));
        let first = startup.clone().filter(|_| name == "PYTHONPATH");
        if found.is_some() || first.is_some() {
            let kept = first.into_iter().chain(folders.filter(|folder| folder.is_absolute()));
            variables.extend(join_paths(kept).ok().map(|value| (name, value)));
        }
    }
    variables
}

/// `PYTHONSAFEPATH` alone would miss Python before 3.11, and part a script from its own modules.
pub(super) fn python_startup(config: &Config) -> io::Result<PathBuf> {
    let folder = config.home.dir.join("hook-python");
    let file = folder.join("sitecustomize.py");
    if !fs::read(&file).is_ok_and(|bytes| bytes == PYTHON_STARTUP.as_bytes()) {
        fs::create_dir_all(&folder)?;
        atomic::replace(&file, PYTHON_STARTUP.as_bytes(), Durability::Synced)?;
    }
    Ok(folder)
}
