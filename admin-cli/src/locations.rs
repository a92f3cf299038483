//! The flags that say where things are.

use std::path::{Path, PathBuf};

use anyhow::Context;
use coddy_config::{ConfigSource, Env, Overrides};
use coddy_http::Remote;

const NO_FOLDER: &str = "cannot find the current folder; pass --cwd with an absolute path";

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Locations {
    /// The state folder [default: CODDY_HOME, else ~/.coddy]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Locations")]
    pub home: Option<PathBuf>,
    /// The configuration file [default: CODDY_CONFIG, else config.yaml in the state folder]
    #[arg(long, global = true, value_name = "FILE", help_heading = "Locations")]
    pub config: Option<PathBuf>,
    /// Where sessions are kept [default: sessions.dir, else sessions in the state folder]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Locations")]
    pub sessions_dir: Option<PathBuf>,
    /// The workspace [default: CODDY_CWD, else the current folder]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Locations")]
    pub cwd: Option<PathBuf>,
    /// Work on a `coddy serve` host: a name in httpserver.remotes, host:port or a URL
    #[arg(long, global = true, value_name = "HOST", help_heading = "Locations")]
    pub remote: Option<String>,
    /// Its token [default: the entry's, CODDY_REMOTE_TOKEN, else on this machine the home's]
    #[arg(long, global = true, value_name = "TOKEN", help_heading = "Locations")]
    pub remote_token: Option<String>,
}

impl Locations {
    pub fn overrides(&self) -> Overrides {
        Overrides {
            home: self.home.clone(),
            config: self.config.clone(),
            sessions_dir: self.sessions_dir.clone(),
            ..Overrides::default()
        }
    }

    pub fn resolve_remote(&self, target: &str, source: &ConfigSource) -> anyhow::Result<Remote> {
        Ok(Remote::resolve(target, self.remote_token.as_deref(), &*source.current()?)?)
    }

    /// The workspace, as the absolute path of a folder that exists.
    pub fn cwd(&self, env: &Env) -> anyhow::Result<PathBuf> {
        let cwd = self.named_cwd(env)?.map_or_else(std::env::current_dir, Ok).context(NO_FOLDER)?;
        anyhow::ensure!(
            cwd.is_dir(),
            "the workspace {} is not a folder; check --cwd and CODDY_CWD",
            cwd.display()
        );
        anyhow::ensure!(
            cwd.to_str().is_some(),
            "the path of the workspace {} is not UTF-8, which sessions cannot store; rename it",
            cwd.display()
        );
        Ok(cwd)
    }

    /// The workspace that the flag or the variable names, as an absolute path.
    pub(crate) fn named_cwd(&self, env: &Env) -> anyhow::Result<Option<PathBuf>> {
        let named = self.cwd.as_deref().or_else(|| env.get("CODDY_CWD").map(Path::new));
        named.map(std::path::absolute).transpose().context(NO_FOLDER)
    }
}
