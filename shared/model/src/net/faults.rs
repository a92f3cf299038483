//! Faults of the connection, and how long a server asks to be left alone.

use std::error::Error;
use std::io;
use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use coddy_http::{causes, describe, tls_remedy};

use crate::error::{ErrorKind, Failure};

pub(super) fn before_response(error: reqwest::Error) -> Failure {
    if error.is_timeout() && !error.is_connect() {
        return during_response(error);
    }
    let (kind, remedy) = if let Some(remedy) = tls_remedy(&error) {
        (ErrorKind::Fatal, remedy)
    } else if error.is_connect() && !causes(&error).any(is_reset) {
        (ErrorKind::Unreachable, "check that the server is running, and api_base and proxy")
    } else {
        (ErrorKind::Unavailable { retry_after: None }, "try again")
    };
    Failure { kind, cause: format!("no response: {}", describe(error)), remedy }
}

pub(super) fn during_response(error: reqwest::Error) -> Failure {
    if error.is_timeout() {
        let remedy = "raise this provider's timeout_ms";
        return Failure { remedy, ..Failure::interrupted("the request timed out") };
    }
    Failure::interrupted(format!("the reply broke off: {}", describe(error)))
}

/// The standard library gives Winsock's 10053 and 10054 the first two kinds.
fn is_reset(cause: &(dyn Error + 'static)) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    let kind = cause.downcast_ref().map(io::Error::kind);
    matches!(kind, Some(ConnectionAborted | ConnectionReset | BrokenPipe | UnexpectedEof))
}

pub(super) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub(super) fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let span = |name, per_second: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? / per_second).ok()
    };
    span("retry-after-ms", 1e3).or_else(|| span("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(header(headers, "retry-after")?).ok()?;
        Some(date.duration_since(now).unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_milliseconds_seconds_or_a_date() {
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:49:37 GMT").unwrap();
        for (name, value, millis) in [
            ("retry-after-ms", "250", Some(250)),
            ("retry-after", "1.5", Some(1_500)),
            ("retry-after", "Sun, 06 Nov 1994 08:49:40 GMT", Some(3_000)),
            ("retry-after", "Sun, 06 Nov 1994 08:00:00 GMT", Some(0)),
            ("retry-after", "-1", None),
            ("retry-after", "1e99", None),
            ("retry-after", "soon", None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(retry_after(&headers, now), millis.map(Duration::from_millis), "{value}");
        }
    }
}
