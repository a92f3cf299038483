//! `coddy lsp`: a language server for definition files, on stdin and stdout.

mod completion;
mod diagnostics;
mod document;
mod hover;
mod inlet;
mod lines;
mod server;
mod standing;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use coddy_config::{ConfigSource, Env, Overrides};
use tokio::io::BufReader;
use tower_lsp::{LspService, Server};

use self::server::DefinitionServer;

const PIPE_BYTES: usize = 64 << 10;

/// `cwd` is the workspace of files that lie in none of the editor's folders.
pub async fn serve_stdio(env: Env, places: Overrides, cwd: PathBuf) -> anyhow::Result<ExitCode> {
    let source = Arc::new(ConfigSource::new(env, places)?);
    crate::logging::start(&source, None, None);
    let (service, socket) = LspService::new(|client| DefinitionServer::new(client, source, cwd));
    let (inlet, input) = tokio::io::duplex(PIPE_BYTES);
    let reading = tokio::spawn(inlet::pass_on(BufReader::new(tokio::io::stdin()), inlet));
    // One message at a time, so that a request sees every edit that came before it.
    let server = Server::new(input, tokio::io::stdout(), socket).concurrency_level(1);
    server.serve(service).await;
    // After `exit` the input may stay open, and what it still held does not matter.
    reading.abort();
    match reading.await {
        Ok(Err(error)) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}
