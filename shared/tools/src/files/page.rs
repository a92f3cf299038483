//! Numbered lines out of a text of any size, in bounded memory.

use std::fmt::Write;
use std::io::{self, BufRead, Read};

use coddy_store::Sight;

use crate::output::Limits;
use crate::{Context, Scrubber};

/// The longest paragraphs of prose fit. A longer line was made by a program, and its start tells
/// what it is.
const MAX_LINE_BYTES: usize = 12_000;
const CUT_LINE_BYTES: usize = 2_000;

/// Where a page begins. Both count from 1.
#[derive(Clone, Copy)]
pub struct Start {
    pub line: u64,
    /// In characters. Whoever gives it wants long lines, so only the page's end cuts them.
    pub column: Option<u64>,
}

/// The lines from `start` on, with a closing note if the text goes on after them, and which of
/// them are shown in full.
pub fn page(
    mut source: impl BufRead,
    start: Start,
    limits: Limits,
    context: &Context,
) -> io::Result<(String, Sight)> {
    let (first, passed) = (start.line, start.column.unwrap_or(1).saturating_sub(1));
    let number = |line: u64| u32::try_from(line).unwrap_or(u32::MAX);
    let up_to = |end: u64| match (first.saturating_add(passed.min(1)), end) {
        (1, u64::MAX) => Sight::Whole,
        (from, _) => Sight::Lines(number(from)..number(end.max(from))),
    };
    let skipped = skip_lines(&mut source, first - 1, context)?;
    if source.fill_buf()?.is_empty() {
        let note = match skipped {
            0 => "[The file is empty.]".into(),
            lines => format!("[The file ends at line {lines}. Use a smaller offset.]"),
        };
        return Ok((note, up_to(u64::MAX)));
    }
    let (text, reaches_end) = window(&mut source, passed, limits.bytes, context)?;
    if passed > 0 && text.lines().next().is_none_or(str::is_empty) {
        return Ok((format!("[Line {first} ends before that column.]"), up_to(first)));
    }

    let cuts_long_lines = start.column.is_none() && context.config.tools.output_limits.read != 0;
    let mut shown = String::with_capacity(text.len() + text.len() / 4);
    let (mut next, mut first_cut) = (first, u64::MAX);
    for line in text.split_inclusive('\n').take(limits.lines) {
        let (before, is_complete) = (shown.len(), reaches_end || line.ends_with('\n'));
        let line = line.lines().next().unwrap_or_default();
        let is_cut = cuts_long_lines && line.len() > MAX_LINE_BYTES;
        if is_cut {
            let part = &line[..line.floor_char_boundary(CUT_LINE_BYTES.min(limits.bytes / 2))];
            let note = format!("[… cut. Read offset={next} with column=1 for all of it, or grep.]");
            _ = writeln!(shown, "{next}\t{part}{note}");
        } else {
            _ = writeln!(shown, "{next}\t{line}");
        }
        if shown.len() > limits.bytes || !(is_complete || is_cut) {
            if next == first {
                let part = &line[..line.floor_char_boundary(limits.bytes)];
                let (column, after) = (passed + part.chars().count() as u64 + 1, first + 1);
                let cut = format!(
                    "{first}\t{part}\n[Line {first} is too long and was cut. Use offset={first} \
                     with column={column} for more of it, or offset={after} for any lines after it.]"
                );
                return Ok((cut, up_to(first)));
            }
            shown.truncate(before);
            break;
        }
        if is_cut {
            first_cut = first_cut.min(next);
        }
        next += 1;
    }
    let (last, total) = (next - 1, skipped + text.lines().count() as u64);
    // The window may have ended within a line that was cut, and that line may be the last.
    let goes_on = if last == total && !reaches_end && !text.ends_with('\n') {
        skip_lines(&mut source, 1, context)?;
        !source.fill_buf()?.is_empty()
    } else {
        !reaches_end || last < total
    };
    if goes_on {
        let of = if reaches_end { format!(" of {total}") } else { String::new() };
        _ = write!(shown, "[Lines {first}-{last}{of}. Use offset={next} for the rest.]");
        return Ok((shown, up_to(next.min(first_cut))));
    }
    Ok((shown, up_to(first_cut)))
}

/// About `bytes` of text after the first line's first `passed` characters, and whether nothing
/// follows. They are counted after secrets are taken out, so that no page starts within one.
fn window(
    source: &mut impl BufRead,
    mut passed: u64,
    bytes: usize,
    context: &Context,
) -> io::Result<(String, bool)> {
    let mut scrubber = Scrubber::new(context.config.secrets.clone());
    let mut text = String::new();
    loop {
        context.check_cancelled().map_err(io::Error::other)?;
        let mut raw = Vec::with_capacity(source.fill_buf()?.len().min(bytes));
        source.by_ref().take(bytes as u64).read_to_end(&mut raw)?;
        let reaches_end = raw.len() < bytes || source.fill_buf()?.is_empty();
        text.push_str(&scrubber.push(&raw));
        if reaches_end {
            text.push_str(&scrubber.finish());
        }
        if passed == 0 {
            return Ok((text, reaches_end));
        }
        let mut end = 0;
        for letter in text.chars().take_while(|&letter| letter != '\n') {
            if passed == 0 {
                break;
            }
            (end, passed) = (end + letter.len_utf8(), passed - 1);
        }
        text.drain(..end);
        if reaches_end || text.starts_with('\n') {
            return Ok((text, reaches_end));
        }
    }
}

/// Returns how many lines were passed, which is fewer than `count` if the text ends.
fn skip_lines(source: &mut impl BufRead, count: u64, context: &Context) -> io::Result<u64> {
    let (mut skipped, mut is_in_line) = (0, false);
    while skipped < count {
        context.check_cancelled().map_err(io::Error::other)?;
        let chunk = source.fill_buf()?;
        if chunk.is_empty() {
            return Ok(skipped + u64::from(is_in_line));
        }
        let last_end = memchr::memchr_iter(b'\n', chunk).find(|_| {
            skipped += 1;
            skipped == count
        });
        let used = last_end.map_or(chunk.len(), |at| at + 1);
        is_in_line = chunk[used - 1] != b'\n';
        source.consume(used);
    }
    Ok(skipped)
}
