//! The lines that a refused edit shows, so that the next call needs no `read`.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::ops::Range;

use coddy_config::text::clip;

use super::loose::MAX_TEXT_BYTES;
use crate::Context;

const CONTEXT_LINES: usize = 2;
const MAX_LINES: usize = 40;
const MAX_LINE_CHARS: usize = 300;
/// How much of the old text some lines must hold to be called near it.
const MIN_SHARED_PERCENT: usize = 30;

/// The lines, from 0, on which these bytes stand.
pub fn lines_at(text: &[u8], place: &Range<usize>) -> Range<usize> {
    let line = |at: usize| memchr::memchr_iter(b'\n', &text[..at]).count();
    line(place.start)..line(place.end.saturating_sub(1).max(place.start)) + 1
}

/// The run of lines that shares the most three-letter pieces with `wanted`.
pub fn nearest(text: &str, wanted: &str) -> Option<Range<usize>> {
    if text.len() > MAX_TEXT_BYTES {
        return None;
    }
    let mut held: HashMap<_, usize> = wanted.lines().flat_map(pieces).map(|it| (it, 0)).collect();
    let (lines, height) = (Vec::from_iter(text.lines()), wanted.trim().lines().count());
    let (mut shared, mut best) = (0, (0, 0..0));
    for (at, line) in lines.iter().enumerate() {
        for piece in pieces(line) {
            let Some(count) = held.get_mut(&piece) else { continue };
            shared += usize::from(*count == 0);
            *count += 1;
        }
        for piece in at.checked_sub(height).into_iter().flat_map(|gone| pieces(lines[gone])) {
            let Some(count) = held.get_mut(&piece) else { continue };
            *count -= 1;
            shared -= usize::from(*count == 0);
        }
        if shared > best.0 {
            best = (shared, (at + 1).saturating_sub(height)..at + 1);
        }
    }
    let (shared, mut run) = best;
    if run.len() > MAX_LINES {
        let known: HashSet<_> = wanted.lines().map(str::trim).collect();
        run.start = run.clone().find(|&at| !known.contains(lines[at].trim())).unwrap_or(run.start);
    }
    (shared > 0 && shared * 100 >= held.len() * MIN_SHARED_PERCENT).then_some(run)
}

fn pieces(line: &str) -> Vec<[u8; 3]> {
    let letters = line.bytes().filter(|byte| !byte.is_ascii_whitespace());
    let letters = Vec::from_iter(letters.map(|byte| byte.to_ascii_lowercase()));
    letters.windows(3).map(|three| [three[0], three[1], three[2]]).collect()
}

/// The runs with their neighbours, numbered as `read` does. Each line starts with a line break.
pub fn show(text: &str, runs: &[Range<usize>], context: &Context) -> String {
    let (mut shown, mut next) = (String::new(), 0);
    for run in runs {
        let start = run.start.saturating_sub(CONTEXT_LINES).max(next);
        if !shown.is_empty() && start > next {
            shown.push_str("\n…");
        }
        next = (run.end + CONTEXT_LINES).min(start + MAX_LINES / runs.len());
        for (at, line) in text.lines().enumerate().take(next).skip(start) {
            // A cut could leave half of a secret.
            let line = context.config.secrets.redact(line);
            _ = write!(shown, "\n{}\t{}", at + 1, clip(&line, MAX_LINE_CHARS));
        }
    }
    shown
}
