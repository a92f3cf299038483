//! Models write LF and no byte order mark. Files keep what they have.

use std::borrow::Cow;

use coddy_store::lines::{compare, split};
use memchr::memmem;
use similar::DiffTag;

const BOM: &[u8] = "\u{feff}".as_bytes();

/// The byte order mark, which may be empty, and the rest.
pub fn split_bom(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(if text.starts_with(BOM) { BOM.len() } else { 0 })
}

/// The form in which texts are compared: LF and no byte order mark.
pub fn canonical(text: &[u8]) -> Cow<'_, [u8]> {
    with_lf(split_bom(text).1)
}

pub fn with_lf(text: &[u8]) -> Cow<'_, [u8]> {
    if !has_crlf(text) {
        return Cow::Borrowed(text);
    }
    let mut converted = Vec::with_capacity(text.len());
    split(text).iter().for_each(|line| push_line(&mut converted, line, b"\n"));
    Cow::Owned(converted)
}

pub fn has_crlf(text: &[u8]) -> bool {
    memmem::find(text, b"\r\n").is_some()
}

/// The line end that most lines of `text` have, if any has one.
pub fn usual_end(text: &[u8]) -> Option<&'static [u8]> {
    match count_ends(text) {
        (0, 0) => None,
        (lf, crlf) if lf > crlf => Some(b"\n"),
        _ => Some(b"\r\n"),
    }
}

/// Appends `new`, which replaces `old`, to `output`. A line that both have keeps its bytes, and
/// the others end in `end`.
pub fn push_replacement(output: &mut Vec<u8>, old: &[u8], new: &[u8], end: &[u8]) {
    let (lf, crlf) = count_ends(old);
    if lf == 0 || crlf == 0 {
        return split(new).iter().for_each(|line| push_line(output, line, end));
    }
    let (old_lf, new_lf) = (with_lf(old), with_lf(new));
    let [old, old_lf, new] = [old, &old_lf, &new_lf].map(split);
    for operation in compare(&old_lf, &new) {
        if operation.tag() == DiffTag::Equal {
            output.extend(old[operation.old_range()].concat());
        } else {
            new[operation.new_range()].iter().for_each(|line| push_line(output, line, end));
        }
    }
}

/// How many lines end in a bare LF, and how many in CRLF.
fn count_ends(text: &[u8]) -> (usize, usize) {
    let crlf = memmem::find_iter(text, b"\r\n").count();
    (memchr::memchr_iter(b'\n', text).count() - crlf, crlf)
}

fn push_line(output: &mut Vec<u8>, line: &[u8], end: &[u8]) {
    match line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")) {
        Some(words) => [words, end].into_iter().for_each(|part| output.extend_from_slice(part)),
        None => output.extend_from_slice(line),
    }
}
