//! One request to a provider over HTTP, whatever its protocol.

mod body;

mod events;
mod faults;
mod keys;
mod response;
mod silence;
#[cfg(test)]
mod tests;

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use coddy_config::{Config, ProviderConfig, text};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Client, Response, StatusCode, Url};
use serde_json::Value;

pub(crate) use self::events::Events;
use self::keys::{Key, Origin};
pub(crate) use self::response::Reception;
pub use self::silence::Quiet;
pub(crate) use self::silence::{SilenceTimer, for_local_model};
use crate::api::Api;
use crate::error::{ErrorKind, Failure, Result};
use crate::stream::Source;
use crate::{Model, rejection};

const MAX_ERROR_BYTES: usize = 64 << 10;
/// The status has said what matters, so a slow explanation is not waited for.
const ERROR_BODY_WAIT: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 4 << 20;

/// The status and the whole body.
pub(crate) type Answer = (StatusCode, Vec<u8>);

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub api: &'static Api,
    pub url: Url,
    /// The base without credentials or query, for messages.
    pub shown: String,
}

impl Endpoint {
    pub fn at(api: &'static Api, base: &str) -> Result<Self> {
        let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| {
            Failure::fatal("the base URL is not valid", "write it as http(s)://host[:port]/path")
        })?;
        let path = url.path().trim_end_matches('/').to_owned();
        url.set_path(&(api.path)(&path));
        Ok(Self { api, shown: url.origin().ascii_serialization() + &path, url })
    }

    pub fn is_vendor(&self) -> bool {
        self.url.host_str() == self.api.vendor_base.split('/').nth(2)
    }

    fn headers(&self, key: Option<&Key>) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        for (name, value) in (self.api.headers)(key.map(|key| key.value.as_str())) {
            let mut value = HeaderValue::try_from(value).map_err(|_| {
                Failure::fatal("the key has a line break or a control character", "copy it again")
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

/// A request whose response has begun.
pub(crate) struct Sent {
    pub response: Response,
    timer: SilenceTimer,
    key: Option<Key>,
}

#[derive(Default)]
pub(crate) struct Network {
    clients: coddy_http::Clients,
    keys: keys::Keys,
}

impl Network {
    pub async fn learn_key(&self, config: &Config, provider: &ProviderConfig) -> Result<()> {
        self.keys.find(config, provider).await.map(drop)
    }
}

/// All that it takes to reach one provider.
pub(crate) struct Link<'a> {
    pub network: &'a Network,
    pub config: &'a Config,
    pub provider: &'a ProviderConfig,
    pub endpoint: &'a Endpoint,
}

pub(crate) async fn ask(model: &Model, endpoint: &Endpoint, body: Vec<Bytes>) -> Result<Source> {
    receive(model, endpoint, send(model, endpoint, body).await?).await
}

pub(crate) async fn send(model: &Model, endpoint: &Endpoint, body: Vec<Bytes>) -> Result<Sent> {
    let provider = model.provider();
    let (client, key) = model.link(endpoint).client_and_key().await?;
    let mut request = client
        .post(endpoint.url.clone())
        .headers(endpoint.headers(key.as_ref())?)
        .body(reqwest::Body::wrap(body::Parts(body.into_iter())));
    if let Some(beta) = (endpoint.api.beta)(model.row()) {
        request = request.header("anthropic-beta", beta);
    }
    if provider.timeout_ms > 0 {
        request = request.timeout(Duration::from_millis(provider.timeout_ms));
    }

    let streams = model.row().stream.unwrap_or(true);
    let mut timer = SilenceTimer::new(&model.timeouts(), streams, model.quiet());
    let response = timer.wait(request.send()).await?.map_err(faults::before_response)?;
    Ok(Sent { response, timer, key })
}

pub(crate) async fn receive(model: &Model, endpoint: &Endpoint, sent: Sent) -> Result<Source> {
    let Sent { response, timer, key } = sent;
    if !response.status().is_success() {
        return Err(model.link(endpoint).rejected(response, key).await);
    }
    let content_type = faults::header(response.headers(), CONTENT_TYPE.as_str());
    let has_lines = content_type.is_some_and(|kind| kind.contains("ndjson"));
    let reception = Reception {
        claims_events: content_type.is_some_and(|kind| kind.contains("event-stream")),
        decoder: (endpoint.api.decoder)(),
        price: model.row().tariff(),
        timer,
    };
    let body = response.bytes_stream().map_err(faults::during_response).boxed();
    reception.receive(if has_lines { response::lines_as_events(body) } else { body }).await
}

impl Link<'_> {
    /// Asks for facts about a server. With a body it is a POST.
    pub async fn look_up(&self, url: Url, body: Option<Value>, wait: Duration) -> Result<Answer> {
        let (client, key) = self.client_and_key().await?;
        let cause = format!("no answer to {} came in {}", url.path(), text::duration(wait));
        let request = match body {
            Some(body) => client.post(url).body(body.to_string()),
            None => client.get(url),
        };
        let request = request.headers(self.endpoint.headers(key.as_ref())?);
        let answer = async {
            let mut response = request.send().await.map_err(faults::before_response)?;
            match coddy_http::read_body(&mut response, MAX_ANSWER_BYTES).await {
                Ok((body, false)) => Ok((response.status(), body)),
                Ok((_, true)) => {
                    let failure = Failure::too_large("the server's answer", MAX_ANSWER_BYTES);
                    Err(Failure { remedy: "check type and api_base", ..failure })
                }
                Err(error) => Err(faults::during_response(error)),
            }
        };
        tokio::time::timeout(wait, answer).await.map_err(|_| Failure::interrupted(cause))?
    }

    async fn client_and_key(&self) -> Result<(Client, Option<Key>)> {
        let Self { network, config, provider, endpoint } = *self;
        let key = network.keys.find(config, provider).await?;
        if key.is_none() && endpoint.is_vendor() {
            return Err(keys::missing(config, provider));
        }
        let client = network.clients.get(&endpoint.url, provider.proxy.as_deref(), &config.env);
        Ok((client.map_err(|error| Failure::fatal(error.cause, error.remedy))?, key))
    }

    async fn rejected(&self, mut response: Response, key: Option<Key>) -> Failure {
        let mut body = Vec::new();
        let read = async {
            while body.len() < MAX_ERROR_BYTES
                && let Ok(Some(chunk)) = response.chunk().await
            {
                body.extend_from_slice(&chunk);
            }
        };
        let _ = tokio::time::timeout(ERROR_BODY_WAIT, read).await;

        let (status, headers) = (response.status(), response.headers());
        let body = String::from_utf8_lossy(&body);
        let moved_to =
            faults::header(headers, LOCATION.as_str()).filter(|_| status.is_redirection());
        let said = moved_to.and_then(|url| url.split('?').next()).unwrap_or(&body);
        let retry_after = faults::retry_after(headers, SystemTime::now());
        let mut failure = rejection::of_response(status.as_u16(), retry_after, said);
        if status == StatusCode::NOT_FOUND && !response.url().path().contains("/v1") {
            failure.remedy = "check the model's id, and the base URL, which usually ends in /v1";
        }
        match key {
            _ if status != StatusCode::UNAUTHORIZED => {}
            None => failure = keys::missing(self.config, self.provider),
            Some(key) => {
                self.network.keys.forget(self.provider, &key).await;
                // It may only have expired, and the next attempt will make a new one.
                if key.origin == Origin::EarlierCommand {
                    failure.kind = ErrorKind::Unavailable { retry_after: Some(Duration::ZERO) };
                }
            }
        }
        failure
    }
}
