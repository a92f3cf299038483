//! Follows a URL to its page. Each hop is resolved and checked before it is dialled.

use std::net::{IpAddr, SocketAddr};

use coddy_catalog::{Rules, Tool};
use coddy_config::Env;
use coddy_http::{Route, describe};
use reqwest::header::{ACCEPT, LOCATION};
use reqwest::{Response, Url};

use super::address::{is_public, parse_url};
use super::page::Page;

pub(super) const MAX_REDIRECTS: usize = 10;
const ACCEPTED: &str = "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5";

#[async_trait::async_trait]
pub(crate) trait Network: Sync {
    async fn resolve(&self, host: &str) -> std::io::Result<Vec<IpAddr>>;

    /// One request to one of `addresses`. A redirect is returned, not followed.
    async fn get(&self, url: &Url, addresses: &[IpAddr]) -> Result<Response, String>;
}

pub(crate) struct Internet<'a>(pub &'a Env);

#[async_trait::async_trait]
impl Network for Internet<'_> {
    async fn resolve(&self, host: &str) -> std::io::Result<Vec<IpAddr>> {
        Ok(tokio::net::lookup_host((host, 0)).await?.map(|found| found.ip()).collect())
    }

    async fn get(&self, url: &Url, addresses: &[IpAddr]) -> Result<Response, String> {
        // Pinned, because a second look-up could give an address that nobody checked.
        let pinned: Vec<_> = addresses.iter().map(|&ip| SocketAddr::new(ip, 0)).collect();
        let client = Route::to(url, None, self.0)
            .build(|builder| builder.resolve_to_addrs(url.host_str().unwrap_or_default(), &pinned))
            .map_err(|error| error.to_string())?;
        client.get(url.clone()).header(ACCEPT, ACCEPTED).send().await.map_err(describe)
    }
}

/// The call was judged for `first`. No redirect leads to another host that a rule names.
pub(crate) async fn fetch(via: &dyn Network, first: Url, rules: &Rules) -> Result<Page, String> {
    let mut url = first.clone();
    for _ in 0..=MAX_REDIRECTS {
        let rule = rules.on_call(Tool::WebFetch.name(), url.host_str());
        if let Some(rule) = rule.filter(|_| url.host() != first.host()) {
            return Err(format!("it redirects to {url}, and {rule}"));
        }
        let addresses = public_addresses(via, &url).await?;
        let response = via.get(&url, &addresses).await?;
        let status = response.status();
        match response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
            Some(target) => {
                url = parse_url(&String::from_utf8_lossy(target.as_bytes()), Some(&url))
                    .map_err(|why| format!("it redirects, and {why}"))?;
            }
            None if status.is_success() => return Page::read(url, response).await,
            None => return Err(format!("the server answered {status}")),
        }
    }
    Err(format!("it redirects more than {MAX_REDIRECTS} times"))
}

async fn public_addresses(network: &dyn Network, url: &Url) -> Result<Vec<IpAddr>, String> {
    let host = url.host_str().unwrap_or_default();
    let addresses = match host.trim_matches(['[', ']']).parse() {
        Ok(address) => vec![address],
        Err(_) => network.resolve(host).await.unwrap_or_default(),
    };
    if addresses.is_empty() {
        return Err(format!("no address was found for {host}; check the URL and the network"));
    }
    if !addresses.iter().copied().all(is_public) {
        return Err(format!(
            "{host} is a loopback, private or link-local address; only public pages are fetched"
        ));
    }
    Ok(addresses)
}
