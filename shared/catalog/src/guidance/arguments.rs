//! Puts what was typed after a skill's name in place of `$ARGUMENTS`, `$1` and `$name`.

/// Past this, placeholders stay as they are.
const MAX_FILLED_BYTES: usize = 1 << 20;

/// `names` stand for the words of `typed`, in their order. What is put in is not looked at again.
pub(super) fn fill(body: &str, names: &[String], typed: &str) -> String {
    let (words, first) = (words(typed), first_number(body));
    let (mut filled, mut rest) = (String::new(), body);
    while let Some((before, after)) = rest.split_once('$') {
        let is_escaped = before.ends_with('\\') && !before.ends_with("\\\\");
        let (text, value, skipped) = match placeholder(after, names, typed, (&words, first)) {
            Some(_) if is_escaped => (&before[..before.len() - 1], "$", 0),
            Some((length, Some(value))) if filled.len() + value.len() <= MAX_FILLED_BYTES => {
                (before, value, length)
            }
            _ => (before, "$", 0),
        };
        filled.extend([text, value]);
        rest = &after[skipped..];
    }
    filled + rest
}

/// Claude Code counts from `$0`, and its older files, like a shell, from `$1`.
fn first_number(body: &str) -> usize {
    let is_placeholder = |(at, _): (usize, &str)| {
        leading_name(&body[at + 1..]) == "0" && !body[..at].ends_with('\\')
    };
    usize::from(!body.match_indices("$0").any(is_placeholder))
}

/// The length of the placeholder that `text` starts with, and its value if it has one.
fn placeholder<'a>(
    text: &str,
    names: &[String],
    typed: &'a str,
    (words, first): (&[&'a str], usize),
) -> Option<(usize, Option<&'a str>)> {
    let nth =
        |digits: &str, first| words.get(digits.parse::<usize>().ok()?.checked_sub(first)?).copied();
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let name = leading_name(text);
    if name == "ARGUMENTS" {
        let inside = text[name.len()..].strip_prefix('[').unwrap_or_default();
        let index = leading_name(inside);
        let is_indexed = is_number(index) && inside[index.len()..].starts_with(']');
        return Some(match is_indexed {
            true => (name.len() + index.len() + "[]".len(), nth(index, 0)),
            false => (name.len(), Some(typed)),
        });
    }
    if is_number(name) {
        return Some((name.len(), nth(name, first)));
    }
    let stands_here = |name: &String| {
        text.strip_prefix(name.as_str()).is_some_and(|after| leading_name(after).is_empty())
    };
    let at = names.iter().position(stands_here)?;
    Some((names[at].len(), Some(words.get(at).copied().unwrap_or_default())))
}

fn leading_name(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// Quotes around words make them one. A shell's rules would lose `#12` and fail on `don't`.
pub fn words(typed: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), typed.trim_start());
    while !rest.is_empty() {
        let quoted = ['"', '\''].into_iter().find_map(|it| rest.strip_prefix(it)?.split_once(it));
        let plain = || rest.split_once(char::is_whitespace);
        let (word, after) = quoted.or_else(plain).unwrap_or((rest, ""));
        words.push(word);
        rest = after.trim_start();
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_filled_once() {
        let names = ["issue".to_owned(), "base-branch".to_owned()];
        for (body, typed, expected) in [
            ("<$ARGUMENTS>", "\"a b\"  c", "<\"a b\"  c>"),
            ("<$ARGUMENTS>", "", "<>"),
            ("$1|$0|$ARGUMENTS[1]|$2|$ARGUMENTS[2]", "'a b' é", "é|a b|é|$2|$ARGUMENTS[2]"),
            ("$2|$1|$3|$ARGUMENTS[1]|\\$0", "a b", "b|a|$3|b|$0"),
            ("$0 $1", "#12 don't", "#12 don't"),
            ("$0 $1", "$1 $ARGUMENTS", "$1 $ARGUMENTS"),
            ("$issue/$base-branch/$issues", "7", "7//$issues"),
            (r"\$0.50 \\$1 \$HOME $0x $", "a", r"$0.50 \\a \$HOME $0x $"),
        ] {
            assert_eq!(fill(body, &names, typed), expected);
        }
    }

    #[test]
    fn filling_ends_at_its_limit() {
        let typed = "x".repeat(MAX_FILLED_BYTES / 2);
        assert!(fill("$0$0$0", &[], &typed) == typed.repeat(2) + "$0");
    }
}
