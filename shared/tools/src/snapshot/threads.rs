//! Spreading work on many files over the cores.

use std::io;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio_util::sync::CancellationToken;

const MAX_THREADS: usize = 8;

/// Threads take this many neighbours at a time, since the files of one folder share its lock.
pub(crate) const FILES_PER_TURN: usize = 256;

/// Maps `items` in their order, and stops at the first error. A thread takes `per_turn` at a time.
pub(crate) fn map<T: Sync, R: Send>(
    items: &[T],
    per_turn: usize,
    cancel: &CancellationToken,
    work: impl Fn(&T) -> io::Result<R> + Sync,
) -> io::Result<Vec<R>> {
    let (turns, next) = (Vec::from_iter(items.chunks(per_turn)), AtomicUsize::new(0));
    let take_turns = || {
        let mut done = Vec::new();
        loop {
            let number = next.fetch_add(1, Relaxed);
            let Some(turn) = turns.get(number) else { return done };
            let results: io::Result<Vec<R>> = match cancel.is_cancelled() {
                true => Err(io::Error::new(io::ErrorKind::Interrupted, "it was cancelled")),
                false => turn.iter().map(&work).collect(),
            };
            if results.is_err() {
                next.store(turns.len(), Relaxed);
            }
            done.push((number, results));
        }
    };
    let threads = match turns.len() {
        ..=1 => 1,
        turns => std::thread::available_parallelism().map_or(1, NonZero::get).min(turns),
    };
    let mut done = std::thread::scope(|scope| {
        let others = Vec::from_iter((1..threads.min(MAX_THREADS)).map(|_| scope.spawn(take_turns)));
        let mut done = take_turns();
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(number, _)| *number);
    let mut all = Vec::with_capacity(items.len());
    for (_, results) in done {
        all.extend(results?);
    }
    Ok(all)
}
