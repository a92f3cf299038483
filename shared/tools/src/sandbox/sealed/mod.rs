//! A sandbox made of Linux's namespaces. This file is coddy's end of it.
//!
//! [`view`] decides what commands see, a [`holder`] process builds that and keeps it alive, and
//! each command joins it by [`entry`].

mod entry;
mod environment;
mod filter;
mod guards;
mod holder;
mod mounts;
mod plan;
mod probe;
mod root;
mod settings;
mod system;
mod toolchains;
mod view;

use std::ffi::CString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use coddy_config::Config;
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use tokio::process::{Child, Command};
use tokio::task::spawn_blocking;

use super::{Layout, Network, Ward, landlock, unlinked};
use crate::snapshot::remove;
pub use entry::finish_entering;
use environment::Environment;
pub use holder::hold_if_asked;
use plan::{Guard, Reply};
pub use probe::try_out;

/// How long a holder may take to answer. Only a file system that hangs makes it slow.
const ANSWER_WAIT: Duration = Duration::from_secs(30);
/// Killed processes end at once, unless one is stuck in the kernel.
const END_WAIT: Duration = Duration::from_secs(5);

/// Dropping it ends the holder, and so all that runs in the sandbox.
pub struct Sealed {
    /// Locked from a request to its reply.
    line: Arc<Mutex<UnixStream>>,
    /// `None` once it is closed.
    child: tokio::sync::Mutex<Option<Child>>,
    is_closed: AtomicBool,
    process: Arc<OwnedFd>,
    root: OwnedFd,
    environment: Environment,
    /// The sandbox's part of [`Layout::scratch`].
    own: PathBuf,
    temporary: PathBuf,
}

impl Sealed {
    pub async fn start(layout: &Layout, config: &Arc<Config>) -> io::Result<Self> {
        let (layout, config) = (layout.clone(), config.clone());
        spawn_blocking(move || Self::start_now(&layout, &config)).await?
    }

    fn start_now(layout: &Layout, config: &Arc<Config>) -> io::Result<Self> {
        let (line, input) = UnixStream::pair()?;
        line.set_read_timeout(Some(ANSWER_WAIT))?;
        let mut command = Command::new("/proc/self/exe");
        command.arg0(holder::NAME).env_clear().current_dir("/").process_group(0);
        command.stdin(OwnedFd::from(input)).stdout(Stdio::null()).stderr(Stdio::null());
        // It loads while the plan is made.
        let child = command.spawn().map_err(failed_to("start coddy anew"))?;
        drop(command);
        std::fs::create_dir_all(&layout.scratch)?;
        let own = layout.scratch.canonicalize()?.join("sandbox");
        let plan = view::plan(layout, &own, config)?;
        let id = ask(&line, &plan)?;
        let process = Pid::from_raw(id).ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self {
            line: Arc::new(Mutex::new(line)),
            child: Some(child).into(),
            is_closed: false.into(),
            process: Arc::new(pidfd_open(process, PidfdFlags::empty())?),
            root: mounts::handle(format!("/proc/{id}/root").as_ref(), OFlags::DIRECTORY)?,
            environment: Environment::new(layout, config),
            temporary: own.join(view::TEMPORARY),
            own,
        })
    }

    /// `cwd` is as commands see it.
    pub fn confine(&self, command: &mut Command, cwd: &Path, network: Network) -> io::Result<()> {
        if self.is_closed.load(Ordering::Relaxed) {
            return Err(io::Error::other("its sandbox has been closed"));
        }
        self.environment.impose(command, network);
        let cwd = CString::new(cwd.as_os_str().as_bytes())?;
        entry::arrange(command.current_dir("/"), self.process.clone(), cwd, network);
        if network == Network::Host {
            // These come with the host's network, and lead to its desktop and services.
            landlock::deny_abstract_sockets(command)?;
        }
        Ok(())
    }

    /// The way to what commands see at `seen`, until the sandbox is closed.
    pub fn on_disk(&self, seen: &Path) -> Option<PathBuf> {
        (!self.is_closed.load(Ordering::Relaxed)).then(|| unlinked::path_through(&self.root, seen))
    }

    pub fn open(&self, seen: &Path) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        Ok(openat2(&self.root, seen, flags, Mode::empty(), ResolveFlags::IN_ROOT)?.into())
    }

    pub fn temporary(&self) -> &Path {
        &self.temporary
    }

    pub async fn guard(&self, ward: Ward, paths: &[PathBuf]) -> io::Result<()> {
        let guards = Vec::from_iter(paths.iter().map(|path| Guard::new(ward, path)));
        let line = self.line.clone();
        spawn_blocking(move || ask(&line.lock(), &guards).map(drop)).await?
    }

    pub async fn close(&self) {
        let mut child = self.child.lock().await;
        let Some(holder) = &mut *child else { return };
        self.is_closed.store(true, Ordering::Relaxed);
        _ = self.line.lock().shutdown(Shutdown::Both);
        _ = tokio::time::timeout(END_WAIT, holder.wait()).await;
        let own = self.own.clone();
        _ = spawn_blocking(move || remove(&own)).await;
        *child = None;
    }
}

/// Gives the holder's process id.
fn ask(mut line: &UnixStream, request: &impl serde::Serialize) -> io::Result<i32> {
    let (request, mut answer) = (serde_json::to_string(request)? + "\n", String::new());
    let asked = line.write_all(request.as_bytes());
    _ = asked.and_then(|()| BufReader::new(line).read_line(&mut answer));
    let Ok(reply) = serde_json::from_str::<Reply>(&answer) else {
        // A late answer must not pass for that of the next request.
        _ = line.shutdown(Shutdown::Both);
        return Err(io::Error::other("the process that holds the sandbox has ended"));
    };
    reply.map_err(io::Error::other)
}

fn failed_to<E: Into<io::Error>>(action: &str) -> impl FnOnce(E) -> io::Error {
    move |error| io::Error::other(format!("cannot {action}: {}", error.into()))
}
