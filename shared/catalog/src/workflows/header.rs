//! The words of a script's `meta`, read off its text. Listing workflows so runs no code of theirs,
//! and takes one pass over the start of each file.

use std::iter::{Peekable, from_fn};
use std::str::Chars;

use coddy_config::text::without_bom;

/// `meta` must begin within this much of a file, and only the fields that lie in it are read.
const MAX_HEADER_BYTES: usize = 32 << 10;
const MAX_HEADER_TOKENS: usize = 1_000;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Header {
    pub name: Option<String>,
    pub description: Option<String>,
    pub when_to_use: Option<String>,
}

#[derive(PartialEq)]
enum Token {
    Word(String),
    Text(String),
    Mark(char),
}

type Source<'a> = Peekable<Chars<'a>>;

impl Header {
    pub fn of(source: &str) -> Result<Self, &'static str> {
        let start = without_bom(&source[..source.floor_char_boundary(MAX_HEADER_BYTES)]);
        let mut chars = start.chars().peekable();
        let mut tokens = from_fn(|| token(&mut chars)).take(MAX_HEADER_TOKENS).peekable();
        let word = |text: &str| Token::Word(text.into());
        let opening =
            [word("export"), word("const"), word("meta"), Token::Mark('='), Token::Mark('{')];
        let mut matched = 0;
        while matched < opening.len() {
            let next = tokens.next().ok_or("it does not open with `export const meta = {…}`")?;
            matched = if next == opening[matched] {
                matched + 1
            } else {
                usize::from(next == opening[0])
            };
        }

        let (mut header, mut depth) = (Self::default(), 1);
        while depth > 0
            && let Some(next) = tokens.next()
        {
            match next {
                Token::Mark('{' | '[' | '(') => depth += 1,
                Token::Mark('}' | ']' | ')') => depth -= 1,
                Token::Word(key) | Token::Text(key)
                    if depth == 1 && tokens.next_if_eq(&Token::Mark(':')).is_some() =>
                {
                    let field = match key.as_str() {
                        "name" => &mut header.name,
                        "description" => &mut header.description,
                        "whenToUse" => &mut header.when_to_use,
                        _ => continue,
                    };
                    let is_part = |it: &Token| matches!(it, Token::Text(_) | Token::Mark('+'));
                    while let Some(part) = tokens.next_if(is_part) {
                        if let Token::Text(text) = part {
                            field.get_or_insert_default().push_str(&text);
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(header)
    }
}

fn token(chars: &mut Source) -> Option<Token> {
    let is_in_word = |c: &char| c.is_alphanumeric() || "_$".contains(*c);
    loop {
        match chars.next()? {
            '/' if chars.next_if_eq(&'/').is_some() => _ = chars.find(|c| "\r\n".contains(*c)),
            '#' if chars.next_if_eq(&'!').is_some() => _ = chars.find(|c| "\r\n".contains(*c)),
            '/' if chars.next_if_eq(&'*').is_some() => {
                while chars.next()? != '*' || chars.next_if_eq(&'/').is_none() {}
            }
            quote @ ('\'' | '"' | '`') => return text(chars, quote).map(Token::Text),
            first if is_in_word(&first) => {
                let rest = from_fn(|| chars.next_if(is_in_word));
                return Some(Token::Word([first].into_iter().chain(rest).collect()));
            }
            blank if blank.is_whitespace() => {}
            mark => return Some(Token::Mark(mark)),
        }
    }
}

fn text(chars: &mut Source, quote: char) -> Option<String> {
    let mut units = Vec::new();
    loop {
        let next = match chars.next()? {
            '\\' => match chars.next()? {
                // The text becomes one line anyway.
                'n' | 'r' | 't' => ' ',
                'u' if chars.next_if_eq(&'{').is_some() => {
                    let code = number(chars.by_ref().take_while(|c| *c != '}'));
                    code.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER)
                }
                // It may be half of a pair.
                kind @ ('u' | 'x') => {
                    let code = number(chars.by_ref().take(if kind == 'u' { 4 } else { 2 }));
                    units.extend(code.and_then(|code| u16::try_from(code).ok()));
                    continue;
                }
                '\n' => continue,
                other => other,
            },
            end if end == quote => return Some(String::from_utf16_lossy(&units)),
            other => other,
        };
        units.extend_from_slice(next.encode_utf16(&mut [0; 2]));
    }
}

fn number(digits: impl Iterator<Item = char>) -> Option<u32> {
    u32::from_str_radix(&digits.collect::<String>(), 16).ok()
}
