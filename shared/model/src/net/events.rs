//! A reply that arrives as server-sent events.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use sse_stream::{Sse, SseByteStream};
use tokio::task::JoinHandle;
use tokio::time::{error::Elapsed, timeout};

use super::Reception;
use super::response::Body;
use crate::api::{Flow, Undecoded};
use crate::error::{ErrorKind, Failure, Result};
use crate::reply::{Draft, MAX_REPLY_BYTES};
use crate::{Piece, rejection};

/// Some servers send a whole reply in one event.
const MAX_EVENT_BYTES: usize = MAX_REPLY_BYTES;
/// How long a connection is kept after the last event, for the response to end.
const DRAIN_WAIT: Duration = Duration::from_secs(1);
/// How long the reply waits for that, so that the next request needs no new handshake.
const POOL_WAIT: Duration = Duration::from_millis(5);

pub(crate) struct Events {
    /// None once the reply has ended.
    events: Option<SseByteStream<Body>>,
    /// The bytes received since the last event.
    unparsed: Arc<AtomicUsize>,
    reception: Reception,
    draft: Draft,
    /// Reported when the text that came before it has been taken.
    failure: Option<Failure>,
    /// Reads the response to its end, since only then can its connection be used again.
    drain: Option<JoinHandle<Result<usize, Elapsed>>>,
}

impl Events {
    pub fn new(body: Body, reception: Reception) -> Self {
        let unparsed = Arc::new(AtomicUsize::new(0));
        let counter = unparsed.clone();
        let bounded = body.map(move |chunk| {
            let size = chunk.as_ref().map_or(0, Bytes::len);
            if counter.fetch_add(size, Relaxed) > MAX_EVENT_BYTES {
                return Err(Failure::too_large("an event", MAX_EVENT_BYTES));
            }
            chunk
        });
        // Not every server closes its last event with a blank line.
        let closed = bounded.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
        let events = Some(SseByteStream::new(closed.boxed()));
        Self { events, unparsed, reception, draft: Draft::default(), failure: None, drain: None }
    }

    pub async fn has_begun(&mut self) -> bool {
        poll_fn(|cx| match self.poll_piece(cx) {
            Poll::Pending if self.draft.size() == 0 => Poll::Pending,
            _ => Poll::Ready(self.draft.size() > 0 || !self.draft.pieces.is_empty()),
        })
        .await
    }

    pub async fn next(&mut self) -> Result<Option<Piece>> {
        poll_fn(|cx| self.poll_piece(cx)).await;
        if matches!(self.draft.pieces.front(), Some(Piece::Done(_))) {
            if let Some(drain) = self.drain.take() {
                let _ = timeout(POOL_WAIT, drain).await;
            }
            // Lets the connection get back to the pool before the next request looks there.
            tokio::task::yield_now().await;
        }
        match self.draft.pieces.pop_front() {
            Some(piece) => Ok(Some(piece)),
            None => self.failure.take().map_or(Ok(None), Err),
        }
    }

    /// Ready when the first piece cannot grow without waiting, or the reply has ended.
    fn poll_piece(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mark = |draft: &Draft| (draft.size(), draft.finish);
        let before = mark(&self.draft);
        let is_full = self.poll_events(cx).is_ready();
        let has_progressed = mark(&self.draft) != before;
        if has_progressed {
            self.reception.timer.progressed(self.draft.finish.is_some());
        }
        if is_full {
            return Poll::Ready(());
        }
        if self.draft.pieces.is_empty() {
            let failure = ready!(self.reception.timer.poll_expired(cx));
            self.break_off(failure);
        } else if has_progressed {
            // The connection's task hands over one HTTP chunk in each turn, and may hold more.
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(())
    }

    fn poll_events(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while self.draft.pieces.len() < 2
            && let Some(events) = &mut self.events
        {
            match ready!(events.poll_next_unpin(cx)) {
                Some(Ok(event)) => self.take(&event),
                Some(Err(error)) => self.break_off(unreadable(error)),
                None => self.break_off(ended_early()),
            }
        }
        Poll::Ready(())
    }

    fn take(&mut self, event: &Sse) {
        self.unparsed.store(0, Relaxed);
        let data = event.data.as_deref().unwrap_or_default().trim();
        let decoded = match event.event.as_deref() {
            Some("ping" | "keepalive") => return,
            Some("error") => return self.fail(error_event(data)),
            _ if data.is_empty() => return,
            _ => self.reception.decoder.event(data, &mut self.draft),
        };
        match decoded {
            Ok(Flow::More) => {}
            Ok(Flow::Last) if self.draft.finish.is_none() && self.draft.size() == 0 => {
                self.fail(ended_early());
            }
            Ok(Flow::Last) => {
                let drain =
                    |rest: SseByteStream<_>| tokio::spawn(timeout(DRAIN_WAIT, rest.count()));
                self.drain = self.events.take().map(drain);
                self.complete();
            }
            Err(Undecoded::Failed(failure)) => self.fail(failure),
            Err(Undecoded::Malformed(error)) => {
                let cause = format!("an event is cut off or malformed ({error}): {data}");
                self.break_off(Failure::interrupted(cause));
            }
        }
    }

    /// No more will come. After a finish reason that loses nothing but the usage.
    fn break_off(&mut self, failure: Failure) {
        if self.draft.finish.is_some() && failure.kind == ErrorKind::Interrupted {
            self.complete();
        } else {
            self.fail(failure);
        }
    }

    fn complete(&mut self) {
        self.events = None;
        self.draft.complete(self.reception.decoder.sealed(), self.reception.price);
    }

    fn fail(&mut self, failure: Failure) {
        (self.events, self.failure) = (None, Some(failure));
    }
}

fn ended_early() -> Failure {
    Failure::interrupted("the reply ended before it was complete")
}

fn error_event(data: &str) -> Failure {
    let json = serde_json::from_str(data).unwrap_or_else(|_| serde_json::Value::from(data));
    rejection::of_event(json.get("error").unwrap_or(&json))
}

fn unreadable(error: sse_stream::Error) -> Failure {
    let of_body = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref());
    of_body
        .cloned()
        .unwrap_or_else(|| Failure::interrupted(format!("an event is malformed: {error}")))
}

#[cfg(test)]
mod tests {
    use coddy_config::AgentSettings;
    use serde_json::json;
    use tokio::time::{Instant, sleep};

    use super::*;
    use crate::Finish;
    use crate::chat::CHAT;
    use crate::testing::*;

    /// Sends one event a second on a paused clock, then keep-alives. Returns when the reply ended.
    async fn ending(first_ms: u64, idle_ms: u64, events: Vec<String>) -> (u64, Decoded) {
        let settings = AgentSettings {
            llm_first_token_timeout_ms: first_ms,
            llm_stream_idle_timeout_ms: idle_ms,
            ..AgentSettings::default()
        };
        let noise =
            ": alive\n\nevent: ping\ndata: {}\n\n".to_owned() + &delta(json!({"content": ""}));
        let body =
            stream::iter(events).chain(stream::repeat(noise).take(100)).then(|event| async {
                sleep(Duration::from_secs(1)).await;
                Bytes::from(event)
            });
        let start = Instant::now();
        let decoded = Decoded::read(receive(&CHAT, &settings, body).await).await;
        (start.elapsed().as_secs(), decoded)
    }

    #[tokio::test(start_paused = true)]
    async fn only_what_the_model_writes_holds_off_a_timeout() {
        let words = |count| vec![delta(json!({"content": "a"})); count];
        let late = |text| Decoded::of(text, Err(ErrorKind::Interrupted));
        assert_eq!(ending(3_500, 9_500, words(0)).await, (3, late("")));
        assert_eq!(ending(1_500, 2_500, words(5)).await, (7, late("aaaaa")));
        assert_eq!(ending(50_000, 2_500, words(1)).await, (3, late("a")));
        assert_eq!(ending(0, 0, words(1)).await, (101, late("a")));
        let no_done = ending(0, 0, vec![finish("stop")]).await;
        assert_eq!(no_done, (6, Decoded::of("", finished(Finish::Stop))));
    }

    #[tokio::test]
    async fn blank_space_before_a_reply_is_skipped_however_it_arrives() {
        let document = json!({"choices": [{"message": {"content": "a"}, "finish_reason": "stop"}]});
        for reply in [delta(json!({"content": "a"})) + &finish("stop"), document.to_string()] {
            let decoded = decode(&CHAT, &format!("\r\n\x0c {reply}")).await;
            assert_eq!(decoded, Decoded::of("a", finished(Finish::Stop)));
        }
    }

    #[tokio::test]
    async fn what_is_at_hand_is_joined_up_to_a_limit() {
        let body = delta(json!({"reasoning": "t"})).repeat(2)
            + &delta(json!({"content": "€".repeat(1_000)})).repeat(11);
        let body = stream::iter([body.into()]).chain(stream::pending());
        let mut source = receive(&CHAT, &AgentSettings::default(), body).await.unwrap();
        let text = |count| Piece::Text("€".repeat(count));
        for piece in [Piece::Thought("tt".into()), text(10_000), text(1_000)] {
            assert_eq!(source.next().await, Ok(piece));
        }
    }

    #[tokio::test]
    async fn a_server_that_never_stops_is_refused() {
        let megabyte = "x".repeat(1 << 20);
        let call = json!({"function": {"name": "f", "arguments": "{}"}});
        for (first, again, cause) in [
            ("data: ", megabyte.clone(), "an event is larger than 32 MiB"),
            ("{", megabyte.clone(), "the reply is larger than 32 MiB"),
            ("", delta(json!({"content": megabyte})), "the reply is larger than 32 MiB"),
            ("", delta(json!({"tool_calls": [call]})), "the reply has more than 1024 tool calls"),
        ] {
            let body = stream::iter([first.into()]).chain(stream::repeat(again.into()));
            let read = async {
                let mut source = receive(&CHAT, &AgentSettings::default(), body).await?;
                while !matches!(source.next().await?, Piece::Done(_)) {}
                Ok(())
            };
            assert_eq!(read.await, Err(Failure::fatal(cause, "set max_tokens for this model")));
        }
    }
}
