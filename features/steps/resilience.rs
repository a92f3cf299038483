//! Many random runs, each of which checks itself, and disks that fail.

use cucumber::gherkin::Step;
use cucumber::{then, when};
use serde_json::json;

use super::model::turn;
use crate::kit::simulation::audit::Holdings;
use crate::kit::simulation::history::History;
use crate::kit::simulation::project::Project;
use crate::kit::simulation::workflow::Kills;
use crate::kit::simulation::{Run, seeds};
use crate::kit::world::{Exit, World};

#[when(regex = r"^(\d+) random runs from seed (\d+) pass their audit in one process$")]
async fn random_runs(world: &mut World, count: u64, first: u64) {
    // The first command starts the watchdog, which stays.
    world.editor().await.desk.send_modify(|desk| desk.standing_answer = Some("allow".into()));
    turn(world, r#"call run_command {"command": "touch first"}"#).await;
    world.end_of_turn().await;
    world.editor().await.desk.send_modify(|desk| desk.standing_answer = None);
    world.call("session/close", json!({"sessionId": world.session})).await;
    let at_rest = Holdings::of(world).await;
    for seed in seeds(first, count) {
        let mut run = Run::begin(world, seed).await;
        run.play().await;
        run.audit().await;
        run.end().await;
        at_rest.come_back(world, seed).await;
    }
}

#[when(regex = r"^(\d+) random runs from seed (\d+) are killed and recovered$")]
async fn killed_runs(world: &mut World, count: u64, first: u64) {
    for seed in seeds(first, count) {
        let mut run = Run::begin(world, seed).await;
        run.crash().await;
        run.end().await;
    }
}

#[when(
    regex = r"^(\d+) random projects from seed (\d+) pass their audit (in one process|across a kill)$"
)]
async fn random_projects(world: &mut World, count: u64, first: u64, how: String) {
    for seed in seeds(first, count) {
        let mut project = Project::begin(world, seed).await;
        project.play(2).await;
        if how == "across a kill" {
            project.crash().await;
        }
        project.play(2).await;
        project.end().await;
    }
}

#[when(regex = r"^workflows are killed and resumed (\d+) times from seed (\d+)$")]
async fn killed_workflows(world: &mut World, count: u64, first: u64) {
    let mut seeds = seeds(first, count);
    let mut kills = Kills::begin(world, seeds.start).await;
    while !seeds.is_empty() {
        kills.play(&mut seeds).await;
    }
}

#[when(
    regex = r"^(\d+) random histories from seed (\d+) are each continued on every listed model$"
)]
async fn random_histories(world: &mut World, count: u64, first: u64) {
    for seed in seeds(first, count) {
        History::begin(world, seed).await.play().await;
    }
}

#[then(regex = r"^they included (.+)$")]
fn included(world: &mut World, kinds: String) {
    if std::env::var_os("CODDY_RUNS").is_some() {
        println!("{:?}", world.tally);
    }
    for kind in world.phrases(&kinds) {
        assert!(world.tally.contains_key(&kind), "no {kind} in {:?}", world.tally);
    }
}

/// The disk lives in a mount namespace of these commands alone, and starts as a copy of the home.
#[when(regex = r"^the home is a disk of (\d+) KiB and the operator runs:$")]
async fn on_a_small_disk(world: &mut World, size: u32, #[step] step: &Step) {
    let script = format!(
        "cd \"$CODDY_HOME\" && mount -t tmpfs -o size={size}k none \"$CODDY_HOME\" && cp -R . \
         \"$CODDY_HOME\" && cd \"$OLDPWD\" || exit\n{}",
        world.block("", step)
    );
    world.sandbox.variables.insert("SCRIPT".into(), script);
    world.exit = Some(Exit::of_shell(&world.sandbox, "unshare -Urm sh -c \"$SCRIPT\"").await);
}
