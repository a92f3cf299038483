//! The failures that a line's exit code hides, as in `pytest | tail` or `make; ls`.
//!
//! Each command of the line becomes `{ command || (note the code; exit with it); }`, which means
//! the same to bash and to `sh`. That turns `set -e` off inside a function, so what may be one has
//! other forms. What is not clearly understood is left as it was written.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use coddy_config::text::is_listed;
use tempfile::NamedTempFile;
use tree_sitter::Node;

use crate::shell::judge::{RESERVED_WORDS, SHELL_CHANGERS, syntax_tree};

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

/// These would show the line as it was rewritten.
const SHOW_THE_LINE: &[&str] = &["BASH_COMMAND", "declare -f", "typeset -f", "set -v"];

/// When a command's code is noted.
#[derive(Clone, Copy)]
enum Moment {
    OnFailure,
    /// For what may be a function. If `set -e` ends the shell first, the line has its code.
    Afterwards,
    /// For what may be a function, ahead of a pipe. There it has a shell of its own.
    AtExit,
}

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
    /// `seen_at` is where the line sees the folder `temporary`.
    pub fn watch(
        line: &str,
        temporary: &Path,
        seen_at: &Path,
        is_bash: bool,
    ) -> Option<(Self, String)> {
        let is_compound = line.trim_end().contains([';', '|', '&', '\n']);
        if cfg!(windows) || !is_compound || SHOW_THE_LINE.iter().any(|it| line.contains(it)) {
            return None;
        }
        let ranges = watched_commands(line, is_bash).filter(|ranges| !ranges.is_empty())?;
        let notes = tempfile::Builder::new().prefix(".coddy-").tempfile_in(temporary).ok()?;
        let file = seen_at.join(notes.path().file_name()?);
        let file = file.to_str().filter(|path| !path.contains(['\'', '\n']))?;
        let (mut watched, mut commands, mut position) = (String::new(), Vec::new(), 0);
        for (index, (range, moment)) in ranges.into_iter().enumerate() {
            let (gap, command) = (line.get(position..range.start)?, line.get(range.clone())?);
            let note = format!(
                r#"(set -- "$?"; [ "$1" = 0 ] || echo {index} "$1" >>'{file}' || :; exit "$1")"#
            );
            // Ahead of `&&`, the code that is handed on springs no `trap … ERR` a second time.
            let quiet_note = format!("{{ {note} && (:); }} 2>/dev/null");
            let body = match moment {
                Moment::OnFailure => format!("{command} || {note} 2>/dev/null"),
                Moment::Afterwards => format!("{command}; {quiet_note}"),
                Moment::AtExit => {
                    let action = quiet_note.replace('\'', r"'\''");
                    format!("{{ trap '{action}' EXIT; }} 2>/dev/null; {command}")
                }
            };
            watched += &format!("{gap}{{ {body}; }}");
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
fn watched_commands(line: &str, is_bash: bool) -> Option<Vec<(Range<usize>, Moment)>> {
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
    // The grammar ends some here-documents early, and takes the rest of their text for commands.
    let documents = here_documents(line);
    let is_text = |place| documents.iter().any(|document| document.contains(&place));
    if commands.iter().any(|(_, range)| is_text(range.start) || is_text(range.end)) {
        return None;
    }
    // With `set -E`, a `trap … ERR` would spring inside a pipe and print into it.
    let mut settings = commands.iter().filter(|(name, _)| *name == "set");
    let traces_errors = |set: &str| set.contains('E') || set.contains("errtrace");
    if runs("trap") && settings.any(|(_, set)| line.get(set.clone()).is_some_and(traces_errors)) {
        return None;
    }
    // A file that is read may define any function, and turn `set -e` on.
    let has_unknown_functions = runs("source . eval");
    let ranges = commands.iter().filter_map(|(name, range)| {
        let end = ends.get(&range.end).copied().unwrap_or(range.end);
        let (before, after) = (line.get(..range.start)?, line.get(end..)?);
        let is_piped = after.trim_start().starts_with('|') && !after.trim_start().starts_with("||");
        let (mut name, mut command) = (*name, line.get(range.start..end)?);
        if is_bash && name == "time" {
            command = timed_command(before, command)?;
            name = command.split_whitespace().next()?;
        }
        let may_be_function =
            has_unknown_functions || (!functions.is_empty() && name.contains(['$', '"', '\'']));
        let moment = match (may_be_function, is_piped) {
            (false, _) => Moment::OnFailure,
            (true, false) => Moment::Afterwards,
            (true, true) => Moment::AtExit,
        };
        let is_left_alone = is_listed(UNWATCHED, name)
            || is_listed(SHELL_CHANGERS, name)
            || functions.contains(&name)
            // Setting the trap changes these.
            || (may_be_function && is_piped && (command.contains("$?") || command.contains("$_")))
            // The last command gives the line its exit code.
            || after.trim().is_empty();
        (!is_left_alone && stands_alone(before, after))
            .then_some((end - command.len()..end, moment))
    });
    Some(ranges.collect())
}

/// What the shell may take for the text of a here-document, with its closing word.
fn here_documents(line: &str) -> Vec<Range<usize>> {
    let mut documents: Vec<Range<usize>> = Vec::new();
    for (place, _) in line.match_indices("<<") {
        let rest = &line[place + 2..];
        if rest.starts_with('<') || documents.iter().any(|document| document.contains(&place)) {
            continue;
        }
        let Some((opening, text)) = rest.split_once('\n') else { break };
        let indent: &[char] = if opening.starts_with('-') { &['\t'] } else { &[] };
        let opening = opening.strip_prefix('-').unwrap_or(opening).trim_start();
        let word = opening.split(|c| " \t;&|<>()".contains(c)).next().unwrap_or_default();
        let word = word.replace(['\'', '"', '\\'], "");
        let start = (line.len() - text.len()).max(documents.last().map_or(0, |last| last.end));
        let mut end = start;
        for row in line[start..].split_inclusive('\n') {
            end += row.len();
            if row.trim_start_matches(indent).trim_end_matches('\n') == word {
                break;
            }
        }
        documents.push(start..end);
    }
    documents
}

/// Bash's `time` measures a whole pipeline, so it stays outside. After a pipe it names a program.
fn timed_command<'a>(before: &str, command: &'a str) -> Option<&'a str> {
    let before = before.trim_end_matches([' ', '\t', '\n', '\\']);
    let follows_pipe = before.ends_with("|&") || (before.ends_with('|') && !before.ends_with("||"));
    let timed = command.strip_prefix("time ")?.trim_start();
    let name = timed.split_whitespace().next()?;
    let is_program = name.starts_with(|c: char| c.is_alphanumeric() || "./".contains(c))
        && !name.contains('=')
        && !is_listed(RESERVED_WORDS, name);
    (is_program && !follows_pipe).then_some(timed)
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
