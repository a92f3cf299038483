//! HTTP clients, one for each way out of this machine, so that connections are reused.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use coddy_config::Env;
use parking_lot::Mutex;
use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy, Url, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
#[error("{cause}; {remedy}")]
pub struct ClientError {
    pub cause: String,
    pub remedy: &'static str,
}

#[derive(Default)]
pub struct Clients(Mutex<HashMap<Route, Client>>);

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Route {
    proxy: Option<String>,
    /// The hosts that go round the proxy.
    no_proxy: Option<String>,
    needs_tls: bool,
    /// `SSL_CERT_FILE` from `<home>/.env`. The TLS library sees only the process's own.
    authorities: Option<String>,
}

impl Clients {
    /// `proxy` is `inherit` (the default), `none` or a URL.
    pub fn get(&self, url: &Url, proxy: Option<&str>, env: &Env) -> Result<Client, ClientError> {
        self.on(Route::to(url, proxy, env), |builder| builder)
    }

    /// `adjust` is to be the same in every call.
    pub(crate) fn on(
        &self,
        route: Route,
        adjust: fn(ClientBuilder) -> ClientBuilder,
    ) -> Result<Client, ClientError> {
        let mut clients = self.0.lock();
        if let Some(client) = clients.get(&route) {
            return Ok(client.clone());
        }
        let client = route.build(adjust)?;
        clients.insert(route, client.clone());
        Ok(client)
    }
}

impl Route {
    pub fn to(url: &Url, setting: Option<&str>, env: &Env) -> Self {
        let variable = |prefix: &str| {
            let name = format!("{prefix}_proxy");
            env.get(&name).or_else(|| env.get(&name.to_uppercase()))
        };
        let (proxy, no_proxy) = match setting.filter(|word| !word.eq_ignore_ascii_case("inherit")) {
            Some(word) if word.eq_ignore_ascii_case("none") => (None, None),
            Some(proxy) => (Some(proxy), None),
            None if is_loopback(url.host_str().unwrap_or_default()) => (None, None),
            None => (variable(url.scheme()).or_else(|| variable("all")), variable("no")),
        };
        Self {
            needs_tls: url.scheme() == "https"
                || proxy.is_some_and(|url| url.starts_with("https:")),
            proxy: proxy.map(str::to_owned),
            no_proxy: no_proxy.map(str::to_owned),
            authorities: env.filled_in("SSL_CERT_FILE").map(str::to_owned),
        }
    }

    pub fn build(
        &self,
        adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
    ) -> Result<Client, ClientError> {
        // This fails only when one is installed already.
        let _ = crypto().install_default();
        let mut builder = Client::builder()
            .user_agent(concat!("coddy/", env!("CARGO_PKG_VERSION")))
            // A redirect would take the key and the conversation to another host.
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_nodelay(true)
            .no_proxy();
        if !self.needs_tls {
            // Reading the system's roots takes longer than all the rest of a start.
            builder = builder.tls_certs_only([]);
        } else if let Some(file) = &self.authorities {
            builder = builder.tls_certs_merge(read_authorities(Path::new(file))?);
        }
        if let Some(proxy) = &self.proxy {
            // The error would quote the URL, which may hold a password.
            let proxy = Proxy::all(proxy).map_err(|_| ClientError {
                cause: "the proxy is not a URL".into(),
                remedy: "set proxy to inherit, none or a URL",
            })?;
            let exceptions = self.no_proxy.as_deref().and_then(NoProxy::from_string);
            builder = builder.proxy(proxy.no_proxy(exceptions));
        }
        adjust(builder).build().map_err(|error| ClientError {
            cause: crate::describe(error),
            remedy: "install CA certificates, or set SSL_CERT_FILE",
        })
    }
}

/// A relative path would name a file of the workspace, which may be a stranger's.
fn read_authorities(file: &Path) -> Result<Vec<Certificate>, ClientError> {
    let pem = file.is_absolute().then(|| std::fs::read(file).ok()).flatten();
    let found = pem.and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
    found.filter(|all| !all.is_empty()).ok_or_else(|| ClientError {
        cause: format!("cannot read certificates from {}", file.display()),
        remedy: "set SSL_CERT_FILE in the home's .env to the absolute path of a PEM file",
    })
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
pub fn crypto() -> rustls::crypto::CryptoProvider {
    use rustls::crypto::ring::{default_provider, kx_group};
    // In the order of browsers. With P-384 first, a handshake takes three times the CPU.
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    rustls::crypto::CryptoProvider { kx_groups, ..default_provider() }
}

pub fn is_loopback(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']);
    let is_here = |ip: IpAddr| ip.to_canonical().is_loopback() || ip.is_unspecified();
    host == "localhost" || host.ends_with(".localhost") || host.parse().is_ok_and(is_here)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proxy_follows_the_setting_and_the_scheme_and_spares_loopback() {
        let env = Env::from_iter([("HTTPS_PROXY", "http://s"), ("http_proxy", "http://p")]);
        for (url, setting, proxy, needs_tls) in [
            ("https://models.test", None, Some("http://s"), true),
            ("http://models.test", Some("Inherit"), Some("http://p"), false),
            ("https://models.test", Some("none"), None, true),
            ("http://models.test", Some("https://own"), Some("https://own"), true),
            ("http://localhost:1", None, None, false),
            ("http://127.0.0.2", None, None, false),
            ("http://[::1]:1", None, None, false),
        ] {
            let proxy = proxy.map(String::from);
            let expected = Route { proxy, no_proxy: None, needs_tls, authorities: None };
            assert_eq!(Route::to(&url.parse().unwrap(), setting, &env), expected, "{url}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_handshake_that_never_ends_is_given_up() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        // A route for plain HTTP, which reads no certificates.
        let route = Route::to(&"http://127.0.0.1".parse().unwrap(), None, &Env::default());
        let request =
            route.build(|it| it).unwrap().get(format!("https://{}", silent.local_addr().unwrap()));
        let began = tokio::time::Instant::now();
        let error = request.send().await.unwrap_err();
        assert_eq!(
            (error.is_connect(), error.is_timeout(), began.elapsed().as_secs()),
            (true, true, 30)
        );
    }
}
