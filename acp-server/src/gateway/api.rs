//! JSON requests to a service, repeated for as long as the failure may pass.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use coddy_config::text::{clip, one_line};
use coddy_config::{Config, Secret, Secrets};
use coddy_http::{Route, describe, is_loopback};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url};
use serde_json::Value;

use super::service::Kind;

/// Longer than a long poll, so that it only ends one whose connection has died.
const REQUEST_WAIT: Duration = Duration::from_secs(70);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
pub const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MAX_RETRY_AFTER_SECONDS: u64 = 3_600;
const MAX_REPLY_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Api {
    name: &'static str,
    client: Client,
    base: String,
    pub token: Secret,
    secrets: Secrets,
}

enum Failure {
    /// With the pause that the service asked for.
    Passing(String, Option<Duration>),
    Refused(String),
}

impl Api {
    pub fn new(kind: &Kind, config: &Config) -> anyhow::Result<Self> {
        let (settings, upper) = ((kind.settings)(config), kind.name.to_uppercase());
        let variable = format!("{upper}_BOT_TOKEN");
        let token = config.env.get(&variable).map(Secret::new).or_else(|| settings.token.clone());
        let token = token.with_context(|| format!("there is no token; set token or {variable}"))?;
        let is_token = token.expose().chars().all(|c| c.is_ascii_graphic());
        ensure!(is_token, "the token holds a space or a stray character; copy it again");
        let base = config.env.get(&format!("CODDY_{upper}_API_BASE"));
        let base = base.or(settings.api_base.as_deref()).unwrap_or(kind.api_base);
        let is_safe = |url: &Url| {
            url.scheme() == "https"
                || url.scheme() == "http" && url.host_str().is_some_and(is_loopback)
        };
        let url = Url::parse(base).ok().filter(is_safe);
        let url =
            url.context("api_base gets the token, so it must be https, or http on loopback")?;
        let route = Route::to(&url, settings.proxy.as_deref(), &config.env);
        Ok(Self {
            name: kind.name,
            client: route.build(|builder| builder.timeout(REQUEST_WAIT))?,
            base: base.trim_end_matches('/').into(),
            token,
            secrets: config.secrets.clone(),
        })
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}/{path}", self.base))
    }

    pub fn json(&self, method: Method, path: &str, body: &Value) -> RequestBuilder {
        let request = self.client.request(method, format!("{}/{path}", self.base));
        request.header(CONTENT_TYPE, "application/json").body(body.to_string())
    }

    pub async fn call(&self, request: impl Fn() -> RequestBuilder) -> anyhow::Result<Value> {
        let mut backoff = FIRST_PAUSE;
        loop {
            match self.attempt(request()).await {
                Ok(reply) => return Ok(reply),
                Err(Failure::Refused(cause)) => return Err(anyhow!(cause)),
                Err(Failure::Passing(cause, asked)) => {
                    let pause = asked.unwrap_or(backoff).max(FIRST_PAUSE);
                    tracing::warn!("{}: {cause}; trying again in {pause:?}", self.name);
                    tokio::time::sleep(pause).await;
                    backoff = (backoff * 2).min(LONGEST_PAUSE);
                }
            }
        }
    }

    async fn attempt(&self, request: RequestBuilder) -> Result<Value, Failure> {
        // Telegram's token is in the URL, which `describe` leaves out.
        let lost = |error| Failure::Passing(describe(error), None);
        let mut response = request.send().await.map_err(lost)?;
        let (body, is_cut) =
            coddy_http::read_body(&mut response, MAX_REPLY_BYTES).await.map_err(lost)?;
        if is_cut {
            return Err(Failure::Refused(format!("a reply is over {MAX_REPLY_BYTES} bytes")));
        }
        let (status, reply) = (response.status(), serde_json::from_slice::<Value>(&body));
        if status.is_success() {
            return reply
                .map_err(|_| Failure::Refused("a reply is not JSON; check api_base".into()));
        }
        let words = one_line(&self.secrets.redact(&String::from_utf8_lossy(&body)));
        let cause = format!("HTTP {}: {}", status.as_u16(), clip(&words, 300));
        let in_header = || response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok();
        let seconds = reply.unwrap_or_default()["parameters"]["retry_after"].as_u64();
        let seconds = seconds.or_else(in_header).map(|asked| asked.min(MAX_RETRY_AFTER_SECONDS));
        Err(match status {
            // What waits to be sent is kept for a start with a good token.
            StatusCode::UNAUTHORIZED => Failure::Passing(format!("{cause}; check the token"), None),
            _ if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() => {
                Failure::Passing(cause, seconds.map(Duration::from_secs))
            }
            _ => Failure::Refused(cause),
        })
    }
}

#[cfg(test)]
mod tests {
    use axum::routing::get;
    use tokio::io::AsyncReadExt;

    use super::*;
    use crate::testing::listener;

    impl Api {
        pub fn at(url: &str) -> Self {
            let env = [("TELEGRAM_BOT_TOKEN", "token"), ("CODDY_TELEGRAM_API_BASE", url)];
            let config = Config { env: env.into_iter().collect(), ..Config::default() };
            Self::new(&crate::gateway::telegram::KIND, &config).unwrap()
        }
    }

    #[tokio::test]
    async fn a_reply_is_bounded_in_size_and_in_the_pause_that_it_asks_for() {
        let (listener, url) = listener().await;
        let routes = axum::Router::new()
            .route("/huge", get(async || vec![b' '; MAX_REPLY_BYTES + 1]))
            .route("/busy", get((StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "99999")])));
        tokio::spawn(axum::serve(listener, routes).into_future());
        let api = Api::at(&url);
        let refusal = api.call(|| api.get("huge")).await.unwrap_err();
        assert_eq!(refusal.to_string(), "a reply is over 16777216 bytes");
        let busy = api.attempt(api.get("busy")).await;
        assert!(matches!(busy, Err(Failure::Passing(_, Some(pause))) if pause.as_secs() == 3_600));
    }

    #[tokio::test]
    async fn a_request_that_gets_no_reply_is_given_up() {
        let (listener, url) = listener().await;
        let api = Api::at(&url);
        let stay_silent = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            stream.read_u8().await.unwrap();
            tokio::time::pause();
            stream
        };
        let began = tokio::time::Instant::now();
        let (reply, _stream) = tokio::join!(api.attempt(api.get("")), stay_silent);
        assert!(matches!(reply, Err(Failure::Passing(_, None))) && began.elapsed() >= REQUEST_WAIT);
    }
}
