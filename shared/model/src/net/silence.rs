//! How long a model may stay silent: before its first token, and between later ones.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use coddy_config::{AgentSettings, text};
use parking_lot::Mutex;
use tokio::time::{Instant, Sleep};

use crate::error::{Failure, Result};

/// Stands for no limit, and keeps sums of times from overflowing.
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
/// After the finish reason only the usage is still to come.
const USAGE_WAIT: Duration = Duration::from_secs(5);
/// A CPU needs a quarter of an hour to read a full context, and requests wait for each other.
const LOCAL_WAIT_MS: u64 = 30 * 60 * 1_000;

/// The default limits suit a hosted model. Those that the user has changed are kept.
pub(crate) fn for_local_model(settings: &AgentSettings) -> AgentSettings {
    let (mut local, default) = (settings.clone(), AgentSettings::default());
    if local.llm_first_token_timeout_ms == default.llm_first_token_timeout_ms {
        local.llm_first_token_timeout_ms = LOCAL_WAIT_MS;
    }
    // Ollama sends nothing while its model writes a tool call.
    if local.llm_stream_idle_timeout_ms == default.llm_stream_idle_timeout_ms {
        local.llm_stream_idle_timeout_ms = LOCAL_WAIT_MS;
    }
    local
}

/// Shows how long the request that a model is answering has been silent.
#[derive(Clone, Default)]
pub struct Quiet(Arc<Mutex<Option<(Instant, Duration)>>>);

impl Quiet {
    /// `None` between requests. Nothing is said to be left where there is no limit.
    pub fn lasted_and_left(&self) -> Option<(Duration, Option<Duration>)> {
        let (since, limit) = (*self.0.lock())?;
        let lasted = since.elapsed();
        Some((lasted, (limit < A_YEAR).then(|| limit.saturating_sub(lasted))))
    }
}

pub(crate) struct SilenceTimer {
    shown: Quiet,
    limit: Duration,
    idle_limit: Duration,
    has_begun: bool,
    since: Instant,
    /// May be set too early. It is moved when it rings, not at every token.
    alarm: Pin<Box<Sleep>>,
}

impl SilenceTimer {
    pub fn new(settings: &AgentSettings, streams: bool, shown: Quiet) -> Self {
        let limit = |ms| if ms == 0 { A_YEAR } else { Duration::from_millis(ms).min(A_YEAR) };
        let first = limit(settings.llm_first_token_timeout_ms);
        let idle_limit = limit(settings.llm_stream_idle_timeout_ms);
        // Without a stream, the first token comes with the last.
        let limit = if streams { first } else { first + idle_limit };
        let alarm = Box::pin(tokio::time::sleep(limit));
        let since = Instant::now();
        *shown.0.lock() = Some((since, limit));
        Self { shown, limit, idle_limit, has_begun: false, since, alarm }
    }

    pub fn progressed(&mut self, has_finished: bool) {
        self.limit = if has_finished { self.idle_limit.min(USAGE_WAIT) } else { self.idle_limit };
        (self.has_begun, self.since) = (true, Instant::now());
        *self.shown.0.lock() = Some((self.since, self.limit));
        if self.since + self.limit < self.alarm.deadline() {
            self.alarm.as_mut().reset(self.since + self.limit);
        }
    }

    pub fn poll_expired(&mut self, cx: &mut Context<'_>) -> Poll<Failure> {
        let deadline = self.since + self.limit;
        ready!(self.alarm.as_mut().poll(cx));
        if self.alarm.deadline() < deadline {
            self.alarm.as_mut().reset(deadline);
            ready!(self.alarm.as_mut().poll(cx));
        }
        let (cause, remedy) = if self.has_begun {
            ("the reply stalled for", "raise agent.llm_stream_idle_timeout_ms for a slow model")
        } else {
            ("no first token came in", "raise agent.llm_first_token_timeout_ms for a slow model")
        };
        let cause = format!("{cause} {}", text::duration(self.limit));
        Poll::Ready(Failure { remedy, ..Failure::interrupted(cause) })
    }

    pub async fn wait<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            done = work => Ok(done),
            failure = std::future::poll_fn(|cx| self.poll_expired(cx)) => Err(failure),
        }
    }
}

impl Drop for SilenceTimer {
    fn drop(&mut self) {
        self.shown.0.lock().take_if(|(since, _)| *since == self.since);
    }
}
