//! The new text of a loose match, with the file's spacing and quotes wherever the edit left the
//! model's own alone.

use similar::{Algorithm, DiffTag};

use super::lines::{Line, Token, as_quote};

/// Past this many comparisons, the changed lines are written as they were given.
const MAX_COMPARISONS: usize = 250_000;
/// In some languages these mean one thing between single quotes, and another between double.
const EXPANDING: [&str; 5] = ["\\", "$", "{", "#", "`"];

/// `real` has the tokens of `old`, as the file spells them. `None` if the quotes are in doubt.
pub fn rewrite(
    old: &[Line<'_>],
    real: &[Line<'_>],
    new: &[Line<'_>],
    indents: &[String],
) -> Option<String> {
    let origins = origins(old, new);
    let (mut text, mut keeps_quotes) = (String::new(), vec![false; old.len()]);
    for (at, line) in new.iter().enumerate() {
        let (mut above, mut tokens, mut trail) = (line.above, line.tokens.clone(), line.trail);
        if let Some(from) = origins[at] {
            let (old, real) = (&old[from], &real[from]);
            if at > 0 && from > 0 && line.above == old.above {
                above = real.above;
            }
            if line.trail == old.trail {
                trail = real.trail;
            }
            keeps_quotes[from] = respell(&mut tokens, &old.tokens, &real.tokens)?;
        }
        text.extend([if at > 0 { "\n" } else { "" }, above, &indents[at]]);
        text.extend(tokens.iter().flat_map(|token| [token.gap, token.text]).chain([trail]));
    }
    // A string that goes on in another line must end with the quote that it began with.
    let is_open = |at: usize| swaps(&old[at].tokens, &real[at].tokens).count() % 2 == 1;
    (0..old.len()).all(|at| keeps_quotes[at] || !is_open(at)).then_some(text)
}

/// For each new line, the old one that it repeats or changes.
fn origins(old: &[Line<'_>], new: &[Line<'_>]) -> Vec<Option<usize>> {
    let before = Vec::from_iter(old.iter().map(|line| &line.tokens));
    let after = Vec::from_iter(new.iter().map(|line| &line.tokens));
    let mut origins = vec![None; new.len()];
    for operation in similar::capture_diff_slices(Algorithm::Myers, &before, &after) {
        let (olds, news) = (operation.old_range(), operation.new_range());
        if operation.tag() == DiffTag::Equal || olds.len() == news.len() {
            olds.zip(news).for_each(|(from, at)| origins[at] = Some(from));
        } else if olds.len() * news.len() <= MAX_COMPARISONS {
            for from in olds {
                let shared = |at: &usize| {
                    let (start, end) = common_ends(before[from], after[*at]);
                    start + end
                };
                let free = news.clone().rev().filter(|at| origins[*at].is_none());
                if let Some(at) = free.max_by_key(shared).filter(|at| shared(at) > 0) {
                    origins[at] = Some(from);
                }
            }
        }
    }
    origins
}

/// How many tokens two lines share at the start, and then at the end.
fn common_ends(old: &[Token<'_>], new: &[Token<'_>]) -> (usize, usize) {
    let start = old.iter().zip(new).take_while(|(a, b)| a.text == b.text).count();
    let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
    (start, ends.take_while(|(a, b)| a.text == b.text).count())
}

/// Where the file has a single quote for the model's double one, or the reverse.
fn swaps(old: &[Token<'_>], real: &[Token<'_>]) -> impl Iterator<Item = usize> {
    (0..old.len()).filter(|&at| as_quote(old[at].text) != as_quote(real[at].text))
}

/// Says whether all of the line's quotes were carried over.
fn respell<'a>(new: &mut [Token<'a>], old: &[Token<'a>], real: &[Token<'a>]) -> Option<bool> {
    let quotes = |line: &[Token<'_>]| {
        Vec::from_iter((0..line.len()).filter(|&at| as_quote(line[at].text).is_some()))
    };
    let (old_quotes, new_quotes) = (quotes(old), quotes(new));
    let has_same_quotes =
        old_quotes.iter().map(|&at| old[at].text).eq(new_quotes.iter().map(|&at| new[at].text));
    let (start, end) = common_ends(old, new);
    if swaps(old, real).next().is_some() {
        let is_shared = |at: usize| at < start || at >= old.len() - end;
        let expands = new[start..new.len() - end].iter().any(|it| EXPANDING.contains(&it.text));
        let is_doubtful = if has_same_quotes { expands } else { swaps(old, real).any(is_shared) };
        if is_doubtful {
            return None;
        }
    }
    let ends = (1..=end).map(|back| (old.len() - back, new.len() - back));
    for (from, at) in Vec::from_iter((0..start).map(|at| (at, at)).chain(ends)) {
        // Beside a changed token, a gap may be all that keeps two words apart.
        let follows_change = at == new.len() - end && (from, at) != (start, start);
        let stays_a_gap = !old[from].gap.is_empty() && !real[from].gap.is_empty();
        if new[at].gap == old[from].gap && (!follows_change || stays_a_gap) {
            new[at].gap = real[from].gap;
        }
        new[at].text = real[from].text;
    }
    if has_same_quotes {
        old_quotes.iter().zip(new_quotes).for_each(|(&from, at)| new[at].text = real[from].text);
    }
    Some(has_same_quotes)
}
