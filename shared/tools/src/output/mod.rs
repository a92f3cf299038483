//! What a tool returns: clean, free of secrets, and bounded.

mod capture;
mod digest;
mod pattern;
mod scrubber;
mod wrap;

pub use capture::Capture;
pub use pattern::{Lookout, MAX_OPEN_LINE_BYTES, Pattern, extend_open_line};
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

/// How much of some output is shown, and which part if it is longer.
#[derive(Debug, Clone, Copy)]
pub struct Room {
    limits: Limits,
    keeps: Keeps,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Keeps {
    Start,
    BothEnds,
    /// See [`digest`].
    Digest,
}

impl Room {
    /// For what a command of a workflow's script printed, which no model reads.
    pub const FOR_SCRIPT: Self =
        Self { limits: Limits { lines: usize::MAX, bytes: 1 << 20 }, keeps: Keeps::BothEnds };

    /// `lines` is a value of `tools.output_limits`.
    pub fn for_text(lines: usize, context: &crate::Context) -> Self {
        Self { limits: Limits::of_lines(lines, context), keeps: Keeps::BothEnds }
    }

    /// For what a command printed.
    pub fn for_log(lines: usize, context: &crate::Context) -> Self {
        let bytes = context.config.tools.output_limits.command_bytes;
        Self::for_text(lines, context).within(bytes).digested()
    }

    pub(crate) const fn for_check(lines: usize, bytes: usize) -> Self {
        Self { limits: Limits { lines, bytes }, keeps: Keeps::Digest }
    }

    /// Limits that are lifted stay so.
    pub fn within(mut self, bytes: usize) -> Self {
        if self.limits.lines != usize::MAX {
            self.limits.bytes = self.limits.bytes.min(bytes.max(NOTE_BYTES));
        }
        self
    }

    pub fn digested(self) -> Self {
        Self { keeps: Keeps::Digest, ..self }
    }

    pub(crate) fn keeping_the_start(self) -> Self {
        Self { keeps: Keeps::Start, ..self }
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
