//! Which paths are ordinary, guarded and sealed.

use super::*;
use crate::Access::Ordinary;
use crate::testing::Fixture;

/// Each row is a path, and the judgements of reading and of writing it.
fn check(fixture: &Fixture, rows: &[(&str, Access, Access)]) {
    let workspace = &fixture.context.workspace;
    for &(path, reading, writing) in rows {
        let judged = (workspace.reading(path.as_ref()), workspace.writing(path.as_ref()));
        assert_eq!(judged, (reading, writing), "{path}");
    }
}

#[test]
fn paths_are_judged_by_where_they_lead() {
    let fixture = Fixture::new();
    fixture.link("out", "..");
    fixture.link("dangling", "../not/yet");
    fixture.link("loop", "loop");
    fixture.link("settings", ".git/config");
    check(
        &fixture,
        &[
            ("new/file.rs", Ordinary, Ordinary),
            (".gitignore", Ordinary, Ordinary),
            ("out/project/a", Ordinary, Ordinary),
            ("../project-two/a", OUTSIDE, OUTSIDE),
            ("~/notes", OUTSIDE, OUTSIDE),
            ("missing/../out/a", OUTSIDE, OUTSIDE),
            ("dangling", OUTSIDE, OUTSIDE),
            ("loop", UNRESOLVED, UNRESOLVED),
            (&"a/".repeat(2_048), UNRESOLVED, UNRESOLVED),
            ("vendor/.GIT/config", Ordinary, GIT_DATA),
            ("settings", Ordinary, GIT_DATA),
            (".Coddy/agents/a.md", Ordinary, AGENT_CONFIGURATION),
            ("app/.claude/a", Ordinary, AGENT_CONFIGURATION),
            (".codex/agents/a.toml", Ordinary, AGENT_CONFIGURATION),
            (".gemini/settings.json", Ordinary, AGENT_CONFIGURATION),
            (".opencode/agent/a.md", Ordinary, AGENT_CONFIGURATION),
            ("app/.GitHub/Agents/a.md", Ordinary, AGENT_CONFIGURATION),
            (".github/workflows/ci.yml", Ordinary, Ordinary),
            ("app/agents/a.md", Ordinary, Ordinary),
            (".agents", Ordinary, AGENT_CONFIGURATION),
        ],
    );
}

#[test]
fn configuration_stays_guarded_under_its_other_name() {
    let fixture = Fixture::with("project", |config| {
        config.subagents.dirs = vec!["${CWD}/team".into()];
        config.sessions.dir = Some("~/project/logs".into());
    });
    fixture.link(".coddy", "tooling");
    fixture.link(".claude/agents/a.md", "../../docs/a.md");
    fixture.link(".git/hooks/pre-commit", "../../check.sh");
    fixture.link("../.coddy/agents", "../project/mine");
    fixture.link("../.coddy/mcp-trust.json", "../project/receipts.json");
    check(
        &fixture,
        &[
            (".coddy/a", Ordinary, AGENT_CONFIGURATION),
            ("tooling/agents/a.md", Ordinary, AGENT_CONFIGURATION),
            ("docs/a.md", Ordinary, AGENT_CONFIGURATION),
            ("docs/b.md", Ordinary, Ordinary),
            ("team/a.md", Ordinary, AGENT_CONFIGURATION),
            ("mine/a.md", Ordinary, AGENT_CONFIGURATION),
            ("check.sh", Ordinary, GIT_DATA),
            ("logs/a", Ordinary, OWN_FILES),
            ("receipts.json", Ordinary, RECEIPTS),
        ],
    );
}

#[test]
fn the_home_is_guarded_inside_the_workspace_too() {
    let fixture =
        Fixture::with(".", |config| config.file = config.home.dir.with_file_name("my.yaml"));
    check(
        &fixture,
        &[
            ("notes", Ordinary, Ordinary),
            ("my.yaml", OWN_FILES, OWN_FILES),
            (".coddy/MCP-Logins/a.json", LOGINS, LOGINS),
            (".coddy/.env", OWN_FILES, OWN_FILES),
            (".coddy/subagents-trust.json", OWN_FILES, RECEIPTS),
            (".coddy/subagents-trust.json.lock", OWN_FILES, RECEIPTS),
            (".CODDY/MCP-Trust.json", OWN_FILES, RECEIPTS),
            ("~/.coddy/serve-token", TOKEN, TOKEN),
        ],
    );
}

#[test]
fn a_worktree_is_an_ordinary_root() {
    for root in ["project/.coddy/worktrees/x", ".coddy/worktrees/x"] {
        let fixture = Fixture::with(root, |_| {});
        let absolute = fixture.path("src/a.rs");
        check(
            &fixture,
            &[(absolute.to_str().unwrap(), Ordinary, Ordinary), (".git", Ordinary, GIT_DATA)],
        );
    }
}

#[test]
fn the_root_must_be_a_folder() {
    let fixture = Fixture::new();
    let error = Workspace::new(&fixture.file("a", ""), &fixture.context.config).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::NotADirectory);
}
