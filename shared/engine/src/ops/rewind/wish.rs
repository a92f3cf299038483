//! The words after `/rewind`.

use std::path::PathBuf;

const USAGE: &str =
    "Write /rewind [N] [files | conversation] [all] [except PATH…], or /rewind undo";

#[derive(Debug, PartialEq)]
pub(super) enum Wish {
    Rewind(Rewind),
    Undo,
}

#[derive(Debug, PartialEq)]
pub(super) struct Rewind {
    pub turns: usize,
    pub files: bool,
    pub conversation: bool,
    /// Files whose author is uncertain go back without a question.
    pub all: bool,
    pub except: Vec<PathBuf>,
}

impl Wish {
    pub fn parse(words: &str) -> Result<Self, String> {
        if words.eq_ignore_ascii_case("undo") {
            return Ok(Self::Undo);
        }
        let (mut turns, mut files, mut conversation, mut all) = (1, false, false, false);
        let (mut rest, mut except) = (words, Vec::new());
        while !rest.is_empty() {
            let word;
            (word, rest) = crate::ops::commands::first_word(rest);
            match &*word.to_ascii_lowercase() {
                "files" | "code" => files = true,
                "conversation" | "chat" => conversation = true,
                "all" => all = true,
                "except" if !rest.is_empty() => except = paths(std::mem::take(&mut rest)),
                number => match number.parse() {
                    Ok(number @ 1..) => turns = number,
                    _ => return Err(format!("/rewind does not know {word:?}. {USAGE}")),
                },
            }
        }
        let (files, conversation) = (files || !conversation, conversation || !files);
        Ok(Self::Rewind(Rewind { turns, files, conversation, all, except }))
    }
}

/// One with a space is written in double quotes.
fn paths(words: &str) -> Vec<PathBuf> {
    let parts = words.split('"').enumerate();
    let names = parts.flat_map(|(number, part)| match number % 2 {
        0 => Vec::from_iter(part.split_whitespace()),
        _ => vec![part],
    });
    names.map(PathBuf::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_come_in_any_order_and_a_wrong_one_is_named() {
        let except = vec!["a b.txt".into(), "src".into()];
        let rewind = Rewind { turns: 2, files: true, conversation: false, all: false, except };
        assert_eq!(Wish::parse("Files 2 except \"a b.txt\" src"), Ok(Wish::Rewind(rewind)));
        for wrong in ["0", "-1", "two", "except"] {
            assert!(Wish::parse(wrong).unwrap_err().contains(&format!("{wrong:?}")));
        }
    }
}
