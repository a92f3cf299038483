//! One request to a provider over HTTP, whatever its protocol.

mod body;

mod events;
mod faults;
mod keys;
mod patience;
mod response;
#[cfg(test)]
mod tests;

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use coddy_config::{Config, ProviderConfig, text};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Client, Response, StatusCode, Url};

pub(crate) use self::events::Events;
use self::keys::{Key, Origin};
pub(crate) use self::patience::{Patience, for_local_model};
pub(crate) use self::response::Reception;
use crate::api::Api;
use crate::error::{ErrorKind, Failure};
use crate::stream::Source;
use crate::{Model, rejection};

const MAX_ERROR_BYTES: usize = 64 << 10;
/// The status has said what matters, so a slow explanation is not waited for.
const ERROR_BODY_WAIT: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub api: &'static dyn Api,
    pub url: Url,
    /// The base without credentials or query, for messages.
    pub shown: String,
}

impl Endpoint {
    pub fn new(api: &'static dyn Api, provider: &ProviderConfig) -> Result<Self, Failure> {
        Self::at(api, provider.api_base.as_deref().unwrap_or(api.vendor_base()))
    }

    pub fn at(api: &'static dyn Api, base: &str) -> Result<Self, Failure> {
        let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| {
            Failure::fatal("the base URL is not valid", "write it as http(s)://host[:port]/path")
        })?;
        let path = url.path().trim_end_matches('/').to_owned();
        url.set_path(&api.path(&path));
        Ok(Self { api, shown: url.origin().ascii_serialization() + &path, url })
    }

    pub fn is_vendor(&self) -> bool {
        self.url.host_str() == self.api.vendor_base().split('/').nth(2)
    }

    fn headers(&self, key: Option<&Key>) -> Result<HeaderMap, Failure> {
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        for (name, value) in self.api.headers(key.map(|key| key.value.as_str())) {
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
    patience: Patience,
    key: Option<Key>,
}

/// A request for facts about a server. With a body it is a POST.
pub(crate) struct Question {
    pub url: Url,
    pub body: Option<serde_json::Value>,
    pub wait: Duration,
}

#[derive(Default)]
pub(crate) struct Network {
    clients: coddy_http::Clients,
    keys: keys::Keys,
}

impl Network {
    pub async fn learn_key(
        &self,
        config: &Config,
        provider: &ProviderConfig,
    ) -> Result<(), Failure> {
        self.keys.find(config, provider).await.map(drop)
    }

    pub async fn ask(
        &self,
        model: &Model,
        endpoint: &Endpoint,
        body: Vec<Bytes>,
    ) -> Result<Source, Failure> {
        let sent = self.send(model, endpoint, body).await?;
        self.receive(model, endpoint, sent).await
    }

    pub async fn send(
        &self,
        model: &Model,
        endpoint: &Endpoint,
        body: Vec<Bytes>,
    ) -> Result<Sent, Failure> {
        let (config, provider) = (model.config(), model.provider());
        let (client, key) = self.client_and_key(config, provider, endpoint).await?;
        let mut request = client
            .post(endpoint.url.clone())
            .headers(endpoint.headers(key.as_ref())?)
            .body(reqwest::Body::wrap(body::Parts::from(body)));
        for (name, value) in endpoint.api.model_headers(model.row()) {
            request = request.header(*name, *value);
        }
        if provider.timeout_ms > 0 {
            request = request.timeout(Duration::from_millis(provider.timeout_ms));
        }

        let mut patience = Patience::new(&model.timeouts(), model.row().stream.unwrap_or(true));
        let response = patience.wait(request.send()).await?.map_err(faults::before_response)?;
        Ok(Sent { response, patience, key })
    }

    pub async fn receive(
        &self,
        model: &Model,
        endpoint: &Endpoint,
        Sent { response, patience, key }: Sent,
    ) -> Result<Source, Failure> {
        if !response.status().is_success() {
            return Err(self.rejected(response, model, key).await);
        }
        let content_type = faults::header(response.headers(), CONTENT_TYPE.as_str());
        let has_lines = content_type.is_some_and(|kind| kind.contains("ndjson"));
        let reception = Reception {
            claims_events: content_type.is_some_and(|kind| kind.contains("event-stream")),
            decoder: endpoint.api.decoder(),
            price: model.row().tariff(),
            patience,
        };
        let body = response.bytes_stream().map_err(faults::during_response).boxed();
        reception.receive(if has_lines { response::lines_as_events(body) } else { body }).await
    }

    pub async fn look_up(
        &self,
        config: &Config,
        provider: &ProviderConfig,
        endpoint: &Endpoint,
        Question { url, body, wait }: Question,
    ) -> Result<(StatusCode, Vec<u8>), Failure> {
        let (client, key) = self.client_and_key(config, provider, endpoint).await?;
        let cause = format!("no answer to {} came in {}", url.path(), text::duration(wait));
        let request = match body {
            Some(body) => client.post(url).body(body.to_string()),
            None => client.get(url),
        };
        let request = request.headers(endpoint.headers(key.as_ref())?);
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

    async fn client_and_key(
        &self,
        config: &Config,
        provider: &ProviderConfig,
        endpoint: &Endpoint,
    ) -> Result<(Client, Option<Key>), Failure> {
        let key = self.keys.find(config, provider).await?;
        if key.is_none() && endpoint.is_vendor() {
            return Err(keys::missing(config, provider));
        }
        let client = self.clients.get(&endpoint.url, provider.proxy.as_deref(), &config.env);
        Ok((client.map_err(|error| Failure::fatal(error.cause, error.remedy))?, key))
    }

    async fn rejected(&self, mut response: Response, model: &Model, key: Option<Key>) -> Failure {
        let provider = model.provider();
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
            None => failure = keys::missing(model.config(), provider),
            Some(key) => {
                self.keys.forget(provider, &key).await;
                // It may only have expired, and the next attempt will make a new one.
                if key.origin == Origin::EarlierCommand {
                    failure.kind = ErrorKind::Unavailable { retry_after: Some(Duration::ZERO) };
                }
            }
        }
        failure
    }
}
