//! Every command that a line may run and every path that it names, for the rules that deny some.
//! Unlike the allowlist, this must look into lines that are not plain.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use tree_sitter::Node;

use super::is_listed;
use super::parse::{Command, syntax_tree};
use super::paths::Places;
use super::word::Word;

const MAX_COMMANDS: usize = 500;
const MAX_DEPTH: usize = 8;
const MAX_FOLDERS: usize = 32;
const MAX_PATH_BYTES: usize = 4096;

/// Programs that run their arguments.
const WRAPPERS: &str = "builtin bunx busybox caffeinate chronic command coproc doas env exec ionice \
                        nice nohup npx setsid stdbuf strace sudo time timeout unbuffer uvx watch xargs";
/// These do so after one more word: `uv run`, `flock FILE`.
const LATE_WRAPPERS: &str = "bundle chroot flock npm pipenv pnpm poetry su taskset uv yarn";
const SHELLS: &str = "ash bash dash fish ksh sh zsh";
const WRITERS: &str =
    "chgrp chmod chown dd ln mkdir mv patch rm rmdir shred tee touch truncate unlink";
const WRITING_FLAGS: &str = "--fix --in-place --write -delete";
const GIT_OPTIONS_WITH_VALUE: &str = "-C -c --git-dir --work-tree --namespace --config-env";

#[derive(Debug, Default)]
pub struct Listing {
    /// Each in every spelling that a rule may use.
    pub commands: Vec<String>,
    /// Absolute, and not resolved.
    pub read: Vec<PathBuf>,
    pub written: Vec<PathBuf>,
    /// Hidden files that a search through folders would print from.
    pub searched: Vec<PathBuf>,
    /// The line may do more than is listed.
    pub is_partial: bool,
}

#[derive(Default)]
struct Lister {
    listing: Listing,
    read: Vec<Word>,
    written: Vec<Word>,
    entered: Vec<String>,
    /// Each program with its arguments.
    programs: Vec<(String, Vec<Word>)>,
}

impl Listing {
    pub fn of(
        line: &str,
        cwd: &Path,
        user_home: Option<&Path>,
        is_hidden: Option<&dyn Fn(&Path) -> bool>,
    ) -> Self {
        let mut lister = Lister::default();
        lister.script(line, 0);
        let Lister { mut listing, read, written, entered, programs } = lister;
        // A `cd` can fail or be undone, so the folders before it stay possible.
        let mut folders = vec![cwd.to_owned()];
        listing.is_partial |= entered.len() > MAX_FOLDERS;
        for target in entered.iter().take(MAX_FOLDERS) {
            let in_home = Path::new(target).strip_prefix("~").ok().zip(user_home);
            let target = in_home.map_or(target.into(), |(rest, home)| home.join(rest));
            folders.extend(folders.last().map(|last| last.join(&target)));
            folders.push(cwd.join(target));
            folders.dedup();
        }
        for (words, paths) in [(read, &mut listing.read), (written, &mut listing.written)] {
            let found = RefCell::new(paths);
            let note = |path: &Path| {
                found.borrow_mut().push(path.to_owned());
                false
            };
            let could_be_path =
                |word: &&Word| word.text.len() <= MAX_PATH_BYTES && !word.text.contains('\n');
            for folder in &folders {
                let places = Places::new(folder, user_home, &note);
                for word in words.iter().filter(could_be_path) {
                    listing.is_partial |=
                        places.expand_unguarded(std::slice::from_ref(word)).is_none();
                }
            }
        }
        for paths in [&mut listing.read, &mut listing.written] {
            paths.sort();
            paths.dedup();
        }
        if let Some(is_hidden) = is_hidden {
            let found = RefCell::new(&mut listing.searched);
            for folder in &folders {
                let before = found.borrow().len();
                let note = |path: &Path| {
                    if is_hidden(path) && found.borrow().len() - before < MAX_COMMANDS {
                        found.borrow_mut().push(path.to_owned());
                    }
                    false
                };
                let places = Places::new(folder, user_home, &|_| false);
                for (name, arguments) in &programs {
                    listing.is_partial |= places.searches(name, arguments, &note);
                }
            }
        }
        listing
    }
}

impl Lister {
    fn script(&mut self, text: &str, depth: usize) {
        let Some(tree) = syntax_tree(text) else {
            self.listing.is_partial = true;
            return;
        };
        self.listing.is_partial |= tree.root_node().has_error();
        let word = |node: Node<'_>| word(text.get(node.byte_range()).unwrap_or_default());
        let mut commands: Vec<(Vec<Word>, bool)> = Vec::new();
        let (mut pending, mut cursor) = (vec![tree.root_node()], tree.walk());
        while let Some(node) = pending.pop() {
            let children: Vec<_> = node.children(&mut cursor).collect();
            match node.kind() {
                "command" => {
                    let arguments = node.children_by_field_name("argument", &mut cursor);
                    let words =
                        node.child_by_field_name("name").into_iter().chain(arguments).map(word);
                    let follows_pipe = node.prev_sibling().is_some_and(|it| it.kind() == "|");
                    commands.push((words.collect(), follows_pipe));
                }
                "declaration_command" | "unset_command" => {
                    commands.push((children.iter().copied().map(word).collect(), false));
                }
                "file_redirect" => {
                    let mut words =
                        node.children_by_field_name("destination", &mut cursor).map(word);
                    let is_input = children.iter().any(|child| child.kind() == "<");
                    if is_input { &mut self.read } else { &mut self.written }.extend(words.next());
                    // The grammar gives the arguments after a redirection to the redirection.
                    if let Some((command, _)) = commands.last_mut() {
                        command.extend(words);
                    }
                }
                // What a variable is set to may be opened later in the line.
                "variable_assignment" | "for_statement" => {
                    self.read.extend(node.children_by_field_name("value", &mut cursor).map(word));
                }
                _ => {}
            }
            pending.extend(children.into_iter().rev());
        }
        for (words, follows_pipe) in commands {
            let at = self.programs.len();
            self.command(&words, depth);
            // There, `rg` searches its input and not the folder.
            if follows_pipe && self.programs.get(at).is_some_and(|(name, _)| name == "rg") {
                self.programs.remove(at);
            }
        }
    }

    fn command(&mut self, words: &[Word], depth: usize) {
        let Some((program, arguments)) = words.split_first() else { return };
        if depth > MAX_DEPTH || self.listing.commands.len() >= MAX_COMMANDS {
            self.listing.is_partial = true;
            return;
        }
        let file = program.text.rsplit('/').next().unwrap_or_default();
        self.listing.is_partial |= file.contains(['$', '`', '*', '?', '{', ')']);
        let name = Command { program: program.clone(), arguments: Vec::new() }.name();
        let own = if name == "git" { after_git_options(arguments) } else { arguments };
        let mut spellings =
            vec![spell(&program.text, arguments), spell(file, arguments), spell(&name, own)];
        spellings.dedup();
        self.listing.commands.extend(spellings);
        if program.text.contains('/') {
            self.read.push(program.clone());
        }
        self.programs.push(match own.split_first() {
            // It skips about what `rg` skips.
            Some((first, rest)) if name == "git" && first.text == "grep" => {
                ("rg".into(), rest.into())
            }
            _ => (name.clone(), arguments.into()),
        });
        self.note_paths(&name, arguments, own);
        self.look_inside(&name, arguments, depth + 1);
    }

    /// `own` are the arguments from the subcommand on.
    fn note_paths(&mut self, name: &str, arguments: &[Word], own: &[Word]) {
        let has = |flags| arguments.iter().any(|word| is_listed(flags, &word.text));
        let edits_in_place =
            |word: &Word| word.text.starts_with("-i") || word.text.starts_with("-pi");
        let written = match name {
            "echo" | "printf" => return,
            "cd" | "pushd" => {
                self.entered.push(arguments.last().map_or("~".into(), |word| word.text.clone()));
                &[]
            }
            "cp" | "install" | "rsync" => &arguments[arguments.len().saturating_sub(1)..],
            "sed" | "perl" if arguments.iter().any(edits_in_place) => arguments,
            "git"
                if own.first().is_some_and(|it| is_listed("checkout mv restore rm", &it.text)) =>
            {
                &own[1..]
            }
            _ if is_listed(WRITERS, name) || has(WRITING_FLAGS) => arguments,
            _ => &[],
        };
        self.written.extend_from_slice(written);
        self.read.extend_from_slice(arguments);
    }

    /// Lists what the program would run in turn.
    fn look_inside(&mut self, name: &str, arguments: &[Word], depth: usize) {
        let is_flag = |word: &Word| word.text.starts_with('-');
        let after = |is_marker: &dyn Fn(&str) -> bool| -> Vec<&[Word]> {
            let markers = arguments.iter().enumerate().filter(|(_, word)| is_marker(&word.text));
            markers.map(|(at, _)| &arguments[at + 1..]).collect()
        };
        match name {
            "eval" => self.script(&spell("", arguments), depth),
            "trap" => arguments.iter().take(1).for_each(|word| self.script(&word.text, depth)),
            "command" if arguments.first().is_some_and(|it| is_listed("-v -V", &it.text)) => {}
            "find" => {
                for words in after(&|word| is_listed("-exec -execdir -ok -okdir", word)) {
                    self.command(words, depth);
                }
            }
            _ if is_listed(SHELLS, name) => {
                let is_c = |word: &str| {
                    word.starts_with('-') && !word.starts_with("--") && word.contains('c')
                };
                match after(&is_c).first().and_then(|rest| rest.iter().find(|it| !is_flag(it))) {
                    Some(script) => self.script(&script.text, depth),
                    // With no file to run either, it runs what comes in on its input.
                    None => self.listing.is_partial |= arguments.iter().all(is_flag),
                }
            }
            _ if is_listed(WRAPPERS, name) => self.wrapped(arguments, 1, depth),
            _ if is_listed(LATE_WRAPPERS, name) => self.wrapped(arguments, 2, depth),
            _ => {}
        }
    }

    /// A word after a flag may be its value or the program, so each is tried, up to the
    /// `operands`th word that can be no value.
    fn wrapped(&mut self, arguments: &[Word], mut operands: usize, depth: usize) {
        let mut follows_flag = false;
        for (at, Word { text, .. }) in arguments.iter().enumerate() {
            let is_flag = text.starts_with('-');
            let is_setting = text.split(' ').next().is_some_and(|start| start.contains('='))
                || text.starts_with(|c: char| c.is_ascii_digit() || c == '{');
            if !is_flag && !is_setting {
                match text.contains(' ') {
                    true => self.script(text, depth),
                    false => self.command(&arguments[at..], depth),
                }
                operands -= usize::from(!follows_flag);
            }
            if operands == 0 {
                return;
            }
            follows_flag = is_flag && text != "--";
        }
    }
}

/// A word that substitutes something stays as it is written, less its quotes.
fn word(source: &str) -> Word {
    Word::unquote(source).unwrap_or_else(|| {
        let mut text = source.trim_start_matches("$'").replace(['"', '\'', '\\'], "");
        for (variable, place) in [("$HOME", "~"), ("${HOME}", "~"), ("$PWD", "."), ("${PWD}", ".")]
        {
            text = text.replace(variable, place);
        }
        Word { is_glob: text.contains('*') && !text.contains(['$', ' ']), text }
    })
}

fn spell(program: &str, arguments: &[Word]) -> String {
    arguments.iter().fold(program.to_owned(), |text, word| text + " " + &word.text)
}

fn after_git_options(mut arguments: &[Word]) -> &[Word] {
    while let Some(option) = arguments.first().filter(|word| word.text.starts_with('-')) {
        let length = if is_listed(GIT_OPTIONS_WITH_VALUE, &option.text) { 2 } else { 1 };
        arguments = arguments.get(length..).unwrap_or_default();
    }
    arguments
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    fn list(line: &str) -> Listing {
        Listing::of(line, Path::new("/nowhere"), Some(Path::new("/nowhere/home")), None)
    }

    #[test]
    fn a_command_is_found_wherever_it_stands() {
        #[rustfmt::skip]
        let lines = [
            "a | git push", "a && (b; git push)", "echo \"$(git push)\"", "echo `git push`",
            "A=1 git push", "env -u B A=1 git push", "timeout -s KILL 5 nice git push",
            "sudo -u me /usr/bin/git push", "bash -lc 'a; git push'", "eval git push",
            "git -C a push", "'git' pu\\sh", "git >/dev/null push", "if a; then git push; fi",
            "xargs -n1 git push", "find . -exec git push", "uv run git push", "time git push",
            "cat <<E\n$(git push)\nE", "env -S 'git push'", "diff <(git push) a",
        ];
        for line in lines {
            assert!(list(line).commands.contains(&"git push".into()), "{line}");
        }
        for line in ["echo git push", "timeout 5 echo git push", "cat <<'E'\ngit push\nE"] {
            let listing = list(line);
            assert!(
                !listing.is_partial && !listing.commands.contains(&"git push".into()),
                "{line}"
            );
        }
    }

    #[test]
    fn a_line_that_hides_its_commands_is_partial() {
        let (deep, long) = ("env ".repeat(10) + "a", "a;".repeat(501));
        for line in ["$A push", "a | sh", "bash -c \"$A\"", "a 'b", &deep, &long] {
            assert!(list(line).is_partial, "{line}");
        }
    }

    #[test]
    fn paths_are_told_apart_by_their_use() {
        let listing = list("cd d && cp a \"$HOME/b\" <c >e");
        let has = |paths: &[PathBuf], path| paths.contains(&Path::new("/nowhere").join(path));
        assert!(has(&listing.read, "d/a") && has(&listing.read, "d/c"));
        assert!(has(&listing.written, "home/b") && has(&listing.written, "d/e"));
        assert!(!has(&listing.written, "d/a"));
    }
}
