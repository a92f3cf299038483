//! What the model does, and what it was sent.

use std::collections::HashMap;
use std::time::Duration;

use cucumber::gherkin::Step;
use cucumber::{given, then, when};
use serde_json::json;

use super::subjects::look_at;
use crate::kit::matching::text_of;
use crate::kit::model::State;
use crate::kit::wait::until;
use crate::kit::world::World;

#[given(regex = r#"^the model answers ("[^"]*") with:(.*)$"#)]
#[when(regex = r#"^the model answers ("[^"]*") with:(.*)$"#)]
fn script(world: &mut World, cue: String, rest: String, step: &Step) {
    world.model.script(&world.phrase(&cue), &world.block(&rest, step));
}

/// Makes up a prompt that the model answers with this script.
pub fn errand(world: &mut World, script: &str) -> String {
    world.errands += 1;
    let prompt = format!("Errand {}.", world.errands);
    world.model.script(&prompt, script);
    prompt
}

/// Starts a turn in which the model follows this script.
pub async fn turn(world: &mut World, script: &str) {
    let prompt = errand(world, script);
    world.say(&prompt).await;
}

/// A line of a script for `calls <tool> <arguments>` or `runs: <command>`.
fn call(world: &World, action: &str) -> String {
    let action = world.expand(action);
    match action.strip_prefix("runs: ") {
        Some(command) => format!("call run_command {}", json!({"command": command})),
        None => action.replacen("calls", "call", 1),
    }
}

#[when(regex = r"^the model replies:(.*)$")]
async fn replies(world: &mut World, rest: String, step: &Step) {
    turn(world, &world.block(&rest, step)).await;
}

#[when(regex = r"^the model (calls .+|runs: .+)$")]
async fn acts(world: &mut World, action: String) {
    turn(world, &call(world, &action)).await;
}

#[when(regex = r"^the model reads line (\d+) of the file that the result names$")]
async fn reads_saved_output(world: &mut World, line: u32) {
    let result = text_of(&look_at(world, "the result").await);
    let start = result.find(&world.expand("{home}")).expect("a path in the result");
    let path =
        result[start..].split_whitespace().next().unwrap().trim_end_matches(['.', ',', ';', ']']);
    turn(world, &format!("call read {}", json!({"path": path, "offset": line, "limit": 1}))).await;
}

#[when(regex = r#"^the subagent "([^"]+)" (calls .+|runs: .+)$"#)]
async fn child_acts(world: &mut World, agent: String, action: String) {
    delegate(world, &agent, &call(world, &action)).await;
}

#[when(regex = r#"^the subagent "([^"]+)" replies:(.*)$"#)]
async fn child_replies(world: &mut World, agent: String, rest: String, step: &Step) {
    delegate(world, &agent, &world.block(&rest, step)).await;
}

#[when(regex = r#"^the model spawns "([^"]+)"$"#)]
async fn spawns(world: &mut World, agent: String) {
    delegate(world, &agent, "").await;
}

async fn delegate(world: &mut World, agent: &str, script: &str) {
    let arguments = json!({"agent": agent, "prompt": errand(world, script)});
    turn(world, &format!("call spawn_agent {arguments}")).await;
}

#[when(regex = r#"^the model is released from "([^"]+)"$"#)]
fn release(world: &mut World, name: String) {
    world.model.state.send_modify(|state| {
        state.released.insert(name);
    });
}

/// The number of requests whose prompts hold the cue.
fn requests_for(state: &State, cue: &str) -> usize {
    state.requests.iter().filter(|request| request.user_texts().concat().contains(cue)).count()
}

#[when(regex = r#"^the model is working on "([^"]+)"$"#)]
async fn working_on(world: &mut World, cue: String) {
    until(&world.model.state, &cue, |state| (requests_for(state, &cue) > 0).then_some(())).await;
}

#[then(regex = r#"^the model got (\d+) requests?(?: for "([^"]+)")?$"#)]
async fn request_count(world: &mut World, count: usize, cue: String) {
    assert_eq!(requests_for(&*world.model_after_turn().await, &cue), count);
}

#[then(regex = r"^no request was larger than (\d+) KiB$")]
async fn bounded_requests(world: &mut World, limit: usize) {
    let state = world.model_after_turn().await;
    let largest = state.requests.iter().map(|each| each.body.to_string().len()).max().unwrap();
    assert!(largest <= limit << 10, "a request had {largest} bytes");
}

#[then("no child was started")]
async fn no_child(world: &mut World) {
    let asked = world.model_after_turn().await.requests.iter().any(|each| each.is_from_a_child());
    assert!(!asked, "a child made a request");
    assert!(!world.path(r#""{bundle}/subagents""#).exists(), "a child session was created");
}

#[then(regex = r"^the model had at most (\d+) requests open at once$")]
async fn most_open(world: &mut World, count: usize) {
    let most = world.model_after_turn().await.most_open;
    assert!(most <= count, "{most} were open");
}

#[then("no connection to the model is left")]
async fn all_closed(world: &mut World) {
    until(&world.model.state, "connections to close", |state| (state.open == 0).then_some(()))
        .await;
}

/// Only a lower bound, which a slow machine cannot break.
#[then(regex = r"^the last request came at least (\d+) ms after the one before$")]
async fn pause(world: &mut World, least: u64) {
    let state = world.model_after_turn().await;
    let [.., before, last] = state.requests.as_slice() else { panic!("fewer than two requests") };
    let pause = last.arrived - before.arrived;
    assert!(pause >= Duration::from_millis(least), "the pause was {pause:?}");
}

#[then("each request extends the one before it in its session")]
async fn each_extends(world: &mut World) {
    let state = world.model_after_turn().await;
    let mut by_first_prompt = HashMap::new();
    for request in &state.requests {
        if let Some(before) = by_first_prompt.insert(request.user_texts().remove(0), request) {
            assert!(request.extends(before), "{}\ndoes not extend\n{}", request.body, before.body);
        }
    }
    assert!(by_first_prompt.len() < state.requests.len(), "no session made two requests");
}

#[then("all children were sent the same system prompt and tools")]
async fn siblings_share(world: &mut World) {
    let state = world.model_after_turn().await;
    let children = state.requests.iter().filter(|request| request.is_from_a_child());
    let prefixes: Vec<_> =
        children.map(|child| (child.system_prompt(), child.body["tools"].to_string())).collect();
    assert!(prefixes.len() > 1, "fewer than two requests came from children");
    prefixes.iter().for_each(|prefix| assert_eq!(*prefix, prefixes[0]));
}
