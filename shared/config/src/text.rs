//! Text on its way to a person: bounded, on one line, and unable to drive a terminal.

use std::borrow::Cow;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use crate::{ConfigError, Secrets};

/// Shows control characters and direction overrides as escapes. Newlines and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_plain = |byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    if text.bytes().all(is_plain) || !text.contains(is_deceptive) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_deceptive(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

fn is_deceptive(c: char) -> bool {
    let is_invisible = matches!(c,
        '\u{061c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}');
    is_invisible || (c.is_control() && c != '\n' && c != '\t')
}

/// Without terminal escapes. Colour can split a secret, so it is redacted once more.
pub fn plain(text: &str, secrets: &Secrets) -> String {
    // The stripper drops every control character, and an unclosed escape takes all that
    // follows. So it only sees what lies between the characters that are to stay.
    const KEPT: [char; 3] = ['\n', '\t', '\r'];
    let mut plain = String::with_capacity(text.len());
    for piece in text.replace("\r\n", "\n").split_inclusive(KEPT) {
        let words = piece.trim_end_matches(KEPT);
        if words.contains(char::is_control) {
            plain.push_str(&strip_ansi_escapes::strip_str(words));
            plain.push_str(&piece[words.len()..]);
        } else {
            plain.push_str(piece);
        }
    }
    secrets.redact(&plain).into_owned()
}

/// Joins the words of `text` with single spaces.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `max_chars` characters, the last of them `…` when something was cut.
pub fn clip(text: &str, max_chars: usize) -> Cow<'_, str> {
    let mut ends = text.char_indices().skip(max_chars.saturating_sub(1));
    match (ends.next(), ends.next()) {
        (Some((end, _)), Some(_)) => Cow::Owned(format!("{}…", &text[..end])),
        _ => Cow::Borrowed(text),
    }
}

/// The end of `text`: `max_bytes` at most, and no more than `max_lines` if that is given.
pub fn tail(text: &str, max_lines: Option<usize>, max_bytes: usize) -> &str {
    let text = &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..];
    let Some(lines) = max_lines else { return text };
    let kept: usize = text.split_inclusive('\n').rev().take(lines).map(str::len).sum();
    &text[text.len() - kept..]
}

/// `41s`, `2m5s`, `30m` or `1h5m`.
pub fn duration(span: Duration) -> String {
    let seconds = span.as_secs();
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, 0) if span.subsec_millis() > 0 => format!("{}ms", span.subsec_millis()),
        (0, 0, s) => format!("{s}s"),
        (0, m, 0) => format!("{m}m"),
        (0, m, s) => format!("{m}m{s}s"),
        (h, 0, _) => format!("{h}h"),
        (h, m, _) => format!("{h}h{m}m"),
    }
}

/// `950`, `12.3k` or `1.2M`.
pub fn count(number: u64) -> String {
    match number {
        0..1_000 => number.to_string(),
        1_000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

/// Whether `word` is one of those in `list`, which has blanks between them.
pub fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|each| each == word)
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

pub(crate) fn read_if_present(file: &Path) -> Result<Option<String>, ConfigError> {
    match fs::read_to_string(file) {
        Ok(content) => Ok(Some(content)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => {
            let cause = match error.kind() {
                io::ErrorKind::InvalidData => "it is not UTF-8 text; save it as UTF-8".into(),
                _ => error.to_string(),
            };
            Err(ConfigError::Unreadable { file: file.to_owned(), cause })
        }
    }
}

/// As one word of a command that a person can paste.
pub fn shell_word(word: &(impl AsRef<std::ffi::OsStr> + ?Sized)) -> Cow<'_, str> {
    let word = word.as_ref().to_string_lossy();
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        return word;
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}

pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// A Markdown code block, in which `text` stays text.
pub fn fenced(text: &str) -> String {
    fenced_as("", text)
}

pub fn fenced_as(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}", printable(text).trim_end())
}

/// More backticks than any run of them in `text`, so that the text cannot close it.
pub fn fence(text: &str, at_least: usize) -> String {
    let from_first = text.find('`').map_or("", |at| &text[at..]);
    let longest = from_first.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

/// The first `most` items with commas between them, and how many more there are.
pub fn some_of(items: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let first = Vec::from_iter(items.take(most)).join(", ");
    if more == 0 { first } else { format!("{first} and {more} more") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_overrides_become_visible() {
        assert_eq!(printable("a\x1b[2Jb\u{202e}c\rd\r\n\te"), "a\\u{1b}[2Jb\\u{202e}c\\rd\n\te");
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!([clip("äöü", 3), clip("äöüß", 3), clip("", 3)], ["äöü", "äö…", ""]);
    }

    #[test]
    fn a_tail_is_bounded_by_lines_and_by_bytes() {
        assert_eq!(
            [tail("a\nb\nc\n", Some(2), 99), tail("a\nüb", None, 2), tail("a", Some(0), 9)],
            ["b\nc\n", "b", ""]
        );
    }

    #[test]
    fn durations_show_two_units_at_most() {
        let shown = [0, 41, 125, 1800, 3600, 3905].map(|s| duration(Duration::from_secs(s)));
        assert_eq!(shown, ["0s", "41s", "2m5s", "30m", "1h", "1h5m"]);
    }
}
