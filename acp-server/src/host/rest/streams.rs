//! What all event streams have in common: their number, their keepalive and their end.

use std::convert::Infallible;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;
use serde_json::json;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

use super::{ApiError, Rest, Result};

const MAX_STREAMS: usize = 512;
static SEATS: Semaphore = Semaphore::const_new(MAX_STREAMS);
const KEEPALIVE: Duration = Duration::from_secs(15);

/// The right to one stream. It is taken before a turn starts, so that a refusal starts nothing.
pub struct Seat {
    _permit: SemaphorePermit<'static>,
    stopping: CancellationToken,
}

impl Seat {
    pub fn take(rest: &Rest) -> Result<Self> {
        let _permit = SEATS.try_acquire().map_err(|_| {
            let message = format!("{MAX_STREAMS} event streams are open, which is the limit");
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, message)
        })?;
        Ok(Self { _permit, stopping: rest.host.stopping.clone() })
    }

    /// Events are made only as the client takes them, so a slow one holds up nothing.
    pub fn stream(self, events: impl Stream<Item = Event> + Send + 'static) -> Response {
        let events = stream::unfold((self, Box::pin(events)), |(seat, mut events)| async {
            let event = tokio::select! {
                // What is ready still goes out when the host stops.
                biased;
                event = events.next() => event?,
                () = seat.stopping.cancelled() => return None,
            };
            Some((Ok::<_, Infallible>(event), (seat, events)))
        });
        Sse::new(events).keep_alive(KeepAlive::new().interval(KEEPALIVE)).into_response()
    }
}

/// From a value that serializes as `{event, data}`. `message` is what no name stands for.
pub fn to_event(frame: impl Serialize) -> Event {
    let frame = json!(frame);
    let event = match frame["event"].as_str() {
        None | Some("message") => Event::default(),
        Some(name) => Event::default().event(name),
    };
    event.data(frame["data"].to_string())
}
