//! The sandbox that commands run in.
//!
//! Where the [`probe`] succeeds it is sealed: commands see the project, the system and the
//! toolchains, and nothing else of the machine. Elsewhere only the [`fallback`] is left.
//!
//! A path has up to three spellings. The *host's* is the one that coddy stores and judges. It is
//! *seen* by commands where the project is mounted, and is *on disk* elsewhere if a layer holds it.

mod caches;
mod fallback;
#[cfg(target_os = "linux")]
mod landlock;
mod layout;
#[cfg(target_os = "linux")]
mod sealed;
#[cfg(target_os = "linux")]
mod unlinked;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use coddy_config::{Config, RealPath};
use tokio::process::Command;

use fallback::Fallback;
use layout::Ward;
pub use layout::{KeptCaches, Layer, Layout, Mount, Network};
use sealed::Sealed;
#[cfg(unix)]
pub(crate) use sealed::finish_entering;
pub use sealed::hold_if_asked;
pub(crate) use unlinked::{open_unlinked, write_unlinked};
#[cfg(not(target_os = "linux"))]
use unsupported::{landlock, sealed, unlinked};

pub struct Sandbox {
    layout: Layout,
    walls: Walls,
}

enum Walls {
    Sealed(Box<Sealed>),
    Fallback(Fallback),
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
pub async fn probe(config: &Config) -> Result<(), Unavailable> {
    static OUTCOME: OnceLock<Result<(), String>> = OnceLock::new();
    static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    if !config.tools.sandbox.enable {
        return Err(Unavailable("tools.sandbox.enable is false; set it to true".into()));
    }
    if let Some(outcome) = OUTCOME.get() {
        return outcome.clone().map_err(Unavailable);
    }
    // A fault in these lists is not the system's, and is reported when a sandbox starts.
    let mut config = config.clone();
    config.tools.sandbox = Default::default();
    let config = Arc::new(config);
    // A task of its own tidies up even if the caller is cancelled.
    let tried = tokio::spawn(async move {
        let _turn = ONE_AT_A_TIME.lock().await;
        if let Some(outcome) = OUTCOME.get() {
            return outcome.clone();
        }
        let outcome = sealed::try_out(&config).await;
        OUTCOME.get_or_init(|| outcome).clone()
    });
    tried.await.unwrap_or_else(|error| Err(error.to_string())).map_err(Unavailable)
}

impl Sandbox {
    /// Where [`probe`] fails it is not sealed, and the files stay at their own path.
    pub async fn start(layout: Layout, config: &Arc<Config>) -> io::Result<Arc<Self>> {
        if probe(config).await.is_err() {
            return Self::unsealed(layout, config);
        }
        let walls = Walls::Sealed(Box::new(Sealed::start(&layout, config).await?));
        Ok(Arc::new(Self { layout, walls }))
    }

    pub(crate) fn unsealed(layout: Layout, config: &Arc<Config>) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self { walls: Walls::Fallback(Fallback::new(&layout, config)?), layout }))
    }

    /// False where [`probe`] fails: then nothing new may run unasked.
    pub fn is_sealed(&self) -> bool {
        self.sealed().is_some()
    }

    /// Whether even a sandbox that is not sealed confines writes on this system.
    pub fn is_enforced() -> bool {
        landlock::is_enforced()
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
    pub fn confine(&self, command: &mut Command, cwd: &Path, network: Network) -> io::Result<()> {
        match &self.walls {
            Walls::Sealed(sealed) => sealed.confine(command, &self.seen(cwd), network),
            Walls::Fallback(fallback) => fallback.confine(command.current_dir(cwd), &self.layout),
        }
    }

    /// A host path as commands see it.
    pub fn seen(&self, host: &Path) -> PathBuf {
        let Some(sealed) = self.sealed() else { return host.to_owned() };
        let temporary = layout::moved(host, sealed.temporary(), "/tmp".as_ref());
        temporary.or_else(|| self.layout.in_original(host)).unwrap_or_else(|| host.to_owned())
    }

    /// Where coddy can open a host path, which differs for what lies in a layer. A link there
    /// must not be followed, since it would lead to the host's files.
    pub fn on_disk(&self, host: &Path) -> PathBuf {
        let in_layer = self.sealed().filter(|_| self.layout.is_in_layer(host));
        in_layer.and_then(|it| it.on_disk(&self.seen(host))).unwrap_or_else(|| host.to_owned())
    }

    /// Opens, for reading, the regular file that commands would find at the path `seen`.
    pub fn open(&self, seen: &Path) -> io::Result<File> {
        let file = match self.sealed() {
            Some(sealed) => sealed.open(seen)?,
            None => open_unlinked(&seen.real_path()?)?,
        };
        if file.metadata()?.is_file() {
            Ok(file)
        } else {
            Err(io::Error::other("it is not a file"))
        }
    }

    /// Adds to [`Layout::masked`]. Like the next two, it acts on what is there now, as commands
    /// see it, and is lost when something outside replaces that.
    pub async fn mask(&self, paths: &[PathBuf]) -> io::Result<()> {
        self.guard(Ward::Masked, paths).await
    }

    pub async fn make_read_only(&self, paths: &[PathBuf]) -> io::Result<()> {
        self.guard(Ward::ReadOnly, paths).await
    }

    /// Keeps folders and links from being renamed or removed. What they hold can still change.
    pub async fn pin(&self, paths: &[PathBuf]) -> io::Result<()> {
        self.guard(Ward::Pinned, paths).await
    }

    /// Whether anything runs in it, such as a daemon that a command has left.
    pub fn has_processes(&self) -> bool {
        let Some(list) = self.sealed().and_then(|it| it.on_disk("/proc".as_ref())) else {
            return false;
        };
        let id = |entry: std::fs::DirEntry| entry.file_name().to_str()?.parse::<u32>().ok();
        // The first is the holder.
        crate::workspace::entries(&list).filter_map(id).any(|id| id > 1)
    }

    /// Afterwards nothing runs in it, and its mounts are gone.
    pub async fn close(&self) {
        if let Some(sealed) = self.sealed() {
            sealed.close().await;
        }
    }

    /// The host's path of the commands' temporary folder. [`Self::seen`] knows it.
    pub fn temporary(&self) -> &Path {
        match &self.walls {
            Walls::Sealed(sealed) => sealed.temporary(),
            Walls::Fallback(fallback) => fallback.temporary(),
        }
    }

    /// Runs `work` on a thread that can write only to the files, whatever links it meets.
    pub(crate) fn run(&self, work: impl FnOnce() -> io::Result<()> + Send) -> io::Result<()> {
        let confined = || landlock::limit_thread(&self.layout.files).and_then(|()| work());
        let ended = std::thread::scope(|scope| scope.spawn(confined).join());
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    async fn guard(&self, ward: Ward, paths: &[PathBuf]) -> io::Result<()> {
        match self.sealed() {
            Some(sealed) if !paths.is_empty() => sealed.guard(ward, paths).await,
            _ => Ok(()),
        }
    }

    fn sealed(&self) -> Option<&Sealed> {
        match &self.walls {
            Walls::Sealed(sealed) => Some(sealed),
            Walls::Fallback(_) => None,
        }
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
