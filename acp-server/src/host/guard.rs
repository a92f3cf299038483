//! What every request must pass: a known `Host`, no foreign `Origin`, and the token.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Query, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use coddy_config::Config;
use coddy_config::text::clip;
use serde::Deserialize;

use super::{ApiError, Host, page};

pub async fn check(State(host): State<Arc<Host>>, request: Request, next: Next) -> Response {
    let mut response = match admit(&host, &request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    let no_sniffing = HeaderValue::from_static("nosniff");
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, no_sniffing);
    response
}

fn admit(host: &Host, request: &Request) -> Result<(), ApiError> {
    let config = host.engine.config()?;
    let header =
        |name| request.headers().get(name).map(|value: &HeaderValue| value.to_str().unwrap_or("?"));
    check_names(header(header::HOST), header(header::ORIGIN), &host.name, &config)
        .map_err(|problem| ApiError::new(StatusCode::FORBIDDEN, problem))?;
    if request.uri().path() == "/health" || page::has(request.uri().path()) {
        return Ok(());
    }
    let bearer = header(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let bearer = bearer
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim().to_owned());
    match bearer.or_else(|| browser_token(request)) {
        Some(token) if host.token.admits(&token, &config) => Ok(()),
        _ => Err(ApiError::new(
            StatusCode::UNAUTHORIZED,
            "send the host's token as `Authorization: Bearer <token>`",
        )),
    }
}

/// A browser cannot set a header on an event stream or a WebSocket.
fn browser_token(request: &Request) -> Option<String> {
    #[derive(Deserialize)]
    struct InQuery {
        access_token: String,
    }
    let path = request.uri().path();
    let is_stream = matches!(path, "/acp" | "/coddy/events") || path.ends_with("/composer-stream");
    let query = Query::<InQuery>::try_from_uri(request.uri()).ok();
    query.filter(|_| is_stream && request.method() == Method::GET).map(|query| query.0.access_token)
}

/// A page elsewhere can make a browser send requests here, also under a name of its own that
/// it points at this machine. An address cannot be pointed anywhere.
fn check_names(
    host: Option<&str>,
    origin: Option<&str>,
    own_name: &str,
    config: &Config,
) -> Result<(), String> {
    let is_listed = |name: &str| {
        config.httpserver.allowed_hosts.iter().any(|each| each.eq_ignore_ascii_case(name))
    };
    let authority = host
        .and_then(|host| host.parse::<Authority>().ok())
        .ok_or("the Host header is missing or invalid")?;
    let name = authority.host();
    let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    let is_ours = ["localhost", own_name].iter().any(|own| own.eq_ignore_ascii_case(name));
    if !is_address && !is_ours && !is_listed(name) {
        let name = clip(name, 80);
        return Err(format!(
            "this host does not go by {name:?}; add it to httpserver.allowed_hosts"
        ));
    }
    let Some(origin) = origin else { return Ok(()) };
    let from = origin.split_once("://").and_then(|(_, rest)| rest.parse::<Authority>().ok());
    match from {
        Some(from) if from == authority || is_listed(from.host()) => Ok(()),
        _ => Err(format!("requests from pages of {:?} are refused", clip(origin, 80))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_names_and_pages_pass() {
        let mut config = Config::default();
        config.httpserver.allowed_hosts = vec!["box.test".into()];
        for (host, origin, passes) in [
            (Some("127.0.0.1:1"), None, true),
            (Some("[::1]:1"), Some("http://[::1]:1"), true),
            (Some("LOCALHOST:1"), Some("http://localhost:1"), true),
            (Some("127.0.0.1:1"), Some("https://box.test"), true),
            (Some("box.test"), None, true),
            (Some("rebound.test:1"), Some("http://rebound.test:1"), false),
            (Some("localhost:1"), Some("http://localhost:2"), false),
            (Some("localhost:1"), Some("null"), false),
            (None, None, false),
        ] {
            let checked = check_names(host, origin, "127.0.0.1", &config);
            assert_eq!(checked.is_ok(), passes, "{host:?} {origin:?}");
        }
    }
}
