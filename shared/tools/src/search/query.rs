//! From the pattern that a model gave `grep` to what it meant.

use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};

pub struct Query {
    pub regex: RegexMatcher,
    pub spans_lines: bool,
    /// Why the pattern, such as `run(`, is no regex. It is then looked for as plain text, and
    /// this is the answer if that finds nothing.
    pub flaw: Option<String>,
}

impl Query {
    pub fn new(
        pattern: &str,
        minds_case: bool,
        is_literal: bool,
        is_multiline: bool,
    ) -> Result<Self, String> {
        let build = |pattern: &str| {
            let mut builder = RegexMatcherBuilder::new();
            builder.case_insensitive(!minds_case).multi_line(true).crlf(true);
            if !is_multiline {
                match builder.build(pattern) {
                    // It names a line break, so it is meant to span lines.
                    Err(error) if matches!(error.kind(), ErrorKind::NotAllowed(_)) => {}
                    built => return built.map(|regex| (regex, false)),
                }
            }
            builder.line_terminator(None).dot_matches_new_line(is_multiline);
            builder.build(&with_any_line_end(pattern)).map(|regex| (regex, true))
        };
        let explain = |error: grep_regex::Error| {
            format!(
                "`pattern` is not a usable regex. A literal ( [ {{ . * + ? needs a backslash.\n{error}"
            )
        };
        let plain = regex::escape(pattern);
        let ((regex, spans_lines), flaw) = match build(if is_literal { &plain } else { pattern }) {
            Ok(built) => (built, None),
            Err(error) => (build(&plain).map_err(explain)?, Some(explain(error))),
        };
        Ok(Self { regex, spans_lines, flaw })
    }
}

/// A model is not shown whether lines end in CRLF, so its line breaks match that too.
fn with_any_line_end(pattern: &str) -> String {
    let (mut written, mut open_classes) = (String::new(), 0_usize);
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        let escaped = if letter == '\\' { letters.next() } else { None };
        match (letter, escaped) {
            ('\n', _) | (_, Some('n')) if open_classes == 0 => {
                written += r"(?:\r?\n)";
                continue;
            }
            ('[', _) => open_classes += 1,
            (']', _) => open_classes = open_classes.saturating_sub(1),
            _ => {}
        }
        written.push(letter);
        written.extend(escaped);
    }
    written
}
