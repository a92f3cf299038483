//! Following a task's log. Every process writes its logs as it goes, so files are enough.

use std::time::Duration;

use coddy_config::{Secrets, text};
use coddy_store::TaskId;
use tokio::time::{Instant, sleep};

use super::sessions::find_task;
use crate::{Failure, FileAdmin, LogPiece, Result};

const MAX_PIECE_BYTES: usize = 256 << 10;
/// How long one call waits for news, and how often it looks.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const LOOK_EVERY: Duration = Duration::from_millis(100);

pub async fn next_piece(
    admin: &FileAdmin,
    session: &str,
    id: TaskId,
    offset: u64,
) -> Result<LogPiece> {
    let (owner, mut task) = find_task(admin, session, id)?;
    let (tasks, secrets) = (owner.tasks(), admin.config.secrets());
    let deadline = Instant::now() + LONGEST_WAIT;
    loop {
        // The record is read first: once it says that the task has ended, the log is whole.
        let bytes = tasks.log_bytes(id, offset, MAX_PIECE_BYTES)?;
        let is_last = !task.status.is_unfinished() && bytes.len() < MAX_PIECE_BYTES;
        let length = if is_last { bytes.len() } else { settled_length(&bytes, secrets) };
        if is_last || length > 0 || Instant::now() >= deadline {
            let output = text::plain(&String::from_utf8_lossy(&bytes[..length]), secrets);
            return Ok(LogPiece { task, output, next: (!is_last).then(|| offset + length as u64) });
        }
        sleep(LOOK_EVERY).await;
        task = tasks.record(id)?.ok_or_else(|| {
            Failure::NotFound.because(format!("task {id} was deleted with its session"))
        })?;
    }
}

/// Whole lines, so that no character, escape or secret is cut in two. Only a line that fills the
/// piece is cut.
fn settled_length(bytes: &[u8], secrets: &Secrets) -> usize {
    match bytes.iter().rposition(|&byte| byte == b'\n') {
        Some(end) => end + 1,
        None if bytes.len() < MAX_PIECE_BYTES => 0,
        None => {
            let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            let settled = valid.len() - secrets.undecided_tail(valid);
            if settled > 0 { settled } else { bytes.len() }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_ends_where_nothing_is_cut_in_two() {
        let secrets = Secrets::default();
        secrets.add("sk-0123456789abcdef");
        let filled = |end: &[u8]| [&vec![b'x'; MAX_PIECE_BYTES - end.len()], end].concat();
        for (bytes, expected) in [
            (b"one\ntw".to_vec(), 4),
            (b"one".to_vec(), 0),
            (filled(&"é".as_bytes()[..1]), MAX_PIECE_BYTES - 1),
            (filled(b"sk-0123"), MAX_PIECE_BYTES - 7),
            (vec![0xff; MAX_PIECE_BYTES], MAX_PIECE_BYTES),
        ] {
            assert_eq!(settled_length(&bytes, &secrets), expected);
        }
    }
}
