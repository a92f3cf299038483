//! Finding an edit's old text where the file differs from it only in white space or quotes.
//!
//! A refusal costs a round, and a wrong edit costs far more, so whatever is in doubt is refused.

mod indent;
mod lines;
mod rewrite;
#[cfg(test)]
mod tests;

use std::ops::Range;

use self::lines::{Line, Outline};

/// A larger file is matched only exactly, and its nearest lines are not looked for.
pub const MAX_TEXT_BYTES: usize = 4 * 1024 * 1024;
/// How many places are looked at. More than one is a refusal anyway.
const MAX_PLACES: usize = 1_000;

#[derive(Debug, PartialEq)]
pub enum Found {
    Nowhere,
    /// The place, and what belongs there.
    Once(Range<usize>, String),
    Doubtful(Range<usize>),
    Several(Vec<Range<usize>>),
}

/// All three have LF for line ends.
pub fn find(text: &str, old: &str, new: &str) -> Found {
    if text.len() > MAX_TEXT_BYTES || old.trim().is_empty() {
        return Found::Nowhere;
    }
    let (outline, wanted) = (Outline::of(text), Outline::of(old));
    let mut places = Vec::from_iter(outline.find(&wanted).take(MAX_PLACES));
    if places.len() < MAX_PLACES {
        let starts_line = old.starts_with(char::is_whitespace);
        let ends_line = old[old.trim_end().len()..].contains('\n');
        places.retain(|place| {
            (!starts_line || line_before(text, place.start).trim().is_empty())
                && (!ends_line || line_after(text, place.end).trim().is_empty())
        });
    }
    match places.as_slice() {
        [] => Found::Nowhere,
        // An edit of nothing but spacing or quotes was written for a text that is not there.
        [place] if Outline::of(new).key == wanted.key => Found::Doubtful(place.clone()),
        [place] => match replacement(text, place.clone(), old, new) {
            Some((place, new)) => Found::Once(place, new),
            None => Found::Doubtful(place.clone()),
        },
        _ => Found::Several(places),
    }
}

fn replacement(
    text: &str,
    mut place: Range<usize>,
    old: &str,
    new: &str,
) -> Option<(Range<usize>, String)> {
    if is_joined(text, place.start) || is_joined(text, place.end) {
        return None;
    }
    let (old, new) = without_shared_margins(old, new);
    let (before, after) = (line_before(text, place.start), line_after(text, place.end));
    let (starts_line, ends_line) = (before.trim().is_empty(), after.trim().is_empty());
    let (old_end, new_end) = (&old[old.trim_end().len()..], &new[new.trim_end().len()..]);
    // Indentation at the very end would belong to a line that was not matched.
    if [old_end, new_end].iter().any(|end| end.contains('\n') && !end.ends_with('\n')) {
        return None;
    }
    if starts_line {
        place.start -= before.len();
    }
    if ends_line || !old_end.is_empty() {
        place.end += after.len() - after.trim_start().len();
    }
    let [old, real, new] = [old, &text[place.clone()], new].map(lines::parse);
    if old.iter().zip(&real).any(|(old, real)| lines::strings_differ(old, real)) {
        return None;
    }
    let indents = indents(&old, &real, &new, text, starts_line)?;
    let mut written = rewrite::rewrite(&old, &real, &new, &indents)?;
    written.push_str(&"\n".repeat(new_end.matches('\n').count()));
    // The line breaks around the old text go with it.
    for _ in old.first()?.above.matches('\n') {
        let rest = text[..place.start].trim_end_matches([' ', '\t']).strip_suffix('\n')?;
        place.start = rest.len();
    }
    for _ in old_end.matches('\n') {
        let rest = text[place.end..].trim_start_matches([' ', '\t']).strip_prefix('\n')?;
        place.end = text.len() - rest.len();
    }
    if new.is_empty() && !ends_line && starts_line && old.first()?.indent.is_empty() {
        written.insert_str(0, before);
    }
    (written != text[place.clone()]).then_some((place, written))
}

/// The indentation of each new line.
fn indents(
    old: &[Line<'_>],
    real: &[Line<'_>],
    new: &[Line<'_>],
    text: &str,
    starts_line: bool,
) -> Option<Vec<String>> {
    let known = Vec::from_iter(old.iter().zip(real).map(|(old, real)| (old.indent, real.indent)));
    let wanted = Vec::from_iter(new.iter().map(|line| line.indent));
    let (&(first, real_first), later) = known.split_first()?;
    let as_block = indent::translate(&known, &wanted, text, true).filter(|_| starts_line);
    let is_cut = first.is_empty() && old.first()?.above.is_empty();
    if starts_line && (!is_cut || real_first.is_empty()) {
        return as_block;
    }
    // The model may have begun to copy after the first line's indentation.
    let skipped = usize::from(new.first().is_some_and(|line| line.above.is_empty()));
    let as_cut = indent::translate(later, &wanted[skipped..], text, false).map(|rest| {
        let first = wanted[..skipped].iter().map(|own| format!("{real_first}{own}"));
        first.chain(rest).collect()
    });
    match (as_block, as_cut) {
        (Some(one), Some(other)) => (one == other).then_some(one),
        (one, other) => one.or(other),
    }
}

/// Without the blank lines at the start, and the white space at the end, that both have.
fn without_shared_margins<'a>(mut old: &'a str, mut new: &'a str) -> (&'a str, &'a str) {
    let past_blank = |text: &'a str| text.trim_start_matches([' ', '\t']).strip_prefix('\n');
    while let Some(rests) = past_blank(old).zip(past_blank(new)) {
        (old, new) = rests;
    }
    while let Some(last) = old.chars().next_back().filter(|last| last.is_whitespace())
        && let Some(shorter) = new.strip_suffix(last)
    {
        (old, new) = (&old[..old.len() - last.len_utf8()], shorter);
    }
    (old, new)
}

/// Whether a match that starts or ends here takes a part of something, as `x = 1` of `a.x=1.5`.
fn is_joined(text: &str, at: usize) -> bool {
    let joins = |letter: char| !letter.is_whitespace() && !"()[]{},;:".contains(letter);
    text[..at].ends_with(joins) && text[at..].starts_with(joins)
}

fn line_before(text: &str, at: usize) -> &str {
    text[..at].rsplit('\n').next().unwrap_or_default()
}

fn line_after(text: &str, at: usize) -> &str {
    text[at..].split('\n').next().unwrap_or_default()
}
