//! What `grep` finds in a file, and how that is written.

use std::ffi::OsString;
use std::fmt::Write;
use std::io;
use std::path::Path;

use coddy_config::text::clip;
use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkContextKind, SinkFinish, SinkMatch};

use super::findings::Findings;
use super::walk::Entry;
use crate::Context;

const MAX_SHOWN_CHARS: usize = 300;
/// How much of a long line is shown before its match.
const LEAD_BYTES: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    Lines,
    /// Lines with their context, under the name of their file.
    Passages,
    Files,
    Counts,
}

/// A match with its context or, where no lines are shown, a file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    is_installed: bool,
    path: OsString,
    lines: Vec<Line>,
    count: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Line {
    number: u64,
    is_match: bool,
    text: String,
}

/// Takes the results of one file.
pub struct Collector<'a> {
    pub entry: &'a Entry<'a>,
    pub shape: Shape,
    pub regex: &'a RegexMatcher,
    pub findings: &'a Findings<Hit>,
    pub context: &'a Context,
    pub open: OpenHit,
}

/// A hit that more lines may belong to.
#[derive(Default)]
pub struct OpenHit {
    lines: Vec<Line>,
    count: usize,
}

impl Collector<'_> {
    /// False if nothing later in this file would be kept.
    fn close_hit(&mut self) -> bool {
        if self.open.count == 0 {
            return true;
        }
        let OpenHit { lines, count } = std::mem::take(&mut self.open);
        let (is_installed, path) = (self.entry.is_installed(), self.entry.path.into());
        self.findings.offer(Hit { is_installed, path, lines, count })
    }

    /// Adds the line, or the part of a long one that holds the match. It is redacted before it is
    /// cut.
    fn add(&mut self, number: u64, is_match: bool, bytes: &[u8]) {
        let line = String::from_utf8_lossy(bytes);
        let line = self.context.config.secrets.redact(line.trim_end_matches(['\r', '\n']));
        let text = if line.len() <= MAX_SHOWN_CHARS {
            line.into_owned()
        } else {
            let found = self.regex.find(line.as_bytes()).ok().flatten().map_or(0, |it| it.start());
            let start = line.floor_char_boundary(found.saturating_sub(LEAD_BYTES));
            format!("{}{}", if start > 0 { "…" } else { "" }, clip(&line[start..], MAX_SHOWN_CHARS))
        };
        self.open.lines.push(Line { number, is_match, text });
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        if matches!(self.shape, Shape::Files | Shape::Counts) {
            self.open.count += 1;
            return Ok(self.shape == Shape::Counts);
        }
        for (number, line) in (found.line_number().unwrap_or(1)..).zip(found.lines()) {
            if !self.close_hit() {
                return Ok(false);
            }
            self.add(number, true, line);
            self.open.count = 1;
        }
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        if *line.kind() == SinkContextKind::Before && !self.close_hit() {
            return Ok(false);
        }
        self.add(line.line_number().unwrap_or(1), false, line.bytes());
        Ok(true)
    }

    fn finish(&mut self, _: &Searcher, _: &SinkFinish) -> io::Result<()> {
        self.close_hit();
        Ok(())
    }
}

/// `is_all` says that no hit is missing, so that a total is true.
pub fn write(hits: &[Hit], shape: Shape, is_all: bool, context: &Context) -> String {
    let mut text = String::new();
    for of_file in hits.chunk_by(|one, next| one.path == next.path) {
        let path = context.workspace.shown(Path::new(&of_file[0].path));
        let lines = of_file.iter().flat_map(|hit| &hit.lines);
        match shape {
            Shape::Files => _ = writeln!(text, "{path}"),
            Shape::Counts => _ = writeln!(text, "{path}:{}", of_file[0].count),
            Shape::Lines => {
                for line in lines {
                    _ = writeln!(text, "{path}:{}:{}", line.number, line.text);
                }
            }
            Shape::Passages => {
                _ = writeln!(text, "{}{path}", if text.is_empty() { "" } else { "\n" });
                let mut last = None;
                for line in lines {
                    if last.replace(line.number).is_some_and(|last| last + 1 < line.number) {
                        text += "--\n";
                    }
                    let mark = if line.is_match { ':' } else { '-' };
                    _ = writeln!(text, "{}{mark}{}", line.number, line.text);
                }
            }
        }
    }
    if shape == Shape::Counts && is_all && hits.len() > 1 {
        let total: usize = hits.iter().map(|hit| hit.count).sum();
        _ = writeln!(text, "[{total} lines in {} files]", hits.len());
    }
    text
}
