//! `Bash(git diff:*)` in a definition's `tools`: the commands to which a child's shell is limited.

use std::fmt;

use coddy_config::text::clip;

use crate::Tool;
use crate::definition::{Meaning, meaning};
use crate::permissions::{matches_command, plain_command};

const MAX_SHOWN_CHARS: usize = 2_000;

/// Patterns in the syntax of permission rules. A command has to match one.
#[derive(Debug, Clone, PartialEq)]
pub struct CommandScope(Vec<String>);

impl CommandScope {
    pub fn new(patterns: Vec<String>) -> Self {
        Self(patterns)
    }

    /// The pattern of an entry of `tools`, if it limits the shell to a kind of single command.
    pub(crate) fn pattern_in(entry: &str) -> Option<String> {
        let (tool, rest) = entry.split_once('(')?;
        let is_shell = matches!(meaning(tool.trim_end()), Meaning::Tools(tools) if tools == [Tool::RunCommand.name()]);
        let pattern = plain_command(rest.strip_suffix(')')?);
        let is_command = !pattern.trim_end_matches(":*").is_empty()
            && pattern != "*"
            && !pattern.contains(['|', ';', '&', '<', '>', '(', ')', '$', '`']);
        (is_shell && is_command).then_some(pattern)
    }

    pub fn patterns(&self) -> &[String] {
        &self.0
    }

    /// How many of the first words of `command` a matching pattern spells out. `None` if none matches.
    pub fn spelled_words(&self, command: &str) -> Option<usize> {
        let spelled = |pattern: &String| {
            let words = pattern.trim_end_matches(":*").split_whitespace();
            words.take_while(|word| !word.contains('*')).count()
        };
        self.0.iter().filter(|pattern| matches_command(pattern, command)).map(spelled).max()
    }
}

impl fmt::Display for CommandScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let patterns = self.0.iter().map(|pattern| match pattern.strip_suffix(":*") {
            Some(start) => format!("`{start} *`"),
            None => format!("`{pattern}`"),
        });
        f.write_str(&clip(&Vec::from_iter(patterns).join(", "), MAX_SHOWN_CHARS))
    }
}
