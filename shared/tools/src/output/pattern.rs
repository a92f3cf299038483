//! Looks for a line in output that comes in pieces.

use coddy_config::Secrets;
use coddy_config::text::{clip, plain, tail};
use regex::{Regex, RegexBuilder};

/// Of a line that has not ended, this much is looked at again with the next piece.
pub const MAX_OPEN_LINE_BYTES: usize = 4 << 10;
const MAX_SHOWN_CHARS: usize = 300;
const LEAD_BYTES: usize = 100;

#[derive(Clone)]
pub struct Pattern {
    regex: Regex,
    secrets: Secrets,
}

pub struct Lookout {
    pattern: Pattern,
    open_line: String,
}

impl Pattern {
    /// It matches as a regex and as it stands, since models send `[INFO] up` meaning either.
    pub fn new(written: &str, secrets: &Secrets) -> Result<Self, String> {
        let build = |regex: &str| {
            RegexBuilder::new(regex).case_insensitive(true).multi_line(true).crlf(true).build()
        };
        let literal = regex::escape(written);
        let regex = build(written)
            .and_then(|_| build(&format!("(?:{written})|{literal}")))
            .or_else(|_| build(&literal))
            .map_err(|error| format!("`pattern` is not usable, so give a shorter one: {error}"))?;
        Ok(Self { regex, secrets: secrets.clone() })
    }

    /// For what follows `open_line`. A match within that is old, and is not found again.
    pub fn after(&self, open_line: &str) -> Lookout {
        let is_spent = self.find(open_line).is_some();
        let open_line = if is_spent { String::new() } else { open_line.to_owned() };
        Lookout { pattern: self.clone(), open_line }
    }

    fn find(&self, text: &str) -> Option<String> {
        plain(text, &self.secrets).split(['\n', '\r']).filter(|it| !it.is_empty()).find_map(
            |line| {
                let lead = self.regex.find(line)?.start().saturating_sub(LEAD_BYTES);
                Some(
                    clip(line[line.floor_char_boundary(lead)..].trim(), MAX_SHOWN_CHARS)
                        .into_owned(),
                )
            },
        )
    }
}

impl Lookout {
    /// The first line that matches. It need not have ended: a prompt never does.
    pub fn push(&mut self, text: &str) -> Option<String> {
        let found = self.pattern.find(&format!("{}{text}", self.open_line));
        extend_open_line(&mut self.open_line, text);
        found
    }
}

/// Makes `line` the unended last line, now that `text` has followed it.
pub fn extend_open_line(line: &mut String, text: &str) {
    let text = tail(text, None, MAX_OPEN_LINE_BYTES);
    line.push_str(text);
    let start = line.rfind(['\n', '\r']).map_or(0, |end| end + 1);
    line.drain(..line.len() - tail(&line[start..], None, MAX_OPEN_LINE_BYTES).len());
}
