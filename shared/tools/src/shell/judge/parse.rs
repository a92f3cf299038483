//! From text to plain commands: words, joined by `;`, `&&`, `||`, `|`, `&` or line ends.
//!
//! The grammar only proposes where the tokens are. Each token is read again here, and so is the
//! text between tokens, so a line on which the grammar and the shell disagree is not plain.

use std::ops::{ControlFlow, Range};

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use super::is_listed;
use super::word::Word;

const MAX_LINE_BYTES: usize = 16 * 1024;

/// The grammar's work grows with the square of a pipeline's length.
const MAX_PIPE_CHARACTERS: usize = 128;

/// The grammar takes some of these for the name of a program.
pub(crate) const RESERVED_WORDS: &str =
    "! [[ ]] case coproc do done elif else esac fi for function if in select then time until while";

/// `&>` is missing because `/bin/sh` reads it as the end of a command.
const HARMLESS_REDIRECTIONS: &str = "2>&1 >&2 1>&2 >/dev/null 1>/dev/null 2>/dev/null </dev/null";

/// `cmd` gives these another meaning than bash does.
const UNCLEAR_ON_WINDOWS: [char; 7] = ['\'', '\\', '%', '^', '!', ';', '\n'];

#[derive(Debug, PartialEq)]
pub(super) struct Command {
    pub program: Word,
    pub arguments: Vec<Word>,
}

impl Command {
    /// The program as the tables know it: `/usr/bin/Python3.12` is `python`.
    pub fn name(&self) -> String {
        let file = self.program.text.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
        let stem = file.trim_end_matches(".exe");
        let unversioned = stem.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c));
        if unversioned.is_empty() { stem } else { unversioned }.to_owned()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Program,
    Argument,
    Redirection,
    Operator,
}

/// An allowlist entry.
pub(super) fn single_command(text: &str) -> Option<Command> {
    let [command] = plain_commands(text)?.try_into().ok()?;
    Some(command)
}

/// The commands of the line, or `None` if it holds none or holds anything else.
pub(super) fn plain_commands(text: &str) -> Option<Vec<Command>> {
    let mut commands = Vec::new();
    let (mut position, mut previous) = (0, Token::Operator);
    for (token, range) in tokens(&syntax_tree(text)?)? {
        if !can_follow(previous, text.get(position..range.start)?, token) {
            return None;
        }
        (position, previous) = (range.end, token);
        let source = text.get(range)?;
        match token {
            Token::Program => {
                commands.push(Command { program: program(source)?, arguments: vec![] })
            }
            Token::Argument => commands.last_mut()?.arguments.push(Word::unquote(source)?),
            Token::Redirection if !is_harmless_redirection(source) => return None,
            Token::Redirection | Token::Operator => {}
        }
    }
    (is_blank(text.get(position..)?) && !commands.is_empty()).then_some(commands)
}

fn is_fit_to_parse(text: &str) -> bool {
    // In locales such as GBK, a backslash can be the second byte of a character.
    let hides_backslash = |pair: &[u8]| !pair[0].is_ascii() && pair[1] == b'\\';
    text.len() <= MAX_LINE_BYTES
        && text.matches('|').count() <= MAX_PIPE_CHARACTERS
        && text.chars().all(|c| !c.is_control() || matches!(c, '\n' | '\t'))
        && !text.as_bytes().windows(2).any(hides_backslash)
        && !(cfg!(windows) && text.contains(UNCLEAR_ON_WINDOWS))
}

/// Gives up at a syntax error, since recovering from one is slow and the line asks anyway.
pub(crate) fn syntax_tree(text: &str) -> Option<Tree> {
    if !is_fit_to_parse(text) {
        return None;
    }
    // The grammar's C scanner hands characters to `isdigit`, which is undefined beyond a byte.
    // To the shell, every byte outside ASCII is just part of a word.
    let ascii: Vec<u8> =
        text.bytes().map(|byte| if byte.is_ascii() { byte } else { b'_' }).collect();
    let mut read = |offset: usize, _| ascii.get(offset..).unwrap_or_default();
    let mut until_error = |state: &ParseState| {
        if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut until_error);
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse_with_options(&mut read, None, Some(options))
}

/// The tokens in order, or `None` at the first kind of node that is not listed here.
fn tokens(tree: &Tree) -> Option<Vec<(Token, Range<usize>)>> {
    let mut tokens = Vec::new();
    let mut cursor = tree.walk();
    let mut pending = vec![Some(tree.root_node()).filter(|root| !root.has_error())?];
    while let Some(node) = pending.pop() {
        let token = match node.kind() {
            "program" | "list" | "pipeline" | "redirected_statement" | "command" => {
                let children: Vec<_> = node.children(&mut cursor).collect();
                pending.extend(children.into_iter().rev());
                continue;
            }
            "command_name" => Token::Program,
            "word" | "number" | "string" | "raw_string" | "concatenation" => Token::Argument,
            "file_redirect" => Token::Redirection,
            ";" | "&&" | "||" | "|" | "&" => Token::Operator,
            _ => return None,
        };
        tokens.push((token, node.byte_range()));
    }
    Some(tokens)
}

/// Whether the shell, too, would begin `token` after `previous` and the `gap` between them.
fn can_follow(previous: Token, gap: &str, token: Token) -> bool {
    let starts_command = previous == Token::Operator || gap.contains('\n');
    is_blank(gap)
        && match token {
            Token::Program => starts_command,
            Token::Operator => !starts_command,
            Token::Argument | Token::Redirection => !starts_command && !gap.is_empty(),
        }
}

fn program(source: &str) -> Option<Word> {
    Word::unquote(source).filter(|word| {
        !word.is_glob && !word.text.contains('=') && !is_listed(RESERVED_WORDS, &word.text)
    })
}

fn is_harmless_redirection(source: &str) -> bool {
    is_listed(HARMLESS_REDIRECTIONS, &source.replace(" /dev/null", "/dev/null"))
}

fn is_blank(text: &str) -> bool {
    text.chars().all(|c| matches!(c, ' ' | '\t' | '\n'))
}
