//! What a script can grow, and how far.

use std::time::Duration;

const MIB: usize = 1 << 20;

pub const MAX_SOURCE_BYTES: usize = MIB;
/// A script's heap, with those of the scripts that it runs.
pub const MAX_MEMORY_BYTES: usize = 256 * MIB;
pub const MAX_STACK_BYTES: usize = 4 * MIB;
/// From one step's result to the next wait for one.
pub const MAX_CPU_TIME: Duration = Duration::from_secs(10);
/// For `meta` and compiling, which is all that a check does.
pub const MAX_CHECK_TIME: Duration = Duration::from_secs(2);
pub const MAX_PENDING_STEPS: usize = 100_000;
/// The prompts and options of all pending steps, which lie outside the script's heap.
pub const MAX_PENDING_BYTES: usize = 128 * MIB;
/// One value as JSON, on its way into or out of a script.
pub const MAX_VALUE_BYTES: usize = 8 * MIB;
/// Lines of the log. Changes of phase have as many.
pub const MAX_LOG_LINES: usize = 10_000;
/// A line of the log, or an error's message.
pub const MAX_LINE_CHARS: usize = 2_000;
/// A label, or the title of a phase.
pub const MAX_TITLE_CHARS: usize = 200;

pub(crate) fn mebibytes(bytes: usize) -> String {
    format!("{} MiB", bytes / MIB)
}

/// Refuses `json` if it is too large to pass into or out of a script.
pub(crate) fn check_size(what: &str, json: &str) -> Result<(), String> {
    if json.len() <= MAX_VALUE_BYTES {
        return Ok(());
    }
    let (size, limit) = (json.len(), mebibytes(MAX_VALUE_BYTES));
    Err(format!(
        "{what} has {size} bytes as JSON, over the limit of {limit} for one value. Pass paths or \
         a summary instead of the content"
    ))
}
