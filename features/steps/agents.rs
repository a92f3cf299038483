//! Many messages to one agent, and the requests of all children taken together.

use std::time::Duration;

use cucumber::{then, when};
use serde_json::json;

use crate::kit::wait::until;
use crate::kit::world::World;

#[when(regex = r"^the model sends (\d+) follow-ups? to (\w+)$")]
async fn follow_ups(world: &mut World, count: usize, id: String) {
    let arguments = json!({"id": id, "message": "One more thing.", "behavior": "followUp"});
    let calls = vec![format!("call send_message {arguments}"); count];
    super::model::turn(world, &calls.join("\nand ")).await;
}

#[when(regex = r"^children have made (\d+) requests$")]
async fn children_requested(world: &mut World, count: usize) {
    let made = until(&world.model.state, "requests of children", |state| {
        state.requests.iter().filter(|request| request.is_from_a_child()).nth(count - 1).map(drop)
    });
    made.await;
}

/// Only a lower bound, which a slow machine cannot break.
#[then(regex = r"^no child made a request for (\d+) ms after the first$")]
async fn children_paused(world: &mut World, least: u64) {
    let state = world.model_after_turn().await;
    let mut requests = state.requests.iter().filter(|request| request.is_from_a_child());
    let [first, second] = [(); 2].map(|()| requests.next().expect("two requests of children"));
    let pause = second.arrived - first.arrived;
    assert!(pause >= Duration::from_millis(least), "the pause was {pause:?}");
}
