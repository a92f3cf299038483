//! What a provider's address tells about its server, before anything is asked.

use coddy_config::ProviderConfig;
use reqwest::Url;

use super::survey::Program;
use crate::net::Endpoint;

pub(super) const OLLAMA_PORT: u16 = 11434;
const LM_STUDIO_PORT: u16 = 1234;
/// What the path of a request may end in, in the order in which it is taken off.
const ROUTES: &[&str] = &["/api/chat", "/chat/completions", "/responses", "/messages", "/v1"];

#[derive(Clone)]
pub(crate) struct Address {
    /// Where the server's own routes begin, with the query of `api_base`.
    root: Url,
    /// The program that usually has this port.
    pub(super) expected: Option<Program>,
    /// The provider speaks only Ollama's own API, so there is nothing to find out.
    pub(super) is_ollama: bool,
}

impl Address {
    /// Nothing for a hosted provider.
    pub fn of(provider: &ProviderConfig, endpoint: &Endpoint) -> Option<Self> {
        let url = &endpoint.url;
        let is_ollama = provider.kind == "ollama" || url.path().ends_with("/api/chat");
        let expected = match url.port() {
            _ if is_ollama => Some(Program::Ollama),
            Some(OLLAMA_PORT) => Some(Program::Ollama),
            Some(LM_STUDIO_PORT) => Some(Program::LmStudio),
            _ => None,
        };
        if !provider.is_local() && expected.is_none() {
            return None;
        }
        let mut root = url.clone();
        root.set_path(without_route(url.path()));
        Some(Self { root, expected, is_ollama })
    }

    pub(super) fn url(&self, route: &str) -> Url {
        let mut url = self.root.clone();
        url.set_path(&format!("{}{route}", self.root.path().trim_end_matches('/')));
        url
    }
}

pub(super) fn without_route(path: &str) -> &str {
    ROUTES.iter().fold(path, |path, route| path.strip_suffix(route).unwrap_or(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_keeps_the_prefix_of_a_proxy() {
        for (path, root) in [
            ("/v1/chat/completions", ""),
            ("/chat/completions", ""),
            ("/gpu/v1/messages", "/gpu"),
            ("/gpu/api/chat", "/gpu"),
        ] {
            assert_eq!(without_route(path), root);
        }
    }
}
