//! The requests of OAuth, which take coddy's proxies and certificates and follow no redirect.

use std::time::Duration;

use anyhow::{anyhow, ensure};
use coddy_config::Env;
use coddy_http::{Clients, is_loopback, read_body};
use rmcp::transport::{
    OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use url::Url;

const REQUEST_LIMIT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub(crate) struct Network {
    server: Url,
    env: Env,
    clients: Clients,
}

impl Network {
    pub fn for_server(server: &Url, env: &Env) -> Self {
        Self { server: server.clone(), env: env.clone(), clients: Clients::default() }
    }

    pub async fn send(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> anyhow::Result<http::Response<Vec<u8>>> {
        let mut request = reqwest::Request::try_from(request)?;
        *request.timeout_mut() = Some(REQUEST_LIMIT);
        require_safe(request.url(), &self.server)?;
        let client = self.clients.get(request.url(), None, &self.env)?;
        let failed = |error| anyhow!(coddy_http::describe(error));
        let mut response = client.execute(request).await.map_err(failed)?;
        let (body, is_cut) = read_body(&mut response, MAX_ANSWER_BYTES).await.map_err(failed)?;
        ensure!(!is_cut, "the answer is over {} MiB", MAX_ANSWER_BYTES >> 20);
        let mut answer = http::Response::new(body);
        *answer.status_mut() = response.status();
        *answer.headers_mut() = response.headers().clone();
        Ok(answer)
    }
}

impl OAuthHttpClient for Network {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move { Ok(self.send(request.request).await?) })
    }
}

/// A server names these addresses itself. Tokens never cross a network in the clear, and a remote
/// server cannot aim coddy at this machine.
pub(crate) fn require_safe(url: &Url, server: &Url) -> anyhow::Result<()> {
    let is_local = |url: &Url| is_loopback(url.host_str().unwrap_or_default());
    let place = format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default());
    ensure!(
        url.scheme() == "https" || (url.scheme() == "http" && is_local(url)),
        "a login needs https, which {place} is not"
    );
    let policy = OAuthAddressPolicy::new(server).allowing_private_addresses();
    ensure!(
        policy.allows_url(url) && (is_local(server) || !is_local(url)),
        "the server names {place}, which is no address for its login"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_server_may_name_a_local_or_plain_address() {
        for (server, named, is_safe) in [
            ("https://wiki.example/mcp", "https://login.example/token", true),
            ("https://wiki.example/mcp", "http://login.example/token", false),
            ("https://wiki.example/mcp", "http://localhost/token", false),
            ("https://wiki.example/mcp", "https://127.0.0.1/token", false),
            ("https://wiki.example/mcp", "file:///page", false),
            ("http://127.0.0.1/mcp", "http://localhost/token", true),
            ("http://127.0.0.1/mcp", "http://login.example/token", false),
        ] {
            let verdict = require_safe(&named.parse().unwrap(), &server.parse().unwrap());
            assert_eq!(verdict.is_ok(), is_safe, "{server} names {named}");
        }
    }
}
