//! The clock of a run's time limit, which stands still while the run waits for a person or
//! for its provider.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

/// Counts the pauses that are in force.
#[derive(Default)]
pub(crate) struct Clock(watch::Sender<usize>);

pub(crate) struct Pause(watch::Sender<usize>);

impl Clock {
    pub fn pause(&self) -> Pause {
        self.0.send_modify(|pauses| *pauses += 1);
        Pause(self.0.clone())
    }

    /// A limit of zero is none.
    pub async fn runs_for(&self, mut left: Duration) {
        if left.is_zero() {
            return std::future::pending().await;
        }
        let mut pauses = self.0.subscribe();
        loop {
            let _ = pauses.wait_for(|&pauses| pauses == 0).await;
            let began = Instant::now();
            if tokio::time::timeout(left, pauses.wait_for(|&pauses| pauses > 0)).await.is_err() {
                return;
            }
            left = left.saturating_sub(began.elapsed());
        }
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.send_modify(|pauses| *pauses -= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn overlapping_pauses_count_once() {
        let (clock, began) = (Clock::default(), Instant::now());
        let pause = async |from, seconds| {
            tokio::time::sleep(Duration::from_secs(from)).await;
            let _paused = clock.pause();
            tokio::time::sleep(Duration::from_secs(seconds)).await;
        };
        tokio::join!(clock.runs_for(Duration::from_secs(10)), pause(4, 100), pause(54, 100));
        assert_eq!(began.elapsed().as_secs(), 160);
    }
}
