//! A `coddy serve` host as its clients see it: what `--remote` resolves to.

use std::path::PathBuf;
use std::sync::LazyLock;

use coddy_config::{Config, Secret};
use reqwest::{Client, ClientBuilder, RequestBuilder, StatusCode, Url};

use crate::{ClientError, Clients, Route, is_loopback, tls, tls_remedy};

/// Each holds the system's roots, which a thousand children on one host must not load anew.
static CLIENTS: LazyLock<Clients> = LazyLock::new(Clients::default);

#[derive(Clone)]
pub struct Remote {
    /// Ends with a slash, so that a host may live under a path.
    url: Url,
    token: Secret,
    client: Client,
}

#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("{0:?} is not a name in httpserver.remotes, a host:port or an http(s) URL")]
    BadTarget(String),
    #[error(
        "--remote takes no credentials, query or #token; give the address alone, and put the \
         host's token in CODDY_REMOTE_TOKEN"
    )]
    SecretInTarget,
    #[error(
        "{0} is plain HTTP to another machine, which shows the token to the network; use https, a \
         tunnel to loopback, or set httpserver.allow_insecure"
    )]
    Insecure(Url),
    #[error("no host runs on {0}; start one with `coddy serve`, or name one with --remote")]
    NoHost(PathBuf),
    #[error("no token for {0}: pass --remote-token, or set CODDY_REMOTE_TOKEN")]
    NoToken(Url),
    #[error(
        "this home's host is not running; start it with `coddy serve`, or if {0} is another \
         host, pass --remote-token or set CODDY_REMOTE_TOKEN"
    )]
    Stopped(Url),
    #[error(
        "{0} refused the token; the host's is in its serve-token file, unless it was given one"
    )]
    Unauthorized(Url),
    #[error("cannot reach {url}: {cause}; {remedy}")]
    Unreachable { url: String, cause: String, remedy: &'static str },
    #[error("the certificate of {url} is not trusted ({cause}); {remedy}")]
    Untrusted { url: String, cause: String, remedy: &'static str },
    #[error("{url} answered {status}: {message}")]
    Refused { url: Url, status: StatusCode, message: String },
    #[error(transparent)]
    Client(#[from] ClientError),
}

impl Remote {
    /// The token is the flag's, the entry's, the variable's, or for its own host the home's.
    pub fn resolve(
        target: &str,
        token: Option<&str>,
        config: &Config,
    ) -> Result<Self, RemoteError> {
        let entry = config.httpserver.remotes.iter().find(|entry| entry.name == target);
        if entry.is_none() && target.contains(['@', '?', '#']) {
            return Err(RemoteError::SecretInTarget);
        }
        let url = parse(entry.map_or(target, |entry| &entry.url));
        let url = url.ok_or_else(|| RemoteError::BadTarget(target.to_owned()))?;
        let is_here = is_loopback(url.host_str().unwrap_or_default());
        if url.scheme() == "http" && !is_here && !config.httpserver.allow_insecure {
            return Err(RemoteError::Insecure(url));
        }
        let token = (token.map(Secret::new))
            .or_else(|| entry?.token.clone())
            .or_else(|| config.env.get("CODDY_REMOTE_TOKEN").map(Secret::new))
            .or_else(|| config.host_token().filter(|_| is_own_host(&url, config)));
        let Some(token) = token else {
            let has_hosted = is_here && config.host_token().is_some();
            if has_hosted && config.home.running_host().is_none() {
                return Err(RemoteError::Stopped(url));
            }
            return Err(RemoteError::NoToken(url));
        };
        config.secrets.add(token.expose());
        // The home's own host is reached by an address, which its certificate need not list.
        let own = config.httpserver.tls.as_ref().filter(|_| is_own_host(&url, config));
        let own = own.map(|files| config.home.locate(&files.cert, &config.home.dir));
        let pinned = own.as_deref().map(tls::trusting_only).transpose()?;
        let route = Route::to(&url, None, &config.env);
        // An upgrade to WebSocket needs HTTP/1.1.
        let client = match pinned {
            Some(settings) => {
                route.build(|it| it.http1_only().tls_backend_preconfigured(settings))?
            }
            None => CLIENTS.on(route, ClientBuilder::http1_only)?,
        };
        Ok(Self { url, token, client })
    }

    /// The host that runs on this home.
    pub fn local(config: &Config) -> Result<Self, RemoteError> {
        let target = config.home.running_host();
        let target = target.ok_or_else(|| RemoteError::NoHost(config.home.dir.clone()))?;
        Self::resolve(&target, config.host_token().as_ref().map(Secret::expose), config)
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// A request that carries the token. `path` has no leading slash.
    pub fn request(&self, method: reqwest::Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url)).bearer_auth(self.token.expose())
    }

    /// What to say of a request that got no response.
    pub fn failure(&self, error: reqwest::Error) -> RemoteError {
        let url = self.url.to_string();
        let was_turned_away =
            self.url.scheme() == "http" && !error.is_connect() && !error.is_timeout();
        let remedy = tls_remedy(&error).unwrap_or(if was_turned_away {
            "check that `coddy serve` runs there, and write https:// if it has TLS"
        } else {
            "check that `coddy serve` runs there"
        });
        if matches!(tls::fault(&error), Some(rustls::Error::InvalidCertificate(_))) {
            return RemoteError::Untrusted { url, cause: crate::describe(error), remedy };
        }
        RemoteError::Unreachable { url, cause: crate::describe(error), remedy }
    }

    /// Sends a request, and turns an error status into an error.
    pub async fn send(&self, request: RequestBuilder) -> Result<reqwest::Response, RemoteError> {
        let url = self.url.clone();
        let mut response = request.send().await.map_err(|error| self.failure(error))?;
        match response.status() {
            StatusCode::UNAUTHORIZED => Err(RemoteError::Unauthorized(url)),
            status if status.is_success() || status.is_informational() => Ok(response),
            status => {
                let body = response.chunk().await.ok().flatten().unwrap_or_default();
                let json = serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default();
                let message = json["error"]["message"].as_str().unwrap_or("it is not a coddy host");
                let message = coddy_config::text::clip(message, 500).into();
                Err(RemoteError::Refused { url, status, message })
            }
        }
    }
}

/// Any other loopback port may be a tunnel, or another user's program.
fn is_own_host(url: &Url, config: &Config) -> bool {
    let own = config.home.running_host().and_then(|own| parse(&own));
    let is_here = |url: &Url| is_loopback(url.host_str().unwrap_or_default());
    own.is_some_and(|own| {
        own.port_or_known_default() == url.port_or_known_default()
            && (own.host() == url.host() || (is_here(&own) && is_here(url)))
    })
}

fn parse(target: &str) -> Option<Url> {
    let has_port = target.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let full = match target.split_once("://") {
        Some(("ws" | "http", rest)) => format!("http://{rest}"),
        Some(("wss" | "https", rest)) => format!("https://{rest}"),
        None if has_port => format!("http://{target}"),
        _ => return None,
    };
    let url = Url::parse(&format!("{}/", full.trim_end_matches('/').trim_end_matches("/acp"))).ok();
    url.filter(|url| url.query().is_none() && url.fragment().is_none() && url.username().is_empty())
}

#[cfg(test)]
mod tests {
    use coddy_config::RemoteEntry;

    use super::*;

    #[test]
    fn a_token_goes_only_where_it_is_safe() {
        let home = tempfile::tempdir().unwrap();
        let mut config = Config::default();
        config.home.dir = home.path().into();
        std::fs::write(config.home.host_token_file(), "of-this-home\n").unwrap();
        let (name, url) = ("box".into(), "http://localhost:9/coddy".into());
        config.httpserver.remotes =
            vec![RemoteEntry { name, url, token: Some(Secret::new("of-box")) }];
        let announced = config.home.announce_host("http://127.0.0.1:7").unwrap();
        for (target, flag, expected) in [
            ("127.0.0.1:8", None, "no token for http://127.0.0.1:8/"),
            ("127.0.0.1:7", None, "http://127.0.0.1:7/ of-this-home"),
            ("ws://[::1]:7/acp", Some("of-flag"), "http://[::1]:7/ of-flag"),
            ("box", None, "http://localhost:9/coddy/ of-box"),
            ("https://host.test", None, "no token for https://host.test/"),
            ("host.test:7", Some("t"), "http://host.test:7/ is plain HTTP"),
            ("http://127.0.0.1:7/#token=key", None, "--remote takes no credentials"),
            ("nobody", None, "\"nobody\" is not a name"),
        ] {
            let shown = |remote: Remote| format!("{} {}", remote.url, remote.token.expose());
            let outcome =
                Remote::resolve(target, flag, &config).map_or_else(|e| e.to_string(), shown);
            assert!(outcome.starts_with(expected), "{outcome}");
        }
        assert!(Remote::local(&config).is_ok());
        drop(announced);
        assert!(matches!(Remote::local(&config), Err(RemoteError::NoHost(_))));
        let by_address = Remote::resolve("127.0.0.1:7", None, &config);
        assert!(matches!(by_address, Err(RemoteError::Stopped(_))));
    }
}
