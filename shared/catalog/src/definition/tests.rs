//! Files as people write them, and what they declare.

use super::*;
use crate::builtin::BUILTINS;

/// Without the digest and the source, so that two spellings compare equal.
fn parse(file: &str) -> Result<Definition, String> {
    let definition = Definition::read(file.as_bytes(), "Stem", Scope::User, None).into_result()?;
    Ok(Definition { digest: String::new(), source: String::new(), ..definition })
}

fn with(keys: &str) -> Result<Definition, String> {
    parse(&format!("---\ndescription: Helps.\n{keys}\n---\n"))
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

#[test]
fn every_key_is_read() {
    let file = "---\nname: lead\ndescription: |\n  Two\n  ---\n  lines.\nmodel: a/b\nreasoning: \
                low\nmode: plan\npermission_mode: accept_edits\ntools: read, \
                docs__*\ndisallowed_tools: [rm]\nspawns: peer-*\nmax_turns: 3\ntimeout_seconds: \
                60\nbackground: true\nisolation: worktree\nhidden: true\nwrite_scope: \
                src\ntoken_budget: 9\ncost_budget: 0.5\ncolor: red\n---\nOne.\n---\nTwo.\n";
    let expected = Definition {
        name: "lead".into(),
        description: "Two --- lines.".into(),
        scope: Scope::User,
        path: None,
        digest: String::new(),
        source: String::new(),
        commands: None,
        dropped_tools: Vec::new(),
        model: Some("a/b".into()),
        fallback_models: Vec::new(),
        reasoning: Some("low".into()),
        mode: Some(Mode::Plan),
        permission_mode: Some(PermissionMode::AcceptEdits),
        tools: Some(names(&["read", "docs__*"])),
        disallowed_tools: names(&["rm"]),
        spawns: names(&["peer-*"]),
        max_turns: Some(3),
        timeout_seconds: Some(60),
        background: true,
        isolated: true,
        runner: None,
        write_scope: WriteScope::new(&names(&["src"])).ok(),
        token_budget: Some(9),
        cost_budget: Some(0.5),
        hidden: true,
        role: "One.\n---\nTwo.".into(),
        warnings: Vec::new(),
    };
    assert_eq!(parse(file).as_ref(), Ok(&expected));
    assert_eq!(parse(&format!("\u{feff}\n \n{file}").replace('\n', "\r\n")), Ok(expected));
}

#[test]
fn other_spellings_mean_the_same() {
    for (written, plain) in [
        ("name: STEM", ""),
        (&format!("name: {}", "a".repeat(81)), ""),
        ("name: F# Tutor\nmode: primary", ""),
        ("tools: *", "tools: '*'"),
        ("allowed-tools: Read Bash(*) LS", "tools: read, run_command, print_tree"),
        ("tools: [edit/editFiles, replace, jira/*]", "tools: write, edit, jira__*"),
        ("tools: [edit/createDirectory, edit/createFile]", "tools: write"),
        ("tools: [read/viewImage, read/readFile]", "tools: read"),
        ("tools: mcp__Jira, mcp__a__b, mcp_c-d_*", "tools: Jira__*, a__b, c-d__*"),
        ("disallowedTools: SendMessage", "disallowed_tools: send_message"),
        ("disallowed_tools: Task, TodoWrite", "disallowed_tools: spawn_agent"),
        ("disallowedTools: Bash\ndisallowed_tools: Grep", "disallowed_tools: grep, run_command"),
        ("tools: {grep: true, edit: false}", "disallowed_tools: write, edit"),
        ("readonly: true", "permission: {edit: deny, bash: {'*': deny}, read: allow}"),
        ("permission_mode: bypass\npermissions: {bash: ask}", "permission_mode: ask"),
        ("permissionMode: plan\nmode: agent", "mode: plan\npermission_mode: ask"),
        ("timeout_mins: 1.5\nsteps: 4", "timeout_seconds: 90\nmax_turns: 4"),
        ("tools: Bash(ls), Bash", "tools: run_command"),
        ("tools: Bash( git  diff:* ) Read", "tools: read, run_command(git diff:*)"),
        (
            "permissions: [{action: subagent, resource: '*', effect: deny}, {action: execute, resource: '*', effect: deny}]",
            "disallowed_tools: spawn_agent",
        ),
        ("Tools: Read, GREP,", "tools: [read, grep]"),
        ("disallowedTools: Write, Config_*", "disallowed_tools: [write, config_*]"),
        ("disallowed-tools: edit", "disallowed_tools: edit"),
        ("maxTurns: '3'\neffort: High", "max_turns: 3\nreasoning: high"),
        ("permissionMode: dontAsk\nmode: PLAN", "permission_mode: ask\nmode: plan"),
        ("permissionMode: bypassPermissions", "permission_mode: bypass"),
        ("tools:\nmode: ''\nmodel: inherit\nmax_turns: 0\ntimeout_seconds: 0\nisolation: none", ""),
    ] {
        assert_eq!(with(written).unwrap(), with(plain).unwrap(), "{written}");
    }
}

#[test]
fn an_allowlist_grants_only_what_is_understood() {
    for (keys, tools, warnings) in [
        ("tools: []", &[][..], 0),
        ("tools: '*'", &["*"], 0),
        ("tools: Web Search Pro, runTests, vscode/runCommand, read/problems", &[], 4),
        ("tools: read, Task(a, write, b), Edit(src/*)", &["read"], 2),
        ("tools: GitHub__getIssue, context7*", &["GitHub__getIssue", "context7*"], 0),
    ] {
        let found = with(keys).unwrap();
        assert_eq!((found.tools, found.warnings.len()), (Some(names(tools)), warnings), "{keys}");
    }
}

#[test]
fn a_scope_on_the_shell_admits_the_commands_that_it_names() {
    let found =
        with("tools: Bash(git diff:*), Bash(ls), Bash(./bin/*), Bash(a | b), Bash()").unwrap();
    assert_eq!(found.dropped_tools, ["Bash(a | b)", "Bash()"]);
    let shown = ["run_command(git diff:*)", "run_command(ls)", "run_command(./bin/*)"];
    assert_eq!(found.shown_tools().unwrap(), shown);
    let scope = found.commands.unwrap();
    let commands = ["git diff", "git diff a", "ls", "./bin/x a", "git difftool", "ls a"];
    let spelled = commands.map(|command| scope.spelled_words(command));
    assert_eq!(spelled, [Some(2), Some(2), Some(1), Some(0), None, None]);
}

fn codex(keys: &str) -> Result<Definition, String> {
    let file = format!("\u{feff}description = 'Helps.'\r\n{keys}");
    let found = Definition::read(file.as_bytes(), "Stem", Scope::User, Some("a.toml".into()));
    Ok(Definition {
        digest: String::new(),
        source: String::new(),
        path: None,
        ..found.into_result()?
    })
}

#[test]
fn a_codex_agent_means_what_its_frontmatter_would() {
    for (toml, plain) in [
        ("name = 'a_b'\nmodel_reasoning_effort = 'high'", "name: a_b\nreasoning: high"),
        ("sandbox_mode = 'read-only'", "mode: plan\npermission_mode: sandbox"),
        ("sandbox_mode = 'workspace-write'", "permission_mode: sandbox"),
        ("sandbox_mode = 'danger-full-access'\nnickname_candidates = ['A']", ""),
        ("approval_policy = 'untrusted'\nsandbox_mode = 'workspace-write'", "permission_mode: ask"),
        ("web_search = 'disabled'", "disallowed_tools: websearch, webfetch"),
        ("[features]\nshell_tool = false", "disallowed_tools: run_command"),
        ("[mcp_servers.docs]\nenabled = false", "disallowed_tools: docs__*"),
    ] {
        assert_eq!(codex(toml).unwrap(), with(plain).unwrap(), "{toml}");
    }
    let role = codex("developer_instructions = \"\"\"\r\nOne.\r\nTwo.\"\"\"").unwrap().role;
    assert_eq!(role, "One.\nTwo.");
    for (toml, cause) in [
        ("sandbox_mode = 'readonly'", "expected one of read-only"),
        ("default_permissions = 'strict'", "looks like a restriction"),
        ("name = ", "not valid TOML"),
        (&format!("a = {}", "[".repeat(100_000)), "not valid TOML"),
    ] {
        assert!(codex(toml).unwrap_err().contains(cause), "{cause}");
    }
}

#[test]
fn a_restriction_that_is_not_understood_skips_the_file() {
    for (keys, cause) in [
        ("disallowedTools: Shel", "disallowedTools: \"Shel\" names no tool"),
        ("disallowed_tools: Bash*", "names no tool"),
        ("disallowed_tools: bash*", "names no tool"),
        ("disallowed_tools: Bash/Write", "names no tool"),
        ("disallowed_tools: Bash(rm, Write", "names no tool"),
        ("disallowed_tools: Bash(rm);Write(x)", "names no tool"),
        ("disallowed_tools: mcp__*", "names no tool"),
        ("disallowed_tools: 'git*__push'", "names no tool"),
        ("tools: {write: never}", "expected allow, ask or deny"),
        ("tools: [read", "tools: its value is not valid YAML"),
        ("tools:read", "tools: its value is not valid YAML"),
        ("tools:\nRead, Grep", "tools: its value runs on"),
        ("tools:\nbash: false", "bash: this looks like a restriction"),
        ("  tools: read", "tools: write it as"),
        ("tools = read", "tools: write it as"),
        ("tools: read\ntools: '*'", "set twice"),
        ("disalowed_tools: write", "this looks like a restriction"),
        ("mode: careful", "mode: expected one of agent, plan"),
        ("permissionMode: yolo", "permissionMode: expected one of"),
        ("isolation: container", "isolation: expected one of none, worktree"),
        ("max_turns: few", "max_turns: expected a whole number"),
        ("permission: {external_directory: deny}", "names no tool"),
        ("hooks: {preToolUse: [check]}", "hooks: a hook that guards tools"),
        ("permissions: [{action: shell, effect: deny}]", "expected action, resource and effect"),
        ("disable: true", "turns itself off"),
    ] {
        let error = with(keys).unwrap_err();
        assert!(error.contains(cause), "{keys}: {error}");
    }
}

#[test]
fn what_cannot_be_enforced_as_written_takes_the_whole_tool_and_says_so() {
    for (keys, denied, mention) in [
        ("disallowed_tools: Bash(rm:*)", &["run_command"][..], "Bash(rm:*)"),
        ("disallowed_tools: NotebookEdit", &["write", "edit"], "NotebookEdit"),
        ("permission: {edit: {'*.key': deny}}", &["write", "edit"], "*.key"),
        ("permission: {grep: ask}", &["grep"], "lack of a prompt"),
        ("agents: [scout]", &["spawn_agent"], "not enforced"),
    ] {
        let found = with(keys).unwrap();
        assert_eq!(found.disallowed_tools, denied, "{keys}");
        assert!(found.warnings[0].contains(mention), "{keys}");
    }
}

#[test]
fn a_description_that_breaks_the_yaml_keeps_the_keys_after_it() {
    for (written, read) in [
        ("Use when: asked", "Use when: asked"),
        (r"Cases:\n\nuser: hi", "Cases: user: hi"),
        (
            "A\nuser: hi\n<example>\ntools: *\n</example>",
            "A user: hi <example> tools: * </example>",
        ),
        ("Tags: <example>", "Tags: <example>"),
    ] {
        let found = parse(&format!("---\ndescription: {written}\ntools:\n- Grep\n---")).unwrap();
        assert_eq!((found.description.as_str(), found.tools), (read, Some(names(&["grep"]))));
    }
}

#[test]
fn a_file_name_is_made_into_a_name() {
    let file = b"---\ndescription: x\n---";
    let name = |stem| Some(Definition::read(file, stem, Scope::User, None).definition?.name);
    assert_eq!(name("_Vue 3.5.Agent").as_deref(), Some("vue-3-5"));
    assert_eq!(name("审查"), None);
}

#[test]
fn a_file_needs_frontmatter_and_a_description() {
    for (file, cause) in [
        ("", "no frontmatter"),
        ("# Notes\n---\ndescription: x\n---", "no frontmatter"),
        ("---\ndescription: x", "no closing"),
        ("---\n---", "no description"),
        ("---\ndescription: ' '\n---", "no description"),
    ] {
        assert!(parse(file).unwrap_err().contains(cause), "{file}");
    }
}

#[test]
fn frontmatter_that_would_stall_the_parser_is_refused() {
    let doubled = (1..40).map(|n| format!("\na{n}: &a{n} [*a{0}, *a{0}]", n - 1));
    let bomb = format!("&a0 x{}", String::from_iter(doubled));
    for value in [
        "[".repeat(257),
        "[']',".repeat(257),
        "- ".repeat(200).replacen('-', "\n-", 1),
        "a".repeat(65_536),
        format!("[{}]", "[],".repeat(256)),
        format!("&a {}\ny: [*a, *a, *a, *a]", "x".repeat(60_000)),
        bomb,
    ] {
        let error = with(&format!("x: {value}")).unwrap_err();
        assert!(error.contains("its frontmatter is refused"), "{error}");
    }
}

#[test]
fn the_snake_case_key_beats_its_alias() {
    let found = with("maxTurns: 9\nmax_turns: 2").unwrap();
    let warnings = names(&["maxTurns: ignored, as max_turns is set"]);
    assert_eq!((found.max_turns, found.warnings), (Some(2), warnings));
}

#[test]
fn long_text_is_cut_between_characters() {
    let file = format!("---\ndescription: {}\n---\n{}", "ä".repeat(201), "€".repeat(30_000));
    let found = parse(&file).unwrap();
    assert_eq!(found.description, "ä".repeat(199) + "…");
    assert_eq!(found.role, "€".repeat(65_536 / 3) + "\n\n[The role was truncated at 64 KiB.]");
}

#[test]
fn the_builtins_load_whole() {
    let summary = BUILTINS.iter().map(|each| {
        (each.name.as_str(), each.tools.as_ref().map(Vec::len), each.warnings.is_empty())
    });
    assert_eq!(
        Vec::from_iter(summary),
        [
            ("crossreview", Some(15), true),
            ("crossreviewer", None, true),
            ("explore", Some(13), true),
            ("general", None, true)
        ]
    );
}

#[test]
fn lists_names_and_findings_are_bounded() {
    let list = |count| String::from_iter((0..count).map(|n| format!("a{n},")));
    for (keys, cause) in [
        (format!("spawns: {}", list(513)), "it has more than 512 entries"),
        (format!("write_scope: {}", list(101)), "write_scope has more than 100 globs"),
        (format!("disallowed_tools: {}", list(101)), "(only the first 100 are shown)"),
    ] {
        let error = with(&keys).unwrap_err();
        assert!(error.ends_with(cause), "{error}");
    }
    let named = Definition::read(b"---\ndescription: x\n---", &"a".repeat(81), Scope::User, None);
    assert!(named.into_result().unwrap_err().contains("a name of at most 80"));
}
