//! Ollama's own API. On its OpenAI and Anthropic routes a request can neither set the context nor
//! forbid that its prompt be cut.

mod card;
mod decode;
mod request;

use coddy_config::ProviderConfig;

pub(super) use self::card::{Card, served};
use super::address::{Address, OLLAMA_PORT, without_route};
use crate::Model;
use crate::api::Api;
use crate::chat::CHAT;
use crate::error::{ErrorKind, Failure, Result};
use crate::net::{self, Endpoint};
use crate::stream::Source;

/// A request is encoded for Chat Completions, and then translated: see [`request`].
const OLLAMA: Api = Api {
    vendor_base: "https://ollama.com",
    path: |base| format!("{}/api/chat", without_route(base.trim_end_matches("/api"))),
    decoder: || Box::<decode::OllamaDecoder>::default(),
    ..CHAT
};

/// For `type: ollama`, and for the types at Ollama's port whose requests cannot be translated.
pub(crate) fn endpoint(provider: &ProviderConfig) -> Option<Result<Endpoint>> {
    let usual = || format!("http://127.0.0.1:{OLLAMA_PORT}");
    let has_usual_port =
        |base: &str| reqwest::Url::parse(base).is_ok_and(|url| url.port() == Some(OLLAMA_PORT));
    match (provider.kind.as_str(), provider.api_base.as_deref()) {
        ("ollama", None) => Some(Endpoint::at(&OLLAMA, &usual())),
        ("ollama", Some(base)) => Some(Endpoint::at(&OLLAMA, base)),
        ("anthropic" | "openai_responses", Some(base)) if has_usual_port(base) => {
            Some(Endpoint::at(&OLLAMA, base))
        }
        _ => None,
    }
}

/// `body` is the request as the provider's type has encoded it.
pub(super) async fn ask(
    model: &Model,
    address: &Address,
    card: &Card,
    body: &[u8],
) -> Result<Source> {
    if !address.is_ollama && model.provider().kind != "openai" {
        let cause = "this server is Ollama, which on this API cuts a long prompt in silence";
        return Err(Failure::fatal(cause, "set this provider's type to ollama"));
    }
    let body = request::translate(body, card, model.context_tokens())?;
    let endpoint = Endpoint::at(&OLLAMA, address.url("").as_str())?;
    net::ask(model, &endpoint, vec![body.into()]).await.map_err(explain)
}

/// Gives a failure the remedy that it has with Ollama.
pub(super) fn explain(failure: Failure) -> Failure {
    let says = |words: &str| failure.cause.contains(words);
    let (kind, remedy) = if failure.kind == ErrorKind::Unreachable {
        (failure.kind, "start Ollama with `ollama serve`, or check OLLAMA_HOST and api_base")
    } else if says("HTTP 404") && says("model") {
        (ErrorKind::Fatal, "download it with `ollama pull`; `ollama list` shows what is there")
    } else if says("HTTP 404") {
        (ErrorKind::Fatal, "check that api_base is the address of Ollama")
    } else if says("does not support tools") {
        (ErrorKind::Fatal, "choose a model for which `ollama show` lists tools")
    } else if says("requires more system memory") || says("out of memory") {
        (ErrorKind::Fatal, "lower max_context_tokens for this model, or choose a smaller one")
    } else {
        return failure;
    };
    Failure { kind, remedy, ..failure }
}
