//! Starts or reaches one MCP server, and ends it when its session no longer wants it.

use std::error::Error;
use std::time::Duration;

use coddy_catalog::{McpServer, McpTransport};
use coddy_config::Config;
use coddy_config::text::{one_line, plain, tail};
use coddy_http::Route;
use coddy_tools::shell::ServerProcess;
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::ProtocolVersion;
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, RunningService, ServiceError,
    serve_client_with_lifecycle_and_ct,
};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{Peer, RoleClient};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::client::{Client, Roots};
use super::{Venue, login};

const DIAL_LIMIT: Duration = Duration::from_secs(20);
const STOP_GRACE: Duration = Duration::from_secs(2);
const SHOWN_STDERR_BYTES: usize = 400;
/// The library reports these alike.
const CUT_OFF: &str = "it ended or broke off before it had answered, or its answer was over \
                       16 MiB; try again, or ask for less";

type Service = RunningService<RoleClient, Client>;

/// The first request. `initialize` is tried first, although the specification suggests the other
/// order: some older servers ignore or die on a request that they do not know, while one that
/// speaks only the newest revision must answer `initialize` with an error.
#[derive(Clone, Copy)]
pub(super) enum Opening {
    /// Revisions up to 2025-11-25.
    Initialize,
    /// Revision 2026-07-28, which has no handshake.
    Discover,
}

pub(super) struct Failure {
    pub cause: String,
    /// The server is there and said no, so it may take the other opening.
    was_answered: bool,
}

impl From<String> for Failure {
    fn from(cause: String) -> Self {
        Self { cause, was_answered: false }
    }
}

impl Failure {
    fn and(self, second: Self) -> String {
        if self.cause == second.cause {
            return self.cause;
        }
        format!("{}; and without initialize: {}", self.cause, second.cause)
    }
}

pub(crate) struct Connection {
    service: Service,
    process: Option<ServerProcess>,
}

impl Connection {
    pub fn peer(&self) -> &Peer<RoleClient> {
        self.service.peer()
    }

    /// Keeps it until `stop`, until the server leaves, or until it is `unused`.
    pub async fn keep(self, stop: CancellationToken, unused: impl Future<Output = ()>) {
        let overdue = async {
            stop.cancelled().await;
            sleep(STOP_GRACE).await;
        };
        tokio::select! {
            _ = self.service.waiting() => {}
            () = overdue => {}
            () = unused => {}
        }
        if let Some(process) = self.process {
            process.end(STOP_GRACE).await;
        }
    }
}

pub(crate) async fn dial(
    server: &McpServer,
    venue: &Venue,
    config: &Config,
    stop: &CancellationToken,
) -> Result<Connection, String> {
    let reach = |opening| reach(server, opening, venue, config, stop);
    let (service, process) = match reach(Opening::Initialize).await {
        Ok(reached) => reached,
        Err(first) if first.was_answered => {
            reach(Opening::Discover).await.map_err(|second| first.and(second))?
        }
        Err(failure) => return Err(failure.cause),
    };
    Ok(Connection { service, process })
}

/// Starts it, counts its tools and ends it.
pub(crate) async fn try_out(
    server: &McpServer,
    venue: &Venue,
    config: &Config,
    stop: &CancellationToken,
) -> Result<usize, String> {
    let counted = async {
        let connection = dial(server, venue, config, stop).await?;
        let tools = list_tools(connection.peer()).await;
        connection.keep(stop.clone(), std::future::ready(())).await;
        tools.map(|all| all.len())
    };
    counted.await.map_err(|cause| login::with_remedy(cause, server))
}

async fn reach(
    server: &McpServer,
    opening: Opening,
    venue: &Venue,
    config: &Config,
    stop: &CancellationToken,
) -> Result<(Service, Option<ServerProcess>), Failure> {
    let filled = venue.expand(server, config);
    if server.transport == McpTransport::Http {
        return Ok((over_http(&filled, opening, config, stop).await?, None));
    }
    let cwd = filled.folder(&venue.workspace).unwrap_or_else(|| {
        let apart = config.home.dir.join("mcp-work");
        // A failure shows when the program is started.
        _ = std::fs::create_dir_all(&apart);
        apart
    });
    let (process, output, input) = ServerProcess::start(
        &filled.command,
        &filled.args,
        &filled.env,
        &cwd,
        venue.within.as_ref(),
        config,
    )
    .map_err(|it| format!("cannot start {} in {}: {it}", server.command, cwd.display()))?;
    let roots = venue.roots(server);
    let mut failure = match greet((output, input), opening, roots, stop).await {
        Ok(service) => return Ok((service, Some(process))),
        Err(failure) => failure,
    };
    // One that will be started again gets the time to release its locks.
    let grace = if failure.was_answered { STOP_GRACE } else { Duration::ZERO };
    let stderr = plain(&process.end(grace).await, &config.secrets);
    let words = one_line(tail(&stderr, None, SHOWN_STDERR_BYTES));
    if !words.is_empty() {
        failure.cause = format!("{}; it wrote: {words}", failure.cause);
    }
    Err(failure)
}

async fn over_http(
    server: &McpServer,
    opening: Opening,
    config: &Config,
    stop: &CancellationToken,
) -> Result<Service, Failure> {
    let url = Url::parse(&server.url).map_err(|error| format!("its url is not one: {error}"))?;
    let header = |(name, value): (&String, &String)| {
        let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        pair.ok_or_else(|| format!("its header {name:?} is not valid in HTTP"))
    };
    let headers = server.headers.iter().map(header).collect::<Result<_, String>>()?;
    let client = Route::to(&url, None, &config.env).build(|builder| builder);
    let client = client.map_err(|error| error.to_string())?;
    let signed = if server.has_own_authorization() {
        None
    } else {
        let signed = coddy_oauth::signed_client(&client, &url, config).await;
        signed.map_err(|error| format!("{}: {error:#}", login::UNUSABLE))?
    };
    let target =
        StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
    let service = match signed {
        Some(client) => {
            let transport = StreamableHttpClientTransport::with_client(client, target);
            greet(transport, opening, Roots::default(), stop).await?
        }
        None => {
            let transport = StreamableHttpClientTransport::with_client(client, target);
            greet(transport, opening, Roots::default(), stop).await?
        }
    };
    // A call must repeat some arguments as headers. The transport learns which from this list.
    if service.peer().peer_info().is_some_and(|info| !info.protocol_version.has_initialize()) {
        list_tools(service.peer()).await?;
    }
    Ok(service)
}

pub(super) async fn greet<E: Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    opening: Opening,
    roots: Roots,
    stop: &CancellationToken,
) -> Result<Service, Failure> {
    let client = Client { opening, roots };
    let lifecycle = match opening {
        Opening::Initialize => ClientLifecycleMode::Initialize,
        Opening::Discover => {
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] }
        }
    };
    let greeted =
        serve_client_with_lifecycle_and_ct(client, transport, lifecycle, stop.child_token());
    let silent = |_| format!("it did not answer in {} s", DIAL_LIMIT.as_secs());
    let refused = |error| Failure { cause: describe(&error), was_answered: was_answered(&error) };
    timeout(DIAL_LIMIT, greeted).await.map_err(silent)?.map_err(refused)
}

fn was_answered(error: &ClientInitializeError) -> bool {
    match error {
        ClientInitializeError::ConnectionClosed(_) | ClientInitializeError::Cancelled => false,
        // An HTTP status, and not a broken pipe or a refused connection.
        ClientInitializeError::TransportError { error, .. } => {
            let http = error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>();
            http.is_some_and(|error| {
                !matches!(error, StreamableHttpError::Client(_)) && login::refusal(error).is_none()
            })
        }
        _ => true,
    }
}

pub(super) async fn list_tools(peer: &Peer<RoleClient>) -> Result<Vec<rmcp::model::Tool>, String> {
    // A server that announces nothing at all is asked anyway.
    let has_only_others = peer.peer_info().is_some_and(|info| {
        let has = &info.capabilities;
        has.tools.is_none() && (has.prompts.is_some() || has.resources.is_some())
    });
    if has_only_others {
        Ok(Vec::new())
    } else {
        list_in_time("tools", peer.list_all_tools()).await
    }
}

pub(super) async fn list_in_time<T>(
    what: &str,
    listing: impl Future<Output = Result<T, ServiceError>>,
) -> Result<T, String> {
    let late = |_| format!("it did not list its {what} in {} s", DIAL_LIMIT.as_secs());
    timeout(DIAL_LIMIT, listing).await.map_err(late)?.map_err(|error| describe(&error))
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
        http => http.and_then(login::refusal).unwrap_or_else(|| error.to_string()),
    };
    let words = text.split(' ').map(|word| if word.contains("://") { "(its url)" } else { word });
    coddy_config::text::clip(&words.collect::<Vec<_>>().join(" "), 1_000).into_owned()
}
