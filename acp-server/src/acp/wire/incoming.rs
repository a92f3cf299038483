//! Reading: from bytes to messages. A bad line costs only itself.

use std::io;

use agent_client_protocol_schema::v1::{Error, ErrorCode, RequestId};
use coddy_config::text::clip;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

pub const MAX_LINE_BYTES: usize = 64 << 20;

/// An invalid one is to be answered with its error.
#[derive(Debug)]
pub enum Incoming {
    Request { id: RequestId, method: String, params: Option<Box<RawValue>> },
    Notification { method: String, params: Option<Box<RawValue>> },
    Response { id: RequestId, result: Result<Box<RawValue>, Error> },
    Invalid { id: RequestId, error: Error },
}

pub struct Lines<R> {
    reader: BufReader<R>,
    /// The line so far, or `None` while one that is too long is being passed over.
    line: Option<Vec<u8>>,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R) -> Self {
        // Small, since a parent has three for each of its children on a host.
        Self { reader: BufReader::with_capacity(8 << 10, reader), line: Some(Vec::new()) }
    }

    /// `None` at the end of input. Cancel-safe.
    pub async fn next(&mut self) -> io::Result<Option<Incoming>> {
        let refused = |error| Incoming::Invalid { id: RequestId::Null, error };
        Ok(self.next_line().await?.map(|line| line.map_or_else(refused, |line| decode(&line))))
    }

    /// The next line that is not blank, or why it cannot be a message. Cancel-safe.
    pub async fn next_line(&mut self) -> io::Result<Option<Result<String, Error>>> {
        loop {
            let available = self.reader.fill_buf().await?;
            let is_last = available.is_empty();
            let newline = memchr::memchr(b'\n', available);
            let piece = &available[..newline.unwrap_or(available.len())];
            self.line.iter_mut().for_each(|line| line.extend_from_slice(piece));
            let used = piece.len() + usize::from(newline.is_some());
            self.reader.consume(used);

            let is_too_long = self.line.take_if(|line| line.len() > MAX_LINE_BYTES).is_some();
            let is_whole = newline.is_some() || is_last;
            match is_whole.then(|| self.line.replace(Vec::new())).flatten() {
                _ if is_too_long => {
                    let problem =
                        "the line is longer than 64 MiB; send large files as resource links";
                    return Ok(Some(Err(error(ErrorCode::InvalidRequest, problem))));
                }
                Some(line) if !line.trim_ascii().is_empty() => {
                    let not_text = |_| error(ErrorCode::ParseError, "the line is not UTF-8");
                    return Ok(Some(String::from_utf8(line).map_err(not_text)));
                }
                _ if is_last => return Ok(None),
                _ => {}
            }
        }
    }
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(default, deserialize_with = "present")]
    id: Option<RequestId>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    #[serde(default, deserialize_with = "present")]
    result: Option<Box<RawValue>>,
    error: Option<Box<RawValue>>,
}

/// Tells a null from an absent field.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

pub fn decode(text: &str) -> Incoming {
    let text = coddy_config::text::without_bom(text).trim_start();
    let Some(message) = text.starts_with('{').then(|| serde_json::from_str(text).ok()).flatten()
    else {
        let error = match serde_json::from_str::<serde::de::IgnoredAny>(text) {
            Ok(_) => error(ErrorCode::InvalidRequest, "expected one JSON-RPC object on each line"),
            Err(cause) => error(ErrorCode::ParseError, format!("the line is not JSON: {cause}")),
        };
        return Incoming::Invalid { id: RequestId::Null, error };
    };
    match message {
        Envelope { id: Some(id), method: Some(method), params, .. } => {
            Incoming::Request { id, method, params }
        }
        Envelope { method: Some(method), params, .. } => Incoming::Notification { method, params },
        Envelope { id: Some(id), error: Some(error), .. } => {
            let error =
                serde_json::from_str(error.get()).unwrap_or_else(|_| Error::internal_error());
            Incoming::Response { id, result: Err(error) }
        }
        Envelope { id: Some(id), result: Some(result), .. } => {
            Incoming::Response { id, result: Ok(result) }
        }
        Envelope { id, .. } => {
            let error =
                error(ErrorCode::InvalidRequest, "the message has no method, result or error");
            Incoming::Invalid { id: id.unwrap_or(RequestId::Null), error }
        }
    }
}

pub fn error(code: ErrorCode, message: impl Into<String>) -> Error {
    Error::new(code.into(), message)
}

/// Absent parameters count as an empty object.
pub fn params<T: DeserializeOwned>(raw: Option<&RawValue>) -> Result<T, Error> {
    serde_json::from_str(raw.map_or("{}", RawValue::get)).map_err(|cause| {
        let problem = format!("invalid params: {}", clip(&cause.to_string(), 200));
        error(ErrorCode::InvalidParams, problem)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn read_all(input: &[u8]) -> Vec<String> {
        let (mut lines, mut seen) = (Lines::new(input), Vec::new());
        while let Some(message) = lines.next().await.unwrap() {
            seen.push(match message {
                Incoming::Request { id, method, .. } => format!("request {id} {method}"),
                Incoming::Notification { method, .. } => format!("notification {method}"),
                Incoming::Response { id, result } => format!("response {id} {}", result.is_ok()),
                Incoming::Invalid { id, error } => {
                    format!("invalid {id} {}", i32::from(error.code))
                }
            });
        }
        seen
    }

    #[tokio::test]
    async fn each_line_is_judged_alone() {
        let input = b"{\"id\":1,\"method\":\"a\"}\r\n\n\xff\n{oops\n[1,\"a\"]\n{\"id\":2}\n\
            {\"id\":3,\"result\":null}\n{\"id\":4,\"error\":7}\n{\"method\":\"last\"}";
        let expected = [
            "request 1 a",
            "invalid null -32700",
            "invalid null -32700",
            "invalid null -32600",
            "invalid 2 -32600",
            "response 3 true",
            "response 4 false",
            "notification last",
        ];
        assert_eq!(read_all(input).await, expected);
    }

    #[tokio::test]
    async fn a_line_over_the_limit_is_refused_once() {
        for extra in [1, 100_000] {
            let input =
                [&vec![b' '; MAX_LINE_BYTES + extra][..], b"\n{\"method\":\"next\"}\n"].concat();
            assert_eq!(read_all(&input).await, ["invalid null -32600", "notification next"]);
        }
    }
}
