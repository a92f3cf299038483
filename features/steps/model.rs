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

/// The script for `replies: <lines>`, `calls <tool> <arguments>` or `runs: <command>`.
fn script_of(world: &World, action: &str, step: &Step) -> String {
    if let Some(lines) = action.strip_prefix("replies:") {
        world.block(lines, step)
    } else if let Some(command) = action.strip_prefix("runs: ") {
        format!("call run_command {}", json!({"command": world.expand(command)}))
    } else {
        world.expand(action).replacen("calls", "call", 1)
    }
}

#[when(regex = r"^the model (replies:.*|calls .+|runs: .+)$")]
async fn acts(world: &mut World, action: String, step: &Step) {
    turn(world, &script_of(world, &action, step)).await;
}

#[when(regex = r"^the model reads line (\d+) of the file that the result names$")]
async fn reads_saved_output(world: &mut World, line: u32) {
    let result = text_of(&look_at(world, "the result").await);
    let start = result.find(&world.expand("{home}")).expect("a path in the result");
    let path =
        result[start..].split_whitespace().next().unwrap().trim_end_matches(['.', ',', ';', ']']);
    turn(world, &format!("call read {}", json!({"path": path, "offset": line, "limit": 1}))).await;
}

/// A child that is only spawned has an empty script.
#[when(regex = r#"^the subagent "([^"]+)" (replies:.*|calls .+|runs: .+)$"#)]
#[when(regex = r#"^the model spawns "([^"]+)"()$"#)]
async fn child_acts(world: &mut World, agent: String, action: String, step: &Step) {
    let script = script_of(world, &action, step);
    let arguments = json!({"agent": agent, "prompt": errand(world, &script)});
    turn(world, &format!("call spawn_agent {arguments}")).await;
}

#[when(regex = r"^the model sends (\d+) follow-ups? to (\w+)$")]
async fn follow_ups(world: &mut World, count: usize, id: String) {
    let arguments = json!({"id": id, "message": "One more thing.", "behavior": "followUp"});
    turn(world, &vec![format!("call send_message {arguments}"); count].join("\nand ")).await;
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

#[when(regex = r"^children have made (\d+) requests$")]
async fn children_requested(world: &mut World, count: usize) {
    let has_them = |state: &State| state.of_children().nth(count - 1).map(drop);
    until(&world.model.state, "requests of children", has_them).await;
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
    assert_eq!(world.model_after_turn().await.of_children().count(), 0, "a child made a request");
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
#[then(regex = r"^(the last request) came at least (\d+) ms after the one before$")]
#[then(regex = r"^(no child) made a request for (\d+) ms after the first$")]
async fn pause(world: &mut World, whose: String, least: u64) {
    let state = world.model_after_turn().await;
    let pair: Vec<_> = match whose.as_str() {
        "no child" => state.of_children().take(2).collect(),
        _ => state.requests.iter().rev().take(2).rev().collect(),
    };
    let [earlier, later] = pair[..] else { panic!("fewer than two requests") };
    let pause = later.arrived - earlier.arrived;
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
    let prefixes: Vec<_> = state
        .of_children()
        .map(|child| (child.system_prompt(), child.body["tools"].to_string()))
        .collect();
    assert!(prefixes.len() > 1, "fewer than two requests came from children");
    prefixes.iter().for_each(|prefix| assert_eq!(*prefix, prefixes[0]));
}
