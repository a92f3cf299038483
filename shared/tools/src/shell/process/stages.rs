//! The failures that a line's exit code hides, as in `pytest | tail` or `make; ls`.
//!
//! Each command of the line becomes `{ command || (note the code; exit with it); }`, which means
//! the same to bash and to `sh`. What is not clearly understood is left as it was written.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use tempfile::NamedTempFile;
use tree_sitter::Node;

use crate::shell::judge::{RESERVED_WORDS, SHELL_CHANGERS, is_listed, syntax_tree};

/// A loop can note failures without end.
const MAX_NOTES_BYTES: u64 = 1 << 20;

/// The code of a writer whose reader has had enough, as in `yes | head`.
const BROKEN_PIPE: i32 = 128 + 13;

/// Builtins that steer the shell or only answer a question.
const UNWATCHED: &str = ": break continue echo exit jobs return shift test true type";

/// To these, exit code 1 means "none" or "they differ".
const ANSWER_WITH_ONE: &[&str] = &[
    "grep",
    "egrep",
    "fgrep",
    "rg",
    "pgrep",
    "diff",
    "cmp",
    "which",
    "command -v",
    "git grep",
    "git diff",
];

/// The nodes whose commands are watched. Those in arguments or after `!` are not.
const CONTAINERS: &str = "program list pipeline redirected_statement heredoc_redirect subshell \
     compound_statement if_statement elif_clause else_clause for_statement c_style_for_statement \
     while_statement do_group case_statement case_item function_definition variable_assignment \
     string command_substitution";

#[derive(Clone, Debug, PartialEq)]
pub struct FailedStage {
    pub command: String,
    pub code: i32,
}

pub(super) struct Stages {
    commands: Vec<String>,
    notes: NamedTempFile,
}

impl Stages {
    /// Also gives the line to run. `None` if there is nothing to watch, or no way to.
    pub fn watch(line: &str, temporary: &Path) -> Option<(Self, String)> {
        let is_compound = line.trim_end().contains([';', '|', '&', '\n']);
        // That variable would show the line as it was rewritten.
        if cfg!(windows) || !is_compound || line.contains("BASH_COMMAND") {
            return None;
        }
        let ranges = watched_commands(line).filter(|ranges| !ranges.is_empty())?;
        let notes = tempfile::Builder::new().prefix(".coddy-").tempfile_in(temporary).ok()?;
        let file = notes.path().to_str().filter(|path| !path.contains(['\'', '\n']))?;
        let (mut watched, mut commands, mut position) = (String::new(), Vec::new(), 0);
        for (index, range) in ranges.into_iter().enumerate() {
            let (gap, command) = (line.get(position..range.start)?, line.get(range.clone())?);
            let note = format!(r#"set -- "$?"; echo {index} "$1" >>'{file}' || :; exit "$1""#);
            watched += &format!("{gap}{{ {command} || ({note}) 2>/dev/null; }}");
            commands.push(command.to_owned());
            position = range.end;
        }
        Some((Self { commands, notes }, watched + &line[position..]))
    }

    /// In the order of the line, each command once.
    pub fn failed(self) -> Vec<FailedStage> {
        let notes = BufReader::new(self.notes.as_file().take(MAX_NOTES_BYTES));
        let failures = notes.lines().map_while(Result::ok).filter_map(|note| {
            let (index, code) = note.split_once(' ')?;
            let (index, code) = (index.parse::<usize>().ok()?, code.parse().ok()?);
            let command = self.commands.get(index)?;
            is_failure(command, code)
                .then(|| (index, FailedStage { command: command.clone(), code }))
        });
        failures.collect::<BTreeMap<_, _>>().into_values().collect()
    }
}

fn is_failure(command: &str, code: i32) -> bool {
    let is_run =
        |name: &&str| command.strip_prefix(*name).is_some_and(|rest| rest.starts_with(' '));
    code != BROKEN_PIPE && !(code == 1 && ANSWER_WITH_ONE.iter().any(is_run))
}

/// Where each command stands, with its redirections.
fn watched_commands(line: &str) -> Option<Vec<Range<usize>>> {
    let tree = syntax_tree(line)?;
    let name = |node: Node<'_>| line.get(node.child_by_field_name("name")?.byte_range());
    let (mut commands, mut functions, mut ends) = (Vec::new(), Vec::new(), HashMap::new());
    let mut pending = vec![Some(tree.root_node()).filter(|root| !root.has_error())?];
    while let Some(node) = pending.pop() {
        match node.kind() {
            "command" => commands.push((name(node)?, node.byte_range())),
            "function_definition" => functions.extend(name(node)),
            "redirected_statement" => ends.extend(end_of_redirections(node)),
            _ => {}
        }
        if is_listed(CONTAINERS, node.kind()) && !line.get(node.byte_range())?.starts_with('`') {
            pending.extend(watched_children(node).into_iter().rev());
        }
    }
    let runs = |names: &str| commands.iter().any(|(name, _)| is_listed(names, name));
    // The grammar has lost its way if it takes one of these for a program.
    let is_keyword = |name: &str| name != "time" && is_listed(RESERVED_WORDS, name);
    if runs("{ }") || commands.iter().any(|(name, _)| is_keyword(name)) {
        return None;
    }
    // `||` turns `set -e` off inside a function, and a file that is read may define any.
    let has_unknown_functions = runs("source . eval") && runs("set");
    let ranges = commands.iter().filter_map(|(name, range)| {
        let end = ends.get(&range.end).copied().unwrap_or(range.end);
        let (before, after) = (line.get(..range.start)?, line.get(end..)?);
        let is_piped = after.trim_start().starts_with('|') && !after.trim_start().starts_with("||");
        let is_left_alone = is_listed(UNWATCHED, name)
            || is_listed(SHELL_CHANGERS, name)
            || functions.contains(name)
            || (has_unknown_functions && !is_piped)
            // The last command gives the line its exit code.
            || after.trim().is_empty();
        (!is_left_alone && stands_alone(before, after)).then_some(range.start..end)
    });
    Some(ranges.collect())
}

/// Leaves out conditions, which may fail, and jobs started with `&`, whose `$!` must stay theirs.
fn watched_children(node: Node<'_>) -> Vec<Node<'_>> {
    let (mut children, mut is_condition) = (Vec::new(), false);
    for child in node.children(&mut node.walk()) {
        match child.kind() {
            "if" | "elif" | "while" | "until" => is_condition = true,
            "then" | "do_group" => is_condition = false,
            _ => {}
        }
        if child.kind() == "&" {
            children.pop();
        } else if !is_condition {
            children.push(child);
        }
    }
    children
}

/// The end of a statement's body, and of the redirections after it, short of a here-document's text.
fn end_of_redirections(statement: Node) -> Option<(usize, usize)> {
    let body = statement.child_by_field_name("body")?;
    let last = statement.children(&mut statement.walk()).last()?;
    if last.kind() != "heredoc_redirect" {
        return Some((body.end_byte(), last.end_byte()));
    }
    let opens = |part: &Node| is_listed("heredoc_start file_redirect", part.kind());
    let opening = last.children(&mut last.walk()).filter(opens).last()?;
    Some((body.end_byte(), opening.end_byte()))
}

/// Whether the shell, too, would begin a command after `before` and end it ahead of `after`.
fn stands_alone(before: &str, after: &str) -> bool {
    let blank = [' ', '\t'];
    let before = before.trim_end_matches(blank).trim_end_matches("\\\n").trim_end_matches(blank);
    let after =
        after.trim_start_matches(blank).trim_start_matches("\\\n").trim_start_matches(blank);
    let opens = [";", "|", "&", "(", ")", "{", "\n", "then", "else", "do"];
    (before.is_empty() || opens.iter().any(|word| before.ends_with(word)))
        && [";", "|", "&&", ")", "\n", "#"].iter().any(|word| after.starts_with(word))
}
