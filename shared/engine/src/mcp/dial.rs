//! Starts or reaches one MCP server, and ends it when its session no longer wants it.

use std::error::Error;
use std::sync::{Arc, Weak};
use std::time::Duration;

use coddy_catalog::{McpServer, McpTransport};
use coddy_config::Config;
use coddy_config::text::{one_line, plain, tail};
use coddy_http::Route;
use coddy_tools::shell::ServerProcess;
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientConfig, Implementation};
use rmcp::service::{ClientInitializeError, RunningService, ServiceError, serve_client_with_ct};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{Peer, RoleClient};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::Session;

const DIAL_LIMIT: Duration = Duration::from_secs(20);
const STOP_GRACE: Duration = Duration::from_secs(2);
const SHOWN_STDERR_BYTES: usize = 400;
/// The library reports these alike.
const CUT_OFF: &str = "it ended or broke off before it had answered, or its answer was over \
                       16 MiB; try again, or ask for less";

type Service = RunningService<RoleClient, ClientConfig>;

/// The connection lasts until `stop`, until the server leaves, or until its chat lies unused.
pub(super) async fn dial(
    server: &McpServer,
    session: &Arc<Session>,
    config: &Config,
    stop: &CancellationToken,
) -> Result<Peer<RoleClient>, String> {
    let workspace = session.workspace();
    let cwd = workspace.root();
    let filled = server.expanded(config, cwd);
    let (service, process) = match server.transport {
        McpTransport::Http => (over_http(&filled, config, stop).await?, None),
        McpTransport::Stdio => {
            let (process, output, input) =
                ServerProcess::start(&filled.command, &filled.args, &filled.env, cwd, config)
                    .map_err(|error| format!("cannot start {}: {error}", server.command))?;
            match greet((output, input), stop).await {
                Ok(service) => (service, Some(process)),
                Err(cause) => {
                    let stderr = plain(&process.end(Duration::ZERO).await, &config.secrets);
                    return Err(match one_line(tail(&stderr, None, SHOWN_STDERR_BYTES)).as_str() {
                        "" => cause,
                        words => format!("{cause}; it wrote: {words}"),
                    });
                }
            }
        }
    };
    let (peer, stop) = (service.peer().clone(), stop.clone());
    let (chat, idle) = (Arc::downgrade(session), config.mcp.idle_timeout_seconds);
    let may_idle = session.delegation.is_none() && idle > 0;
    session.spawn(async move {
        let overdue = async {
            stop.cancelled().await;
            sleep(STOP_GRACE).await;
        };
        tokio::select! {
            _ = service.waiting() => {}
            () = overdue => {}
            () = unused_for(Duration::from_secs(idle), &chat), if may_idle => {}
        }
        if let Some(process) = process {
            process.end(STOP_GRACE).await;
        }
    });
    Ok(peer)
}

/// A server may hold state, such as an open browser, so a chat that someone has open keeps it.
async fn unused_for(period: Duration, chat: &Weak<Session>) {
    let cursor = || chat.upgrade().map(|chat| chat.cursor());
    loop {
        let before = cursor();
        sleep(period).await;
        // The one reference is the engine's.
        if chat.strong_count() <= 1 && cursor() == before {
            return;
        }
    }
}

async fn over_http(
    server: &McpServer,
    config: &Config,
    stop: &CancellationToken,
) -> Result<Service, String> {
    let url = Url::parse(&server.url).map_err(|error| format!("its url is not one: {error}"))?;
    let header = |(name, value): (&String, &String)| {
        let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        pair.ok_or_else(|| format!("its header {name:?} is not valid in HTTP"))
    };
    let headers = server.headers.iter().map(header).collect::<Result<_, _>>()?;
    let client = Route::to(&url, None, &config.env).build(|builder| builder);
    let transport = StreamableHttpClientTransport::with_client(
        client.map_err(|error| error.to_string())?,
        StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers),
    );
    greet(transport, stop).await
}

pub(super) async fn greet<E: Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    stop: &CancellationToken,
) -> Result<Service, String> {
    let mut client = ClientConfig::default();
    client.client_info = Implementation::new("coddy", env!("CARGO_PKG_VERSION"));
    let greeted = timeout(DIAL_LIMIT, serve_client_with_ct(client, transport, stop.child_token()));
    let silent = |_| format!("it did not answer in {} s", DIAL_LIMIT.as_secs());
    greeted.await.map_err(silent)?.map_err(|error| describe(&error))
}

pub(super) async fn list_tools(peer: &Peer<RoleClient>) -> Result<Vec<rmcp::model::Tool>, String> {
    let late = |_| format!("it did not list its tools in {} s", DIAL_LIMIT.as_secs());
    let listed = timeout(DIAL_LIMIT, peer.list_all_tools()).await.map_err(late)?;
    listed.map_err(|error| describe(&error))
}

/// Without the URLs that the HTTP client quotes, since one may hold a key.
pub(super) fn describe(error: &(dyn Error + 'static)) -> String {
    // The wrappers of a transport's error tell of Rust types, and not of the cause.
    let error: &(dyn Error + 'static) = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(ClientInitializeError::TransportError { error, .. }), _)
        | (_, Some(ServiceError::TransportSend(error))) => error.error.as_ref(),
        (_, Some(ServiceError::TransportClosed)) => return CUT_OFF.into(),
        _ => error,
    };
    let text = match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => {
            coddy_http::causes(error).last().map(ToString::to_string).unwrap_or_default()
        }
        _ => error.to_string(),
    };
    let words = text.split(' ').map(|word| if word.contains("://") { "(its url)" } else { word });
    coddy_config::text::clip(&words.collect::<Vec<_>>().join(" "), 1_000).into_owned()
}
