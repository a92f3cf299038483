//! What an HTTP client holds between steps: its open event streams.

use std::collections::HashMap;

use reqwest::{Client, Response};
use serde_json::{Value, json};

use super::wait::within_deadline;

#[derive(Default)]
pub struct Http {
    pub streams: HashMap<String, EventStream>,
    /// The `toolCallId` of the latest prompt that was shown.
    pub call: String,
    /// The id of the latest frame that had one.
    pub last_event_id: String,
    /// Once it is here, replies are checked against it.
    pub document: Option<super::openapi::Document>,
}

pub struct EventStream {
    response: Response,
    unread: Vec<u8>,
}

pub fn client() -> Client {
    let _ = coddy_http::crypto().install_default();
    Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// JSON as data, and anything else as a string.
pub fn data(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

impl EventStream {
    pub fn new(response: Response) -> Self {
        assert_eq!(response.headers()["content-type"], "text/event-stream", "{response:?}");
        Self { response, unread: Vec::new() }
    }

    /// The next frame as `{event, id, data}`, or `None` at the end.
    pub async fn next(&mut self) -> Option<Value> {
        let end = loop {
            if let Some(end) = memchr::memmem::find(&self.unread, b"\n\n") {
                break end + 2;
            }
            self.unread.extend(within_deadline("an event", self.response.chunk()).await.unwrap()?);
        };
        let text = String::from_utf8(self.unread.drain(..end).collect()).unwrap();
        let fields = text.lines().filter_map(|line| line.split_once(": "));
        Some(json!(fields.map(|(name, value)| (name, data(value))).collect::<HashMap<_, _>>()))
    }
}
