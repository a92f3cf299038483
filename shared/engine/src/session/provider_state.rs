//! What all sessions share about providers: the cap on open requests, the pause that a 429
//! imposes, and what refusals have shown about a model.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use coddy_config::ProviderConfig;
use coddy_model::Model;
use coddy_store::ToolSpec;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

/// No model is taken to have less, however often it overflows.
const MIN_CONTEXT_TOKENS: u64 = 2_048;

#[derive(Default)]
pub(crate) struct ProviderState {
    pub warming: super::warming::Warming,
    throttles: Mutex<HashMap<String, Throttle>>,
    /// By model: a size of context that refusals have shown to be an upper bound.
    contexts: Mutex<HashMap<String, u64>>,
    /// By model: tools that its server refuses as they are described here.
    refused_tools: Mutex<HashMap<String, Vec<Arc<ToolSpec>>>>,
}

struct Throttle {
    cap: usize,
    permits: Arc<Semaphore>,
    closed_until: Option<Instant>,
}

impl ProviderState {
    /// Waits for the right to one request, which lasts while the permit is held.
    pub async fn enter(&self, provider: &ProviderConfig) -> Option<OwnedSemaphorePermit> {
        loop {
            let permit =
                self.with(provider, |throttle| throttle.permits.clone()).acquire_owned().await.ok();
            match self.with(provider, |throttle| throttle.closed_until) {
                Some(reopening) if reopening > Instant::now() => {
                    drop(permit);
                    tokio::time::sleep_until(reopening).await;
                }
                _ => return permit,
            }
        }
    }

    pub fn close_for(&self, provider: &ProviderConfig, pause: Duration) {
        self.with(provider, |throttle| {
            throttle.closed_until = throttle.closed_until.max(Some(Instant::now() + pause))
        });
    }

    /// The known size, or less if the provider has refused a smaller request.
    pub fn context_of(&self, model: &Model) -> u64 {
        let learned = self.contexts.lock().get(&model.row().model).copied();
        model.context_tokens().min(learned.unwrap_or(u64::MAX))
    }

    pub fn note_overflow(&self, model: &str, refused_tokens: u64) {
        let tokens = (refused_tokens / 4 * 3).max(MIN_CONTEXT_TOKENS);
        let mut contexts = self.contexts.lock();
        let known = contexts.entry(model.to_owned()).or_insert(tokens);
        *known = tokens.min(*known);
    }

    pub fn refuses_tool(&self, model: &str, tool: &Arc<ToolSpec>) -> bool {
        self.refused_tools.lock().get(model).is_some_and(|tools| tools.contains(tool))
    }

    pub fn learn_refused_tools(&self, model: &str, tools: Vec<Arc<ToolSpec>>) {
        self.refused_tools.lock().entry(model.to_owned()).or_default().extend(tools);
    }

    fn with<T>(&self, provider: &ProviderConfig, look: impl FnOnce(&mut Throttle) -> T) -> T {
        let cap = match provider.max_concurrent {
            0 => Semaphore::MAX_PERMITS,
            cap => cap.min(Semaphore::MAX_PERMITS),
        };
        let permits = || Arc::new(Semaphore::new(cap));
        let mut throttles = self.throttles.lock();
        let throttle = throttles.entry(provider.name.clone()).or_insert_with(|| Throttle {
            cap,
            permits: permits(),
            closed_until: None,
        });
        if throttle.cap != cap {
            (throttle.cap, throttle.permits) = (cap, permits());
        }
        look(throttle)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_cap_and_a_pause_hold_up_only_their_own_provider() {
        let provider = |name: &str| ProviderConfig {
            name: name.into(),
            max_concurrent: 1,
            ..Default::default()
        };
        let (state, local, other) =
            (ProviderState::default(), provider("local"), provider("other"));
        let first = state.enter(&local).await;
        assert!(state.enter(&local).now_or_never().is_none());

        let began = Instant::now();
        state.close_for(&local, Duration::from_secs(7));
        state.close_for(&local, Duration::from_secs(1));
        drop(first);
        assert!(state.enter(&other).now_or_never().is_some());
        state.enter(&local).await;
        assert_eq!(began.elapsed().as_secs(), 7);
    }
}
