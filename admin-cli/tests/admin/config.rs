//! `config get`, `set`, `check` and `path`.

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;
use serde_json::json;

use crate::sandbox::Sandbox;

const PATH: &str = ".coddy/config.yaml";
const FILE: &str = "# Mine.\nproviders:\n  - {name: a, type: openai, api_key: \
                    sk-0123456789}\nsubagents:\n  max_depth: 3 # deep\n";

fn configured() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(PATH, FILE);
    sandbox
}

#[test]
fn reading_needs_no_file_and_writes_none() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.output("config path"), "~/.coddy/config.yaml\n");
    assert_eq!(sandbox.json("config check")["exists"], false);
    assert_eq!(sandbox.output("config get subagents.project_trust"), "ask\n");
    assert!(!sandbox.root.join(".coddy").exists());
}

#[test]
fn get_shows_what_is_in_force_and_no_secret() {
    let sandbox = configured();
    let all = sandbox.output("config get");
    assert!(all.contains("\nsubagents.max_depth = 3\n") && !all.contains("sk-0"), "{all}");
    assert_eq!(sandbox.json("config get providers")[0]["api_key"], "[redacted by coddy]");
    sandbox.run("config get subagents.depth").code(3).stderr(contains("max_depth"));
}

#[test]
fn set_merges_and_keeps_comments() {
    let sandbox = configured();
    assert_eq!(sandbox.output("config set subagents.max_depth 2"), "subagents.max_depth = 2\n");
    let update = sandbox.json(r#"config set subagents {"enable":false}"#);
    assert_eq!(
        [&update["value"]["enable"], &update["value"]["max_depth"]],
        [&json!(false), &json!(2)]
    );
    assert_eq!(sandbox.read(PATH), FILE.replace("3 # deep\n", "2 # deep\n  enable: false\n"));
}

#[test]
fn a_refused_set_changes_nothing() {
    let sandbox = configured();
    sandbox.run("config set subagents.max_depth -1").code(6).stderr(contains("whole number"));
    sandbox.run(r#"config set subagents {"maxDepth":2}"#).code(3).stderr(contains("max_depth"));
    sandbox.run("config set subagents {enable:no}").code(2).stderr(contains("JSON"));
    sandbox.run("config set subagents.max_concurrent 0").code(6).stderr(contains("1 or more"));
    let mut by_agent = sandbox.command("config set subagents.project_trust allow");
    by_agent.env("CODDY_AGENT_COMMAND", "1").assert().code(5);
    assert_eq!(sandbox.read(PATH), FILE);
}

#[test]
fn sets_at_the_same_time_all_land() {
    let sandbox = Sandbox::new();
    let keys = ["read", "grep", "glob", "print_tree", "run_command", "default"];
    let set = |key| sandbox.command(&format!("config set tools.output_limits.{key} 7")).output();
    std::thread::scope(|scope| {
        for key in keys {
            scope.spawn(move || set(key).unwrap().assert().success());
        }
    });
    let limits = sandbox.json("config get tools.output_limits");
    assert_eq!(keys.map(|key| limits[key].as_u64()), [Some(7); 6]);
}

#[test]
fn check_names_the_line_and_set_can_mend_it() {
    let sandbox = Sandbox::new();
    sandbox.write(PATH, "colour: red\nagent:\n  max_turns: many\n");
    sandbox.run("config check").code(6).stderr(contains("config.yaml:3: agent.max_turns"));
    sandbox.run("config set agent.max_turns 5").success();
    sandbox.run("config check").success().stdout(contains("is valid")).stderr(contains("colour"));
}

#[test]
fn check_names_what_would_silently_do_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(".coddy/config.yml", "");
    sandbox.run("config check").success().stderr(contains("config.yml is not read"));
    for (text, warning) in [
        ("subagents: {dirs: [team]}", "team does not exist"),
        ("instructions: {files: [~/RULES.md]}", "RULES.md does not exist"),
        ("workspaces: [{path: ~/shop, toolset: default}]", "shop does not exist"),
        ("tools: {command_allowlist: ['echo *']}", r#"no wildcard; write "echo""#),
        ("toolsets: [{name: t, tool: [read]}]", "toolset t cannot be used"),
    ] {
        sandbox.write(PATH, text);
        sandbox.run("config check").success().stderr(contains(warning));
    }
    sandbox.write(PATH, "tools: {command_allowlist: ['*']}\nsubagents: {dirs: [~/.coddy]}");
    sandbox.run("config check").success().stderr("");
}
