//! A text as lines of words and signs, with the white space kept beside them.

use std::ops::Range;

/// A line that is not blank.
#[derive(Debug, PartialEq)]
pub struct Line<'a> {
    /// The blank lines before it, with their ends.
    pub above: &'a str,
    pub indent: &'a str,
    pub tokens: Vec<Token<'a>>,
    pub trail: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Token<'a> {
    /// The white space before it. A line's first has none.
    pub gap: &'a str,
    pub text: &'a str,
}

/// Blank lines at the end are left out.
pub fn parse(text: &str) -> Vec<Line<'_>> {
    let (mut lines, mut start, mut blank_from) = (Vec::new(), 0, 0);
    for line in text.split('\n') {
        let (words, mut done) = (line.trim(), 0);
        if !words.is_empty() {
            let tokens = Vec::from_iter(spans(words).map(|span| {
                let gap = &words[std::mem::replace(&mut done, span.end)..span.start];
                Token { gap, text: &words[span] }
            }));
            let indent = &line[..line.len() - line.trim_start().len()];
            let (above, trail) = (&text[blank_from..start], &line[line.trim_end().len()..]);
            lines.push(Line { above, indent, tokens, trail });
            blank_from = start + line.len() + 1;
        }
        start += line.len() + 1;
    }
    lines
}

/// Each word, and each other character that is not white space.
fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut letters = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = letters.find(|(_, letter)| !letter.is_whitespace())?;
        while is_in_word(first) && letters.next_if(|(_, next)| is_in_word(*next)).is_some() {}
        Some(start..letters.peek().map_or(text.len(), |(at, _)| *at))
    })
}

/// The straight quote that a token is, or stands for.
pub fn as_quote(token: &str) -> Option<char> {
    match token {
        "'" | "‘" | "’" | "‚" => Some('\''),
        "\"" | "“" | "”" | "„" => Some('"'),
        _ => None,
    }
}

/// Whether two spellings of a line differ between a pair of quotes, as `","` and `", "` do. There
/// a space or a quote is content, so they are not the same line.
pub fn strings_differ(one: &Line<'_>, other: &Line<'_>) -> bool {
    let (mut opened, mut differs) = (None, false);
    for (one, other) in one.tokens.iter().zip(&other.tokens) {
        let quotes = as_quote(one.text).zip(as_quote(other.text));
        let Some((opening, its_opening)) = opened else {
            (opened, differs) = (quotes, false);
            continue;
        };
        differs |= one.gap.chars().count() != other.gap.chars().count();
        match quotes {
            Some((quote, its_quote)) if quote == opening || its_quote == its_opening => {
                if differs || quotes != opened {
                    return true;
                }
                opened = None;
            }
            Some((quote, its_quote)) => differs |= quote != its_quote,
            None => {}
        }
    }
    false
}

/// A text in the form that is searched: its tokens and line breaks, with all quotes alike.
pub struct Outline {
    pub key: String,
    /// Where each token starts in the key, and where it is in the text.
    tokens: Vec<(usize, Range<usize>)>,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let (mut key, mut tokens, mut done) = (String::from(" "), Vec::new(), 0);
        for span in spans(text) {
            if !tokens.is_empty() && text[done..span.start].contains('\n') {
                key.push_str("\n ");
            }
            let token = &text[span.clone()];
            done = span.end;
            tokens.push((key.len(), span));
            key.push_str(if as_quote(token).is_some() { "'" } else { token });
            key.push(' ');
        }
        Self { key, tokens }
    }

    /// Where the text has the tokens of `wanted`, overlaps included.
    pub fn find<'a>(&'a self, wanted: &'a Self) -> impl Iterator<Item = Range<usize>> + 'a {
        let mut from = 0;
        std::iter::from_fn(move || {
            let at = from + self.key[from..].find(&wanted.key)?;
            from = at + 1;
            let first = self.tokens.partition_point(|(start, _)| *start <= at);
            let last = first + wanted.tokens.len().checked_sub(1)?;
            Some(self.tokens.get(first)?.1.start..self.tokens.get(last)?.1.end)
        })
    }
}
