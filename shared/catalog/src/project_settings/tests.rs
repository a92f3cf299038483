use std::fs;

use serde_json::json;

use super::*;

fn write(file: PathBuf, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

#[test]
fn an_allow_rule_is_never_wider_than_it_was_written() {
    let command = |text: &str| Some(Wish::Command(text.into()));
    for (rule, expected) in [
        ("Bash(npm run test:*)", command("npm run test")),
        ("bash( git diff * )", command("git diff")),
        ("Bash(git log*)", command("git log")),
        ("Bash", command("*")),
        ("Bash(make test)", Some(Wish::ExactCommand("make test".into()))),
        ("mcp__Wiki", Some(Wish::Tool("Wiki__*".into()))),
        ("mcp__wiki__read", Some(Wish::Tool("wiki__read".into()))),
        ("Bash(git * main)", None),
        ("Bash(* --help *)", None),
        ("Bash(*:*)", None),
        ("Bash(:*)", None),
        ("Bash()", None),
        ("Bash(./scripts/*)", None),
        ("Bash(ls", None),
        ("WebFetch(domain:example.com)", None),
        ("mcp__*", None),
        ("Edit", None),
    ] {
        let text = json!({"permissions": {"allow": [rule]}}).to_string();
        let mut parsed = claude::parse(&text).unwrap();
        assert_eq!(parsed.problems.len(), usize::from(expected.is_none()), "{rule}");
        assert_eq!(parsed.wishes.pop(), expected, "{rule}");
    }
}

#[test]
fn deny_rules_are_read_or_the_file_fails() {
    for text in ["Tools:\r\n  DENY: [a]\r\n", "tools.deny: a", "x: 1\ntools: {deny: [a, '', ~]}"] {
        assert_eq!(team::parse(text).unwrap().deny, ["a"], "{text}");
    }
    for text in ["tools: {deny: [a", "tools: [deny]", "- a", "tools: {deny: [{a: b}]}"] {
        assert!(team::parse(text).is_err(), "{text}");
    }
}

#[test]
fn a_value_that_is_no_limit_lifts_none() {
    for (value, problems) in [("0", 0), ("-1", 1), ("NaN", 1), ("inf", 1), ("many", 1)] {
        let text = format!("subagents: {{cost_budget: {value}, token_budget: {value}}}");
        let parsed = team::parse(&text).unwrap();
        assert_eq!((parsed.wishes.len(), parsed.problems.len()), (0, 2 * problems), "{value}");
    }
}

#[test]
fn a_subfolder_cannot_lift_the_roots_limit_unapproved() {
    let (dir, mut config) = (tempfile::tempdir().unwrap(), Config::default());
    let root = canonical(dir.path()).join("repo");
    config.home.dir = dir.path().join("home");
    write(root.join(".git/HEAD"), "");
    write(root.join(team::FILE), "\u{feff}subagents: {max_concurrent: 1, token_budget: 9}");
    write(root.join("web").join(team::FILE), "subagents: {max_concurrent: 2, max_turns: 200}");
    let loaded = ProjectSettings::load(&config, &root.join("web"));
    let limits = &loaded.config.subagents;
    assert_eq!((limits.max_concurrent, limits.token_budget, limits.max_turns), (1, 9, 0));
    assert_eq!(loaded.files[1].widens, ["subagents.max_concurrent: 2", "subagents.max_turns: 200"]);
}

#[test]
fn the_users_own_files_are_no_projects() {
    let (dir, mut config) = (tempfile::tempdir().unwrap(), Config::default());
    let user = canonical(dir.path());
    config.home.dir = user.join("elsewhere");
    config.home.user = Some(user.clone());
    write(user.join(team::FILE), "tools: {deny: [");
    write(user.join(FILES[0]), r#"{"permissions": {"allow": ["Bash"]}}"#);
    assert!(ProjectSettings::load(&config, &user).files.is_empty());
    assert!(crate::Rules::load(&config, &[&user], &mut Default::default()).is_empty());
}
