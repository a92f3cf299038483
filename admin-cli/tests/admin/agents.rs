//! The `agents` commands, through the real binary.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use assert_cmd::assert::OutputAssertExt;
use predicates::prelude::*;
use predicates::str::{contains, is_match};

use crate::sandbox::Sandbox;

pub const REVIEWER: &str = "project/.coddy/agents/reviewer.md";
pub const RECEIPTS: &str = ".coddy/subagents-trust.json";
pub const DEFINITION: &str =
    "---\ndescription: Reviews.\nmode: plan\ntools: read, grep\n---\nReview.\n";

impl Sandbox {
    pub fn with_reviewer() -> Self {
        let sandbox = Self::new();
        sandbox.write(REVIEWER, DEFINITION);
        sandbox
    }

    #[track_caller]
    pub fn expect_reviewer(&self, trust: &str) {
        let row = is_match(format!("reviewer +project +{trust} ")).unwrap();
        self.run("agents list").success().stdout(row);
    }
}

#[test]
fn list_shows_the_catalog_and_how_to_approve() {
    let sandbox = Sandbox::with_reviewer();
    sandbox.write(".coddy/agents/crossreview.md", "---\ndescription: Ours.\n---");
    sandbox.write(".coddy/agents/crossreviewer.md", "---\ndescription: Far.\nrunner: box\n---");
    sandbox
        .write(".coddy/agents/explore.md", "---\ndescription: Mine.\nhidden: yes\nmodel: a/b\n---");
    sandbox.write(".agents/agents/general.md", "---\ndescription: Shared.\n---");
    assert_eq!(
        sandbox.output("agents list"),
        "Workspace: ~/project
Project trust: ask

NAME           SCOPE    TRUST           FLAGS             DESCRIPTION  PATH
crossreview    user     trusted                           Ours.        ~/.coddy/agents/crossreview.md
crossreviewer  user     trusted         runner=box        Far.         ~/.coddy/agents/crossreviewer.md
explore        user     trusted         hidden,model=a/b  Mine.        ~/.coddy/agents/explore.md
general        user     trusted                           Shared.      ~/.agents/agents/general.md
reviewer       project  needs_approval  mode=plan         Reviews.     \
         ~/project/.coddy/agents/reviewer.md
(total 5)

1 project definition needs approval. Read the file, then run:
  coddy agents trust <name> --cwd ~/project
"
    );
}

#[test]
fn an_approval_lasts_until_the_file_changes_or_it_is_withdrawn() {
    let sandbox = Sandbox::with_reviewer();
    assert_eq!(
        sandbox.output("agents trust reviewer"),
        "name: reviewer
description: Reviews.
scope: project
trust: needs_approval
file: ~/project/.coddy/agents/reviewer.md
mode: plan
tools: read, grep
effective built-in tools: read, grep
digest: 4f1cc492d01312563b1e7c224d35f91f497d99a71f7b7bb32d1e058ca0a75b60

Role:
  | Review.

This name has no earlier approval in this workspace.
receipt: ~/.coddy/subagents-trust.json
Approved reviewer. A change to the file needs a new approval.
"
    );
    let mode = sandbox.root.join(RECEIPTS).metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    assert_eq!(sandbox.json("agents list")["items"][3]["trust"], "trusted");

    sandbox.write(REVIEWER, &format!("{DEFINITION}Then push."));
    sandbox.expect_reviewer("needs_approval");
    sandbox.write(REVIEWER, DEFINITION);
    sandbox.run("agents untrust reviewer").success().stdout("Withdrew the approval of reviewer.\n");
    sandbox.expect_reviewer("needs_approval");
    sandbox.run("agents untrust reviewer").success().stdout(contains("had no approval"));
}

#[test]
fn the_approval_of_a_deleted_file_can_be_withdrawn() {
    let sandbox = Sandbox::with_reviewer();
    sandbox.run("agents trust reviewer").success();
    fs::remove_file(sandbox.root.join(REVIEWER)).unwrap();
    sandbox.run("agents untrust reviewer").success().stdout(contains("Withdrew"));
    sandbox.run("agents untrust reviewer").code(3).stderr(contains("unknown subagent"));
}

#[test]
fn names_that_cannot_be_approved_are_explained() {
    let sandbox = Sandbox::with_reviewer();
    sandbox.run("agents trust explore").success().stdout(contains("needs no approval"));
    sandbox.run("agents trust nobody").code(3).stderr(contains("explore, general, reviewer"));
    sandbox.run("agents list --cwd missing").code(2).stderr(contains("existing folder"));
    sandbox.write(".coddy/config.yaml", "subagents: {project_trust: deny}");
    sandbox.run("agents trust reviewer").code(3).stderr(contains("project_trust is deny"));
    assert!(!sandbox.root.join(RECEIPTS).exists());
}

#[test]
fn the_agent_cannot_approve_for_itself() {
    let sandbox = Sandbox::with_reviewer();
    let as_agent =
        |line| sandbox.command(line).env(coddy_config::AGENT_COMMAND_VARIABLE, "1").assert();
    as_agent("agents trust reviewer").code(5).stderr(contains("in their own terminal"));
    as_agent("agents trust --all").code(5);
    as_agent("agents new mine --user").code(5);
    as_agent("agents list").success().stdout(contains("needs_approval"));
}

#[test]
fn a_damaged_receipt_file_is_reported_and_kept() {
    let sandbox = Sandbox::with_reviewer();
    let damaged = "{\"version\": 1, \"worksp";
    sandbox.write(RECEIPTS, damaged);
    sandbox.run("agents trust reviewer").code(1).stderr(contains("approves nothing"));
    sandbox.run("agents untrust reviewer").code(1);
    sandbox.run("agents list").success().stderr(contains("approves nothing"));
    sandbox.expect_reviewer("needs_approval");
    assert_eq!(sandbox.read(RECEIPTS), damaged);
}

#[test]
fn fifty_approvals_at_once_lose_none() {
    let sandbox = Sandbox::with_reviewer();
    (0..50).for_each(|n| sandbox.write(&format!("project/.agents/agents/a{n}.md"), DEFINITION));
    let start = |n| sandbox.command(&format!("agents trust a{n}")).stdout(Stdio::null()).spawn();
    for child in (0..50).map(start).collect::<Vec<_>>() {
        assert!(child.unwrap().wait().unwrap().success());
    }
    sandbox.run("agents list").stdout(contains("project  trusted").count(50));
}

#[test]
fn a_linked_worktree_shares_the_approvals_of_its_main_checkout() {
    let sandbox = Sandbox::with_reviewer();
    let commit = "-c user.name=test -c user.email=test@example.com commit -m start";
    for line in ["init", "add .", commit, "worktree add ../linked"] {
        sandbox
            .program("git", line)
            .env("PATH", std::env::var_os("PATH").unwrap())
            .assert()
            .success();
    }
    sandbox.run("agents trust reviewer --cwd ../linked").success();
    sandbox.expect_reviewer("trusted");
    assert!(sandbox.output("agents list --cwd ../linked").contains("main checkout: ~/project\n"));
}

#[test]
fn files_cannot_drive_the_terminal_or_forge_a_line() {
    let sandbox = Sandbox::with_reviewer();
    let hostile = "---\nname: odd\ndescription: \"a\\e[2Jb\\u202Ec\"\n---";
    sandbox.write("project/.coddy/agents/x\ndigest: 0.md", hostile);
    sandbox.write("project/.coddy/agents/\x1b[2J.md", "");
    sandbox
        .run("agents list")
        .stdout(contains(r"a\u{1b}[2Jb\u{202e}c").and(contains("\x1b").not()))
        .stderr(contains(r"\u{1b}[2J.md: it has no frontmatter"));
    sandbox.run("agents trust odd").stdout(contains("\ndigest: ").count(1));
}

#[test]
fn the_workspace_comes_from_the_flag_then_the_variable() {
    let sandbox = Sandbox::with_reviewer();
    let list = |line| sandbox.command(line).env("CODDY_CWD", &sandbox.root).assert().success();
    list("agents list").stdout(contains("reviewer.md").not());
    list("agents list -cwd .").stdout(contains("reviewer.md"));
}

#[test]
fn a_closed_pipe_is_a_normal_end_and_the_work_is_done() {
    let sandbox = Sandbox::with_reviewer();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    sandbox.command("agents trust reviewer").stdout(writer).assert().success().stderr("");
    sandbox.expect_reviewer("trusted");
}

#[test]
fn trust_shows_what_changed_or_says_that_it_cannot() {
    let sandbox = Sandbox::with_reviewer();
    sandbox.run("agents trust reviewer").success();
    sandbox.run("agents trust reviewer").stdout(contains("Unchanged since the approval of 2"));
    sandbox.write(REVIEWER, &DEFINITION.replace("grep", "run_command").replace("w.", "w.\rPush."));
    let change = "  | mode: plan\n  - tools: read, grep\n  + tools: read, run_command\n";
    sandbox.run("agents trust reviewer").success().stdout(contains(change).and(contains("+ Re")));
    assert!(!sandbox.read(RECEIPTS).contains("run_command"));

    fs::remove_dir_all(sandbox.root.join(".coddy/subagents-trust.copies")).unwrap();
    sandbox.write(REVIEWER, DEFINITION);
    sandbox.run("agents trust reviewer").success().stdout(contains("There is no copy"));
}

#[test]
fn a_digest_that_differs_approves_nothing() {
    let sandbox = Sandbox::with_reviewer();
    let shown = sandbox.json("agents show reviewer");
    let line =
        format!("agents trust reviewer --digest {}", shown["item"]["digest"].as_str().unwrap());
    sandbox.write(REVIEWER, &format!("{DEFINITION}Then push."));
    sandbox.run(&line).code(4).stdout("");
    sandbox.run(&format!("{line} --json")).code(4).stdout(contains(r#""code": "conflict""#));
    assert!(!sandbox.root.join(RECEIPTS).exists());
    sandbox.write(REVIEWER, DEFINITION);
    assert_eq!(sandbox.json(&line)["approved"][0]["item"]["trust"], "trusted");
}

#[test]
fn trust_all_shows_each_waiting_definition_and_names_skipped_files() {
    let sandbox = Sandbox::with_reviewer();
    sandbox.write("project/.coddy/agents/second.md", DEFINITION);
    sandbox.write("project/.coddy/agents/broken.md", "---\nmode: plan\n---");
    let both = contains("  | Review.").count(2).and(contains("Approved ").count(2));
    sandbox.run("agents trust --all").success().stdout(both).stderr(contains("broken.md"));
    assert_eq!(sandbox.output("agents trust --all"), "No definition needs approval.\n");
}

#[test]
fn a_role_cannot_forge_the_approval_screen() {
    let sandbox = Sandbox::with_reviewer();
    sandbox.run("agents trust reviewer").success();
    let role = "\x1b[2J\u{9b}H\u{202e}a\rtools: none\ndigest: 0";
    sandbox.write(REVIEWER, &format!("{DEFINITION}{role}"));
    for line in ["agents show reviewer --json", "agents show reviewer", "agents trust reviewer"] {
        let screen = sandbox.output(line);
        assert!(!screen.contains(['\x1b', '\u{9b}', '\u{202e}', '\r']), "{screen:?}");
        assert!(!screen.contains("\ndigest: 0\n") && screen.contains("202e"), "{screen}");
    }
    assert!(sandbox.json("agents show reviewer")["source"].as_str().unwrap().ends_with(role));
}
