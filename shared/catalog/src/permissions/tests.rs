use super::*;

fn rules(deny: &[&str]) -> Rules {
    let mut config = Config::default();
    config.home.user = Some("/nowhere/home".into());
    config.tools.deny = deny.iter().map(ToString::to_string).collect();
    Rules::load(&config, &[Path::new("/nowhere/w [1]")], &mut SeenRules::default())
}

#[test]
fn paths_follow_gitignore_from_their_anchor() {
    for (pattern, denied, free) in [
        (".env", "a/b/.ENV", "../.env"),
        ("./.env", "a/../.env", "a/.env"),
        ("*.pem", "a/k.pem", "a/k.pem.txt"),
        ("keys/", "a/keys/b/c", "keys2"),
        ("keys/**", "keys", "a/keys/b"),
        ("src/*.rs", "src/a.rs", "src/a/b.rs"),
        ("/src/**/*.rs", "src/a/b.rs", "a/src/b.rs"),
        ("../other", "/nowhere/other/a", "other"),
        ("~/.ssh/**", "/nowhere/home/.ssh/id", ".ssh/id"),
        ("//nowhere/x", "/nowhere/x", "nowhere/x"),
        ("//**/.env", "/nowhere/.env", "env"),
        ("**", "a/b", "../a"),
    ] {
        let rules = rules(&[&format!("Read({pattern})")]);
        let is_denied =
            |path| rules.on_path(Tool::Grep, &Path::new("/nowhere/w [1]").join(path)).count() == 1;
        assert_eq!((is_denied(denied), is_denied(free)), (true, false), "{pattern}");
    }
}

#[test]
fn commands_match_at_word_ends() {
    for (pattern, denied, free) in [
        ("git push:*", "git push", "git pushy"),
        ("ls *", "ls  -l", "lsof"),
        ("ls*", "lsof", "als"),
        ("npm run test:*", "npm run test:unit", "npm run tests"),
        ("git * main", "git push origin main", "git main"),
        ("make", "make", "make all"),
    ] {
        let rules = rules(&[&format!("Bash({pattern})")]);
        let is_denied = |command| rules.on_command(command).is_some();
        assert_eq!((is_denied(denied), is_denied(free)), (true, false), "{pattern}");
    }
}

#[test]
fn each_rule_has_its_effect_on_a_call() {
    use Effect::*;
    for (rule, tool, name, effect) in [
        ("Edit", "write", None, Some(Deny)),
        ("Write", "edit", None, None),
        ("config_*", "config_set", None, Some(Deny)),
        ("mcp__my_docs", "my-docs__erase", None, Some(Deny)),
        ("mcp__*", "docs__erase", None, Some(Deny)),
        ("mcp__*", "read", None, None),
        ("docs__erase", "docs__echo", None, None),
        ("Task(Explore)", "spawn_agent", Some("explore"), Some(Deny)),
        ("WebFetch(domain:*.A.test)", "webfetch", Some("x.y.a.test."), Some(Deny)),
        ("WebFetch(domain:a.test)", "webfetch", Some("aa.test"), None),
        ("WebFetch(https://a.test)", "webfetch", Some("b.test"), Some(Unclear)),
        ("Bash(rm *", "run_command", None, Some(Unclear)),
        ("Bash(rm *", "read", None, None),
        ("Bash(run_in_background:true)", "run_command", None, Some(Unclear)),
        ("Read([a)", "grep", None, Some(Unclear)),
        ("Raed(.env)", "read", None, Some(Unclear)),
        ("CronCreate", "read", None, None),
    ] {
        assert_eq!(rules(&[rule]).on_call(tool, name).map(|rule| rule.effect), effect, "{rule}");
    }
}

#[test]
fn a_file_with_too_many_rules_makes_every_call_ask() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::create_dir(dir.path().join(".claude")).unwrap();
    let settings = serde_json::json!({"permissions": {"deny": vec!["Bash"; 1_001]}});
    std::fs::write(dir.path().join(".claude/settings.json"), settings.to_string()).unwrap();
    let rules = Rules::load(&Config::default(), &[dir.path()], &mut SeenRules::default());
    let reason = rules.on_call("read", None).unwrap().to_string();
    assert!(reason.ends_with("cannot be read (it has more than 1000 rules)"), "{reason}");
}
