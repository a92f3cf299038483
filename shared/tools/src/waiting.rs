//! Waiting for a lock, a slot or a permit, for as long as the work is wanted.

use tokio_util::sync::CancellationToken;

/// A cancel also ends those who are ahead, which frees their places. `run_until_cancelled` would
/// take such a place, and the cancelled work would begin.
pub async fn wait_in_line<T>(
    cancel: &CancellationToken,
    place: impl Future<Output = T>,
) -> Option<T> {
    cancel.run_until_cancelled(place).await.filter(|_| !cancel.is_cancelled())
}
