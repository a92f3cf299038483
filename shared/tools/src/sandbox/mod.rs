//! The sandbox that commands run in.

mod fallback;
mod layout;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use coddy_config::Config;
use tokio::process::Command;

use fallback::Fallback;
pub use layout::{Layer, Layout, Mount, Network};

pub struct Sandbox {
    layout: Layout,
    fallback: Fallback,
}

/// Where one program runs.
#[derive(Clone)]
pub struct Confinement {
    pub sandbox: Arc<Sandbox>,
    pub network: Network,
}

/// Why there is no sandbox here, with the remedy. One sentence without its full stop.
#[derive(Clone, Debug)]
pub struct Unavailable(String);

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unavailable {}

/// Tries the whole setup, once in a process.
pub async fn probe(_: &Config) -> Result<(), Unavailable> {
    Err(Unavailable("this build cannot seal commands".into()))
}

/// Becomes the holder of a sandbox, and never returns, if this process was started as one.
pub fn hold_if_asked() {}

impl Sandbox {
    /// Where [`probe`] fails, only writes are confined, and the files stay at their own path.
    pub async fn start(layout: Layout, config: &Arc<Config>) -> io::Result<Arc<Self>> {
        Self::unsealed(layout, config)
    }

    pub(crate) fn unsealed(layout: Layout, config: &Arc<Config>) -> io::Result<Arc<Self>> {
        let writable = layout.writable.iter().chain([&layout.files]).cloned().collect();
        Ok(Arc::new(Self { fallback: Fallback::new(writable, config)?, layout }))
    }

    /// False where [`probe`] fails: then nothing new may run unasked.
    pub fn is_sealed(&self) -> bool {
        false
    }

    /// Whether even a sandbox that is not sealed confines writes on this system.
    pub fn is_enforced() -> bool {
        Fallback::is_enforced()
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn with(self: &Arc<Self>, network: Network) -> Confinement {
        Confinement { sandbox: self.clone(), network }
    }

    /// Makes `command` start in here, in the host's folder `cwd`. Of the variables that it
    /// inherits only an allowlist stays, so set others afterwards. Start it through
    /// [`crate::shell`], which alone can take it into the sandbox's processes.
    pub fn confine(&self, command: &mut Command, cwd: &Path, _: Network) -> io::Result<()> {
        self.fallback.confine(command.current_dir(cwd))
    }

    /// A host path as commands see it.
    pub fn seen(&self, host: &Path) -> PathBuf {
        host.to_owned()
    }

    /// Where coddy can open a host path, which differs for what lies in a layer.
    pub fn on_disk(&self, host: &Path) -> PathBuf {
        host.to_owned()
    }

    /// Adds to [`Layout::masked`].
    pub async fn mask(&self, _: &[PathBuf]) -> io::Result<()> {
        Ok(())
    }

    /// Makes paths in [`Layout::files`] read-only, with all that is mounted under them. A link
    /// is not followed: it can no longer be replaced.
    pub async fn make_read_only(&self, _: &[PathBuf]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Keeps folders in [`Layout::files`] from being renamed or removed. They stay writable, and
    /// keep what is mounted under them.
    pub async fn pin(&self, _: &[PathBuf]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Opens, for reading, the regular file that commands would find at the path `seen`.
    pub fn open(&self, _seen: &Path) -> io::Result<std::fs::File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Afterwards nothing runs in it, and its mounts are gone.
    pub async fn close(&self) {}

    /// The host's path of the commands' temporary folder. [`Self::seen`] knows it.
    pub fn temporary(&self) -> &Path {
        self.fallback.temporary()
    }

    pub(crate) fn run(&self, work: impl FnOnce() -> io::Result<()> + Send) -> io::Result<()> {
        self.fallback.run(work)
    }
}

impl Confinement {
    /// Starts `command` in `cwd`, in the sandbox if there is one.
    pub(crate) fn place(
        within: Option<&Self>,
        command: &mut Command,
        cwd: &Path,
    ) -> io::Result<()> {
        command.current_dir(cwd);
        within.map_or(Ok(()), |it| it.sandbox.confine(command, cwd, it.network))
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.layout.fmt(f)
    }
}
