//! The parts of a request as checked values. Whatever does not fit is refused as an [`ApiError`].

use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use axum::extract::{self, FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use coddy_config::text::{clip, without_bom};
use coddy_store::SessionId;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use super::{ApiError, Result};

pub const SESSION_HEADER: &str = "x-coddy-session-id";
const MAX_BODY_BYTES: usize = 8 << 20;
const BODY_WAIT: Duration = Duration::from_secs(60);

pub struct Path<T>(pub T);
pub struct Query<T>(pub T);
/// JSON, whatever the `Content-Type` says. No body is the same as `{}`.
pub struct Body<T>(pub T);
/// For a route that would act on the wrong thing if it overlooked a misplaced argument.
pub struct NoQuery;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct OfSession {
    pub id: SessionId,
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|error| invalid(&error.body_text()))
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let query = extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|error| invalid(&error.body_text()))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for NoQuery {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        match parts.uri.query() {
            None | Some("") => Ok(Self),
            Some(_) => Err(invalid("this route takes no query; put its arguments in a JSON body")),
        }
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let bytes = read_whole(request.into_body(), MAX_BODY_BYTES).await?;
        let text = str::from_utf8(&bytes).map_err(|_| invalid("the body is not UTF-8"))?;
        let text = Some(without_bom(text).trim()).filter(|text| !text.is_empty());
        serde_json::from_str(text.unwrap_or("{}"))
            .map(Self)
            .map_err(|error| invalid(&format!("the body is not the JSON of this route: {error}")))
    }
}

pub async fn read_whole(body: axum::body::Body, limit: usize) -> Result<Bytes> {
    let too_large = || {
        let message = format!("a body may have {} MiB at most", limit >> 20);
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    let too_slow = |_| {
        let message = format!("the body had not arrived after {BODY_WAIT:?}");
        ApiError::new(StatusCode::REQUEST_TIMEOUT, message)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let reading = axum::body::to_bytes(body, limit);
    let bytes = tokio::time::timeout(BODY_WAIT, reading).await.map_err(too_slow)?;
    bytes.map_err(|_| too_large())
}

pub fn named_session(headers: &HeaderMap) -> Result<Option<SessionId>> {
    header(headers, SESSION_HEADER)
}

/// A blank header is the same as none.
pub fn header<T>(headers: &HeaderMap, name: &str) -> Result<Option<T>>
where
    T: std::str::FromStr<Err: std::fmt::Display>,
{
    let value = headers.get(name).filter(|value| !value.is_empty());
    let parsed = value.map(|value| String::from_utf8_lossy(value.as_bytes()).parse());
    parsed.transpose().map_err(|error| invalid(&format!("the header {name}: {error}")))
}

fn invalid(problem: &str) -> ApiError {
    ApiError::bad_request(clip(problem, 400))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_body_that_never_comes_is_refused() {
        let body = axum::body::Body::from_stream(futures_util::stream::pending::<
            std::io::Result<Bytes>,
        >());
        let ApiError { status, message } = read_whole(body, MAX_BODY_BYTES).await.unwrap_err();
        assert_eq!((status.as_u16(), &*message), (408, "the body had not arrived after 60s"));
    }
}
