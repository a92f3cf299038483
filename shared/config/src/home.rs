//! Where coddy keeps its state.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::atomic::{self, Durability};
use crate::{ConfigError, Env};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Home {
    /// The state folder: `--home`, else `CODDY_HOME`, else `~/.coddy`.
    pub dir: PathBuf,
    /// The user's own home folder, which `~` stands for.
    pub user: Option<PathBuf>,
}

impl Home {
    pub const HOST_TOKEN: &str = "serve-token";
    pub const MCP_LOGINS: &str = "mcp-logins";

    pub fn resolve(flag: Option<&Path>, env: &Env) -> Result<Self, ConfigError> {
        let user = env.get("HOME").or_else(|| env.get("USERPROFILE")).map(PathBuf::from);
        let named = flag.or_else(|| env.get("CODDY_HOME").map(Path::new));
        let dir = match named {
            Some(dir) => expand_tilde(dir, user.as_deref()),
            None => user.as_ref().ok_or(ConfigError::NoHome)?.join(".coddy"),
        };
        Ok(Self { dir: std::path::absolute(dir).map_err(|_| ConfigError::NoHome)?, user })
    }

    pub fn host_token_file(&self) -> PathBuf {
        self.dir.join(Self::HOST_TOKEN)
    }

    pub fn mcp_logins_dir(&self) -> PathBuf {
        self.dir.join(Self::MCP_LOGINS)
    }

    /// Holds the URL of the host that runs on this home, while one does.
    pub fn host_address_file(&self) -> PathBuf {
        self.dir.join("serve-address")
    }

    /// Says that a host listens at `url`, for as long as the returned file is open.
    pub fn announce_host(&self, url: &str) -> io::Result<File> {
        atomic::create_private_dir(&self.dir)?;
        atomic::replace(&self.host_address_file(), url.as_bytes(), Durability::Lazy)?;
        let file = File::open(self.host_address_file())?;
        // On Windows nobody else can read a file whose lock is held alone.
        if cfg!(windows) { file.lock_shared() } else { file.lock() }.map(|()| file)
    }

    /// A killed host leaves its address behind, but not its lock, and another program may have
    /// taken its port.
    pub fn running_host(&self) -> Option<String> {
        let file = File::open(self.host_address_file()).ok()?;
        let tried = if cfg!(windows) { file.try_lock() } else { file.try_lock_shared() };
        let is_held = matches!(tried, Err(TryLockError::WouldBlock));
        is_held.then(|| io::read_to_string(file).ok())?
    }

    /// A path from the config: `~` and `${CWD}` expand, and a relative one starts at `cwd`.
    pub fn locate(&self, path: &str, cwd: &Path) -> PathBuf {
        let path = path.replace("${CWD}", &cwd.to_string_lossy());
        cwd.join(expand_tilde(Path::new(&path), self.user.as_deref()))
    }
}

fn expand_tilde(path: &Path, user: Option<&Path>) -> PathBuf {
    match (path.strip_prefix("~"), user) {
        (Ok(rest), Some(user)) => user.join(rest),
        _ => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flag_beats_the_variable_which_beats_the_default() {
        let dir = |flag: Option<&str>, variables: &[(&str, &str)]| {
            Home::resolve(flag.map(Path::new), &variables.iter().copied().collect()).map(|h| h.dir)
        };
        let both = [("HOME", "/u"), ("CODDY_HOME", "~/state")];
        assert_eq!(dir(Some("/flag"), &both), Ok("/flag".into()));
        assert_eq!(dir(None, &both), Ok("/u/state".into()));
        assert_eq!(dir(None, &both[..1]), Ok("/u/.coddy".into()));
        assert_eq!(dir(None, &[]), Err(ConfigError::NoHome));
    }
}
