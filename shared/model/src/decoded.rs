//! Decodes a response body that is already at hand, for the tests and the fuzzer.

use bytes::Bytes;
use coddy_config::AgentSettings;
use futures_util::{Stream, StreamExt, stream};

use crate::api::Api;
use crate::error::{Failure, Result};
use crate::net::{Reception, SilenceTimer};
use crate::stream::Source;
use crate::{Completion, ErrorKind, Piece};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Decoded {
    pub thought: String,
    pub text: String,
    pub end: Result<Completion, ErrorKind>,
}

impl Decoded {
    pub fn of(text: &str, end: Result<Completion, ErrorKind>) -> Self {
        Self { thought: String::new(), text: text.into(), end }
    }

    pub async fn read(source: Result<Source>) -> Self {
        let mut decoded = Self::of("", Ok(Completion::default()));
        let read = async {
            let mut source = source?;
            loop {
                match source.next().await? {
                    Piece::Text(text) => decoded.text += &text,
                    Piece::Thought(thought) => decoded.thought += &thought,
                    Piece::Done(completion) => return Ok(completion),
                }
            }
        };
        decoded.end = read.await.map_err(|failure: Failure| failure.kind);
        decoded
    }
}

pub(crate) async fn receive(
    api: &Api,
    settings: &AgentSettings,
    body: impl Stream<Item = Bytes> + Send + 'static,
) -> Result<Source> {
    let timer = SilenceTimer::new(settings, true, crate::Quiet::default());
    let reception = Reception { claims_events: true, decoder: (api.decoder)(), price: None, timer };
    reception.receive(body.map(Ok).boxed()).await
}

pub(crate) async fn decode_parts(api: &Api, parts: impl IntoIterator<Item = &[u8]>) -> Decoded {
    let parts: Vec<_> = parts.into_iter().map(Bytes::copy_from_slice).collect();
    Decoded::read(receive(api, &AgentSettings::default(), stream::iter(parts)).await).await
}

/// Panics if parts of any of these sizes give another result than the whole body does.
pub(crate) async fn decode_split(api: &Api, body: &[u8], sizes: &[usize]) -> Decoded {
    let whole = decode_parts(api, [body]).await;
    for &size in sizes {
        assert_eq!(decode_parts(api, body.chunks(size)).await, whole, "parts of {size}");
    }
    whole
}

#[cfg(feature = "fuzzing")]
pub async fn check_splitting(provider_type: &str, body: &[u8]) {
    if let Some(api) = crate::api::of_type(provider_type) {
        decode_split(api, body, &[1 + body.len() % 61]).await;
    }
}
