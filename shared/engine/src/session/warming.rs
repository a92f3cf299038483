//! Which starts of requests a provider has cached. It can serve one only once it has begun to
//! answer a request that held it, so siblings that all ask at once would each pay in full.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

/// In all, for one request. Providers read a long prompt in less, however long the model thinks.
const MAX_WAIT: Duration = Duration::from_secs(3);
/// Providers keep a prefix for five minutes from its last use.
const STAYS_WARM: Duration = Duration::from_secs(240);
/// Past this, all are taken for cold again.
const MAX_PREFIXES: usize = 4_096;

#[derive(Default, Clone)]
pub(crate) struct Warming(Arc<Mutex<HashMap<u64, Prefix>>>);

struct Prefix {
    /// Cancelled when the request that warms it has been taken, or has failed.
    settled: CancellationToken,
    used: Instant,
}

/// The prefixes that others wait for this request to warm. If it is dropped first, one of them
/// takes over.
pub(crate) struct Warmer {
    warming: Warming,
    prefixes: Vec<(u64, CancellationToken)>,
}

impl Warming {
    /// `prefixes` are the digests of ever longer starts of a request that is about to be made.
    pub async fn enter(&self, prefixes: &[u64]) -> Warmer {
        let mut warmer = Warmer { warming: self.clone(), prefixes: Vec::new() };
        let deadline = Instant::now() + MAX_WAIT;
        for &prefix in prefixes {
            while let Some(other) = self.take_up(prefix, &mut warmer) {
                if timeout_at(deadline, other.cancelled()).await.is_err() {
                    // So that those who come later do not wait in vain too.
                    other.cancel();
                    return warmer;
                }
            }
        }
        warmer
    }

    /// Gives a cold prefix to `warmer`. Returns what to wait for if another is warming it.
    fn take_up(&self, digest: u64, warmer: &mut Warmer) -> Option<CancellationToken> {
        let (mut known, now) = (self.0.lock(), Instant::now());
        if let Some(prefix) = known.get_mut(&digest).filter(|it| now < it.used + STAYS_WARM) {
            prefix.used = now;
            return (!prefix.settled.is_cancelled()).then(|| prefix.settled.clone());
        }
        if known.len() >= MAX_PREFIXES {
            known.clear();
        }
        let settled = CancellationToken::new();
        warmer.prefixes.push((digest, settled.clone()));
        known.insert(digest, Prefix { settled, used: now });
        None
    }
}

impl Warmer {
    pub fn has_warmed(mut self) {
        self.prefixes.drain(..).for_each(|(_, settled)| settled.cancel());
    }
}

impl Drop for Warmer {
    fn drop(&mut self) {
        for (digest, settled) in &self.prefixes {
            self.warming.0.lock().remove(digest);
            settled.cancel();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_those_that_share_a_cold_prefix_wait_and_only_for_the_first() {
        let warming = Warming::default();
        let first = warming.enter(&[1, 2]).await;
        assert!(warming.enter(&[3]).now_or_never().is_some());
        let (mut twin, mut cousin) = (pin!(warming.enter(&[1, 2])), pin!(warming.enter(&[1, 4])));
        assert!(twin.as_mut().now_or_never().is_none() && cousin.as_mut().now_or_never().is_none());

        first.has_warmed();
        let warms = |warmer: Option<Warmer>| warmer.unwrap().prefixes.len();
        assert_eq!([twin.now_or_never(), cousin.now_or_never()].map(warms), [0, 1]);

        tokio::time::advance(STAYS_WARM).await;
        assert_eq!(warms(warming.enter(&[1, 2]).now_or_never()), 2);
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_that_fails_hands_over_and_one_that_hangs_holds_nobody_for_long() {
        let (warming, began) = (Warming::default(), Instant::now());
        let first = warming.enter(&[1]).await;
        let mut second = pin!(warming.enter(&[1]));
        assert!(second.as_mut().now_or_never().is_none());
        drop(first);
        let hanging = second.await;
        assert_eq!((hanging.prefixes.len(), began.elapsed()), (1, Duration::ZERO));

        warming.enter(&[1]).await;
        warming.enter(&[1]).await;
        assert_eq!(began.elapsed(), MAX_WAIT);
    }
}
