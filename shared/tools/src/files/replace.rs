//! One replacement of text in a file's bytes, or in a notebook's cell.

use std::ops::Range;

use coddy_config::REDACTED;
use memchr::memmem;

use super::excerpt;
use super::line_ends::{canonical, push_replacement, split_bom, usual_end, with_lf};
use super::loose::{self, Found};
use crate::Context;

/// A file is changed in memory, so its size has a limit.
pub const MAX_FILE_BYTES: usize = 64 * 1024 * 1024;
/// How many of several matches a refusal points to.
const MAX_LISTED_MATCHES: usize = 5;

const NOT_UTF8: &str = "it is not UTF-8 text, so only ASCII can safely be replaced with ASCII. \
                        Convert the file first.";

#[derive(Clone, Copy)]
pub struct Replacement<'a> {
    pub old: &'a str,
    pub new: &'a str,
    pub everywhere: bool,
}

#[derive(Debug, Default)]
pub struct Replaced {
    pub content: Vec<u8>,
    pub places: usize,
    /// What the model should know of how it was done.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub enum Miss {
    NotFound,
    /// Why, and the lines, from 0, that show it.
    Refused(String, Vec<Range<usize>>),
}

impl From<&str> for Miss {
    fn from(reason: &str) -> Self {
        Self::Refused(reason.into(), Vec::new())
    }
}

impl Miss {
    /// `text` is what was searched. Without a `reader`, the model may not be shown it.
    pub fn explain(self, text: &str, old: &str, reader: Option<&Context>) -> String {
        match (self, reader) {
            (Self::Refused(reason, runs), Some(reader)) => {
                reason + &excerpt::show(text, &runs, reader)
            }
            (Self::Refused(reason, _), None) => reason,
            (Self::NotFound, _) if old.contains(REDACTED) => {
                format!("{REDACTED} stands for a secret. Choose an oldString beside it.")
            }
            (Self::NotFound, _) => match reader
                .and_then(|it| Some((it, excerpt::nearest(text, old)?)))
            {
                Some((reader, run)) => format!(
                    "oldString was not found. Copy it from the nearest lines, without their \
                     numbers:{}",
                    excerpt::show(text, &[run], reader)
                ),
                None => "oldString was not found. Read the file again and copy the text exactly, \
                         with its indentation and without line numbers."
                    .into(),
            },
        }
    }
}

impl Replacement<'_> {
    pub fn is_exactly_in(&self, text: &[u8]) -> bool {
        memmem::find(&canonical(text), &canonical(self.old.as_bytes())).is_some()
    }

    pub fn apply(&self, file: &[u8]) -> Result<Replaced, Miss> {
        let (bom, body) = split_bom(file);
        let wanted = canonical(self.old.as_bytes());
        let new = self.new.as_bytes();
        let mut new = with_lf(if bom.is_empty() { new } else { split_bom(new).1 });
        if wanted.is_empty() {
            return Err("oldString is empty. Give the text to replace, or use write.".into());
        }
        if wanted == new {
            return Err("oldString and newString are the same. Give the changed text.".into());
        }
        let is_utf8 = str::from_utf8(file).is_ok();
        if !is_utf8 && (file.contains(&0) || !new.is_ascii()) {
            return Err(NOT_UTF8.into());
        }
        let (text, mut notes) = (with_lf(body), Vec::new());
        let mut places = self.find_exactly(&text, &wanted)?;
        if let [place] = places.as_slice()
            && would_misalign(&text, place, &new)
        {
            let reason = "oldString has only a part of its line's indentation, so the new lines \
                          might not line up. Copy all of it.";
            return Err(Miss::Refused(reason.into(), vec![excerpt::lines_at(&text, place)]));
        }
        if places.is_empty() {
            let (place, fitted) = find_loosely(&text, &wanted, &new)?;
            let line = excerpt::lines_at(&text, &place).start + 1;
            notes.push(format!(
                "At line {line}, oldString differed in white space or quotes; the file's own were \
                 kept."
            ));
            places.push(place);
            new = fitted.into_bytes().into();
        }
        if body.len().saturating_add(places.len().saturating_mul(new.len())) > MAX_FILE_BYTES {
            return Err((*format!("it would grow beyond {} MiB.", MAX_FILE_BYTES >> 20)).into());
        }

        // Matches were found in the text with LF, which lacks one byte for each CRLF before.
        let crlfs = memmem::find_iter(body, b"\r\n").enumerate();
        let crlfs = Vec::from_iter(crlfs.map(|(earlier, at)| at - earlier));
        let in_file = |at: usize| at + crlfs.partition_point(|crlf| *crlf < at);
        let file_end = usual_end(body).unwrap_or(b"\n");
        let (mut content, mut done) = (bom.to_vec(), 0);
        for place in &places {
            let (start, end) = (in_file(place.start), in_file(place.end));
            if !is_utf8 && may_split_character(body, start) {
                return Err(NOT_UTF8.into());
            }
            let old = &body[start..end];
            content.extend_from_slice(&body[done..start]);
            push_replacement(&mut content, old, &new, usual_end(old).unwrap_or(file_end));
            done = end;
        }
        content.extend_from_slice(&body[done..]);
        Ok(Replaced { content, places: places.len(), notes })
    }

    fn find_exactly(&self, text: &[u8], wanted: &[u8]) -> Result<Vec<Range<usize>>, Miss> {
        let places =
            Vec::from_iter(memmem::find_iter(text, wanted).map(|at| at..at + wanted.len()));
        // Searching again from the next byte also finds a match that overlaps the first.
        let is_repeated =
            |first: &Range<_>| memmem::find(&text[first.start + 1..], wanted).is_some();
        if self.everywhere || !places.first().is_some_and(is_repeated) {
            return Ok(places);
        }
        let (runs, lines) = listed(text, &places);
        let reason = format!(
            "oldString occurs {} times (line {lines}). Add neighbouring lines to make it unique, \
             or set replaceAll.",
            places.len().max(2)
        );
        Err(Miss::Refused(reason, runs))
    }
}

fn find_loosely(text: &[u8], old: &[u8], new: &[u8]) -> Result<(Range<usize>, String), Miss> {
    let [Ok(words), Ok(old), Ok(new)] = [text, old, new].map(str::from_utf8) else {
        return Err(Miss::NotFound);
    };
    let (places, problem) = match loose::find(words, old, new) {
        Found::Nowhere => return Err(Miss::NotFound),
        Found::Once(place, fitted) => return Ok((place, fitted)),
        Found::Doubtful(place) => (vec![place], "too much to be sure what you mean"),
        Found::Several(places) => (places, "and fits more than one place"),
    };
    let (runs, lines) = listed(text, &places);
    let reason = format!(
        "oldString differs from the file in white space or quotes, {problem} (line {lines}). Copy \
         it exactly."
    );
    Err(Miss::Refused(reason, runs))
}

/// A line that is given with too little indentation still matches, but further lines would not
/// get the rest of it.
fn would_misalign(text: &[u8], place: &Range<usize>, new: &[u8]) -> bool {
    let (old, before) = (&text[place.clone()], &text[..place.start]);
    let margin = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    (old.starts_with(b"  ") || old.starts_with(b"\t"))
        && !margin.is_empty()
        && margin.trim_ascii().is_empty()
        && !old.trim_ascii().contains(&b'\n')
        && new.trim_ascii().contains(&b'\n')
}

/// The lines of the first few places, and the numbers at which they start.
fn listed(text: &[u8], places: &[Range<usize>]) -> (Vec<Range<usize>>, String) {
    let first = places.iter().take(MAX_LISTED_MATCHES);
    let runs = Vec::from_iter(first.map(|place| excerpt::lines_at(text, place)));
    let numbers = Vec::from_iter(runs.iter().map(|run| (run.start + 1).to_string())).join(", ");
    (runs, numbers)
}

/// In encodings such as Shift JIS, the second byte of a character can look like a letter.
fn may_split_character(text: &[u8], at: usize) -> bool {
    !text[..at].last().is_none_or(u8::is_ascii) && text[at] >= b'0'
}
