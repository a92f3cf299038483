//! Holds a fetch to the deny and ask rules at each redirect.

use std::net::IpAddr;

use coddy_catalog::{Rules, Tool};
use reqwest::{Response, Url};

use super::Network;

/// A network on which no redirect leads to a host that a rule names.
pub(crate) struct RuledNetwork<'a> {
    pub network: &'a dyn Network,
    pub rules: &'a Rules,
    /// The call was judged for this.
    pub first: &'a Url,
}

#[async_trait::async_trait]
impl Network for RuledNetwork<'_> {
    async fn resolve(&self, host: &str) -> std::io::Result<Vec<IpAddr>> {
        self.network.resolve(host).await
    }

    async fn get(&self, url: &Url, addresses: &[IpAddr]) -> Result<Response, String> {
        match self.rules.on_call(Tool::WebFetch.name(), url.host_str()) {
            Some(rule) if url.host() != self.first.host() => {
                Err(format!("it redirects to {url}, and {rule}"))
            }
            _ => self.network.get(url, addresses).await,
        }
    }
}
