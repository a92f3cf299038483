//! `coddy serve`: the engine on the network, for editors, scripts and the admin program.

mod error;
mod guard;
mod listener;
mod live;
mod page;
mod rest;
mod rpc;
mod scheduler;
mod socket;
mod token;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::routing::get;
use coddy_config::Secret;
use coddy_engine::Engine;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::error::ApiError;
use self::listener::Listener;

/// For turns and tasks to stop, and then for clients to be told.
const DRAIN_WAIT: Duration = Duration::from_secs(15);
const GOODBYE_WAIT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[group(id = "serve")]
pub struct Options {
    /// The address to listen on [default: httpserver.host, else 127.0.0.1]
    #[arg(short = 'H', long)]
    host: Option<String>,
    /// The port; 0 picks a free one [default: httpserver.port, else 12345]
    #[arg(short = 'P', long)]
    port: Option<u16>,
    /// The token that clients need [default: CODDY_HTTP_TOKEN, httpserver.auth_token, else one
    /// made in the home]
    #[arg(long, value_name = "TOKEN")]
    auth_token: Option<String>,
    /// Run scheduled jobs [default: scheduler.enable]
    #[arg(long)]
    pub scheduler: bool,
}

/// What every handler shares.
pub struct Host {
    engine: Arc<Engine>,
    /// Where sessions work unless a client says otherwise.
    cwd: PathBuf,
    token: token::Token,
    /// The name that it listens under.
    name: String,
    links: socket::Links,
    /// The scheduler was on when it started.
    has_clock: bool,
    /// Cancelled once the engine has drained, so that streams can say their last and end.
    stopping: CancellationToken,
    connections: TaskTracker,
}

pub async fn serve(
    engine: Arc<Engine>,
    cwd: PathBuf,
    options: Options,
) -> anyhow::Result<ExitCode> {
    let config = engine.config()?;
    let name = options.host.unwrap_or_else(|| config.httpserver.host.clone());
    let listener =
        Listener::bind(&name, options.port.unwrap_or(config.httpserver.port), &config).await?;
    let token = token::Token::find(options.auth_token.map(Secret::new), &config)?;
    let gateways = crate::gateway::Gateways::start(&engine, &cwd)?;
    let stop_requested = crate::signals::stop_requested();
    let address_file = config.home.host_address_file();
    let unwritable = || format!("cannot write {}", address_file.display());
    let _announced = config.home.announce_host(&listener.url).with_context(unwritable)?;
    let key = match token::is_stdout_shared(&config.env) {
        true => String::new(),
        false => format!("#token={}", token.page_key.expose()),
    };
    println!(
        "coddy serves {} at {url}\nThe token is {}\nIn a browser, open {url}/{key}",
        cwd.display(),
        token.place,
        url = listener.url,
    );

    engine.keeps_requests_waiting.store(true, std::sync::atomic::Ordering::Relaxed);
    let (links, stopping, connections) = Default::default();
    let has_clock = config.scheduler.enable;
    let host = Arc::new(Host { engine, cwd, token, name, links, has_clock, stopping, connections });
    if host.has_clock {
        scheduler::start(host.clone()).await;
    }
    let drained = async {
        stop_requested.await;
        tracing::info!("stopping: turns and tasks are being ended");
        tokio::time::timeout(DRAIN_WAIT, host.engine.shutdown()).await.is_ok()
    };
    let is_clean = tokio::select! {
        is_clean = drained => is_clean,
        never = listener.accept(routes(&host), &host) => match never {},
    };
    gateways.stop().await;
    host.stopping.cancel();
    host.connections.close();
    let _ = tokio::time::timeout(GOODBYE_WAIT, host.connections.wait()).await;
    // A later host on this home may have put its own address there.
    if std::fs::read_to_string(&address_file).is_ok_and(|url| url == listener.url) {
        let _ = std::fs::remove_file(address_file);
    }
    anyhow::ensure!(is_clean, "some work had not stopped after {DRAIN_WAIT:?} and was abandoned");
    Ok(ExitCode::SUCCESS)
}

fn routes(host: &Arc<Host>) -> Router {
    Router::new()
        .route("/acp", get(socket::upgrade))
        .route_service("/rpc", rpc::service(host))
        .merge(rest::routes(host))
        .merge(page::routes())
        .method_not_allowed_fallback(rest::wrong_method)
        .fallback(async || ApiError::not_found("there is no such route; /openapi.json lists them"))
        .layer(axum::middleware::from_fn_with_state(host.clone(), guard::check))
        .with_state(host.clone())
}
