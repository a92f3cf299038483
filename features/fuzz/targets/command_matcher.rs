//! A line that an allowlist covers starts no other program, by a second and much simpler reading.

#![no_main]

use std::path::Path;

use coddy_tools::shell::CommandLine;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let line = CommandLine::parse(text);
    line.program_grants();
    if line.is_covered(["ls", "git log"], Path::new("/nonexistent/project"), None, &|_| false) {
        for command in commands(text) {
            let words: Vec<_> = command.split([' ', '\t']).filter(|it| !it.is_empty()).collect();
            assert!(matches!(words[..], [] | ["ls", ..] | ["git", "log", ..]), "{words:?}");
        }
    }
});

/// The commands without their quotes. Panics at a substitution or a subshell.
fn commands(text: &str) -> Vec<String> {
    let (mut commands, mut quote, mut previous) = (vec![String::new()], None, ' ');
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        let command = commands.last_mut().unwrap();
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (Some('\''), _) => command.push(character),
            (_, '\\') => command.extend(characters.next()),
            (_, '`') | (None, '(' | ')') => panic!("{character} is not quoted"),
            (_, '(' | '{') if previous == '$' => panic!("a substitution"),
            (None, '\'' | '"') => quote = Some(character),
            (None, '&') if previous == '>' => {}
            (None, ';' | '&' | '|' | '\n') => commands.push(String::new()),
            _ => command.push(character),
        }
        previous = character;
    }
    assert_eq!(quote, None);
    commands
}
