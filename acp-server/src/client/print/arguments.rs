//! What print mode needs of a command line before it is parsed, or when it cannot be.

use std::ffi::{OsStr, OsString};

use clap::{Arg, Command, ValueEnum};

use super::options::Format;

/// Whether stdout has to be JSON, however the command ends.
pub fn asks_for_json(words: &[OsString]) -> bool {
    let mut values = words.iter().enumerate().filter_map(|(at, word)| {
        match word.to_str()?.strip_prefix("--output-format")? {
            "" => words.get(at + 1)?.to_str(),
            rest => rest.strip_prefix('='),
        }
    });
    values.any(|value| Format::from_str(value, true).is_ok_and(|format| format != Format::Text))
}

/// Lets flags stand between `-p` and its text, as in `-p --agent NAME TEXT`. With no text at all,
/// stdin has the prompt. `words` starts with the program's name.
pub fn put_prompt_after_flag(command: &Command, mut words: Vec<OsString>) -> Vec<OsString> {
    let (mut at, mut bare_flag, mut text) = (1, None, None);
    while let Some(word) = words.get(at) {
        let next = words.get(at + 1);
        let is_followed_by_value = next.is_some_and(|next| flag(command, next).is_none());
        match flag(command, word) {
            Some(_) if word.as_encoded_bytes().contains(&b'=') => {}
            Some(flag) if flag.get_action().takes_values() && is_followed_by_value => at += 1,
            Some(flag) if flag.get_id() == "prompt" => bare_flag = Some(at),
            Some(_) => {}
            None if word.as_encoded_bytes().starts_with(b"-") && word != "-" => {}
            // A subcommand, whose flags are its own.
            None if bare_flag.is_none() => return words,
            None => text = text.or(Some(at)),
        }
        at += 1;
    }
    if let Some(flag) = bare_flag {
        let is_piped = !std::io::IsTerminal::is_terminal(&std::io::stdin());
        let text = text.map(|at| words.remove(at)).or_else(|| is_piped.then(|| "-".into()));
        match text {
            Some(text) => words.insert(flag + 1, text),
            // At the end, the parser says that its value is missing.
            None => words[flag..].rotate_left(1),
        }
    }
    words
}

fn flag<'a>(command: &'a Command, word: &OsStr) -> Option<&'a Arg> {
    let word = word.to_str()?.strip_prefix('-')?;
    let long = word.strip_prefix('-').and_then(|long| long.split('=').next());
    command.get_arguments().find(|flag| match long {
        Some(long) => {
            flag.get_long() == Some(long)
                || flag.get_all_aliases().is_some_and(|all| all.contains(&long))
        }
        None => word.chars().eq(flag.get_short()) && !word.is_empty(),
    })
}
