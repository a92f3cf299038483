use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::{Env, Overrides, REDACTED};

const FILE: &str = "\
# Mine.

providers:  # two of them
- name: a # first
  type: openai
  api_key: \"${KEY}\"
- {name: b, type: openai} # second

# About tools.
tools:
    command_allowlist:
        # - make
        - ls # harmless
        - pwd # this too
subagents: {max_depth: 1} # shallow
# The end.
";

fn edited(text: &str, key: &str, value: Value) -> Result<String, EditError> {
    Change::new(key, value)?.apply(text)
}

fn source(home: &tempfile::TempDir) -> ConfigSource {
    let overrides = Overrides { home: Some(home.path().into()), ..Overrides::default() };
    ConfigSource::new(Env::from_iter([("KEY", "sk-0123456789")]), overrides).unwrap()
}

#[test]
fn only_the_value_changes_however_the_file_was_saved() {
    let (ls, pwd) = ("        - ls # harmless\n", "this too\n");
    for (key, value, old, new) in [
        ("subagents.max_depth", json!(2), "depth: 1", "depth: 2"),
        ("subagents", json!({"enable": false}), "1}", "1, enable: false}"),
        ("providers.0.name", json!("x: #y"), "name: a", "name: \"x: #y\""),
        ("providers[1].proxy", json!("none"), "openai}", "openai, proxy: none}"),
        ("providers.0.api_key", json!(null), "  api_key: \"${KEY}\"\n", ""),
        ("providers.2", json!({"name": "c"}), "second\n", "second\n- {name: c}\n"),
        ("tools.command_allowlist.2", json!("git log"), pwd, "this too\n        - git log\n"),
        ("tools.command_allowlist", json!(["pwd"]), ls, "# harmless\n"),
        ("tools.command_allowlist", json!(["ls -l", "pwd"]), "- ls #", "- ls -l #"),
        ("tools.command_allowlist", json!(["ls", "id", "pwd"]), "less\n", "less\n        - id\n"),
        ("agent.max_turns", json!(9), "end.\n", "end.\nagent:\n  max_turns: 9\n"),
        ("agent.max_turns", json!(null), "", ""),
    ] {
        let expected = FILE.replacen(old, new, 1);
        assert_eq!(edited(FILE, key, value.clone()).unwrap(), expected);
        let from_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(edited(&from_windows(FILE), key, value), Ok(from_windows(&expected)));
    }
}

#[test]
fn empty_files_and_shared_values() {
    for (before, after) in [
        ("", Some("a:\n  b: 2\n")),
        ("---\n# note", Some("---\n# note\na:\n  b: 2\n")),
        ("{}", Some("{a: {b: 2}}")),
        ("a:\nz: 1\n", Some("a:\n  b: 2\nz: 1\n")),
        ("z: &z {b: 1}\na: {<<: *z}\n", Some("z: &z {b: 1}\na: {<<: *z, b: 2}\n")),
        ("z: &z {b: 1}\na: *z\n", Some("z: &z {b: 1}\na:\n  b: 2\n")),
        ("a: {b: &b 1}\nz: *b\n", None),
    ] {
        let expected = after.map(str::to_owned).ok_or(EditError::Entangled("a.b".into()));
        assert_eq!(edited(before, "a.b", json!(2)), expected);
    }
}

#[test]
fn a_refused_change_says_why_and_leaves_the_file() {
    let home = tempfile::tempdir().unwrap();
    let source = source(&home);
    std::fs::write(source.file(), FILE).unwrap();
    for (key, value, reason) in [
        ("subagents.max_depth", json!("deep"), "max_depth: expected a whole number"),
        ("subagents", json!({"maxDepth": 2}), "subagents.maxDepth; here it is called max_depth"),
        ("subagents.startupGraceMs", json!(9), "called startup_grace_seconds"),
        ("sessions.folder", json!("${UNSET}"), "the keys there are: dir"),
        ("models", json!([{"model": "a/b", "colour": 1}]), "unknown key models.0.colour"),
        ("providers.3.name", json!("c"), "there is no providers.3"),
        ("providers.a.name", json!("c"), "not a mapping"),
        ("providers.0", json!({"api_key": REDACTED}), "redacted secret"),
        ("subagents.max_concurrent", json!("0"), "the default of 4 would apply"),
        ("tools", json!({"background": {"max_commands": 0}}), "the default of 10 would apply"),
        ("subagents", json!({"default_timeout_seconds": 7200}), "no run may take over 3600"),
        ("agent..model", json!(1), "is not a key"),
    ] {
        let refusal = Change::new(key, value).and_then(|change| source.set(&change)).err().unwrap();
        assert!(refusal.to_string().contains(reason), "{refusal}");
    }
    assert_eq!(std::fs::read_to_string(source.file()).unwrap(), FILE);
}

#[test]
fn what_is_shown_has_defaults_and_no_secrets() {
    let home = tempfile::tempdir().unwrap();
    let text = "providers: [{name: a, type: openai, api_key: $KEY, api_base: 'http://h/$KEY', \
                proxy: 'http://me:pw@p:1'}]";
    let config = source(&home).resolve(text).unwrap();
    let shown = |key| config.shown(Some(key)).unwrap();
    assert_eq!(shown("subagents.max_depth"), 1);
    assert_eq!(
        ["providers.0.api_key", "providers.0.api_base", "providers.0.proxy"].map(shown),
        [REDACTED.to_owned(), format!("http://h/{REDACTED}"), format!("http://{REDACTED}@p:1")]
    );
}

#[test]
fn a_list_ends_up_as_it_was_given() {
    let lists = ["a", "ab", "ba", "abc", "cab", "bca", "aab", "aba", "xay", "xy"];
    for (old, new) in lists.iter().flat_map(|old| lists.map(|new| (old, new))) {
        let text = String::from_iter(old.chars().map(|item| format!("- {item} # of {item}\n")));
        let items = json!(Vec::from_iter(new.chars()));
        assert!(edited(&format!("list:\n{text}"), "list", items).is_ok(), "{old} to {new}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// `apply` succeeds only when the text reads back as intended.
    #[test]
    fn any_run_of_changes_applies_and_keeps_every_comment(changes in prop::collection::vec((
        prop::sample::select(vec![
            "providers", "tools", "tools.command_allowlist", "subagents", "agent",
        ]),
        prop_oneof![
            Just(Value::Null),
            "[ -~äß\n]{0,8}".prop_map(|text| json!({"x": text, "y": {"z": [text]}})),
        ],
    ), 1..5)) {
        let mut text = FILE.to_owned();
        for (key, value) in changes {
            text = edited(&text, key, value).map_err(|e| TestCaseError::fail(format!("{e}\n{text}")))?;
        }
        for comment in FILE.lines().filter_map(|line| line.find('#').map(|at| &line[at..])) {
            prop_assert!(text.contains(comment), "{comment} is gone from\n{text}");
        }
    }
}
