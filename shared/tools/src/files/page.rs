//! Numbered lines out of a text of any size, in bounded memory.

use std::fmt::Write;
use std::io::{self, BufRead, Read};

use coddy_store::Sight;

use crate::output::Limits;
use crate::{Context, Scrubber};

/// The lines from `first` on, with a closing note if the text goes on after them, and which of
/// them are shown in full.
pub fn page(
    mut source: impl BufRead,
    first: u64,
    limits: Limits,
    context: &Context,
) -> io::Result<(String, Sight)> {
    let number = |line: u64| u32::try_from(line).unwrap_or(u32::MAX);
    let up_to = |end: u64| match (first, end) {
        (1, u64::MAX) => Sight::Whole,
        _ => Sight::Lines(number(first)..number(end)),
    };
    let skipped = skip_lines(&mut source, first - 1, context)?;
    let mut window = Vec::with_capacity(source.fill_buf()?.len().min(limits.bytes));
    source.by_ref().take(limits.bytes as u64).read_to_end(&mut window)?;
    if window.is_empty() {
        let note = match skipped {
            0 => "[The file is empty.]".into(),
            lines => format!("[The file ends at line {lines}. Use a smaller offset.]"),
        };
        return Ok((note, up_to(u64::MAX)));
    }
    let reaches_end = window.len() < limits.bytes || source.fill_buf()?.is_empty();
    let mut scrubber = Scrubber::new(context.config.secrets.clone());
    let mut text = scrubber.push(&window);
    if reaches_end {
        text.push_str(&scrubber.finish());
    }

    let mut shown = String::with_capacity(text.len() + text.len() / 4);
    let mut next = first;
    for line in text.split_inclusive('\n').take(limits.lines) {
        let before = shown.len();
        _ = writeln!(shown, "{next}\t{}", line.lines().next().unwrap_or_default());
        if shown.len() > limits.bytes || !(reaches_end || line.ends_with('\n')) {
            if next == first {
                shown.truncate(shown.floor_char_boundary(limits.bytes.min(shown.len() - 1)));
                let cut = format!(
                    "{shown}\n[Line {first} is too long and was cut. Use grep to look inside it, \
                     or offset={} for the lines after it.]",
                    first + 1
                );
                return Ok((cut, up_to(first)));
            }
            shown.truncate(before);
            break;
        }
        next += 1;
    }
    let (last, total) = (next - 1, skipped + text.lines().count() as u64);
    if !reaches_end || last < total {
        let of = if reaches_end { format!(" of {total}") } else { String::new() };
        _ = write!(shown, "[Lines {first}-{last}{of}. Use offset={next} for the rest.]");
        return Ok((shown, up_to(next)));
    }
    Ok((shown, up_to(u64::MAX)))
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
