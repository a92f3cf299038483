//! `coddy acp`: the agent on stdin and stdout.

use std::process::ExitCode;
use std::sync::Arc;

use coddy_engine::Engine;
use tokio::io::{AsyncRead, AsyncWrite};

type Reader = Box<dyn AsyncRead + Unpin + Send>;
type Writer = Box<dyn AsyncWrite + Unpin + Send>;

pub async fn serve_stdio(engine: Arc<Engine>, terms: super::Terms) -> anyhow::Result<ExitCode> {
    // An editor hides stderr, so the agent stays up and gives the same error to `session/new`.
    if let Err(error) = engine.config() {
        tracing::error!("{error}");
    }

    super::Agent::alone(engine.clone(), terms).run(stdio(), crate::signals::stop_requested()).await;
    Ok(if engine.config().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn stdio() -> (Reader, Writer) {
    let reader = polled::stdin().unwrap_or_else(|| Box::new(tokio::io::stdin()));
    (reader, polled::stdout().unwrap_or_else(|| Box::new(tokio::io::stdout())))
}

/// Editors connect by pipes or sockets. Polling those saves two threads, and a hand-over for
/// each message.
#[cfg(unix)]
mod polled {
    use std::fs::File;
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::fs::FileTypeExt;

    use tokio::net::UnixStream;
    use tokio::net::unix::pipe;

    use super::{Reader, Writer};

    pub fn stdin() -> Option<Reader> {
        let pipe =
            || Some(Box::new(pipe::Receiver::from_file(file(std::io::stdin())?).ok()?) as Reader);
        pipe().or_else(|| Some(Box::new(socket(file(std::io::stdin())?)?)))
    }

    pub fn stdout() -> Option<Writer> {
        let pipe =
            || Some(Box::new(pipe::Sender::from_file(file(std::io::stdout())?).ok()?) as Writer);
        pipe().or_else(|| Some(Box::new(socket(file(std::io::stdout())?)?)))
    }

    fn file(stream: impl AsFd) -> Option<File> {
        stream.as_fd().try_clone_to_owned().map(File::from).ok()
    }

    fn socket(file: File) -> Option<UnixStream> {
        file.metadata().ok().filter(|metadata| metadata.file_type().is_socket())?;
        let socket = std::os::unix::net::UnixStream::from(OwnedFd::from(file));
        socket.set_nonblocking(true).and_then(|()| UnixStream::from_std(socket)).ok()
    }
}

#[cfg(not(unix))]
mod polled {
    pub fn stdin() -> Option<super::Reader> {
        None
    }

    pub fn stdout() -> Option<super::Writer> {
        None
    }
}
