//! Commands that the operator types, and the processes that the agent's commands start.

use cucumber::gherkin::Step;
use cucumber::{given, then, when};
use serde_json::{Value, json};

use crate::kit::linger::Linger;
use crate::kit::world::{Exit, World};

#[when(regex = r"^the operator runs:(.*)$")]
async fn run(world: &mut World, rest: String, #[step] step: &Step) {
    world.end_of_turn().await;
    let line = world.block(&rest, step);
    world.exit = Some(Exit::of_shell(&world.sandbox, &line).await);
}

#[given(regex = r"^the operator has run:(.*)$")]
#[when(regex = r"^the operator has run:(.*)$")]
async fn has_run(world: &mut World, rest: String, #[step] step: &Step) {
    run(world, rest, step).await;
    exit_status(world, 0);
}

/// Does not wait for the end of the turn.
#[when(regex = r"^the operator meanwhile runs:(.*)$")]
async fn run_meanwhile(world: &mut World, rest: String, #[step] step: &Step) {
    let line = world.block(&rest, step);
    world.exit = Some(Exit::of_shell(&world.sandbox, &line).await);
    exit_status(world, 0);
}

#[then(regex = r"^the exit status is (\d+)$")]
fn exit_status(world: &mut World, expected: i32) {
    let Exit { status, stdout, stderr } = world.exit.as_ref().expect("a process that has ended");
    assert_eq!(*status, Some(expected), "stdout: {stdout}\nstderr: {stderr}");
}

#[given("python-with-mcp is on the PATH")]
async fn python_with_mcp(world: &mut World) {
    // A link would not find its virtual environment.
    let python = crate::kit::runner::python_with_mcp().expect("the tag @mcp_sdk");
    let program = world.sandbox.bin.join("python-with-mcp");
    crate::kit::sandbox::write(&program, &format!("#!/bin/sh\nexec {python:?} \"$@\"\n"));
    let made = Exit::of_shell(&world.sandbox, &format!("chmod +x {program:?}")).await;
    assert_eq!(made.status, Some(0), "{}", made.stderr);
}

#[given("a command linger that runs until it is killed")]
async fn install_linger(world: &mut World) {
    world.linger = Some(Linger::install(&world.sandbox).await);
    // Otherwise no pipe leads out of a sandbox.
    let pipes = ["alive", "leash"].map(|name| world.sandbox.bin.join(name));
    world.sandbox.configure(serde_json::json!({"tools": {"sandbox": {"writable": pipes}}}));
}

#[when("linger has started")]
async fn linger_started(world: &mut World) {
    world.linger.as_mut().expect("linger to be set up").started().await;
}

#[then("no process of linger is left")]
async fn linger_gone(world: &mut World) {
    world.linger.as_mut().expect("linger to be set up").gone().await;
}

/// Each listens at a socket file, and at the abstract socket of the same name.
#[cfg(target_os = "linux")]
#[given(regex = r#"^servers listen at (".+")$"#)]
fn listen(world: &mut World, paths: String) {
    use std::os::linux::net::SocketAddrExt;
    use std::os::unix::net::{SocketAddr, UnixListener};
    for path in world.phrases(&paths) {
        std::fs::create_dir_all(std::path::Path::new(&path).parent().unwrap()).unwrap();
        let addresses = [SocketAddr::from_pathname(&path), SocketAddr::from_abstract_name(&path)];
        world.listeners.extend(addresses.map(|it| UnixListener::bind_addr(&it.unwrap()).unwrap()));
    }
}

/// With a committer in the user's git settings, and all that is in the workspace in one commit.
#[given("the workspace is a git repository")]
async fn repository(world: &mut World) {
    let settings = "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
    crate::kit::sandbox::write(&world.sandbox.user.join(".gitconfig"), settings);
    let line = "git init -q && git add -A && git commit -q --allow-empty -m start";
    let exit = Exit::of_shell(&world.sandbox, line).await;
    assert_eq!(exit.status, Some(0), "{}", exit.stderr);
}

#[given(regex = r"^the (\w+) project, built with (\w+) and checked once$")]
async fn project(world: &mut World, kind: String, program: String) {
    let folder = crate::kit::runner::folder_of(&program).expect("the scenario's tag");
    let path = world.sandbox.variables.get_mut("PATH").unwrap();
    *path = format!("{path}:{}", folder.display());
    let line = format!("{}/fixtures/projects/{kind} && sh check", crate::kit::FEATURES);
    let exit = Exit::of_shell(&world.sandbox, &line).await;
    assert_eq!(
        exit.stdout.lines().find(|it| it.starts_with("sides")),
        Some("sides: 3 3 3"),
        "{}",
        exit.stderr
    );
}

#[then("no worktree, branch or temporary folder is left")]
async fn nothing_left(world: &mut World) {
    world.end_of_turn().await;
    let line = "git worktree list | tail -n +2; git branch --list 'subagent/*'; ls \
                .coddy/worktrees .git/worktrees \"$TMPDIR\" | grep -v ':$' | grep .";
    assert_eq!(Exit::of_shell(&world.sandbox, line).await.stdout, "");
    let copies = format!("ls '{}'/worktrees/*/ | grep -v ^free-", world.sandbox.home.display());
    assert_eq!(Exit::of_shell(&world.sandbox, &copies).await.stdout, "");
}

/// That version checked a branch out in `.coddy/worktrees`, and stored these fields about it.
#[when(regex = r"^the child is given a worktree as version 0.1 did, in which it ran: (.+)$")]
async fn old_worktree(world: &mut World, command: String) {
    world.end_of_turn().await;
    let (workspace, branch) = (world.sandbox.workspace.clone(), "subagent/old");
    let path = workspace.join(".coddy/worktrees/subagent-old");
    let line = format!(
        "mkdir -p .coddy/worktrees && echo '*' > .coddy/worktrees/.gitignore && git rev-parse HEAD \
         && git worktree add -q -b {branch} {path:?} && cd {path:?} && {command}"
    );
    let exit = Exit::of_shell(&world.sandbox, &line).await;
    assert_eq!(exit.status, Some(0), "{}", exit.stderr);
    let change = |file: &str, change: &dyn Fn(&mut Value)| {
        let file = world.path(file);
        let mut stored = serde_json::from_str(&crate::kit::sandbox::read(&file)).unwrap();
        change(&mut stored);
        crate::kit::sandbox::write(&file, &stored.to_string());
    };
    change(r#""{bundle}/subagents/{child}/session.json""#, &|meta| {
        meta["cwd"] = json!(path);
        meta["worktreePlace"] = json!({
            "path": path, "branch": branch, "ownsBranch": true, "base": exit.stdout.trim(),
            "subfolder": "", "from": workspace, "repository": workspace.join(".git"),
        });
    });
    change(r#""{bundle}/background/bg_1/meta.json""#, &|task| {
        task["agent"]["worktree"] = json!(path);
        task["agent"]["branch"] = json!(branch);
    });
}
