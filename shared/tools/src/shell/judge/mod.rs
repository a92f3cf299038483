//! Whether a command line is covered by the allowlist, and what a grant for it would store.

mod bare;
mod endings;
mod flags;
mod grants;
mod listing;
mod parse;
mod paths;
mod scripts;
mod word;

use std::path::Path;

use coddy_config::text::is_listed;
pub use listing::Listing;
use parse::Command;
pub(super) use parse::{RESERVED_WORDS, syntax_tree};
use paths::Places;
use word::Word;

/// The entry that covers every line, plain or not.
const EVERYTHING: &str = "*";

/// Builtins that can change what the rest of a line means. An entry covers them only word for word.
pub(super) const SHELL_CHANGERS: &str = ". alias builtin compgen declare enable eval exec export fc getopts \
                              hash let local mapfile read readarray readonly set shopt source \
                              trap typeset unset";

/// A line of shell, reduced to the programs that it runs and their arguments.
#[derive(Debug)]
pub struct CommandLine {
    /// `None` when the line holds anything but plain commands.
    commands: Option<Vec<Command>>,
}

impl CommandLine {
    /// Never fails: a line that is not understood is covered by no entry but `*`.
    pub fn parse(text: &str) -> Self {
        Self { commands: parse::plain_commands(text) }
    }

    /// Whether every command of the line is covered by an entry and nothing else rides along.
    ///
    /// `cwd` is absolute. `is_guarded` gets absolute, unresolved paths, which need not exist, and
    /// says whether reading there would ask.
    pub fn is_covered<'a>(
        &self,
        entries: impl IntoIterator<Item = &'a str>,
        cwd: &Path,
        user_home: Option<&Path>,
        is_guarded: &dyn Fn(&Path) -> bool,
    ) -> bool {
        let entries: Vec<&str> = entries.into_iter().map(str::trim).collect();
        if entries.contains(&EVERYTHING) {
            return true;
        }
        let Some(commands) = &self.commands else { return false };
        let entries: Vec<Command> = entries.into_iter().filter_map(parse::single_command).collect();
        let mut places = Places::new(cwd, user_home, is_guarded);
        !is_guarded(cwd)
            && commands.iter().all(|command| {
                places.admit(command)
                    && entries.iter().any(|entry| covers(entry, command, &places))
                    && places.follow(command)
            })
    }

    /// Whether the line is only plain commands of a scope. For one of those, given as its words with
    /// blanks between them, `spelled_words` says how many the scope spells out. Further words must
    /// not make the program write, force or run something else. What it may read is not judged.
    pub fn stays_within(
        &self,
        spelled_words: impl Fn(&str) -> Option<usize>,
        cwd: &Path,
        user_home: Option<&Path>,
    ) -> bool {
        let Some(commands) = &self.commands else { return false };
        let mut places = Places::new(cwd, user_home, &|_| false);
        commands.iter().all(|command| {
            let words = std::iter::once(&command.program).chain(&command.arguments);
            let words = Vec::from_iter(words.map(|word| word.text.as_str()));
            let Some(spelled) = spelled_words(&words.join(" ")) else { return false };
            // `bin/*` does not stand for `bin/../rm`.
            if spelled == 0 && command.program.text.contains("..") {
                return false;
            }
            let spelled = spelled.clamp(1, words.len());
            // One quoted word must not pass for two of the pattern's.
            let is_one_word = |word: &&str| !word.is_empty() && !word.contains(char::is_whitespace);
            words[..spelled].iter().all(is_one_word)
                && places.admit(command)
                && !places.may_have_replaced(&command.program)
                && (spelled == words.len()
                    || tame_arguments(command, spelled - 1, &places).is_some())
                && places.follow(command)
        })
    }

    /// The entries that "always allow this program" would store, without repeats. `None` when the
    /// line is not plain, or when such an entry would allow much more than the user was shown.
    pub fn program_grants(&self) -> Option<Vec<String>> {
        let mut entries = Vec::new();
        for command in self.commands.as_ref()? {
            let entry = grants::entry_for(command)?;
            if !entries.contains(&entry) {
                entries.push(entry);
            }
        }
        Some(entries)
    }
}

/// What the entry spells is the user's own choice, so only the further arguments are judged.
fn covers(entry: &Command, command: &Command, places: &Places) -> bool {
    if entry.program != command.program || places.may_have_replaced(&command.program) {
        return false;
    }
    let Some(further) = command.arguments.strip_prefix(entry.arguments.as_slice()) else {
        return false;
    };
    if further.is_empty() {
        return true;
    }
    tame_arguments(command, entry.arguments.len(), places)
        .is_some_and(|arguments| !places.searches_secrets(&command.name(), &arguments))
}

/// The arguments as the program gets them, unless one after the first `spelled` is risky or guarded.
fn tame_arguments(command: &Command, spelled: usize, places: &Places) -> Option<Vec<Word>> {
    let name = Some(command.name()).filter(|name| !is_listed(SHELL_CHANGERS, name))?;
    let (chosen, further) = command.arguments.split_at_checked(spelled)?;
    let arguments = [chosen, &places.expand_unguarded(further)?].concat();
    (!flags::are_risky(&name, &arguments, spelled)).then_some(arguments)
}

#[cfg(test)]
#[cfg(unix)]
mod against_bash;
#[cfg(test)]
#[cfg(unix)]
mod tests;
