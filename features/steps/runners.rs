//! Runners: a coddy with a home of its own, which stands for another machine or for another maker's agent.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use cucumber::gherkin::Step;
use cucumber::{given, then, when};
use serde_json::{Value, json};

use crate::kit::sandbox::{CODDY, merge, read, starting_config, write};
use crate::kit::world::{Exit, World};

fn script(file: &Path, lines: &str) {
    write(file, &format!("#!/bin/sh\n{lines}\n"));
    fs::set_permissions(file, Permissions::from_mode(0o755)).unwrap();
}

fn declare(world: &mut World, mut entry: Value, more: &str, step: &Step) {
    if !more.is_empty() {
        merge(&mut entry, world.data(more, step));
    }
    world.sandbox.configure(json!({"runners": [entry]}));
}

fn write_config(world: &World, file: &str, more: Value) {
    let mut config = starting_config(&world.model.url);
    merge(&mut config, more);
    write(&world.sandbox.outside.join(file), &serde_yaml::to_string(&config).unwrap());
}

/// Its home is `{outside}/far`. The file `before` there is run first, as a scheduler would be.
#[given(regex = r"^a runner far(?: with:(.*))?$")]
fn far(world: &mut World, more: String, step: &Step) {
    let far = world.sandbox.outside.join("far");
    let lines = "cd \"$(dirname \"$0\")\"\nexport HOME=$PWD CODDY_HOME=$PWD/.coddy\n\
                 exec 9>>running; flock --shared 9\n\
                 if [ -e before ]; then . ./before; fi\necho $$ > pid\nexec coddy acp";
    script(&far.join("start"), lines);
    write_config(world, "far/.coddy/config.yaml", json!({}));
    declare(
        world,
        json!({"name": "far", "remote": true, "command": [far.join("start")]}),
        &more,
        step,
    );
}

#[given(regex = r"^the far end has the settings:(.*)$")]
fn far_settings(world: &mut World, rest: String, step: &Step) {
    write_config(world, "far/.coddy/config.yaml", world.data(&rest, step));
}

/// By its program's name it is Codex, and so is shown Codex's login.
#[given(regex = r"^a runner guest(?: with:(.*))?$")]
fn guest(world: &mut World, more: String, step: &Step) {
    let folder = world.sandbox.outside.join("guest");
    let (program, config) = (folder.join("codex-like"), folder.join("config.yaml"));
    script(&program, &format!("exec {CODDY} acp --home ~/.guest --config {}", config.display()));
    write_config(world, "guest/config.yaml", json!({}));
    declare(
        world,
        json!({"name": "guest", "command": [program], "readable": [folder, CODDY]}),
        &more,
        step,
    );
}

#[given("a runner guest that plays fixed messages")]
fn fixed_guest(world: &mut World) {
    let program = world.sandbox.outside.join("guest/fixed");
    script(&program, include_str!("../fixtures/guest.sh"));
    let entry = json!({"name": "guest", "command": [program], "ask": false});
    world.sandbox.configure(json!({"runners": [entry]}));
}

#[when(regex = r"^the far end gets SIG(TERM|KILL)$")]
async fn send_signal(world: &mut World, signal: String) {
    let line = format!("kill -{signal} {}", read(&world.sandbox.outside.join("far/pid")));
    assert_eq!(Exit::of_shell(&world.sandbox, &line).await.status, Some(0));
}

#[then("the far end keeps no session and no child's copy")]
async fn nothing_left(world: &mut World) {
    world.end_of_turn().await;
    // It tidies up after its work has come back, and holds this lock until it exits.
    let line = format!("flock {:?} true", world.sandbox.outside.join("far/running"));
    assert_eq!(Exit::of_shell(&world.sandbox, &line).await.status, Some(0));
    let all = walkdir::WalkDir::new(world.sandbox.outside.join("far/.coddy")).into_iter().flatten();
    let is_left = |name: &str| ["session.json", "copy.json"].contains(&name);
    let left = all.filter(|it| is_left(&it.file_name().to_string_lossy())).map(|it| it.into_path());
    assert_eq!(Vec::from_iter(left), [] as [&Path; 0]);
}
