//! Diagnostics, and what holds for every frontmatter.

use coddy_config::ModelConfig;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Catalog, Severity};

fn checked(file: &str) -> Checked {
    let row = ModelConfig { model: "p/m".into(), aliases: vec!["haiku".into()], ..<_>::default() };
    let config = Config { models: vec![row], ..Config::default() };
    check(Path::new("agents/x.md"), file.as_bytes(), Scope::User, &config)
}

/// Without what differs between two spellings of one declaration.
fn declared(file: &str) -> Option<Definition> {
    let (digest, source) = <_>::default();
    checked(file).definition.map(|found| Definition { digest, source, ..found })
}

#[test]
fn a_diagnostic_points_at_its_word() {
    for (keys, expected) in [
        ("model: Haiku\ntools: read", &[][..]),
        ("maxTurns: 2", &["4 Hint maxTurns>max_turns"]),
        (
            "tools:\n  # Bash\n  - BashOutput\n  - Bash",
            &["6 Hint BashOutput>background_output", "7 Hint Bash>run_command"],
        ),
        ("tools: Read(a/*)\nmodel: opus", &["4 Warning Read(a/*)>", "5 Warning opus>"]),
        ("model: haiku\nreasoning: max", &["5 Warning max>"]),
        ("permission_mode: plan", &["4 Hint plan>"]),
        ("mode: x\ndisallowed_tools: Wirte", &["4 Error mode>", "5 Error Wirte>"]),
    ] {
        let found = checked(&format!("\n---\ndescription: x\n{keys}\n---\n")).diagnostics;
        let shown = found.into_iter().map(|each| {
            let [token, native] = [each.token, each.replacement].map(Option::unwrap_or_default);
            format!("{} {:?} {token}>{native}", each.line, each.severity)
        });
        assert_eq!(Vec::from_iter(shown), expected, "{keys}");
    }
}

const LINES: &[&str] = &[
    "name: Night Owl",
    "note: a: b",
    "user: \"Why?\"",
    "more prose",
    "<example>\ntools: Bash\n</example>",
    "<example>",
    "tools: *",
    "tools: Read, Bash, editFiles",
    "tools: [Read",
    "tools:\n  bash: true",
    "disallowed_tools: Grep",
    "permission:\n  bash: allow",
    "permissionMode: acceptEdits",
    "color: \"red",
    "# remark",
    "  indented",
    "",
];

const DENIALS: &[&str] = &[
    "disallowedTools: Bash",
    "disallowed-tools:\n- Bash(rm:*)",
    "exclude_tools: [run_shell_command]",
    "tools: {bash: false}",
    "permission:\n  bash:\n    \"sudo *\": deny",
    "permissions: {deny: [Bash]}",
    "blockedTools: Bash",
];

fn any_lines() -> impl Strategy<Value = String> {
    prop::collection::vec(select(LINES), 0..4).prop_map(|lines| lines.join("\n"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_loads_or_has_an_error_on_one_of_its_lines(
        keys in r#"(tools|description|permission|mcp_|<example>|</example>|[-:*&#/(){}\[\]"', \n\r\té]){0,30}"#,
    ) {
        let file = format!("---\n{keys}\n---\n");
        let Checked { definition, diagnostics } = checked(&file);
        let has_error = diagnostics.iter().any(|each| each.severity == Severity::Error);
        prop_assert_eq!(definition.is_none(), has_error);
        for each in diagnostics {
            let line = file.lines().nth(each.line - 1).unwrap();
            prop_assert!(line.contains(&each.token.unwrap_or_default()));
        }
    }

    #[test]
    fn the_way_a_file_is_saved_changes_nothing(keys in any_lines()) {
        let clean = format!("---\ndescription: x\n{keys}\n---\nOne.\nTwo.\n");
        for saved in [format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), format!("\n \n{clean}\n")] {
            prop_assert_eq!(declared(&saved), declared(&clean));
        }
    }

    #[test]
    fn a_denial_is_never_lost(before in any_lines(), denial in select(DENIALS), after in any_lines()) {
        if let Some(found) = declared(&format!("---\ndescription: x\n{before}\n{denial}\n{after}\n---")) {
            prop_assert!(!Catalog::preview(&found, &Config::default()).contains(&"run_command"));
        }
    }
}
