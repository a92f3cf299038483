//! What a tool returns: clean, free of secrets, and bounded.

mod capture;
mod scrubber;

pub use capture::Capture;
pub use scrubber::Scrubber;

const CALL_BYTES: usize = 64 * 1024;
/// With the limits lifted, a result still has to fit in memory and in a protocol message.
const LIFTED_CALL_BYTES: usize = 8 * 1024 * 1024;
/// Kept free for the note that says what was left out.
const NOTE_BYTES: usize = 1024;

/// How much one call may return.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub lines: usize,
    pub bytes: usize,
}

impl Limits {
    /// From a value of `tools.output_limits`, where 0 lifts both limits.
    pub fn of_lines(lines: usize, context: &crate::Context) -> Self {
        match lines {
            0 => Self { lines: usize::MAX, bytes: LIFTED_CALL_BYTES },
            _ => Self { lines, bytes: result_bytes(context.context_tokens) - NOTE_BYTES },
        }
    }
}

/// One result may fill a quarter of the model's context.
pub fn result_bytes(context_tokens: u64) -> usize {
    let quarter = (context_tokens / 4) as usize * coddy_store::BYTES_PER_TOKEN;
    quarter.clamp(2 * NOTE_BYTES, CALL_BYTES)
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
