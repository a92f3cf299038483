//! A successful response, which holds events or one document, whatever was asked for.

use std::time::Duration;

use bytes::Bytes;
use coddy_config::{Tariff, text};
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};

use super::{Events, SilenceTimer};
use crate::api::{Decoder, Undecoded};
use crate::error::{Failure, Result};
use crate::reply::{Draft, MAX_REPLY_BYTES};
use crate::stream::Source;

pub(super) type Body = BoxStream<'static, Result<Bytes>>;

pub(crate) struct Reception {
    /// What the content type says. Servers get it wrong both ways, so the first byte counts more.
    pub claims_events: bool,
    pub decoder: Box<dyn Decoder>,
    pub price: Option<Tariff>,
    pub timer: SilenceTimer,
}

impl Reception {
    pub async fn receive(mut self, mut body: Body) -> Result<Source> {
        // Blank space may come first, to keep the connection alive.
        let (first_byte, head) = loop {
            let chunk = self.timer.wait(body.try_next()).await??;
            let chunk = chunk.ok_or_else(|| Failure::interrupted("the response was empty"))?;
            if let rest @ [byte, ..] = chunk.trim_ascii_start() {
                break (*byte, chunk.slice_ref(rest));
            }
        };
        let has_events = match first_byte {
            b'{' | b'[' | b'<' => false,
            // `data:`, `event:` or a comment.
            b'd' | b'e' | b':' => true,
            _ => self.claims_events,
        };
        let body = stream::iter([Ok(head)]).chain(body).boxed();
        if has_events {
            return Ok(Source::Events(Box::new(Events::new(body, self))));
        }
        self.document(body).await
    }

    async fn document(mut self, mut body: Body) -> Result<Source> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.timer.wait(body.try_next()).await?? {
            if bytes.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(Failure::too_large("the reply", MAX_REPLY_BYTES));
            }
            bytes.extend_from_slice(&chunk);
        }
        let (json, mut draft) = (String::from_utf8_lossy(&bytes), Draft::default());
        match self.decoder.document(text::without_bom(&json), &mut draft) {
            Ok(()) => draft.complete(self.decoder.sealed(), self.price),
            Err(Undecoded::Failed(failure)) => return Err(failure),
            Err(Undecoded::Malformed(error)) if error.is_eof() => {
                return Err(Failure::interrupted("the reply ended before it was complete"));
            }
            Err(Undecoded::Malformed(_)) => {
                let cause = format!("the response is not a model's reply: {json}");
                let remedy = "check type, and api_base (for openai it usually ends in /v1)";
                return Err(Failure::fatal(cause, remedy));
            }
        }
        Ok(Source::Known { pieces: draft.pieces, pace: Duration::ZERO })
    }
}

/// Makes each line of JSON the data of an event.
pub(super) fn lines_as_events(body: Body) -> Body {
    let framed = body.map_ok(|chunk| {
        let lines: Vec<_> = chunk.split(|&byte| byte == b'\n').collect();
        Bytes::from(lines.join(b"\n\ndata: ".as_slice()))
    });
    stream::iter([Ok(Bytes::from_static(b"data: "))]).chain(framed).boxed()
}
